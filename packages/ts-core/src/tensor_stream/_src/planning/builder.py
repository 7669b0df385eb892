"""Turns each op into nodes that a device can run: infer shapes, share, rewrite, fold, place, decompose."""

import itertools
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, cast

import numpy as np

from ..graph import dtypes, errors
from ..graph.dtypes import Array, DType
from ..graph.operation import Operation
from ..ir.nodes import Diagnostic, Node, Problem, Value
from ..ir.op_def import DEFINITIONS, OpDef
from ..ir.sizes import current, formula_of, guard, is_open, map_sizes, settled
from ..ops.basic.callbacks import box
from ..ops.basic.casts import CAST
from ..ops.basic.shapes import RESHAPE
from ..plugins.evaluator import Device, Kernel
from .data import Datum, Source
from .folding import fold_constants, folded_integers, integers_of
from .observer import Observer
from .placement import Placer, why_not

COPIES = ("Snapshot", "FinalPut")  # never shared or folded, but with no effect that needs an order

Ending = tuple[Callable[[], None], Operation]


class Placed(NamedTuple):
    order: int
    device: Device
    kernel: Kernel
    fallback: str | None  # why it is not on the device first chosen


class Check(NamedTuple):
    condition: Value
    origin: Operation
    problem: Problem
    diagnostic: Diagnostic | None


class Draw(NamedTuple):
    origin: Operation
    seeded: bool
    iterations: int = 1


class Question(NamedTuple):
    """The `number`th value that an operation has asked for. Number 0 stands for those that it makes `once`."""

    origin: Operation
    number: int
    part: int = 0


class ValueNeeded(Exception):
    """Planning cannot go on until this value has been computed."""

    def __init__(self, question: Question, value: Value) -> None:
        self.question, self.value = question, value


class Builder:
    """The nodes of a stage so far. It is the `planner()` that rewrites and decompositions talk to.

    `answers` has what earlier stages have computed for the operation at which they stopped.
    """

    origin: Operation  # the operation being planned

    def __init__(self, placer: Placer, observer: Observer, endings: Sequence[Ending]) -> None:
        self.placer, self.observer = placer, observer
        self.pinned: Device | None = None
        self.nodes: dict[Node, Placed] = {}
        self.effects: list[Node] = []
        self.checks: list[Check] = []
        self.draws: dict[Value, Draw] = {}
        self.for_callbacks: dict[Value, Source] = {}
        self.answers: dict[Question, Value] = {}
        self.chosen: dict[Operation, Device] = {}
        self.endings = dict(endings)
        # The data that has steered planning, so that other data may need another plan.
        self.choices: set[Hashable] = set()
        self.is_steered = False  # whether data has decided a size of the current operation
        self.may_block = False
        self._shared: dict[Any, Any] = {}
        self._order = itertools.count()
        self._device: Device | None = None  # chosen at the operation's first node, for all of them

    def begin(self, origin: Operation, pinned: Device | None) -> None:
        self.origin, self.pinned, self._device, self._asked, self.is_steered = origin, pinned, None, 0, False

    def end(self) -> None:
        for plan, origin in self.endings.items():
            self.begin(origin, None)
            plan()

    @contextmanager
    def tentatively(self) -> Iterator[None]:
        """If the block raises, the effects and checks that it has planned are forgotten."""
        shared, effects, checks = len(self._shared), len(self.effects), len(self.checks)
        before = self.endings.copy(), self.answers.copy(), self.may_block
        try:
            yield
        except Exception:
            del self.effects[effects:], self.checks[checks:]
            self.endings, self.answers, self.may_block = before
            while len(self._shared) > shared:
                self._shared.popitem()
            raise

    def add(self, node: Node, device: Device, kernel: Kernel, fallback: str | None = None) -> None:
        """Place a node after all the others, even if it has a place already."""
        self.nodes.pop(node, None)
        self.nodes[node] = Placed(next(self._order), device, kernel, fallback)
        for value in node.outputs:
            value.node = node

    def redirect(self, node: Node, value: Value) -> None:
        """Let a node pass on a value that was planned to take its place. `sort` must follow."""
        placed = self.nodes[node]
        node.type, node.inputs, node.attrs = RESHAPE.type, (value,), {"shape": node.outputs[0].shape}
        self.nodes[node] = placed._replace(kernel=self.placer.registry.kernel(placed.device, node) or placed.kernel)

    def sort(self) -> None:
        """Move each node's inputs before it."""
        done: set[Node] = set()
        pending = sorted(self.nodes, key=lambda node: -self.nodes[node].order)
        while pending:
            node = pending[-1]
            if missing := [x.node for x in node.inputs if x.node and x.node not in done]:
                pending += reversed(missing)
            elif pending.pop() not in done:
                done.add(node)
                self.nodes[node] = self.nodes[node]._replace(order=next(self._order))

    def emit(self, op_type: str, inputs: tuple[Value, ...], attrs: Mapping[str, Any]) -> tuple[Value, ...]:
        definition = DEFINITIONS[op_type]
        if not (definition.pure and inputs):
            return self._build(definition, inputs, attrs)
        key = (op_type, inputs, self.pinned, *attrs, map_sizes(_as_key, tuple(attrs.values())))
        if (outputs := self._shared.get(key)) is None:
            outputs = self._shared[key] = self._build(definition, inputs, attrs)
        return outputs

    def _build(self, definition: OpDef, inputs: tuple[Value, ...], attrs: Mapping[str, Any]) -> tuple[Value, ...]:
        specs = definition._outputs(inputs, attrs)
        if definition._rewrite and (rewritten := definition._rewrite(*inputs, **attrs)) is not None:
            return _as_tuple(rewritten)
        outputs = tuple([Value(spec.dtype, settled(spec.shape or ())) for spec in specs])
        if outputs and not any(is_open(value.size) or value.size for value in outputs):
            return tuple(self.empty(value) for value in outputs)
        node = Node(definition.type, inputs, attrs, outputs, self.origin)
        if definition.pure and fold_constants(node, self.placer.registry):
            return outputs
        return (definition.pure and self._as_formulas(definition, node)) or self._place(definition, node)

    def empty(self, like: Value) -> Value:
        """Its other sizes may stay open, as no one reads its elements."""
        return Value(like.dtype, like.shape, np.empty(map_sizes(current, like.shape), like.dtype.numpy))

    def _as_formulas(self, definition: OpDef, node: Node) -> tuple[Value, ...] | None:
        """The outputs of arithmetic on open sizes."""
        if all(value.formula is None for value in node.inputs):
            return None
        operands = [integers for value in node.inputs if (integers := integers_of(value)) is not None]
        if len(operands) < len(node.inputs):
            return None
        if definition._decomposition:
            return _as_tuple(definition._decomposition(*node.inputs, **node.attrs))
        folded = folded_integers(node, operands)
        return None if folded is None else (self.constant(folded, node.outputs[0].dtype),)

    def _place(self, definition: OpDef, node: Node) -> tuple[Value, ...]:
        fallback = None
        for value in node.inputs:
            if value.constant is not None:  # an empty one may have open sizes, which a callback would see
                guard(value.shape == value.constant.shape)
        if self._device is None:
            self._device = self.chosen[self.origin] = self.placer.choose(node, self.pinned)
        for device in self.placer.candidates(self._device):
            problem = why_not(device, node)
            if not problem and (kernel := self.placer.registry.kernel(device, node)):
                self.add(node, device, kernel, fallback)
                self.effects += [node] * (not definition.pure and node.type not in COPIES)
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
        if dtype is not dtypes.string and _has_open_sizes(value):
            return self._formula(np.array(value, object), dtype)
        array = np.asarray(value, dtype.numpy)
        if array.ndim or dtype is dtypes.string:
            return Value(dtype, array.shape, array)
        return cast(Value, self._shared.setdefault((dtype, array.tobytes()), Value(dtype, (), array)))

    def _formula(self, sizes: Array, dtype: DType) -> Value:
        if dtype in dtypes.HALVES or (dtype.is_integer and not all(dtype.min <= n <= dtype.max for n in sizes.flat)):
            return CAST(self._formula(sizes, dtypes.int64 if dtype.is_integer else dtypes.float32), DstT=dtype)
        value = Value(dtype, sizes.shape)
        value.formula = sizes
        return cast(Value, self._shared.setdefault((dtype, sizes.shape, *map(_as_key, sizes.flat)), value))

    def known(self, value: Value) -> Array:
        self._asked += 1
        if value.constant is not None:
            return value.constant
        contents, read = self._tell(value)
        self.choices |= read
        return contents.astype(value.dtype.numpy)

    def sizes(self, value: Value) -> tuple[int, ...]:
        self._asked += 1
        if value.constant is not None:
            return tuple(value.constant.ravel().tolist())
        contents, read = self._tell(value)
        if computed := {each for each in read if each.node or each in self.answers.values()}:
            self.choices |= computed
            self.is_steered = True
        return tuple(contents.flat)

    def _tell(self, value: Value) -> tuple[Array, frozenset[Value]]:
        if self.observer.can_tell(value):
            return self.observer.tell(value)
        if (question := Question(self.origin, self._asked)) not in self.answers:
            raise ValueNeeded(question, value)
        return self.observer.tell(self.answers[question])

    def once(self, make: Callable[[], Sequence[Value]]) -> Sequence[Value]:
        made = sorted(each for each in self.answers if each.origin is self.origin and each.number == 0)
        if made:
            return [self.answers[each] for each in made]
        values = make()
        self.answers |= {Question(self.origin, 0, part): value for part, value in enumerate(values)}
        return values

    def require(self, condition: Value, problem: Problem, diagnostic: Diagnostic | None = None) -> None:
        if (integers := integers_of(condition)) is None:
            self.checks.append(Check(condition, self.origin, problem, diagnostic))
        elif not integers.item():
            values = diagnostic.values if diagnostic else ()
            arrays = [x.constant if x.formula is None else x.formula.astype(x.dtype.numpy) for x in values]
            is_known = all(array is not None for array in arrays)
            raise ValueError(message_of(problem) + (diagnostic.describe(*arrays) if diagnostic and is_known else ""))

    def conditions(self) -> Sequence[Value]:
        return [check.condition for check in self.checks]

    def at_end(self, plan: Callable[[], None]) -> None:
        self.endings[plan] = self.origin

    def draw(self, seeded: bool) -> Value:
        value = Value(dtypes.uint64, ())
        self.draws[value] = Draw(self.origin, seeded)
        return value

    def session_state(self) -> Value:
        return self._for_callback(lambda frame: frame.run.session_state)

    def pause(self) -> Value:
        self.may_block = True
        return self._for_callback(lambda frame: Datum.of(box(frame.run.pausing)))

    def _for_callback(self, source: Source) -> Value:
        self.for_callbacks[value := Value(dtypes.string, ())] = source
        return value


def message_of(problem: Problem) -> str:
    return problem if isinstance(problem, str) else problem()


def _as_key(size: int) -> tuple[str]:
    """Hashing an open size would tie the plan to its value."""
    return (formula_of(size),)


def _has_open_sizes(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.dtype == object and any(map(is_open, value.flat))
    return any(map(_has_open_sizes, value)) if isinstance(value, tuple | list) else is_open(value)


def _as_tuple(outputs: Value | Sequence[Value] | None) -> tuple[Value, ...]:
    return (outputs,) if isinstance(outputs, Value) else tuple(outputs or ())
