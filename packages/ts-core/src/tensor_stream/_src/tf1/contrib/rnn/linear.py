"""The dense layer of the older cells and decoders, whose variables are in the current scope."""

from typing import Any

import tensor_stream as tf

from ....graph.nesting import flatten
from ....graph.tensor import Tensor


def _joined(args: Any) -> Tensor:
    parts = [tf.convert_to_tensor(each) for each in flatten(args)]
    if not parts or any(part.shape.ndims != 2 or part.shape[1].value is None for part in parts):
        raise ValueError(f"expected matrices with known numbers of columns, but got {[x.shape for x in parts]}")
    return tf.concat(parts, 1)


class Linear:
    """`concat(args, 1) @ kernel + bias`, for a matrix or several that are like the given ones."""

    def __init__(
        self,
        args: Any,
        output_size: Any,
        build_bias: bool,
        bias_initializer: Any = None,
        kernel_initializer: Any = None,
    ) -> None:
        x, bias_initializer = _joined(args), bias_initializer or tf.zeros_initializer
        self._kernel = tf.get_variable("kernel", [x.shape[1], output_size], x.dtype, kernel_initializer)
        self._bias = tf.get_variable("bias", [output_size], x.dtype, bias_initializer) if build_bias else None

    def __call__(self, args: Any) -> Tensor:
        product = tf.matmul(_joined(args), self._kernel)
        return product if self._bias is None else product + self._bias


def linear(
    args: Any, output_size: Any, bias: bool = True, bias_initializer: Any = None, kernel_initializer: Any = None
) -> Tensor:
    """Make a `Linear`, and apply it."""
    x = _joined(args)
    return Linear(x, output_size, bias, bias_initializer, kernel_initializer)(x)
