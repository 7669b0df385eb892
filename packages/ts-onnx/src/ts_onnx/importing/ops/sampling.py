"""Reading images between their pixels."""

import itertools
import math
from typing import Any

import numpy as np

import tensor_stream as tf
from tensor_stream import Tensor

from ..converters import on_values, unrolled
from ..values import Layout, Size, Value, at_least_single, number, positions, reshaped, size_of, sizes_of, vector
from .convolution import conv
from .resizing import cubic_weight
from .windows import Window


def _taps(at: Tensor, mode: str) -> list[tuple[Tensor, Tensor]]:
    """The pixels along one axis that a coordinate reads, with their weights."""
    if mode == "nearest":
        return [(tf.round(at), tf.ones_like(at))]
    if mode.endswith("cubic"):
        pixels = [tf.floor(at) + offset for offset in range(-1, 3)]
        return [(pixel, cubic_weight(tf.abs(pixel - at), -0.75)) for pixel in pixels]
    return [(pixel, 1 - tf.abs(pixel - at)) for pixel in (tf.floor(at), tf.floor(at) + 1)]


def _terms(images: Tensor, examples: Tensor, taps: list[list[tuple[Tensor, Tensor]]]) -> list[Tensor]:
    """Each combination of taps, read from images whose channels are last, and weighted. Outside them is zero."""
    batch, *sizes, channels = sizes_of(images)
    rows, terms = tf.reshape(images, vector([batch * math.prod(sizes), channels])), []
    unrolled(math.prod(map(len, taps)), "taps")
    for combination in itertools.product(*taps):
        row, share = examples, 1
        for (pixel, weight), size in zip(combination, sizes):
            inside = tf.minimum(tf.maximum(pixel, 0), number(size - 1, pixel.dtype))
            row, share = row * size + tf.cast(inside, tf.int64), share * tf.where_v2(tf.equal(inside, pixel), weight, 0)
        terms.append(tf.gather(rows, row) * tf.expand_dims(tf.cast(share, images.dtype), -1))
    return terms


def _brought_inside(at: Tensor, size: Size, padding_mode: str, align_corners: int) -> Tensor:
    last = number(size - 1, at.dtype)
    if padding_mode == "reflection":
        low = 0 if align_corners else -0.5
        period = tf.maximum(2 * (last - 2 * low), 1)
        at = low + tf.minimum((at - low) % period, period - (at - low) % period)
    return at if padding_mode == "zeros" else tf.minimum(tf.maximum(at, 0), last)


@on_values("GridSample")
def grid_sample(x: Value, grid: Value, *, align_corners: int, mode: str, padding_mode: str) -> Value:
    layout, taps = Layout.channels_last(x.rank), []
    for axis, size in enumerate(x.sizes[2:]):
        unit = (at_least_single(grid.tensor)[..., x.rank - 3 - axis] + 1) / 2
        at = unit * number(size - 1, unit.dtype) if align_corners else unit * number(size, unit.dtype) - 0.5
        how = size, padding_mode, align_corners
        at = at if mode.endswith("cubic") else _brought_inside(at, *how)
        taps.append([(_brought_inside(pixel, *how), weight) for pixel, weight in _taps(at, mode)])
    examples = tf.reshape(positions(x.size(0)), [-1] + [1] * (x.rank - 2))
    images = at_least_single(layout.tensor(x)) if x.dtype.is_floating else tf.cast(layout.tensor(x), tf.float64)
    return layout.value(tf.cast(tf.add_n(_terms(images, examples, taps)), x.dtype))


@on_values("DeformConv")
def deformable_conv(
    x: Value,
    weights: Value,
    offsets: Value,
    bias: Value | None = None,
    mask: Value | None = None,
    *,
    group: int,
    offset_group: int,
    kernel_shape: list[int] | None = None,
    **geometry: list[int],
) -> Value:
    """It samples what each tap reads, and then takes a convolution of one tap over all of those as channels."""
    layout, window = Layout.channels_last(x.rank), Window.of(kernel_shape or (weights.shape or [])[2:], **geometry)
    count, taps = x.rank - 2, unrolled(math.prod(window.taps), "taps")
    batch, *pixels, _ = sizes_of(layout.tensor(offsets))
    shifts = tf.reshape(layout.tensor(offsets), vector([batch, *pixels, offset_group, taps, count]))
    places = []
    for axis, tap in enumerate(np.indices(window.taps).reshape(count, taps)):
        starts = positions(pixels[axis], x.dtype) * window.strides[axis] - window.margins[axis][0]
        places.append(tf.reshape(starts, [-1] + [1] * (count - axis)) + tap * window.dilations[axis])
    examples, samples = tf.reshape(positions(batch), [-1] + [1] * (count + 1)), []
    for at, images in enumerate(tf.split(layout.tensor(x), unrolled(offset_group, "groups"), -1)):
        reads = [_taps(place + shifts[..., at, :, axis], "linear") for axis, place in enumerate(places)]
        sample = tf.add_n(_terms(images, examples, reads))
        samples.append(sample if mask is None else sample * layout.tensor(mask)[..., at * taps : (at + 1) * taps, None])
    columns = tf.reshape(tf.matrix_transpose(tf.concat(samples, -1)), vector([batch, *pixels, x.size(1) * taps]))
    flat = reshaped(weights, [weights.size(0), weights.size(1) * taps, *[1] * count])
    return conv(layout.value(columns), flat, bias, auto_pad="NOTSET", group=group)


@on_values("RoiAlign")
def roi_align(
    x: Value,
    rois: Value,
    examples: Value,
    *,
    mode: str,
    output_height: int,
    output_width: int,
    sampling_ratio: int,
    spatial_scale: float,
    coordinate_transformation_mode: str = "output_half_pixel",
) -> Value:
    """Samples are [region, bin row, sample row, bin column, sample column]. All regions get as many as the largest."""
    layout, is_centred = Layout.channels_last(4), coordinate_transformation_mode == "half_pixel"
    corners = at_least_single(rois.tensor) * spatial_scale - (0.5 if is_centred else 0)
    taps, samples = [], tf.ones([], corners.dtype)
    for axis, bins in enumerate((output_height, output_width)):
        start, end = (corners[:, at, None, None] for at in (1 - axis, 3 - axis))
        step = (end - start if is_centred else tf.maximum(end - start, 1)) / bins
        count: Any = sampling_ratio + 0 * step if sampling_ratio else tf.ceil(step)
        within = positions(sampling_ratio or tf.maximum(tf.reduce_max(count), 1), step.dtype)
        at = start + step * (positions(bins, step.dtype)[:, None] + (within + 0.5) / tf.maximum(count, 1))
        size = number(x.size(2 + axis), at.dtype)
        counts = tf.cast((within < count) & (at >= -1) & (at <= size), at.dtype)
        place = (slice(None), None, None, ...) if axis else (..., None, None)
        at = tf.minimum(tf.maximum(at, 0), size - 1)
        taps.append([(pixel[place], (weight * counts)[place]) for pixel, weight in _taps(at, "linear")])
        samples *= tf.maximum(count, 1)
    images = at_least_single(layout.tensor(x))
    terms = _terms(images, tf.reshape(tf.cast(examples.tensor, tf.int64), [-1, 1, 1, 1, 1]), taps)
    if mode == "max":
        if not sampling_ratio:
            raise NotImplementedError("the mode max needs a sampling_ratio")
        return layout.value(tf.cast(tf.reduce_max(tf.stack(terms), [0, 3, 5]), x.dtype))
    means = tf.reduce_sum(tf.add_n(terms), [2, 4]) / tf.reshape(samples, vector([size_of(corners, 0), 1, 1, 1]))
    return layout.value(tf.cast(means, x.dtype))
