"""Keeping values and gradients within bounds."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ...graph.dtypes import DType, as_dtype
from ...graph.indexed_slices import IndexedSlices
from ...graph.scopes import name_scope
from ...graph.tensor import Tensor
from ..basic.arithmetic import add_n, maximum, minimum, multiply, sqrt, square
from ..basic.casts import cast
from ..basic.logic import select
from ..basic.reductions import reduce_sum
from ..basic.sources import as_operands, convert_to_tensor


def _stored(t: Any) -> Tensor:
    return convert_to_tensor(t.values if isinstance(t, IndexedSlices) else t)


def _stored_like(t: Any, values: Tensor) -> Any:
    return t._map(lambda _: values) if isinstance(t, IndexedSlices) else values


def clip_by_value(t: Any, clip_value_min: Any, clip_value_max: Any, name: str | None = None) -> Any:
    """Bring each element within the bounds, which broadcast to the shape of `t`. IndexedSlices stay sparse."""
    with name_scope(name, "clip_by_value", [t, clip_value_min, clip_value_max]) as scope:
        values = _stored(t)
        clipped = maximum(minimum(values, clip_value_max), clip_value_min, scope)
        if not values.shape.is_compatible_with(clipped.shape):
            raise ValueError(f"the bounds would change the shape {values.shape} of what they clip to {clipped.shape}")
        return _stored_like(t, clipped)


def scalar_mul(scalar: Any, x: Any, name: str | None = None) -> Any:
    """`scalar * x`. IndexedSlices stay sparse."""
    values, scalar = as_operands(_stored(x), scalar)
    if scalar.shape.ndims != 0:
        raise ValueError(f"scalar_mul needs a scalar, not the shape {scalar.shape}")
    return _stored_like(x, multiply(scalar, values, name))


def global_norm(t_list: Iterable[Any], name: str | None = None) -> Tensor:
    """The Euclidean norm of all the elements of several tensors. A None among them is passed over."""
    present = [_stored(t) for t in t_list if t is not None]
    with name_scope(name, "global_norm", present):
        return sqrt(add_n([reduce_sum(square(t)) for t in present]), "global_norm")


def clip_by_global_norm(
    t_list: Iterable[Any], clip_norm: Any, use_norm: Any = None, name: str | None = None
) -> tuple[list[Any], Tensor]:
    """The tensors, all scaled by one factor so that their global norm is at most `clip_norm`; and that norm before.

    `use_norm` is the norm, if it is already known. If it is not finite, every element becomes NaN.
    """
    tensors = list(t_list)
    norm = global_norm(tensors, name) if use_norm is None else convert_to_tensor(use_norm)
    with name_scope(name, "clip_by_global_norm", [norm, clip_norm]) as scope:
        limit = as_operands(norm, clip_norm)[1]
        factor = select(norm > limit, limit / maximum(norm, limit), 1) + (norm - norm)
        scaled = [
            None if t is None else _stored_like(t, multiply(_stored(t), factor, f"{scope.split('/')[-2]}/_{at}"))
            for at, t in enumerate(tensors)
        ]
        return scaled, norm


def saturate_cast(value: Any, dtype: Any, name: str | None = None) -> Tensor:
    """As `cast`, but a number beyond the range of `dtype` becomes the nearest one within it."""
    with name_scope(name, "saturate_cast", [value]) as scope:
        x, dtype = convert_to_tensor(value), as_dtype(dtype)
        low, high = (_nearest_within(limit, x.dtype) for limit in (dtype.min, dtype.max))
        return cast(clip_by_value(x, low, high), dtype, scope)


def _nearest_within(limit: Any, dtype: DType) -> Any:
    """The number of `dtype` that is closest to `limit`, and no further from zero."""
    exact = min(max(_whole(limit), _whole(dtype.min)), _whole(dtype.max))
    near = dtype.as_numpy_dtype(float(exact) if dtype.is_floating else exact)
    return np.nextafter(near, dtype.as_numpy_dtype(0)) if abs(_whole(near)) > abs(exact) else near


def _whole(number: Any) -> int:
    return int(np.asarray(number).item())  # older releases of ml_dtypes wrap a bfloat16 to 64 bits in `int`
