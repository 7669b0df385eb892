"""Arithmetic, reductions and embeddings of sparse tensors."""

from collections.abc import Callable
from typing import Any

import numpy as np

import tensor_stream as tf

from ...graph.sparse_tensor import SparseTensorValue
from ...graph.tensor import Tensor
from ...ops.linalg.sparse import SparseTensor, _as_sparse
from .sparse_layout import flat_indices, rank_of, sparse_fill_empty_rows, sparse_reshape, unravelled


def _distinct(flat: Tensor) -> tuple[Tensor, Tensor]:
    """The distinct places in order, and which of them each given one is."""
    places = tf.unique(tf.sort(flat))[0]
    return places, tf.searchsorted(places, flat)


def _union(first: Any, second: Any, combine: Callable[[Tensor, Tensor], Tensor]) -> SparseTensor:
    """`combine` wherever either has a value."""
    a, b = _as_sparse(first), _as_sparse(second)
    a.shape.assert_is_compatible_with(b.shape)
    with tf.control_dependencies([tf.assert_equal(a.dense_shape, b.dense_shape, message="the shapes differ")]):
        places, which = _distinct(tf.concat([flat_indices(a), flat_indices(b)], 0))
    count = tf.size(a.values)
    values = (
        tf.unsorted_segment_sum(x.values, own, tf.size(places)) for x, own in ((a, which[:count]), (b, which[count:]))
    )
    return a._with(unravelled(places, a.dense_shape), combine(*values))


def sparse_add(a: Any, b: Any, threshold: Any = None, thresh: Any = None) -> Any:
    """The sum, which is dense if either is; otherwise a sum of two values is dropped if it is below `threshold`."""
    is_sparse = [isinstance(x, SparseTensor | SparseTensorValue) for x in (a, b)]
    if not all(is_sparse):
        sparse, dense = (_as_sparse(a), b) if is_sparse[0] else (_as_sparse(b), a)
        dense = tf.convert_to_tensor(dense, sparse.dtype)
        sizes = tf.shape(dense, out_type=tf.int64)
        with tf.control_dependencies([tf.assert_equal(sparse.dense_shape, sizes, message="the shapes differ")]):
            return tf.tensor_scatter_nd_add(dense, sparse.indices, sparse.values)
    total, least = _union(a, b, tf.add), thresh if threshold is None else threshold
    if least is None:
        return total
    first, second = (x._with(x.indices, tf.ones_like(x.values, tf.int32)) for x in map(_as_sparse, (a, b)))
    in_both = _union(first, second, tf.minimum)
    return tf.sparse_retain(total, ~((in_both.values > 0) & (tf.abs(total.values) < tf.cast(least, total.dtype))))


def sparse_maximum(sp_a: Any, sp_b: Any, name: str | None = None) -> SparseTensor:
    """The greater at each place, where a missing value is zero."""
    return _union(sp_a, sp_b, tf.maximum)


def sparse_minimum(sp_a: Any, sp_b: Any, name: str | None = None) -> SparseTensor:
    """The lesser at each place, where a missing value is zero."""
    return _union(sp_a, sp_b, tf.minimum)


def _reduced(x: SparseTensor, axis: Any, keepdims: bool, merge: Callable[..., Any]) -> SparseTensor:
    rank = rank_of(x)
    axes = np.arange(rank) if axis is None else tf.get_static_value(tf.convert_to_tensor(axis, dtype_hint=tf.int32))
    if axes is None or not np.all((-rank <= axes) & (axes < rank)):
        raise ValueError(f"expected constant axes of the shape {x.shape}, but got {axis!r}")
    is_kept = ~np.isin(np.arange(rank), axes % rank)
    sizes = tf.where_v2(is_kept, x.dense_shape, 1)
    places, which = _distinct(flat_indices(SparseTensor(x.indices * is_kept.astype(np.int64), x.values, sizes)))
    static = [size if kept else 1 for size, kept in zip(x.shape, is_kept) if kept or keepdims]
    sizes = sizes if keepdims else tf.gather(sizes, np.flatnonzero(is_kept))
    result = SparseTensor(unravelled(places, sizes), merge(x.values, which, tf.size(places)), sizes)
    result.shape = tf.TensorShape(static)
    return result


def _reduction(kind: str, is_dense: bool) -> Callable[..., Any]:
    def function(
        sp_input: Any, axis: Any = None, keepdims: Any = None, reduction_axes: Any = None, keep_dims: Any = None
    ) -> Any:
        axes, merge = reduction_axes if axis is None else axis, getattr(tf, f"unsorted_segment_{kind}")
        result = _reduced(_as_sparse(sp_input), axes, bool(keepdims or keep_dims), merge)
        if not is_dense:
            return result
        flat = tf.unsorted_segment_sum(result.values, flat_indices(result), tf.reduce_prod(result.dense_shape))
        dense = tf.reshape(flat, result.dense_shape)
        dense.set_shape(result.shape)
        return dense

    function.__name__ = function.__qualname__ = f"sparse_reduce_{kind}{'' if is_dense else '_sparse'}"
    function.__doc__ = f"The {kind} of the values that are present, as a {'dense' if is_dense else 'sparse'} tensor."
    return function


sparse_reduce_sum, sparse_reduce_sum_sparse = _reduction("sum", True), _reduction("sum", False)
sparse_reduce_max, sparse_reduce_max_sparse = _reduction("max", True), _reduction("max", False)


def sparse_softmax(sp_input: Any, name: str | None = None) -> SparseTensor:
    """The softmax of the values that are present along the last axis."""
    x = _as_sparse(sp_input)
    with tf.name_scope(name, "SparseSoftmax", [x.values]):
        count = tf.reduce_prod(x.dense_shape[:-1])
        rows = flat_indices(x) // tf.maximum(x.dense_shape[-1], 1)
        if x.shape.ndims != 2:  # there may be far more rows than values
            places, rows = _distinct(rows)
            count = tf.size(places)
        weights = tf.exp(x.values - tf.stop_gradient(tf.gather(tf.unsorted_segment_max(x.values, rows, count), rows)))
        return x._with(x.indices, weights / tf.gather(tf.unsorted_segment_sum(weights, rows, count), rows))


def embedding_lookup_sparse(
    params: Any,
    sp_ids: Any,
    sp_weights: Any,
    partition_strategy: str = "mod",
    name: str | None = None,
    combiner: str | None = None,
    max_norm: Any = None,
) -> Tensor:
    """For each row of ids, the weighted "sum", "mean" or "sqrtn" of their embeddings; up to the last row with any."""
    if (combiner := combiner or "mean") not in ("sum", "mean", "sqrtn"):
        raise ValueError(f"combiner must be 'sum', 'mean' or 'sqrtn', not {combiner!r}")
    ids = _as_sparse(sp_ids)
    with tf.name_scope(name, "embedding_lookup_sparse", [ids.values]) as scope:
        found = tf.nn.embedding_lookup(params, ids.values, partition_strategy, max_norm=max_norm)
        weights = tf.ones_like(ids.values) if sp_weights is None else _as_sparse(sp_weights).values
        weights = tf.reshape(tf.cast(weights, found.dtype), [tf.size(ids.values)] + [1] * (len(found.shape) - 1))
        rows = ids.indices[:, 0]
        count = tf.maximum(tf.reduce_max(rows), -1) + 1
        total = tf.unsorted_segment_sum(found * weights, rows, count)
        if combiner == "mean":
            total = tf.div_no_nan(total, tf.unsorted_segment_sum(weights, rows, count))
        elif combiner == "sqrtn":
            total = tf.div_no_nan(total, tf.sqrt(tf.unsorted_segment_sum(weights * weights, rows, count)))
        return tf.identity(total, scope)


def safe_embedding_lookup_sparse(
    embedding_weights: Any,
    sparse_ids: Any,
    sparse_weights: Any = None,
    combiner: str = "mean",
    default_id: int | None = None,
    name: str | None = None,
    partition_strategy: str = "div",
    max_norm: Any = None,
) -> Tensor:
    """`embedding_lookup_sparse` along the last axis, without negative ids, and with zeros or `default_id` for none."""
    given = _as_sparse(sparse_ids)
    with tf.name_scope(name, "embedding_lookup", [given.values]) as scope:
        ids = sparse_reshape(given, [tf.reduce_prod(given.dense_shape[:-1]), given.dense_shape[-1]])
        values = tf.ones_like(ids.values, tf.float32) if sparse_weights is None else _as_sparse(sparse_weights).values
        is_valid = ids.values >= 0 if combiner == "sum" else (ids.values >= 0) & (values > 0)
        weights, _ = sparse_fill_empty_rows(tf.sparse_retain(ids._with(ids.indices, values), is_valid), 1)
        ids, is_empty = sparse_fill_empty_rows(tf.sparse_retain(ids, is_valid), default_id or 0)
        found = embedding_lookup_sparse(embedding_weights, ids, weights, partition_strategy, None, combiner, max_norm)
        found = tf.where(is_empty, tf.zeros_like(found), found) if default_id is None else found
        result = tf.reshape(
            found, tf.concat([tf.cast(given.dense_shape[:-1], tf.int32), tf.shape(found)[1:]], 0), scope
        )
        result.set_shape(given.shape[:-1].concatenate(found.shape[1:]))
        return result
