"""Convolutions, and other rearrangements of patches."""

from typing import Any

from keras.src.backend.common import backend_utils, standardize_data_format

import tensor_stream as tf

from ...conversion import as_float, cast, convert_to_tensor, shape
from ...eager import call
from ...tensor import Tensor
from .. import numpy as knp
from .layouts import channels_last, in_format, padding_name, per_axis

_TRANSPOSED = {1: tf.nn.conv1d_transpose, 2: tf.nn.conv2d_transpose, 3: tf.nn.conv3d_transpose}


def _operands(inputs: Any, kernel: Any, data_format: str | None) -> tuple[Tensor, Tensor]:
    x = channels_last(as_float(inputs), data_format)
    return x, cast(kernel, x.dtype)


def _not_empty(y: Tensor, x: Tensor, kernel: Tensor) -> Tensor:
    if 0 in y.shape[1:] and 0 not in x.shape:
        raise ValueError(
            f"The convolution operation resulted in an empty output: the input has the shape {x.shape}, "
            f"and the kernel {kernel.shape}"
        )
    return y


def conv(
    inputs: Any, kernel: Any, strides: Any = 1, padding: str = "valid", data_format: Any = None, dilation_rate: Any = 1
) -> Tensor:
    x, kernel = _operands(inputs, kernel, data_format)
    if x.shape[-1] % kernel.shape[-2]:
        raise ValueError(
            "The number of input channels must be evenly divisible by kernel's in_channels. "
            f"Received: input channels {x.shape[-1]} and kernel in_channels {kernel.shape[-2]}"
        )
    window = padding_name(padding), per_axis(strides, x.ndim - 2), per_axis(dilation_rate, x.ndim - 2)
    return in_format(_not_empty(call(tf.nn.convolution, x, kernel, *window, exact=True), x, kernel), data_format)


def depthwise_conv(
    inputs: Any, kernel: Any, strides: Any = 1, padding: str = "valid", data_format: Any = None, dilation_rate: Any = 1
) -> Tensor:
    x, kernel = _operands(inputs, kernel, data_format)
    backend_utils.check_conv_input_channels(x, kernel, "channels_last")
    if x.ndim == 5:
        kernel = knp.reshape(kernel, [*kernel.shape[:-2], 1, -1])
        return conv(inputs, kernel, strides, padding, data_format, dilation_rate)
    steps, rates = ([1, *per_axis(each, x.ndim - 2)][-2:] for each in (strides, dilation_rate))
    images, filters = (x[:, None], kernel[None]) if x.ndim == 3 else (x, kernel)
    y = call(tf.nn.depthwise_conv2d, images, filters, [1, *steps, 1], padding_name(padding), rates, exact=True)
    return in_format(_not_empty(knp.squeeze(y, 1) if x.ndim == 3 else y, x, kernel), data_format)


def separable_conv(
    inputs: Any,
    depthwise_kernel: Any,
    pointwise_kernel: Any,
    strides: Any = 1,
    padding: str = "valid",
    data_format: Any = None,
    dilation_rate: Any = 1,
) -> Tensor:
    x = depthwise_conv(inputs, depthwise_kernel, strides, padding, data_format, dilation_rate)
    return conv(x, pointwise_kernel, data_format=data_format)


def conv_transpose(
    inputs: Any,
    kernel: Any,
    strides: Any = 1,
    padding: str = "valid",
    output_padding: Any = None,
    data_format: Any = None,
    dilation_rate: Any = 1,
) -> Tensor:
    """The gradient of a convolution. Where its padding is none of TensorFlow's, the whole result is cropped."""
    x, kernel = _operands(inputs, kernel, data_format)
    backend_utils.check_conv_transpose_input_channels(x, kernel, "channels_last")
    (batch, *sizes, _), count, mode = shape(x), x.ndim - 2, padding_name(padding)
    steps, rates = per_axis(strides, count), per_axis(dilation_rate, count)
    spans = [(taps - 1) * rate + 1 for taps, rate in zip(kernel.shape, rates)]

    def transposed(sizes: list[Any], mode: str) -> Any:
        whole = [batch, *sizes, kernel.shape[-2]]
        return call(_TRANSPOSED[count], x, kernel, whole, steps, mode, dilations=rates, exact=True)

    if output_padding is None:
        extra = [0 if mode == "SAME" else max(span - step, 0) for span, step in zip(spans, steps)]
        return in_format(transposed([n * step + more for n, step, more in zip(sizes, steps, extra)], mode), data_format)
    y = transposed([(n - 1) * step + span for n, step, span in zip(sizes, steps, spans)], "VALID")
    for axis, (span, extra) in enumerate(zip(spans, per_axis(output_padding, count)), 1):
        excess = (0 if mode == "VALID" else span - span % 2) - extra
        before = max(excess // 2, 0)
        y = knp.pad(y, [(0, max(-excess, 0) * (at == axis)) for at in range(y.ndim)])
        y = knp.along(y, axis, slice(before, before - excess if excess > before else None))
    return in_format(y, data_format)


def _patch_positions(sizes: Any, kernel_size: Any, dilation: Any, padding: Any, stride: Any) -> Tensor:
    """For each tap and each patch, a flat position in the padded image."""
    lines, padded = [], [size + 2 * margin for size, margin in zip(sizes, per_axis(padding, 2))]
    for size, taps, rate, step in zip(padded, *(per_axis(each, 2) for each in (kernel_size, dilation, stride))):
        lines.append(knp.arange(taps)[:, None] * rate + knp.arange(0, size - (taps - 1) * rate, step))
    positions = lines[0][:, None, :, None] * padded[1] + lines[1][:, None, :]
    return knp.reshape(positions, [positions.shape[0] * positions.shape[1], -1])


def unfold(input: Any, kernel_size: Any, dilation: Any = 1, padding: Any = 0, stride: Any = 1) -> Tensor:
    batch, channels, *sizes = shape(input)
    padded = knp.pad(input, [(margin, margin) for margin in (0, 0, *per_axis(padding, 2))])
    positions = _patch_positions(sizes, kernel_size, dilation, padding, stride)
    patches = knp.gather(knp.reshape(padded, [batch, channels, -1]), positions, 2)
    return knp.reshape(patches, [batch, channels * positions.shape[0], shape(positions)[1]])


def fold(x: Any, output_size: Any, kernel_size: Any, dilation: Any = 1, padding: Any = 0, stride: Any = 1) -> Tensor:
    (height, width), (top, left) = per_axis(output_size, 2), per_axis(padding, 2)
    positions, (batch, depth, count) = (
        _patch_positions((height, width), kernel_size, dilation, padding, stride),
        shape(x),
    )
    channels, padded = depth // positions.shape[0], (height + 2 * top, width + 2 * left)
    rows = knp.transpose(knp.reshape(x, [batch, channels, positions.shape[0], count]), [2, 3, 0, 1])
    sums = knp.reshape(
        call(tf.unsorted_segment_sum, rows, positions, padded[0] * padded[1]), [*padded, batch, channels]
    )
    return knp.transpose(sums[top : top + height, left : left + width], [2, 3, 0, 1])


def depth_to_space(x: Any, block_size: int, data_format: str = "channels_last") -> Any:
    if standardize_data_format(data_format) == "channels_last":
        return call(tf.depth_to_space, convert_to_tensor(x), block_size, exact=True)
    batch, depth, height, width = shape(x)
    blocks = knp.reshape(x, [batch, depth // block_size**2, block_size, block_size, height, width])
    sizes = [batch, depth // block_size**2, height * block_size, width * block_size]
    return knp.reshape(knp.transpose(blocks, [0, 1, 4, 2, 5, 3]), sizes)


def space_to_depth(x: Any, block_size: int, data_format: str = "channels_last") -> Any:
    if standardize_data_format(data_format) == "channels_last":
        return call(tf.space_to_depth, convert_to_tensor(x), block_size, exact=True)
    batch, depth, height, width = shape(x)
    blocks = knp.reshape(x, [batch, depth, height // block_size, block_size, width // block_size, block_size])
    sizes = [batch, depth * block_size**2, height // block_size, width // block_size]
    return knp.reshape(knp.transpose(blocks, [0, 1, 3, 5, 2, 4]), sizes)
