"""What feeding and fetching need to know of sparse tensors."""

from typing import Any, NamedTuple


class SparseTensorValue(NamedTuple):
    """What fetching a SparseTensor gives, and what it may be fed."""

    indices: Any
    values: Any
    dense_shape: Any


class Sparse:
    """The base of `tf.SparseTensor`, whose methods need ops."""

    parts: SparseTensorValue
