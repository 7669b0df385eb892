"""Scaling by the Euclidean norm."""

from typing import Any

from ..graph.indexed_slices import IndexedSlices
from ..graph.scopes import name_scope
from ..graph.tensor import Tensor
from .arithmetic import maximum, multiply, rsqrt, sqrt, square
from .logic import select
from .reductions import reduce_sum
from .sources import convert_to_tensor


def l2_normalize(x: Any, axis: Any = None, epsilon: float = 1e-12, name: str | None = None, dim: Any = None) -> Tensor:
    """Scale to a norm of 1 along `axis`. `epsilon` is a floor for the squared norm."""
    with name_scope(name, "l2_normalize", [x]) as scope:
        x = convert_to_tensor(x)
        squared_norm = reduce_sum(square(x), dim if axis is None else axis, keepdims=True)
        return multiply(x, rsqrt(maximum(squared_norm, epsilon)), scope)


def clip_by_norm(t: Any, clip_norm: Any, axes: Any = None, name: str | None = None) -> Any:
    """Scale down whatever has a norm along `axes` above `clip_norm`. IndexedSlices stay sparse."""
    if isinstance(t, IndexedSlices):
        return IndexedSlices(clip_by_norm(t.values, clip_norm, axes, name), t.indices, t.dense_shape)
    with name_scope(name, "clip_by_norm", [t, clip_norm]):
        t = convert_to_tensor(t)
        squared_norm = reduce_sum(square(t), axes, keepdims=True)
        # The root is never taken of zero, where its gradient is infinite.
        is_positive = squared_norm > 0
        norm = select(is_positive, sqrt(select(is_positive, squared_norm, 1)), squared_norm)
        return t * clip_norm / maximum(norm, clip_norm)
