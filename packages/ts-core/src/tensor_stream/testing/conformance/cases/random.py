"""Random bits, against Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011) in Python's integers."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import tensor_stream as tf

from ....backend import Array, dtypes
from ..case import Case, Tolerance, direct

_WORD = 2**32


def _block(counter: int, key: tuple[int, int]) -> list[int]:
    a, b, c, d = (counter // _WORD**place % _WORD for place in range(4))
    first, second = key
    for _ in range(10):
        (high_a, low_a), (high_c, low_c) = divmod(a * 0xD2511F53, _WORD), divmod(c * 0xCD9E8D57, _WORD)
        a, b, c, d = high_c ^ b ^ first, low_c, high_a ^ d ^ second, low_a
        first, second = (first + 0x9E3779B9) % _WORD, (second + 0xBB67AE85) % _WORD
    return [a, b, c, d]


def random_bits(draw: Array | int, size: int, key: tuple[int, int]) -> Array:
    blocks = [_block(int(draw) * _WORD**2 + index, key) for index in range(-(-size // 4))]
    return np.array(blocks, np.uint32).ravel()[:size]


def uniform(draw: int, size: int, seed: int) -> Array:
    """What `random_uniform` gives in float32 under an op's seed, in the run numbered `draw`."""
    return (random_bits(draw, size, (0, seed)) >> 8) / 2**24


def _normal() -> Array:
    u, v = uniform(0, 2 * 37, seed=5).reshape(2, -1)
    return np.asarray(np.sqrt(-2 * np.log(1 - u)) * np.cos(2 * np.pi * v))


def _integers() -> Array:
    upper, lower = random_bits(0, 2 * 37, (0, 6)).astype(object).reshape(2, -1)
    return np.array((upper * _WORD + lower) % 1003 - 3, np.int32)


def cases() -> Iterator[Case]:
    # The first word of the generator's published known answers.
    yield direct(
        "RandomBits",
        lambda draw, size, key: np.array([0x6627E8D5], np.uint32),
        np.array(0, np.uint64),
        size=1,
        key=(0, 0),
    )
    for draw, size, key in [(1, 8, (7, 0)), (2**63 + 2**32 + 5, 131, (2**32 - 1, 0x9ABCDEF0))]:
        yield direct("RandomBits", random_bits, np.array(draw, np.uint64), size=size, key=key)
    yield direct("RandomBits", random_bits, np.array(3, np.uint64), size=20011, key=(1, 2), large=True)
    yield Case("RandomUniform", dtypes.float32, lambda: tf.random_uniform([37], seed=4), lambda: uniform(0, 37, 4), [])
    yield Case("RandomUniformInt", dtypes.int32, lambda: tf.random_uniform([37], -3, 1000, tf.int32, 6), _integers, [])
    for dtype, digits in [(dtypes.float16, 11), (dtypes.bfloat16, 8)]:
        build, leading = (
            partial(tf.random_uniform, [37], dtype=dtype, seed=4),
            random_bits(0, 37, (0, 4)) >> 32 - digits,
        )
        yield Case("RandomUniform", dtype, build, partial(np.ldexp, leading, -digits), [])
    close = Tolerance(of_largest=32)
    yield Case("RandomStandardNormal", dtypes.float32, lambda: tf.random_normal([37], seed=5), _normal, [], close)
