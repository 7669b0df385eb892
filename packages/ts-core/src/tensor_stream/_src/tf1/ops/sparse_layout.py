"""Rearranging the values of sparse tensors. Each result is in row-major order, unless it only renames places."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

import tensor_stream as tf

from ...graph.tensor import Tensor
from ...ops.linalg.sparse import SparseTensor, _as_sparse


def strides(dense_shape: Tensor) -> Tensor:
    return tf.cumprod(dense_shape, exclusive=True, reverse=True)


def flat_indices(x: SparseTensor) -> Tensor:
    """Each value's place in the flattened tensor."""
    return tf.reduce_sum(x.indices * strides(x.dense_shape), 1)


def unravelled(flat: Tensor, dense_shape: Tensor) -> Tensor:
    return flat[:, None] // tf.maximum(strides(dense_shape), 1) % tf.maximum(dense_shape, 1)


def rank_of(x: SparseTensor) -> int:
    if x.shape.ndims is None:
        raise ValueError(f"the rank of the sparse tensor '{x.name}' must be known")
    return x.shape.ndims


def _along(axis: int, x: SparseTensor) -> Any:
    """1 at an axis and 0 at the others."""
    if x.shape.ndims is not None and not -x.shape.ndims <= axis < x.shape.ndims:
        raise ValueError(f"a sparse tensor of shape {x.shape} has no axis {axis}")
    rank = tf.size(x.dense_shape)
    return tf.one_hot(axis % rank, rank, dtype=tf.int64)


def _shaped(x: SparseTensor, shape: Any) -> SparseTensor:
    x.shape = x.shape.merge_with(shape)
    return x


def sparse_reorder(sp_input: Any, name: str | None = None) -> SparseTensor:
    """The same tensor, with its values in row-major order."""
    x = _as_sparse(sp_input)
    with tf.name_scope(name, "SparseReorder", [x.values]):
        order = tf.argsort(flat_indices(x), stable=True)
        return x._with(tf.gather(x.indices, order), tf.gather(x.values, order))


def sparse_transpose(sp_input: Any, perm: Any = None, name: str | None = None) -> SparseTensor:
    """Permute the axes; by default, reverse them."""
    x = _as_sparse(sp_input)
    with tf.name_scope(name, "SparseTranspose", [x.values]):
        perm = tf.convert_to_tensor(list(range(rank_of(x)))[::-1] if perm is None else perm)
        result = SparseTensor(tf.gather(x.indices, perm, axis=1), x.values, tf.gather(x.dense_shape, perm))
        known = tf.get_static_value(perm)
        return sparse_reorder(result if known is None else _shaped(result, [x.shape[int(axis)] for axis in known]))


def sparse_reshape(sp_input: Any, shape: Any, name: str | None = None) -> SparseTensor:
    """Give it another shape, in which one size may be -1."""
    x = _as_sparse(sp_input)
    with tf.name_scope(name, "SparseReshape", [x.values]):
        sizes, count = tf.cast(shape, tf.int64), tf.reduce_prod(x.dense_shape)
        known, is_open = tf.get_static_value(sizes), tf.equal(sizes, -1)
        sizes = tf.where_v2(is_open, count // tf.maximum(tf.reduce_prod(tf.where_v2(is_open, 1, sizes)), 1), sizes)
        fits = tf.equal(tf.reduce_prod(sizes), count) & (tf.count_nonzero(is_open) < 2) & tf.reduce_all(sizes >= 0)
        with tf.control_dependencies([tf.Assert(fits, ["cannot reshape", x.dense_shape, "to", shape])]):
            sizes = tf.identity(sizes)
        result = SparseTensor(unravelled(flat_indices(x), sizes), x.values, sizes)
        if known is None:
            return result
        if x.shape.is_fully_defined():
            return _shaped(result, np.broadcast_to(0, [int(size) for size in x.shape]).reshape(known).shape)
        return _shaped(result, [None if size < 0 else size for size in known.tolist()])


def sparse_reset_shape(sp_input: Any, new_shape: Any = None) -> SparseTensor:
    """The same values in a shape that is no smaller; by default, in the least shape that holds them."""
    x = _as_sparse(sp_input)
    if new_shape is None:
        return SparseTensor(x.indices, x.values, tf.maximum(tf.reduce_max(x.indices, 0), -1) + 1)
    sizes = tf.cast(new_shape, tf.int64)
    with tf.control_dependencies([tf.assert_less_equal(x.dense_shape, sizes, message="new_shape is too small")]):
        return SparseTensor(tf.identity(x.indices), x.values, sizes)


def sparse_expand_dims(sp_input: Any, axis: int | None = None, name: str | None = None) -> SparseTensor:
    """Insert an axis of size 1, by default at the end."""
    x = _as_sparse(sp_input)
    at = range(rank_of(x) + 1)[-1 if axis is None else axis]
    indices = tf.concat([x.indices[:, :at], tf.zeros([tf.shape(x.indices)[0], 1], tf.int64), x.indices[:, at:]], 1)
    result = SparseTensor(indices, x.values, tf.concat([x.dense_shape[:at], [1], x.dense_shape[at:]], 0))
    return _shaped(result, [*x.shape[:at], 1, *x.shape[at:]])


def sparse_concat(
    axis: Any,
    sp_inputs: Sequence[Any],
    name: str | None = None,
    expand_nonconcat_dim: bool = False,
    concat_dim: Any = None,
    expand_nonconcat_dims: bool | None = None,
) -> SparseTensor:
    """Join along an axis. The other sizes must agree, or with `expand_nonconcat_dim` they become the largest."""
    parts, axis = list(map(_as_sparse, sp_inputs)), concat_dim if axis is None else axis
    with tf.name_scope(name, "SparseConcat", [x.values for x in parts]):
        along, shapes = _along(axis, parts[0]), tf.stack([x.dense_shape for x in parts])
        starts, others = tf.cumsum(shapes * along, exclusive=True), shapes * (1 - along)
        largest, may_differ = tf.reduce_max(others, 0), expand_nonconcat_dim or expand_nonconcat_dims
        checks = [] if may_differ else [tf.assert_equal(others, largest, message="the other sizes differ")]
        with tf.control_dependencies(checks):
            indices = tf.concat([x.indices + starts[index] for index, x in enumerate(parts)], 0)
            sizes = largest + tf.reduce_sum(shapes * along, 0)
        result = SparseTensor(indices, tf.concat([x.values for x in parts], 0), sizes)
        if all(x.shape.is_fully_defined() for x in parts):
            known = np.array([x.shape.as_list() for x in parts])
            _shaped(result, np.where(np.arange(known.shape[1]) == axis % known.shape[1], known.sum(0), known.max(0)))
        return sparse_reorder(result)


def sparse_slice(sp_input: Any, start: Any, size: Any, name: str | None = None) -> Any:
    """The values in a box, which is cut off at the tensor's edges."""
    x = _as_sparse(sp_input)
    with tf.name_scope(name, "SparseSlice", [x.values]):
        start, size = tf.cast(start, tf.int64), tf.cast(size, tf.int64)
        moved = SparseTensor(x.indices - start, x.values, tf.maximum(tf.minimum(size, x.dense_shape - start), 0))
        return tf.sparse_retain(moved, tf.reduce_all((moved.indices >= 0) & (moved.indices < size), 1))


def sparse_split(
    *, sp_input: Any, num_split: int, axis: Any = None, name: str | None = None, split_dim: Any = None
) -> list[SparseTensor]:
    """Cut along an axis. The first parts take what does not divide evenly."""
    x = _as_sparse(sp_input)
    with tf.name_scope(name, "SparseSplit", [x.values]):
        along = _along(split_dim if axis is None else axis, x)
        length = tf.reduce_sum(x.dense_shape * along)
        with tf.control_dependencies(
            [tf.assert_less_equal(tf.constant(num_split, tf.int64), length, message="too many parts")]
        ):
            edges = [
                length // num_split * index + tf.minimum(length % num_split, index) for index in range(num_split + 1)
            ]
        others = x.dense_shape * (1 - along)
        return [
            sparse_slice(x, along * start, others + along * (end - start)) for start, end in itertools.pairwise(edges)
        ]


def sparse_fill_empty_rows(sp_input: Any, default_value: Any, name: str | None = None) -> tuple[SparseTensor, Tensor]:
    """With `default_value` at the start of each row that has no value; and which rows those were."""
    x = _as_sparse(sp_input)
    with tf.name_scope(name, "SparseFillEmptyRows", [x.values]):
        rows = x.indices[:, 0]
        is_empty = tf.equal(tf.unsorted_segment_sum(tf.ones_like(rows), rows, x.dense_shape[0]), 0)
        added = tf.where(is_empty) * _along(0, x)
        filling = tf.fill([tf.shape(added)[0]], tf.convert_to_tensor(default_value, x.dtype))
        indices, values = tf.concat([x.indices, added], 0), tf.concat([x.values, filling], 0)
        order = tf.argsort(indices[:, 0], stable=True)
        return x._with(tf.gather(indices, order), tf.gather(values, order)), is_empty


def sparse_merge(
    sp_ids: Any, sp_values: Any, vocab_size: Any, name: str | None = None, already_sorted: bool = False
) -> SparseTensor:
    """The values of one tensor, each moved along the last axis to the id that the other has in its place."""
    ids, values = _as_sparse(sp_ids), _as_sparse(sp_values).values
    with tf.name_scope(name, "SparseMerge", [values]):
        indices = tf.concat([ids.indices[:, :-1], tf.cast(ids.values, tf.int64)[:, None]], 1)
        result = SparseTensor(indices, values, tf.concat([ids.dense_shape[:-1], [tf.cast(vocab_size, tf.int64)]], 0))
        _shaped(result, ids.shape[:-1].concatenate([tf.get_static_value(tf.convert_to_tensor(vocab_size))]))
        return result if already_sorted else sparse_reorder(result)


def sparse_to_indicator(sp_input: Any, vocab_size: Any, name: str | None = None) -> Any:
    """Dense bools whose last axis says which ids are among the values of each row."""
    ids = _as_sparse(sp_input)
    marks = sparse_merge(
        ids, ids._with(ids.indices, tf.ones_like(ids.values, tf.bool)), vocab_size, already_sorted=True
    )
    return tf.sparse_tensor_to_dense(marks, False, validate_indices=False, name=name)


def dense_to_sparse(
    tensor: Any, eos_token: Any = 0, outputs_collections: Any = None, scope: Any = None
) -> SparseTensor:
    """The elements that are not `eos_token`."""
    with tf.name_scope(scope, "dense_to_sparse", [tensor]):
        x = tf.convert_to_tensor(tensor)
        indices = tf.where(tf.not_equal(x, eos_token))
        result = _shaped(SparseTensor(indices, tf.gather_nd(x, indices), tf.shape(x, out_type=tf.int64)), x.shape)
    tf.add_to_collections(outputs_collections or (), result)
    return result


def from_dense(tensor: Any, name: str | None = None) -> SparseTensor:
    """The elements that are not zero."""
    x = tf.convert_to_tensor(tensor)
    return dense_to_sparse(x, tf.zeros([], x.dtype), scope=name)


def sparse_eye(
    num_rows: Any, num_columns: Any = None, dtype: Any = tf.float32, name: str | None = None
) -> SparseTensor:
    """An identity matrix."""
    with tf.name_scope(name, "eye", [num_rows, num_columns]):
        sizes = tf.cast([num_rows, num_rows if num_columns is None else num_columns], tf.int64)
        diagonal = tf.range(tf.reduce_min(sizes))
        return SparseTensor(tf.stack([diagonal, diagonal], 1), tf.ones_like(diagonal, dtype), sizes)
