"""The evaluator. pyopencl is imported only when its devices are asked for."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tensor_stream.backend import Array, Device, Evaluator, Program, Segment

if TYPE_CHECKING:
    from .discovery import Target


class OpenCLEvaluator(Evaluator):
    name = "opencl"
    api_version = 1
    takes_open_sizes = True

    def __init__(self) -> None:
        self._targets: dict[Device, Target] = {}

    def devices(self) -> Sequence[Device]:
        from .discovery import discover

        self._targets = discover(self)
        return list(self._targets)

    def to_device(self, array: Array, device: Device) -> Any:
        return self._targets[device].driver.upload(array)

    def to_host(self, array: Any, device: Device) -> Array:
        return self._targets[device].driver.download(array)

    def compile(self, segment: Segment) -> Program:
        return self._targets[segment.device].compile(segment)
