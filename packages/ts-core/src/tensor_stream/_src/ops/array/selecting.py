"""Choosing elements by their values. Where that decides the result's size, the stage ends at the count."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from ...graph import dtypes
from ...graph.dtypes import DType, as_dtype
from ...graph.operation import Operation
from ...graph.scopes import name_scope
from ...graph.shapes import merge
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm, Unshared
from ...ir.nodes import Value, planner
from ...ir.op_def import OpDef
from ..basic.casts import CAST, cast
from ..basic.filling import IOTA, with_zeros, zeros_like
from ..basic.logic import EQUAL, SELECT, equal, select
from ..basic.reductions import MAX, SUM
from ..basic.shape_rules import common_dtype, with_rank
from ..basic.shapes import EXPAND_DIMS, RESHAPE, reshape, shape, size
from ..basic.sources import as_indices, as_operands, constant, convert_to_tensor
from .concatenation import CONCAT, PACK
from .gathering import gather, gather_or_zeros, row_shape, unsorted_segment_sum
from .ranges import range_
from .row_primitives import PUT, SORT_ORDER, TAKE, as_rows, checked, without_repeats
from .slice_primitives import zeros


def true_positions(masks: Sequence[Value]) -> list[Value]:
    """The flat positions at which each mask holds."""
    flags = [CAST(RESHAPE(mask, shape=(mask.size,)), DstT=dtypes.int32) for mask in masks]
    counts = planner().sizes(PACK(*(SUM(flag, axes=0, keep_dims=False) for flag in flags), axis=0))
    return [SORT_ORDER(flag, k=count, descending=True) for flag, count in zip(flags, counts)]


WHERE = OpDef("Where", lambda x: Spec(dtypes.int64, (None, None if x.shape is None else len(x.shape))))
SELECT_ROWS = OpDef("Select", dtypes={dtypes.bool_}, file_form=FileForm("bool T"))


def where(condition: Any, x: Any = None, y: Any = None, name: str | None = None) -> Tensor:
    """`x` where the condition holds and `y` elsewhere; without them, the coordinates at which it holds, one a row.

    `x` and `y` have one shape. The condition has that shape too, or is a scalar, or a vector that chooses rows.
    """
    if (x is None) != (y is None):
        raise ValueError("where needs both x and y, or neither")
    with name_scope(name, "Where" if x is None else "Select", [condition, x, y]) as scope:
        if x is None:
            return WHERE.build(convert_to_tensor(condition), name=scope)
        return SELECT_ROWS.build(convert_to_tensor(condition), *as_operands(x, y), name=scope)


def where_v2(condition: Any, x: Any = None, y: Any = None, name: str | None = None) -> Tensor:
    """As `where`, but the condition, `x` and `y` broadcast."""
    return where(condition, x, y, name) if x is None or y is None else select(condition, x, y, name)


@WHERE.rewrite
def _rewrite_where(x: Value) -> Value:
    (positions,) = true_positions([CAST(x, DstT=dtypes.bool_)])
    if not (x.size and x.shape):
        return zeros(planner().constant(0, dtypes.int64), (positions.size, len(x.shape)))
    coordinates = (positions // math.prod(x.shape[axis + 1 :]) % n for axis, n in enumerate(x.shape))
    return CAST(PACK(*coordinates, axis=1), DstT=dtypes.int64)


@SELECT_ROWS.shape_rule
def _select_rows_shape(condition: Spec, x: Spec, y: Spec) -> Spec:
    dims = merge(x.shape, y.shape)
    if condition.shape and len(condition.shape) > 1:
        dims = merge(dims, condition.shape)
    elif condition.shape and dims is not None:
        dims = merge(dims, condition.shape + dims[1:])
    return Spec(common_dtype(x, y), dims)


@SELECT_ROWS.gradient
def _select_rows_gradient(op: Operation, grad: Tensor) -> list[Tensor | None]:
    condition, nothing = op.inputs[0], zeros_like(grad)
    return [None, where(condition, grad, nothing), where(condition, nothing, grad)]


@SELECT_ROWS.rewrite
def _rewrite_select_rows(condition: Value, x: Value, y: Value) -> Value:
    return SELECT(RESHAPE(condition, shape=condition.shape + (1,) * (len(x.shape) - len(condition.shape))), x, y)


PARTITION = OpDef("DynamicPartition", file_form=FileForm("T int32"))


def dynamic_partition(data: Any, partitions: Any, num_partitions: int, name: str | None = None) -> list[Tensor]:
    """Deal the slices of `data` into `num_partitions` tensors, each to the one that `partitions` names."""
    with name_scope(name, "DynamicPartition", [data, partitions]) as scope:
        inputs = convert_to_tensor(data), as_indices(partitions)
        return list(PARTITION.build_operation(*inputs, num_partitions=num_partitions, name=scope).outputs)


@PARTITION.shape_rule
def _partition_shape(data: Spec, partitions: Spec, num_partitions: int) -> list[Spec]:
    if num_partitions < 1:
        raise ValueError(f"cannot make {num_partitions} partitions")
    row = row_shape(data, partitions)
    return [Spec(data.dtype, None if row is None else (None, *row))] * num_partitions


@PARTITION.gradient
def _partition_gradient(op: Operation, *grads: Tensor | None) -> Tensor:
    data, partitions = op.inputs
    origins = dynamic_partition(reshape(range_(size(partitions)), shape(partitions)), partitions, len(grads))
    return reshape(dynamic_stitch(origins, with_zeros(grads, op.outputs)), shape(data))


@PARTITION.rewrite
def _rewrite_partition(data: Value, partitions: Value, num_partitions: int) -> list[Value]:
    rows = as_rows(data, partitions.size, row_shape(data, partitions))
    numbers = checked(partitions, num_partitions, "a partition")
    positions = true_positions([EQUAL(numbers, numbers.like(number)) for number in range(num_partitions)])
    return [TAKE(rows, part, axis=0) for part in positions]


STITCH = OpDef("DynamicStitch", file_form=FileForm("int32*N T*N"))


def dynamic_stitch(indices: Sequence[Any], data: Sequence[Any], name: str | None = None) -> Tensor:
    """Interleave tensors: `result[indices[m][i]] = data[m][i]`. Of a repeated index, the last wins."""
    if len(indices) != len(data) or not data:
        raise ValueError(f"dynamic_stitch needs as many indices as data, and some: got {len(indices)} and {len(data)}")
    with name_scope(name, "DynamicStitch", [*indices, *data]) as scope:
        positions = [as_indices(part) for part in indices]
        result = STITCH.build(*positions, *as_operands(*data), name=scope)
        known = [part._static_value for part in positions if part._static_value is not None]
        if len(known) == len(positions) and result.shape and all(part.dtype != object for part in known):
            result.set_shape([max(int(part.max(initial=-1)) for part in known) + 1, *result.shape[1:]])
        return result


def _halves(inputs: Sequence[Any]) -> tuple[Sequence[Any], Sequence[Any]]:
    return inputs[: len(inputs) // 2], inputs[len(inputs) // 2 :]


@STITCH.shape_rule
def _stitch_shape(*inputs: Spec) -> Spec:
    indices, data = _halves(inputs)
    row = functools.reduce(merge, map(row_shape, data, indices))
    return Spec(common_dtype(*data), None if row is None else (None, *row))


@STITCH.gradient
def _stitch_gradient(op: Operation, grad: Tensor) -> list[Tensor | None]:
    """A slice that a later one replaced gets zeros. Stitching the slices' serial numbers tells which those are."""
    indices, _ = _halves(op.inputs)
    starts = itertools.accumulate(map(size, indices[:-1]), initial=constant(0))
    serials = [start + reshape(range_(size(part)), shape(part)) for start, part in zip(starts, indices)]
    winners = dynamic_stitch(indices, serials)
    kept = (
        select(equal(gather(winners, part), serial), cast(part, dtypes.int64), -1)
        for part, serial in zip(indices, serials)
    )
    return [*[None] * len(indices), *(gather_or_zeros(grad, part) for part in kept)]


@STITCH.rewrite
def _rewrite_stitch(*inputs: Value) -> Value:
    indices, data = _halves(inputs)
    row = row_shape(data[0], indices[0])
    joined = CONCAT(*(CAST(RESHAPE(part, shape=(part.size,)), DstT=dtypes.int64) for part in indices), axis=0)
    rows = CONCAT(*(as_rows(part, at.size, row) for part, at in zip(data, indices)), axis=0)
    count = max(planner().sizes(MAX(joined, axes=0, keep_dims=False))[0] + 1, 0)
    return PUT(zeros(rows, (count, *row)), *without_repeats(checked(joined, count), rows, add=False))


LIST_DIFF = OpDef("ListDiff", file_form=FileForm(out_idx=dtypes.int32))

# Whether each element of one vector is in another.
IS_IN = OpDef("IsIn", lambda x, y: Spec(dtypes.bool_, x.shape), file_form=Unshared.PLAN_ONLY)
IS_IN.decomposition(
    lambda x, y: SUM(CAST(EQUAL(EXPAND_DIMS(x, axis=1), y), DstT=dtypes.int32), axes=1, keep_dims=False) > 0
)


class ListDiff(NamedTuple):
    out: Tensor
    idx: Tensor


def setdiff1d(x: Any, y: Any, index_dtype: Any = dtypes.int32, name: str | None = None) -> ListDiff:
    """The elements of the vector `x` that are not in `y`, in order, and their positions in `x`."""
    return ListDiff(*LIST_DIFF.build_operation(*as_operands(x, y), out_idx=as_dtype(index_dtype), name=name).outputs)


LIST_DIFF.gradient(lambda op, grad, _: unsorted_segment_sum(grad, op.outputs[1], size(op.inputs[0])))


@LIST_DIFF.shape_rule
def _list_diff_shape(x: Spec, y: Spec, out_idx: DType) -> list[Spec]:
    with_rank(x, 1, "x")
    with_rank(y, 1, "y")
    return [Spec(common_dtype(x, y), (None,)), Spec(out_idx, (None,))]


@LIST_DIFF.rewrite
def _rewrite_list_diff(x: Value, y: Value, out_idx: DType) -> list[Value]:
    positions = true_positions([~IS_IN(x, y)])[0] if y.size else IOTA(size=x.size, dtype=dtypes.int32)
    return [TAKE(x, positions, axis=0), CAST(positions, DstT=out_idx)]
