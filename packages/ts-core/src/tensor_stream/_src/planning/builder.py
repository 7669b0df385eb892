"""Turns each op into nodes that a device can run: infer shapes, share, rewrite, fold, place, decompose."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from typing import Any, NamedTuple, Self, cast

import numpy as np

from ..graph import dtypes, errors
from ..graph.dtypes import Array, DType
from ..graph.operation import Operation
from ..ir.nodes import Evidence, Node, Value
from ..ir.op_def import DEFINITIONS, OpDef
from ..ir.sizes import OpenSize
from ..plugins.evaluator import Device, Kernel
from .folding import fold
from .placement import Placer, why_not

SESSION_STATE = Value(dtypes.string, ())


class Placed(NamedTuple):
    order: int
    device: Device
    kernel: Kernel
    fallback: str | None  # why it is not on the device first chosen


class Check(NamedTuple):
    condition: Value
    origin: Operation
    problem: str
    evidence: Evidence | None


class Draw(NamedTuple):
    origin: Operation
    seeded: bool


class ValueNeeded(Exception):
    """Planning cannot go on until this value has been computed."""

    def __init__(self, value: Value) -> None:
        self.value = value


class Builder:
    """The nodes of a plan so far. It is the `planner()` that rewrites and decompositions talk to."""

    origin: Operation  # the operation being planned

    def __init__(self, placer: Placer) -> None:
        self.placer = placer
        self.pinned: Device | None = None
        self.nodes: dict[Node, Placed] = {}
        self.effects: list[Node] = []
        self.checks: list[Check] = []
        self.draws: dict[Value, Draw] = {}
        self.decided: dict[Value, Array] = {}
        self._answers: dict[tuple[Operation, int], Array] = {}
        self.chosen: dict[Operation, Device] = {}
        self._shared: dict[Any, Any] = {}
        self._endings: dict[Callable[[], None], Operation] = {}
        self._device: Device | None = None  # chosen at the operation's first node, for all of them

    def begin(self, origin: Operation, pinned: Device | None) -> None:
        self.origin, self.pinned, self._device, self._asked = origin, pinned, None, 0

    def end(self) -> None:
        for plan, origin in self._endings.items():
            self.begin(origin, None)
            plan()

    def fork(self, placer: Placer) -> Self:
        """A copy for the next stage. Effects and checks are left behind, as they have run."""
        fork = copy(self)
        fork.nodes, fork.draws = self.nodes.copy(), self.draws.copy()
        fork.decided, fork._shared, fork._endings = self.decided.copy(), self._shared.copy(), self._endings.copy()
        fork.placer, fork.chosen, fork.effects, fork.checks = placer, self.chosen.copy(), [], []
        return fork

    def emit(self, op_type: str, inputs: tuple[Value, ...], attrs: Mapping[str, Any]) -> tuple[Value, ...]:
        definition = DEFINITIONS[op_type]
        if not (definition.pure and inputs):
            return self._build(definition, inputs, attrs)
        key = (op_type, inputs, self.pinned, *attrs.items())
        if (outputs := self._shared.get(key)) is None:
            outputs = self._shared[key] = self._build(definition, inputs, attrs)
        return outputs

    def _build(self, definition: OpDef, inputs: tuple[Value, ...], attrs: Mapping[str, Any]) -> tuple[Value, ...]:
        specs = definition._outputs(inputs, attrs)
        if definition._rewrite and (rewritten := definition._rewrite(*inputs, **attrs)) is not None:
            return _as_tuple(rewritten)
        outputs = tuple([Value(spec.dtype, cast(tuple[int, ...], spec.shape)) for spec in specs])
        if outputs and not any(value.size for value in outputs):
            return tuple(self.constant(np.empty(value.shape), value.dtype) for value in outputs)
        node = Node(definition.type, inputs, attrs, outputs, self.origin)
        if definition.pure and fold(node, self.placer.registry):
            return outputs
        return self._place(definition, node)

    def _place(self, definition: OpDef, node: Node) -> tuple[Value, ...]:
        fallback = None
        if self._device is None:
            self._device = self.chosen[self.origin] = self.placer.choose(node, self.pinned)
        for device in self.placer.candidates(self._device):
            problem = why_not(device, node)
            if not problem and (kernel := self.placer.registry.kernel(device, node)):
                self.nodes[node] = Placed(len(self.nodes), device, kernel, fallback)
                self.effects += [node] * (not definition.pure)
                for value in node.outputs:
                    value.node = node
                return node.outputs
            if not problem and definition._decomposition:
                first = len(self.nodes)
                chosen, self._device = self._device, device
                try:
                    outputs = _as_tuple(definition._decomposition(*node.inputs, **node.attrs))
                finally:
                    self._device = chosen
                if fallback and len(self.nodes) > first:
                    last = next(reversed(self.nodes))
                    self.nodes[last] = self.nodes[last]._replace(fallback=fallback)
                return outputs
            fallback = fallback or problem or f"{device.name} has no {node.type} for {node.dtype.name}"
        raise errors.NotFoundError._at(self.origin, f"no installed evaluator can run {node}: {fallback}")

    def constant(self, value: Any, dtype: DType) -> Value:
        array = np.asarray(value, dtype.numpy)
        # Sharing a batch size with a constant that happens to equal it would change the kernels for that one size.
        if array.ndim or isinstance(value, OpenSize) or dtype is dtypes.string:
            return Value(dtype, array.shape, array)
        key = (dtype, array.tobytes())
        if (shared := self._shared.get(key)) is None:
            shared = self._shared[key] = Value(dtype, (), array)
        return shared

    def known(self, value: Value) -> Array:
        if value.constant is not None:
            return value.constant
        self._asked += 1
        if value not in self.decided and (self.origin, self._asked) not in self._answers:
            raise ValueNeeded(value)
        return self.decided[value] if value in self.decided else self._answers[self.origin, self._asked]

    def decide(self, value: Value, answer: Array) -> None:
        """The operation will be planned again, and may make the value anew; so its place in the asking counts too."""
        self.decided[value] = answer
        self._answers = self._answers | {(self.origin, self._asked): answer}

    def once(self, make: Callable[[], Sequence[Value]]) -> Sequence[Value]:
        if self.origin not in self._shared:
            self._shared[self.origin] = make()
        return cast(Sequence[Value], self._shared[self.origin])

    def require(self, condition: Value, problem: str, evidence: Evidence | None = None) -> None:
        if condition.constant is None:
            self.checks.append(Check(condition, self.origin, problem, evidence))
        elif not condition.constant:
            arrays = [value.constant for value in evidence.values] if evidence else []
            is_known = all(array is not None for array in arrays)
            raise ValueError(problem + (evidence.describe(*arrays) if evidence and is_known else ""))

    def conditions(self) -> Sequence[Value]:
        return [check.condition for check in self.checks]

    def at_end(self, plan: Callable[[], None]) -> None:
        self._endings[plan] = self.origin

    def draw(self, seeded: bool) -> Value:
        value = Value(dtypes.uint64, ())
        self.draws[value] = Draw(self.origin, seeded)
        return value

    def session_state(self) -> Value:
        return SESSION_STATE


def _as_tuple(outputs: Value | Sequence[Value] | None) -> tuple[Value, ...]:
    return (outputs,) if isinstance(outputs, Value) else tuple(outputs or ())
