"""Sequences whose length is known before the model runs, and optionals that are known to be there or not."""

from typing import Any

import numpy as np

import tensor_stream as tf

from ..converters import on_values, unrolled
from ..values import Value
from .shapes import concat
from .slicing import pieces

on_values("SequenceConstruct")(lambda *items: list(items))
on_values("SequenceEmpty")(lambda *, dtype=1: [])
on_values("SequenceLength")(lambda items: np.int64(len(items)))
on_values("OptionalHasElement")(lambda x=None: np.bool_(x is not None))
on_values("OptionalGetElement")(lambda x: x)


def _position(position: Value | None, default: int) -> int:
    return default if position is None else int(position.known("the position").item())


@on_values("SequenceAt")
def sequence_at(items: list[Value], position: Value) -> Value:
    return items[_position(position, 0)]


@on_values("SequenceInsert")
def sequence_insert(items: list[Value], item: Value, position: Value | None = None) -> list[Value]:
    at = _position(position, len(items))
    return [*items[:at], item, *items[at:]]


@on_values("SequenceErase")
def sequence_erase(items: list[Value], position: Value | None = None) -> list[Value]:
    rest = list(items)
    del rest[_position(position, -1)]
    return rest


@on_values("SplitToSequence")
def split_to_sequence(x: Value, split: Value | None = None, *, axis: int, keepdims: int) -> list[Value]:
    if split is not None and split.rank == 1:
        return pieces(x, split.items(), axis)
    total, each = x.size(axis), 1 if split is None else split.item()
    if tf.is_tensor(total) or tf.is_tensor(each):
        raise NotImplementedError("the number of pieces must be known before the model runs")
    parts = pieces(x, [min(each, total - at * each) for at in range(unrolled(-(-total // each), "pieces"))], axis)
    return parts if keepdims or split is not None else [Value(tf.squeeze(part.tensor, [axis])) for part in parts]


@on_values("ConcatFromSequence")
def concat_from_sequence(items: list[Value], *, axis: int, new_axis: int) -> Any:
    return tf.stack([item.tensor for item in items], axis) if new_axis else concat(*items, axis=axis)
