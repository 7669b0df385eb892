"""Sequences, and optionals that are known to be there or not. A sequence stays a list for as long as it can."""

import math
from typing import Any

import numpy as np

import tensor_stream as tf
from tensor_stream import Tensor
from tensor_stream.extend import Spec

from ..converters import MOST_UNROLLED, on_values
from ..packing import Packed
from ..values import Size, Value, axis_of, number, positions, reshaped, vector
from .indexing import from_the_front
from .shapes import concat
from .slicing import pieces

Items = list[Value] | Packed

on_values("SequenceConstruct")(lambda *items: list(items))
on_values("SequenceEmpty")(lambda *, dtype=1: [])
on_values("OptionalHasElement")(lambda x=None: np.bool_(x is not None))
on_values("OptionalGetElement")(lambda x: x)


@on_values("SequenceLength")
def sequence_length(items: Items) -> Any:
    return np.int64(len(items)) if isinstance(items, list) else number(items.count, tf.int64)


def _checked(position: Size, count: Size, allows_end: bool = False) -> Tensor:
    """Counted from the front. A slice would clamp a position that is out of range, and a gather refuses it."""
    return tf.gather(positions(count + int(allows_end)), from_the_front(number(position, tf.int64), count))


@on_values("SequenceAt")
def sequence_at(items: Items, position: Value) -> Value:
    if isinstance(items, list) and position.array is not None:
        return items[position.item()]
    packed = Packed.of(items)
    at = _checked(position.item(), packed.count)
    return reshaped(packed.part(at, at + 1).elements, packed.sizes(at))


@on_values("SequenceInsert")
def sequence_insert(items: Items, item: Value, position: Value | None = None) -> Items:
    if isinstance(items, list) and (position is None or position.array is not None):
        at = len(items) if position is None else position.item()
        return [*items[:at], item, *items[at:]]
    packed, new = Packed.of(items, item.spec), Packed.of([item])
    if position is None:
        return Packed.joining(packed, new)
    at = _checked(position.item(), packed.count, allows_end=True)
    return Packed.joining(packed.part(0, at), new, packed.part(at, packed.count))


@on_values("SequenceErase")
def sequence_erase(items: Items, position: Value | None = None) -> Items:
    at = -1 if position is None else position.item()
    if isinstance(items, list) and not tf.is_tensor(at):
        rest = list(items)
        del rest[at]
        return rest
    packed = Packed.of(items)
    at = _checked(at, packed.count)
    return Packed.joining(packed.part(0, at), packed.part(at + 1, packed.count))


def _places(sizes: list[Size], lengths: Tensor, axis: int) -> Tensor:
    """Of a tensor's rows after the axis, where each lies once the tensor is cut into pieces of these lengths."""
    outer, ends, along = math.prod(sizes[:axis]), tf.cumsum(lengths), positions(sizes[axis])
    piece = tf.searchsorted(ends, along, "right")
    length, start = tf.gather(lengths, piece), tf.gather(ends - lengths, piece)
    return tf.reshape(start * outer + positions(outer)[:, None] * length + (along - start), [-1])


def _rows(x: Tensor, sizes: list[Size], axis: int) -> Tensor:
    return tf.reshape(x, vector([math.prod(sizes[: axis + 1]), math.prod(sizes[axis + 1 :])]))


@on_values("SplitToSequence")
def split_to_sequence(x: Value, split: Value | None = None, *, axis: int, keepdims: int) -> Items:
    # ONNX ignores `keepdims` beside a `split`, but PyTorch writes `unbind` with a split of 1, and onnxruntime agrees.
    squeezes = not keepdims and (split is None or (split.shape == [] and split.ints() == [1]))
    if split is not None and split.rank == 1:
        if split.shape != [None]:
            return pieces(x, split.items(), axis)
        return _split(x, tf.cast(split.tensor, tf.int64), axis_of(axis, x.rank), squeezes)
    total, each = x.size(axis), 1 if split is None else split.item()
    if tf.is_tensor(count := (total + each - 1) // each) or count > MOST_UNROLLED:
        return _split(x, tf.minimum(total - positions(count) * each, each), axis_of(axis, x.rank), squeezes)
    parts = pieces(x, [min(each, total - at * each) for at in range(count)], axis)
    return [Value(tf.squeeze(part.tensor, [axis])) for part in parts] if squeezes else parts


def _split(x: Value, lengths: Tensor, axis: int, squeezes: bool) -> Packed:
    rows = tf.gather(_rows(x.tensor, x.sizes, axis), tf.argsort(_places(x.sizes, lengths, axis))) if axis else x.tensor
    kept, known = [at for at in range(x.rank) if at != axis or not squeezes], x.shape or []
    whole = tf.where_v2(np.arange(x.rank) == axis, lengths[:, None], vector(x.sizes))
    item = Spec(x.dtype, tuple(None if at == axis else known[at] for at in kept))
    return Packed(Value(tf.reshape(rows, [-1])), Value(tf.gather(whole, vector(kept), axis=1)), item)


@on_values("ConcatFromSequence")
def concat_from_sequence(items: Items, *, axis: int, new_axis: int) -> Any:
    if isinstance(items, list):
        return tf.stack([item.tensor for item in items], axis) if new_axis else concat(*items, axis=axis)
    sizes = items.sizes(0)
    axis = axis_of(axis, len(sizes) + new_axis)
    if new_axis:
        stacked = reshaped(items.elements, [items.count, *sizes])
        return stacked.lazily_transposed([*range(1, axis + 1), 0, *range(axis + 1, stacked.rank)])
    elements, lengths = items.elements.tensor, items.shapes.tensor[:, axis]
    sizes[axis] = tf.reduce_sum(lengths)
    rows = tf.gather(_rows(elements, sizes, axis), _places(sizes, lengths, axis)) if axis else elements
    return tf.reshape(rows, vector(sizes))
