"""Runs a compiled segment: a flat list of kernels whose arguments are already bound, and at most one wait."""

import warnings
from collections.abc import Sequence
from typing import Any

from tensor_stream.backend import Array, Segment, Value, errors

from ..codegen.schedule import Schedule
from ..compiler import compile_segment
from ..ir.sizes import current
from . import proofs
from .binding import Binding, copied_feeds, loops_in_kernel
from .buffers import Buffers
from .driver import Driver
from .programs import Refused

_WORTH_FREEING = 2**20  # in bytes
_SMALLEST_GROUP = 32


class Replay:
    """Its kernels are built at the first call, so that explaining a run costs no build.

    It follows the first of `schedules`. A kernel that the device refuses is written again: without matrix instructions,
    or for smaller groups. If that does not help, the whole segment follows the next schedule.
    """

    def __init__(
        self, segment: Segment, driver: Driver, schedules: Sequence[Schedule], report: Value | None = None
    ) -> None:
        self._segment, self._driver, self._schedules, self._report = segment, driver, schedules, report
        self._group_sizes: dict[int, int] = {}
        self._binding: Binding | None = None
        self._has_run = False
        self._compile()
        self.transfers = len(copied_feeds(segment, self.compiled)) + len(segment.fetches)

    def _compile(self) -> None:
        schedule, driver, scan = self._schedules[0], self._driver, self._segment.scan
        if driver.refused:
            schedule = schedule.changed(
                instructions=tuple(x for x in schedule.limits.instructions if x.name not in driver.refused)
            )
        self.compiled = compile_segment(self._segment, schedule, self._report, self._group_sizes)
        launches = self.compiled.launches
        self.launches = len(launches) * (current(scan.count) if scan and not loops_in_kernel(launches) else 1)
        driver.programs.expect(self, [launch.kernel for launch in launches])

    @property
    def scratch_bytes(self) -> int:
        return Buffers(
            self._segment, self.compiled, self._driver, copied_feeds(self._segment, self.compiled).values()
        ).scratch_bytes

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
        while True:
            uses = dict.fromkeys(use for launch in self.compiled.launches for use in launch.instructions)
            if proofs.hold(uses, self._segment, self._driver, self._schedules[0]):
                try:
                    return Binding(self._segment, self.compiled, self._driver)
                except Refused as refusal:
                    self._simplify(refusal)
            else:
                self._group_sizes = {}
            self._compile()

    def _simplify(self, refusal: Refused) -> None:
        launches = [launch for launch in self.compiled.launches if launch.kernel.name in refusal.group_sizes]
        if use := next((use for launch in launches for use in launch.instructions), None):
            proofs.give_up(self._driver, use[0], str(refusal))
            self._group_sizes = {}
        elif min(refusal.group_sizes.values()) >= _SMALLEST_GROUP:
            for launch in launches:
                size = 1 << refusal.group_sizes[launch.kernel.name].bit_length() - 1
                self._group_sizes |= {task.number: size for task in launch.tasks}
        elif len(self._schedules) > 1:
            remark = (
                f"{self._segment.device.name} {str(refusal).splitlines()[0]}, so its program follows a slower schedule"
            )
            warnings.warn(remark, RuntimeWarning, stacklevel=1)
            self._schedules, self._group_sizes = self._schedules[1:], {}
        else:
            raise errors.InternalError(None, None, f"{self._driver.device.name.strip()} {refusal}") from None
