"""What programs import as `tensorflow.python.framework.tensor_shape`: `tf`, and some ways to make a shape."""

from typing import Any

from ....compat.v1 import __getattr__  # noqa: F401
from ...graph.shapes import Dimension, TensorShape

as_shape, as_dimension = TensorShape, Dimension


def unknown_shape(rank: int | None = None, ndims: int | None = None) -> TensorShape:
    rank = ndims if rank is None else rank
    return TensorShape(None if rank is None else [None] * rank)


def scalar() -> TensorShape:
    return TensorShape([])


def vector(length: Any) -> TensorShape:
    return TensorShape([length])


def matrix(rows: Any, cols: Any) -> TensorShape:
    return TensorShape([rows, cols])
