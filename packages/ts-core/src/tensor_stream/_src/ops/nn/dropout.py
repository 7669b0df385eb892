"""Dropout."""

from numbers import Real
from typing import Any

from ...graph.dtypes import at_least_float32
from ...graph.scopes import name_scope
from ...graph.tensor import Tensor, TensorLike
from ..basic.casts import cast
from ..basic.logic import select
from ..basic.shapes import shape
from ..basic.sources import as_indices, convert_to_tensor
from ..random.distributions import RANDOM_UNIFORM, seed_attributes


def dropout(
    x: Any,
    keep_prob: Any = None,
    noise_shape: Any = None,
    seed: int | None = None,
    name: str | None = None,
    rate: Any = None,
) -> Tensor:
    """Zero each element with probability `rate`, or `1 - keep_prob`, and scale up the rest to keep the mean.

    One choice is made for each element of `noise_shape`, which broadcasts to the shape of `x`. A size of None is
    that of `x`.
    """
    if (keep_prob is None) == (rate is None):
        raise ValueError("dropout needs either rate or keep_prob, and not both")
    with name_scope(name, "dropout", [x, keep_prob, rate]):
        x = convert_to_tensor(x)
        if not x.dtype.is_floating:
            raise ValueError(f"dropout scales its input, so it needs floats, but '{x.name}' is {x.dtype.name}")
        rate = 1 - keep_prob if rate is None else rate
        if isinstance(rate, Real) and not 0 <= float(rate) < 1:
            raise ValueError(f"dropout's rate (1 - keep_prob) must be in [0, 1), but is {rate}")
        if isinstance(rate, Real) and rate == 0:
            return convert_to_tensor(x)
        wide = at_least_float32(x.dtype)  # a half type would round the rate, and draw too few different numbers
        is_half = isinstance(rate, TensorLike) and rate.dtype is x.dtype
        rate = cast(rate, wide) if is_half else convert_to_tensor(rate, wide)
        if not rate.shape.is_compatible_with(()):
            raise ValueError(f"dropout's rate must be a scalar, but has shape {rate.shape}")
        if isinstance(noise_shape, list | tuple):
            noise_shape = [shape(x)[axis] if size is None else size for axis, size in enumerate(noise_shape)]
        sizes = shape(x) if noise_shape is None else as_indices(noise_shape)
        noise = RANDOM_UNIFORM.build(sizes, dtype=wide, **seed_attributes(seed))
        result = select(noise >= rate, cast(cast(x, wide) * (1 / (1 - rate)), x.dtype), 0)
        result.set_shape(x.shape)
        return result
