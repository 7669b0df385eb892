"""Convolutions, each with biases or a normalizer, and then an activation, which is ReLU by default."""

from collections.abc import Callable
from functools import partial
from typing import Any

import tensor_stream as tf

from ....graph.tensor import Tensor
from ....library.layers.arguments import Window
from ....library.layers.convolutional import SeparableConv2D
from ..framework.arg_scopes import add_arg_scope
from .affine import apply_layer
from .conventions import data_format_of

_PLAIN = {1: tf.layers.Conv1D, 2: tf.layers.Conv2D, 3: tf.layers.Conv3D}
_TRANSPOSED = {2: tf.layers.Conv2DTranspose, 3: tf.layers.Conv3DTranspose}


def _convolution(name: str, rank: int | None) -> Callable[..., Tensor]:
    def function(
        inputs: Any,
        num_outputs: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: str = "SAME",
        data_format: str | None = None,
        rate: Any = 1,
        *args: Any,
        **kwargs: Any,
    ) -> Tensor:
        """`relu(convolution + biases)`, dilated by `rate`. The other arguments are those of `fully_connected`."""
        inputs = tf.convert_to_tensor(inputs)
        if (axes := rank or (inputs.shape.ndims or 0) - 2) not in _PLAIN:
            raise ValueError(f"a convolution needs inputs with 3, 4 or 5 axes, but got {inputs.shape}")
        layer = partial(
            _PLAIN[axes], num_outputs, kernel_size, stride, padding, data_format_of(data_format, axes), rate
        )
        return apply_layer(layer, "Conv", inputs, *args, **kwargs)

    function.__name__ = function.__qualname__ = name  # `repeat` and `stack` name their scopes after it
    return add_arg_scope(function)


def _transposed(rank: int) -> Callable[..., Tensor]:
    def function(
        inputs: Any,
        num_outputs: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: str = "SAME",
        data_format: str | None = None,
        *args: Any,
        **kwargs: Any,
    ) -> Tensor:
        """`relu(transposed convolution + biases)`. The other arguments are those of `fully_connected`."""
        layer = partial(_TRANSPOSED[rank], num_outputs, kernel_size, stride, padding, data_format_of(data_format, rank))
        return apply_layer(layer, f"Conv{rank}d_transpose", inputs, *args, **kwargs)

    function.__name__ = function.__qualname__ = f"convolution{rank}d_transpose"
    return add_arg_scope(function)


convolution = _convolution("convolution", None)
convolution1d, convolution2d, convolution3d = (_convolution(f"convolution{rank}d", rank) for rank in (1, 2, 3))
convolution2d_transpose, convolution3d_transpose = _transposed(2), _transposed(3)


class _DepthwiseConv2D(SeparableConv2D):
    """The first half of a separable convolution."""

    def _add_kernels(self, channels: int) -> None:
        self.filters, sizes = channels * self.depth_multiplier, [*self._window.size, channels, self.depth_multiplier]
        self.depthwise_kernel = self.add_weight("depthwise_kernel", sizes, **self._depthwise)

    def _convolve(self, inputs: Tensor, window: Window) -> Any:
        strides = [1, *window.strides]
        strides.insert(window.channel_axis, 1)
        return tf.nn.depthwise_conv2d(
            inputs, self.depthwise_kernel, strides, window.padding, self._dilations, "depthwise", window.layout
        )


class _InPlaneConv2D(_DepthwiseConv2D):
    """All channels share one filter."""

    def _add_kernels(self, channels: int) -> None:
        self.filters, shared = channels, self.add_weight("kernel", [*self._window.size, 1, 1], **self._depthwise)
        self.depthwise_kernel = tf.tile(shared, [1, 1, channels, 1])  # type: ignore[assignment]


@add_arg_scope
def convolution2d_in_plane(
    inputs: Any, kernel_size: Any, stride: Any = 1, padding: str = "SAME", *args: Any, **kwargs: Any
) -> Tensor:
    """A convolution of each channel with the same filter. The other arguments are those of `fully_connected`."""

    def layer(kernel_initializer: Any, kernel_regularizer: Any, **options: Any) -> Any:
        options |= {"depthwise_initializer": kernel_initializer, "depthwise_regularizer": kernel_regularizer}
        return _InPlaneConv2D(0, kernel_size, stride, padding, **options)

    return apply_layer(layer, "ConvInPlane", inputs, *args, **kwargs)


@add_arg_scope
def separable_convolution2d(
    inputs: Any,
    num_outputs: int | None,
    kernel_size: Any,
    depth_multiplier: Any = 1,
    stride: Any = 1,
    padding: str = "SAME",
    data_format: str = "NHWC",
    rate: Any = 1,
    activation_fn: Any = tf.nn.relu,
    normalizer_fn: Any = None,
    normalizer_params: Any = None,
    weights_initializer: Any = tf.glorot_uniform_initializer,
    pointwise_initializer: Any = None,
    *args: Any,
    **kwargs: Any,
) -> Tensor:
    """A convolution of each channel alone, and unless `num_outputs` is None, one that mixes the channels.

    The other arguments are those of `fully_connected`.
    """

    def layer(kernel_initializer: Any, kernel_regularizer: Any, **options: Any) -> Any:
        kind = _DepthwiseConv2D if num_outputs is None else SeparableConv2D
        return kind(
            *(num_outputs or 0, kernel_size, stride, padding, data_format_of(data_format), rate, int(depth_multiplier)),
            depthwise_initializer=kernel_initializer,
            pointwise_initializer=pointwise_initializer or kernel_initializer,
            depthwise_regularizer=kernel_regularizer,
            pointwise_regularizer=kernel_regularizer,
            **options,
        )

    first = activation_fn, normalizer_fn, normalizer_params, weights_initializer
    return apply_layer(layer, "SeparableConv2d", inputs, *first, *args, **kwargs)
