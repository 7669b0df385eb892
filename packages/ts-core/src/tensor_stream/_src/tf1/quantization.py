"""Rounding to the levels of a few bits, to train a network for quantised inference."""

from typing import Any

import tensor_stream as tf

from ..graph.tensor import Tensor
from ..namespaces import on_first_use

__getattr__ = on_first_use(__name__)

__all__ = ["fake_quant_with_min_max_args", "fake_quant_with_min_max_vars", "fake_quant_with_min_max_vars_per_channel"]


def fake_quant_with_min_max_vars(
    inputs: Any, min: Any, max: Any, num_bits: int = 8, narrow_range: bool = False, name: str | None = None
) -> Tensor:
    """Clip to about [min, max], shifted so that zero is a level, and round. The limits may differ by channel.

    The gradient goes straight through to an input that is in range, and otherwise to the limit that clipped it.
    """
    if not 2 <= num_bits <= 16:
        raise ValueError(f"num_bits must be from 2 to 16, but is {num_bits}")
    with tf.name_scope(name, "FakeQuantWithMinMaxVars", [inputs, min, max]) as scope:
        x, low, high = (tf.convert_to_tensor(each, tf.float32) for each in (inputs, min, max))
        first, last = int(narrow_range), 2**num_bits - 1
        step = (high - low) / (last - first)
        zero = tf.clip_by_value(tf.floor(first - tf.div_no_nan(low, step) + 0.5), first, last)
        bottom, top = (first - zero) * step, (last - zero) * step
        levels = tf.floor(
            (tf.clip_by_value(x, bottom, top) - bottom) * tf.div_no_nan(last - first + 0.0, high - low) + 0.5
        )
        source = tf.where_v2(tf.equal(step, 0), x, tf.where_v2(x < bottom, low, tf.where_v2(x > top, high, x)))
        return tf.add(tf.stop_gradient(levels * step + bottom), source - tf.stop_gradient(source), scope)


fake_quant_with_min_max_vars_per_channel = fake_quant_with_min_max_vars


def fake_quant_with_min_max_args(
    inputs: Any, min: float = -6, max: float = 6, num_bits: int = 8, narrow_range: bool = False, name: str | None = None
) -> Tensor:
    """`fake_quant_with_min_max_vars` with constant limits."""
    if min >= max:
        raise ValueError(f"min must be less than max, but they are {min} and {max}")
    return fake_quant_with_min_max_vars(inputs, min, max, num_bits, narrow_range, name or "FakeQuantWithMinMaxArgs")
