"""Plans. A plan is one stage, unless a value that only running can tell decides a shape; then it branches there."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from ..backend import Array, Device, Node, Value, dtypes
from ..graph.operation import Operation
from ..plugins.registry import Registry
from .lowering import Lowering
from .placement import Placer
from .schedule import Schedule
from .segments import connect, cut, needed_nodes

# A run that touches fewer elements than this ends on the host before a device would have started.
_TOO_LITTLE_FOR_A_DEVICE = 2**18


class Access(NamedTuple):
    """A variable's value on a device, or on the host if that is None."""

    variable: Operation
    value: Value
    device: Device | None


class Stage:
    """Segments to run in order, with all that the runtime must supply before them and store after them."""

    waiting_device: Placer | None = None  # for later stages, if this one is on the host only because it is small

    def __init__(self, lowering: Lowering, done: frozenset[Value] = frozenset()) -> None:
        self.lowering, builder = lowering, lowering.builder
        self.decider = lowering.advance()
        self.fetches = lowering.finish() if self.decider is None else []
        self.checks = builder.checks
        self._stored = {slot.stored: (variable, slot.home) for variable, slot in lowering.slots.items()}
        written = {var: slot for var, slot in lowering.slots.items() if slot.was_written and self.decider is None}
        self.writes = [Access(var, slot.value, builder.device_of(slot.value)) for var, slot in written.items()]

        fetched = [*(self.fetches if self.decider is None else [self.decider]), *(c.condition for c in self.checks)]
        self.nodes = self._needed([*(value.node for value in fetched if value not in done), *builder.effects], done)
        kept = [write.value for write in self.writes if write.device] if self.decider is None else self._live(done)
        self._done = done.union(kept)
        effects = {node for node in builder.effects if node.origin not in written}
        self.segments = cut(self.nodes, builder.nodes, effects)
        on_host, in_place = connect(self.segments, self.location, fetched, kept)

        self.draws = [(value, builder.draws[value]) for value in on_host if value in builder.draws]
        probes = {slot.probe: variable for variable, slot in lowering.slots.items()}
        self.probes = [(value, probes[value]) for value in on_host if value in probes]
        self.downloads = [(value, builder.nodes[value.node].device) for value in on_host if value.node]
        self.reads = [Access(self._stored[value][0], value, None) for value in on_host if value in self._stored]
        self.reads += [Access(self._stored[v][0], v, self._stored[v][1]) for v in in_place if v in self._stored]
        self._allow_updates_in_place({slot.value: slot.stored for slot in written.values()}, effects)

    def following(self, answer: Array) -> "Stage":
        """The next stage, for the runs in which the decider has this value."""
        assert self.decider is not None
        resumed, placer = partial(self.lowering.resumed, self.decider, answer), self.lowering.builder.placer
        best, host = (self.waiting_device, placer) if self.waiting_device else (placer, None)
        return _where_it_pays(lambda placer: Stage(resumed(placer), self._done), best, host)

    @property
    def work(self) -> int:
        """The elements that the run touches, as far as it has been planned."""
        nodes = self.nodes if self.decider is None else self.lowering.builder.nodes
        return sum(value.size for node in nodes for value in node.inputs + node.outputs)

    def location(self, value: Value) -> Device | None:
        """The device on which a value is computed or stored; None for feeds and constants."""
        return self._stored[value][1] if value in self._stored else self.lowering.builder.device_of(value)

    def _needed(self, roots: list[Node | None], done: frozenset[Value]) -> list[Node]:
        return needed_nodes(roots, done, self.lowering.builder.nodes)

    def _live(self, done: frozenset[Value]) -> list[Value]:
        """The values of this stage that later ones may read."""
        made = {value for node in self.nodes for value in node.outputs}
        # What is not kept is computed again if a branch turns out to need it, and effects must not be.
        results = [value for node in self.lowering.builder.effects for value in node.outputs]
        live, ready = self.lowering.live() + results, done | made
        later = self._needed([value.node for value in live if value not in ready], ready)
        return [value for value in (*live, *(value for node in later for value in node.inputs)) if value in made]

    def _allow_updates_in_place(self, old_values: dict[Value, Value], effects: set[Node]) -> None:
        """A variable's buffer may be overwritten once no later segment reads it, and none can still fail."""
        read_later: set[Value] = set()
        for segment in reversed(self.segments):
            available = set(segment.inputs) - read_later
            segment.replaces = {new: old_values[new] for new in segment.outputs if old_values.get(new) in available}
            read_later.update(segment.inputs)
            if any(node in effects or node.dtype is dtypes.string for node, _ in segment.steps):  # text may not parse
                break


def plan(
    schedule: Schedule, feed_shapes: Sequence[tuple[int, ...]], registry: Registry, evaluator: str | None, soft: bool
) -> Stage:
    """The first stage of a run: on the best device of `evaluator`, or with None, wherever suits the work."""
    best = Placer(registry, registry.best_device(evaluator), soft)
    host = Placer(registry, registry.host, soft) if evaluator is None and registry.host is not None else None
    return _where_it_pays(lambda placer: Stage(Lowering(schedule, feed_shapes, placer)), best, host)


def _where_it_pays(planned: Callable[[Placer], Stage], best: Placer, host: Placer | None) -> Stage:
    """A run stays on the host, if it may, until a stage is worth a device."""
    stage = planned(best)
    if host is None or stage.work >= _TOO_LITTLE_FOR_A_DEVICE:
        return stage
    stage = planned(host)
    stage.waiting_device = best
    return stage
