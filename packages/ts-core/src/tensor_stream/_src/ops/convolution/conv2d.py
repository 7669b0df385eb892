"""Convolution and its two gradients."""

import functools
import operator
from typing import Any

from ...graph import dtypes
from ...graph.tensor import Tensor
from ...ir.nodes import Value
from ..array.concatenation import CONCAT, pieces, stack, unstack
from ..basic.casts import widened
from ..basic.checks import ENSURE_SHAPE
from ..basic.shape_rules import either, with_rank
from ..basic.shapes import RESHAPE, shape
from ..basic.sources import as_indices, as_operands
from ..linalg.matmul import MAT_MUL
from .data_formats import built_in, channels_last, convolution_attributes, sizes_channels_last
from .gradients import filtering_ops
from .taps import pixels_by_tap, sum_over_taps
from .windows import Window

CONV_2D, BACKPROP_INPUT, BACKPROP_FILTER = filtering_ops(
    "Conv2D", dtypes.FLOATS | {dtypes.int32}, output_channels=lambda channels, filters: filters, has_groups=True
)


def conv2d(
    input: Any,
    filter: Any = None,
    strides: Any = None,
    padding: Any = None,
    use_cudnn_on_gpu: bool = True,
    data_format: str = "NHWC",
    dilations: Any = 1,
    name: str | None = None,
    filters: Any = None,
) -> Tensor:
    """Slide a filter [rows, columns, channels, filters] over images [batch, rows, columns, channels].

    `padding` is "SAME", "VALID", or a [before, after] pair for each dimension. `strides` and `dilations` are one
    number, two, or one for each dimension.

    If the images have `n` times the filter's channels, the convolution is grouped: the channels and the filters are
    each cut into `n` runs, and a run of filters sees only its run of channels.
    """
    images, weights = as_operands(input, either(filter=filter, filters=filters))
    attrs = convolution_attributes(strides, padding, dilations, data_format)
    return built_in(data_format, CONV_2D, channels_last(images, data_format), weights, name=name, **attrs)


def conv2d_backprop_input(
    input_sizes: Any,
    filter: Any = None,
    out_backprop: Any = None,
    strides: Any = None,
    padding: Any = None,
    use_cudnn_on_gpu: bool = True,
    data_format: str = "NHWC",
    dilations: Any = 1,
    name: str | None = None,
    filters: Any = None,
) -> Tensor:
    """The gradient of `conv2d` for images of shape `input_sizes`, from the gradient for its result.

    `input_sizes` may give the rows and columns alone. For groups, its channels must be known while building.
    """
    weights, grad = as_operands(either(filter=filter, filters=filters), out_backprop)
    sizes, attrs = as_indices(input_sizes, [grad]), convolution_attributes(strides, padding, dilations, data_format)
    if sizes.shape.num_elements() == 2:
        batch, channels = shape(grad, out_type=sizes.dtype)[0], shape(weights, out_type=sizes.dtype)[2]
        pixels = unstack(sizes)
        sizes = stack([batch, *pixels, channels] if data_format == "NHWC" else [batch, channels, *pixels])
    sizes, grad = sizes_channels_last(sizes, data_format), channels_last(grad, data_format)
    if sizes._static_value is not None and sizes._static_value.shape == (4,) and sizes._static_value[3] is not None:
        return built_in(data_format, BACKPROP_INPUT, sizes, weights, grad, name=name, **attrs)
    # The layer that follows needs to know the channels.
    images, known = BACKPROP_INPUT.build(sizes, weights, grad, **attrs), with_rank(weights._spec, 4, "the filter")[2]
    return built_in(data_format, ENSURE_SHAPE, images, name=name, shape=(None, None, None, known))


def conv2d_backprop_filter(
    input: Any,
    filter_sizes: Any,
    out_backprop: Any,
    strides: Any,
    padding: Any,
    use_cudnn_on_gpu: bool = True,
    data_format: str = "NHWC",
    dilations: Any = 1,
    name: str | None = None,
) -> Tensor:
    """The gradient of `conv2d` for a filter of shape `filter_sizes`, from the gradient for its result."""
    images, grad = as_operands(input, out_backprop)
    attrs = convolution_attributes(strides, padding, dilations, data_format)
    images, grad = channels_last(images, data_format), channels_last(grad, data_format)
    return BACKPROP_FILTER.build(images, as_indices(filter_sizes, [grad]), grad, name=name, **attrs)


# The decompositions take one matrix product for each tap of the filter.


def weights_by_tap(filter: Value) -> list[Value]:
    rows, columns, channels, _ = filter.shape
    return pieces(_matrix(filter), [channels] * (rows * columns), 0)


def _matrix(x: Value) -> Value:
    return RESHAPE(x, shape=(-1, x.shape[-1]))


@CONV_2D.decomposition
@widened
def _decompose_conv_2_d(images: Value, filter: Value, **attrs: Any) -> Value:
    window = Window.of(images.shape, filter.shape, **attrs)
    pairs = zip(pixels_by_tap(images, window), weights_by_tap(filter))
    products = (MAT_MUL(_matrix(pixels), weights, transpose_a=False, transpose_b=False) for pixels, weights in pairs)
    return RESHAPE(functools.reduce(operator.add, products), shape=window.output_shape)


@BACKPROP_INPUT.decomposition
@widened
def _decompose_backprop_input(filter: Value, grad: Value, input_sizes: tuple[int, ...], **attrs: Any) -> Value:
    shares = (MAT_MUL(_matrix(grad), each, transpose_a=False, transpose_b=True) for each in weights_by_tap(filter))
    window = Window.of(input_sizes, filter.shape, **attrs)
    return sum_over_taps((RESHAPE(share, shape=(*grad.shape[:3], -1)) for share in shares), window)


@BACKPROP_FILTER.decomposition
def _decompose_backprop_filter(images: Value, grad: Value, filter_sizes: tuple[int, ...], **attrs: Any) -> Value:
    by_tap = pixels_by_tap(images, Window.of(images.shape, filter_sizes, **attrs))
    products = (MAT_MUL(_matrix(pixels), _matrix(grad), transpose_a=True, transpose_b=False) for pixels in by_tap)
    return RESHAPE(CONCAT(*products, axis=0), shape=filter_sizes)
