"""The dense layer of the older cells and decoders, whose variables are in the current scope."""

from typing import Any

import tensor_stream as tf

from ....graph.nesting import flatten
from ....graph.tensor import Tensor


def linear(
    args: Any, output_size: Any, bias: bool = True, bias_initializer: Any = None, kernel_initializer: Any = None
) -> Tensor:
    """`concat(args, 1) @ kernel + bias`, for a matrix or several."""
    parts = [tf.convert_to_tensor(each) for each in flatten(args)]
    if not parts or any(part.shape.ndims != 2 or part.shape[1].value is None for part in parts):
        raise ValueError(f"expected matrices with known numbers of columns, but got {[x.shape for x in parts]}")
    x = tf.concat(parts, 1)
    result = tf.matmul(x, tf.get_variable("kernel", [x.shape[1], output_size], x.dtype, kernel_initializer))
    if not bias:
        return result
    return result + tf.get_variable("bias", [output_size], x.dtype, bias_initializer or tf.zeros_initializer)
