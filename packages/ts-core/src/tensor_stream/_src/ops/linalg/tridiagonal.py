"""Products with tridiagonal matrices, and their systems, which NumPy solves on the host in linear time."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...graph.dtypes import Array
from ...graph.operation import Operation
from ...graph.scopes import name_scope
from ...graph.shapes import merge
from ...graph.tensor import Spec, Tensor
from ..array.concatenation import concat, stack, unstack
from ..basic.filling import zeros
from ..basic.reductions import reduce_sum
from ..basic.shape_rules import common_dtype
from ..basic.shapes import shape
from ..basic.sources import as_operands, convert_to_tensor
from .diagonals import check_matrices, matrix_diag_part, matrix_transpose
from .linear_systems import _square, by_numpy


def _solutions(diagonals: Spec, rhs: Spec, **_: Any) -> Spec:
    """`diagonals` is [..., 3, rows]: for each row, its element right of the diagonal, on it, and left of it."""
    left, right = check_matrices(diagonals).shape, check_matrices(rhs).shape
    merge(left and left[-2:-1], (3,))
    return Spec(common_dtype(diagonals, rhs), merge(right, left and (*left[:-2], left[-1], None)))


def _solved(diagonals: Array, rhs: Array, partial_pivoting: bool) -> Array:
    """Gaussian elimination. A row is its three elements from the pivot's column on, and then its right-hand sides."""
    if not rhs.size:
        return rhs
    rows = np.moveaxis(np.concatenate([diagonals.mT[..., ::-1], rhs], -1), -2, 0)
    rows[-1, ..., 2] = 0
    x = np.zeros((len(rows) + 2, *rows.shape[1:-1], rhs.shape[-1]), rhs.dtype)
    with np.errstate(all="ignore"):
        for at in range(len(rows)):
            rows[at, ..., :2], rows[at, ..., 2] = rows[at, ..., 1:3].copy(), 0
            if at + 1 < len(rows):
                swaps = np.abs(rows[at + 1, ..., :1]) > np.abs(rows[at, ..., :1])
                pivot, below = np.where(swaps, rows[at : at + 2][::-1], rows[at : at + 2])
                rows[at], rows[at + 1] = pivot, below - below[..., :1] / pivot[..., :1] * pivot
    if (rows[..., 0] == 0).any():
        raise np.linalg.LinAlgError("the matrix is singular")
    for at, row in reversed(list(enumerate(rows))):
        x[at] = (row[..., 3:] - row[..., 1:2] * x[at + 1] - row[..., 2:3] * x[at + 2]) / row[..., :1]
    return np.ascontiguousarray(np.moveaxis(x[:-2], 0, -2))


SOLVE = by_numpy("TridiagonalSolve", _solutions, _solved, partial_pivoting=True)


def _zero_column(x: Tensor) -> Tensor:
    return zeros(concat([shape(x)[:-1], [1]], 0), x.dtype)


def _next(x: Tensor) -> Tensor:
    """Each element's successor along the last axis, or zero."""
    return concat([x, _zero_column(x)], -1)[..., 1:]


def _previous(x: Tensor) -> Tensor:
    return concat([_zero_column(x), x], -1)[..., :-1]


@SOLVE.gradient
def _solve_gradient(op: Operation, grad: Tensor) -> list[Tensor]:
    upper, main, lower = unstack(op.inputs[0], 3, -2)
    for_rhs = SOLVE.build(stack([_next(lower), main, _previous(upper)], -2), grad, partial_pivoting=True)
    weights, x = matrix_transpose(for_rhs), matrix_transpose(op.outputs[0])
    return [-stack([reduce_sum(weights * each, -2) for each in (_next(x), x, _previous(x))], -2), for_rhs]


def _compact(diagonals: Any, diagonals_format: str) -> Tensor:
    if diagonals_format == "compact":
        return convert_to_tensor(diagonals)
    if diagonals_format == "matrix":
        _square((matrices := convert_to_tensor(diagonals))._spec)
        upper, main, lower = (matrix_diag_part(matrices, k=k) for k in (1, 0, -1))
        return stack([concat([upper, _zero_column(main)], -1), main, concat([_zero_column(main), lower], -1)], -2)
    if diagonals_format != "sequence":
        raise ValueError(f"diagonals_format must be 'compact', 'sequence' or 'matrix', not {diagonals_format!r}")
    if not isinstance(diagonals, Sequence) or len(diagonals) != 3:
        raise ValueError("in the format 'sequence', diagonals must be the upper, the main and the lower one")
    upper, main, lower = as_operands(*diagonals)

    def is_short(x: Tensor) -> bool:
        return bool(x.shape[-1] + 1 == main.shape[-1])

    upper = concat([upper, _zero_column(upper)], -1) if is_short(upper) else upper
    return stack([upper, main, concat([_zero_column(lower), lower], -1) if is_short(lower) else lower], -2)


def tridiagonal_solve(
    diagonals: Any,
    rhs: Any,
    diagonals_format: str = "compact",
    transpose_rhs: bool = False,
    conjugate_rhs: bool = False,
    name: str | None = None,
    partial_pivoting: bool = True,
) -> Tensor:
    """`matrix_solve` for tridiagonal matrices, and vectors or matrices. The result has the shape of `rhs`.

    The upper, main and lower diagonals are a "sequence" of three, the rows of a "compact" [..., 3, size], or those of
    a "matrix". At full length, the upper one's last element is ignored, and the lower one's first. It always pivots.
    """
    with name_scope(name, "tridiagonal_solve", [rhs]):
        compact, rhs = as_operands(_compact(diagonals, diagonals_format), rhs)
        if compact.shape.ndims and rhs.shape.ndims == compact.shape.ndims - 1:
            return SOLVE.build(compact, rhs[..., None], partial_pivoting=True)[..., 0]
        if transpose_rhs:
            return matrix_transpose(SOLVE.build(compact, matrix_transpose(rhs), partial_pivoting=True))
        return SOLVE.build(compact, rhs, partial_pivoting=True)


def tridiagonal_matmul(diagonals: Any, rhs: Any, diagonals_format: str = "compact", name: str | None = None) -> Tensor:
    """The products of tridiagonal matrices, given as for `tridiagonal_solve`, and dense ones."""
    with name_scope(name, "tridiagonal_matmul", [rhs]):
        compact, rhs = as_operands(_compact(diagonals, diagonals_format), rhs)
        _solutions(compact._spec, rhs._spec)
        (upper, main, lower), x = unstack(compact[..., None, :], 3, -3), matrix_transpose(rhs)
        return matrix_transpose(_next(_previous(upper) * x) + main * x + _previous(_next(lower) * x))
