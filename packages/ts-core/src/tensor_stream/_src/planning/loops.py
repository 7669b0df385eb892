"""What is known of a loop before any shapes are. Its body is a subgraph of its own."""

from collections.abc import Collection, Iterator, Sequence
from copy import copy
from typing import NamedTuple

from ..graph.operation import Operation
from ..graph.shapes import compatible, describe
from ..graph.tensor import Tensor
from ..ir.nodes import Node, Value
from ..ir.op_def import DEFINITIONS
from ..ops.array.row_primitives import PUT
from ..ops.basic.shapes import RESHAPE
from ..ops.flow.loop_bodies import LOOP_VARIABLE, LOOPS, WHILE_GRAD, Body, body_of, forward_loop, operations_in, owner
from .folding import integers_of
from .lowering import Lowering
from .nans import forbid_nans
from .slots import FINAL_PUT
from .subgraph import Subgraph

# For each comparison, whether its left side is the lesser one, and whether the two may be equal.
_COMPARISONS = {
    "Less": (True, False),
    "LessEqual": (True, True),
    "Greater": (False, False),
    "GreaterEqual": (False, True),
}

PASSED = "passed"  # the key of whether all of a loop's checks have held so far


class Counter(NamedTuple):
    """A loop variable to which each iteration adds a constant."""

    step: int
    increment: Tensor  # which holds the step, or its negative


class Bound(NamedTuple):
    """A loop goes on until a counter reaches a limit, or if it `is_included`, passes it."""

    counter: Tensor
    limit: Tensor
    is_included: bool


class Loop:
    """The loop variables that no fetch needs are left out."""

    def __init__(self, outer: Subgraph, op: Operation) -> None:
        self.op, self.is_backward, body, used = op, op.type == WHILE_GRAD.type, body_of(op), outer.used
        kept = [at for at, parameter in enumerate(body.parameters) if parameter in used]
        self.initial, self.parameters = [op.inputs[at] for at in kept], [body.parameters[at] for at in kept]
        self.results, self.finals = [body.results[at] for at in kept], [op.outputs[at] for at in kept]
        self.tested = [body.tested[at] for at in kept if body.tested]
        self.collected = {x: joined for x, joined in zip(body.collected, op.outputs[len(body.results) :]) if x in used}
        self.predicate = body.predicate[0] if body.predicate else None
        outside = op.inputs[len(body.parameters) :]
        self.captured = [tensor for tensor in outside[self.is_backward :] if tensor in used]
        self.tape = outside[0] if self.is_backward else op.outputs[-1]
        self.writes_variables = bool(body.written)

        steps = {x: _counter(x, result) for x, result in zip(self.parameters, self.results) if x.dtype.is_integer}
        self.counters = {parameter: counter for parameter, counter in steps.items() if counter}
        self.unchanged = {x for x, result in zip(self.parameters, self.results) if _source_of(result) is x}
        self.bounds = self._bounds(self.predicate) if self.predicate is not None else []

        gradients = [body_of(other) for other in used if isinstance(other, Operation) and _is_gradient_of(other, op)]
        self.has_tape = bool(gradients)
        self.iteration = self._iteration(outer, gradients)
        self.first_test = Iteration(self, outer, body.predicate, [*body.tested, *outside], {*op.control_inputs})
        self.first_test.counters = [x for x, own in zip(self.tested, self.parameters) if own in self.counters]
        # It need not wait for each iteration's checks, if it can be run again to find the one that failed.
        self.unchecked_iteration = None
        if (self.bounds or self.is_backward) and not any(map(_is_effect_in_loop, used)):
            self.unchecked_iteration = copy(self.iteration)
            self.unchecked_iteration.defers_checks = True

    def _iteration(self, outer: Subgraph, gradients: Sequence[Body]) -> "Iteration":
        """It keeps what the loop's gradients read, or just the shape if that is all they need."""
        op, body = self.op, body_of(self.op)
        done = {*op.control_inputs, *(operations_in(forward_loop(op)) if self.is_backward else ())}
        fetches = [*self.results, *self.collected, *body.predicate]
        given = [*body.parameters, *op.inputs[len(body.parameters) :]]
        iteration = Iteration(self, outer, fetches, given, done, body.outputs)
        iteration.kept = {tensor: None for each in gradients for tensor in each.taped if tensor in outer.used}
        measured = (tensor for each in gradients for tensor in each.measured)
        iteration.measured = {tensor: None for tensor in measured if tensor not in iteration.kept}
        iteration.counters = self.counters
        return iteration

    def _bounds(self, predicate: Tensor) -> list[Bound]:
        """The bounds that make up the whole condition, or none if it has anything else."""
        parameter_of, bounds = dict(zip(self.tested, self.parameters)), []
        for test in _conjuncts(predicate):
            if test.type not in _COMPARISONS:
                return []
            is_left_less, is_included = _COMPARISONS[test.type]
            lesser, greater = test.inputs if is_left_less else test.inputs[::-1]
            for tensor, limit, sign in ((lesser, greater, 1), (greater, lesser, -1)):
                counter = parameter_of.get(_source_of(tensor))
                if counter is not None and counter in self.counters and self.counters[counter].step * sign > 0:
                    bounds.append(Bound(counter, limit, is_included))
                    break
            else:
                return []
        return bounds


def loop_of(subgraph: Subgraph, op: Operation) -> Loop:
    if op not in subgraph.loops:
        subgraph.loops[op] = Loop(subgraph, op)
    loop: Loop = subgraph.loops[op]
    return loop


def _is_gradient_of(other: Operation, loop: Operation) -> bool:
    return other.type == WHILE_GRAD.type and forward_loop(other) is loop


def _is_effect_in_loop(item: Tensor | Operation) -> bool:
    """Draws and writes to variables do not count, since a run can take them back."""
    op = owner(item)
    if not (op._branch and op._branch.is_in_loop):
        return False
    definition = DEFINITIONS[op.type]
    is_reversible = definition.pure or definition.variables or op.type in LOOPS or "seed" in op._attrs
    return not is_reversible or any(tensor._breakpoints for tensor in op.outputs)


def _source_of(tensor: Tensor) -> Tensor:
    while tensor.op.type == "Identity" and not tensor.op.control_inputs:
        tensor = tensor.op.inputs[0]
    return tensor


def _counter(parameter: Tensor, result: Tensor) -> Counter | None:
    op = _source_of(result).op
    if op.type not in ("AddV2", "Sub") or parameter._spec.shape not in ((), None):
        return None
    for own, other in [op.inputs] if op.type == "Sub" else [op.inputs, op.inputs[::-1]]:
        step = other._known_value
        if _source_of(own) is parameter and step is not None and not step.ndim and step.item():
            return Counter(-step.item() if op.type == "Sub" else step.item(), other)
    return None


def _conjuncts(predicate: Tensor) -> Iterator[Operation]:
    pending = [predicate]
    while pending:
        op = _source_of(pending.pop()).op
        if op.type == "LogicalAnd":
            pending += op.inputs
        else:
            yield op


class Iteration(Subgraph):
    """A loop's body with the next test of its condition, or the first test alone.

    What leads to the `others` is included as far as a gradient needs it.
    """

    is_outermost = False
    defers_checks = False  # to the end of the loop, which finds whether they all held under the key PASSED

    def __init__(
        self,
        loop: Loop,
        outer: Subgraph,
        fetches: Sequence[Tensor],
        given: Sequence[Tensor],
        done: Collection[Operation],
        others: Sequence[Tensor] = (),
    ) -> None:
        super().__init__(fetches, (), outer.fed)
        self._loop, self.given, self.done, self.used = loop, set(given), done, outer.used
        self.root = outer.root
        self.operations = [op for op in self.needed_for([*fetches, *others]) if op in self.used]

    def results(self, lowering: Lowering) -> dict[Tensor, Value]:
        """The values of the fetches. A condition on counters is a formula, so that the host need not wait for it."""
        loop, builder = self._loop, lowering.builder
        values = {tensor: lowering.value_of(tensor) for tensor in self.fetches}
        forbid_nans(lowering, list(values.values()))
        builder.begin(loop.op, None)
        for parameter, result in zip(loop.parameters, loop.results if self is not loop.first_test else ()):
            check_invariant(parameter, values[result])
        received = lowering.inputs.received.items()
        carried = {value for key, value in received if isinstance(key, Tensor) and key.op.type == LOOP_VARIABLE.type}
        carried -= {lowering.inputs.received.get(tensor) for tensor in (*self.counters, *loop.unchanged)}
        if loop.predicate is not None and builder.observer.can_tell(values[loop.predicate], avoided=carried):
            values[loop.predicate] = builder.constant(
                builder.observer.tell(values[loop.predicate])[0], loop.predicate.dtype
            )
        return values

    def awaited(self, results: dict[Tensor, Value]) -> list[Value]:
        """If the host must wait for the condition, what is collected comes with it."""
        predicate = self._loop.predicate
        if predicate is None or integers_of(results[predicate]) is not None:
            return []
        wanted = [x for x in (predicate, *self._loop.collected) if x in results]  # the first test collects nothing
        awaited = [results[x] for x in wanted if x not in self._loop.results]
        return awaited or [results[predicate]]

    def write_rows_in_place(
        self, lowering: Lowering, results: dict[Tensor, Value]
    ) -> tuple[list[Value], dict[Value, Value]]:
        """As for a TensorArray. Gives the results that the next iteration may overwrite, and what this one may."""
        loop, builder, private, old_values = self._loop, lowering.builder, [], {}
        for parameter, result in zip(loop.parameters, loop.results if self is not loop.first_test else ()):
            old = lowering.inputs.received.get(parameter)
            put = old and row_write(old, results[result])
            others = [value for tensor, value in lowering.values.items() if tensor in self.kept]
            others += (results[tensor] for tensor in self.fetches if tensor is not result)
            is_alone = parameter not in self.kept and result not in self.kept and self.fetches.count(result) == 1
            if old and put and is_alone and old not in others:
                builder.begin(put.origin, builder.nodes[put].device)
                results[result] = new = FINAL_PUT(old, *put.inputs[1:])
                private.append(new)
                if builder.observer.assume(lambda frame, key=parameter: frame.data[key].is_private):  # type: ignore[misc]
                    old_values[new] = old
        return private, old_values


def check_invariant(parameter: Tensor, value: Value) -> None:
    if not compatible(value.shape, parameter._spec.shape):
        raise ValueError(
            f"a loop variable of shape {describe(parameter._spec.shape)} has become {describe(value.shape)}; "
            "for it to change shape, pass shape_invariants"
        )


def without_reshapes(value: Value) -> Value:
    while value.node is not None and value.node.type == RESHAPE.type:
        value = value.node.inputs[0]
    return value


def row_write(old: Value, new: Value) -> Node | None:
    """The node by which `new` is `old` with some rows replaced, if it is."""
    node = without_reshapes(new).node
    return node if node and node.type == PUT.type and node.inputs[0] is old and new.shape == old.shape else None
