"""Philox4x32-10, so that a seeded program draws the same numbers here as on any other evaluator."""

from typing import Any

_WORD = 0xFFFFFFFF


def random_bits(xp: Any, draw: Any, size: int, key: tuple[int, int]) -> Any:
    """Words are held in uint64, which has room for their products."""
    blocks = xp.arange((size + 3) // 4, dtype=xp.uint64)
    a, b, c, d = xp.broadcast_arrays(blocks & _WORD, blocks >> 32, draw & _WORD, draw >> 32)
    first, second = key
    for _ in range(10):
        left, right = a * 0xD2511F53, c * 0xCD9E8D57
        a, b, c, d = (right >> 32) ^ b ^ first, right & _WORD, (left >> 32) ^ d ^ second, left & _WORD
        first, second = (first + 0x9E3779B9) & _WORD, (second + 0xBB67AE85) & _WORD
    return xp.astype(xp.reshape(xp.stack([a, b, c, d], axis=1), (-1,))[:size], xp.uint32)
