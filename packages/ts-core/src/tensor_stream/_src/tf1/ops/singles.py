"""Small functions of `tf` that belong to no family."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np

import tensor_stream as tf

from ...graph.tensor import Tensor
from ...ops.basic.stand_ins import IDENTITY_N


def no_regularizer(_: Any) -> None:
    """A regularizer that gives no penalty, for a variable that should not have its scope's."""


def identity_n(input: Sequence[Any], name: str | None = None) -> list[Tensor]:
    """The same tensors, from one operation."""
    return IDENTITY_N.build_operation(*map(tf.convert_to_tensor, input), name=name).outputs


def parallel_stack(values: Sequence[Any], name: str = "parallel_stack") -> Tensor:
    """`stack` along a new first axis."""
    return tf.stack(values, name=name)


def unravel_index(indices: Any, dims: Any, name: str | None = None) -> Tensor:
    """The coordinates in the shape `dims` of some flat indices, with a row for each axis."""
    with tf.name_scope(name, "UnravelIndex", [indices, dims]) as scope:
        flat = tf.convert_to_tensor(indices)
        sizes = tf.cast(dims, flat.dtype)
        is_inside = tf.reduce_all((flat >= 0) & (flat < tf.reduce_prod(sizes)))
        with tf.control_dependencies([tf.Assert(is_inside, ["an index is outside the shape", sizes])]):
            return tf.transpose(flat[..., None] // tf.cumprod(sizes, exclusive=True, reverse=True) % sizes, name=scope)


def cross(a: Any, b: Any, name: str | None = None) -> Tensor:
    """The cross products of vectors along a last axis of 3."""
    with tf.name_scope(name, "Cross", [a, b]) as scope:
        (x, y, z), (u, v, w) = tf.unstack(a, 3, -1), tf.unstack(b, 3, -1)
        return tf.stack([y * w - z * v, z * u - x * w, x * v - y * u], -1, scope)


def lbeta(x: Any, name: str | None = None) -> Any:
    """The logarithm of the beta function of the numbers along the last axis."""
    with tf.name_scope(name, "lbeta", [x]):
        return tf.reduce_sum(tf.lgamma(x), -1) - tf.lgamma(tf.reduce_sum(x, -1))


def clip_by_average_norm(t: Any, clip_norm: Any, name: str | None = None) -> Any:
    """Scale down until the L2 norm over the number of elements is at most `clip_norm`."""
    x = tf.convert_to_tensor(t)
    return tf.clip_by_norm(x, clip_norm * tf.cast(tf.size(x), x.dtype), name=name)


def timestamp(name: str | None = None) -> Tensor:
    """The seconds since 1970 when it runs, as float64."""
    return tf.reshape(tf.py_func(lambda: np.float64(time.time()), [], tf.float64), [], name)


def convert_to_tensor_or_indexed_slices(value: Any, dtype: Any = None, name: str | None = None) -> Any:
    """`convert_to_tensor`, which leaves IndexedSlices as they are."""
    return value if isinstance(value, tf.IndexedSlices) else tf.convert_to_tensor(value, dtype, name)


def convert_to_tensor_or_sparse_tensor(value: Any, dtype: Any = None, name: str | None = None) -> Any:
    """`convert_to_tensor`, which keeps a sparse value sparse."""
    if isinstance(value, tf.SparseTensorValue):
        return tf.SparseTensor(*value)
    return value if isinstance(value, tf.SparseTensor) else tf.convert_to_tensor(value, dtype, name)


def add_check_numerics_ops() -> Any:
    """An operation that computes every float tensor of the default graph, and fails on a NaN or an infinity."""
    operations = tf.get_default_graph().get_operations()
    if inner := next((op for op in operations if op._branch), None):
        raise ValueError(f"'{inner.name}' is in a branch or a loop, and cannot be checked; use Session(find_nans=True)")
    tensors = [x for op in operations for x in op.outputs if x.dtype.is_floating]
    return tf.group([tf.check_numerics(x, x.name) for x in tensors])


def sufficient_statistics(
    x: Any, axes: Any, shift: Any = None, keep_dims: bool = False, name: str | None = None
) -> tuple[Any, Any, Any, Any]:
    """The count, sum and sum of squares of `x - shift` over some axes, and `shift`."""
    with tf.name_scope(name, "sufficient_statistics", [x, shift]):
        x = tf.convert_to_tensor(x)
        if shift is not None:
            x -= (shift := tf.convert_to_tensor(shift, x.dtype))
        count = tf.cast(tf.reduce_prod(tf.gather(tf.shape(x), tf.convert_to_tensor(axes) % tf.rank(x))), x.dtype)
        return count, tf.reduce_sum(x, axes, keep_dims), tf.reduce_sum(x * x, axes, keep_dims), shift


def normalize_moments(counts: Any, mean_ss: Any, variance_ss: Any, shift: Any, name: str | None = None) -> Any:
    """The mean and the variance, from `sufficient_statistics`."""
    with tf.name_scope(name, "normalize", [counts, mean_ss, variance_ss, shift]):
        mean = tf.divide(mean_ss, counts)
        return mean if shift is None else mean + shift, tf.divide(variance_ss, counts) - mean * mean
