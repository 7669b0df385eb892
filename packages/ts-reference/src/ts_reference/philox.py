"""Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). NumPy's own Philox is the 4x64 variant."""

import numpy as np

from tensor_stream.backend import Array

_MULTIPLIERS = 0xD2511F53, 0xCD9E8D57
_KEY_STEPS = 0x9E3779B9, 0xBB67AE85
_WORD = 0xFFFFFFFF


def philox(counter: tuple[Array, Array, Array, Array], key: tuple[int, int]) -> Array:
    """The four words for each counter. Words are held in uint64, which has room for their products."""
    a, b, c, d = counter
    for round in range(10):
        first, second = ((word + round * step) & _WORD for word, step in zip(key, _KEY_STEPS))
        left, right = a * _MULTIPLIERS[0], c * _MULTIPLIERS[1]
        a, b, c, d = (right >> 32) ^ b ^ first, right & _WORD, (left >> 32) ^ d ^ second, left & _WORD
    return np.stack([a, b, c, d], axis=-1).astype(np.uint32)


def random_bits(draw: Array, size: int, key: tuple[int, int]) -> Array:
    blocks = np.arange((size + 3) // 4, dtype=np.uint64)
    return philox((blocks & _WORD, blocks >> 32, draw & _WORD, draw >> 32), key).ravel()[:size]
