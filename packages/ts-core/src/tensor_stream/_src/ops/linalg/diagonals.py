"""The diagonals and bands of matrices."""

import string
from typing import Any

from ...graph import dtypes
from ...graph.scopes import name_scope
from ...graph.shapes import describe
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm
from ...ir.nodes import Value
from ...ir.op_def import OpDef
from ..array.concatenation import concat
from ..array.gathering import gather
from ..array.ranges import range_
from ..array.selecting import where
from ..basic.arithmetic import minimum
from ..basic.casts import CAST
from ..basic.control import identity
from ..basic.filling import IOTA, zeros
from ..basic.logic import SELECT, equal, select
from ..basic.reductions import reduce_sum
from ..basic.shape_rules import with_rank
from ..basic.shapes import RESHAPE, reshape, shape, size_along, transpose
from ..basic.sources import as_indices, as_operands, convert_to_tensor
from .einsum import einsum


def check_matrices(x: Spec) -> Spec:
    if x.shape is not None and len(x.shape) < 2:
        raise ValueError(f"expected a matrix or a stack of them, but the shape is {describe(x.shape)}")
    return Spec(x.dtype, x.shape)


def as_matrices(value: Any) -> Tensor:
    x = convert_to_tensor(value)
    check_matrices(x._spec)
    return x


def matrix_transpose(a: Any, name: str | None = "matrix_transpose", conjugate: bool = False) -> Tensor:
    """Swap the last two axes."""
    with name_scope(name, "matrix_transpose", [a]):
        a = as_matrices(a)
        rank = a.shape.ndims
        return einsum("...ij->...ji", a) if rank is None else transpose(a, [*range(rank - 2), rank - 1, rank - 2])


BAND_PART = OpDef("MatrixBandPart", file_form=FileForm("T Tindex"))
BAND_PART.gradient(lambda op, grad: BAND_PART.build(grad, *op.inputs[1:]))


def band_part(input: Any, num_lower: Any, num_upper: Any, name: str | None = None) -> Tensor:
    """Zero all but the main diagonal and so many diagonals below and above it. A negative number keeps that side."""
    x = convert_to_tensor(input)
    return BAND_PART.build(x, as_indices(num_lower, [x]), as_indices(num_upper, [x]), name=name)


@BAND_PART.shape_rule
def _band_part_shape(x: Spec, lower: Spec, upper: Spec) -> Spec:
    with_rank(lower, 0, "num_lower")
    with_rank(upper, 0, "num_upper")
    return check_matrices(x)


@BAND_PART.decomposition
def _decompose_band_part(x: Value, lower: Value, upper: Value) -> Value:
    rows, columns = (IOTA(size=size, dtype=dtypes.int32) for size in x.shape[-2:])
    lower, upper = (CAST(count, DstT=dtypes.int32) for count in (lower, upper))
    offsets = columns - RESHAPE(rows, shape=(rows.size, 1))
    return SELECT(((lower < 0) | (-offsets <= lower)) & ((upper < 0) | (offsets <= upper)), x, x.like(0))


def _one_diagonal(k: Any) -> int:
    if not isinstance(k, int):
        raise ValueError(f"k must be one Python integer, not {k!r}; bands of diagonals are not supported")
    return k


def _placed(diagonal: Tensor, rows: Any, columns: Any, k: int, elsewhere: Any, name: str) -> Tensor:
    """Element `i` of a diagonal lies in row `i` if it is above the main one, and otherwise in column `i`."""
    on_it = equal(range_(columns) - range_(rows)[:, None], k)
    if k >= 0:
        return select(on_it, _lengthened(diagonal, rows)[..., None], elsewhere, name)
    return select(on_it, _lengthened(diagonal, columns)[..., None, :], elsewhere, name)


def _lengthened(vectors: Tensor, length: Any) -> Tensor:
    return gather(vectors, minimum(range_(length), size_along(vectors, -1) - 1), axis=-1)


def matrix_diag(diagonal: Any, name: str | None = "diag", k: int = 0, *, padding_value: Any = None) -> Tensor:
    """A square matrix for each vector, which is its diagonal, `k` places above the main one."""
    with name_scope(name, "diag", [diagonal]) as scope:
        x = convert_to_tensor(diagonal)
        if x.shape.ndims == 0:
            raise ValueError("a diagonal must be a vector or a stack of them, not a scalar")
        side = size_along(x, -1) + abs(_one_diagonal(k))
        return _placed(x, side, side, k, zeros([], x.dtype) if padding_value is None else padding_value, scope)


def matrix_diag_part(input: Any, name: str | None = "diag_part", k: int = 0) -> Tensor:
    """The diagonal of each matrix, `k` places above the main one."""
    with name_scope(name, "diag_part", [input]) as scope:
        x = as_matrices(input)[..., max(-_one_diagonal(k), 0) :, max(k, 0) :]
        rows, columns = size_along(x, -2), size_along(x, -1)
        side = min(rows, columns) if isinstance(rows * columns, int) else minimum(rows, columns)
        flat = reshape(x, concat([shape(x)[:-2], [rows * columns]], 0))
        return gather(flat, range_(side) * (columns + 1), name=scope, axis=-1)


def matrix_set_diag(input: Any, diagonal: Any, name: str | None = "set_diag", k: int = 0) -> Tensor:
    """The matrices with other values on their diagonals, `k` places above the main ones."""
    with name_scope(name, "set_diag", [input, diagonal]) as scope:
        x, diagonal = as_operands(input, diagonal)
        old = matrix_diag_part(x, k=k)
        diagonal = where(True, diagonal, old)  # which refuses any other shape
        return _placed(diagonal, size_along(x, -2), size_along(x, -1), k, x, scope)


def trace(x: Any, name: str | None = None) -> Tensor:
    """The sum of each matrix's diagonal."""
    with name_scope(name, "Trace", [x]) as scope:
        return reduce_sum(matrix_diag_part(x), -1, name=scope)


def diag(diagonal: Any, name: str | None = None) -> Tensor:
    """A tensor of twice the rank, with `diagonal[i, j...]` at `[i, j..., i, j...]` and zeros elsewhere."""
    with name_scope(name, "Diag", [diagonal]) as scope:
        x = convert_to_tensor(diagonal)
        if x.shape.ndims == 0:
            raise ValueError("a diagonal cannot be a scalar")
        return reshape(matrix_diag(reshape(x, [-1])), concat([shape(x), shape(x)], 0), scope)


def diag_part(input: Any, name: str | None = None) -> Tensor:
    """The elements at `[i, j..., i, j...]`; the inverse of `diag`."""
    with name_scope(name, "DiagPart", [input]) as scope:
        x = as_matrices(input)
        letters = string.ascii_lowercase[: 1 if x.shape.ndims is None else x.shape.ndims // 2]
        return identity(einsum(f"{letters}{letters}->{letters}", x), scope)


class LinearOperatorLowerTriangular:
    """The lower triangles of some matrices. Programs make causal masks with it, and that is all that it does."""

    def __init__(self, tril: Any) -> None:
        self._matrices = tril

    def to_dense(self, name: str = "to_dense") -> Tensor:
        """The matrices, with zeros above the diagonal."""
        return band_part(self._matrices, -1, 0, name)
