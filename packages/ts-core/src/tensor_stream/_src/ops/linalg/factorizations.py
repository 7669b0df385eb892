"""The LU and QR factorizations, and symmetric matrices' eigenvectors. NumPy computes them on the host."""

from typing import Any

import numpy as np

from ...graph import dtypes
from ...graph.dtypes import Array, DType, as_dtype
from ...graph.exactness import exact
from ...graph.operation import Operation
from ...graph.tensor import Spec, Tensor
from ..basic.filling import with_zeros
from ..basic.sources import convert_to_tensor
from ..math.nonfinite import reciprocal_no_nan
from .diagonals import band_part, check_matrices, matrix_diag, matrix_transpose
from .linear_systems import _square, by_numpy, matrix_triangular_solve
from .matmul import matmul


def _lu_specs(x: Spec, output_idx_type: DType) -> list[Spec]:
    dims = _square(x).shape
    return [Spec(x.dtype, dims), Spec(output_idx_type, dims and dims[:-1])]


def _eliminated(matrices: Array, output_idx_type: DType) -> list[Array]:
    packed, orders = matrices.copy(), np.empty(matrices.shape[:-1], output_idx_type.numpy)
    for index in np.ndindex(matrices.shape[:-2]):
        x, order = packed[index], orders[index]
        order[:] = range(len(x))
        for at in range(len(x)):
            pivot = at + int(np.abs(x[at:, at]).argmax())
            if x[pivot, at] == 0:
                raise np.linalg.LinAlgError("the matrix is singular")
            x[[at, pivot]], order[[at, pivot]] = x[[pivot, at]], order[[pivot, at]]
            x[at + 1 :, at] /= x[at, at]
            x[at + 1 :, at + 1 :] -= np.outer(x[at + 1 :, at], x[at, at + 1 :])
    return [packed, orders]


LU = by_numpy("Lu", _lu_specs, _eliminated, output_idx_type=dtypes.int32)


def lu(input: Any, output_idx_type: Any = dtypes.int32, name: str | None = None) -> tuple[Tensor, ...]:
    """`(packed, p)` such that each matrix's rows `p` are `l @ u`. `packed` is `u + l` less `l`'s unit diagonal."""
    op = LU.build_operation(convert_to_tensor(input), output_idx_type=as_dtype(output_idx_type), name=name)
    return tuple(op.outputs)


def _factors(x: Spec, full_matrices: bool) -> list[Spec]:
    if (dims := check_matrices(x).shape) is None:
        return [Spec(x.dtype, None)] * 2
    *batch, rows, columns = dims
    inner = rows if full_matrices else None if rows is None or columns is None else min(rows, columns)
    return [Spec(x.dtype, (*batch, rows, inner)), Spec(x.dtype, (*batch, inner, columns))]


QR = by_numpy(
    "Qr",
    _factors,
    lambda x, full_matrices: np.linalg.qr(x, "complete" if full_matrices else "reduced"),
    full_matrices=False,
)


def qr(input: Any, full_matrices: bool = False, name: str | None = None) -> tuple[Tensor, ...]:
    """`(q, r)` such that each matrix is `q @ r`, where `q` has orthonormal columns and `r` is upper triangular."""
    return tuple(QR.build_operation(convert_to_tensor(input), full_matrices=full_matrices, name=name).outputs)


@QR.gradient
@exact
def _qr_gradient(op: Operation, *grads: Tensor | None) -> Tensor:
    (q, r), (for_q, for_r) = op.outputs, with_zeros(grads, op.outputs)
    if not r.shape[-1:].is_compatible_with(r.shape[-2:-1]):
        raise LookupError(f"Qr '{op.name}' has a gradient only where r is square, but r is {r.shape}")
    inner = matmul(r, for_r, transpose_b=True) - matmul(for_q, q, transpose_a=True)
    mirrored = _lower_half(inner) + matrix_transpose(_lower_half(inner))
    return matrix_transpose(matrix_triangular_solve(r, matrix_transpose(for_q + matmul(q, mirrored)), lower=False))


def _lower_half(x: Tensor) -> Tensor:
    """The lower triangle, with half of the diagonal."""
    return band_part(x, -1, 0) - band_part(x, 0, 0) / 2


def _eigenpairs(x: Spec, compute_v: bool) -> list[Spec]:
    dims = _square(x).shape
    return [Spec(x.dtype, dims and dims[:-1]), Spec(x.dtype, dims if compute_v else (0,))]


def _decomposed(x: Array, compute_v: bool) -> Any:
    return np.linalg.eigh(x) if compute_v else [np.linalg.eigvalsh(x), np.empty(0, x.dtype)]


EIGH = by_numpy("SelfAdjointEigV2", _eigenpairs, _decomposed, compute_v=True)


def self_adjoint_eig(tensor: Any, name: str | None = None) -> tuple[Tensor, ...]:
    """Symmetric matrices' ascending eigenvalues, and their eigenvectors as columns, from the lower triangle."""
    return tuple(EIGH.build_operation(convert_to_tensor(tensor), compute_v=True, name=name).outputs)


def self_adjoint_eigvals(tensor: Any, name: str | None = None) -> Tensor:
    """Only the eigenvalues of `self_adjoint_eig`."""
    return EIGH.build(convert_to_tensor(tensor), compute_v=False, name=name)


@EIGH.gradient
@exact
def _eigh_gradient(op: Operation, for_values: Tensor | None, for_vectors: Tensor | None) -> Tensor:
    values, vectors = op.outputs if op.get_attr("compute_v") else self_adjoint_eig(op.inputs[0])
    inner = matrix_diag(with_zeros([for_values], [values])[0])
    if for_vectors is not None and op.get_attr("compute_v"):
        gaps = values[..., None, :] - values[..., None]
        inner += matmul(vectors, for_vectors, transpose_a=True) * reciprocal_no_nan(gaps)
    whole = matmul(matmul(vectors, inner), vectors, transpose_b=True)
    return _lower_half(whole + matrix_transpose(whole))
