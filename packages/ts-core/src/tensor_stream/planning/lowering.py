"""Walks a schedule with concrete shapes, and turns the order of reads and writes into data edges."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from typing import Any, Self

from ..backend import Array, Node, Value, errors
from ..graph.operation import Operation
from ..graph.tensor import Tensor
from ..ops.debugging import call_back
from ..ops.definition import DEFINITIONS, as_attribute
from ..ops.sizes import opened
from ..ops.values import current_planner
from ..ops.variables import VARIABLE
from .builder import Builder, ValueNeeded
from .placement import Placer, why_not
from .schedule import Schedule, conditions_of
from .slots import Slot


class Lowering:
    """The state of the walk. It can stop at a value that decides a shape, and be resumed for each answer."""

    def __init__(self, schedule: Schedule, feed_shapes: Sequence[tuple[int, ...]], placer: Placer) -> None:
        self.builder = Builder(placer)
        self.feeds = [Value(x.dtype, opened(shape, x._spec.shape)) for x, shape in zip(schedule.feeds, feed_shapes)]
        self.slots: dict[Operation, Slot] = {}
        self.values: dict[Tensor, Value] = dict(zip(schedule.feeds, self.feeds))
        self._schedule = schedule
        self._pending = schedule.operations[::-1]
        self._done: set[Operation] = set()

    def resumed(self, decider: Value, answer: Array, placer: Placer) -> Self:
        fork = copy(self)
        fork.builder, fork.values = self.builder.fork(), dict(self.values)
        fork.slots = {variable: copy(slot) for variable, slot in self.slots.items()}
        fork._pending, fork._done = self._pending.copy(), self._done.copy()
        fork.builder.decided[decider], fork.builder.placer = answer, placer
        return fork

    def advance(self) -> Value | None:
        """Go on to the end, or to a value that must be computed first."""
        with self._planning():
            try:
                while self._pending:
                    op = self._pending[-1]
                    if first := self._lower(op):
                        self._pending += reversed(first)
                    else:
                        self._done.add(self._pending.pop())
            except ValueNeeded as needed:
                return needed.value
        return None

    def finish(self) -> list[Value]:
        """Give each written variable a value of its own, and return the values of the fetches."""
        with self._planning():
            for variable, slot in self.slots.items():
                if slot.was_written:
                    self.builder.begin(variable, slot.home)
                    slot.finish([check.condition for check in self.builder.checks])
            return [self._value_of(tensor) for tensor in self._schedule.fetches]

    def live(self) -> list[Value]:
        """The values that the rest of the walk may read."""
        tensors = [tensor for op in self._pending for tensor in op.inputs]
        values = [self.values[tensor] for tensor in (*tensors, *self._schedule.fetches) if tensor in self.values]
        return values + [slot.latest for slot in self.slots.values()]

    @contextmanager
    def _planning(self) -> Iterator[None]:
        token = current_planner.set(self.builder)
        try:
            yield
        except (ValueError, TypeError) as error:
            raise errors.InvalidArgumentError._at(self.builder.origin, error) from error
        finally:
            current_planner.reset(token)

    def _lower(self, op: Operation) -> list[Operation]:
        """Plan an operation. A conditional first answers with the operations of the branch that it takes."""
        definition, builder = DEFINITIONS[op.type], self.builder
        if definition is VARIABLE:
            return []
        pinned = builder.placer.pinned(op)
        slots = [self._slot(tensor) for tensor in op.inputs[: definition.variables]]
        builder.begin(op, slots[0].home if slots else pinned)
        if any(bool(builder.known(self._value_of(predicate))) != side for predicate, side in conditions_of(op)):
            return []
        if definition._choice:
            chosen = definition._choice(op, builder.known(self._value_of(op.inputs[0])))
            if first := self._schedule.needed_for(chosen, done=self._done):
                return first
            outputs = tuple(map(self._value_of, chosen))
        else:
            data, deciding = definition._split(op.inputs[definition.variables :])
            attrs = dict(op._attrs)
            for name, tensor in deciding.items():
                attrs[name] = self._attribute(tensor)
            inputs: tuple[Any, ...] = (*slots, *map(self._value_of, data))
            outputs = builder.emit(op.type, inputs, attrs)
        for tensor, value in zip(op.outputs, outputs):
            self.values.setdefault(tensor, value)  # a feed has the last word
            for callback in tensor._breakpoints:
                call_back(callback, op, list(map(self._value_of, op._needed_inputs)), value)
        return []

    def _value_of(self, tensor: Tensor) -> Value:
        if tensor._op.type == VARIABLE.type:
            return self._slot(tensor).value
        if tensor not in self.values:
            raise errors.InvalidArgumentError._at(tensor.op, "it has no value, as its branch of a cond was not taken")
        return self.values[tensor]

    def _attribute(self, tensor: Tensor) -> Any:
        array, static = self.builder.known(self._value_of(tensor)), tensor._static_value
        if array.ndim > 1 or array.dtype.kind != "i":
            return as_attribute(array)
        fixed = None if static is None or static.shape != array.shape else static.ravel().tolist()
        sizes = opened(tuple(array.ravel().tolist()), fixed)
        return sizes if array.ndim else sizes[0]

    def _slot(self, reference: Tensor) -> Slot:
        variable, placer = reference._op, self.builder.placer
        if variable not in self.slots:
            stored = Value(reference.dtype, variable.get_attr("shape"))
            node = Node(variable.type, (), variable._attrs, (stored,), variable)
            chosen = placer.choose(node, placer.pinned(variable))
            home = next((device for device in placer.candidates(chosen) if not why_not(device, node)), chosen)
            self.slots[variable] = Slot(stored, self.values.get(reference, stored), home)
        return self.slots[variable]
