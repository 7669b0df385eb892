"""Constants, shapes, and the ops that rearrange elements."""

import math
from typing import Any

import numpy as np

import tensor_stream as tf
from tensor_stream import Tensor, extend

from ... import composites
from ..converters import on_tensors, on_values
from ..protos import dtype_of
from ..values import Layout, Value, axis_of, larger, positions, reshaped, size_of, sizes_of, static_shape, vector


@on_values("Constant")
def constant(**attribute: Any) -> Any:
    [(kind, value)] = attribute.items()
    if "string" in kind:
        raise NotImplementedError("the dtype string is not supported")
    return np.asarray(value, np.float32 if "float" in kind else np.int64 if "int" in kind else None)


@on_values("ConstantOfShape")
def constant_of_shape(shape: Value, *, value: Any = None) -> Tensor:
    return tf.fill(shape.tensor, tf.constant(np.float32(0) if value is None else value.reshape(())))


@on_values("Shape")
def shape(x: Value, *, start: int = 0, end: int | None = None) -> Any:
    if x.shape is None:
        return tf.shape(x.tensor, out_type=tf.int64)[start:end]
    if None not in x.shape[start:end]:
        return np.array(x.shape[start:end], np.int64)
    return vector(x.size(axis) for axis in range(x.rank)[start:end])


@on_values("Size")
def size(x: Value) -> Any:
    total = tf.size(x.tensor, out_type=tf.int64) if x.shape is None else math.prod(x.sizes)
    return total if tf.is_tensor(total) else np.int64(total)


@on_values("Reshape")
def reshape(x: Value, shape: Value, *, allowzero: int = 0) -> Any:
    known = extend.static_value(shape.tensor)
    is_plain = allowzero or (known is not None and all(known.ravel().tolist()))
    result = (tf.reshape if is_plain else composites.RESHAPE.build)(x.tensor, shape.tensor)
    return _channels_regrouped(x, static_shape(result)) or result


def _channels_regrouped(x: Value, new: list[Any] | None) -> Value | None:
    """A reshape that only splits or joins channels, as a channel shuffle does, leaves them last."""
    old: list[Any] | None = x.shape
    if not (x.convolved and x.perm and old and new) or x.perm[-1] == x.rank - 1:
        return None
    sizes = [*old[1:], *new[1:]]
    if not all(sizes) or math.prod(old[1:]) != math.prod(new[1:]):
        return None
    count = next((n for n in range(min(len(old), len(new)) - 2, 0, -1) if old[-n:] == new[-n:]), 0)
    if not count:
        return None
    stored = x.transposed([0, *range(x.rank - count, x.rank), *range(1, x.rank - count)])
    result = tf.reshape(stored, vector([x.size(0), *new[-count:], *new[1:-count]]))
    return Value(result, (0, *range(1 + count, len(new)), *range(1, 1 + count)), convolved=True)


@on_values("Flatten")
def flatten(x: Value, *, axis: int) -> Value:
    if x.shape is None:
        sizes = tf.shape(x.tensor, out_type=tf.int64)
        return reshaped(x, [tf.reduce_prod(sizes[:axis]), tf.reduce_prod(sizes[axis:])])
    return reshaped(x, [math.prod(x.sizes[:axis]), math.prod(x.sizes[axis:])])


@on_values("Squeeze")
def squeeze(x: Value, axes: Value | None = None) -> Any:
    if axes is None or axes.shape == [0]:
        return tf.squeeze(x.tensor)
    if (known := axes.ints()) is None:
        return composites.SQUEEZE.build(x.tensor, tf.reshape(axes.tensor, [-1]))
    if x.array is not None:
        return x.array.squeeze(tuple(known))
    return vector(x.items())[0] if x.shape == [1] and x.dtype is tf.int64 else tf.squeeze(x.tensor, known)


@on_values("Unsqueeze")
def unsqueeze(x: Value, axes: Value) -> Any:
    if (known := axes.ints()) is not None and x.array is not None:
        return np.expand_dims(x.array, tuple(known))
    if known is not None and len(known) == 1:
        return tf.expand_dims(x.tensor, known[0])
    return composites.UNSQUEEZE.build(x.tensor, tf.reshape(axes.tensor, [-1]))


@on_values("Transpose")
def transpose(x: Value, *, perm: list[int] | None = None) -> Any:
    if perm is None and x.shape is None:
        return tf.transpose(x.tensor)
    x = x if x.shape is not None else Value(tf.ensure_shape(x.tensor, [None] * len(perm or ())))
    return x.lazily_transposed(reversed(range(x.rank)) if perm is None else perm)


@on_tensors("Expand")
def expand(x: Tensor, shape: Tensor) -> Tensor:
    return composites.EXPAND.build(x, tf.reshape(shape, [-1]))


@on_tensors("Tile")
def tile(x: Tensor, repeats: Tensor) -> Tensor:
    return tf.tile(x, repeats)


@on_values("Concat")
def concat(*parts: Value, axis: int) -> Value:
    layout = Layout.of(*parts)
    return layout.value(tf.concat([layout.tensor(part) for part in parts], layout.axis(axis)))


@on_values("Range")
def range_(start: Value, limit: Value, delta: Value, *, stash_type: int = 1) -> Tensor:
    """Unlike `tf.range`, it is empty if the steps lead away from the limit."""
    first, last, step = start.scalar, limit.scalar, delta.scalar
    if start.dtype.is_integer:
        distance, stride = limit.item() - start.item(), delta.item()
        count = distance if delta.ints() == [1] else -(-distance // stride)
        return first + step * positions(larger(count, 0), start.dtype)
    wide = dtype_of(stash_type) if start.dtype in extend.dtypes.HALVES else start.dtype
    first, last, step = (tf.cast(x, wide) for x in (first, last, step))
    return tf.cast(first + step * positions(tf.maximum(tf.ceil((last - first) / step), 0), wide), start.dtype)


def _diagonals(x: Tensor) -> Tensor:
    """For each place in a matrix, how far it is above the main diagonal."""
    return positions(size_of(x, -1)) - tf.expand_dims(positions(size_of(x, -2)), 1)


@on_tensors("EyeLike")
def eye_like(x: Tensor, *, k: int, dtype: int | None = None) -> Tensor:
    return tf.cast(tf.equal(_diagonals(x), k), dtype_of(dtype) if dtype else x.dtype)


@on_tensors("Trilu")
def trilu(x: Tensor, k: Tensor | None = None, *, upper: int) -> Any:
    above = _diagonals(x) if k is None else _diagonals(x) - k
    return tf.where_v2(above >= 0 if upper else above <= 0, x, tf.zeros([], x.dtype))


@on_values("DepthToSpace")
def depth_to_space(x: Value, *, blocksize: int, mode: str = "DCR") -> Value:
    layout = Layout.channels_last(4)
    images = layout.tensor(x)
    if mode == "CRD":
        images = _regrouped(images, size_of(images, 3) // blocksize**2, blocksize**2)
    return layout.value(tf.depth_to_space(images, blocksize) if blocksize > 1 else images)


@on_values("SpaceToDepth")
def space_to_depth(x: Value, *, blocksize: int, mode: str = "DCR") -> Value:
    layout = Layout.channels_last(4)
    images = tf.space_to_depth(layout.tensor(x), blocksize) if blocksize > 1 else layout.tensor(x)
    return layout.value(_regrouped(images, blocksize**2, x.size(1)) if mode == "CRD" else images)


def _regrouped(images: Tensor, outer: Any, inner: Any) -> Tensor:
    """With the channels read as a matrix of `outer` rows, and transposed."""
    sizes = sizes_of(images)
    grouped = tf.reshape(images, vector([*sizes[:3], outer, inner]))
    return tf.reshape(tf.transpose(grouped, [0, 1, 2, 4, 3]), vector(sizes))


@on_tensors("ReverseSequence")
def reverse_sequence(x: Tensor, lengths: Tensor, *, batch_axis: int, time_axis: int) -> Any:
    return tf.reverse_sequence(x, lengths, axis_of(time_axis, 2), axis_of(batch_axis, 2))
