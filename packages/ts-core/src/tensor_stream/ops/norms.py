"""Scaling by the Euclidean norm."""

from typing import Any

from ..graph.indexed_slices import IndexedSlices
from ..graph.scopes import name_scope
from ..graph.tensor import Tensor
from .arithmetic import maximum, multiply, rsqrt, sqrt, square
from .logic import select
from .reductions import reduce_sum
from .rules import either
from .sources import as_operands, convert_to_tensor


def l2_normalize(x: Any, axis: Any = None, epsilon: float = 1e-12, name: str | None = None, dim: Any = None) -> Tensor:
    """Scale to a norm of 1 along `axis`. `epsilon` is a floor for the squared norm."""
    with name_scope(name, "l2_normalize", [x]) as scope:
        x = convert_to_tensor(x)
        squared_norm = reduce_sum(square(x), either(axis=axis, dim=dim), keepdims=True)
        return multiply(x, rsqrt(maximum(squared_norm, epsilon)), scope)


def clip_by_norm(t: Any, clip_norm: Any, axes: Any = None, name: str | None = None) -> Any:
    """Scale down whatever has a norm along `axes` above `clip_norm`. IndexedSlices stay sparse."""
    if isinstance(t, IndexedSlices):
        return IndexedSlices(clip_by_norm(t.values, clip_norm, axes, name), t.indices, t.dense_shape)
    with name_scope(name, "clip_by_norm", [t, clip_norm]):
        t = convert_to_tensor(t)
        limit = maximum(as_operands(t, clip_norm)[1], 0)
        squared_norm = reduce_sum(square(t), axes, keepdims=True)
        # The root is never taken of zero, where its gradient is infinite.
        is_positive = squared_norm > 0
        norm = select(is_positive, sqrt(select(is_positive, squared_norm, 1)), squared_norm)
        clipped = t * limit / maximum(norm, limit)
        if not t.shape.is_compatible_with(clipped.shape):
            raise ValueError(f"a clip_norm of shape {limit.shape} would change the shape {t.shape} of what it clips")
        return clipped
