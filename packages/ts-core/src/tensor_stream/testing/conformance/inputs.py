"""The numbers that cases are tried on. Equal arguments give the same array, which a run then feeds only once."""

import zlib
from functools import cache

import numpy as np

from ...backend import Array, DType, dtypes

HALVES = [dtypes.float16, dtypes.bfloat16]
FLOATS = [dtypes.float32, dtypes.float64, *HALVES]
NETWORK_FLOATS = [dtypes.float32, *HALVES]  # those that networks are trained in
SIGNED = [dtypes.int32, dtypes.int64, dtypes.int16, dtypes.int8]
UNSIGNED = [dtypes.uint32, dtypes.uint64, dtypes.uint16, dtypes.uint8]
INTEGERS = SIGNED + UNSIGNED
NUMBERS = FLOATS + INTEGERS
EVERY_DTYPE = [*NUMBERS, dtypes.bool_]


def _random(*key: object) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(repr(key).encode()))


@cache
def ordinary(dtype: DType, *shape: int, seed: int = 0) -> Array:
    """Normal floats, Booleans, or integers from the whole range, so that sums of them wrap."""
    random = _random(shape, seed)
    if dtype.is_integer:
        return np.asarray(random.integers(dtype.min, dtype.max, shape, dtype.numpy, endpoint=True))
    values = random.standard_normal(shape)
    return np.asarray(values > 0 if dtype.is_bool else values, dtype.numpy)


@cache
def between(low: float, high: float, dtype: DType, *shape: int, seed: int = 0) -> Array:
    """Numbers from [low, high)."""
    values = _random(shape, seed).uniform(low, high, shape)
    return np.asarray(values if dtype.is_floating else np.floor(values), dtype.numpy)


@cache
def edges(dtype: DType) -> Array:
    """The values at which kernels go wrong. There are no subnormal floats, as a device may flush them."""
    if dtype.is_bool:
        return np.array([True, False, False, True, True])
    if dtype.is_integer:
        half = dtype.max // 2
        sizes = [1, 2, 3, 7, 100, half, half + 2, dtype.max - 1, dtype.max]
        return np.array([0, *sizes, *([] if dtype.is_unsigned else [*(-n for n in sizes), dtype.min])], dtype.numpy)
    info = dtypes.finfo(dtype)
    epsilon = float(info.eps)
    floats = [
        0,
        8 * float(info.tiny),
        0.7 * epsilon,
        0.5 - epsilon / 4,
        0.5,
        1,
        1 + epsilon,
        1.5,
        2,
        2.5,
        3,
        8.3,
        20,
        100,
    ]
    floats += [1 / epsilon + 1, float(info.max), np.inf]
    return np.array([*floats, *(-np.float64(x) for x in floats), np.nan], dtype.numpy)


@cache
def varied(dtype: DType, *shape: int, seed: int = 0) -> Array:
    """Edge values among ordinary ones."""
    values = ordinary(dtype, *shape, seed=seed).copy()
    count = min(values.size // 2, edges(dtype).size)
    places = _random(shape, seed).choice(values.size, count, replace=False)
    values.flat[places] = edges(dtype)[::-1][:count]
    return values


@cache
def pairs(dtype: DType) -> tuple[Array, Array]:
    """Two operands that put each edge value with each other one, and end with ordinary values."""
    x, y = np.meshgrid(edges(dtype), edges(dtype))
    count = 64 - x.size % 32
    return np.append(x, ordinary(dtype, count)), np.append(y, ordinary(dtype, count, seed=1))


def indices(*values: int) -> Array:
    return np.array(values, np.int32)
