"""Indexing. A negative index counts from the end, and one that is out of range is an error."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from keras.src.backend.common.backend_utils import canonicalize_axes

import tensor_stream as tf

from ...conversion import as_size, as_sizes, cast, convert_to_tensor
from ...conversion import shape as shape_of
from ...eager import call
from ...tensor import Tensor
from .arithmetic import maximum, minimum
from .creation import arange, eye
from .logic import nonzero, where
from .shaping import expand_dims, flat_unless_axis, moveaxis, pad, reshape


def _from_the_front(indices: Any, length: Any) -> Any:
    indices = convert_to_tensor(indices)
    indices = indices if indices.dtype == "int64" else cast(indices, "int32")
    return where(indices < 0, indices + length, indices)


def gather(x: Tensor, indices: Tensor, axis: int) -> Any:
    """`take`, for integer indices that are not negative."""
    return call(tf.gather, x, indices, axis=axis)


def take(x: Any, indices: Any, axis: int | None = None) -> Any:
    x, axis = flat_unless_axis(x, axis)
    return gather(x, _from_the_front(indices, shape_of(x)[axis]), axis)


def flat_positions(indices: Sequence[Any], sizes: Sequence[Any]) -> Any:
    """Row-major positions, from an index for each axis. They broadcast. One that is out of range stays so."""
    positions, is_inside, total = 0, True, 1
    for index, size in zip(indices, sizes, strict=True):
        index = _from_the_front(index, size)
        positions, is_inside, total = positions * size + index, (index >= 0) & (index < size) & is_inside, total * size
    return where(is_inside, positions, total)


def _take_leading(x: Tensor, indices: Sequence[Any]) -> Any:
    sizes, count = shape_of(x), len(indices)
    return gather(reshape(x, [math.prod(sizes[:count]), *sizes[count:]]), flat_positions(indices, sizes[:count]), 0)


def take_along_axis(x: Any, indices: Any, axis: int | None = None) -> Any:
    (x, axis), (indices, _) = flat_unless_axis(x, axis), flat_unless_axis(indices, axis)
    if x.ndim != indices.ndim:
        raise ValueError(f"`x` and `indices` must have one rank, but have the shapes {x.shape} and {indices.shape}")
    grid = [expand_dims(arange(size), range(1, x.ndim - at)) for at, size in enumerate(shape_of(x))]
    return _take_leading(x, [*grid[:axis], indices, *grid[axis + 1 :]])


def _build_slice(x: tf.Tensor, key: list[Any]) -> tf.Tensor:
    return x[tuple(key)]


def _as_index(item: Any) -> Any:
    if isinstance(item, slice):
        return slice(*(None if end is None else as_size(end) for end in (item.start, item.stop, item.step)))
    if item is None or item is Ellipsis or type(item) is int:
        return item
    index = convert_to_tensor(item)
    if index.kind == "f" and 0 not in index.shape:
        raise TypeError(f"indices must be integers or bools, not {index.dtype}")
    return int(index) if isinstance(item, np.integer) else index


def get_item(x: Any, key: Any) -> Any:
    x, items = convert_to_tensor(x), list[Any]()
    for item in map(_as_index, key if isinstance(key, tuple) else (key,)):
        items += nonzero(item) if isinstance(item, Tensor) and item.kind == "b" else [item]
    spare = x.ndim - sum(item is not None and item is not Ellipsis for item in items)
    if spare < 0:
        raise IndexError(f"too many indices for a tensor of shape {x.shape}")
    if not any(isinstance(item, Tensor) for item in items):
        return call(_build_slice, x, items)
    items = [each for item in items for each in ([slice(None)] * spare if item is Ellipsis else [item])]
    axes = [axis for axis, item in enumerate(items) if isinstance(item, Tensor | int)]
    x = call(_build_slice, x, [slice(None) if axis in axes else item for axis, item in enumerate(items)])
    if len(axes) == 1:
        return take(x, items[axes[0]], axes[0])
    taken = _take_leading(moveaxis(x, axes, range(len(axes))), [items[axis] for axis in axes])
    new = range(taken.ndim - x.ndim + len(axes))  # NumPy puts these first, unless the indices were adjacent
    return moveaxis(taken, new, [axes[0] + at for at in new]) if axes[-1] - axes[0] < len(axes) else taken


def diagonal(x: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    x = convert_to_tensor(x)
    x = moveaxis(x, canonicalize_axes([axis1, axis2], x.ndim), [-2, -1])
    (rows, columns), top, left = shape_of(x)[-2:], max(-offset, 0), max(offset, 0)
    steps = arange(as_size(maximum(minimum(rows - top, columns - left), 0)))
    return x[..., steps + top, steps + left]


def diag(x: Any, k: int = 0) -> Any:
    x = convert_to_tensor(x)
    if x.ndim != 1:
        return diagonal(x, k)
    above, below = max(k, 0), max(-k, 0)
    return pad(where(eye(shape_of(x)[0], dtype="bool"), x, False), [(below, above), (above, below)])


def unravel_index(indices: Any, shape: Any) -> tuple[Tensor, ...]:
    if None in shape:
        raise ValueError(f"`shape` argument cannot contain `None`. Received: shape={shape}")
    rest, coordinates = convert_to_tensor(indices), []
    for size in reversed(as_sizes(shape)):
        coordinates.append(rest % size)
        rest //= size
    return tuple(reversed(coordinates))
