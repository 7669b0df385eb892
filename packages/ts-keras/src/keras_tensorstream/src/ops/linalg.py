"""Linear algebra."""

import functools
import math
from typing import Any

import numpy as np

import tensor_stream as tf
from tensor_stream.extend import dtypes

from ..conversion import as_float, cast, convert_to_tensor, promote, shape, unsupported
from ..differentiation import jvp as jvp
from ..eager import call
from ..host import on_host
from ..tensor import Tensor
from . import numpy as knp


def _transposed(x: Any) -> Tensor:
    return knp.swapaxes(x, -1, -2)


def cholesky(x: Any, upper: bool = False) -> Any:
    lower = call(tf.linalg.cholesky, as_float(x), exact=True)
    return _transposed(lower) if upper else lower


def cholesky_inverse(x: Any, upper: bool = False) -> Tensor:
    lower = _transposed(x) if upper else as_float(x)
    inverse = solve_triangular(lower, knp.broadcast_to(knp.eye(lower.shape[-1], dtype=lower.dtype), shape(lower)), True)
    return knp.matmul(_transposed(inverse), inverse)


def det(x: Any) -> Any:
    return call(tf.linalg.det, as_float(x), exact=True)


def slogdet(x: Any) -> tuple[Tensor, ...]:
    return tuple(call(tf.linalg.slogdet, as_float(x), exact=True))


def inv(x: Any) -> Any:
    return call(tf.linalg.inv, as_float(x), exact=True)


def _solved(function: Any, a: Any, b: Any, **options: Any) -> Any:
    a, b = promote(a, b, at_least=float)
    if b.ndim == a.ndim - 1:
        return _solved(function, a, b[..., None], **options)[..., 0]
    return call(function, a, b, exact=True, **options)


def solve(a: Any, b: Any) -> Any:
    return _solved(tf.linalg.solve, a, b)


def solve_triangular(a: Any, b: Any, lower: bool = False) -> Any:
    return _solved(tf.linalg.triangular_solve, a, b, lower=lower)


def qr(x: Any, mode: str = "reduced") -> tuple[Tensor, ...]:
    if mode not in ("reduced", "complete"):
        raise ValueError("`mode` argument value not supported. Expected one of {'reduced', 'complete'}.")
    x = as_float(x)
    *batch, rows, columns = x.shape
    inner = rows if mode == "complete" else min(rows, columns)
    specs = [(x.dtype, [*batch, rows, inner]), (x.dtype, [*batch, inner, columns])]
    return tuple(on_host(np.linalg.qr, [x], specs, mode=mode))


def svd(x: Any, full_matrices: bool = True, compute_uv: bool = True) -> Any:
    if not compute_uv:
        return call(tf.linalg.svd, as_float(x), compute_uv=False, exact=True)
    s, u, v = call(tf.linalg.svd, as_float(x), full_matrices, exact=True)
    return u, s, _transposed(v)


def eig(x: Any) -> Any:
    raise unsupported("complex numbers, which `eig` gives; for a symmetric matrix, use `eigh`")


def eigh(x: Any) -> tuple[Tensor, ...]:
    x = as_float(x)
    return tuple(on_host(np.linalg.eigh, [x], [(x.dtype, x.shape[:-1]), (x.dtype, x.shape)]))


def _lu_factor(x: Any) -> list[Any]:
    factors, pivots = x.copy(), np.zeros((*x.shape[:-2], min(x.shape[-2:])), np.int32)
    for index in np.ndindex(x.shape[:-2]):
        matrix = factors[index]
        for at in range(pivots.shape[-1]):
            pivots[index][at] = pivot = at + np.argmax(abs(matrix[at:, at]))
            matrix[[at, pivot]] = matrix[[pivot, at]]
            matrix[at + 1 :, at] /= matrix[at, at] or 1
            matrix[at + 1 :, at + 1 :] -= np.outer(matrix[at + 1 :, at], matrix[at, at + 1 :])
    return [factors, pivots]


def lu_factor(x: Any) -> tuple[Tensor, ...]:
    x = as_float(x)
    return tuple(on_host(_lu_factor, [x], [(x.dtype, x.shape), ("int32", (*x.shape[:-2], min(x.shape[-2:])))]))


def _cutoff(x: Tensor, values: Tensor, ratio: Any) -> Any:
    """Singular values up to this count as zero."""
    ratio = max(x.shape[-2:]) * float(dtypes.finfo(x.dtype).eps) if ratio is None else ratio
    return knp.max(values, -1, keepdims=True) * ratio


def pinv(x: Any, rcond: Any = None) -> Tensor:
    x = as_float(x)
    u, s, vt = svd(x, full_matrices=False)
    inverses = knp.where(s > _cutoff(x, s, rcond), knp.divide_no_nan(1, s), 0)
    return knp.matmul(_transposed(vt) * inverses[..., None, :], _transposed(u))


def lstsq(a: Any, b: Any, rcond: Any = None) -> Tensor:
    return knp.matmul(pinv(a, rcond), b)


def matrix_rank(x: Any, tol: Any = None) -> Tensor:
    x = as_float(x)
    if x.ndim < 2:
        raise ValueError(f"Expected input to have rank >= 2. Received input with shape {x.shape}.")
    values = svd(x, compute_uv=False)
    return knp.sum(values > (_cutoff(x, values, None) if tol is None else tol), -1)


def matrix_power(x: Any, n: int) -> Any:
    x = inv(x) if n < 0 else convert_to_tensor(x)
    if n == 0:
        return knp.broadcast_to(knp.eye(x.shape[-1], dtype=x.dtype), shape(x))
    bits = bin(abs(n))[3:]
    return functools.reduce(lambda y, bit: y @ y @ x if bit == "1" else y @ y, bits, x)


def _vector_norm(x: Tensor, order: Any, axes: list[int]) -> Any:
    if order in (None, 2):
        return knp.sqrt(knp.sum(x * x, axes, True))
    if isinstance(order, str):
        raise ValueError(f"Invalid `ord` argument for vector norm. Received: ord={order}")
    if math.isinf(order):
        return (knp.max if order > 0 else knp.min)(abs(x), axes, True)
    return knp.sum(abs(x) ** order, axes, True) ** (1 / order) if order else knp.sum(cast(x != 0, x.dtype), axes, True)


def _matrix_norm(x: Tensor, order: Any, axes: list[int]) -> Any:
    if order in (None, "fro"):
        return _vector_norm(x, 2, axes)
    if order not in ("nuc", 1, -1, 2, -2, math.inf, -math.inf):
        raise ValueError(f"Invalid `ord` argument for matrix norm. Received: ord={order}")
    reduce = knp.sum if order == "nuc" else knp.max if order > 0 else knp.min
    if order in ("nuc", 2, -2):
        return knp.expand_dims(reduce(svd(knp.moveaxis(x, axes, [-2, -1]), compute_uv=False), -1), axes)
    summed, compared = axes if order in (1, -1) else axes[::-1]
    return reduce(knp.sum(abs(x), summed, True), compared, True)


def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    x = as_float(x)
    axes = knp.axes_of(x, axis)
    if len(axes) not in (1, 2) and not (ord is None and axis is None):
        raise ValueError(f"Invalid `axis` for a norm, which is over one axis or two. Received: axis={axis}")
    result = (_matrix_norm if len(axes) == 2 else _vector_norm)(x, ord, axes)
    return result if keepdims else knp.squeeze(result, axes)
