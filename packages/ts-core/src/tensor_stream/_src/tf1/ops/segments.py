"""Products of segments, reductions of gathered rows, and the scatters that are not sums."""

from collections.abc import Callable
from typing import Any

import tensor_stream as tf

from ...graph.tensor import Tensor


def unsorted_segment_prod(data: Any, segment_ids: Any, num_segments: Any, name: str | None = None) -> Tensor:
    """The product of the rows of each id, or 1 if there are none. Rows with a negative id are left out."""
    with tf.name_scope(name, "UnsortedSegmentProd", [data, segment_ids]) as scope:
        data, ids = tf.convert_to_tensor(data), tf.cast(segment_ids, tf.int32)
        row, count = tf.shape(data)[tf.rank(ids) :], tf.cast(num_segments, tf.int32)
        static = tf.TensorShape([tf.get_static_value(count)]).concatenate(
            None if ids.shape.ndims is None else data.shape[ids.shape.ndims :]
        )
        rows, ids = tf.reshape(data, tf.concat([[tf.size(ids)], row], 0)), tf.reshape(ids, [-1])
        # Each segment's rows go in a row of a table, which is padded with ones.
        order = tf.argsort(ids, stable=True)
        ids = tf.gather(ids, order)
        places = tf.range(tf.size(ids)) - tf.searchsorted(ids, ids)
        width = tf.reduce_max(tf.concat([places, [0]], 0)) + 1
        cells = tf.where_v2(ids < 0, -1, ids * width + places)
        table, filled = (
            tf.unsorted_segment_sum(x, cells, count * width) for x in (tf.gather(rows, order), tf.ones_like(rows))
        )
        result = tf.reduce_prod(tf.reshape(table + (1 - filled), tf.concat([[count, width], row], 0)), 1, name=scope)
        result.set_shape(static)
        return result


def segment_prod(data: Any, segment_ids: Any, name: str | None = None) -> Tensor:
    """The product of the rows of each id. The ids must be sorted."""
    count = tf.shape(tf.segment_sum(tf.zeros_like(segment_ids), segment_ids))[0]  # which also checks their order
    return unsorted_segment_prod(data, segment_ids, count, name or "SegmentProd")


def _of_gathered(name: str, kind: str) -> Callable[..., Tensor]:
    def function(data: Any, indices: Any, segment_ids: Any, name: str | None = None, num_segments: Any = None) -> Any:
        with tf.name_scope(name, function.__name__, [data, indices, segment_ids]):
            if num_segments is None:
                num_segments = tf.shape(tf.segment_sum(tf.zeros_like(segment_ids), segment_ids))[0]
            return getattr(tf, f"unsorted_segment_{kind}")(tf.gather(data, indices), segment_ids, num_segments)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"`unsorted_segment_{kind}` of `gather(data, indices)`, for ids that are sorted."
    return function


sparse_segment_sum, sparse_segment_mean, sparse_segment_sqrt_n = (
    _of_gathered(f"sparse_segment_{kind}", kind) for kind in ("sum", "mean", "sqrt_n")
)


def _scatter(kind: str, merge: Callable[..., Any], combine: Callable[..., Any], formula: str) -> Callable[..., Tensor]:
    def function(ref: Any, indices: Any, updates: Any, use_locking: bool = False, name: str | None = None) -> Tensor:
        with tf.name_scope(name, f"Scatter{kind.title()}", [ref, indices, updates]) as scope:
            indices, updates, row = (
                tf.convert_to_tensor(indices),
                tf.convert_to_tensor(updates, ref.dtype),
                ref.shape[1:],
            )
            if updates.shape.ndims != 0:
                updates.shape.assert_is_compatible_with(indices.shape.concatenate(row))
            updates = tf.broadcast_to(updates, tf.concat([tf.shape(indices), tf.shape(ref)[1:]], 0))
            unique, places = tf.unique(tf.reshape(indices, [-1]))
            rows = merge(tf.reshape(updates, [tf.size(indices), *row.as_list()]), places, tf.size(unique))
            return tf.scatter_update(ref, unique, combine(tf.gather(ref, unique), rows), name=scope)

    function.__name__ = function.__qualname__ = f"scatter_{kind}"
    function.__doc__ = f"`{formula}`, for each of a repeated index too. The result is the variable's new value."
    return function


def _quotient(a: Tensor, b: Tensor) -> Any:
    return a / b if a.dtype.is_floating else tf.truncatediv(a, b)


scatter_mul = _scatter("mul", unsorted_segment_prod, tf.multiply, "ref[indices] *= updates")
scatter_div = _scatter("div", unsorted_segment_prod, _quotient, "ref[indices] /= updates")
scatter_max = _scatter("max", tf.unsorted_segment_max, tf.maximum, "ref[indices] = maximum(ref[indices], updates)")
scatter_min = _scatter("min", tf.unsorted_segment_min, tf.minimum, "ref[indices] = minimum(ref[indices], updates)")
