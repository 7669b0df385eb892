"""Gathering slices by index, and summing them by index, which is its gradient."""

import math
import operator
from typing import Any

import numpy as np

from ...graph import dtypes
from ...graph.indexed_slices import IndexedSlices, PendingSlices
from ...graph.operation import Operation
from ...graph.scopes import name_scope
from ...graph.shapes import compatible, describe, merge
from ...graph.tensor import OPERATOR_FUNCTIONS, Spec, Tensor, TensorLike
from ...ir.file_form import FileForm
from ...ir.nodes import Value
from ...ir.op_def import OpDef
from ..basic.arithmetic import maximum
from ..basic.casts import cast
from ..basic.filling import IOTA
from ..basic.shape_rules import as_sizes, axis_of
from ..basic.shapes import RESHAPE, TRANSPOSE, broadcast_to, rank, reshape, shape, size, transpose
from ..basic.sources import as_indices, constant, convert_to_tensor
from ..basic.static_rules import static_rearrangement
from .concatenation import concat
from .row_primitives import SEGMENT_SUMS, TAKE, as_rows, checked

# TensorFlow ignores attributes that start with an underscore.
GATHER = OpDef("GatherV2", known={2: "axis"}, file_form=FileForm("Tparams Tindices Taxis", _dense_gradient=False))
# The transpose of a gather: slices added into zeros of this shape.
GATHER_GRAD = OpDef("GatherGrad", lambda x, indices, axis, shape: Spec(x.dtype, shape), known={2: "axis", 3: "shape"})
GATHER_GRAD.gradient(lambda op, grad: GATHER.build(grad, *op.inputs[1:3]))


def gather(
    params: Any,
    indices: Any,
    validate_indices: Any = None,
    name: str | None = None,
    axis: Any = None,
    batch_dims: int | None = 0,
) -> Tensor:
    """The slices of `params` along `axis` that `indices` name. The indices' shape replaces that axis.

    The first `batch_dims` dimensions are common to both, so that each example has indices of its own. By default
    `axis` is the one after them.
    """
    with name_scope(name, "GatherV2", [params, indices]) as scope:
        params, indices = convert_to_tensor(params), as_indices(indices)
        batch_dims = operator.index(batch_dims or 0)
        if batch_dims < 0:
            batch_dims = axis_of(batch_dims, len(indices.shape))
        axis = batch_dims if axis is None else axis
        if batch_dims:
            params, indices, axis = *_without_batch(params, indices, axis, batch_dims), 0
        return GATHER.build(params, indices, as_indices(axis), name=scope)


def dense_gather(params: Tensor, indices: Any, axis: Any = 0, name: str | None = None) -> Tensor:
    """A gather for building other ops, such as slices, whose gradients must not come out as IndexedSlices."""
    indices, axis = as_indices(indices, [params]), as_indices(axis, [params])
    return GATHER.build(params, indices, axis, name=name, _dense_gradient=True)


# Each example's indices along the last of the `leading` dimensions, as indices into those dimensions flattened.
_FLAT_INDICES = OpDef("FlatIndices", known={1: "leading"})


def _without_batch(params: Tensor, indices: Tensor, axis: Any, batch_dims: int) -> tuple[Tensor, Tensor]:
    """The table and the indices for a plain gather of rows that does the same as a batched one."""
    whole, ndims = shape(params), params.shape.ndims
    end = 1 + (axis % rank(params) if ndims is None or isinstance(axis, TensorLike) else axis_of(axis, ndims))
    rows = reshape(params, concat([[-1], whole[end:]], 0))
    return rows, _FLAT_INDICES.build(indices, whole[:end], batch_dims=batch_dims)


@_FLAT_INDICES.shape_rule
def _flat_indices(indices: Spec, leading: Any, batch_dims: int) -> Spec:
    if indices.shape is None or leading is None:
        return Spec(dtypes.int32, None)
    if batch_dims >= len(leading) or not compatible(leading[:batch_dims], indices.shape[:batch_dims]):
        raise ValueError(
            f"the indices {describe(indices.shape)} must start with the first {batch_dims} of the dimensions before "
            f"the axis, which are {describe(leading[:-1])}"
        )
    return Spec(dtypes.int32, leading[:-1] + indices.shape[batch_dims:])


@_FLAT_INDICES.rewrite
def _rewrite_flat_indices(indices: Value, leading: tuple[int, ...], batch_dims: int) -> Value:
    outer, batch, inner = leading[:-1], indices.shape[:batch_dims], indices.shape[batch_dims:]
    tables = RESHAPE(IOTA(size=math.prod(outer), dtype=dtypes.int32), shape=outer + (1,) * len(inner))
    within = RESHAPE(checked(indices, leading[-1]), shape=batch + (1,) * (len(outer) - batch_dims) + inner)
    return tables * leading[-1] + within


@GATHER.shape_rule
def _gathered(x: Spec, indices: Spec, axis: Any, **_: bool) -> Spec:
    if x.shape is None or indices.shape is None:
        return Spec(x.dtype, None)
    if axis is None:
        return Spec(x.dtype, (None,) * (len(x.shape) + len(indices.shape) - 1))
    at = axis_of(axis, len(x.shape))
    return Spec(x.dtype, x.shape[:at] + indices.shape + x.shape[at + 1 :])


@GATHER.gradient
def _gather_gradient(op: Operation, grad: Tensor) -> Tensor | IndexedSlices:
    params, indices, axis = op.inputs
    whole, ndims, is_dense = shape(params), params.shape.ndims, op._attrs.get("_dense_gradient")
    at = None if axis._static_value is None else axis._static_value.item()
    if at is None or (at and not (is_dense and ndims)):
        return GATHER_GRAD.build(grad, indices, axis, whole)
    count = reshape(size(indices), [1]) if indices.shape.num_elements() is None else [indices.shape.num_elements()]
    if at and ndims and (at := at % ndims):
        rows = reshape(grad, concat([whole[:at], count, whole[at + 1 :]], 0))
        rows = transpose(rows, [at, *range(at), *range(at + 1, ndims)])
    else:
        rows = reshape(grad, concat([count, whole[1:]], 0))
    indices = reshape(indices, count)
    return PendingSlices(rows, indices, whole, at) if is_dense else IndexedSlices(rows, indices, whole)


def _taken(x: Any, indices: Any, axis: int) -> Any:
    """An index out of range is for the run to report."""
    indices = np.array(indices, int)
    return np.take(x, indices, axis) if np.all((indices >= 0) & (indices < x.shape[axis])) else None


GATHER.static_value(static_rearrangement(_taken))


@GATHER.rewrite
def _rewrite_gather(x: Value, indices: Value, axis: int, **_: bool) -> Value:
    at = axis_of(axis, len(x.shape))
    return RESHAPE(TAKE(x, checked(indices, x.shape[at]), axis=at), shape=_gathered(x, indices, axis).shape)


@GATHER_GRAD.rewrite
def _rewrite_gather_grad(grad: Value, indices: Value, axis: int, shape: tuple[int, ...]) -> Value:
    at = axis_of(axis, len(shape))
    before, after = tuple(range(at)), tuple(range(at + 1, len(shape)))
    rows = TRANSPOSE(RESHAPE(grad, shape=(*shape[:at], indices.size, *shape[at + 1 :])), perm=(at, *before, *after))
    sums = SEGMENT_SUM(rows, RESHAPE(indices, shape=(indices.size,)), num_segments=shape[at])
    return TRANSPOSE(sums, perm=(*range(1, at + 1), 0, *after))


SEGMENT_SUM = OpDef(
    "UnsortedSegmentSum",
    dtypes=dtypes.NUMBERS,
    known={2: "num_segments"},
    file_form=FileForm("T Tindices Tnumsegments"),
)


def unsorted_segment_sum(data: Any, segment_ids: Any, num_segments: Any, name: str | None = None) -> Tensor:
    """Row `i` of the result is the sum of the slices of `data` whose id is `i`. Negative ids are dropped."""
    with name_scope(name, "UnsortedSegmentSum", [data, segment_ids]) as scope:
        return SEGMENT_SUM.build(convert_to_tensor(data), as_indices(segment_ids), as_indices(num_segments), name=scope)


def row_shape(data: Spec, indices: Spec) -> Any:
    """The shape of the slices of `data`, which has one for each index."""
    if data.shape is None or indices.shape is None:
        return None
    try:
        merge(data.shape[: len(indices.shape)], indices.shape)
    except ValueError:
        raise ValueError(
            f"the data's shape {describe(data.shape)} must start with the indices' {describe(indices.shape)}"
        ) from None
    return data.shape[len(indices.shape) :]


@SEGMENT_SUM.shape_rule
def _segment_sum_shape(data: Spec, ids: Spec, num_segments: Any) -> Spec:
    row = row_shape(data, ids)
    return Spec(data.dtype, None if row is None else as_sizes((num_segments, *row)))


def gather_or_zeros(table: Tensor, ids: Tensor) -> Tensor:
    """The rows that `ids` name. A negative id reads a row of zeros, which is put before the others."""
    nothing = broadcast_to(constant(0, table.dtype), concat([[1], shape(table)[1:]], 0))
    return gather(concat([nothing, table], 0), maximum(cast(ids, dtypes.int64), -1) + 1)


SEGMENT_SUM.gradient(lambda op, grad: gather_or_zeros(grad, op.inputs[1]))


@SEGMENT_SUM.rewrite
def _rewrite_segment_sum(data: Value, ids: Value, num_segments: int) -> Value:
    row = row_shape(data, ids)
    ids = checked(ids, num_segments, "a segment id", skip_negative=True)
    return SEGMENT_SUMS(as_rows(data, ids.size, row), ids, count=num_segments)


def _densify(slices: IndexedSlices) -> Tensor:
    if slices.dense_shape is None:
        raise ValueError(f"{slices} cannot be made dense, as it has no dense_shape")
    whole, at = convert_to_tensor(slices.dense_shape), slices._axis
    sums = unsorted_segment_sum(slices.values, slices.indices, whole[at])
    return transpose(sums, [*range(1, at + 1), 0, *range(at + 1, int(whole.shape[0]))]) if at else sums


OPERATOR_FUNCTIONS["densify"] = _densify
