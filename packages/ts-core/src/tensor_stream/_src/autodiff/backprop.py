"""Reverse-mode differentiation: the walk that builds gradients out of each op's own rule."""

import enum
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from ..graph.differentiation import Differentiation
from ..graph.graph import graph_of
from ..graph.indexed_slices import IndexedSlices, PendingSlices
from ..graph.operation import Operation
from ..graph.tensor import Tensor, TensorLike
from ..ir.op_def import DEFINITIONS, no_gradient
from ..ops.array.concatenation import concat
from ..ops.basic.arithmetic import add_n, maximum
from ..ops.basic.casts import cast
from ..ops.basic.control import identity
from ..ops.basic.filling import Zero, ones, ones_like, zeros_like
from ..ops.basic.shapes import broadcast_to, rank, reshape, shape
from ..ops.basic.sources import convert_to_tensor
from .custom_gradients import is_overridden, overridden_gradients
from .sparse import SPARSE_RULES

Gradient: TypeAlias = Tensor | IndexedSlices


class AggregationMethod(enum.IntEnum):
    """Values for `aggregation_method`. They tune TensorFlow's use of memory, and change nothing here."""

    ADD_N = DEFAULT = 0
    EXPERIMENTAL_TREE = 1
    EXPERIMENTAL_ACCUMULATE_N = 2


class UnconnectedGradients(enum.StrEnum):
    """Values for `unconnected_gradients`."""

    NONE = "none"
    ZERO = "zero"


def gradients(
    ys: Any,
    xs: Any,
    grad_ys: Any = None,
    name: str = "gradients",
    colocate_gradients_with_ops: bool = False,
    gate_gradients: bool = False,
    aggregation_method: Any = None,
    stop_gradients: Any = None,
    unconnected_gradients: str = "none",
) -> list[Any]:
    """The derivative of the sum of `ys` for each of `xs`. The results are ordinary tensors, and can be differentiated.

    `grad_ys` weights each of `ys`. `stop_gradients` are treated as independent of whatever they were computed from.
    The gradient for an `x` that is only gathered from is IndexedSlices. An `x` that no `y` depends on gets None, or
    zeros if `unconnected_gradients` is "zero". The arguments that tune TensorFlow's scheduling change nothing.
    """
    if unconnected_gradients not in ("none", "zero"):
        raise ValueError(f"unconnected_gradients must be 'none' or 'zero', not {unconnected_gradients!r}")
    ys, sources, stops = _as_list(ys), _tensors(xs), _tensors(() if stop_gradients is None else stop_gradients)
    weights = [None] * len(ys) if grad_ys is None else _as_list(grad_ys)
    if len(weights) != len(ys):
        raise ValueError(f"there are {len(ys)} ys but {len(weights)} grad_ys")
    graph = graph_of([*ys, *sources])
    with graph.as_default(), graph.name_scope(name):
        ys = [convert_to_tensor(y) for y in ys]
        own = Differentiation(set(sources), is_scaled=graph._scaled_losses.issuperset(ys))
        # A gradient rule may call this too, and what it builds belongs to the outer call.
        with graph._scoped(differentiation=graph._scopes.differentiation or own):
            found = backpropagate(ys, sources, weights, stops, own.seeds)
            found = [_as_dense(g, x) if isinstance(g, PendingSlices) else g for x, g in zip(sources, found)]
        own.results.update(g.values if isinstance(g, IndexedSlices) else g for g in found if g is not None)
        return [zeros_like(x) if g is None and unconnected_gradients == "zero" else g for x, g in zip(sources, found)]


def backpropagate(
    ys: Sequence[Tensor],
    xs: Sequence[Tensor],
    weights: Sequence[Any],
    stops: Iterable[Tensor],
    seeds: set[Any] | None = None,
) -> list[Gradient | None]:
    """`gradients` for the rules of ops that have bodies. It may give PendingSlices. It notes its `seeds`."""
    stops, sums, zeroed = set(stops), _Sums(xs), set[Tensor]()
    ops, influenced = _between(xs, ys, stops)
    for y, weight in zip(ys, weights):
        if y in influenced:
            sums.add(y, seed := _seed(y, weight))
            if seeds is not None:
                seeds.add(seed)
    for op in reversed(ops):
        grads = [None if output in stops else sums.total(output) for output in op.outputs]
        for x, grad in zip(op.inputs, _input_gradients(op, grads)):
            if grad is Zero:
                zeroed.add(x)
            elif grad is not None and x in influenced:
                sums.add(x, grad)
        if any(y in zeroed and y not in stops for y in op.outputs) and _passes_gradients(op):
            zeroed.update(x for x in op.inputs if x.dtype.is_floating)
    return [zeros_like(x) if grad is None and x in zeroed else grad for x, grad in zip(xs, map(sums.total, xs))]


def _seed(y: Tensor, weight: Any) -> Gradient:
    """The gradient that `y` starts with. A weight broadcasts to its shape, and may have more leading axes of size 1."""
    if weight is None:
        return ones_like(y)
    if isinstance(weight, IndexedSlices) and weight.dtype is y.dtype:
        return weight._with(weight.values, weight.indices, shape(y))
    weight, sizes = convert_to_tensor(weight, y.dtype), shape(y)
    given, wanted = weight.shape.ndims, y.shape.ndims
    if given is not None and given <= (wanted or 0):
        return broadcast_to(weight, sizes)
    count = maximum(rank(weight) - rank(y), 0) if given is None or wanted is None else given - wanted
    spare = [1] * count if isinstance(count, int) else ones([count], sizes.dtype)
    return reshape(broadcast_to(weight, concat([spare, sizes], 0)), sizes)


def _passes_gradients(op: Operation) -> bool:
    return is_overridden(op) or DEFINITIONS[op.type]._gradient is not no_gradient


def _as_dense(grad: Gradient, x: Tensor) -> Tensor:
    dense = convert_to_tensor(grad)
    dense.set_shape(x.shape)
    return dense


def _as_list(items: Any) -> list[Any]:
    return list(items) if isinstance(items, list | tuple) else [items]


def _tensors(items: Any) -> list[Tensor]:
    """A variable and its `value()` stand for its reference, which collects the gradients of all its reads."""
    tensors = (item._tensor if isinstance(item, TensorLike) else convert_to_tensor(item) for item in _as_list(items))
    return [tensor if tensor._stands_for is None else tensor._stands_for for tensor in tensors]


def _between(xs: Iterable[Tensor], ys: Iterable[Tensor], stops: set[Tensor]) -> tuple[list[Operation], set[Tensor]]:
    """The ops on a path of floats from an x to a y, in the order built, and the tensors that the xs influence."""
    ancestors, pending = set(), list(ys)
    while pending:
        tensor = pending.pop()
        if tensor.dtype.is_floating and tensor not in stops and tensor.op not in ancestors:
            ancestors.add(tensor.op)
            pending += tensor.op.inputs
    ops, influenced = [], {x for x in xs if x.dtype.is_floating}
    for op in sorted(ancestors, key=lambda op: op._index):
        if not influenced.isdisjoint(op.inputs):
            ops.append(op)
            influenced.update(output for output in op.outputs if output.dtype.is_floating)
    return ops, influenced


def _input_gradients(op: Operation, grads: Sequence[Gradient | None]) -> Sequence[Any]:
    if all(grad is None for grad in grads):
        return ()
    definition, graph = DEFINITIONS[op.type], op.graph
    with graph.name_scope(f"{op.name}_grad"), graph.colocate_with(op), graph._scoped(is_exact=op._is_exact):
        if is_overridden(op):
            if call := graph._scopes.differentiation:
                call.is_linear = False
            return overridden_gradients(op, grads)
        if (rule := definition._gradient) is None:
            raise LookupError(f"{op.type} '{op.name}' has no gradient\n  built at {op._origin}")
        if type(grads[0]) is IndexedSlices and op.type in SPARSE_RULES:
            return SPARSE_RULES[op.type](op, grads[0])
        found = rule(op, *(g if g is None or definition.passes_sparse else convert_to_tensor(g) for g in grads))
    return found if isinstance(found, Sequence) else [found]


class _Sums:
    """The contributions to each tensor's gradient."""

    def __init__(self, wanted: Iterable[Tensor]) -> None:
        self._wanted = set(wanted)
        self._parts: dict[Tensor, list[Gradient]] = {}

    def add(self, tensor: Tensor, grad: Gradient) -> None:
        if isinstance(grad, Tensor):
            grad.set_shape(tensor.shape)
        self._parts.setdefault(tensor, []).append(grad)

    def total(self, tensor: Tensor) -> Gradient | None:
        parts = self._parts.get(tensor, [])
        sparse = [part for part in parts if isinstance(part, IndexedSlices)]
        if len(sparse) == len(parts) > 1 and len({part._axis for part in sparse}) == 1:
            widest = max((part.indices.dtype for part in sparse), key=lambda dtype: dtype.size)
            indices = concat([cast(part.indices, widest) for part in sparse], 0)
            # A sum is dense if any of its terms is.
            model = next((part for part in sparse if isinstance(part, PendingSlices)), sparse[0])
            parts[:] = [model._with(concat([part.values for part in sparse], 0), indices, model.dense_shape)]
        elif len(parts) > 1:
            parts[:] = [add_n(parts)]
        if parts and tensor in self._wanted:
            # A tensor of its own, so that feeding this gradient does not feed another that happens to equal it.
            self._wanted.remove(tensor)
            parts[0] = identity(parts[0])
        return parts[0] if parts else None
