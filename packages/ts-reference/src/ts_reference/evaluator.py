"""The host as a device."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tensor_stream.backend import Array, Device, Evaluator, Program, Segment

from .rows import PendingPut


class ReferenceEvaluator(Evaluator):
    """Its arrays are NumPy arrays, which nothing changes but a write to some rows of a variable."""

    name = "reference"
    api_version = 1
    is_host = True

    def devices(self) -> Sequence[Device]:
        return [Device(self, 0, "cpu", f"NumPy {np.__version__}")]

    def to_device(self, array: Array, device: Device) -> Array:
        return array

    def to_host(self, array: Any, device: Device) -> Array:
        if isinstance(array, PendingPut):
            return array.result()
        return np.array(array, object if isinstance(array, bytes) else None, order="C")

    def compile(self, segment: Segment) -> Program:
        return _HostProgram(segment, super().compile(segment))


class _HostProgram:
    def __init__(self, segment: Segment, kernels: Program) -> None:
        self._kernels, self.launches, self.transfers = kernels, kernels.launches, kernels.transfers
        # Any other output might be a view of the rows that are overwritten.
        makers = (node for node, _ in segment.steps if node.type in ("Snapshot", "FinalPut", "Callback"))
        is_safe = {value for node in makers for value in node.outputs}.issuperset(segment.outputs)
        self._in_place = [is_safe and value in segment.replaces for value in segment.outputs]

    def __call__(self, feeds: Sequence[Array], inputs: Sequence[Any]) -> tuple[Sequence[Array], Sequence[Any]]:
        with np.errstate(all="ignore"):  # infinities, NaNs and integers that wrap are results like any other
            fetches, outputs = self._kernels(feeds, inputs)
        pairs = zip(outputs, self._in_place)
        return fetches, [out.result(in_place) if isinstance(out, PendingPut) else out for out, in_place in pairs]
