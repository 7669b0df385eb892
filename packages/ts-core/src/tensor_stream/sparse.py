"""The newer names of the sparse functions."""

# ruff: noqa: F401

from ._src import namespaces as _namespaces
from ._src.ops.linalg.sparse import SparseTensor
from ._src.ops.linalg.sparse import sparse_placeholder as placeholder
from ._src.ops.linalg.sparse import sparse_retain as retain
from ._src.ops.linalg.sparse import sparse_tensor_dense_matmul as matmul
from ._src.ops.linalg.sparse import sparse_tensor_to_dense as to_dense

sparse_dense_matmul = matmul

__all__ = _namespaces.public_names(__name__)
__getattr__ = _namespaces.on_first_use(__name__)
