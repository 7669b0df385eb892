"""Matrix products and determinants."""

from typing import Any

import tensor_stream as tf
from tensor_stream import Tensor

from ..converters import on_tensors, on_values
from ..values import Value, at_least_single


def flipped(x: Value) -> Value:
    return x.lazily_transposed([*range(x.rank - 2), x.rank - 1, x.rank - 2])


def _operand(x: Value) -> tuple[Tensor, bool]:
    """The matrices, and whether they are transposed. A product reads them either way, so that needs no copy."""
    if x.perm is None or x.perm[-2] != x.rank - 1:
        return x.tensor, False
    return flipped(x).tensor, True


@on_values("MatMul")
def matmul(a: Value, b: Value) -> Tensor:
    if b.shape is not None and b.rank == 1:
        return tf.reduce_sum(a.tensor * b.tensor, -1)
    if a.shape is not None and a.rank == 1:
        return tf.squeeze(tf.matmul(tf.expand_dims(a.tensor, 0), b.tensor), [-2])
    (left, flip_left), (right, flip_right) = _operand(a), _operand(b)
    return tf.matmul(left, right, flip_left, flip_right)


@on_values("Gemm")
def gemm(a: Value, b: Value, c: Value | None = None, *, alpha: float, beta: float, transA: int, transB: int) -> Tensor:
    product = matmul(flipped(a) if transA and a.rank > 1 else a, flipped(b) if transB else b)
    terms = [(product, alpha)] + ([] if c is None or beta == 0 else [(c.tensor, beta)])
    dtype = tf.float64 if a.dtype.is_integer and (alpha % 1 or beta % 1) else a.dtype
    first, *rest = (tf.cast(x, dtype) * dtype.as_numpy_dtype(by) if by != 1 else tf.cast(x, dtype) for x, by in terms)
    return tf.cast(sum(rest, first), a.dtype)


@on_tensors("Einsum")
def einsum(*operands: Tensor, equation: str) -> Any:
    return tf.einsum(equation.replace(" ", ""), *operands)


@on_tensors("Det")
def det(x: Tensor) -> Any:
    return tf.cast(tf.linalg.det(at_least_single(x)), x.dtype)
