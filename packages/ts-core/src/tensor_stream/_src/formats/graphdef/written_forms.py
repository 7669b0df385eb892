"""Our op types that TensorFlow lacks or defines more narrowly, in terms of those that it has.

A form is called as `form(*inputs, **attrs)`. It builds the outputs, or gives None to have the op written as it is.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from ...graph import dtypes
from ...graph.operation import Operation
from ...graph.tensor import Tensor
from ...ir.op_def import DEFINITIONS, OpDef
from ...ops.array.concatenation import concat, stack
from ...ops.array.cumulative import reduce_prod
from ...ops.array.gather_nd import tensor_scatter_nd_update
from ...ops.array.gathering import gather, unsorted_segment_sum
from ...ops.array.padding import pad
from ...ops.array.ranges import range_
from ...ops.array.selecting import setdiff1d
from ...ops.array.slicing import slice_
from ...ops.array.sorting import invert_permutation, top_k
from ...ops.array.splitting import split
from ...ops.basic.casts import cast
from ...ops.basic.control import identity
from ...ops.basic.filling import ones, zeros_like
from ...ops.basic.logic import not_equal, select
from ...ops.basic.reductions import reduce_all, reduce_sum
from ...ops.basic.shapes import broadcast_to, rank, reshape, shape, size, transpose
from ...ops.basic.sources import constant
from ...ops.linalg.einsum import EINSUM
from ...ops.nn.cross_entropy import CROSS_ENTROPY, SPARSE_CROSS_ENTROPY
from ...ops.state.scattering import SCATTER_SUB
from ...ops.state.variables import ASSIGN

Form = Callable[..., Any]

# These are written as their decompositions.
DECOMPOSED = frozenset({"Gelu", "GeluGrad", "LayerNorm", "LayerNormGrad"})

FORMS: dict[str, Form] = {
    "LogicalXor": not_equal,
    "AllAxes": range_,
    "ReversedAxes": lambda x: range_(rank(x) - 1, -1, -1),
    "InverseAxes": lambda perm: invert_permutation(_int32(perm) % size(perm)),
    "AxisLast": lambda count, axis: _axes_last(count, axis),
    "AsRows": lambda x, axes: _as_rows(x, axes),
    "SparseApplyGradientDescent": lambda variable, rate, rows, indices: SCATTER_SUB.build(
        variable, indices, cast(rate, rows.dtype) * rows
    ),
    "RecomputeGrad": lambda *inputs, results, **_: list(map(identity, inputs[:results])),
    "AssignSelected": lambda variable, condition, new, old: ASSIGN.build(variable, select(condition, new, old)),
}


def _form(op_type: str) -> Callable[[Form], Form]:
    return lambda form: FORMS.setdefault(op_type, form)


def _int32(x: Tensor) -> Tensor:
    return cast(x, dtypes.int32)


def _axes_last(count: Tensor, axes: Tensor) -> Tensor:
    """The permutation of `count` axes that moves some to the end. Both groups keep their order."""
    others = setdiff1d(range_(count), reshape(_int32(axes), [-1]) % count).out
    return concat([others, setdiff1d(range_(count), others).out], 0)


def _as_rows(x: Tensor, axes: Tensor) -> Tensor:
    moved, kept = transpose(x, _axes_last(rank(x), axes)), rank(x) - size(axes)
    return reshape(moved, [reduce_prod(shape(moved)[:kept]), reduce_prod(shape(moved)[kept:])])


@_form("FromRows")
def _write_from_rows(rows: Tensor, axes: Tensor, sizes: Tensor) -> Tensor:
    order = _axes_last(size(sizes), axes)
    return transpose(reshape(rows, gather(sizes, order)), invert_permutation(order))


@_form("FlatIndices")
def _write_flat_indices(indices: Tensor, leading: Tensor, batch_dims: int) -> Tensor:
    outer, batch, inner = leading[:-1], shape(indices)[:batch_dims], shape(indices)[batch_dims:]
    tables = reshape(range_(reduce_prod(outer)), concat([outer, zeros_like(inner) + 1], 0))
    within = reshape(_int32(indices), concat([batch, ones([size(outer) - batch_dims], dtypes.int32), inner], 0))
    flat: Tensor = tables * leading[-1] + within
    return flat


@_form("FlatPositions")
def _write_flat_positions(positions: Tensor, x: Tensor) -> Tensor:
    outer = shape(x)[:-1]
    flat: Tensor = reshape(range_(reduce_prod(outer)), concat([outer, [1]], 0)) * shape(x)[-1] + positions
    return flat


@_form("GatherGrad")
def _write_gather_grad(grad: Tensor, indices: Tensor, axis: Tensor, sizes: Tensor) -> Tensor:
    count = size(sizes)
    at = _int32(axis) % count
    order = concat([[at], range_(at), range_(at + 1, count)], 0)
    rows = transpose(reshape(grad, concat([sizes[:at], [size(indices)], sizes[at + 1 :]], 0)), order)
    return transpose(unsorted_segment_sum(rows, reshape(indices, [-1]), sizes[at]), invert_permutation(order))


@_form("Unconcat")
def _write_unconcat(x: Tensor, *others: Tensor) -> list[Tensor]:
    *parts, axis = others
    return split(x, stack([shape(part)[axis] for part in parts]), axis)


@_form("TileGrad")
def _write_tile_grad(grad: Tensor, multiples: Tensor, sizes: Tensor) -> Tensor:
    tiles = reshape(grad, reshape(stack([_int32(multiples), sizes], 1), [-1]))
    return reduce_sum(tiles, range_(0, 2 * size(sizes), 2))


@_form("PadGrad")
def _write_pad_grad(grad: Tensor, paddings: Tensor) -> Tensor:
    return slice_(grad, _int32(paddings)[:, 0], shape(grad) - reduce_sum(_int32(paddings), 1))


@_form("SliceGrad")
def _write_slice_grad(grad: Tensor, begin: Tensor, sizes: Tensor) -> Tensor:
    return pad(grad, stack([_int32(begin), sizes - shape(grad) - _int32(begin)], 1))


@_form("Assert")
def _write_assert(condition: Tensor, *data: Tensor, problem: str | None = None, **attrs: Any) -> Operation | None:
    """TensorFlow's takes one Boolean, and its message among the data."""
    if problem is None:
        return None
    holds = condition if condition.shape.ndims == 0 else reduce_all(condition)
    return holds.graph._add_operation("Assert", "Assert", [holds, constant(problem), *data], attrs, [])


@_form("ArgSort")
def _write_arg_sort(x: Tensor, descending: bool) -> Tensor:
    """An ascending sort is a descending sort of the reversed input, reversed again. That keeps it stable."""
    count = shape(x)[-1]
    return top_k(x, count).indices if descending else count - 1 - top_k(x[..., ::-1], count).indices[..., ::-1]


def _searched(op_type: str, ordered: Tensor, values: Tensor, **attrs: Any) -> Tensor | None:
    """TensorFlow searches the rows of matrices."""
    if ordered.shape.ndims == 2:
        return None
    rows = (reshape(x, [reduce_prod(shape(x)[:-1]), shape(x)[-1]]) for x in (ordered, values))
    return reshape(DEFINITIONS[op_type].build(*rows, **attrs), shape(values))


for _op_type in ("LowerBound", "UpperBound"):
    FORMS[_op_type] = partial(_searched, _op_type)


@_form("TensorArrayPut")
def _write_tensor_array_put(array: Tensor, indices: Tensor, rows: Tensor, length: Tensor) -> Tensor:
    whole, flat = concat([[length], shape(rows)[1:]], 0), reshape(array, [-1])
    grown = reshape(pad(flat, [[0, reduce_prod(whole) - size(flat)]]), whole)
    return tensor_scatter_nd_update(grown, reshape(indices, [-1, 1]), rows)


@_form(EINSUM.type)
def _write_einsum(*operands: Tensor, equation: str) -> Tensor | None:
    """TensorFlow's takes two operands at most."""
    if len(operands) < 3:
        return None
    inputs, _, result = equation.partition("->")
    first, second, *others = inputs.split(",")
    kept = "..." * ("..." in first + second) + "".join(
        sorted(set(first + second) & set("".join(others) + result) - {"."})
    )
    pair = EINSUM.build(*operands[:2], equation=f"{first},{second}->{kept}")
    return EINSUM.build(pair, *operands[2:], equation=f"{','.join([kept, *others])}->{result}")


def _undilated(op_type: str, *inputs: Tensor, dilations: tuple[int, ...], **attrs: Any) -> Tensor | None:
    """On a CPU, TensorFlow dilates the filter of Conv2D alone. Zeros between the taps do the same."""
    if max(dilations) == 1:
        return None
    sizes, (_, down, across, _) = shape(inputs[1]), dilations
    spaced = pad(inputs[1][:, None, :, None], [[0, 0], [0, down - 1], [0, 0], [0, across - 1], [0, 0], [0, 0]])
    rows, columns = sizes[0] * down, sizes[1] * across
    filter = reshape(spaced, [rows, columns, sizes[2], sizes[3]])[: rows - down + 1, : columns - across + 1]
    return DEFINITIONS[op_type].build(inputs[0], filter, *inputs[2:], dilations=(1, 1, 1, 1), **attrs)


for _op_type in ("DepthwiseConv2dNative", "DepthwiseConv2dNativeBackpropInput", "Conv2DBackpropInput"):
    FORMS[_op_type] = partial(_undilated, _op_type)


def _on_matrices(definition: OpDef, logits: Tensor, labels: Tensor) -> list[Tensor]:
    """TensorFlow's cross-entropies take one row for each example."""
    whole = shape(logits)
    loss, slope = definition.build_operation(reshape(logits, [-1, whole[-1]]), labels).outputs
    return [reshape(loss, whole[:-1]), reshape(slope, whole)]


@_form(CROSS_ENTROPY.type)
def _write_cross_entropy(logits: Tensor, labels: Tensor) -> list[Tensor] | None:
    if logits.shape.ndims == labels.shape.ndims == 2:
        return None
    whole = shape(logits + labels)
    return _on_matrices(
        CROSS_ENTROPY, broadcast_to(logits, whole), reshape(broadcast_to(labels, whole), [-1, whole[-1]])
    )


@_form(SPARSE_CROSS_ENTROPY.type)
def _write_sparse_cross_entropy(logits: Tensor, labels: Tensor) -> list[Tensor] | None:
    return None if logits.shape.ndims == 2 else _on_matrices(SPARSE_CROSS_ENTROPY, logits, reshape(labels, [-1]))
