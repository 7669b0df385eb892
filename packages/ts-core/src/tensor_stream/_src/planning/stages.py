"""Stages. A run is one, unless it has a loop that the host must drive, or needs a value to plan what follows."""

import functools
import math
import operator
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..graph import dtypes
from ..graph.operation import Operation
from ..graph.tensor import Tensor
from ..ir.nodes import Node, Value
from ..ir.sizes import current
from ..ops.basic.sources import CONST
from ..ops.state.variables import VARIABLE
from ..plugins.evaluator import Device, Segment
from .builder import Builder, ValueNeeded
from .data import Frame, Hint, Source, Taped
from .folding import integers_of
from .inputs import Inputs
from .loops import PASSED, Iteration, Loop, loop_of
from .lowering import START, Lowering, Point
from .nans import forbid_nans
from .observer import Observer
from .placement import Placer
from .segments import Wave, allow_overwriting, connect, needed_nodes, postpone_row_writes, waves_for
from .slots import SNAPSHOT
from .subgraph import Subgraph

# A run that touches fewer elements than this ends on the host before a device would have started.
WORTH_A_DEVICE = 2**18
_ITERATIONS_EXPECTED = 8  # of a loop whose count is unknown
# The host calls kernels one by one, however small. Fusing them repays a build only if the run is repeated.
_WORTH_FUSING = 512  # in nodes


class Output(NamedTuple):
    """What a stage leaves in the frame."""

    key: Hashable
    value: Value
    hint: Hint
    is_only_measured: bool = False


class Work(NamedTuple):
    """Waves of segments, and the values that they start from."""

    waves: list[Wave]
    sources: dict[Value, Source]
    variables: dict[Value, Operation]  # a model has hundreds, so they are read all at once

    @property
    def segments(self) -> list[Segment]:
        return [segment for wave in self.waves for segment in wave]


@dataclass(eq=False)
class Stage:
    """All that the runtime must supply, run and store. After it comes its `loop`, if any, and then `next`."""

    inputs: Inputs
    values: dict[Hashable, Value]
    work: Work = field(init=False)
    next: Point | None = None
    loop: Loop | None = None
    fetched: list[Value] = field(default_factory=list)  # outputs that the host needs, to know how to go on
    outputs: list[Output] = field(default_factory=list)
    dropped: list[Hashable] = field(default_factory=list)  # from the frame, as nothing reads them any more
    done: list[Operation] = field(default_factory=list)  # in branches, which a later conditional must not repeat
    results: list[Value] = field(default_factory=list)  # of the whole run
    writes: dict[Operation, Value] = field(default_factory=dict)
    private: list[Value] = field(default_factory=list)  # outputs that the next iteration may overwrite
    ends_run: bool = False
    keeps_results: bool = False  # on their devices

    @property
    def builder(self) -> Builder:
        return self.inputs.builder

    def arranged(self, fetched: Sequence[Value], kept: Sequence[Value], waves: list[Wave]) -> Work:
        homes, received = self.inputs.homes, {*self.inputs.received.values()}

        def is_fed(value: Value, device: Device) -> bool:
            return homes[value] is not device if value in homes else value not in received or value.formula is not None

        return self._work(waves, connect(waves, is_fed, fetched, kept))

    def _work(self, waves: list[Wave], needed: Iterable[Value]) -> Work:
        stored = {slot.stored: variable for variable, slot in self.inputs.slots.items()}
        work = Work(waves, {}, {})
        for value in needed:
            if value in stored:
                work.variables[value] = stored[value]
            else:
                work.sources[value] = self._source(value)
        return work

    def _source(self, value: Value) -> Source:
        builder = self.builder
        if (draw := builder.draws.get(value)) is not None:
            return lambda frame: frame.run.draw(draw.origin, draw.seeded, current(draw.iterations))
        return builder.for_callbacks.get(value) or builder.observer.source(value)

    def is_given(self, value: Value) -> bool:
        """Whether it cannot be computed a second time."""
        return value.node is None or value.node in self.builder.effects

    def inquiry(self, values: Sequence[Value], at_hand: Iterable[Value]) -> Work:
        """The work that gives these values, once a check has failed."""
        given = set(filter(self.is_given, at_hand))
        waves = waves_for(self.builder, values, (), given)
        needed = connect(waves, lambda value, device: True, values, ())
        return self._work(waves, (value for value in needed if value not in given))


def plan_stage(subgraph: Subgraph, point: Point, frame: Frame, placer: Placer) -> Stage:
    """A run that may choose stays on the host until a stage is worth a device. Small programs never load a driver."""
    if placer.is_waiting and not (point is START and _is_plainly_large(subgraph, frame)):
        stage = _planned(subgraph, point, frame, placer)
        if not _is_worth_a_device(stage, 1 if subgraph.is_outermost else _ITERATIONS_EXPECTED):
            return stage
    return _planned(subgraph, point, frame, placer.for_large_work() if placer.is_waiting else placer)


def _is_plainly_large(subgraph: Subgraph, frame: Frame) -> bool:
    shapes = [op.get_attr("shape") for op in subgraph.operations if op.type == VARIABLE.type]
    shapes += (frame.data[tensor].shape for tensor in subgraph.fed if subgraph.is_outermost)
    return sum(map(math.prod, shapes)) >= WORTH_A_DEVICE


def _is_worth_a_device(stage: Stage, repeats: int) -> bool:
    """A run that updates variables is taken for a training step, which will be repeated."""
    segments = stage.work.segments
    is_update = any(stage.inputs.slots[variable].stored in stage.work.variables for variable in stage.writes)
    if is_update and sum(len(segment.steps) for segment in segments) >= _WORTH_FUSING:
        return True
    return repeats * sum(map(work_of, segments)) >= WORTH_A_DEVICE


def work_of(segment: Segment) -> int:
    """The elements that a segment touches."""
    return elements_of(node for node, _ in segment.steps) * (segment.scan.count if segment.scan else 1)


def elements_of(nodes: Iterable[Node]) -> int:
    return sum(value.size for node in nodes for value in node.inputs + node.outputs)


def _planned(subgraph: Subgraph, point: Point, frame: Frame, placer: Placer) -> Stage:
    inputs = Inputs(subgraph, Builder(placer, Observer(frame, placer.registry), point.endings))
    lowering = Lowering(subgraph, point, inputs)
    stage, builder = Stage(inputs, lowering.values), inputs.builder
    with lowering.planning():
        builder.answers = {question: inputs.receive(question, dtype) for question, dtype in point.questions}
        _walk(stage, lowering)
        stage.ends_run = subgraph.is_outermost and stage.next is None
        if lowering.scaling and stage.ends_run:
            lowering.scaling.end_run()
        old_values = _end_run(stage, lowering) if stage.ends_run else _hand_on(stage, lowering, point)
        fetched, kept = _leaving(stage)
        _rewrite(builder, subgraph, [*fetched, *kept])
    _arrange(stage, fetched, kept, old_values)
    builder.observer.close()
    return stage


def _walk(stage: Stage, lowering: Lowering) -> None:
    try:
        while op := lowering.advance():
            from .scans import plan_scan  # most programs have no loop

            if not plan_scan(lowering, loop := loop_of(lowering.subgraph, op)):
                stage.loop = loop
                break
    except ValueNeeded as needed:
        lowering.builder.answers[needed.question] = needed.value
        stage.fetched = [needed.value]
    except (ValueError, TypeError):
        # An earlier check may fail too, and say more. If none does, the next stage meets the error again.
        if not (lowering.done and lowering.builder.checks):
            raise
    # The last stage may write in place, and so must not be the one that waits.
    if not lowering.is_finished or (lowering.builder.may_block and lowering.subgraph.is_outermost):
        stage.next = lowering.point


def _end_run(stage: Stage, lowering: Lowering) -> dict[Value, Value]:
    """Plan the fetches and the variables' new values, and give the old value that each of those may overwrite."""
    builder, inputs, subgraph = stage.builder, stage.inputs, lowering.subgraph
    for tensor in subgraph.fetches:
        is_variable = tensor.op.type == VARIABLE.type and tensor not in subgraph.fed
        stage.results.append(inputs.slot(tensor).value if is_variable else lowering.value_of(tensor))
    if subgraph.keeps_results:
        stage.keeps_results = True
        stage.results = [_own_copy(builder, *each) for each in zip(subgraph.fetches, stage.results)]
    written = {variable: slot for variable, slot in inputs.slots.items() if slot.was_written}
    forbid_nans(lowering, [*stage.results, *(slot.value for slot in written.values())])
    builder.end()
    for variable, slot in written.items():
        builder.begin(variable, slot.home)
        slot.finish(builder.conditions())
        stage.writes[variable] = slot.latest
    return {slot.latest: slot.stored for slot in written.values()}


def _own_copy(builder: Builder, tensor: Tensor, value: Value) -> Value:
    """A result must not share the memory of a feed or a variable. A compiler needs no launch of its own for this."""
    builder.begin(tensor.op, builder.nodes[value.node].device if value.node else None)
    return SNAPSHOT(value)


def _hand_on(stage: Stage, lowering: Lowering, start: Point) -> dict[Value, Value]:
    """Plan what later stages and iterations need, and give the old value that each of those may overwrite."""
    builder, inputs, subgraph = stage.builder, stage.inputs, lowering.subgraph
    written = {variable: slot for variable, slot in inputs.slots.items() if slot.was_written}
    forbid_nans(lowering, [slot.value for slot in written.values()])
    for variable, slot in written.items():
        builder.begin(variable, slot.home)
        stage.writes[variable] = SNAPSHOT(slot.value)
    handed: dict[Hashable, Value] = dict(builder.answers.items())
    if stage.loop:
        handed |= {tensor: lowering.value_of(tensor) for tensor in stage.loop.initial}
    old_values: dict[Value, Value] = {}
    if isinstance(subgraph, Iteration) and stage.next is None:
        results = subgraph.results(lowering)
        if start is START:
            stage.private, old_values = subgraph.write_rows_in_place(lowering, results)
        stage.fetched = subgraph.awaited(results)
        handed |= results.items()
    if isinstance(subgraph, Iteration) and subgraph.defers_checks and builder.checks:
        handed[PASSED] = functools.reduce(
            operator.and_, builder.conditions(), inputs.receive(PASSED, dtypes.bool_, is_varying=True)
        )
        builder.checks.clear()
    stage.outputs = [Output(key, value, inputs.hint(key, value)) for key, value in handed.items()]
    for key, value in lowering.values.items():
        if key not in handed and (use := _later_use(lowering, key)):
            is_measured = use == "shape" and integers_of(value) is None
            stage.outputs.append(Output(key, value, inputs.hint(key, value), is_measured))
    stage.dropped = [key for key in inputs.received if key not in handed and not _later_use(lowering, key)]
    stage.done = [op for op in lowering.done if op not in subgraph.position]
    if stage.loop:
        lowering.move_on()
        if stage.loop.op not in subgraph.position:
            stage.done.append(stage.loop.op)
        stage.next = lowering.point
    return old_values


def _later_use(lowering: Lowering, key: Hashable) -> str | None:
    if isinstance(key, Taped):
        is_measured = key.tensor in loop_of(lowering.subgraph, key.tape.op).iteration.measured
        return lowering.later_use(key.tape) and ("shape" if is_measured else "value")
    if not isinstance(key, Tensor) or (key.op.type == CONST.type and key not in lowering.subgraph.fed):
        return None
    return "value" if lowering.builder.placer.policy.finds_nans else lowering.later_use(key)


def _leaving(stage: Stage) -> tuple[list[Value], list[Value]]:
    """The values that go to the host, and those that stay on their devices."""
    builder = stage.builder
    fetched = [*(check.condition for check in builder.checks), *stage.fetched]
    kept = [each.value for each in stage.outputs if not each.is_only_measured and each.value not in stage.fetched]
    kept += stage.writes.values()
    if stage.keeps_results:
        kept += stage.results
    else:
        fetched = [*stage.results, *fetched]
    kept += [value for node in builder.effects if builder.checks for value in node.outputs]  # for the diagnostics
    return fetched, kept


def _rewrite(builder: Builder, subgraph: Subgraph, leaving: Sequence[Value]) -> None:
    """The passes that must see a whole stage. Most programs need neither, and load neither."""

    def needed() -> list[Node]:
        return needed_nodes([*(value.node for value in leaving), *builder.effects], (), builder.nodes)

    if {"MatMul", "Max", "Exp"} <= {node.type for node in builder.nodes}:
        from .attention import fuse_attention

        fuse_attention(builder, subgraph, needed(), leaving)
    if half := builder.placer.policy.precision:
        from .precision import mark_activations, narrow_products

        narrow_products(builder, subgraph, needed())
        mark_activations(subgraph, needed(), leaving, half)


def _arrange(stage: Stage, fetched: Sequence[Value], kept: Sequence[Value], old_values: dict[Value, Value]) -> None:
    builder = stage.builder
    waves = waves_for(builder, [*fetched, *kept], builder.effects)
    waves = postpone_row_writes(waves) if stage.ends_run else waves
    stage.work = stage.arranged(fetched, kept, waves)
    if stage.ends_run or len(stage.work.segments) == 1:
        allow_overwriting(waves, old_values)
    for segment in stage.work.segments:
        segment.may_return_early = not stage.ends_run or segment not in waves[-1]
