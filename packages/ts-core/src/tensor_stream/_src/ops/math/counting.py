"""Distinct values, and how often values occur."""

from typing import Any, NamedTuple

from ...graph import dtypes
from ...graph.dtypes import DType, as_dtype
from ...graph.scopes import name_scope
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm
from ...ir.nodes import Value, planner
from ...ir.op_def import OpDef
from ..array.concatenation import stack
from ..array.cumulative import CUMSUM
from ..array.gather_nd import scatter_nd
from ..array.gathering import unsorted_segment_sum
from ..array.row_primitives import PUT, SORT_ORDER, TAKE
from ..array.selecting import true_positions
from ..array.slice_primitives import zeros
from ..basic.arithmetic import floor, maximum, minimum
from ..basic.assertions import ASSERT
from ..basic.casts import CAST, cast
from ..basic.filling import IOTA, ones_like
from ..basic.logic import NOT_EQUAL, SELECT, select
from ..basic.reductions import reduce_max
from ..basic.shape_rules import with_rank
from ..basic.shapes import reshape, size, squeeze
from ..basic.sources import as_indices, as_operands, convert_to_tensor
from ..basic.stand_ins import IDENTITY_N
from .clipping import clip_by_value

UNIQUE = OpDef("Unique", file_form=FileForm(out_idx=dtypes.int32))


class Unique(NamedTuple):
    y: Tensor
    idx: Tensor


class UniqueWithCounts(NamedTuple):
    y: Tensor
    idx: Tensor
    count: Tensor  # type: ignore[assignment]


def unique(x: Any, out_idx: Any = dtypes.int32, name: str | None = None) -> Unique:
    """The distinct elements `y` of a vector, in the order that they first occur, and every element's place in `y`."""
    return Unique(*UNIQUE.build_operation(convert_to_tensor(x), out_idx=as_dtype(out_idx), name=name).outputs)


def unique_with_counts(x: Any, out_idx: Any = dtypes.int32, name: str | None = None) -> UniqueWithCounts:
    """What `unique` gives, and how often each distinct element occurs."""
    with name_scope(name, "UniqueWithCounts", [x]) as scope:
        y, places = unique(x, out_idx)
        counts = unsorted_segment_sum(ones_like(places), places, size(y))
        return UniqueWithCounts(*IDENTITY_N.build_operation(y, places, counts, name=scope).outputs)


@UNIQUE.shape_rule
def _unique_shape(x: Spec, out_idx: DType) -> list[Spec]:
    return [Spec(x.dtype, (None,)), Spec(out_idx, with_rank(x, 1, "x"))]


def _numbered(flags: Value) -> Value:
    return CUMSUM(CAST(flags, DstT=dtypes.int32), axis=0) - 1


def _first_occurrences(x: Value) -> list[Value]:
    """Where each element first occurs, and whether that is here. Sorting puts it at the start of a run of equals."""
    order, steps = SORT_ORDER(x, k=x.size, descending=False), IOTA(size=x.size, dtype=dtypes.int32)
    previous = TAKE(order, SELECT(steps > 0, steps - 1, steps), axis=0)
    begins = NOT_EQUAL(TAKE(x, order, axis=0), TAKE(x, previous, axis=0)) | (steps < 1)
    runs = _numbered(begins)
    beginnings = PUT(zeros(order, order.shape), SELECT(begins, runs, runs.like(-1)), order)
    firsts = PUT(zeros(order, order.shape), order, TAKE(beginnings, runs, axis=0))
    return [firsts, firsts >= steps]


@UNIQUE.rewrite
def _rewrite_unique(x: Value, out_idx: DType) -> list[Value]:
    firsts, is_first = planner().once(lambda: _first_occurrences(x))
    (distinct,) = true_positions([is_first])
    return [TAKE(x, distinct, axis=0), CAST(TAKE(_numbered(is_first), firsts, axis=0), DstT=out_idx)]


def bincount(
    arr: Any, weights: Any = None, minlength: Any = None, maxlength: Any = None, dtype: Any = dtypes.int32
) -> Tensor:
    """How often each of 0, 1, 2... occurs, or the sum of its `weights`. Values from `maxlength` on are left out."""
    with name_scope("bincount", values=[arr, weights]):
        values = cast(as_indices(arr), dtypes.int32)
        length = maximum(reduce_max(values) + 1, 0 if minlength is None else minlength)
        length = length if maxlength is None else minimum(length, maxlength)
        check = ASSERT.build_operation(values >= 0, problem="negative values cannot be counted")
        with values.graph.control_dependencies([check]):
            weights = ones_like(values, dtype) if weights is None else weights
            return unsorted_segment_sum(weights, select(values < length, values, -1), length)


def histogram_fixed_width(
    values: Any, value_range: Any, nbins: Any = 100, dtype: Any = dtypes.int32, name: str | None = None
) -> Tensor:
    """How many values fall in each of `nbins` equal parts of `value_range`. Those beyond it count at its ends."""
    with name_scope(name, "histogram_fixed_width", [values, value_range, nbins]) as scope:
        bins = histogram_fixed_width_bins(values, value_range, nbins)
        return unsorted_segment_sum(ones_like(bins, dtype), bins, nbins, scope)


def histogram_fixed_width_bins(
    values: Any, value_range: Any, nbins: Any = 100, dtype: Any = dtypes.int32, name: str | None = None
) -> Tensor:
    """The bin of `histogram_fixed_width` in which each value falls. As in TensorFlow, it is always int32."""
    with name_scope(name, "histogram_fixed_width_bins", [values, value_range, nbins]):
        values, ends = (cast(x, dtypes.at_least_float32(x.dtype)) for x in as_operands(values, value_range))
        count = cast(nbins, values.dtype if values.dtype.is_floating else dtypes.float64)
        check = ASSERT.build_operation(ends[0] < ends[1], problem="value_range must go from less to more")
        with values.graph.control_dependencies([check]):
            bins = floor(cast(values - ends[0], count.dtype) * count / cast(ends[1] - ends[0], count.dtype))
            return cast(clip_by_value(bins, 0, count - 1), dtypes.int32)


def confusion_matrix(
    labels: Any,
    predictions: Any,
    num_classes: Any = None,
    dtype: Any = dtypes.int32,
    name: str | None = None,
    weights: Any = None,
) -> Tensor:
    """At `[i, j]`, how many examples of label `i` were predicted as `j`, or the sum of their weights."""
    with name_scope(name, "confusion_matrix", [labels, predictions, num_classes, weights]):
        pairs = reshape(stack([squeeze(cast(x, dtypes.int64)) for x in (labels, predictions)], -1), [-1, 2])
        count = reduce_max(pairs) + 1 if num_classes is None else num_classes
        weights = ones_like(pairs[:, 0], dtype) if weights is None else cast(weights, dtype)
        return scatter_nd(pairs, weights, [count, count])
