"""Gradients that compute a function's inner values again, so that the forward pass need not keep them.

The function's operations are copied, rather than its Python run twice, so its variables, random numbers and effects
are those of the forward pass.
"""

import functools
from collections.abc import Callable, Container, Iterable, Sequence
from typing import Any

from ..graph.graph import Branch, graph_of
from ..graph.indexed_slices import IndexedSlices
from ..graph.nesting import Carrier, flatten, map_nested
from ..graph.operation import Operation
from ..graph.sparse_tensor import Sparse
from ..graph.tensor import Spec, Tensor, TensorLike
from ..ir.op_def import DEFINITIONS, OpDef
from ..ops.basic.control import identity
from ..ops.basic.logic import logical_or, not_equal, select
from ..ops.basic.reductions import reduce_any
from ..ops.basic.shapes import RANK, SHAPE, SIZE, reshape
from ..ops.basic.sources import CONST, PLACEHOLDER_WITH_DEFAULT
from .backprop import backpropagate

_MEASURES = (SHAPE.type, SIZE.type, RANK.type)
_VARIABLE = "VariableV2"
_KEPT_WHOLE = (IndexedSlices, Sparse, Carrier)

# It gives its first inputs, the `results`. The others are all that the operations to be copied take from outside:
# first the `activations`, and then weights, constants and integers.
RECOMPUTE = OpDef("RecomputeGrad", lambda *inputs, results, **_: [Spec(y.dtype, y.shape) for y in inputs[:results]])
RECOMPUTE.rewrite(lambda *inputs, results, **_: inputs[:results])


def recompute_grad(f: Callable[..., Any]) -> Callable[..., Any]:
    """A decorator that trades time for memory: `f`'s inner values are not kept, but computed again for its gradient.

    What a random op, a `py_func`, a conditional or a loop in `f` gives is kept. Gradients through the result reach all
    that `f` uses, variables too, but not the tensors that it makes on the way.
    """

    @functools.wraps(f)
    def decorated(*args: Any, **kwargs: Any) -> Any:
        given = [x._tensor for x in flatten((args, kwargs)) if isinstance(x, TensorLike)]
        graph = graph_of(given)
        first = len(graph._operations)
        with graph.as_default():
            result = f(*args, **kwargs)
            built = graph.get_operations()[first:]
            varying = _varying(built, given)
            copied = _to_copy(built, varying, graph._scopes.branch)
            ys = [y for y in _once(flatten(result)) if y.dtype.is_floating and y.op in copied]
            if graph._eager or not ys:
                return result
            ops = _leading_to(ys, lambda x: x.op not in copied)
            sources = _once(x for op in ops for x in op.inputs if x.op not in copied)
            activations = [x for x in sources if x in varying and x.dtype.is_floating]
            inputs = _once([*activations, *sources])
            marker = RECOMPUTE.build_operation(*ys, *inputs, results=len(ys), activations=len(activations))
        marked = dict(zip(ys, marker.outputs))
        return map_nested(lambda y: marked.get(y, y) if isinstance(y, Tensor) else y, result, _KEPT_WHOLE)

    return decorated


def _once(items: Iterable[Any]) -> list[Tensor]:
    return list(dict.fromkeys(x for x in items if isinstance(x, Tensor)))


def _varying(built: Sequence[Operation], given: Iterable[Tensor]) -> set[Tensor]:
    """The tensors that depend on the values of a function's arguments, or of the tensors that it captures."""
    inside = set(built)
    captured = (x for op in built for x in op.inputs if x.op not in inside)
    varying = {*given, *(x for x in captured if x.op.type not in (CONST.type, _VARIABLE))}
    for op in built:
        if op.type not in _MEASURES and not varying.isdisjoint(op.inputs):
            varying.update(op.outputs)
    return varying


def _to_copy(built: Sequence[Operation], varying: Container[Tensor], branch: Branch | None) -> set[Operation]:
    copied: set[Operation] = set()
    for op in built:
        definition = DEFINITIONS[op.type]
        repeats = definition.pure and not definition._choice and definition is not PLACEHOLDER_WITH_DEFAULT
        if not repeats or op._branch is not branch or any(x.op.type == _VARIABLE for x in op.inputs):
            continue
        if op.type not in _MEASURES and any(
            x.op in copied or (x in varying and x.dtype.is_floating) for x in op.inputs
        ):
            copied.add(op)
            if definition is RECOMPUTE:  # the gradient of its copy will look for copies of all these
                copied.update(_marked_by(op))
    return copied


def _leading_to(ys: Iterable[Tensor], is_source: Callable[[Tensor], bool]) -> list[Operation]:
    found: set[Operation] = set()
    pending = list(ys)
    while pending:
        if not is_source(tensor := pending.pop()) and tensor.op not in found:
            found.add(tensor.op)
            pending += tensor.op.inputs
    return sorted(found, key=lambda op: op._index)


def _marked_by(marker: Operation) -> list[Operation]:
    count = marker.get_attr("results")
    return _leading_to(marker.inputs[:count], set(marker.inputs[count:]).__contains__)


@RECOMPUTE.gradient
def _recomputed_gradients(marker: Operation, *grads: Tensor | None) -> list[Any]:
    count = marker.get_attr("results")
    ys, weights = zip(*((y, grad) for y, grad in zip(marker.inputs, grads) if grad is not None))
    sources, activations = marker.inputs[count:], marker.get_attr("activations")
    # Planning would merge the copies with their originals, and a device would start them as early as it could. So each
    # activation passes through a choice between itself and itself, which cannot be made until the gradients are there.
    arrived = functools.reduce(logical_or, (reduce_any(not_equal(reshape(grad, [-1])[:1], 0)) for grad in weights))
    entries = [select(arrived, x, x) for x in sources[:activations]] + list(map(identity, sources[activations:]))
    copies = dict(zip(sources, entries))
    for op in _marked_by(marker):
        copies.update(zip(op.outputs, _copy(op, [copies[x] for x in op.inputs]).outputs))
    return [*[None] * count, *backpropagate([copies[y] for y in ys], entries, weights, entries)]


def _copy(op: Operation, inputs: Sequence[Tensor]) -> Operation:
    with op.graph.control_dependencies(op.control_inputs), op.graph.colocate_with(op):
        copy = op.graph._add_operation(op.type, op.name, inputs, op._attrs, [y._spec for y in op.outputs])
    copy._own_gradient, copy._origin = op._own_gradient, op._origin
    for new, old in zip(copy.outputs, op.outputs):
        new._known_value = old._known_value
    return copy
