"""The exponential and the square root of a matrix. NumPy computes them on the host."""

from typing import Any

import numpy as np

from ...graph.dtypes import Array
from ...graph.operation import Operation
from ...graph.tensor import Tensor
from ...ir.op_def import DEFINITIONS
from ..array.concatenation import concat
from ..basic.filling import zeros_like
from ..basic.shapes import size_along
from ..basic.sources import convert_to_tensor
from .diagonals import matrix_transpose
from .linear_systems import _square, by_numpy

_TAYLOR_TERMS = 18  # enough for float64, once the norm is below 1
_MOST_ITERATIONS = 100


def _exponential(matrices: Array) -> Array:
    """Scaling and squaring, each matrix by its own power of two."""
    x, eye = matrices.astype(np.float64), np.eye(matrices.shape[-1])
    halvings = np.frexp(np.abs(x).sum(-1).max(-1, initial=0))[1].clip(0)[..., None, None]
    x, result = np.ldexp(x, -halvings), eye
    for term in range(_TAYLOR_TERMS, 0, -1):
        result = eye + x @ result / term
    for step in range(halvings.max(initial=0)):
        result = np.where(step < halvings, result @ result, result)
    return result.astype(matrices.dtype)


def _square_root(matrices: Array) -> Array:
    """From the eigenvalues if it is symmetric, when it may be singular; else by Denman and Beavers's iteration."""
    roots = matrices.astype(np.float64)
    for index in np.ndindex(roots.shape[:-2]) if roots.size else ():
        x = roots[index]
        rounding = len(x) * np.finfo(matrices.dtype).eps * np.abs(x).max()
        if np.abs(x - x.T).max() <= rounding:
            values, vectors = np.linalg.eigh(x)
            roots[index] = vectors * np.sqrt(np.where(values < -rounding, np.nan, values.clip(0))) @ vectors.T
        else:
            roots[index] = _iterated_root(x)
    return roots.astype(matrices.dtype)


def _iterated_root(x: Array) -> Array:
    root: Array = x
    inverse: Array = np.eye(len(x))
    for _ in range(_MOST_ITERATIONS):
        before, root, inverse = root, (root + np.linalg.inv(inverse)) / 2, (inverse + np.linalg.inv(root)) / 2
        if np.abs(root - before).max() <= 1e-9 * np.abs(root).max():  # the error is about the square of that
            return root
    return np.full_like(x, np.nan)


EXPONENTIAL = by_numpy("MatrixExponential", _square, _exponential)
SQUARE_ROOT = by_numpy("MatrixSquareRoot", _square, _square_root)


@EXPONENTIAL.gradient
@SQUARE_ROOT.gradient
def _gradient(op: Operation, grad: Tensor) -> Tensor:
    """For any function of a matrix, it is the upper right block of that function of [[x', grad], [0, x']]."""
    x, side = matrix_transpose(op.inputs[0]), size_along(op.inputs[0], -1)
    blocks = concat([concat([x, grad], -1), concat([zeros_like(x), x], -1)], -2)
    return DEFINITIONS[op.type].build(blocks)[..., :side, side:]


def expm(input: Any, name: str | None = None) -> Tensor:
    """The exponential of each matrix."""
    return EXPONENTIAL.build(convert_to_tensor(input), name=name)


def sqrtm(input: Any, name: str | None = None) -> Tensor:
    """The principal square root of each matrix, or NaN where that is not real. A singular one must be symmetric."""
    return SQUARE_ROOT.build(convert_to_tensor(input), name=name)
