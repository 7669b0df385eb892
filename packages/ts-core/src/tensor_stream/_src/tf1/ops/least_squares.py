"""Least squares, and the pseudo-inverse."""

from typing import Any

import numpy as np

import tensor_stream as tf

from ...graph.exactness import exact
from ...graph.tensor import Tensor
from ..batches import size_along
from ..inner.smart_cond import smart_cond


@exact
def pinv(a: Any, rcond: Any = None, validate_args: bool = False, name: str | None = None) -> Tensor:
    """The pseudo-inverse. Singular values up to `rcond` times the largest count as zero."""
    with tf.name_scope(name, "pinv", [a, rcond]):
        a = tf.convert_to_tensor(a)
        if rcond is None:
            rcond = 10 * np.finfo(a.dtype.numpy).eps * tf.cast(tf.reduce_max(tf.shape(a)[-2:]), a.dtype)
        s, u, v = tf.svd(a)
        kept = tf.where_v2(s > tf.convert_to_tensor(rcond, a.dtype)[..., None] * s[..., :1], s, 0)
        return tf.matmul(v * tf.math.reciprocal_no_nan(kept)[..., None, :], u, transpose_b=True)


@exact
def matrix_solve_ls(
    matrix: Any, rhs: Any, l2_regularizer: Any = 0.0, fast: bool = True, name: str | None = None
) -> Any:
    """The least `x` that minimises `|matrix @ x - rhs|² + l2_regularizer |x|²`.

    `fast` solves the normal equations, which need full rank or a regularizer. The other way ignores the regularizer.
    """
    with tf.name_scope(name, "matrix_solve_ls", [matrix, rhs]):
        a = tf.convert_to_tensor(matrix)
        b = tf.convert_to_tensor(rhs, a.dtype)
        if not fast:
            return tf.matmul(pinv(a), b)

        def solved(gram: Tensor, right: Tensor) -> Any:
            ridge = tf.cast(l2_regularizer, a.dtype) * tf.eye(size_along(gram, -1), dtype=a.dtype)
            return tf.cholesky_solve(tf.cholesky(gram + ridge), right)

        return smart_cond(
            size_along(a, -2) >= size_along(a, -1),
            lambda: solved(tf.matmul(a, a, transpose_a=True), tf.matmul(a, b, transpose_a=True)),
            lambda: tf.matmul(a, solved(tf.matmul(a, a, transpose_b=True), b), transpose_a=True),
        )
