"""The primitives that move elements without computing anything."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import tensor_stream as tf

from ....backend import Array, dtypes
from ..case import FUNCTION, SUM, Case, direct
from ..inputs import EVERY_DTYPE, INTEGERS, ordinary, varied

Ints = tuple[int, ...]


def _grid(shape: Ints, starts: Ints, steps: Ints) -> Any:
    return np.ix_(*(start + step * np.arange(size) for size, start, step in zip(shape, starts, steps)))


def _crop(x: Array, shape: Ints, starts: Ints, steps: Ints) -> Any:
    return x[_grid(shape, starts, steps)]


def _embed(x: Array, shape: Ints, starts: Ints, steps: Ints) -> Array:
    result = np.zeros(shape, x.dtype)
    result[_grid(x.shape, starts, steps)] = x
    return result


def _reshape(x: Array, shape: Ints) -> Array:
    return x.reshape(shape)


def _transpose(x: Array, perm: Ints) -> Array:
    return x.transpose(perm)


def _concat(*parts: Array, axis: int) -> Array:
    return np.concatenate(parts, axis)


def _iota(size: int, dtype: tf.DType) -> Array:
    return np.array(range(size), dtype.numpy)


def _for_each_dtype() -> Iterator[Case]:
    for dtype in EVERY_DTYPE:
        x = varied(dtype, 3, 4, 7)
        yield direct("Snapshot", np.copy, x)
        yield direct("Reshape", _reshape, x, shape=(14, 1, 6))
        yield direct("Transpose", _transpose, x, perm=(2, 0, 1))
        yield direct("BroadcastTo", np.broadcast_to, varied(dtype, 5, 1, 7), shape=(2, 5, 3, 7))
        yield direct("Crop", _crop, x, shape=(2, 2, 3), starts=(1, 3, 0), steps=(1, -2, 3))
        yield direct("Embed", _embed, x, shape=(4, 8, 14), starts=(1, 6, 0), steps=(1, -2, 2))
        yield direct("ConcatV2", _concat, x, varied(dtype, 3, 1, 7), x, axis=1)


def _other_shapes() -> Iterator[Case]:
    def floats(*shape: int, seed: int = 0) -> Array:
        return ordinary(dtypes.float32, *shape, seed=seed)

    yield direct("Snapshot", np.copy, floats())
    for before, after in [((), (1, 1)), ((1, 1), ()), ((0, 3), (3, 0))]:
        yield direct("Reshape", _reshape, floats(*before), shape=after)
    for shape, perm in [((19, 33), (1, 0)), ((2, 3, 1, 4, 2), (3, 0, 4, 2, 1))]:
        yield direct("Transpose", _transpose, floats(*shape), perm=perm)
    for before, after in [((), (3, 5)), ((5, 1), (5, 19)), ((3,), (1, 3))]:
        yield direct("BroadcastTo", np.broadcast_to, floats(*before), shape=after)
    for size, start, step in [(19, 18, -1), (4, 9, -3), (3, 10, -4), (1, 7, 1), (1, 7, -5), (7, 0, 3), (16, 2, 1)]:
        yield direct("Crop", _crop, floats(19), shape=(size,), starts=(start,), steps=(step,))
        yield direct("Embed", _embed, floats(size), shape=(19,), starts=(start,), steps=(step,))
    yield direct("ConcatV2", _concat, floats(2, 5), floats(3, 5), axis=0)
    yield direct("ConcatV2", _concat, floats(3, 8), floats(3, 0), floats(3, 16), axis=1)
    yield direct("ConcatV2", _concat, *(floats(3, 1, seed=n) for n in range(20)), axis=1)
    for dtype in INTEGERS:
        yield direct("Iota", _iota, size=101, dtype=dtype)  # a short one would be folded
    yield direct("Transpose", _transpose, floats(301, 517), perm=(1, 0), large=True)


def _views_as_inputs() -> Iterator[Case]:
    """A kernel may give a view, and so the next one must take any strides."""

    def build(x: tf.Tensor) -> list[tf.Tensor]:
        views = [tf.transpose(x), x[::-1, ::-1], tf.broadcast_to(x[1], [6, 6])]
        return [y for v in views for y in (v, tf.reshape(v, [4, 9]), v[1::2], tf.reduce_sum(v, 1), v @ x, v - x)]

    def formula(x: Array) -> list[Array]:
        views = [x.T, x[::-1, ::-1], np.broadcast_to(x[1], [6, 6])]
        return [y for v in views for y in (v, v.reshape(4, 9), v[1::2], v.sum(1), v @ x, v - x)]

    x = ordinary(dtypes.float32, 6, 6)
    yield Case("views", dtypes.float32, build, formula, [x], SUM)
    # NumPy and its like give a bare number, not an array, for a result of rank 0.
    yield Case(
        "scalars",
        dtypes.float32,
        lambda x: tf.concat([tf.reshape(-tf.reduce_max(x), [1]), tf.fill([2], tf.exp(x[1, 2]))], 0),
        lambda x: np.array([-x.max(), *np.exp([x[1, 2]] * 2)]),
        [x],
        FUNCTION,
    )


def cases() -> Iterator[Case]:
    for family in (_for_each_dtype, _other_shapes, _views_as_inputs):
        yield from family()
