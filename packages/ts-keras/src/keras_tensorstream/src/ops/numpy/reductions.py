"""Reductions and running totals."""

import builtins
import math
from collections.abc import Callable
from typing import Any

from keras.src.backend.common.backend_utils import canonicalize_axes

import tensor_stream as tf

from ...conversion import as_float, as_size, as_sizes, cast, convert_to_tensor, promote, result_type, widened
from ...conversion import shape as shape_of
from ...eager import call
from ...tensor import Tensor
from .arithmetic import maximum, minimum, sqrt, square
from .creation import ones_like
from .indexing import diagonal
from .shaping import along, expand_dims, flat_unless_axis, moveaxis, ravel, reshape


def axes_of(x: Tensor, axis: Any) -> list[int]:
    return list(range(x.ndim) if axis is None else canonicalize_axes(as_sizes(axis), x.ndim))


def _reduce(function: Callable[..., Any], x: Tensor, axis: Any, keepdims: bool) -> Tensor:
    result: Tensor = call(function, x, axes_of(x, axis), keepdims=bool(keepdims))
    return result


def _accumulable(x: Any) -> Tensor:
    """Bools and short integers are added up in 32 bits."""
    tensor = convert_to_tensor(x)
    if tensor.kind == "f" or tensor.dtype.itemsize >= 4:
        return tensor
    return cast(tensor, "uint32" if tensor.kind == "u" else "int32")


def sum(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    return _reduce(tf.reduce_sum, _accumulable(x), axis, keepdims)


def prod(x: Any, axis: Any = None, keepdims: bool = False, dtype: Any = None) -> Tensor:
    return convert_to_tensor(_reduce(tf.reduce_prod, _accumulable(convert_to_tensor(x, dtype)), axis, keepdims), dtype)


def mean(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    return cast(_reduce(tf.reduce_mean, widened(x), axis, keepdims), result_type(convert_to_tensor(x), float))


def all(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    return _reduce(tf.math.reduce_all, cast(x, "bool"), axis, keepdims)


def any(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    return _reduce(tf.math.reduce_any, cast(x, "bool"), axis, keepdims)


def _extreme(function: Callable[..., Any], join: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def reduce(x: Any, axis: Any = None, keepdims: bool = False, initial: Any = None) -> Tensor:
        x = convert_to_tensor(x)
        if initial is None and builtins.any(x.shape[each] == 0 for each in axes_of(x, axis)):
            raise ValueError(f"Cannot compute the extreme of an empty tensor of shape {x.shape} without `initial`")
        result = _reduce(function, promote(x, at_least=int)[0], axis, keepdims)
        return cast(result if initial is None else join(result, cast(initial, result.dtype)), x.dtype)

    return reduce


max, min = _extreme(tf.reduce_max, maximum), _extreme(tf.reduce_min, minimum)


def _position(function: Callable[..., Any]) -> Callable[..., Tensor]:
    def find(x: Any, axis: int | None = None, keepdims: bool = False) -> Tensor:
        [x] = promote(x, at_least=int)
        positions = call(function, *flat_unless_axis(x, axis), output_type="int32")
        return expand_dims(positions, axes_of(x, axis) if keepdims else [])

    return find


argmax, argmin = _position(tf.argmax), _position(tf.argmin)


def ptp(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    return max(x, axis, keepdims) - min(x, axis, keepdims)


def var(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    wide = widened(x)
    return cast(mean(square(wide - mean(wide, axis, True)), axis, keepdims), result_type(convert_to_tensor(x), float))


def std(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    return cast(sqrt(var(widened(x), axis, keepdims)), result_type(convert_to_tensor(x), float))


def average(x: Any, axis: Any = None, weights: Any = None) -> Tensor:
    if weights is None:
        return mean(x, axis)
    x, weights = promote(x, weights, at_least=float)
    if weights.ndim != x.ndim:
        if axis is None or weights.ndim != len(axes := axes_of(x, axis)):
            raise ValueError(f"weights of shape {weights.shape} need as many axes of `x`, whose shape is {x.shape}")
        weights = moveaxis(expand_dims(weights, range(weights.ndim, x.ndim)), range(len(axes)), axes)
    return sum(x * weights, axis) / sum(ones_like(x) * weights, axis)


def count_nonzero(x: Any, axis: Any = None) -> Tensor:
    return sum(cast(x, "bool"), axis)


def trace(x: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    return sum(diagonal(x, offset, axis1, axis2), -1)


def _running(function: Callable[..., Any]) -> Callable[..., Any]:
    def accumulate(x: Any, axis: int | None = None, dtype: Any = None) -> Any:
        return call(function, *flat_unless_axis(promote(convert_to_tensor(x, dtype), at_least=int)[0], axis))

    return accumulate


cumsum, cumprod = _running(tf.cumsum), _running(tf.cumprod)


def diff(a: Any, n: int = 1, axis: int = -1) -> Tensor:
    if n < 0:
        raise ValueError(f"Order `n` must be non-negative. Received: n={n}")
    x = convert_to_tensor(a)
    for _ in range(n):
        x = along(x, axis, slice(1, None)) - along(x, axis, slice(-1))
    return x


def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Tensor:
    y = moveaxis(as_float(y), axis, -1)
    if x is not None:
        x = as_float(x)
        dx = diff(x if x.ndim == 1 else moveaxis(x, axis, -1))
    return sum((y[..., 1:] + y[..., :-1]) * dx / 2, -1)


def bincount(x: Any, weights: Any = None, minlength: int = 0, sparse: bool = False) -> Tensor:
    x = convert_to_tensor(x, "int32", sparse=sparse)
    weights = ones_like(x) if weights is None else convert_to_tensor(weights)
    length, batch = as_size(maximum(max(x, initial=-1) + 1, minlength)), shape_of(x)[:-1]
    rows = math.prod(batch)
    starts = reshape(call(tf.range, rows) * length, [*batch, 1])
    ids = call(tf.where_v2, x < 0, x, x + starts)  # a negative id is skipped
    counts = call(tf.unsorted_segment_sum, ravel(promote(weights, at_least=int)[0]), ravel(ids), rows * length)
    return cast(reshape(counts, [*batch, length]), weights.dtype)
