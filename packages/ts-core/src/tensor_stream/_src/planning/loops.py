"""Loops. A stage ends at one; its body is a plan of its own, for each set of shapes that its variables take."""

from collections.abc import Mapping, Sequence
from typing import cast

from ..graph.operation import Operation
from ..graph.shapes import compatible, describe
from ..graph.tensor import Tensor
from ..ir.nodes import Node, Value
from ..ops.flow.loop_bodies import WHILE_GRAD, body_of, forward_loop, operations_in
from .lowering import Form, Located, Lowering
from .placement import Placer
from .schedule import Schedule
from .slots import SNAPSHOT, Slot


class Loop:
    """What a run needs of a loop.

    `operands` are the carried values, of which there are `count`; then for a gradient the tape; then those captured.
    The variables that the body writes are carried too. All are moved to the loop's device once, and stay there.
    """

    def __init__(self, outer: Lowering, op: Operation) -> None:
        self.op, self.is_backward, self._outer = op, op.type == WHILE_GRAD.type, outer
        body, used, placer = body_of(op), outer.schedule.used, outer.builder.placer
        self.body, self._used = body, used
        self.home = placer.choose(Node(op.type, (), {}, (), op), outer.pin(op))
        self._kept = [at for at, parameter in enumerate(body.parameters) if parameter in used]
        self.parameters = [*(body.parameters[at] for at in self._kept), *body.written]
        self.results = [*(body.results[at] for at in self._kept), *body.written]
        self.collected = [tensor for tensor in body.collected if tensor in used]
        self.count = len(self.parameters)

        gradients = [body_of(other) for other in used if isinstance(other, Operation) and _is_gradient_of(other, op)]
        self.has_tape = bool(gradients)
        self.taped = list(dict.fromkeys(tensor for each in gradients for tensor in each.taped if tensor in used))

        outside = op.inputs[len(body.parameters) :]
        self._initial = [outer.value_of(tensor) for tensor in (*(op.inputs[at] for at in self._kept), *body.written)]
        captured = {tensor: outer.value_of(tensor) for tensor in outside[self.is_backward :] if tensor in used}
        captured = {tensor: _if_known(outer, value) for tensor, value in captured.items() if tensor not in body.written}
        self._constants = {tensor: value for tensor, value in captured.items() if value.constant is not None}
        outer.builder.begin(op, self.home)
        self._captured = {x: self.moved(outer, value) for x, value in captured.items() if x not in self._constants}
        self.operands = [self.moved(outer, value, is_its_own=value.node is not None) for value in self._initial]
        self.operands += [*(Located(outer.value_of(x)) for x in outside[: self.is_backward]), *self._captured.values()]

        done = {*op.control_inputs, *(operations_in(forward_loop(op)) if self.is_backward else ())}
        self._schedule = self._scheduled([*body.outputs, *body.predicate], body.parameters, done)

    def moved(self, lowering: Lowering, value: Value, is_its_own: bool = True) -> Located:
        """A value on the loop's device. One that might be a variable's memory is copied, lest a write change it."""
        if not is_its_own or lowering.location(value) is not self.home:
            value = SNAPSHOT(value)
        return Located(value, lowering.location(value))

    def _scheduled(self, fetches: list[Tensor], parameters: Sequence[Tensor], done: set[Operation]) -> Schedule:
        schedule = Schedule(fetches, (), [*parameters, *self.op.inputs[len(parameters) :]], done, self._used)
        schedule.operations = [op for op in schedule.operations if op in self._used]
        return schedule

    def first_test(self) -> Lowering:
        """Takes the carried and captured values, and gives the written variables and the first predicate."""
        schedule = self._scheduled([*self.body.predicate], self.body.tested, {*self.op.control_inputs})
        tested = [*(self.body.tested[at] for at in self._kept), *self.body.written]
        test = self._entered(_Test(self, schedule, self._placer()), tested, [each.form for each in self.operands])
        test.values |= {tensor: value for tensor, value in zip(tested, self._initial) if value.constant is not None}
        return test

    def iteration(self, forms: Sequence[Form], forward: "Iteration | None" = None) -> "Iteration":
        """Takes the carried and captured values, and what the `forward` iteration has taped."""
        iteration = self._entered(Iteration(self, self._schedule, self._placer()), self.parameters, forms)
        if forward is not None:
            for tensor, taped in forward.taped.items():
                iteration.receive(tensor, taped.form)
            for tensor in (*self.body.taped, *self.body.measured):
                if tensor in forward.values and tensor not in forward.taped:
                    value = _if_known(forward, forward.values[tensor])
                    iteration.values[tensor] = Value(value.dtype, value.shape, value.constant)
        return cast(Iteration, iteration)

    def _placer(self) -> Placer:
        return self._outer.builder.placer.preferring(self.home)

    def _entered(self, lowering: Lowering, parameters: Sequence[Tensor], forms: Sequence[Form]) -> Lowering:
        for tensor, form in zip(parameters, forms):
            lowering.receive(tensor, form)
        for tensor, captured in self._captured.items():
            lowering.receive(tensor, captured.form)
        lowering.values |= self._constants
        return lowering

    def resumed(self, forms: Sequence[Form], placer: Placer) -> Lowering:
        """The outer walk, after a run in which the carried values, the collected ones and the tape took these forms."""
        outer, remaining = self._outer.fork(placer), iter(forms)
        for at in self._kept:
            outer.receive(self.op.outputs[at], next(remaining))
        for variable in self.body.written:
            slot = outer.slot(variable)
            slot.value = outer.receive(variable, next(remaining))
        for tensor, output in zip(self.body.collected, self.op.outputs[len(self.body.results) :]):
            if tensor in self._used:
                outer.receive(output, next(remaining))
        outer.receive(self.op.outputs[-1], next(remaining))
        outer.move_on()
        return outer


def _is_gradient_of(other: Operation, loop: Operation) -> bool:
    return other.type == WHILE_GRAD.type and forward_loop(other) is loop


def _if_known(lowering: Lowering, value: Value) -> Value:
    """A value that has decided an earlier stage is a constant from there on."""
    decided = lowering.builder.decided
    return Value(value.dtype, value.shape, decided[value]) if value in decided else value


class Iteration(Lowering):
    """Its results are the carried values, the collected ones, those taped, and last the predicate if there is one."""

    def __init__(self, loop: Loop, schedule: Schedule, placer: Placer) -> None:
        super().__init__(schedule, placer)
        self._loop = loop
        self.taped: dict[Tensor, Located] = {}

    def finish(self) -> tuple[list[Located], Mapping[Operation, Slot]]:
        loop = self._loop
        self.builder.begin(loop.op, loop.home)
        carried = [self._carried(parameter, result) for parameter, result in zip(loop.parameters, loop.results)]
        self.watch([*(each.value for each in carried), *map(self.value_of, loop.collected)])
        values = {tensor: _if_known(self, self.values[tensor]) for tensor in loop.taped if tensor in self.values}
        self.taped = {x: Located(value, self.location(value)) for x, value in values.items() if value.constant is None}
        collected, predicate = ([Located(self.value_of(x)) for x in xs] for xs in (loop.collected, loop.body.predicate))
        return [*carried, *collected, *self.taped.values(), *predicate], {}

    def _carried(self, parameter: Tensor, result: Tensor) -> Located:
        value = self.value_of(result)
        if not compatible(value.shape, parameter._spec.shape):
            raise ValueError(
                f"a loop variable of shape {describe(parameter._spec.shape)} has become {describe(value.shape)}; "
                "for it to change shape, pass shape_invariants"
            )
        return self._loop.moved(self, value, is_its_own=value.node is not None or value is self.values[parameter])

    def live(self) -> list[Value]:
        return super().live() + [self.values[tensor] for tensor in self._loop.taped if tensor in self.values]


class _Test(Iteration):
    def finish(self) -> tuple[list[Located], Mapping[Operation, Slot]]:
        self.builder.begin(self._loop.op, self._loop.home)
        written = [self._carried(variable, variable) for variable in self._loop.body.written]
        return [*written, Located(self.value_of(self.schedule.fetches[0]))], {}
