"""Linear algebra. Inverses, determinants and factors are computed on the host."""

# ruff: noqa: F401

from ._src import namespaces as _namespaces
from ._src.ops.array.ranges import eye
from ._src.ops.linalg.diagonals import LinearOperatorLowerTriangular, band_part, matrix_transpose, trace
from ._src.ops.linalg.diagonals import diag as tensor_diag
from ._src.ops.linalg.diagonals import diag_part as tensor_diag_part
from ._src.ops.linalg.diagonals import matrix_diag as diag
from ._src.ops.linalg.diagonals import matrix_diag_part as diag_part
from ._src.ops.linalg.diagonals import matrix_set_diag as set_diag
from ._src.ops.linalg.einsum import einsum
from ._src.ops.linalg.factorizations import qr
from ._src.ops.linalg.factorizations import self_adjoint_eig as eigh
from ._src.ops.linalg.factorizations import self_adjoint_eigvals as eigvalsh
from ._src.ops.linalg.linear_systems import cholesky, cholesky_solve, logdet, slogdet
from ._src.ops.linalg.linear_systems import matrix_determinant as det
from ._src.ops.linalg.linear_systems import matrix_inverse as inv
from ._src.ops.linalg.linear_systems import matrix_solve as solve
from ._src.ops.linalg.linear_systems import matrix_triangular_solve as triangular_solve
from ._src.ops.linalg.matmul import matmul, matvec
from ._src.ops.linalg.svd import svd
from ._src.ops.linalg.tensordot import tensordot
from ._src.ops.math.clipping import global_norm
from ._src.ops.math.norms import l2_normalize, norm

adjoint = transpose = matrix_transpose

__all__ = _namespaces.public_names(__name__)
__getattr__ = _namespaces.on_first_use(
    __name__,
    **_namespaces.names_in("_src.tf1.ops.least_squares", "lstsq=matrix_solve_ls pinv"),
    **_namespaces.names_in("_src.tf1.ops.mathematics", "matrix_rank normalize"),
    **_namespaces.names_in("_src.ops.linalg.matrix_functions", "expm sqrtm"),
    **_namespaces.names_in("_src.ops.linalg.tridiagonal", "tridiagonal_matmul tridiagonal_solve"),
    **_namespaces.names_in("_src.ops.linalg.factorizations", "lu"),
    **_namespaces.names_in("_src.tf1.ops.singles", "cross"),
)
