"""The rarer formulas."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

import tensor_stream as tf

from ...graph.tensor import Tensor
from ..batches import size_along


def polyval(coeffs: Sequence[Any], x: Any, name: str | None = None) -> Tensor:
    """A polynomial's value, given its coefficients from the highest power down."""
    with tf.name_scope(name, "polyval", [x, *coeffs]):
        x = tf.convert_to_tensor(x)
        terms = [tf.convert_to_tensor(coefficient, x.dtype) for coefficient in coeffs]
        return reduce(lambda total, term: total * x + term, terms) if terms else tf.zeros_like(x)


def cumulative_logsumexp(
    x: Any, axis: int = 0, exclusive: bool = False, reverse: bool = False, name: str | None = None
) -> Tensor:
    """`log(cumsum(exp(x)))`, without overflow or underflow."""
    with tf.name_scope(name, "CumulativeLogsumexp", [x]):
        x = tf.convert_to_tensor(x)
        order = list(range(len(x.shape)))
        order[0], order[axis] = order[axis], order[0]
        rows = tf.transpose(x, order)[:: -1 if reverse else 1]
        totals = tf.scan(lambda total, row: tf.reduce_logsumexp([total, row], 0), rows)
        if exclusive:
            totals = tf.concat([tf.zeros_like(totals[:1]) - np.inf, totals[:-1]], 0)
        return tf.transpose(totals[:: -1 if reverse else 1], order)


def normalize(tensor: Any, ord: Any = "euclidean", axis: Any = None, name: str | None = None) -> tuple[Tensor, Tensor]:
    """The tensor divided by its `norm`, and that norm with its axes kept."""
    with tf.name_scope(name, "normalize", [tensor]):
        norm = tf.norm(tensor, ord, axis, keepdims=True)
        return tensor / norm, norm


def matrix_rank(a: Any, tol: Any = None, validate_args: bool = False, name: str | None = None) -> Tensor:
    """How many of each matrix's singular values exceed `tol`, which by default is their rounding error."""
    with tf.name_scope(name, "matrix_rank", [a, tol]):
        a = tf.convert_to_tensor(a)
        values = tf.svd(a, compute_uv=False)
        if tol is None:
            longest = tf.cast(tf.maximum(size_along(a, -2), size_along(a, -1)), a.dtype)
            tol = np.finfo(a.dtype.numpy).eps * longest * values[..., :1]
        return tf.reduce_sum(tf.cast(values > tol, tf.int32), -1)


def sparse_matmul(
    a: Any,
    b: Any,
    transpose_a: bool = False,
    transpose_b: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    """`matmul` of dense matrices, in float32. That they hold many zeros is only a hint."""
    return tf.matmul(tf.cast(a, tf.float32), tf.cast(b, tf.float32), transpose_a, transpose_b, name=name)
