"""What is known of a value before it runs."""

from typing import Any

from ...graph.indexed_slices import IndexedSlices
from ...graph.shapes import Dimension
from ...graph.tensor import TensorLike


def get_static_value(tensor: Any) -> Any:
    """The value of a constant or of a known shape, as NumPy's; None for any other tensor. Other values pass through."""
    if not isinstance(tensor, TensorLike):
        return tensor
    value = tensor._tensor._static_value
    if value is None or None in value.ravel().tolist():
        return None
    return value.astype(tensor.dtype.numpy)[()]


def is_tensor(x: Any) -> bool:
    """Whether `x` is a tensor, a variable or IndexedSlices."""
    return isinstance(x, TensorLike | IndexedSlices)


def dimension_value(dimension: Any) -> int | None:
    """One size of a static shape as an integer, or None if it is unknown."""
    return Dimension(dimension).value
