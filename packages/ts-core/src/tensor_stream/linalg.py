"""Linear algebra. Inverses, determinants and factors are computed on the host."""

# ruff: noqa: F401

from . import _namespaces
from .ops.clipping import global_norm
from .ops.diagonals import (
    LinearOperatorLowerTriangular,
    band_part,
    matrix_transpose,
    trace,
)
from .ops.diagonals import diag as tensor_diag
from .ops.diagonals import diag_part as tensor_diag_part
from .ops.diagonals import matrix_diag as diag
from .ops.diagonals import matrix_diag_part as diag_part
from .ops.diagonals import matrix_set_diag as set_diag
from .ops.einsum import einsum
from .ops.linear_systems import (
    cholesky,
    cholesky_solve,
    logdet,
    slogdet,
)
from .ops.linear_systems import matrix_determinant as det
from .ops.linear_systems import matrix_inverse as inv
from .ops.linear_systems import matrix_solve as solve
from .ops.linear_systems import matrix_triangular_solve as triangular_solve
from .ops.matmul import matmul, matvec
from .ops.norms import l2_normalize, norm
from .ops.ranges import eye
from .ops.singular_values import svd
from .ops.tensordot import tensordot

adjoint = transpose = matrix_transpose

__all__ = _namespaces.public_names(__name__)
__getattr__ = _namespaces.on_first_use(__name__)
