"""The singular value decomposition. NumPy computes it on the host."""

from typing import Any

import numpy as np

from ...graph.dtypes import Array
from ...graph.exactness import exact
from ...graph.operation import Operation
from ...graph.tensor import Spec, Tensor
from ..basic.filling import with_zeros
from ..basic.sources import convert_to_tensor
from ..math.nonfinite import div_no_nan, reciprocal_no_nan
from .diagonals import check_matrices, matrix_transpose
from .linear_systems import by_numpy
from .matmul import matmul


def _factors(x: Spec, compute_uv: bool, full_matrices: bool) -> list[Spec]:
    dims = check_matrices(x).shape
    if dims is None:
        return [Spec(x.dtype, None)] * 3
    *batch, rows, columns = dims
    count = None if rows is None or columns is None else min(rows, columns)
    bases = [(*batch, size, size if full_matrices else count) if compute_uv else (0,) for size in (rows, columns)]
    return [Spec(x.dtype, shape) for shape in ((*batch, count), *bases)]


def _decomposed(x: Array, compute_uv: bool, full_matrices: bool) -> list[Array]:
    if not compute_uv:
        return [np.linalg.svdvals(x), np.empty(0, x.dtype), np.empty(0, x.dtype)]
    u, s, v = np.linalg.svd(x, full_matrices)
    return [s, u, v.mT]


SVD = by_numpy("Svd", _factors, _decomposed, compute_uv=True, full_matrices=False)


def svd(tensor: Any, full_matrices: bool = False, compute_uv: bool = True, name: str | None = None) -> Any:
    """`(s, u, v)` such that each matrix is `u @ diag(s) @ transpose(v)`, with `s` descending; or else `s` alone."""
    op = SVD.build_operation(convert_to_tensor(tensor), compute_uv=compute_uv, full_matrices=full_matrices, name=name)
    return tuple(op.outputs) if compute_uv else op.outputs[0]


@SVD.gradient
@exact
def _svd_gradient(op: Operation, *grads: Tensor | None) -> Tensor:
    x, only_values = op.inputs[0], grads[1] is None and grads[2] is None
    is_thin = op.get_attr("compute_uv") and not op.get_attr("full_matrices")
    if not (is_thin or only_values):
        raise LookupError(f"Svd '{op.name}' has gradients through u and v only without full_matrices")
    s, u, v = op.outputs if is_thin else svd(x)
    for_s, for_u, for_v = with_zeros(grads, [s, u, v])
    result = matmul(u * for_s[..., None, :], v, transpose_b=True)
    if only_values:
        return result
    return result + _gradient_through(u, for_u, s, v) + matrix_transpose(_gradient_through(v, for_v, s, u))


def _gradient_through(u: Tensor, grad: Tensor, s: Tensor, v: Tensor) -> Tensor:
    """The gradient that comes through `u`: from rotations within its column space, and from leaving that space."""
    row, within = s[..., None, :], matmul(u, grad, transpose_a=True)
    rotation = div_no_nan(within - matrix_transpose(within), row * row - matrix_transpose(row * row)) * row
    return matmul(matmul(u, rotation) + (grad - matmul(u, within)) * reciprocal_no_nan(row), v, transpose_b=True)
