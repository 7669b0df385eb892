"""The host as a device."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tensor_stream.backend import Array, Device, Evaluator, Program, Segment

from .rows import PendingPut
from .scans import HostScan


class ReferenceEvaluator(Evaluator):
    """Its arrays are NumPy arrays, which nothing changes but a write to some rows of a variable."""

    name = "reference"
    api_version = 1
    is_host = takes_open_sizes = takes_bfloat16 = True

    def devices(self) -> Sequence[Device]:
        return [Device(self, 0, "cpu", f"NumPy {np.__version__}", runs_scans=True)]

    def to_device(self, array: Array, device: Device) -> Array:
        return array

    def to_host(self, array: Any, device: Device) -> Array:
        if isinstance(array, PendingPut):
            return array.result()
        return np.array(array, object if isinstance(array, bytes) else None, order="C")

    def compile(self, segment: Segment) -> Program:
        compile_plainly = super().compile
        if segment.scan:
            return HostScan(segment, lambda body: _HostProgram(body, compile_plainly(body)))
        return _HostProgram(segment, compile_plainly(segment))


class _HostProgram:
    def __init__(self, segment: Segment, kernels: Program) -> None:
        self._kernels, self.launches, self.transfers = kernels, kernels.launches, kernels.transfers
        writes = {value for node, _ in segment.steps if node.type == "FinalPut" for value in node.outputs}
        self._puts = [(at, value in segment.replaces) for at, value in enumerate(segment.outputs) if value in writes]

    def __call__(self, feeds: Sequence[Array], inputs: Sequence[Any]) -> tuple[Sequence[Array], Sequence[Any]]:
        with np.errstate(all="ignore"):  # infinities, NaNs and integers that wrap are results like any other
            fetches, outputs = self._kernels(feeds, inputs)
        if not self._puts:
            return fetches, outputs
        results = list(outputs)
        for at, may_overwrite in self._puts:
            # Another output may be a view of the rows.
            is_viewed = any(isinstance(x, np.ndarray) and np.may_share_memory(x, outputs[at].x) for x in outputs)
            results[at] = outputs[at].result(in_place=may_overwrite and not is_viewed)
        return fetches, results
