"""Runs one stage of a plan."""

from collections.abc import Collection, Hashable
from contextlib import nullcontext
from typing import NamedTuple

from ..graph import errors
from ..graph.dtypes import Array
from ..graph.operation import Operation
from ..ir.nodes import Value
from ..ir.sizes import SizeTable, current
from ..ops.basic.undo import commit, has_something_to_undo
from ..planning.builder import Check, message_of
from ..planning.data import Datum, Frame
from ..planning.segments import Wave
from ..planning.slots import FINAL_PUT
from ..planning.stages import WORTH_A_DEVICE, Stage, Work, work_of
from ..plugins.evaluator import Program, Segment
from .compiler import Compiler
from .interrupts import interrupts_held
from .store import Store, as_value_of

Data = dict[Value, Datum]


class Job(NamedTuple):
    segment: Segment
    program: Program
    shapes: SizeTable  # of its outputs
    replaced: list[int | None]  # for each output, the position of the variable's value that it may overwrite

    def run(self, data: Data) -> None:
        segment, device = self.segment, self.segment.device
        given = list(map(data.__getitem__, segment.inputs))
        try:
            inputs = [each.copies[device] if device in each.copies else each.on(device) for each in given]
        except errors.ResourceExhaustedError as error:
            raise error._at(_blamed(segment, data), error) from None
        fetches, outputs = self.program([data[value].on(None) for value in segment.feeds], inputs)
        for value, array, shape, at in zip(segment.outputs, outputs, self.shapes(), self.replaced):
            if at is not None and array is inputs[at] and len(given[at].copies) == 1:
                data[value] = given[at]
            else:
                data[value] = Datum({device: array}, shape)
        for value, array in zip(segment.fetches, fetches):
            data.setdefault(value, Datum({}, array.shape)).copies[None] = array


def _blamed(segment: Segment, data: Data) -> Operation:
    """The variable, or else the operation, for which an input could not be copied to its device."""
    value = next(value for value in segment.inputs if segment.device not in data[value].copies)
    return (
        data[value].variable
        or next((node for node, _ in segment.steps if value in node.inputs), segment.steps[0][0]).origin
    )


class _Wave(NamedTuple):
    """Independent segments. Those that are worth a thread get one, but for the first, which the caller runs."""

    here: list[Job]
    beside: list[Job]

    def run(self, data: Data) -> None:
        if not self.beside:
            for job in self.here:
                job.run(data)
            return
        from concurrent.futures import ThreadPoolExecutor  # slow to import, and few programs use two devices

        with ThreadPoolExecutor(len(self.beside)) as threads:
            started = [threads.submit(job.run, data) for job in self.beside]
            for job in self.here:
                job.run(data)
        for each in started:
            each.result()


class Executable:
    """A stage with its segments compiled."""

    def __init__(self, stage: Stage, compile_segment: Compiler) -> None:
        self.stage, self._compile = stage, compile_segment
        self.matches, self.is_waiting = stage.builder.observer.matches, stage.builder.placer.is_waiting
        self._waves = list(map(self._compiled, stage.work.waves))
        self._measured = [output for output in stage.outputs if output.is_only_measured]
        self.measured_shapes = SizeTable(output.value.shape for output in self._measured)
        # An array that only passes through keeps the hint of the stage that made it.
        passing = {*stage.inputs.received.values(), *(slot.stored for slot in stage.inputs.slots.values())}
        self._outputs = [
            (key, value, None if value in passing and value.formula is None else hint, value in stage.private)
            for key, value, hint, is_only_measured in stage.outputs
            if not is_only_measured
        ]
        self._done: dict[Hashable, None] = dict.fromkeys(stage.done)
        last = stage.work.waves[-1] if stage.ends_run and stage.work.waves else []
        self._overwritten = {
            old: each.device for each in last if _writes_in_place(each) for old in each.replaces.values()
        }
        self._received = [
            x for x in stage.inputs.received.values() if x in stage.work.sources and x not in self._overwritten
        ]
        # Ctrl-C cannot part what one call to a device does.
        self._is_one_act = (
            len(last) == 1 and not last[0].device.evaluator.is_host and len(self._overwritten) == len(stage.writes)
        )

    def _compiled(self, wave: Wave) -> _Wave:
        large = [each for each in wave if len(wave) > 1 and current(work_of(each)) >= WORTH_A_DEVICE]
        large.sort(key=lambda each: not each.device.evaluator.is_host)  # the host may call the user's functions
        compiled = _Wave([], [])
        for segment in wave:
            shapes = SizeTable(value.shape for value in segment.outputs)
            job = Job(segment, self._compile(self.stage, segment), shapes, self._replaced_by(segment))
            (compiled.beside if segment in large[1:] else compiled.here).append(job)
        return compiled

    def _replaced_by(self, segment: Segment) -> list[int | None]:
        position = {value: at for at, value in enumerate(segment.inputs) if value in self.stage.work.variables}
        in_place = {new: position.get(old) for new, old in segment.replaces.items() if new not in segment.fetches}
        return list(map(in_place.get, segment.outputs))

    @property
    def jobs(self) -> list[Job]:
        return [job for wave in self._waves for job in wave.here + wave.beside]

    def hand_on(self, frame: Frame, written: dict[Operation, Datum]) -> None:
        """Run a stage that others follow."""
        stage, data = self.stage, _gathered(self.stage.work, frame)
        for wave in self._waves:
            wave.run(data)
        self._check(data, frame)
        self.leave(data, frame)
        if stage.writes:
            written.update(self._new_values(data))

    def leave(self, data: Data, frame: Frame) -> None:
        """Put the stage's outputs in the frame."""
        handed = frame.data
        for key in self.stage.dropped:
            del handed[key]
        for key, value, hint, is_private in self._outputs:
            datum = handed[key] = data[value]
            datum.hint, datum.is_private = hint or datum.hint, is_private
        for output, shape in zip(self._measured, self.measured_shapes()):
            datum = handed[output.key] = Datum({}, shape)
            datum.hint = output.hint
        handed.update(self._done)

    def end_run(
        self, frame: Frame, written: dict[Operation, Datum], store: Store, in_use: Collection[Datum]
    ) -> list[Array | Datum]:
        """The fetches, each an array of its own. No variable changes unless all of the run succeeds."""
        data, results = _gathered(self.stage.work, frame), self.stage.results
        given = {at: data[value].to_host() for at, value in enumerate(results) if value in data}
        if in_use := [*in_use, *[data[value] for value in self._received if data[value].variable]]:
            data |= {old: Datum.of(data[old].to_host()) for old in self._overwritten if data[old] in in_use}
        for wave in self._waves[:-1]:
            wave.run(data)
        is_divisible = (self._overwritten and (written or not self._is_one_act)) or has_something_to_undo()
        with interrupts_held() if is_divisible else nullcontext():
            try:
                for wave in self._waves[-1:]:
                    wave.run(data)
                self._check(data, frame)
                store.variables.update(written | self._new_values(data))
                if written or self.stage.writes:
                    commit()
            except BaseException:
                for old, device in self._overwritten.items():  # its other copies may be out of date
                    if device in data[old].copies:
                        data[old].copies = {device: data[old].copies[device]}
                raise
        if self.stage.keeps_results:
            return [data[value] for value in results]
        return [
            given[at] if at in given else data[value].on(None) if results.index(value) == at else data[value].to_host()
            for at, value in enumerate(results)
        ]

    def _new_values(self, data: Data) -> dict[Operation, Datum]:
        """But for those that were overwritten in place, which are their variables' already."""
        writes = self.stage.writes.items()
        return {op: as_value_of(op, data[value]) for op, value in writes if data[value].variable is not op}

    def _check(self, data: Data, frame: Frame) -> None:
        for check in self.stage.builder.checks:
            if not data[check.condition].on(None):
                raise self._refusal(check, data, frame)

    def _refusal(self, check: Check, data: Data, frame: Frame) -> errors.OpError:
        """The variables are as they were, so the values at fault can be computed again."""
        problem, diagnostic = message_of(check.problem), check.diagnostic
        if diagnostic and diagnostic.values:
            work = self.stage.inquiry(diagnostic.values, data)
            data = {value: data[value] for value in data if self.stage.is_given(value)} | _gathered(work, frame)
            for wave in work.waves:
                self._compiled(wave).run(data)
            problem += diagnostic.describe(*(data[value].on(None) for value in diagnostic.values))
        return errors.InvalidArgumentError._at(check.origin, problem)


def _gathered(work: Work, frame: Frame) -> Data:
    data = {value: source(frame) for value, source in work.sources.items()}
    data.update(zip(work.variables, frame.run.variables(work.variables.values())))
    return data


def _writes_in_place(segment: Segment) -> bool:
    """On the host, only rows are worth it."""
    is_host = segment.device.evaluator.is_host
    return not segment.scan and (not is_host or any(node.type == FINAL_PUT.type for node, _ in segment.steps))
