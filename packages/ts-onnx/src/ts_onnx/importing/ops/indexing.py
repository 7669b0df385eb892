"""Gathering and scattering. An index may count from the end."""

import math
from typing import Any

import tensor_stream as tf
from tensor_stream import Tensor

from ..converters import on_tensors, on_values
from ..values import Size, Value, axis_of, positions, rank_of, size_of, sizes_of, vector


def from_the_front(indices: Tensor, size: Size) -> Tensor:
    indices = tf.cast(indices, tf.int64)
    result: Tensor = tf.where_v2(indices < 0, indices + size, indices)
    return result


@on_values("Gather")
def gather(x: Value, indices: Value, *, axis: int) -> Tensor:
    known = indices.ints()
    if known and x.array is None and x.dtype is tf.int64 and x.shape and len(x.shape) == 1 and indices.rank < 2:
        # It may be a shape, whose known sizes a slice keeps and a gather would lose.
        if indices.rank == 0:
            return x.tensor[known[0]]
        if len(known) <= 8:
            return tf.stack([x.tensor[at] for at in known])
    is_plain = known is not None and min(known, default=0) >= 0
    return tf.gather(
        x.tensor, indices.tensor if is_plain else from_the_front(indices.tensor, size_of(x.tensor, axis)), axis=axis
    )


def _coordinates(x: Tensor, indices: Tensor, axis: int) -> Tensor:
    """Where in `x` each index points: to its own place, except along the axis."""
    sizes = sizes_of(indices)
    axis = axis_of(axis, len(sizes))
    grid = [tf.reshape(positions(size), [-1] + [1] * (len(sizes) - 1 - at)) for at, size in enumerate(sizes)]
    grid[axis] = from_the_front(indices, size_of(x, axis))
    return tf.stack([tf.broadcast_to(each, vector(sizes)) for each in grid], -1)


def _nonnegative(x: Tensor, coordinates: Tensor, first_axis: int = 0) -> Tensor:
    depth = size_of(coordinates, -1)
    return from_the_front(coordinates, tf.shape(x, out_type=tf.int64)[first_axis : first_axis + depth])


@on_tensors("GatherElements")
def gather_elements(x: Tensor, indices: Tensor, *, axis: int) -> Any:
    return tf.gather_nd(x, _coordinates(x, indices, axis))


@on_tensors("GatherND")
def gather_nd(x: Tensor, indices: Tensor, *, batch_dims: int = 0) -> Any:
    return tf.gather_nd(x, _nonnegative(x, indices, batch_dims), batch_dims=batch_dims)


@on_tensors("ScatterElements", "Scatter")
def scatter_elements(x: Tensor, indices: Tensor, updates: Tensor, *, axis: int, reduction: str = "none") -> Any:
    return _scattered(x, _coordinates(x, indices, axis), updates, reduction)


@on_tensors("ScatterND")
def scatter_nd(x: Tensor, indices: Tensor, updates: Tensor, *, reduction: str = "none") -> Any:
    return _scattered(x, _nonnegative(x, indices), updates, reduction)


def _scattered(x: Tensor, coordinates: Tensor, updates: Tensor, reduction: str) -> Any:
    if reduction == "none":
        return tf.tensor_scatter_nd_update(x, coordinates, updates)
    if x.dtype is tf.bool:
        as_numbers = tf.cast(x, tf.int32), coordinates, tf.cast(updates, tf.int32)
        return tf.cast(_scattered(*as_numbers, reduction), tf.bool)
    if reduction == "add":
        return tf.tensor_scatter_nd_add(x, coordinates, updates)
    if reduction == "mean":
        counts = tf.tensor_scatter_nd_add(tf.ones_like(x), coordinates, tf.ones_like(updates))
        return tf.div(tf.tensor_scatter_nd_add(x, coordinates, updates), counts)
    # The rest work on single elements, by their positions in the flattened tensor.
    flat, count = tf.reshape(x, [-1]), tf.size(x, out_type=tf.int64)
    places = tf.reshape(tf.gather_nd(tf.reshape(positions(count), tf.shape(x)), coordinates), [-1])
    places, values = tf.concat([positions(count), places], 0), tf.concat([flat, tf.reshape(updates, [-1])], 0)
    combine = {"max": tf.unsorted_segment_max, "min": tf.unsorted_segment_min, "mul": _segment_product}[reduction]
    return tf.reshape(combine(values, places, count), tf.shape(x))


def _segment_product(values: Tensor, ids: Tensor, count: Tensor) -> Tensor:
    """Each segment gets a row, filled out with ones."""
    order = tf.argsort(ids)
    values, ids = tf.gather(values, order), tf.gather(ids, order)
    columns = positions(size_of(ids, 0)) - tf.searchsorted(ids, ids, out_type=tf.int64)
    ones = tf.ones([count, tf.maximum(tf.reduce_max(columns), 0) + 1], values.dtype)
    return tf.reduce_prod(tf.tensor_scatter_nd_update(ones, tf.stack([ids, columns], 1), values), 1)


@on_tensors("TensorScatter")
def tensor_scatter(cache: Tensor, update: Tensor, starts: Tensor | None = None, *, axis: int, mode: str) -> Any:
    rank = rank_of(cache)
    axis = axis_of(axis, rank)
    at = tf.reshape(positions(size_of(update, axis)), [-1] + [1] * (rank - 1 - axis))
    if starts is not None:
        at += tf.reshape(starts, [-1] + [1] * (rank - 1))
    at = tf.broadcast_to(at % size_of(cache, axis) if mode == "circular" else at, vector(sizes_of(update)))
    return tf.tensor_scatter_nd_update(cache, _coordinates(cache, at, axis), update)


@on_values("OneHot")
def one_hot(indices: Value, depth: Value, values: Value, *, axis: int) -> Any:
    count, axis = depth.item(), axis_of(axis, indices.rank + 1)
    classes = tf.reshape(positions(count), [-1] + [1] * (indices.rank - axis))
    is_hot = tf.equal(tf.expand_dims(from_the_front(indices.tensor, count), axis), classes)
    return tf.where_v2(is_hot, values.tensor[1], values.tensor[0])


@on_tensors("Compress")
def compress(x: Tensor, condition: Tensor, *, axis: int | None = None) -> Tensor:
    return tf.gather(tf.reshape(x, [-1]) if axis is None else x, tf.where(condition)[:, 0], axis=axis or 0)


@on_values("MaxUnpool")
def max_unpool(
    x: Value,
    indices: Value,
    output_shape: Value | None = None,
    *,
    kernel_shape: list[int],
    pads: list[int] | None = None,
    strides: list[int] | None = None,
) -> Tensor:
    count, sizes = len(kernel_shape), x.sizes
    margins, steps = pads or [0] * 2 * count, strides or [1] * count
    for at, (taps, step) in enumerate(zip(kernel_shape, steps)):
        sizes[2 + at] = (sizes[2 + at] - 1) * step + taps - margins[at] - margins[count + at]
    sizes = sizes if output_shape is None else output_shape.items()
    flat = tf.zeros(vector([math.prod(sizes)]), x.dtype)
    return tf.reshape(tf.tensor_scatter_nd_update(flat, tf.expand_dims(indices.tensor, -1), x.tensor), vector(sizes))
