"""The evaluator. pyopencl is imported only when its devices are asked for."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tensor_stream.backend import Array, Device, Evaluator, Program, Segment

from .compiler import compile_segment
from .replay import Replay

if TYPE_CHECKING:
    from .driver import Driver


class OpenCLEvaluator(Evaluator):
    name = "opencl"
    api_version = 1

    def __init__(self) -> None:
        self._drivers: dict[Device, Driver] = {}

    def devices(self) -> Sequence[Device]:
        from .discovery import discover

        self._drivers = discover(self)
        return list(self._drivers)

    def to_device(self, array: Array, device: Device) -> Any:
        return self._drivers[device].upload(array)

    def to_host(self, array: Any, device: Device) -> Array:
        return self._drivers[device].download(array)

    def compile(self, segment: Segment) -> Program:
        driver = self._drivers[segment.device]
        return Replay(segment, compile_segment(segment, driver.schedule), driver)
