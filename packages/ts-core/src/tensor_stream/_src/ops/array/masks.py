"""Making masks out of indices and lengths, and applying them."""

from typing import Any

from ...graph import dtypes
from ...graph.dtypes import as_dtype
from ...graph.scopes import name_scope
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm
from ...ir.nodes import Value
from ...ir.op_def import OpDef, no_gradient
from ..basic.arithmetic import maximum
from ..basic.casts import CAST, cast
from ..basic.filling import IOTA
from ..basic.logic import EQUAL, SELECT
from ..basic.reductions import reduce_max
from ..basic.shape_rules import as_sizes, axis_of, common_dtype, with_rank
from ..basic.shapes import EXPAND_DIMS, RESHAPE, expand_dims, reshape, shape, size
from ..basic.sources import as_indices, constant, convert_to_tensor
from .concatenation import concat
from .gathering import gather
from .ranges import range_
from .selecting import where

ONE_HOT = OpDef("OneHot", dtypes=dtypes.INTEGERS, known={1: "depth"}, file_form=FileForm("TI int32 T", axis=-1))
ONE_HOT.gradient(no_gradient)


def one_hot(
    indices: Any,
    depth: Any,
    on_value: Any = None,
    off_value: Any = None,
    axis: int | None = None,
    dtype: Any = None,
    name: str | None = None,
) -> Tensor:
    """A new axis of size `depth`, by default the last, with `on_value` (1) at each index and `off_value` (0) elsewhere.

    An index that is out of range turns nothing on.
    """
    with name_scope(name, "one_hot", [indices, depth, on_value, off_value]) as scope:
        on, off = (None if x is None else convert_to_tensor(x, dtype_hint=dtype) for x in (on_value, off_value))
        given = [value.dtype for value in (on, off) if value is not None]
        dtype = next(iter(given), dtypes.float32) if dtype is None else as_dtype(dtype)
        if any(other is not dtype for other in given):
            raise TypeError(f"on_value and off_value must be {dtype.name}, not {' and '.join(t.name for t in given)}")
        on = constant(dtype.as_numpy_dtype(1), dtype) if on is None else on
        off = constant(dtype.as_numpy_dtype(0), dtype) if off is None else off
        axis = -1 if axis is None else int(axis)
        return ONE_HOT.build(as_indices(indices), as_indices(depth), on, off, axis=axis, name=scope)


@ONE_HOT.shape_rule
def _one_hot_shape(indices: Spec, on: Spec, off: Spec, depth: Any, axis: int) -> Spec:
    with_rank(on, 0, "on_value")
    with_rank(off, 0, "off_value")
    if indices.shape is None:
        return Spec(common_dtype(on, off), None)
    at = axis_of(axis, len(indices.shape) + 1)
    return Spec(common_dtype(on, off), as_sizes((*indices.shape[:at], depth, *indices.shape[at:])))


@ONE_HOT.decomposition
def _decompose_one_hot(indices: Value, on: Value, off: Value, depth: int, axis: int) -> Value:
    indices = EXPAND_DIMS(CAST(indices, DstT=dtypes.int32) if indices.dtype.size < 4 else indices, axis=axis)
    after = len(indices.shape) - 1 - axis_of(axis, len(indices.shape))
    return SELECT(
        EQUAL(indices, RESHAPE(IOTA(size=depth, dtype=indices.dtype), shape=(depth,) + (1,) * after)), on, off
    )


def sequence_mask(lengths: Any, maxlen: Any = None, dtype: Any = dtypes.bool_, name: str | None = None) -> Tensor:
    """A new last axis of size `maxlen`, by default the greatest length, that is true at the positions below each."""
    with name_scope(name, "SequenceMask", [lengths, maxlen]):
        lengths = convert_to_tensor(lengths)
        maxlen = maximum(reduce_max(lengths), 0) if maxlen is None else convert_to_tensor(maxlen)
        with_rank(maxlen._spec, 0, "maxlen")
        return cast(range_(maxlen) < cast(expand_dims(lengths, -1), maxlen.dtype), dtype)


def boolean_mask(tensor: Any, mask: Any, name: str | None = "boolean_mask", axis: int | None = None) -> Tensor:
    """The slices of `tensor` where `mask` holds. The mask covers the dimensions from `axis` on, which become one."""
    with name_scope(name, "boolean_mask", [tensor, mask]):
        tensor, mask = convert_to_tensor(tensor), convert_to_tensor(mask)
        if not mask.shape.ndims:
            raise ValueError(f"the mask needs a known rank of at least 1, but its shape is {mask.shape}")
        first = axis_of(axis, len(tensor.shape)) if axis is not None and axis < 0 else axis or 0
        end = first + mask.shape.ndims
        tensor.shape[first:end].merge_with(mask.shape)
        flat = reshape(tensor, concat([shape(tensor)[:first], [size(mask)], shape(tensor)[end:]], 0))
        return gather(flat, reshape(where(reshape(mask, [-1])), [-1]), axis=first)
