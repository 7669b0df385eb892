"""Convolution and its transpose, in one to three dimensions, and Col2Im."""

import math
from dataclasses import replace
from typing import Any

import tensor_stream as tf
from tensor_stream import Tensor

from ..converters import on_values
from ..values import Layout, Size, Value, positions, rank_of, reshaped, sizes_of, vector
from .slicing import padded
from .windows import Window


def _filter(weights: Value) -> Tensor:
    """From ONNX's [outer, inner, *taps] to core's [*taps, inner, outer]."""
    outer, inner, *taps = weights.sizes
    if not 1 <= len(taps) <= 3:
        raise NotImplementedError("only one to three spatial axes are supported")
    if len(taps) == 1:
        weights = reshaped(weights, [outer, inner, 1, *taps])
    return weights.transposed([*range(2, weights.rank), 1, 0])


def _ranked(x: Value, rank: int) -> Value:
    return x if x.shape is not None else Value(tf.ensure_shape(x.tensor, [None] * rank))


def _with_channels(images: Tensor, count: Size) -> Tensor:
    """Core infers the groups from the channels, so it would not notice images that have too many."""
    shape = [None] * (rank_of(images) - 1) + [count]
    return images if tf.is_tensor(count) or images.shape.as_list()[-1] == count else tf.ensure_shape(images, shape)


@on_values("Conv")
def conv(
    x: Value,
    weights: Value,
    bias: Value | None = None,
    *,
    auto_pad: str,
    group: int,
    kernel_shape: list[int] | None = None,
    **geometry: list[int],
) -> Value:
    x, layout = _ranked(x, weights.rank), Layout.channels_last(weights.rank)
    window = Window.of(kernel_shape or (weights.shape or [])[2:], **geometry).auto_padded(auto_pad, x.sizes[2:])
    images, filter = _with_channels(layout.tensor(x), group * weights.size(1)), _filter(weights)
    if x.rank == 5 or not window.has_plain_margins:
        images, window = window.pad(images), window.without_margins()

    def convolved(images: Tensor, window: Window) -> Any:
        how = {"strides": [1, *window.strides, 1], "padding": window.padding, "dilations": list(window.dilations)}
        return (tf.nn.conv3d if x.rank == 5 else tf.nn.conv2d)(images, filter, **how)

    result = window.on_images(convolved, images)
    return layout.value(result if bias is None else result + bias.tensor)


@on_values("ConvTranspose")
def conv_transpose(
    x: Value,
    weights: Value,
    bias: Value | None = None,
    *,
    auto_pad: str,
    group: int,
    kernel_shape: list[int] | None = None,
    output_padding: list[int] | None = None,
    output_shape: list[int] | None = None,
    **geometry: list[int],
) -> Value:
    x, layout = _ranked(x, weights.rank), Layout.channels_last(weights.rank)
    window = Window.of(kernel_shape or (weights.shape or [])[2:], **geometry)
    extra = output_padding or [0] * len(window.taps)
    overhangs = [span - stride + more for span, stride, more in zip(window.spans, window.strides, extra, strict=True)]
    if output_shape:
        full = [size * stride + over for size, stride, over in zip(x.sizes[2:], window.strides, overhangs)]
        totals = [size - asked for size, asked in zip(full, output_shape[-len(full) :])]
        window = window.with_total_margins(totals, auto_pad)
    elif auto_pad != "NOTSET":
        window = window.with_total_margins([0 if auto_pad == "VALID" else over for over in overhangs], auto_pad)
    window = replace(window, margins=[(before, after - more) for (before, after), more in zip(window.margins, extra)])
    filter, is_direct = _filter(weights), x.rank < 5 and window.has_plain_margins

    def spread(images: Tensor, window: Window) -> Any:
        batch, *pixels, _ = sizes_of(images)
        axes = zip(pixels, window.strides, window.spans, window.margins)
        pixels = [(n - 1) * step + (span - sum(pair)) for n, step, span, pair in axes]
        shape = vector([batch, *pixels, group * weights.size(1)])
        how = {"strides": [1, *window.strides, 1], "padding": window.padding, "dilations": list(window.dilations)}
        return (tf.nn.conv3d_transpose if x.rank == 5 else tf.nn.conv2d_transpose)(images, filter, shape, **how)

    result = (window if is_direct else window.without_margins()).on_images(spread, layout.tensor(x))
    if not is_direct:
        result = replace(window, margins=[(-before, -after) for before, after in window.margins]).pad(result)
    return layout.value(result if bias is None else result + bias.tensor)


@on_values("Col2Im")
def columns_to_image(columns: Value, image_shape: Value, block_shape: Value, **geometry: list[int]) -> Value:
    """Each element is added at its place in the padded image, which is then cropped."""
    sizes, taps = image_shape.items(), block_shape.items()
    window = replace(Window.of([1] * len(taps), **geometry), taps=taps)
    whole = [size + sum(pair) for size, pair in zip(sizes, window.margins, strict=True)]
    places: Any = 0
    for axis, (size, span, stride, dilation) in enumerate(zip(whole, window.spans, window.strides, window.dilations)):
        grid = positions(taps[axis])[:, None] * dilation + positions((size - span) // stride + 1) * stride
        between, after = [None] * (len(taps) - 1), [None] * (len(taps) - 1 - axis)
        places = places * size + grid[(slice(None), *between, slice(None), *after)]
    batch, channels = columns.size(0), columns.size(1) // math.prod(taps)
    rows = tf.transpose(tf.reshape(columns.tensor, vector([batch, channels, -1])), [2, 0, 1])
    sums = tf.reshape(
        tf.unsorted_segment_sum(rows, tf.reshape(places, [-1]), math.prod(whole)), vector([*whole, batch, channels])
    )
    image = padded(sums, [*((-before, -after) for before, after in window.margins), (0, 0), (0, 0)])
    return Value(image, (len(taps), len(taps) + 1, *range(len(taps))))
