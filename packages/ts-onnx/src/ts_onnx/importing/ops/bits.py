"""Bitwise ops, in terms of arithmetic on unsigned integers."""

from collections.abc import Callable
from typing import Any

import numpy as np

import tensor_stream as tf
from tensor_stream import Tensor

from ..converters import elementwise


def _unsigned(x: Tensor) -> Tensor:
    return tf.cast(x, f"uint{8 * x.dtype.size}")


def _powers_of_two(like: Tensor) -> Tensor:
    return tf.constant(np.array([1 << bit for bit in range(8 * like.dtype.size)], like.dtype.numpy))


def _bit_by_bit(combine: Callable[[Tensor, Tensor], Tensor]) -> Callable[[Tensor, Tensor], Tensor]:
    def convert(x: Tensor, y: Tensor) -> Tensor:
        powers = _powers_of_two(_unsigned(x))
        bits = (tf.expand_dims(_unsigned(each), -1) // powers % 2 for each in (x, y))
        return tf.cast(tf.reduce_sum(combine(*bits) * powers, -1), x.dtype)

    return convert


elementwise("BitwiseAnd")(_bit_by_bit(tf.minimum))
elementwise("BitwiseOr")(_bit_by_bit(tf.maximum))
elementwise("BitwiseXor")(_bit_by_bit(lambda x, y: (x + y) % 2))


@elementwise("BitwiseNot")
def bitwise_not(x: Tensor) -> Tensor:
    return tf.constant(~np.zeros((), x.dtype.numpy)) - x


@elementwise("BitShift")
def bit_shift(x: Tensor, amount: Tensor, *, direction: str) -> Any:
    width, amount = 8 * x.dtype.size, _unsigned(amount)
    factor = tf.gather(_powers_of_two(amount), tf.cast(tf.minimum(amount, width - 1), tf.int32))

    def shifted(bits: Tensor) -> Tensor:
        moved = _unsigned(bits) * factor if direction == "LEFT" else _unsigned(bits) // factor
        return tf.cast(tf.where_v2(amount < width, moved, 0), x.dtype)

    if direction == "LEFT" or x.dtype.is_unsigned:
        return shifted(x)
    return tf.where_v2(x < 0, bitwise_not(shifted(bitwise_not(x))), shifted(x))
