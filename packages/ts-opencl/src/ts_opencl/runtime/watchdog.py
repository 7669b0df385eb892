"""Cuts long launches into pieces. A GPU that drives a display is reset if one launch takes it two seconds."""

import math
from collections.abc import Iterator, Sequence

import pyopencl as cl

from tensor_stream.backend import dtypes, sizes

from ..codegen.launches import Launch
from ..passes.tasks import Task

Grid = tuple[tuple[int], ...]  # the work-items in all and in a group, and perhaps the first one's number

_SECONDS = 0.5
_CYCLES = 4  # that a slow core spends on a unit of `Task.work`
_DOUBLES = 8  # how much longer float64 may take


def work_allowed(device: cl.Device, cores: int) -> float:
    """For one launch."""
    return (
        math.inf
        if device.type == cl.device_type.CPU
        else _SECONDS * cores * max(device.max_clock_frequency, 300) * 1e6 / _CYCLES
    )


def _work(task: Task) -> int:
    return task.work * (_DOUBLES if any(term.dtype is dtypes.float64 for term in task.stores) else 1)


class Pieces:
    """Of some launches, at the sizes of the run in progress."""

    def __init__(self, launches: Sequence[Launch], allowed: float) -> None:
        self._launches, self._allowed = launches, allowed
        self._totals = sizes.SizeTable(sum(map(_work, launch.tasks)) for launch in launches)

    @property
    def are_needed(self) -> bool:
        return max(self._totals(), default=0) > self._allowed

    def of(self, number: int, whole: Grid) -> Iterator[Grid]:
        launch, first = self._launches[number], 0
        if self._totals()[number] <= self._allowed:
            yield whole
            return
        for task, tiles in zip(launch.tasks, map(sizes.current, launch.tiles)):
            at_once = max(tiles // math.ceil(sizes.current(_work(task)) / self._allowed), 1)
            for start in range(0, tiles, at_once):
                group = launch.kernel.group_size
                yield (min(at_once, tiles - start) * group,), (group,), ((first + start) * group,)
            first += tiles
