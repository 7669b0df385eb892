"""The rarer functions that pass tensors on or index them."""

from typing import Any

import tensor_stream as tf


def guarantee_const(input: Any, name: str | None = None) -> Any:
    """The same value."""
    return tf.identity(input, name or "GuaranteeConst")


def batch_scatter_update(
    ref: Any, indices: Any, updates: Any, use_locking: bool = True, name: str | None = None
) -> Any:
    """`ref[i, ..., indices[i, ..., j]] = updates[i, ..., j]`. The result is the variable's new value."""
    with tf.name_scope(name, "batch_scatter_update", [ref, indices]):
        indices = tf.convert_to_tensor(indices)
        *batch, _ = tf.meshgrid(*map(tf.range, tf.unstack(tf.shape(indices, out_type=indices.dtype))), indexing="ij")
        return tf.scatter_nd_update(ref, tf.stack([*batch, indices], -1), updates)


def sparse_mask(a: tf.IndexedSlices, mask_indices: Any, name: str | None = None) -> tf.IndexedSlices:
    """The slices whose indices are not among `mask_indices`."""
    with tf.name_scope(name, "sparse_mask", [a.values, mask_indices]):
        kept, places = tf.setdiff1d(a.indices, mask_indices)
        return tf.IndexedSlices(tf.gather(a.values, places), kept, a.dense_shape)
