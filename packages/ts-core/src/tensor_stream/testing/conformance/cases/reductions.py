"""Reductions and running totals."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ....backend import Array, DType, dtypes
from ..case import EXACT, SUM, Case, Tolerance, direct
from ..inputs import FLOATS, NUMBERS, between, ordinary

Ints = tuple[int, ...]
nan, inf = np.nan, np.inf

AXES = [
    ((3, 4, 5), (0, 1, 2), False),
    ((3, 4, 5), (0, 2), True),
    ((3, 4, 21), (1,), False),
    ((2, 3, 1, 3, 2), (1, 2, 3), False),
    ((3, 300), (1,), True),
]
LARGE_AXES = [((2, 70001), (1,)), ((700, 1500), (0,))]


def _reducing(function: np.ufunc) -> Callable[..., Any]:
    return lambda x, axes, keep_dims: function.reduce(x, axes, x.dtype, keepdims=keep_dims)


def _running(function: np.ufunc) -> Callable[..., Any]:
    return lambda x, axis: function.accumulate(x, axis, x.dtype)


def _mean(x: Array, axes: Ints, keep_dims: bool) -> Any:
    return x.mean(axes, keepdims=keep_dims).astype(x.dtype)  # for integers, rounded towards zero


def _factors(dtype: DType, *shape: int) -> Array:
    """Numbers whose long products neither vanish nor become infinite."""
    if dtype.is_integer:
        return ordinary(dtype, *shape) | 1
    return between(0.9, 1.1, dtype, *shape) * np.sign(ordinary(dtype, *shape))


def _special(dtype: DType) -> Array:
    """Rows that expose a wrong initial value of zero, or a comparison that ignores NaN."""
    if dtype.is_floating:
        rows = [[nan, 1, 2], [1, nan, 2], [1, 2, nan], [inf, 1, -inf], [0, inf, 2], [inf] * 3, [-inf] * 3, [-3, -1, -2]]
        return np.array(rows, dtype.numpy)
    return np.array([[dtype.min] * 3, [dtype.max] * 3, [1, dtype.max, dtype.max - 1], [3, 0, 2]], dtype.numpy)


REDUCTIONS: list[tuple[str, np.ufunc, Callable[..., Array], Tolerance]] = [
    ("Sum", np.add, ordinary, SUM),
    ("Prod", np.multiply, _factors, SUM),
    ("Max", np.maximum, ordinary, EXACT),
    ("Min", np.minimum, ordinary, EXACT),
]
RUNNING: list[tuple[str, np.ufunc, Callable[..., Array]]] = [
    ("Cumsum", np.add, ordinary),
    ("Cumprod", np.multiply, _factors),
]


def _inputs(make: Callable[..., Array], dtype: DType) -> list[Array]:
    special = _special(dtype)
    # Integers share one array. Floats cannot, as the largest result would loosen the tolerance for the others.
    return [make(dtype, 9, 11), special] if dtype.is_floating else [np.vstack([make(dtype, 7, 3), special])]


def _primitives() -> Iterator[Case]:
    for op_type, function, make, tolerance in REDUCTIONS:
        formula = _reducing(function)
        for dtype in NUMBERS:
            for x in _inputs(make, dtype):
                yield direct(op_type, formula, x, tolerance=tolerance, axes=(1,), keep_dims=False)
        for shape, axes, keep in AXES:
            yield direct(op_type, formula, make(dtypes.float32, *shape), tolerance=tolerance, axes=axes, keep_dims=keep)
        for shape, axes in LARGE_AXES:
            x = make(dtypes.int32 if op_type == "Prod" else dtypes.float32, *shape)
            yield direct(op_type, formula, x, tolerance=tolerance, large=True, axes=axes, keep_dims=False)
    for op_type, function, make in RUNNING:
        for dtype in NUMBERS:
            for x in _inputs(make, dtype):
                yield direct(op_type, _running(function), x, tolerance=SUM, axis=1)
        for shape, axis in [((3, 4, 5), 0), ((3, 4, 5), 1), ((300,), 0), ((1, 3), 0)]:
            yield direct(op_type, _running(function), make(dtypes.float32, *shape), tolerance=SUM, axis=axis)


def _long_sums() -> Iterator[Case]:
    """Adding one term after another, in the terms' own dtype, drifts and then stalls."""
    for dtype, count in [(dtypes.float16, 2500), (dtypes.bfloat16, 2500), (dtypes.float32, 2**20 + 5)]:
        x = np.broadcast_to(np.array(0.1, dtype.numpy), (count, 2))
        tolerance = Tolerance(of_largest=1, at_least=1e-3)
        yield direct("Sum", _reducing(np.add), x, tolerance=tolerance, large=count > 2500, axes=(0,), keep_dims=False)


def _composites() -> Iterator[Case]:
    for x in [*(ordinary(dtype, 9, 11) for dtype in FLOATS), between(-9, 9, dtypes.int32, 9, 4)]:
        yield direct("Mean", _mean, x, tolerance=SUM, axes=(1,), keep_dims=False)
    flags = np.array([[1, 1, 1], [0, 1, 0], [0, 0, 0]], bool)
    yield direct("All", _reducing(np.logical_and), flags, axes=(1,), keep_dims=False)
    yield direct("Any", _reducing(np.logical_or), flags, axes=(1,), keep_dims=False)
    with_ties = np.array([[-5, -2, -2, -5], [nan, 1, 3, 1], [2, nan, 1, 2], [nan] * 4], np.float32)
    for op_type, first, worst in [("ArgMax", np.argmax, -inf), ("ArgMin", np.argmin, inf)]:
        for x, axis in [(with_ties, 1), (between(0, 3, dtypes.int32, 4, 5, 3), 1)]:
            yield direct(op_type, _position(first, worst), x, axis=axis, output_type=dtypes.int64)


def _position(first: Callable[..., Any], worst: float) -> Callable[..., Any]:
    return lambda x, axis, output_type: first(np.where(x == x, x, worst), axis).astype(output_type.numpy)


def cases() -> Iterator[Case]:
    for family in (_primitives, _long_sums, _composites):
        yield from family()
