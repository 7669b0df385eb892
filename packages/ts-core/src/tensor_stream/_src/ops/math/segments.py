"""Reductions over the rows that have the same id."""

import math
from collections.abc import Callable
from typing import Any

from ...graph import dtypes
from ...graph.operation import Operation
from ...graph.scopes import name_scope
from ...graph.tensor import Tensor
from ...ir.nodes import Value
from ...ir.op_def import OpDef
from ..array.concatenation import concat
from ..array.gathering import SEGMENT_SUM, gather_or_zeros, row_shape, unsorted_segment_sum
from ..array.row_primitives import PUT, SORT_ORDER, TAKE, checked, without_repeats
from ..basic.arithmetic import maximum, sqrt
from ..basic.assertions import ASSERT
from ..basic.casts import cast
from ..basic.control import identity
from ..basic.filling import IOTA, ones_like
from ..basic.logic import equal, select
from ..basic.reductions import reduce_max
from ..basic.shape_rules import with_rank
from ..basic.shapes import BROADCAST_TO, RESHAPE
from ..basic.sources import as_indices, convert_to_tensor
from .truncation import truncatediv


def _counts(data: Tensor, ids: Any, num_segments: Any) -> Tensor:
    """For each element of the result, how many rows went into it."""
    return unsorted_segment_sum(ones_like(data), ids, num_segments)


def unsorted_segment_mean(data: Any, segment_ids: Any, num_segments: Any, name: str | None = None) -> Tensor:
    """Row `i` of the result is the mean of the slices of `data` whose id is `i`, or 0 if there are none."""
    with name_scope(name, "UnsortedSegmentMean", [data, segment_ids]):
        inputs = convert_to_tensor(data), as_indices(segment_ids), num_segments
        return unsorted_segment_sum(*inputs) / maximum(_counts(*inputs), 1)


def unsorted_segment_sqrt_n(data: Any, segment_ids: Any, num_segments: Any, name: str | None = None) -> Tensor:
    """`unsorted_segment_sum`, divided by the root of the number of slices in each segment."""
    with name_scope(name, "UnsortedSegmentSqrtN", [data, segment_ids]):
        inputs = convert_to_tensor(data), as_indices(segment_ids), num_segments
        return unsorted_segment_sum(*inputs) / sqrt(maximum(_counts(*inputs), 1))


def _extreme(op_type: str, is_least: bool) -> OpDef:
    definition = OpDef(
        op_type, SEGMENT_SUM._infer, dtypes=dtypes.NUMBERS, known={2: "num_segments"}, file_form=SEGMENT_SUM.file_form
    )

    @definition.gradient
    def gradient(op: Operation, grad: Tensor) -> Tensor:
        """Elements that tie share the gradient."""
        data, ids, count = op.inputs
        winners = cast(equal(data, gather_or_zeros(op.outputs[0], ids)), data.dtype)
        return winners * gather_or_zeros(grad / maximum(unsorted_segment_sum(winners, ids, count), 1), ids)

    @definition.rewrite
    def rewrite(data: Value, ids: Value, num_segments: int) -> Value:
        """Each element is written to its place in the result, in an order that puts the extreme last."""
        row = row_shape(data, ids)
        width, ids = math.prod(row), checked(ids, num_segments, "a segment id", skip_negative=True)
        places = RESHAPE(ids, shape=(ids.size, 1)) * width + IOTA(size=width, dtype=dtypes.int32)
        places, data = (RESHAPE(x, shape=(data.size,)) for x in (places, data))
        order = SORT_ORDER(data, k=data.size, descending=is_least)
        nothing = BROADCAST_TO(data.like(data.dtype.max if is_least else data.dtype.min), shape=(num_segments * width,))
        writes = without_repeats(TAKE(places, order, axis=0), TAKE(data, order, axis=0), add=False)
        return RESHAPE(PUT(nothing, *writes), shape=(num_segments, *row))

    return definition


SEGMENT_MAX = _extreme("UnsortedSegmentMax", is_least=False)
SEGMENT_MIN = _extreme("UnsortedSegmentMin", is_least=True)


def unsorted_segment_max(data: Any, segment_ids: Any, num_segments: Any, name: str | None = None) -> Tensor:
    """The greatest elements of each segment. An empty one gets the dtype's least number."""
    with name_scope(name, "UnsortedSegmentMax", [data, segment_ids]) as scope:
        return SEGMENT_MAX.build(convert_to_tensor(data), as_indices(segment_ids), as_indices(num_segments), name=scope)


def unsorted_segment_min(data: Any, segment_ids: Any, num_segments: Any, name: str | None = None) -> Tensor:
    """The least elements of each segment. An empty one gets the dtype's greatest number."""
    with name_scope(name, "UnsortedSegmentMin", [data, segment_ids]) as scope:
        return SEGMENT_MIN.build(convert_to_tensor(data), as_indices(segment_ids), as_indices(num_segments), name=scope)


def _sorted(reduce: Callable[..., Tensor], data: Any, segment_ids: Any, name: str) -> Tensor:
    with name_scope(name, values=[data, segment_ids]) as scope:
        data, ids = convert_to_tensor(data), as_indices(segment_ids)
        with_rank(ids._spec, 1, "segment_ids")
        in_order = concat([[0], ids], 0)[:-1] <= ids
        check = ASSERT.build_operation(in_order, problem="the segment ids must be sorted, and not negative")
        with data.graph.control_dependencies([check]):
            return identity(reduce(data, ids, maximum(reduce_max(ids), -1) + 1), scope)


def _or_zero(extreme: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda *inputs: select(_counts(*inputs) > 0, extreme(*inputs), 0)


def _mean(data: Tensor, ids: Tensor, num_segments: Tensor) -> Tensor:
    total, count = unsorted_segment_sum(data, ids, num_segments), maximum(_counts(data, ids, num_segments), 1)
    return truncatediv(total, count) if total.dtype.is_integer else total / count


def segment_sum(data: Any, segment_ids: Any, name: str | None = None) -> Tensor:
    """Row `i` of the result is the sum of the rows of `data` whose id is `i`. The ids are sorted."""
    return _sorted(unsorted_segment_sum, data, segment_ids, name or "SegmentSum")


def segment_mean(data: Any, segment_ids: Any, name: str | None = None) -> Tensor:
    """As `segment_sum`, but the mean. An empty segment gets 0."""
    return _sorted(_mean, data, segment_ids, name or "SegmentMean")


def segment_max(data: Any, segment_ids: Any, name: str | None = None) -> Tensor:
    """As `segment_sum`, but the greatest elements. An empty segment gets 0."""
    return _sorted(_or_zero(unsorted_segment_max), data, segment_ids, name or "SegmentMax")


def segment_min(data: Any, segment_ids: Any, name: str | None = None) -> Tensor:
    """As `segment_sum`, but the least elements. An empty segment gets 0."""
    return _sorted(_or_zero(unsorted_segment_min), data, segment_ids, name or "SegmentMin")
