"""Reductions that are made of other reductions."""

from typing import Any

from ...graph import dtypes
from ...graph.scopes import name_scope
from ...graph.tensor import Tensor
from ..basic.arithmetic import exp, log, sqrt, square
from ..basic.casts import cast
from ..basic.control import stop_gradient
from ..basic.filling import zeros
from ..basic.logic import equal, not_equal, select
from ..basic.reductions import reduce_max, reduce_mean, reduce_sum
from ..basic.shape_rules import either
from ..basic.sources import convert_to_tensor
from .nonfinite import is_finite
from .norms import root_of_squares


def reduce_logsumexp(
    input_tensor: Any,
    axis: Any = None,
    keepdims: bool | None = None,
    name: str | None = None,
    reduction_indices: Any = None,
    keep_dims: bool | None = None,
) -> Tensor:
    """`log(reduce_sum(exp(x), axis))`, without overflow or underflow."""
    with name_scope(name, "ReduceLogSumExp", [input_tensor]) as scope:
        x, axis = convert_to_tensor(input_tensor), either(axis=axis, reduction_indices=reduction_indices)
        peak = reduce_max(x, axis, keepdims=True)
        peak = stop_gradient(select(is_finite(peak), peak, 0))
        result = log(reduce_sum(exp(x - peak), axis, keepdims=True)) + peak
        return reduce_sum(result, axis, keepdims, scope, keep_dims=keep_dims)  # which only drops the axes


def count_nonzero(
    input_tensor: Any = None,
    axis: Any = None,
    keepdims: bool | None = None,
    dtype: Any = dtypes.int64,
    name: str | None = None,
    reduction_indices: Any = None,
    keep_dims: bool | None = None,
    input: Any = None,
) -> Tensor:
    """How many elements along `axis` are not zero, false or the empty string."""
    with name_scope(name, "count_nonzero", [input_tensor, input]):
        x = convert_to_tensor(either(input_tensor=input_tensor, input=input))
        flags = cast(not_equal(x, zeros([], x.dtype)), dtypes.int64)
        return cast(reduce_sum(flags, axis, keepdims, None, reduction_indices, keep_dims), dtype)


def reduce_variance(input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None) -> Tensor:
    """The mean squared distance from the mean along `axis`."""
    with name_scope(name, "reduce_variance", [input_tensor]):
        x = convert_to_tensor(input_tensor)
        if not x.dtype.is_floating:
            raise TypeError(f"a variance needs floats, but '{x.name}' is {x.dtype.name}")
        return reduce_mean(square(x - reduce_mean(x, axis, keepdims=True)), axis, keepdims)


def reduce_std(input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None) -> Tensor:
    """The standard deviation along `axis`: the root of `reduce_variance`."""
    with name_scope(name, "reduce_std", [input_tensor]):
        return sqrt(reduce_variance(input_tensor, axis, keepdims))


def reduce_euclidean_norm(
    input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """The root of the sum of the squares along `axis`."""
    with name_scope(name, "EuclideanNorm", [input_tensor]) as scope:
        return root_of_squares(reduce_sum(square(input_tensor), axis, keepdims), scope)


def zero_fraction(value: Any, name: str | None = None) -> Tensor:
    """The share of the elements that are zero, as a float32. It is NaN if there are none."""
    with name_scope(name, "zero_fraction", [value]):
        value = convert_to_tensor(value)
        return reduce_mean(cast(equal(value, zeros([], value.dtype)), dtypes.float32), name="fraction")
