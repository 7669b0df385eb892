"""Pooling, in any number of dimensions."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

import tensor_stream as tf
from tensor_stream import Tensor

from ..converters import Node, on_values, unrolled
from ..values import Layout, Value, at_least_single, larger, positions, size_of, sizes_of, smaller, vector
from .slicing import sliced
from .windows import Window


def _windows(x: Value, auto_pad: str, ceil_mode: int = 0, **geometry: Any) -> tuple[Window, Window]:
    """The window as the node gives it, and with the further margin that `ceil_mode` reads."""
    window = Window.of(**geometry).auto_padded(auto_pad, x.sizes[2:])
    if not ceil_mode or auto_pad.startswith("SAME"):
        return window, window
    margins = []
    for size, stride, span, (before, after) in zip(x.sizes[2:], window.strides, window.spans, window.margins):
        # No window may start in the margin at the end.
        last = smaller((before + size + after - span + stride - 1) // stride, (before + size - 1) // stride)
        margins.append((before, larger(last * stride + span - before - size, 0)))
    return window, replace(window, margins=margins)


def _taps(x: Tensor, window: Window, at: int) -> Iterator[Tensor]:
    """What each tap along one spatial axis reads of a padded tensor."""
    starts = size_of(x, 1 + at) - window.spans[at] + 1
    for tap in range(unrolled(window.taps[at], "taps")):
        offset = tap * window.dilations[at]
        yield sliced(x, 1 + at, offset, offset + starts, window.strides[at])


def _axis_by_axis(combine: Callable[[Tensor, Tensor], Tensor], x: Tensor, window: Window) -> Tensor:
    for at in range(len(window.taps)):
        x = functools.reduce(combine, _taps(x, window, at))
    return x


def _is_native(window: Window) -> bool:
    return len(window.taps) <= 2 and max(window.dilations) == 1


def _mean(x: Tensor, window: Window) -> Tensor:
    """Over each window of a padded tensor."""
    if _is_native(window):
        return window.on_images(lambda images, w: tf.nn.avg_pool(images, list(w.taps), list(w.strides), "VALID"), x)
    return _axis_by_axis(tf.add, x, window) / math.prod(window.taps)


@on_values("MaxPool")
def max_pool(x: Value, *, storage_order: int = 0, node: Node, **attributes: Any) -> Any:
    layout, (_, window) = Layout.channels_last(x.rank), _windows(x, **attributes)
    images, least = layout.tensor(x), -np.inf if x.dtype.is_floating else x.dtype.min
    if not _is_native(window):
        maxima = _axis_by_axis(tf.maximum, window.pad(images, least), window)
    else:
        fits = window.has_plain_margins and all(max(pair) < taps for pair, taps in zip(window.margins, window.taps))
        source, sweep = (images, window) if fits else (window.pad(images, least), window.without_margins())
        maxima = sweep.on_images(lambda each, w: tf.nn.max_pool(each, list(w.taps), list(w.strides), w.padding), source)
    if not node.wants(1):
        return layout.value(maxima)
    order = [0, 1, *range(x.rank - 1, 1, -1)] if storage_order else list(range(x.rank))
    places = tf.reshape(positions(math.prod(x.sizes)), vector(x.size(axis) for axis in order))
    places = layout.tensor(Value(places, tuple(order)))
    return layout.value(maxima), layout.value(
        _winners(window.pad(images, least), window.pad(places, -1), maxima, window)
    )


def _winners(images: Tensor, places: Tensor, maxima: Tensor, window: Window) -> Tensor:
    """The place of each window's first maximum. Those of the padding are negative."""
    unrolled(math.prod(window.taps), "taps")
    pairs = [(images, places)]
    for at in range(len(window.taps)):
        pairs = list(itertools.chain(*(zip(*(_taps(each, window, at) for each in pair)) for pair in pairs)))
    found = pairs[0][1]
    for values, candidates in reversed(pairs):
        found = tf.where_v2(~(values < maxima) & (candidates >= 0), candidates, found)
    return found


@on_values("AveragePool")
def average_pool(x: Value, *, count_include_pad: int = 0, **attributes: Any) -> Value:
    layout, (stated, window) = Layout.channels_last(x.rank), _windows(x, **attributes)
    images = at_least_single(layout.tensor(x))
    means = _mean(window.pad(images), window)
    counted = tf.ones(vector([1, *sizes_of(images)[1:-1], 1]), images.dtype)
    if count_include_pad:
        # What ceil_mode reads past the padding does not count, as in PyTorch and onnxruntime. ONNX's own reference
        # counts it, and PyTorch has no dilations to settle that case.
        if window.margins != stated.margins and max(window.dilations) > 1:
            raise NotImplementedError("runtimes disagree on count_include_pad with both ceil_mode and dilations")
        counted = stated.pad(counted, 1)
        rest = [(0, read[1] - given[1]) for read, given in zip(window.margins, stated.margins)]
        window = window.without_margins() if window is stated else replace(window, margins=rest)
    if not window.has_plain_margins or window.padding != "VALID":
        means /= _mean(window.pad(counted), window)
    return layout.value(tf.cast(means, x.dtype))


@on_values("LpPool")
def lp_pool(x: Value, *, p: int, **attributes: Any) -> Value:
    layout, (_, window) = Layout.channels_last(x.rank), _windows(x, **attributes)
    powers = tf.abs(at_least_single(layout.tensor(x))) ** p
    return layout.value(tf.cast((_mean(window.pad(powers), window) * math.prod(window.taps)) ** (1 / p), x.dtype))
