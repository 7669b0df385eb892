"""The insides of loops. A body's operations stay in the graph, and its loop's attributes lead to them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from ...graph import dtypes
from ...graph.operation import Operation
from ...graph.tensor import Spec, Tensor
from ...ir.nodes import Value
from ...ir.op_def import OpDef
from .conditionals import IF


class Body(NamedTuple):
    """A loop's attributes. Its inputs are the parameters' first values, and then all that it uses from outside."""

    parameters: tuple[Tensor, ...]
    results: tuple[Tensor, ...]  # the parameters' next values
    collected: tuple[Tensor, ...] = ()  # joined along their first axis over the iterations
    written: tuple[Tensor, ...] = ()  # the variables that it may write
    # A While has these. Its test follows its body, so that one plan does both; the first test is fed.
    tested: tuple[Tensor, ...] = ()
    predicate: tuple[Tensor, ...] = ()
    # A WhileGrad has these: tensors of the forward body whose values it needs, and those whose shapes are enough.
    taped: tuple[Tensor, ...] = ()
    measured: tuple[Tensor, ...] = ()

    @property
    def outputs(self) -> tuple[Tensor, ...]:
        return self.results + self.collected


def body_of(op: Operation) -> Body:
    return Body(**op._attrs)


def _loop_outputs(*_: Spec, parameters: Sequence[Tensor], collected: Sequence[Tensor], **__: object) -> list[Spec]:
    joined = (Spec(each.dtype, each._spec.shape and (None, *each._spec.shape[1:])) for each in collected)
    return [*(each._spec for each in parameters), *joined, Spec(dtypes.string, ())]


# The last output is the tape: what each iteration has kept for the gradient.
WHILE = OpDef("While", _loop_outputs, pure=False)
# Runs once for each iteration on the tape, which follows the parameters among its inputs, from the last to the first.
WHILE_GRAD = OpDef("WhileGrad", _loop_outputs, pure=False)
LOOPS = (WHILE.type, WHILE_GRAD.type)

LOOP_VARIABLE = OpDef("LoopVariable", lambda *_, dtype, shape: Spec(dtype, shape))


@LOOP_VARIABLE.rewrite
def _rewrite_loop_variable(*result: Value, **_: object) -> tuple[Value, ...]:
    if not result:
        raise ValueError("what the body of a loop computes cannot be used outside it, unless the body returns it")
    return result


def forward_loop(backward: Operation) -> Operation:
    return backward.inputs[len(body_of(backward).parameters)].op


def branch_results(op: Operation) -> Sequence[Tensor]:
    return (*op.get_attr("then_results"), *op.get_attr("else_results")) if op.type == IF.type else ()


def edges_within(
    results: Iterable[Tensor], is_inside: Callable[[Tensor | Operation], bool]
) -> Iterator[tuple[Operation | None, Tensor | Operation]]:
    """Each (user, input or control input) that `results` may need, up to and including the first ones outside."""
    pending: list[tuple[Operation | None, Tensor | Operation]] = [(None, result) for result in results]
    seen: set[Operation] = set()
    while pending:
        yield (edge := pending.pop())
        op = owner(edge[1])
        if op not in seen and is_inside(edge[1]):
            seen.add(op)
            pending += ((op, tensor) for tensor in (*op.inputs, *branch_results(op)))
            pending += ((op, other) for other in op.control_inputs)


def owner(item: Tensor | Operation) -> Operation:
    return item.op if isinstance(item, Tensor) else item


def operations_in(loop: Operation) -> set[Operation]:
    """The operations of a forward loop's body, apart from the bodies of the loops in it."""
    body, outside = body_of(loop), {*loop.inputs[len(body_of(loop).parameters) :], *loop.control_inputs}
    edges = edges_within((*body.outputs, *body.parameters), lambda item: item not in outside)
    return {owner(item) for _, item in edges if item not in outside}


def used_by(roots: Iterable[Tensor | Operation]) -> set[Tensor | Operation]:
    """All that a run may need, inside bodies and branches too. A loop variable that nothing needs is left out."""
    used: set[Tensor | Operation] = set()
    leads_to: dict[Tensor, tuple[Tensor, ...]] = {}
    pending: list[Tensor | Operation] = []

    def need_whole(ops: Iterable[Tensor | Operation]) -> None:
        for item in ops:
            pending.extend([item, *item.outputs] if isinstance(item, Operation) else [item])

    need_whole(roots)
    while pending:
        if (item := pending.pop()) in used:
            continue
        used.add(item)
        if isinstance(item, Tensor):
            pending += [item.op, *leads_to.get(item, ())]
            continue
        need_whole(item.control_inputs)
        if item.type not in LOOPS:
            pending += (*item.inputs, *branch_results(item))
            continue
        body = body_of(item)
        links: dict[Tensor, tuple[Tensor, ...]] = dict(zip(body.parameters, zip(item.inputs, body.results)))
        links.update(zip(item.outputs, zip(body.parameters + body.collected)))
        links.update(zip(body.tested, zip(body.parameters)))
        leads_to |= links
        pending += body.predicate if item.type == WHILE.type else [forward_loop(item).outputs[-1]]
        pending += (target for tensor, targets in links.items() if tensor in used for target in targets)
    return used
