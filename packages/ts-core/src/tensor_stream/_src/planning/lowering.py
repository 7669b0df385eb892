"""Walks a schedule with concrete shapes, and turns the order of reads and writes into data edges."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from typing import Any, NamedTuple, Self

from ..graph import errors
from ..graph.operation import Operation
from ..graph.tensor import Tensor
from ..ir.nodes import Node, Value, current_planner
from ..ir.op_def import DEFINITIONS, as_attribute
from ..ir.sizes import opened
from ..ops.flow.loop_bodies import LOOPS
from ..ops.io.printing import call_back
from ..ops.state.variables import VARIABLE
from ..plugins.evaluator import Device
from .builder import Builder, ValueNeeded
from .nans import forbid_nans
from .placement import Placer, why_not
from .schedule import Schedule, conditions_of
from .slots import Slot


class Form(NamedTuple):
    """All that planning knows of an array that a run will supply. A device of None is the host."""

    shape: tuple[int, ...]
    device: Device | None = None


class Located(NamedTuple):
    """A value as an array on a device, or as a NumPy array if that is None."""

    value: Value
    device: Device | None = None

    @property
    def form(self) -> Form:
        return Form(self.value.shape, self.device)


class Lowering:
    """The state of the walk. It stops at a loop, or at a value that decides a shape, and can resume for each answer."""

    def __init__(self, schedule: Schedule, placer: Placer) -> None:
        self.schedule, self.builder = schedule, Builder(placer)
        self.arguments: list[Located] = []  # what arrives at the start of the stage
        self.slots: dict[Operation, Slot] = {}
        self.values: dict[Tensor, Value] = {}
        self._homes: dict[Value, Device | None] = {}  # of the values that no node computes
        self._pending = schedule.operations[::-1]
        self._done = set(schedule.done)

    def receive(self, tensor: Tensor, form: Form) -> Value:
        """A new argument of this stage, as the value of a tensor that has none yet."""
        value = Value(tensor.dtype, opened(form.shape, tensor._spec.shape))
        self.arguments.append(Located(value, form.device))
        self._homes[value] = form.device
        self.values.setdefault(tensor, value)
        return value

    def fork(self, placer: Placer) -> Self:
        """A copy for the next stage."""
        fork = copy(self)
        fork.builder, fork.arguments = self.builder.fork(placer), []
        fork.values, fork._homes = self.values.copy(), self._homes.copy()
        fork.slots = {variable: copy(slot) for variable, slot in self.slots.items()}
        fork._pending, fork._done = self._pending.copy(), self._done.copy()
        return fork

    def advance(self) -> Value | Operation | None:
        """Go on to the end, to a value that must be computed first, or to a loop that must be run."""
        with self.planning():
            try:
                while self._pending:
                    op = self._pending[-1]
                    if op.type in LOOPS:
                        return op
                    if first := self._lower(op):
                        self._pending += reversed(first)
                    else:
                        self.move_on()
            except ValueNeeded as needed:
                return needed.value
        return None

    def move_on(self) -> None:
        self._done.add(self._pending.pop())

    def finish(self) -> tuple[list[Located], Mapping[Operation, Slot]]:
        """The results, and the variables to store, each with a value of its own."""
        written = {variable: slot for variable, slot in self.slots.items() if slot.was_written}
        self.watch([*map(self.value_of, self.schedule.fetches), *(slot.value for slot in written.values())])
        self.builder.end()
        for variable, slot in written.items():
            self.builder.begin(variable, slot.home)
            slot.finish(self.builder.conditions())
        return [Located(self.value_of(tensor)) for tensor in self.schedule.fetches], written

    def watch(self, leaving: list[Value]) -> None:
        if self.builder.placer.policy.finds_nans and self.values:
            self.builder.begin(next(reversed(self.values)).op, None)
            forbid_nans(leaving, self.values)

    def live(self) -> list[Value]:
        """The values that the rest of the walk may read."""
        tensors = [tensor for op in self._pending for tensor in op.inputs]
        values = [self.values[tensor] for tensor in (*tensors, *self.schedule.fetches) if tensor in self.values]
        return values + [slot.latest for slot in self.slots.values()]

    def location(self, value: Value) -> Device | None:
        """The device on which a value is computed or kept; None for feeds and constants."""
        return self._homes.get(value) if value.node is None else self.builder.nodes[value.node].device

    def pin(self, op: Operation) -> Device | None:
        """The device that `tf.device` names for an operation, or the unusual one of an operation that it follows."""
        placer, leader = self.builder.placer, op._leader
        if (pinned := placer.pinned(op)) or leader is None:
            return pinned
        followed = (
            self.slot(leader.outputs[0]).home if leader.type == VARIABLE.type else self.builder.chosen.get(leader)
        )
        return None if followed is placer.preferred else followed

    @contextmanager
    def planning(self) -> Iterator[None]:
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
        pinned = self.pin(op)
        slots = [self.slot(tensor) for tensor in op.inputs[: definition.variables]]
        builder.begin(op, slots[0].home if slots else pinned)
        if any(bool(builder.known(self.value_of(predicate))) != side for predicate, side in conditions_of(op)):
            return []
        if definition._choice:
            chosen = definition._choice(op, builder.known(self.value_of(op.inputs[0])))
            if first := self.schedule.needed_for(chosen, done=self._done):
                return first
            outputs = tuple(map(self.value_of, chosen))
        else:
            data, deciding = definition._split(op.inputs[definition.variables :])
            attrs = dict(op._attrs)
            for name, tensor in deciding.items():
                attrs[name] = self._attribute(tensor)
            inputs: tuple[Any, ...] = (*slots, *map(self.value_of, data))
            outputs = builder.emit(op.type, inputs, attrs)
        for tensor, value in zip(op.outputs, outputs):
            self.values.setdefault(tensor, value)  # a feed has the last word
            for callback in tensor._breakpoints:
                call_back(callback, op, list(map(self.value_of, op._needed_inputs)), value)
        return []

    def value_of(self, tensor: Tensor) -> Value:
        if tensor._op.type == VARIABLE.type:
            return self.slot(tensor).value
        if tensor not in self.values:
            raise errors.InvalidArgumentError._at(tensor.op, "it has no value, as its branch of a cond was not taken")
        return self.values[tensor]

    def _attribute(self, tensor: Tensor) -> Any:
        array, static = self.builder.known(self.value_of(tensor)), tensor._static_value
        if array.ndim > 1 or array.dtype.kind != "i":
            return as_attribute(array)
        fixed = None if static is None or static.shape != array.shape else static.ravel().tolist()
        sizes = opened(tuple(array.ravel().tolist()), fixed)
        return sizes if array.ndim else sizes[0]

    def slot(self, reference: Tensor) -> Slot:
        variable, placer = reference._op, self.builder.placer
        if variable not in self.slots:
            stored = Value(reference.dtype, variable.get_attr("shape"))
            node = Node(variable.type, (), variable._attrs, (stored,), variable)
            chosen = placer.choose(node, self.pin(variable))
            home = next((device for device in placer.candidates(chosen) if not why_not(device, node)), chosen)
            self.slots[variable] = Slot(stored, self.values.get(reference, stored), home)
            self._homes[stored] = home
        return self.slots[variable]
