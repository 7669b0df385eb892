"""The evaluator. pyopencl is imported only when its devices are asked for."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from tensor_stream.backend import Array, Device, Evaluator, Node, Program, Segment

from .lowering import attention

if TYPE_CHECKING:
    from .discovery import Target


class OpenCLEvaluator(Evaluator):
    name = "opencl"
    api_version = 1
    takes_open_sizes = takes_bfloat16 = True

    def __init__(self) -> None:
        self._targets: dict[Device, Target] = {}
        self._seen: list[Segment] | None = None  # while tuning

    def devices(self) -> Sequence[Device]:
        from .discovery import discover

        self._targets = discover(self)
        return list(self._targets)

    def to_device(self, array: Array, device: Device) -> Any:
        return self._targets[device].driver.upload(array)

    def to_host(self, array: Any, device: Device) -> Array:
        return self._targets[device].driver.download(array)

    def accepts(self, node: Node, device: Device) -> bool:
        return node.type not in attention.OP_TYPES or attention.suits(node, self._targets[device].schedules[0])

    def compile(self, segment: Segment) -> Program:
        if self._seen is not None:
            self._seen.append(segment)
        return self._targets[segment.device].compile(segment)

    def tune(self, device: Device, work: Callable[[], None], seconds: float) -> Iterator[str]:
        from .tuning import search, storage

        target, start, self._seen = self._targets[device], time.monotonic(), []
        if target.ends_loops_early:
            raise ValueError(f"{device.name} has only one way to run each op")
        try:
            work()
            trials = search.trials_of((each for each in self._seen if each.device is device), target.driver)
        finally:
            self._seen = None
        if not trials:
            raise ValueError(f"the program gave {device.name} no op that is large enough to tune")
        found = search.Search(target.schedules[0], target.limits, seconds - (time.monotonic() - start))
        yield from found.run(trials)
        path = storage.path_for(type(found.schedule), target.limits, target.driver.device)
        storage.save(found.schedule, path, target.driver.device)
        self._targets[device] = target._replace(schedules=[found.schedule, *target.schedules[1:]])
        share = sum(found.best.values()) / sum(found.usual.values())
        yield f"{len(found.usual)} of {len(trials)} ops were timed, and take {share:.0%} of their former time."
        yield from [f"{found.wrong} candidates gave wrong results, and were left out."] * bool(found.wrong)
        yield f"The choices are in {path}."
