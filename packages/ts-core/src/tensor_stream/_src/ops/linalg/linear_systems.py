"""Inverses, determinants and factors of square matrices. NumPy computes them on the host."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...graph import dtypes
from ...graph.dtypes import Array
from ...graph.errors import InvalidArgumentError
from ...graph.exactness import exact
from ...graph.operation import Operation
from ...graph.scopes import name_scope
from ...graph.shapes import describe, merge
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm
from ...ir.nodes import Value, planner
from ...ir.op_def import OpDef, ShapeRule
from ..basic.arithmetic import log
from ..basic.callbacks import on_host
from ..basic.reductions import reduce_sum, sum_to_shape_of
from ..basic.shape_rules import broadcast, common_dtype
from ..basic.sources import as_operands, convert_to_tensor
from .diagonals import band_part, check_matrices, matrix_diag_part, matrix_transpose
from .matmul import matmul


def _square(x: Spec, **_: Any) -> Spec:
    dims = check_matrices(x).shape
    if dims and None not in dims[-2:] and dims[-1] != dims[-2]:
        raise ValueError(f"the matrices must be square, but the shape is {describe(dims)}")
    return Spec(x.dtype, dims and merge(dims, dims[:-2] + dims[:-3:-1]))


def _one_each(x: Spec) -> Spec:
    return Spec(_square(x).dtype, x.shape and x.shape[:-2])


def _solutions(a: Spec, b: Spec, **_: Any) -> Spec:
    dtype, left, right = common_dtype(a, b), _square(a).shape, check_matrices(b).shape
    if left is None or right is None:
        return Spec(dtype, None)
    return Spec(dtype, (*(broadcast(left[:-2], right[:-2]) or ()), *(merge(left[-1:], right[-2:-1]) or ()), right[-1]))


def by_numpy(op_type: str, shape_rule: ShapeRule, function: Callable[..., Any], **defaults: Any) -> OpDef:
    """An op whose results are `function(*arrays, **attrs)`. A graph file may leave out the `defaults`."""
    definition = OpDef(op_type, shape_rule, dtypes={dtypes.float32, dtypes.float64}, file_form=FileForm(**defaults))

    @definition.decomposition
    def decompose(*inputs: Value, **attrs: Any) -> Any:
        op, results = planner().origin, definition._outputs(inputs, attrs)

        def compute(*arrays: Array) -> list[Array]:
            try:
                found = function(*arrays, **attrs)
            except np.linalg.LinAlgError as error:
                raise InvalidArgumentError._at(op, error) from error
            return list(map(np.asarray, found if len(results) > 1 else [found]))

        return on_host(compute, inputs, results)

    return definition


def _adjoint_if(adjoint: bool, a: Array) -> Array:
    return a.mT if adjoint else a


INVERSE = by_numpy("MatrixInverse", _square, lambda a, adjoint: np.linalg.inv(_adjoint_if(adjoint, a)), adjoint=False)


def matrix_inverse(input: Any, adjoint: bool = False, name: str | None = None) -> Tensor:
    """The inverse of each matrix, or with `adjoint` of its transpose. A singular one fails the run."""
    return INVERSE.build(convert_to_tensor(input), adjoint=bool(adjoint), name=name)


@INVERSE.gradient
@exact
def _inverse_gradient(op: Operation, grad: Tensor) -> Tensor:
    inverse = op.outputs[0]
    result = -matmul(inverse, matmul(grad, inverse, transpose_b=True), transpose_a=True)
    return matrix_transpose(result) if op.get_attr("adjoint") else result


def _times_inverse(factors: Tensor, op: Operation) -> Tensor:
    return factors[..., None, None] * matrix_inverse(op.inputs[0], adjoint=True)


DETERMINANT = by_numpy("MatrixDeterminant", _one_each, np.linalg.det)
DETERMINANT.gradient(lambda op, grad: _times_inverse(grad * op.outputs[0], op))
LOG_DETERMINANT = by_numpy("LogMatrixDeterminant", lambda x: [_one_each(x)] * 2, np.linalg.slogdet)
LOG_DETERMINANT.gradient(lambda op, _, grad: None if grad is None else _times_inverse(grad, op))


def matrix_determinant(input: Any, name: str | None = None) -> Tensor:
    """The determinant of each matrix."""
    return DETERMINANT.build(convert_to_tensor(input), name=name)


def slogdet(input: Any, name: str | None = None) -> tuple[Tensor, ...]:
    """The sign of each matrix's determinant, and the logarithm of its absolute value."""
    return tuple(LOG_DETERMINANT.build_operation(convert_to_tensor(input), name=name).outputs)


SOLVE = by_numpy(
    "MatrixSolve", _solutions, lambda a, b, adjoint: np.linalg.solve(_adjoint_if(adjoint, a), b), adjoint=False
)


def matrix_solve(matrix: Any, rhs: Any, adjoint: bool = False, name: str | None = None) -> Tensor:
    """The `x` for which `matrix @ x` is `rhs`. `adjoint` transposes the matrix first."""
    return SOLVE.build(*as_operands(matrix, rhs), adjoint=bool(adjoint), name=name)


@SOLVE.gradient
@exact
def _solve_gradient(op: Operation, grad: Tensor) -> list[Tensor]:
    adjoint, solution = op.get_attr("adjoint"), op.outputs[0]
    for_rhs = matrix_solve(op.inputs[0], grad, not adjoint)
    for_matrix = -matmul(*((solution, for_rhs) if adjoint else (for_rhs, solution)), transpose_b=True)
    return list(map(sum_to_shape_of, op.inputs, (for_matrix, for_rhs)))


def matrix_triangular_solve(
    matrix: Any, rhs: Any, lower: bool = True, adjoint: bool = False, name: str | None = None
) -> Tensor:
    """`matrix_solve` with only the lower triangle of each matrix, or only the upper."""
    with name_scope(name, "MatrixTriangularSolve", [matrix, rhs]) as scope:
        matrix, rhs = as_operands(matrix, rhs)
        return matrix_solve(band_part(matrix, -1, 0) if lower else band_part(matrix, 0, -1), rhs, adjoint, scope)


CHOLESKY = by_numpy("Cholesky", _square, np.linalg.cholesky)


def cholesky(input: Any, name: str | None = None) -> Tensor:
    """The lower triangular `L` for which `L @ transpose(L)` is each symmetric, positive definite matrix."""
    return CHOLESKY.build(convert_to_tensor(input), name=name)


@CHOLESKY.gradient
@exact
def _cholesky_gradient(op: Operation, grad: Tensor) -> Tensor:
    factor = op.outputs[0]
    inverse, product = matrix_inverse(factor), matmul(factor, grad, transpose_a=True)
    middle = band_part(product, -1, 0) - 0.5 * band_part(product, 0, 0)
    result = matmul(inverse, matmul(middle, inverse), transpose_a=True)
    return 0.5 * (result + matrix_transpose(result))


def cholesky_solve(chol: Any, rhs: Any, name: str | None = None) -> Tensor:
    """`matrix_solve`, given the matrix's `cholesky` factor."""
    with name_scope(name, "cholesky_solve", [chol, rhs]):
        return matrix_triangular_solve(chol, matrix_triangular_solve(chol, rhs), adjoint=True)


def logdet(matrix: Any, name: str | None = None) -> Tensor:
    """The logarithm of the determinant of each symmetric, positive definite matrix."""
    with name_scope(name, "logdet", [matrix]):
        return 2 * reduce_sum(log(matrix_diag_part(cholesky(matrix))), -1)
