"""Slices, splits and padding."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

import tensor_stream as tf
from tensor_stream import Tensor

from ..converters import Node, on_values
from ..values import Layout, Size, Value, axis_of, larger, positions, size_of, vector

_END = 2**63 - 1


def by_axis(axes: Value | None, items: Sequence[Size], default: Size, rank: int) -> list[Size]:
    """An item for every axis, from those for the `axes` that are named, which by default are the first ones."""
    named = list(range(len(items))) if axes is None else axes.items()
    result = [default] * rank
    for axis, item in zip(named, items, strict=True):
        if not tf.is_tensor(axis):
            result[axis_of(axis, rank)] = item
        else:
            is_named = [tf.equal(axis % rank, each) for each in range(rank)]
            result = [tf.where_v2(is_it, *tf.unstack(vector([item, old]))) for is_it, old in zip(is_named, result)]
    return result


def sliced(x: Tensor, axis: int, start: Size, stop: Size, step: int = 1) -> Tensor:
    whole = slice(None)
    part = slice(start, stop, step)
    return x[(*[whole] * axis, part)] if axis >= 0 else x[(..., part, *[whole] * (-1 - axis))]


@on_values("Slice")
def slice_(x: Value, starts: Value, ends: Value, axes: Value | None = None, steps: Value | None = None) -> Value:
    begins, stops = starts.items(), ends.items()
    strides = [1] * len(begins) if steps is None else steps.items()
    named = list(range(len(begins))) if axes is None else axes.ints()
    if x.shape is None and named is not None:
        result = x.tensor
        for axis, *span in zip(named, begins, stops, strides, strict=True):
            result = sliced(result, axis, *span)
        return Value(result)
    layout = Layout.of(x)
    given = ((begins, 0), (stops, _END), (strides, 1))
    bounds = [layout.arranged(by_axis(axes, items, default, x.rank)) for items, default in given]
    whole = sum(1 << axis for axis, each in enumerate(zip(*bounds)) if each == (0, _END, 1))
    first, last, step = map(vector, bounds)
    return layout.value(tf.strided_slice(layout.tensor(x), first, last, step, begin_mask=whole, end_mask=whole))


def pieces(x: Value, sizes: Sequence[Size], axis: int) -> list[Value]:
    layout = Layout.of(x)
    whole = layout.tensor(x)
    if any(map(tf.is_tensor, sizes)):
        edges = itertools.pairwise(itertools.accumulate(sizes, initial=0))
        return [layout.value(sliced(whole, layout.axis(axis), start, stop)) for start, stop in edges]
    return [layout.value(part) for part in tf.split(whole, list(sizes), layout.axis(axis))]


@on_values("Split")
def split(x: Value, split: Value | None = None, *, axis: int, num_outputs: int = 0, node: Node) -> tuple[Value, ...]:
    if split is not None and split.shape != [0]:
        return tuple(pieces(x, split.items(), axis))
    count, total = len(node.outputs), size_of(x.tensor, axis) if x.shape is None else x.size(axis)
    each = (total + count - 1) // count
    return tuple(pieces(x, [each] * (count - 1) + [total - each * (count - 1)], axis))


def padded(x: Tensor, margins: Sequence[Sequence[Size]], fill: Any = 0) -> Tensor:
    """With a [before, after] pair for each axis. A negative margin crops."""
    added = [larger(margin, 0) for pair in margins for margin in pair]
    if any(map(tf.is_tensor, added)):
        x = tf.pad(x, tf.reshape(vector(added), [-1, 2]), constant_values=fill)
    elif any(added):
        x = tf.pad(x, np.reshape(added, (-1, 2)), constant_values=fill)
    for axis, (before, after) in enumerate(margins):
        if any(tf.is_tensor(margin) or margin < 0 for margin in (before, after)):
            x = sliced(x, axis, larger(-before, 0), size_of(x, axis) - larger(-after, 0))
    return x


@on_values("Pad")
def pad(x: Value, pads: Value, value: Value | None = None, axes: Value | None = None, *, mode: str) -> Value:
    layout, amounts = Layout.of(x), pads.items()
    half = len(amounts) // 2
    rank = half if axes is None else x.rank
    before, after = (layout.arranged(by_axis(axes, each, 0, rank)) for each in (amounts[:half], amounts[half:]))
    result = layout.tensor(x)
    if mode == "constant":
        is_zero = value is None or (value.array is not None and not value.array.any())
        fill = 0 if value is None or is_zero else tf.cast(value.scalar, x.dtype)
        return layout.value(padded(result, list(zip(before, after)), fill))
    for axis, margins in enumerate(zip(before, after)):
        if any(tf.is_tensor(margin) or margin for margin in margins):
            result = _extended(result, axis, *margins, mode)
    return layout.value(result)


def _extended(x: Tensor, axis: int, before: Size, after: Size, mode: str) -> Tensor:
    start = larger(-before, 0)
    size = size_of(x, axis) - start - larger(-after, 0)
    at = positions(size_of(x, axis) + before + after) - larger(before, 0)
    if mode == "edge":
        at = tf.minimum(tf.maximum(at, 0), size - 1)
    elif mode == "wrap":
        at %= size
    elif mode == "reflect":
        period = larger(2 * (size - 1), 1)
        at = tf.minimum(at % period, period - at % period)
    else:
        raise NotImplementedError(f"the mode {mode} is not supported")
    return tf.gather(x, at + start, axis=axis)
