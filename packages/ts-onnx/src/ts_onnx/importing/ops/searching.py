"""The ops that find elements: the extreme, the nonzero and the distinct ones."""

import functools
from collections.abc import Callable
from typing import Any

import tensor_stream as tf
from tensor_stream import Tensor

from ..converters import on_tensors, on_values
from ..values import Value, axis_of, positions, rank_of, size_of, sizes_of, vector
from .indexing import gather_elements


def _position(find: Callable[..., Tensor], x: Tensor, *, axis: int, keepdims: int, select_last_index: int = 0) -> Any:
    found = size_of(x, axis) - 1 - find(tf.reverse(x, [axis]), axis) if select_last_index else find(x, axis)
    return tf.expand_dims(found, axis) if keepdims else found


on_tensors("ArgMax")(functools.partial(_position, tf.argmax))
on_tensors("ArgMin")(functools.partial(_position, tf.argmin))


@on_tensors("Hardmax", since=13)
def hardmax(x: Tensor, *, axis: int) -> Any:
    return tf.one_hot(tf.argmax(x, axis), size_of(x, axis), axis=axis_of(axis, rank_of(x)), dtype=x.dtype)


@on_values("TopK")
def top_k(x: Value, k: Value, *, axis: int, largest: int = 1, sorted: int = 1) -> tuple[Value, Value]:
    order = list(range(x.rank))
    order[axis], order[-1] = order[-1], order[axis]
    rows, count = x.transposed(order), k.item()
    if largest:
        values, indices = tf.nn.top_k(rows, count)
    else:
        indices = tf.argsort(rows)[..., :count]
        values = gather_elements(rows, indices, axis=-1)
    return Value(values, tuple(order)), Value(tf.cast(indices, tf.int64), tuple(order))


@on_values("NonZero")
def nonzero(x: Value) -> Value:
    return Value(tf.where(tf.cast(x.tensor, tf.bool)), (1, 0))


@on_tensors("Unique")
def unique(x: Tensor, *, sorted: int, axis: int | None = None) -> tuple[Tensor, ...]:
    x, axis = (tf.reshape(x, [-1]), 0) if axis is None else (x, axis_of(axis, rank_of(x)))
    count = size_of(x, axis)
    others = [at for at in range(rank_of(x)) if at != axis]
    width = tf.reduce_prod(vector(sizes_of(x)[at] for at in others))
    columns = tf.reshape(tf.transpose(x, [*others, axis]), vector([width, count]))
    columns = tf.cast(columns, tf.int32) if x.dtype is tf.bool else columns

    def sorted_by(order: Tensor, column: Tensor) -> Tensor:
        return tf.gather(order, tf.argsort(tf.gather(column, order)))

    order = tf.foldr(sorted_by, columns, positions(count)) if others else sorted_by(positions(count), columns[0])
    in_order = tf.gather(columns, order, axis=1)
    differs = tf.reduce_any(tf.not_equal(in_order[:, 1:], in_order[:, :-1]), 0)
    is_first = tf.concat([[True], differs], 0)[:count]
    firsts = tf.boolean_mask(order, is_first)
    inverse = tf.gather(tf.cumsum(tf.cast(is_first, tf.int64)) - 1, tf.argsort(order))
    if not sorted:
        by_occurrence = tf.argsort(firsts)
        firsts, inverse = tf.gather(firsts, by_occurrence), tf.gather(tf.argsort(by_occurrence), inverse)
    counts = tf.unsorted_segment_sum(tf.ones_like(inverse, tf.int64), inverse, size_of(firsts, 0))
    return tf.gather(x, firsts, axis=axis), firsts, tf.cast(inverse, tf.int64), counts
