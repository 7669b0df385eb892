"""Rearranging, joining, splitting and padding."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from keras.src.backend.common.backend_utils import canonicalize_axes, canonicalize_axis

import tensor_stream as tf

from ...conversion import as_size, as_sizes, cast, convert_to_tensor, promote
from ...conversion import shape as shape_of
from ...eager import call
from ...tensor import Tensor


def _rearranged(function: Any, *args: Any, **kwargs: Any) -> Tensor:
    result: Tensor = call(function, *args, **kwargs)
    return result


def ndim(x: Any) -> int:
    return convert_to_tensor(x).ndim


def size(x: Any) -> Tensor:
    return cast(math.prod(shape_of(x)), "int32")


def reshape(x: Any, newshape: Any) -> Tensor:
    return _rearranged(tf.reshape, convert_to_tensor(x), as_sizes(newshape))


def ravel(x: Any) -> Tensor:
    return reshape(x, [-1])


def flat_unless_axis(x: Any, axis: int | None) -> tuple[Tensor, int]:
    """NumPy's convention: with no axis, a function works along the flattened tensor."""
    x = convert_to_tensor(x)
    return (ravel(x), 0) if axis is None else (x, canonicalize_axis(axis, x.ndim))


def along(x: Tensor, axis: int, key: Any) -> Tensor:
    """Index one axis."""
    return x[(*[slice(None)] * (axis % x.ndim), key)]


def broadcast_to(x: Any, shape: Any) -> Tensor:
    return _rearranged(tf.broadcast_to, convert_to_tensor(x), as_sizes(shape))


def expand_dims(x: Any, axis: Any) -> Tensor:
    tensor, axes = convert_to_tensor(x), as_sizes(axis)
    for each in sorted(canonicalize_axes(axes, tensor.ndim + len(axes))):
        tensor = call(tf.expand_dims, tensor, each)
    return tensor


def squeeze(x: Any, axis: Any = None) -> Tensor:
    tensor = convert_to_tensor(x)
    if axis is None and None in tensor.shape:
        raise ValueError(f"squeezing a tensor of shape {tensor.shape} needs an axis")
    axes = [at for at, each in enumerate(tensor.shape) if each == 1] if axis is None else as_sizes(axis)
    return _rearranged(tf.squeeze, tensor, axes) if axes else tensor


def transpose(x: Any, axes: Any = None) -> Tensor:
    x = convert_to_tensor(x)
    order = range(x.ndim)[::-1] if axes is None else canonicalize_axes(as_sizes(axes), x.ndim)
    return _rearranged(tf.transpose, x, list(order))


def moveaxis(x: Any, source: Any, destination: Any) -> Tensor:
    tensor = convert_to_tensor(x)
    order = np.moveaxis(np.broadcast_to(0, range(1, tensor.ndim + 1)), source, destination).shape
    return tensor if list(order) == sorted(order) else transpose(tensor, [each - 1 for each in order])


def swapaxes(x: Any, axis1: int, axis2: int) -> Tensor:
    order = list(range(ndim(x)))
    order[axis1], order[axis2] = order[axis2], order[axis1]
    return transpose(x, order)


def flip(x: Any, axis: Any = None) -> Tensor:
    x = convert_to_tensor(x)
    return _rearranged(tf.reverse, x, list(range(x.ndim)) if axis is None else as_sizes(axis))


def rot90(array: Any, k: int = 1, axes: Sequence[int] = (0, 1)) -> Tensor:
    x = convert_to_tensor(array)
    if x.ndim < 2:
        raise ValueError(f"Input array must have at least 2 dimensions. Received: array.ndim={x.ndim}")
    if len(axes) != 2 or axes[0] % x.ndim == axes[1] % x.ndim:
        raise ValueError(f"Invalid axes: {axes}. Axes must be a tuple of two different dimensions.")
    for _ in range(k % 4):
        x = swapaxes(flip(x, axes[1]), *axes)
    return x


def roll(x: Any, shift: Any, axis: Any = None) -> Tensor:
    if axis is None:
        return reshape(roll(ravel(x), sum(as_sizes(shift)), 0), shape_of(x))
    shifts, axes = as_sizes(shift), as_sizes(axis)
    shifts, axes = shifts * (len(axes) if len(shifts) == 1 else 1), axes * (len(shifts) if len(axes) == 1 else 1)
    return _rearranged(tf.roll, convert_to_tensor(x), shifts, axes)


def concatenate(xs: Sequence[Any], axis: int | None = 0) -> Tensor:
    parts = promote(*xs)
    return _rearranged(tf.concat, *((list(map(ravel, parts)), 0) if axis is None else (parts, axis)))


def append(x1: Any, x2: Any, axis: int | None = None) -> Tensor:
    return concatenate([x1, x2], axis)


def stack(x: Sequence[Any], axis: int = 0) -> Tensor:
    return _rearranged(tf.stack, promote(*x), axis)


def _at_least(x: Any, rank: int) -> Tensor:
    return expand_dims(x, range(max(rank - ndim(x), 0)))


def vstack(xs: Sequence[Any]) -> Tensor:
    return concatenate([_at_least(x, 2) for x in xs])


def hstack(xs: Sequence[Any]) -> Tensor:
    return concatenate([_at_least(x, 1) for x in xs], int(ndim(xs[0]) > 1))


def column_stack(xs: Sequence[Any]) -> Tensor:
    return concatenate([reshape(x, [-1, 1]) if ndim(x) < 2 else x for x in xs], 1)


def split(x: Any, indices_or_sections: Any, axis: int = 0) -> list[Tensor]:
    x = convert_to_tensor(x)
    if ndim(indices_or_sections) == 0:
        return list(call(tf.split, x, int(indices_or_sections), axis))
    return [along(x, axis, slice(*ends)) for ends in itertools.pairwise([0, *as_sizes(indices_or_sections), None])]


def tile(x: Any, repeats: Any) -> Tensor:
    counts = as_sizes(repeats)
    x = _at_least(x, len(counts))
    return _rearranged(tf.tile, x, [1] * (x.ndim - len(counts)) + counts)


def repeat(x: Any, repeats: Any, axis: int | None = None) -> Tensor:
    x, axis = flat_unless_axis(x, axis)
    if convert_to_tensor(repeats).shape not in ((), (1,)):
        return _rearranged(tf.repeat, x, cast(repeats, "int32"), axis)
    sizes, [count] = shape_of(x), as_sizes(repeats)
    copies = broadcast_to(expand_dims(x, axis + 1), [*sizes[: axis + 1], count, *sizes[axis + 1 :]])
    return reshape(copies, [*sizes[:axis], sizes[axis] * count, *sizes[axis + 1 :]])


def pad(x: Any, pad_width: Any, mode: str = "constant", constant_values: Any = None) -> Tensor:
    tensor = convert_to_tensor(x)
    pairs = [as_sizes(pad_width)] if ndim(pad_width) < 2 else list(map(as_sizes, pad_width))
    pairs = [pair * (2 // len(pair)) for pair in pairs] * (tensor.ndim if len(pairs) == 1 else 1)
    if mode == "constant":
        if isinstance(constant_values, int | float | None) and not constant_values:
            return _rearranged(tf.pad, tensor, pairs)
        return _rearranged(tf.pad, tensor, pairs, constant_values=cast(constant_values, tensor.dtype))
    if constant_values is not None:
        raise ValueError(f"Argument `constant_values` can only be provided when `mode == 'constant'`, not {mode!r}")
    for axis, ((before, after), length) in enumerate(zip(pairs, shape_of(tensor), strict=True)):
        if isinstance(before + after, Tensor) or before + after:
            positions = cast(call(tf.range, -before, as_size(length + after)), "int32")
            tensor = call(tf.gather, tensor, extended(positions, length, mode), axis=axis)
    return tensor


def extended(positions: Tensor, length: Any, mode: str) -> Any:
    """The position within an axis that stands for each of these, under one of NumPy's modes of padding."""
    length = cast(length, "int32")
    if mode == "edge":
        return call(tf.clip_by_value, positions, 0, length - 1)
    if mode == "wrap":
        return positions % length
    if mode not in ("reflect", "symmetric"):
        raise ValueError(f"the modes of padding are constant, edge, reflect, symmetric and wrap, not {mode!r}")
    repeats_edge = int(mode == "symmetric")
    period = call(tf.maximum, 2 * (length - 1 + repeats_edge), 1)
    return call(tf.minimum, positions % period, period - repeats_edge - positions % period)
