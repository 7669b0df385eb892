"""The newer names of the sparse functions."""

# ruff: noqa: F401

from .. import _namespaces
from ..ops.sparse import SparseTensor
from ..ops.sparse import sparse_placeholder as placeholder
from ..ops.sparse import sparse_retain as retain
from ..ops.sparse import sparse_tensor_dense_matmul as matmul
from ..ops.sparse import sparse_tensor_to_dense as to_dense

sparse_dense_matmul = matmul

__all__ = _namespaces.public_names(__name__)
__getattr__ = _namespaces.on_first_use(__name__.replace(".compat", ""))
