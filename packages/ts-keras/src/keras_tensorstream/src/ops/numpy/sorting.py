"""Sorting, searching and order statistics."""

import math
from typing import Any

import numpy as np

import tensor_stream as tf

from ...conversion import as_float, cast, convert_to_tensor, promote, widened
from ...conversion import shape as shape_of
from ...eager import call
from ...host import on_host
from ...tensor import Tensor
from . import arithmetic, reductions
from .indexing import take, take_along_axis
from .logic import equal, isnan, where
from .shaping import expand_dims, flat_unless_axis, moveaxis, ravel, reshape


def argsort(x: Any, axis: int | None = -1) -> Any:
    [x] = promote(x, at_least=int)
    return call(tf.argsort, *flat_unless_axis(x, axis if x.ndim else None), stable=True)


def sort(x: Any, axis: int | None = -1) -> Any:
    return take_along_axis(x, argsort(x, axis), axis)


def searchsorted(sorted_sequence: Any, values: Any, side: str = "left") -> Tensor:
    sequence, values = promote(sorted_sequence, values, at_least=int)
    if sequence.ndim != 1:
        raise ValueError(f"`searchsorted` only supports 1-D sorted sequences, not one of shape {sequence.shape}")
    return reshape(call(tf.searchsorted, sequence, ravel(values), side), shape_of(values))


def digitize(x: Any, bins: Any) -> Any:
    bins = convert_to_tensor(bins)
    rising = searchsorted(bins, x, "right")
    if bins.shape[0] == 0:
        return rising
    return where(bins[0] > bins[-1], shape_of(bins)[0] - searchsorted(bins[::-1], x, "right"), rising)


def isin(x1: Any, x2: Any, assume_unique: bool = False, invert: bool = False) -> Tensor:
    is_found = reductions.any(equal(expand_dims(x1, -1), ravel(x2)), -1)
    return ~is_found if invert else is_found


def quantile(x: Any, q: Any, axis: Any = None, method: str = "linear", keepdims: bool = False) -> Tensor:
    x, q = as_float(x), widened(q)
    axes, sizes = reductions.axes_of(x, axis), shape_of(x)
    count, kept = math.prod(sizes[at] for at in axes), [size for at, size in enumerate(sizes) if at not in axes]
    ordered = sort(reshape(moveaxis(widened(x), axes, range(len(axes))), [count, *kept]), 0)
    position = q * (count - 1)
    low, high = arithmetic.floor(position), arithmetic.ceil(position)
    choices = {"lower": low, "higher": high, "nearest": arithmetic.round(position)}
    if method in choices:
        result = take(ordered, choices[method], 0)
    elif method in ("linear", "midpoint"):
        weight = 0.5 if method == "midpoint" else expand_dims(position - low, range(q.ndim, q.ndim + len(kept)))
        below, above = take(ordered, low, 0), take(ordered, high, 0)
        result = where(below == above, below, below * (1 - weight) + above * weight)
    else:
        raise ValueError(f"`method` must be linear, lower, higher, midpoint or nearest, not {method!r}")
    result = where(isnan(ordered[-1]), math.nan, result)
    return cast(expand_dims(result, [q.ndim + at for at in axes if keepdims]), x.dtype)


def percentile(x: Any, q: Any, axis: Any = None, method: str = "linear", keepdims: bool = False) -> Tensor:
    return quantile(x, widened(q) / 100, axis, method, keepdims)


def median(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    return quantile(x, 0.5, axis, "midpoint", keepdims)


def _unique(x: Any, axis: int | None, size: int | None, fill_value: Any) -> list[Any]:
    values, index, inverse, counts = np.unique(x, True, True, True, axis, equal_nan=False)
    if size is not None:

        def fitted(array: Any, axis: int, fill: Any) -> Any:
            widths = [(0, size * (at == axis % array.ndim)) for at in range(array.ndim)]
            return np.pad(array, widths, constant_values=fill).take(range(size), axis)

        values, index, counts = fitted(values, axis or 0, fill_value or 0), fitted(index, 0, 1), fitted(counts, 0, 0)
    return [values, index, inverse.reshape(x.shape if axis is None else -1), counts]


def unique(
    x: Any,
    sorted: bool = True,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    size: int | None = None,
    fill_value: Any = None,
) -> Any:
    x = convert_to_tensor(x)
    sizes = [size] if axis is None else [size if at == axis % x.ndim else each for at, each in enumerate(x.shape)]
    specs = [(x.dtype, sizes), ("int32", [size]), ("int32", x.shape if axis is None else [x.shape[axis]])]
    values, *others = on_host(_unique, [x], [*specs, ("int32", [size])], axis=axis, size=size, fill_value=fill_value)
    wanted = [each for each, is_wanted in zip(others, (return_index, return_inverse, return_counts)) if is_wanted]
    return (values, *wanted) if wanted else values
