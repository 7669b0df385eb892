"""Products of vectors, matrices and tensors."""

import math
from collections.abc import Callable
from typing import Any

import tensor_stream as tf

from ...conversion import cast, convert_to_tensor, promote
from ...conversion import shape as shape_of
from ...eager import call
from ...tensor import Tensor
from .arithmetic import multiply
from .shaping import expand_dims, moveaxis, pad, ravel, reshape, squeeze, stack


def _contracted(function: Callable[..., Any], *operands: Any, widens_int8: bool = True) -> Tensor:
    xs = promote(*operands)
    is_quantized = widens_int8 and len(xs) > 1 and all(convert_to_tensor(x).dtype == "int8" for x in operands)
    dtype = "int32" if is_quantized else xs[0].dtype
    return cast(function(*(promote(*xs, at_least="int32") if xs[0].kind in "bi" else xs)), dtype)


def _matmul(a: Tensor, b: Tensor) -> Any:
    if b.ndim == 1:
        return squeeze(_matmul(a, b[:, None]), -1)
    if a.ndim == 1:
        return squeeze(_matmul(a[None], b), -2)
    if a.ndim > 2 and b.ndim == 2:  # one large product, whose gradient needs no sum over the batch
        *batch, inner = shape_of(a)
        return reshape(call(tf.matmul, reshape(a, [math.prod(batch), inner]), b), [*batch, shape_of(b)[1]])
    return call(tf.matmul, a, b)


def matmul(x1: Any, x2: Any) -> Tensor:
    return _contracted(_matmul, x1, x2)


def einsum(subscripts: str, *operands: Any, **kwargs: Any) -> Tensor:
    return _contracted(lambda *xs: call(tf.einsum, subscripts, *xs, exact=True), *operands)


def tensordot(x1: Any, x2: Any, axes: Any = 2) -> Tensor:
    return _contracted(lambda a, b: call(tf.tensordot, a, b, axes, exact=True), x1, x2, widens_int8=False)


def dot(x1: Any, x2: Any) -> Tensor:
    x1, x2 = promote(x1, x2)
    return tensordot(x1, x2, [[x1.ndim - 1], [max(x2.ndim - 2, 0)]]) if x1.ndim and x2.ndim else x1 * x2


def inner(x1: Any, x2: Any) -> Tensor:
    x1, x2 = promote(x1, x2)
    return tensordot(x1, x2, [[x1.ndim - 1], [x2.ndim - 1]]) if x1.ndim and x2.ndim else x1 * x2


def vdot(x1: Any, x2: Any) -> Tensor:
    return inner(ravel(x1), ravel(x2))


def outer(x1: Any, x2: Any) -> Tensor:
    return multiply(ravel(x1)[:, None], ravel(x2))


def kron(x1: Any, x2: Any) -> Tensor:
    x1, x2 = promote(x1, x2)
    rank = max(x1.ndim, x2.ndim)
    a, b = (expand_dims(x, range(rank - x.ndim)) for x in (x1, x2))
    blocks = expand_dims(a, range(1, 2 * rank, 2)) * expand_dims(b, range(0, 2 * rank, 2))
    return reshape(blocks, [m * n for m, n in zip(shape_of(a), shape_of(b))])


def cross(x1: Any, x2: Any, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None) -> Tensor:
    axisa, axisb, axisc = (axisa, axisb, axisc) if axis is None else (axis,) * 3
    vectors = [moveaxis(x, at, 0) for x, at in zip(promote(x1, x2), (axisa, axisb))]
    if not (lengths := {x.shape[0] for x in vectors}) <= {2, 3}:
        raise ValueError(f"a cross product needs vectors of length 2 or 3, not {lengths}")
    a, b = (list(pad(x, [(0, 3 - len(x)), *[(0, 0)] * (x.ndim - 1)])) for x in vectors)
    parts = [a[i] * b[j] - a[j] * b[i] for i, j in ((1, 2), (2, 0), (0, 1))]
    return parts[2] if lengths == {2} else stack(parts, axisc)
