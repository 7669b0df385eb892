"""Norms, and scaling by them."""

import math
from typing import Any

from ...graph import dtypes
from ...graph.indexed_slices import IndexedSlices
from ...graph.scopes import name_scope
from ...graph.tensor import Spec, Tensor
from ...ir.op_def import OpDef
from ..basic.arithmetic import maximum, multiply, power, rsqrt, sqrt, square, truediv
from ..basic.casts import widened
from ..basic.logic import equal, select
from ..basic.reductions import SUM, reduce_max, reduce_sum
from ..basic.shape_rules import either
from ..basic.sources import as_operands, convert_to_tensor


def norm(
    tensor: Any,
    ord: Any = "euclidean",
    axis: Any = None,
    keepdims: bool | None = None,
    name: str | None = None,
    keep_dims: bool | None = None,
) -> Tensor:
    """The `ord`-norm of the vectors along `axis`, or by default of all the elements.

    With a pair of axes it is a norm of matrices: "euclidean" or "fro", 1, or infinity.
    """
    is_pair = isinstance(axis, tuple | list) and len(axis) == 2
    if is_pair and ord not in ("euclidean", "fro", 1, math.inf):
        raise ValueError(f"the supported norms of matrices are 'euclidean', 'fro', 1 and inf, not {ord!r}")
    if not is_pair and ord != "euclidean" and (isinstance(ord, str) or ord <= 0):
        raise ValueError(f"a norm of vectors is 'euclidean' or a positive number, not {ord!r}")
    with name_scope(name, "norm", [tensor]):
        x, keep = convert_to_tensor(tensor), either(keepdims=keepdims, keep_dims=keep_dims)
        if ord in ("euclidean", "fro", 2):
            return root_of_squares(reduce_sum(square(x), axis, keep))
        if is_pair:
            return reduce_max(reduce_sum(abs(x), axis[0] if ord == 1 else axis[1], keepdims=True), axis, keep)
        if ord in (1, math.inf):
            return (reduce_sum if ord == 1 else reduce_max)(abs(x), axis, keep)
        total = reduce_sum(abs(x) ** ord, axis, keep)
        return select(equal(total, 0), total, power(select(equal(total, 0), 1, total), 1 / ord))


def root_of_squares(total: Tensor, name: str | None = None) -> Tensor:
    """The square root of a sum of squares. At the origin its gradient is zero, where the chain rule would give NaN."""
    return select(equal(total, 0), 0, sqrt(total), name)


def l2_normalize(x: Any, axis: Any = None, epsilon: float = 1e-12, name: str | None = None, dim: Any = None) -> Tensor:
    """Scale to a norm of 1 along `axis`. `epsilon` is a floor for the squared norm."""
    with name_scope(name, "l2_normalize", [x]) as scope:
        x = convert_to_tensor(x)
        squared_norm = reduce_sum(square(x), either(axis=axis, dim=dim), keepdims=True)
        return multiply(x, rsqrt(maximum(squared_norm, epsilon)), scope)


def clip_by_norm(t: Any, clip_norm: Any, axes: Any = None, name: str | None = None) -> Any:
    """Scale down whatever has a norm along `axes` above `clip_norm`. IndexedSlices stay sparse."""
    if isinstance(t, IndexedSlices):
        return t._map(lambda values: clip_by_norm(values, clip_norm, axes, name))
    with name_scope(name, "clip_by_norm", [t, clip_norm]) as scope:
        t = convert_to_tensor(t)
        limit = maximum(as_operands(t, clip_norm)[1], 0)
        squared_norm = reduce_sum(square(t), axes, keepdims=True)
        # The root is never taken of zero, where its gradient is infinite.
        is_positive = squared_norm > 0
        length = select(is_positive, sqrt(select(is_positive, squared_norm, 1)), squared_norm)
        clipped = truediv(t * limit, maximum(length, limit), scope)
        if not t.shape.is_compatible_with(clipped.shape):
            raise ValueError(f"a clip_norm of shape {limit.shape} would change the shape {t.shape} of what it clips")
        return clipped


L2_LOSS = OpDef("L2Loss", lambda x: Spec(x.dtype, ()), dtypes=dtypes.FLOATS)
L2_LOSS.gradient(lambda op, grad: op.inputs[0] * grad)
L2_LOSS.decomposition(widened(lambda x: SUM(x * x, axes=tuple(range(len(x.shape))), keep_dims=False) * 0.5))


def l2_loss(t: Any, name: str | None = None) -> Tensor:
    """Half the sum of the squares."""
    return L2_LOSS.build(convert_to_tensor(t), name=name)
