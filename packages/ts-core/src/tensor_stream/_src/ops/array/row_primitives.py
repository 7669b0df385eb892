"""The primitives beneath sorting, gathering and scattering. They appear in plans only, and their indices are int32."""

from ...graph import dtypes
from ...graph.tensor import Spec
from ...ir.file_form import Unshared
from ...ir.nodes import Value
from ...ir.op_def import OpDef
from ...ir.sizes import current
from ..basic.casts import CAST
from ..basic.logic import NOT_EQUAL, SELECT
from ..basic.reductions import require
from ..basic.shapes import BROADCAST_TO, RESHAPE
from .concatenation import CONCAT
from .slice_primitives import CROP, along, zeros

# Along the last axis, the positions of the `k` least elements in order, or of the greatest if `descending`. Equal
# elements keep their order, and NaN is greater than everything.
SORT_ORDER = OpDef(
    "SortOrder", lambda x, k, descending: Spec(dtypes.int32, (*x.shape[:-1], k)), file_form=Unshared.PLAN_ONLY
)

# The slices of `x` along an axis that a vector of indices names. They are all in range.
TAKE = OpDef(
    "Take",
    lambda x, indices, axis: Spec(x.dtype, (*x.shape[:axis], indices.size, *x.shape[axis + 1 :])),
    file_form=Unshared.PLAN_ONLY,
)

# `x`, with `rows[i]` in place of `x[indices[i]]`. A negative index is skipped, and no other one is repeated.
PUT = OpDef("Put", file_form=Unshared.PLAN_ONLY)
PUT.rewrite(lambda x, indices, rows: None if rows.size else x)

# For rows with sorted keys: at the last row of each run of equal keys, the run's sum, taken in order. Elsewhere zero.
RUN_SUMS = OpDef("RunSums", file_form=Unshared.PLAN_ONLY)


def checked(indices: Value, size: int, what: str = "an index", skip_negative: bool = False) -> Value:
    """Indices as an int32 vector. One out of range refuses the run, and until then is replaced by a safe one."""
    indices = CAST(indices, DstT=dtypes.int64)
    in_range = (indices >= 0) & (indices < size)
    require(
        indices < size if skip_negative else in_range,
        lambda: f"{what} is outside the range [0, {current(size)})",
        indices,
    )
    if indices.size and not size and not skip_negative:
        raise ValueError(f"{what} cannot refer to a dimension of size 0")
    safe = SELECT(in_range, indices, indices.like(-1 if skip_negative else 0))
    return RESHAPE(CAST(safe, DstT=dtypes.int32), shape=(indices.size,))


def as_rows(x: Value, count: int, row_shape: tuple[int, ...]) -> Value:
    return RESHAPE(x, shape=(count, *row_shape))


def without_repeats(indices: Value, rows: Value, add: bool) -> tuple[Value, Value]:
    """As many indices and rows, but fit for Put: the rows of a repeated index are added, or the last one wins."""
    if not rows.size:
        return indices, rows
    order = SORT_ORDER(indices, k=indices.size, descending=False)
    indices, rows = TAKE(indices, order, axis=0), TAKE(rows, order, axis=0)
    following = CROP(indices, **along(indices.shape, 0, indices.size - 1, 1))
    is_last = NOT_EQUAL(indices, CONCAT(following, BROADCAST_TO(indices.like(-1), shape=(1,)), axis=0))
    return SELECT(is_last, indices, indices.like(-1)), RUN_SUMS(rows, indices) if add else rows


# `count` rows, of which row `r` is the sum, in order, of the `rows[i]` whose `ids[i]` is `r`. Negative ids are skipped.
SEGMENT_SUMS = OpDef(
    "SegmentSums", lambda rows, ids, count: Spec(rows.dtype, (count, *rows.shape[1:])), file_form=Unshared.PLAN_ONLY
)
SEGMENT_SUMS.rewrite(lambda rows, ids, count: None if rows.size else zeros(rows, (count, *rows.shape[1:])))


@SEGMENT_SUMS.decomposition
def _decompose_segment_sums(rows: Value, ids: Value, count: int) -> Value:
    return PUT(zeros(rows, (count, *rows.shape[1:])), *without_repeats(ids, rows, add=True))
