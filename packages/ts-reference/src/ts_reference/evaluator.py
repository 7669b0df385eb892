"""The host as a device."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tensor_stream.backend import Array, Device, Evaluator, Program, Segment


class ReferenceEvaluator(Evaluator):
    """Its arrays are NumPy arrays, which no kernel ever changes."""

    name = "reference"
    api_version = 1
    is_host = True

    def devices(self) -> Sequence[Device]:
        return [Device(self, 0, "cpu", f"NumPy {np.__version__}")]

    def to_device(self, array: Array, device: Device) -> Array:
        return array

    def to_host(self, array: Any, device: Device) -> Array:
        return np.array(array, object if isinstance(array, bytes) else None, order="C")

    def compile(self, segment: Segment) -> Program:
        return _Quiet(super().compile(segment))


class _Quiet:
    """In a graph, infinities, NaNs and integers that wrap are results like any other."""

    def __init__(self, program: Program) -> None:
        self._program, self.launches, self.transfers = program, program.launches, program.transfers

    def __call__(self, feeds: Sequence[Array], inputs: Sequence[Any]) -> tuple[Sequence[Array], Sequence[Any]]:
        with np.errstate(all="ignore"):
            return self._program(feeds, inputs)
