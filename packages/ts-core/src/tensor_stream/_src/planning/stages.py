"""Plans. A plan is one stage, unless it has a loop, or a value that only running can tell decides a shape."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from ..graph import dtypes, errors
from ..graph.dtypes import Array
from ..graph.operation import Operation
from ..ir.nodes import Node, Value
from ..ops.state.variables import VARIABLE
from ..plugins.evaluator import Device, Segment
from .loops import Loop
from .lowering import Form, Located, Lowering
from .placement import Placer
from .schedule import Schedule
from .segments import Visit, connect, cut, needed_nodes, share_uploads
from .slots import FINAL_PUT, SNAPSHOT, Slot

# A run that touches fewer elements than this ends on the host before a device would have started.
WORTH_A_DEVICE = 2**18
# The host calls kernels one by one, however small. Fusing them repays a build only if the run is repeated.
_WORTH_FUSING = 512  # in nodes


class Access(NamedTuple):
    """A variable's value on a device, or on the host if that is None."""

    variable: Operation
    value: Value
    device: Device | None


class Stage:
    """Waves of segments, with all that the runtime must supply before them and store after them.

    Its `results` are the value of its `decider`, the operands of its `loop`, or if it has neither, those of the plan.
    """

    def __init__(self, lowering: Lowering, previous: "Stage | None" = None, wanted: Sequence[Value] = ()) -> None:
        done, visited = (previous._done, previous.visits) if previous else (frozenset(), frozenset())
        self.lowering, builder, location = lowering, lowering.builder, lowering.location
        self.decider: Value | None = None
        self.loop: Loop | None = None
        self.is_last, self.results = True, list(map(Located, wanted))
        written = {} if wanted else self._plan_to_the_end()
        self.checks = builder.checks
        self.writes = [Access(variable, slot.value, location(slot.value)) for variable, slot in written.items()]

        fetched = [*(value for value, device in self.results if not device), *(c.condition for c in self.checks)]
        kept = [value for value, device in self.results if device] + [each.value for each in self.writes if each.device]
        roots = [value.node for value in (*fetched, *kept) if value not in done]
        self.nodes = self._needed([*roots, *builder.effects], done)
        made = {value for node in self.nodes for value in node.outputs}
        live = {} if self.is_last else self._live(done | made)
        effects = {node for node in builder.effects if node.type not in _COPIES}
        kept += [value for value in live if value in made]
        kept += [value for node in effects if self.checks for value in node.outputs]  # evidence must not repeat them
        self._done: frozenset[Value] = done.union(kept)
        self.waves = cut(self.nodes, builder.nodes, effects)
        segments = [segment for wave in self.waves for segment in wave]
        on_host, in_place = connect(segments, location, fetched, kept)
        self.visitors = share_uploads(segments, visited, live)
        self.visits: frozenset[Visit] = visited.union(
            Visit(x, each.device) for each in segments for x in self.visitors[each]
        )

        stored = {slot.stored: variable for variable, slot in lowering.slots.items()}
        probes = {slot.probe: variable for variable, slot in lowering.slots.items()}
        self.draws = [(value, builder.draws[value]) for value in on_host if value in builder.draws]
        self.probes = [(value, probes[value]) for value in on_host if value in probes]
        self.downloads = [(value, at) for value in on_host if value not in stored and (at := location(value))]
        self.reads = [Access(stored[value], value, None) for value in on_host if value in stored]
        self.reads += [Access(stored[value], value, location(value)) for value in in_place if value in stored]
        self._allow_updates_in_place({slot.value: slot.stored for slot in written.values()}, effects)

    def _plan_to_the_end(self) -> Mapping[Operation, Slot]:
        stop = self.lowering.advance()
        self.is_last = stop is None
        written: Mapping[Operation, Slot] = {}
        with self.lowering.planning():
            if stop is None:
                self.results, written = self.lowering.finish()
            elif isinstance(stop, Value):
                self.decider, self.results = stop, [Located(stop)]
            else:
                self.loop = Loop(self.lowering, stop)
                self.results = self.loop.operands
        return written

    def after_decision(self, answer: Array) -> "Stage":
        """The next stage, for the runs in which the decider has this value."""

        def resumed(placer: Placer) -> Stage:
            assert self.decider is not None
            lowering = self.lowering.fork(placer)
            lowering.builder.decide(self.decider, answer)
            return Stage(lowering, self)

        return _where_it_pays(resumed, self.lowering.builder.placer)

    def after_loop(self, forms: Sequence[Form]) -> "Stage":
        """The next stage, for the runs in which the loop's results have these forms."""
        loop = self.loop
        assert loop is not None
        return _where_it_pays(lambda placer: Stage(loop.resumed(forms, placer), self), self.lowering.builder.placer)

    def inquiry(self, values: Sequence[Value]) -> "Stage":
        """A stage that can follow this one if a check has failed, and gives these values."""
        return Stage(self.lowering.fork(self.lowering.builder.placer), self, values)

    @property
    def is_worth_a_device(self) -> bool:
        """A run that updates variables is taken for a training step, which will be repeated."""
        is_update = not {each.variable for each in self.reads}.isdisjoint(each.variable for each in self.writes)
        return (is_update and len(self.nodes) >= _WORTH_FUSING) or self.work >= WORTH_A_DEVICE

    @property
    def work(self) -> int:
        """The elements that the run touches, as far as it has been planned, with one iteration of a loop."""
        own = work_of(self.nodes if self.is_last else self.lowering.builder.nodes)
        if self.loop and not self.loop.is_backward:
            with suppress(errors.OpError):  # a body that is never run need not make sense
                return own + Stage(self.loop.iteration([operand.form for operand in self.results])).work
        return own

    def _needed(self, roots: list[Node | None], done: frozenset[Value]) -> list[Node]:
        return needed_nodes(roots, done, self.lowering.builder.nodes)

    def _live(self, ready: frozenset[Value]) -> dict[Value, None]:
        """The values that later stages may read."""
        # What is not kept is computed again if a branch turns out to need it, and effects must not be.
        live = self.lowering.live() + [value for node in self.lowering.builder.effects for value in node.outputs]
        later = self._needed([value.node for value in live if value not in ready], ready)
        return dict.fromkeys((*live, *(value for node in later for value in node.inputs)))

    def _allow_updates_in_place(self, old_values: dict[Value, Value], effects: set[Node]) -> None:
        """A variable's buffer may be overwritten once no later segment reads it, and no other one can still fail."""

        def may_fail(segment: Segment) -> bool:
            # Text may not parse.
            return any(node in effects or node.dtype is dtypes.string for node, _ in segment.steps)

        read_later: set[Value] = set()
        for wave in reversed(self.waves):
            fallible = list(filter(may_fail, wave))
            for segment in wave:
                free = set(segment.inputs) - read_later if fallible in ([], [segment]) else set()
                segment.replaces = {new: old_values[new] for new in segment.outputs if old_values.get(new) in free}
                read_later.update(segment.inputs)
            if fallible:
                break


_COPIES = (SNAPSHOT.type, FINAL_PUT.type)  # never shared or dropped, but with no effect that needs an order


def work_of(nodes: Iterable[Node]) -> int:
    return sum(value.size for node in nodes for value in node.inputs + node.outputs)


def plan(schedule: Schedule, feed_shapes: Sequence[tuple[int, ...]], placer: Placer) -> Stage:
    """The first stage of a run."""

    def planned(placer: Placer) -> Stage:
        lowering = Lowering(schedule, placer)
        for tensor, shape in zip(schedule.feeds, feed_shapes):
            lowering.receive(tensor, Form(shape))
        return Stage(lowering)

    variables = (op.get_attr("shape") for op in schedule.operations if op.type == VARIABLE.type)
    is_plainly_large = sum(map(math.prod, (*feed_shapes, *variables))) >= WORTH_A_DEVICE
    return _where_it_pays(planned, placer.for_large_work() if is_plainly_large else placer)


def _where_it_pays(planned: Callable[[Placer], Stage], placer: Placer) -> Stage:
    """A run that may choose stays on the host until a stage is worth a device. Small programs never load a driver."""
    stage = planned(placer)
    if not placer.is_waiting or not stage.is_worth_a_device:
        return stage
    return planned(placer.for_large_work())
