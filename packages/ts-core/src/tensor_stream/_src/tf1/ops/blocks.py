"""Moving blocks of pixels into the batch, and back."""

import math
from typing import Any

import tensor_stream as tf

from ...graph.tensor import Tensor
from ..batches import size_along


def _arguments(input: Any, block_shape: Any, margins: Any) -> tuple[Tensor, list[Any], Any]:
    x, sizes = tf.convert_to_tensor(input), tf.cast(block_shape, tf.int32)
    static = tf.get_static_value(sizes)
    if sizes.shape.ndims != 1 or sizes.shape[0].value is None or (static is not None and (static < 1).any()):
        raise ValueError(f"block_shape must hold a known number of positive sizes, but is {block_shape!r}")
    if static is None:
        with tf.control_dependencies([tf.assert_positive(sizes, message="block_shape must be positive")]):
            sizes = tf.identity(sizes)
    block = tf.unstack(sizes) if static is None else static.tolist()
    if (x.shape.ndims or 0) <= len(block):
        raise ValueError(f"the input needs a batch and {len(block)} more axes, but has the shape {x.shape}")
    margins = tf.cast(margins, tf.int32)
    margins.shape.assert_is_compatible_with([len(block), 2])
    known = tf.get_static_value(margins)
    if known is not None and (known < 0).any():
        raise ValueError(f"paddings and crops must not be negative, but are {known.tolist()}")
    return x, block, tf.ensure_shape(margins, [len(block), 2]) if known is None else known.tolist()


def _may_divide(step: Any, size: Any) -> bool:
    """What only a run can tell, reshaping checks then."""
    return bool(tf.is_tensor(step) or tf.is_tensor(size) or size % step == 0)


def space_to_batch_nd(input: Any, block_shape: Any, paddings: Any, name: str | None = None) -> Tensor:
    """Pad the axes after the batch, and make an example of each place within a block of them."""
    with tf.name_scope(name, "SpaceToBatchND", [input, block_shape, paddings]) as scope:
        x, block, paddings = _arguments(input, block_shape, paddings)
        count, rank = len(block), len(x.shape)
        x = tf.pad(x, [[0, 0], *(paddings[axis] for axis in range(count)), *[[0, 0]] * (rank - count - 1)])
        batch, *sizes = (size_along(x, axis) for axis in range(rank))
        if not all(map(_may_divide, block, sizes)):
            raise ValueError(f"the block {block} does not divide the padded shape {x.shape}")
        grid, rest = [size // step for size, step in zip(sizes, block)], sizes[count:]
        x = tf.reshape(x, [batch, *(size for pair in zip(grid, block) for size in pair), *rest])
        order = [*range(2, 2 * count + 1, 2), 0, *range(1, 2 * count, 2), *range(2 * count + 1, rank + count)]
        return tf.reshape(tf.transpose(x, order), [batch * math.prod(block), *grid, *rest], scope)


def batch_to_space_nd(input: Any, block_shape: Any, crops: Any, name: str | None = None) -> Tensor:
    """The inverse of `space_to_batch_nd`, with `crops` for its paddings."""
    with tf.name_scope(name, "BatchToSpaceND", [input, block_shape, crops]) as scope:
        x, block, crops = _arguments(input, block_shape, crops)
        count, rank = len(block), len(x.shape)
        total, *sizes = (size_along(x, axis) for axis in range(rank))
        if not _may_divide(math.prod(block), total):
            raise ValueError(f"the block {block} does not divide the batch of {x.shape}")
        batch, whole, rest = total // math.prod(block), [size * step for size, step in zip(sizes, block)], sizes[count:]
        order = [count, *(at for axis in range(count) for at in (count + 1 + axis, axis))]
        x = tf.transpose(tf.reshape(x, [*block, batch, *sizes]), [*order, *range(2 * count + 1, rank + count)])
        starts = [0, *(crops[axis][0] for axis in range(count)), *[0] * len(rest)]
        kept = [size - crops[axis][0] - crops[axis][1] for axis, size in enumerate(whole)]
        with tf.control_dependencies([tf.assert_non_negative(kept or [0], message="the crops exceed the size")]):
            return tf.slice(tf.reshape(x, [batch, *whole, *rest]), starts, [batch, *kept, *rest], scope)


def _square(block_size: Any, block_shape: Any) -> list[int]:
    size = block_shape if block_size is None else block_size
    if size is None or size < 2:
        raise ValueError(f"block_size must be at least 2, but is {size}")
    return [size, size]


def space_to_batch(
    input: Any, paddings: Any, block_size: Any = None, name: str | None = None, block_shape: Any = None
) -> Tensor:
    """`space_to_batch_nd` of images, with square blocks."""
    images = tf.ensure_shape(input, [None] * 4)
    return space_to_batch_nd(images, _square(block_size, block_shape), paddings, name or "SpaceToBatch")


def batch_to_space(
    input: Any, crops: Any, block_size: Any = None, name: str | None = None, block_shape: Any = None
) -> Tensor:
    """`batch_to_space_nd` of images, with square blocks."""
    images = tf.ensure_shape(input, [None] * 4)
    return batch_to_space_nd(images, _square(block_size, block_shape), crops, name or "BatchToSpace")


def required_space_to_batch_paddings(
    input_shape: Any, block_shape: Any, base_paddings: Any = None, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """Paddings that extend `base_paddings` until the blocks fit, and the crops that take the extension off again."""
    with tf.name_scope(name, "required_space_to_batch_paddings", [input_shape, block_shape]):
        sizes, block = tf.cast(input_shape, tf.int32), tf.cast(block_shape, tf.int32)
        nothing = tf.zeros_like(sizes)
        base = tf.stack([nothing, nothing], 1) if base_paddings is None else tf.cast(base_paddings, tf.int32)
        crops = tf.stack([nothing, -(sizes + tf.reduce_sum(base, 1)) % block], 1)
        return base + crops, crops
