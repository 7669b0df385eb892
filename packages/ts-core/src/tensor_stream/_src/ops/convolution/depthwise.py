"""Depthwise convolution, in which each channel has filters of its own."""

import functools
import operator
from typing import Any

from ...graph import dtypes
from ...graph.scopes import name_scope
from ...graph.tensor import Tensor
from ...ir.nodes import Value
from ..array.concatenation import PACK
from ..basic.casts import widened
from ..basic.reductions import SUM
from ..basic.shape_rules import either
from ..basic.shapes import EXPAND_DIMS, RESHAPE
from ..basic.sources import as_indices, as_operands
from .conv2d import conv2d, weights_by_tap
from .data_formats import built_in, channels_last, convolution_attributes, sizes_channels_last
from .gradients import filtering_ops
from .taps import pixels_by_tap, sum_over_taps
from .windows import Window

DEPTHWISE, BACKPROP_INPUT, BACKPROP_FILTER = filtering_ops(
    "DepthwiseConv2dNative",
    dtypes.FLOATS,
    output_channels=lambda channels, multiplier: channels and multiplier and channels * multiplier,
)


def depthwise_conv2d_native(
    input: Any,
    filter: Any,
    strides: Any,
    padding: Any,
    data_format: str | None = "NHWC",
    dilations: Any = 1,
    name: str | None = None,
) -> Tensor:
    """`depthwise_conv2d`, with the arguments in the order of the op's own attributes."""
    images, weights = as_operands(input, filter)
    attrs = convolution_attributes(strides, padding, dilations, data_format)
    return built_in(data_format, DEPTHWISE, channels_last(images, data_format), weights, name=name, **attrs)


def depthwise_conv2d(
    input: Any,
    filter: Any,
    strides: Any,
    padding: Any,
    rate: Any = None,
    name: str | None = None,
    data_format: str | None = None,
    dilations: Any = None,
) -> Tensor:
    """Convolve each channel alone with a filter [rows, columns, channels, multiplier].

    Filter `m` of channel `c` gives channel `c * multiplier + m` of the result.
    """
    dilations = either(rate=rate, dilations=dilations)
    return depthwise_conv2d_native(input, filter, strides, padding, data_format, dilations, name or "depthwise")


def depthwise_conv2d_backprop_input(
    input_sizes: Any,
    filter: Any,
    out_backprop: Any,
    strides: Any,
    padding: Any,
    data_format: str = "NHWC",
    dilations: Any = 1,
    name: str | None = None,
) -> Tensor:
    """The gradient of `depthwise_conv2d` for images of shape `input_sizes`, from the gradient for its result."""
    weights, grad = as_operands(filter, out_backprop)
    attrs = convolution_attributes(strides, padding, dilations, data_format)
    sizes, grad = sizes_channels_last(as_indices(input_sizes, [grad]), data_format), channels_last(grad, data_format)
    return built_in(data_format, BACKPROP_INPUT, sizes, weights, grad, name=name, **attrs)


def depthwise_conv2d_backprop_filter(
    input: Any,
    filter_sizes: Any,
    out_backprop: Any,
    strides: Any,
    padding: Any,
    data_format: str = "NHWC",
    dilations: Any = 1,
    name: str | None = None,
) -> Tensor:
    """The gradient of `depthwise_conv2d` for a filter of shape `filter_sizes`, from the gradient for its result."""
    images, grad = (channels_last(x, data_format) for x in as_operands(input, out_backprop))
    attrs = convolution_attributes(strides, padding, dilations, data_format)
    return BACKPROP_FILTER.build(images, as_indices(filter_sizes, [grad]), grad, name=name, **attrs)


def separable_conv2d(
    input: Any,
    depthwise_filter: Any,
    pointwise_filter: Any,
    strides: Any,
    padding: Any,
    rate: Any = None,
    name: str | None = None,
    data_format: str | None = None,
    dilations: Any = None,
) -> Tensor:
    """`depthwise_conv2d`, and then a convolution with a filter [1, 1, channels * multiplier, filters]."""
    with name_scope(name, "separable_conv2d", [input, depthwise_filter, pointwise_filter]) as scope:
        images, depthwise, pointwise = as_operands(input, depthwise_filter, pointwise_filter)
        if not pointwise.shape.is_compatible_with([1, 1, None, None]):
            raise ValueError(f"the pointwise filter must have one row and one column, but has shape {pointwise.shape}")
        images = depthwise_conv2d(images, depthwise, strides, padding, rate, None, data_format, dilations)
        return conv2d(images, pointwise, 1, "VALID", data_format=data_format or "NHWC", name=scope)


# The decompositions broadcast over [batch, rows, columns, channels, multiplier].


def _by_multiplier(grad: Value, window: Window) -> Value:
    return RESHAPE(grad, shape=(*grad.shape[:3], window.channels, window.filters))


@DEPTHWISE.decomposition
@widened
def _decompose_depthwise(images: Value, filter: Value, **attrs: Any) -> Value:
    window = Window.of(images.shape, filter.shape, **attrs)
    pairs = zip(pixels_by_tap(images, window), weights_by_tap(filter))
    total = functools.reduce(operator.add, (EXPAND_DIMS(pixels, axis=-1) * weights for pixels, weights in pairs))
    return RESHAPE(total, shape=(*total.shape[:3], -1))


@BACKPROP_INPUT.decomposition
@widened
def _decompose_backprop_input(filter: Value, grad: Value, input_sizes: tuple[int, ...], **attrs: Any) -> Value:
    window = Window.of(input_sizes, filter.shape, **attrs)
    grad = _by_multiplier(grad, window)
    return sum_over_taps((SUM(grad * weights, axes=-1, keep_dims=False) for weights in weights_by_tap(filter)), window)


@BACKPROP_FILTER.decomposition
@widened
def _decompose_backprop_filter(images: Value, grad: Value, filter_sizes: tuple[int, ...], **attrs: Any) -> Value:
    window = Window.of(images.shape, filter_sizes, **attrs)
    products = (EXPAND_DIMS(pixels, axis=-1) * _by_multiplier(grad, window) for pixels in pixels_by_tap(images, window))
    return RESHAPE(PACK(*(SUM(each, axes=(0, 1, 2), keep_dims=False) for each in products), axis=0), shape=filter_sizes)
