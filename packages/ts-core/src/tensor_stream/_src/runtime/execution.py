"""Runs the stages of a plan."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np

from ..graph import errors
from ..graph.dtypes import Array
from ..ir.nodes import Value
from ..planning.builder import SESSION_STATE, Check
from ..planning.lowering import Form
from ..planning.stages import WORTH_A_DEVICE, Stage, work_of
from ..plugins.evaluator import Device, Program, Segment
from .cache import Cache
from .compiler import Compiler
from .interrupts import interrupts_held
from .loops import LoopRunner
from .store import Store

_BRANCHES_KEPT = 16


class _Job(NamedTuple):
    segment: Segment
    program: Program
    own: list[Value]  # the inputs that live on its device
    visitors: list[Value]  # and those that come from elsewhere


class _Wave(NamedTuple):
    """Independent segments. Those that are worth a thread get one, but for the first, which the caller runs."""

    here: list[_Job]
    beside: list[_Job]
    begins_writing: bool  # in place, while more remains to be done


class Executable:
    """A stage with its segments compiled, and the stages that have followed it."""

    def __init__(self, stage: Stage, compile_segment: Compiler) -> None:
        self.stage, self._compile = stage, compile_segment
        self.forms = tuple(result.form for result in stage.results)
        self.loop = stage.loop and LoopRunner(stage.loop, lambda lowering: Executable(Stage(lowering), compile_segment))
        writing = _first_of_split_writes(stage)
        self._waves = [self._compiled(wave, wave is writing) for wave in stage.waves]
        self._branches: Cache[Executable] = Cache(_BRANCHES_KEPT)

    def _compiled(self, segments: list[Segment], begins_writing: bool) -> _Wave:
        large = [each for each in segments if work_of(node for node, _ in each.steps) >= WORTH_A_DEVICE]
        large.sort(key=lambda each: not each.device.evaluator.is_host)  # the host may call the user's functions
        wave = _Wave([], [], begins_writing)
        for segment in segments:
            visitors = self.stage.visitors[segment]
            own = segment.inputs[: len(segment.inputs) - len(visitors)]
            job = _Job(segment, self._compile(self.stage, segment), own, visitors)
            (wave.beside if segment in large[1:] else wave.here).append(job)
        return wave

    @property
    def programs(self) -> list[Program]:
        return [job.program for wave in self._waves for job in wave.here + wave.beside]

    def after_decision(self, answer: Array) -> "Executable":
        key = repr(answer.tolist()) if answer.dtype == object else answer.tobytes()
        return self._branches.get(key, lambda: Executable(self.stage.after_decision(answer.copy()), self._compile))

    def _after_loop(self, forms: tuple[Form, ...]) -> "Executable":
        return self._branches.get(forms, lambda: Executable(self.stage.after_loop(forms), self._compile))

    def run(self, feeds: Sequence[Array], store: Store) -> list[Array]:
        """The fetches of the plan that starts here, each an array of its own."""
        last, arrays = self.call(feeds, store)
        shared = {value for value, _ in self.stage.lowering.arguments}
        for at, (value, _) in enumerate(last.stage.results):
            if value in shared or value.constant is not None:
                arrays[at] = arrays[at].copy()
            shared.add(value)
        return arrays

    def call(self, arguments: Sequence[Any], store: Store) -> tuple["Executable", list[Any]]:
        """The last stage and its results. No variable changes unless all of the plan succeeds."""
        run, current = _Run(store), self
        while not current.stage.is_last:
            results = current._checked(run, arguments)
            if current.loop:
                forms, arguments = current.loop.run(results, store)
                current = current._after_loop(forms)
            else:
                current, arguments = current.after_decision(results[0]), ()
        return current, current._finish(run, arguments, store)

    def _finish(self, run: "_Run", arguments: Sequence[Any], store: Store) -> list[Any]:
        writes, resident = self.stage.writes, run.resident
        try:
            results = self._checked(run, arguments)
            store.write_all([(variable, resident[x] if home else x.constant, home) for variable, x, home in writes])
            return results
        except BaseException:
            for variable, _, home in writes:
                store.drop_copies(variable, but_for=home)
            raise
        finally:
            if run.held:
                run.held.close()

    def _checked(self, run: "_Run", arguments: Sequence[Any]) -> list[Any]:
        results = run.through(self.stage, self._waves, arguments)
        for check in self.stage.checks:
            if not run.host[check.condition]:
                raise self._refusal(check, run)
        return results

    def _refusal(self, check: Check, run: "_Run") -> errors.OpError:
        """The variables are as they were, so the values at fault can be computed again."""
        _, origin, problem, evidence = check
        if evidence and evidence.values:
            inquiry = Executable(self.stage.inquiry(evidence.values), self._compile)
            problem += evidence.describe(*run.through(inquiry.stage, inquiry._waves, ()))
        return errors.InvalidArgumentError._at(origin, problem)


def _first_of_split_writes(stage: Stage) -> list[Segment] | None:
    """The wave from which Ctrl-C must wait. It need not, if one last segment writes everything in place."""
    for wave in stage.waves:
        if any(segment.replaces and not segment.device.evaluator.is_host for segment in wave):
            is_one_act = stage.waves[-1] == wave == wave[:1] and len(wave[0].replaces) == len(stage.writes)
            return None if is_one_act else wave
    return None


class _Run:
    """The arrays of one run of a plan: as NumPy arrays, and on their devices."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.host: dict[Value, Array] = {SESSION_STATE: store.state}
        self.resident: dict[Value, Any] = {}
        self.held: ExitStack | None = None
        self._visits: dict[tuple[Value, Device], Any] = {}

    def through(self, stage: Stage, waves: list[_Wave], arguments: Sequence[Any]) -> list[Any]:
        host, resident = self.host, self.resident
        for (value, device), array in zip(stage.lowering.arguments, arguments):
            (resident if device else host)[value] = array
        self._gather(stage)
        for here, beside, begins_writing in waves:
            if begins_writing:
                self.held = ExitStack()
                self.held.enter_context(interrupts_held())
            if beside:
                self._run_side_by_side(here, beside)
            else:
                self._run_segments(here)
        return [
            resident[value] if device else host[value] if value.constant is None else value.constant
            for value, device in stage.results
        ]

    def _gather(self, stage: Stage) -> None:
        """Get what the segments need from the store, and from other devices."""
        host, store = self.host, self._store
        for variable, value, home in stage.reads:
            if value not in (arrays := self.resident if home else host):
                arrays[value] = store.read(variable, home)
        for value, draw in stage.draws:
            if value not in host:
                host[value] = store.next_draw(draw.origin, draw.seeded)
        for value, variable in stage.probes:
            host[value] = np.array(store.holds(variable))
        for value, device in stage.downloads:
            if value not in host:
                host[value] = device.evaluator.to_host(self.resident[value], device)

    def _run_side_by_side(self, here: list[_Job], beside: list[_Job]) -> None:
        from concurrent.futures import ThreadPoolExecutor  # slow to import, and few programs use two devices

        with ThreadPoolExecutor(len(beside)) as threads:
            started = [threads.submit(self._run_segments, [each]) for each in beside]
            self._run_segments(here)
        for each in started:
            each.result()

    def _run_segments(self, jobs: list[_Job]) -> None:
        host, resident = self.host, self.resident
        for segment, program, own, visitors in jobs:
            inputs = [resident[value] for value in own] + [self._visiting(value, segment) for value in visitors]
            fetches, outputs = program([host[value] for value in segment.feeds], inputs)
            host.update(zip(segment.fetches, fetches))
            resident.update(zip(segment.outputs, outputs))

    def _visiting(self, value: Value, segment: Segment) -> Any:
        device = segment.device
        if (value, device) not in self._visits:
            try:
                self._visits[value, device] = device.evaluator.to_device(self.host[value], device)
            except errors.ResourceExhaustedError as error:
                raise error._at(next(node for node, _ in segment.steps if value in node.inputs).origin, error) from None
        return self._visits[value, device]
