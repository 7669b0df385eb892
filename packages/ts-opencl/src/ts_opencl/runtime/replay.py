"""Runs a compiled segment: a flat list of kernels whose arguments are already bound, and at most one wait."""

import warnings
from collections.abc import Sequence
from typing import Any

from tensor_stream.backend import Array, Segment, Value, errors

from ..codegen.schedule import Schedule
from ..compiler import compile_segment
from ..ir.sizes import current
from .binding import Binding, copied_feeds, loops_in_kernel
from .building import largest_group
from .driver import Driver

_WORTH_FREEING = 2**20  # in bytes


class Replay:
    """Its kernels are built at the first call, so that explaining a run costs no build.

    It follows the first of `schedules`, or the last if the device turns out to limit a kernel to smaller groups.
    """

    def __init__(
        self, segment: Segment, driver: Driver, schedules: Sequence[Schedule], report: Value | None = None
    ) -> None:
        self._segment, self._driver, self._schedules = segment, driver, schedules
        self.compiled = compile_segment(segment, schedules[0], report)
        self._binding: Binding | None = None
        self._has_run = False
        self._count_launches()
        self.transfers = len(copied_feeds(segment, self.compiled)) + len(segment.fetches)
        driver.programs.expect(self, [launch.kernel for launch in self.compiled.launches])

    def _count_launches(self) -> None:
        scan, launches = self._segment.scan, self.compiled.launches
        self.launches = len(launches) * (current(scan.count) if scan and not loops_in_kernel(launches) else 1)

    def __call__(self, feeds: Sequence[Array], inputs: Sequence[Any]) -> tuple[Sequence[Array], Sequence[Any]]:
        with self._driver.lock:
            try:
                return self._binding.run(feeds, inputs) if self._binding else self._bind_and_run(feeds, inputs)
            except errors.OpError as error:
                if error.op is not None or isinstance(error, errors.DeadlineExceededError):
                    raise
                first = self._segment.steps[0][0].origin
                raise type(error)._at(first, f"in the program that starts with this op, {error}") from None

    def release(self) -> None:
        if self._binding:
            self._binding.buffers.drop_spares()
        self._binding = None

    def _bind_and_run(self, feeds: Sequence[Array], inputs: Sequence[Any]) -> tuple[Sequence[Array], Sequence[Any]]:
        binding = self._bound()
        results = binding.run(feeds, inputs)
        # A plan that runs once, as an initializer does, would keep a second copy of all that it has made.
        if self._has_run or binding.buffers.own_bytes < _WORTH_FREEING:
            self._driver.holders.add(self)
            self._binding = binding
        self._has_run = True
        return results

    def _bound(self) -> Binding:
        binding = Binding(self._segment, self.compiled, self._driver)
        if self._has_run:
            return binding
        allowed = [largest_group(kernel, self._driver.device) for kernel in binding.kernels]
        if all(size >= launch.kernel.group_size for size, launch in zip(allowed, self.compiled.launches)):
            return binding
        remark = f"{self._segment.device.name} gives a kernel only {min(allowed)} work-items in a group"
        warnings.warn(f"{remark}, so its program follows a slower schedule", RuntimeWarning, stacklevel=1)
        self.compiled = compile_segment(self._segment, self._schedules[-1])
        self._count_launches()
        return Binding(self._segment, self.compiled, self._driver)
