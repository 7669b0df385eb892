"""Building loops, and their gradients."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ...autodiff.backprop import backpropagate
from ...graph import dtypes
from ...graph.graph import Branch, Graph, get_default_graph
from ...graph.indexed_slices import IndexedSlices
from ...graph.nesting import Carrier, flatten, map_nested, pack_like
from ...graph.operation import Operation
from ...graph.scopes import name_scope
from ...graph.shapes import TensorShape, as_dims, compatible, describe
from ...graph.tensor import Spec, Tensor
from ...ir.op_def import DEFINITIONS, OpDef
from ..array.concatenation import concat, stack
from ..array.gathering import gather
from ..array.ranges import range_
from ..basic.control import identity, stop_gradient
from ..basic.filling import zeros_like
from ..basic.shapes import RANK, SHAPE, SIZE, expand_dims, reshape, shape, size
from ..basic.sources import convert_to_tensor
from .loop_bodies import (
    LOOP_VARIABLE,
    LOOPS,
    WHILE,
    WHILE_GRAD,
    Body,
    body_of,
    edges_within,
    operations_in,
    owner,
    used_by,
)

Step = Callable[..., tuple[Sequence[Any], Sequence[Any]]]


def while_loop(
    cond: Callable[..., Any],
    body: Callable[..., Any],
    loop_vars: Any,
    shape_invariants: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
    maximum_iterations: Any = None,
    return_same_structure: bool = False,
) -> Any:
    """Repeat `loop_vars = body(*loop_vars)` while `cond(*loop_vars)` holds, and give their last values.

    `loop_vars` is a list of tensors in any nesting; unless `return_same_structure`, a list of one is unwrapped. Each
    keeps its static shape, unless `shape_invariants` gives it a vaguer one. The iterations run one after another.
    """
    if not (callable(cond) and callable(body)):
        raise TypeError("while_loop's cond and body must be functions")
    nested = loop_vars if isinstance(loop_vars, list | tuple) else [loop_vars]
    outline = nested  # whether the result is a list, a tuple or a named one is up to the body
    if not (leaves := flatten(nested)):
        raise ValueError("while_loop needs at least one loop variable")

    def step(*tensors: Tensor) -> tuple[list[Any], list[Any]]:
        nonlocal outline
        given = body(*pack_like(nested, tensors))
        results = flatten(given)
        if limit is None and isinstance(given, list | tuple) and len(given) == len(nested) > 1:
            outline = given
        if len(results) != len(leaves):
            raise ValueError(f"the body must give {len(leaves)} tensors like {loop_vars}, but gives {given}")
        return [*results, *(count + 1 for count in tensors[len(leaves) :])], []

    def test(*tensors: Tensor) -> Any:
        holds = convert_to_tensor(cond(*pack_like(nested, tensors)))
        return holds if limit is None else holds & (tensors[-1] < limit)

    with name_scope(name, "while", leaves):
        limit = None if maximum_iterations is None else convert_to_tensor(maximum_iterations)
        initial = [*map(convert_to_tensor, leaves), *([] if limit is None else [zeros_like(limit)])]
        invariants = [tensor.shape for tensor in initial]
        if shape_invariants is not None:
            invariants[: len(leaves)] = _invariants(shape_invariants, nested)
        finals, _ = loop(test, step, initial, invariants)
        # An operation for each, so that a control dependency on one does not run the others.
        leave = identity if back_prop else stop_gradient
        finals = pack_like(outline, (leave(final, name="Exit") for final in finals))
    return finals if len(nested) > 1 or (return_same_structure and nested is loop_vars) else finals[0]


def _invariants(given: Any, loop_vars: Any) -> list[Any]:
    """A shape for each tensor. A TensorArray takes one that means nothing, as its tensors may have any."""
    shapes, variables = flatten(given), list[Any]()
    map_nested(variables.append, loop_vars, whole=Carrier)
    count = len(variables)
    if len(shapes) != count or not all(isinstance(each, TensorShape | None) for each in shapes):
        raise ValueError(f"shape_invariants needs a TensorShape for each of the {count} loop variables, but is {given}")
    return [None if isinstance(x, Carrier) else each for x, each in zip(variables, shapes) for _ in flatten(x)]


def loop(
    cond: Callable[..., Any], body: Step, initial: Sequence[Any], invariants: Sequence[Any] | None = None
) -> tuple[list[Tensor], list[Tensor]]:
    """The last values of a flat list of loop variables, and what was collected, stacked along a new first axis.

    `body(*variables)` gives their next values, and the values to collect.
    """
    graph, initial = get_default_graph(), list(map(convert_to_tensor, initial))
    if graph._eager:
        return _eagerly(cond, body, initial)
    shapes = [tensor._spec.shape for tensor in initial] if invariants is None else list(map(as_dims, invariants))
    with _inside_a_loop(graph) as scope:
        parameters = [_variable_like(Spec(tensor.dtype, dims)) for tensor, dims in zip(initial, shapes)]
        given, to_collect = body(*parameters)
        results = [_next_value(*each) for each in zip(given, initial, parameters, strict=True)]
        collected = [expand_dims(each, 0) for each in to_collect]
        tested = [_variable_like(parameter._spec, result) for parameter, result in zip(parameters, results)]
        predicate = convert_to_tensor(cond(*tested))
    if predicate.dtype is not dtypes.bool_:
        raise TypeError(f"a loop's condition must be a bool, but '{predicate.name}' is {predicate.dtype.name}")
    if predicate.shape.num_elements() not in (1, None):
        raise ValueError(f"a loop's condition must be a scalar, but '{predicate.name}' is {predicate._spec}")
    inside = Body(tuple(parameters), tuple(results), tuple(collected), tested=tuple(tested), predicate=(predicate,))
    *outputs, _ = _build(WHILE, scope, inside, initial).outputs
    return outputs[: len(initial)], outputs[len(initial) :]


def _eagerly(cond: Callable[..., Any], body: Step, values: list[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
    rows = []
    while cond(*values):
        given, row = body(*values)
        values = [convert_to_tensor(new, old.dtype) for new, old in zip(given, values)]
        rows.append(row)
    return values, [stack(column) for column in zip(*rows)]


@contextmanager
def _inside_a_loop(graph: Graph) -> Iterator[Branch]:
    scope = Branch(None, True, graph._scopes.branch)
    with graph._scoped(branch=scope, dependencies=()):
        yield scope
    scope.is_open = False


def _variable_like(spec: Spec, *result: Tensor) -> Tensor:
    return LOOP_VARIABLE.build(*result, dtype=spec.dtype, shape=spec.shape)


def _next_value(given: Any, initial: Tensor, parameter: Tensor) -> Tensor:
    result = convert_to_tensor(given, parameter.dtype)
    for tensor in (initial, result):
        if not compatible(tensor._spec.shape, parameter._spec.shape):
            raise ValueError(
                f"a loop variable of shape {describe(parameter._spec.shape)} is given '{tensor.name}', of shape "
                f"{describe(tensor._spec.shape)}; for it to change shape, pass shape_invariants"
            )
    return result


def _build(definition: OpDef, scope: Branch, body: Body, inputs: list[Tensor], forward: Any = None) -> Operation:
    """The loop's operation, which takes from outside all that the body uses, except what the `forward` body has."""
    edges = list(edges_within((*body.outputs, *body.predicate), lambda item: scope.holds(owner(item))))
    outside = [(user, item) for user, item in edges if not scope.holds(owner(item))]
    earlier = operations_in(forward) if forward else set()
    recalled = [(user, item) for user, item in outside if isinstance(item, Tensor) and item.op in earlier]
    taped = dict.fromkeys(item for user, item in recalled if not (user and user.type in _MEASURES))
    body = body._replace(
        written=tuple(dict.fromkeys(variable for _, item in edges for variable in _written_by(item, scope))),
        taped=tuple(taped),
        measured=tuple(dict.fromkeys(item for _, item in recalled if item not in taped)),
    )
    captured = dict.fromkeys(item for _, item in outside if owner(item) not in earlier)
    with get_default_graph().control_dependencies([item for item in captured if isinstance(item, Operation)]):
        return definition.build_operation(*inputs, *(x for x in captured if isinstance(x, Tensor)), **body._asdict())


_MEASURES = (SHAPE.type, SIZE.type, RANK.type)


def _written_by(item: Tensor | Operation, scope: Branch) -> Iterable[Tensor]:
    op = owner(item)
    if not scope.holds(op):
        return ()
    return body_of(op).written if op.type in LOOPS else op.inputs[: DEFINITIONS[op.type].variables]


@WHILE.gradient
def _while_gradient(op: Operation, *grads: Tensor | None) -> list[Any]:
    """A loop that runs backwards. It reuses the forward values, so nothing is computed or drawn twice."""
    forward, count = body_of(op), len(body_of(op).parameters)
    seeded = {at: grad for at, grad in enumerate(grads) if grad is not None}
    used = used_by(op.outputs[at] for at in seeded)
    carried = [at for at, x in enumerate(forward.parameters) if x.dtype.is_floating and x in used]
    rows = {forward.outputs[at]: grad for at, grad in seeded.items() if at >= count}
    captured = [x for x in op.inputs[count:] if x.dtype.is_floating]
    initial = [seeded[at] if at in seeded else zeros_like(op.outputs[at]) for at in carried]
    initial += [shape(grad)[0] for grad in rows.values()]

    with _inside_a_loop(op.graph) as scope:
        parameters = [_variable_like(forward.parameters[at]._spec) for at in carried]
        ends = [_variable_like(Spec(dtypes.int32, ())) for _ in rows]
        starts = [end - shape(piece)[0] for end, piece in zip(ends, rows)]
        pieces = [gather(grad, start + range_(shape(piece)[0])) for start, (piece, grad) in zip(starts, rows.items())]
        xs = [forward.parameters[at] for at in carried]
        ys = [*(forward.results[at] for at in carried), *rows]
        found = backpropagate(ys, xs + captured, parameters + pieces, captured)
        results = [zeros_like(x) if grad is None else convert_to_tensor(grad) for x, grad in zip(xs, found)]
        dense = {x: grad for x, grad in zip(captured, found[len(xs) :]) if isinstance(grad, Tensor)}
        sparse = {x: grad for x, grad in zip(captured, found[len(xs) :]) if isinstance(grad, IndexedSlices)}
        sums = [_variable_like(x._spec) for x in dense]
        body = Body(
            parameters=(*parameters, *ends, *sums),
            results=(*results, *starts, *(total + grad for total, grad in zip(sums, dense.values()))),
            collected=tuple(part for grad in sparse.values() for part in (grad.values, grad.indices)),
        )

    inputs = [*initial, *map(zeros_like, dense), op.outputs[-1]]
    outputs = iter(_build(WHILE_GRAD, scope, body, inputs, op).outputs)
    firsts = dict(zip(carried, outputs))
    totals: dict[Tensor, Any] = dict(zip([*rows, *dense], outputs))
    totals |= {x: _slices_of(x, grad, next(outputs), next(outputs)) for x, grad in sparse.items()}
    return [*map(firsts.get, range(count)), *map(totals.get, op.inputs[count:])]


def _slices_of(x: Tensor, like: IndexedSlices, values: Tensor, indices: Tensor) -> IndexedSlices:
    """After no iterations, `values` lacks the sizes that only they could tell."""
    whole, at = shape(x), like._axis
    return like._with(reshape(values, concat([[size(indices)], whole[:at], whole[at + 1 :]], 0)), indices, whole)


@WHILE_GRAD.gradient
def _while_grad_gradient(op: Operation, *_: Tensor | None) -> None:
    raise LookupError(f"a loop cannot be differentiated twice, and '{op.name}' is a loop's gradient")
