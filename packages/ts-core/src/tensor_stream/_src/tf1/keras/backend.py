"""The few functions of Keras's backend that graph programs call."""

from typing import Any

from ...graph.sparse_tensor import Sparse
from ...namespaces import on_first_use

__getattr__ = on_first_use(__name__)

__all__ = ["epsilon", "is_sparse"]


def epsilon() -> float:
    """The small number that keeps divisions and logarithms finite."""
    return 1e-7


def is_sparse(tensor: Any) -> bool:
    """Whether it is a SparseTensor."""
    return isinstance(tensor, Sparse)
