"""Reading and writing slices by their coordinates, which lie along the last axis of the indices."""

import math
from collections.abc import Callable
from typing import Any

from ...graph import dtypes
from ...graph.indexed_slices import IndexedSlices
from ...graph.operation import Operation
from ...graph.scopes import name_scope
from ...graph.shapes import Dims, describe, merge
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm
from ...ir.nodes import Value, planner
from ...ir.op_def import OpDef
from ..basic.arithmetic import add, subtract
from ..basic.casts import cast
from ..basic.filling import zeros_like
from ..basic.shape_rules import as_sizes, common_dtype
from ..basic.shapes import BROADCAST_TO, RESHAPE, broadcast_to, reshape, shape
from ..basic.sources import as_indices, as_operands, as_shape, convert_to_tensor
from .concatenation import concat, pieces
from .gathering import SEGMENT_SUM, gather
from .ranges import range_
from .row_primitives import PUT, TAKE, as_rows, checked, without_repeats


def _slices(whole: Dims | None, indices: Spec) -> Dims | None:
    """The shape of all the slices that `indices` name."""
    if indices.shape == ():
        raise ValueError("the indices must be coordinates along a last axis, not a scalar")
    if whole is None or indices.shape is None or indices.shape[-1] is None:
        return None
    if indices.shape[-1] > len(whole):
        raise ValueError(f"the shape {describe(whole)} has too few axes for {indices.shape[-1]} coordinates")
    return indices.shape[:-1] + whole[indices.shape[-1] :]


def _rows(whole: tuple[int, ...], indices: Value) -> tuple[Value, int, tuple[int, ...]]:
    """Flattens the indexed axes into one, and gives the flat indices, that axis's size and the shape of a row."""
    depth = indices.shape[-1]
    positions = BROADCAST_TO(planner().constant(0, dtypes.int32), shape=(math.prod(indices.shape[:-1]),))
    for length, coordinates in zip(whole, pieces(indices, [1] * depth, -1)):
        positions = positions * length + checked(coordinates, length, "a coordinate")
    return positions, math.prod(whole[:depth]), whole[depth:]


GATHER_ND = OpDef(
    "GatherNd", lambda x, indices: Spec(x.dtype, _slices(x.shape, indices)), file_form=FileForm("Tparams Tindices")
)


@GATHER_ND.gradient
def _gather_nd_gradient(op: Operation, grad: Tensor) -> Tensor | IndexedSlices:
    params, indices = op.inputs
    if indices.shape.ndims == 2 and indices.shape[1].value == 1:  # whole rows, as in a gather
        return IndexedSlices(grad, reshape(indices, [-1]), shape(params))
    return scatter_nd(indices, grad, shape(params))


def gather_nd(params: Any, indices: Any, name: str | None = None, batch_dims: int = 0) -> Tensor:
    """The element or slice of `params` at each list of coordinates. The first `batch_dims` axes are common to both."""
    with name_scope(name, "GatherNd", [params, indices]) as scope:
        params, indices = convert_to_tensor(params), as_indices(indices)
        if batch_dims:
            params.shape[:batch_dims].merge_with(indices.shape[:batch_dims])
            sizes, rank = shape(indices), len(indices.shape)
            examples = (reshape(range_(sizes[at]), [-1] + [1] * (rank - at - 1)) for at in range(batch_dims))
            columns = (broadcast_to(cast(each, indices.dtype), concat([sizes[:-1], [1]], 0)) for each in examples)
            indices = concat([*columns, indices], -1)
        return GATHER_ND.build(params, indices, name=scope)


@GATHER_ND.rewrite
def _rewrite_gather_nd(x: Value, indices: Value) -> Value:
    positions, count, row = _rows(x.shape, indices)
    return RESHAPE(TAKE(as_rows(x, count, row), positions, axis=0), shape=_slices(x.shape, indices))


def batch_gather(params: Any, indices: Any, name: str | None = None) -> Tensor:
    """`gather`, with all but the last axis of `indices` as the batch."""
    return gather(params, indices, name=name or "BatchGather", batch_dims=-1)


SCATTER_ND = OpDef("ScatterNd", known={2: "shape"}, file_form=FileForm("Tindices T Tindices"))
SCATTER_ND.gradient(lambda op, grad: [None, gather_nd(grad, op.inputs[0])])


def scatter_nd(indices: Any, updates: Any, shape: Any, name: str | None = None) -> Tensor:
    """Zeros of this shape, with each of `updates` added at its coordinates."""
    with name_scope(name, "ScatterNd", [indices, updates, shape]) as scope:
        return SCATTER_ND.build(as_indices(indices), convert_to_tensor(updates), as_shape(shape), name=scope)


@SCATTER_ND.shape_rule
def _scatter_nd_shape(indices: Spec, updates: Spec, shape: Any) -> Spec:
    merge(updates.shape, _slices(as_sizes(shape), indices))
    return Spec(updates.dtype, shape)


@SCATTER_ND.rewrite
def _rewrite_scatter_nd(indices: Value, updates: Value, shape: tuple[int, ...]) -> Value:
    positions, count, row = _rows(shape, indices)
    return RESHAPE(SEGMENT_SUM(as_rows(updates, positions.size, row), positions, num_segments=count), shape=shape)


TENSOR_SCATTER_UPDATE = OpDef("TensorScatterUpdate", file_form=FileForm("T Tindices T"))


def tensor_scatter_nd_update(tensor: Any, indices: Any, updates: Any, name: str | None = None) -> Tensor:
    """A copy of `tensor` with each of `updates` at its coordinates. Of repeated ones, the last wins."""
    tensor, updates = as_operands(tensor, updates)
    return TENSOR_SCATTER_UPDATE.build(tensor, as_indices(indices, [tensor]), updates, name=name)


@TENSOR_SCATTER_UPDATE.shape_rule
def _tensor_scatter_update_shape(x: Spec, indices: Spec, updates: Spec) -> Spec:
    merge(updates.shape, _slices(x.shape, indices))
    return Spec(common_dtype(x, updates), x.shape)


@TENSOR_SCATTER_UPDATE.gradient
def _tensor_scatter_update_gradient(op: Operation, grad: Tensor) -> list[Tensor | None]:
    _, indices, updates = op.inputs
    return [tensor_scatter_nd_update(grad, indices, zeros_like(updates)), None, gather_nd(grad, indices)]


@TENSOR_SCATTER_UPDATE.rewrite
def _rewrite_tensor_scatter_update(x: Value, indices: Value, updates: Value) -> Value:
    positions, count, row = _rows(x.shape, indices)
    distinct = without_repeats(positions, as_rows(updates, positions.size, row), add=False)
    return RESHAPE(PUT(as_rows(x, count, row), *distinct), shape=x.shape)


def _combined(combine: Callable[..., Tensor], tensor: Any, indices: Any, updates: Any, name: str) -> Tensor:
    with name_scope(name, values=[tensor, indices, updates]) as scope:
        tensor, updates = as_operands(tensor, updates)
        return combine(tensor, scatter_nd(indices, updates, shape(tensor)), scope)


def tensor_scatter_nd_add(tensor: Any, indices: Any, updates: Any, name: str | None = None) -> Tensor:
    """A copy of `tensor` with each of `updates` added at its coordinates."""
    return _combined(add, tensor, indices, updates, name or "TensorScatterAdd")


def tensor_scatter_nd_sub(tensor: Any, indices: Any, updates: Any, name: str | None = None) -> Tensor:
    """A copy of `tensor` with each of `updates` subtracted at its coordinates."""
    return _combined(subtract, tensor, indices, updates, name or "TensorScatterSub")
