"""Transposed, dilated and one-dimensional convolution, in terms of `conv2d` and its gradient."""

from typing import Any

from ...graph.scopes import name_scope
from ...graph.tensor import Tensor
from ..array.concatenation import concat
from ..basic.shape_rules import either
from ..basic.shapes import expand_dims
from ..basic.sources import as_indices, as_operands
from .conv2d import conv2d, conv2d_backprop_input
from .conv3d import conv3d
from .data_formats import Sequences


def conv2d_transpose(
    value: Any = None,
    filter: Any = None,
    output_shape: Any = None,
    strides: Any = None,
    padding: Any = "SAME",
    data_format: str = "NHWC",
    name: str | None = None,
    input: Any = None,
    filters: Any = None,
    dilations: Any = None,
) -> Tensor:
    """The transpose of `conv2d`, which with a stride enlarges images to `output_shape`.

    The filter is [rows, columns, output channels, input channels].
    """
    images, weights = either(value=value, input=input), either(filter=filter, filters=filters)
    with name_scope(name, "conv2d_transpose", [images, weights, output_shape]) as scope:
        return conv2d_backprop_input(
            output_shape, weights, images, strides, padding, True, data_format, dilations, scope
        )


def atrous_conv2d(value: Any, filters: Any, rate: int, padding: str, name: str | None = None) -> Tensor:
    """`conv2d` with the filter's taps `rate` pixels apart."""
    return conv2d(value, filters, 1, padding, dilations=rate, name=name or "convolution")


def atrous_conv2d_transpose(
    value: Any, filters: Any, output_shape: Any, rate: int, padding: str, name: str | None = None
) -> Tensor:
    """The transpose of `atrous_conv2d`."""
    name = name or "atrous_conv2d_transpose"
    return conv2d_transpose(value, filters, output_shape, 1, padding, name=name, dilations=rate)


def conv1d(
    value: Any = None,
    filters: Any = None,
    stride: Any = None,
    padding: Any = None,
    use_cudnn_on_gpu: bool | None = None,
    data_format: str | None = None,
    name: str | None = None,
    input: Any = None,
    dilations: Any = None,
) -> Tensor:
    """Slide a filter [width, channels, filters] along sequences [batch, width, channels]."""
    sequences, layout = either(value=value, input=input), Sequences(data_format)
    with name_scope(name, "conv1d", [sequences, filters]) as scope:
        sequences, weights = as_operands(sequences, filters)
        images, weights = layout.as_images(sequences), expand_dims(weights, 0)
        strides, dilations = layout.steps("stride", stride), layout.steps("dilations", dilations)
        padding = layout.padding(padding)
        return layout.from_images(conv2d(images, weights, strides, padding, True, layout.data_format, dilations, scope))


def conv1d_transpose(
    input: Any,
    filters: Any,
    output_shape: Any,
    strides: Any,
    padding: Any = "SAME",
    data_format: str = "NWC",
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """The transpose of `conv1d`. The filter is [width, output channels, input channels]."""
    layout = Sequences(data_format)
    with name_scope(name, "conv1d_transpose", [input, filters, output_shape]) as scope:
        sequences, weights = as_operands(input, filters)
        images, weights, sizes = layout.as_images(sequences), expand_dims(weights, 0), as_indices(output_shape)
        sizes = concat([sizes[: layout.row_axis], [1], sizes[layout.row_axis :]], 0)
        strides, dilations = layout.steps("strides", strides), layout.steps("dilations", dilations)
        window = strides, layout.padding(padding), layout.data_format
        return layout.from_images(conv2d_transpose(images, weights, sizes, *window, scope, dilations=dilations))


def convolution(
    input: Any,
    filter: Any = None,
    padding: Any = "VALID",
    strides: Any = None,
    dilation_rate: Any = None,
    name: str | None = None,
    data_format: str | None = None,
    filters: Any = None,
    dilations: Any = None,
) -> Tensor:
    """`conv1d`, `conv2d` or `conv3d`, whichever fits the rank of the filter."""
    x, weights = as_operands(input, either(filter=filter, filters=filters))
    dilations, name = either(dilation_rate=dilation_rate, dilations=dilations), name or "convolution"
    rank = weights.shape.ndims or x.shape.ndims
    if rank == 3:
        return conv1d(x, weights, strides, padding, data_format=data_format, name=name, dilations=dilations)
    if rank == 4:
        return conv2d(x, weights, strides, padding, data_format=data_format or "NHWC", name=name, dilations=dilations)
    if rank == 5:
        return conv3d(x, weights, strides, padding, data_format, dilations, name)
    raise ValueError(f"a convolution needs a filter of rank 3, 4 or 5, not one of shape {weights.shape}")
