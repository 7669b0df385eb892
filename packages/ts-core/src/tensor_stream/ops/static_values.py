"""What is known of a tensor before it runs."""

from typing import Any

from ..graph.tensor import TensorLike


def get_static_value(tensor: Any) -> Any:
    """The value of a constant or of a known shape, as NumPy's; None for any other tensor. Other values pass through."""
    if not isinstance(tensor, TensorLike):
        return tensor
    value = tensor._tensor._static_value
    if value is None or None in value.ravel().tolist():
        return None
    return value.astype(tensor.dtype.numpy)[()]
