"""Initializers and regularizers."""

from collections.abc import Callable, Iterable
from numbers import Integral, Real
from typing import Any

from .... import initializers
from ....graph import dtypes
from ....graph.graph import GraphKeys
from ....graph.scopes import get_collection, name_scope
from ....graph.tensor import Tensor
from ....ops.basic.arithmetic import absolute, add_n, multiply
from ....ops.basic.reductions import reduce_sum
from ....ops.basic.sources import constant
from ....ops.math.norms import l2_loss

_Regularizer = Callable[[Any], Tensor | None]

# Truncating narrows a distribution, and these initializers make up for that only roughly, with a factor of 1.3.
_TRUNCATED_VARIANCE = 1.3 * initializers._TRUNCATED_DEVIATION**2


def variance_scaling_initializer(
    factor: float = 2.0,
    mode: str = "FAN_IN",
    uniform: bool = False,
    seed: int | None = None,
    dtype: Any = dtypes.float32,
) -> initializers.Initializer:
    """Uniform or truncated normal numbers of variance `factor / n`. `mode` is "FAN_IN", "FAN_OUT" or "FAN_AVG"."""
    scale, distribution = (factor, "uniform") if uniform else (factor * _TRUNCATED_VARIANCE, "truncated_normal")
    return initializers.variance_scaling_initializer(scale, mode.lower(), distribution, seed, dtype)


def xavier_initializer(
    uniform: bool = True, seed: int | None = None, dtype: Any = dtypes.float32
) -> initializers.Initializer:
    """Glorot's initializer: uniform or truncated normal numbers of variance `2 / (fan_in + fan_out)`."""
    return variance_scaling_initializer(1.0, "FAN_AVG", uniform, seed, dtype)


def _regularizer(penalty: Callable[[Any], Tensor], scale: Any, scope: str) -> _Regularizer:
    if isinstance(scale, Integral) or (isinstance(scale, Real) and scale < 0):
        raise ValueError(f"a regularizer's scale must be a float that is not negative, but is {scale!r}")

    def regularizer(weights: Any) -> Tensor | None:
        if isinstance(scale, Real) and scale == 0:
            return None
        with name_scope(scope, values=[weights]) as name:
            return multiply(scale, penalty(weights), name)

    return regularizer


def l1_regularizer(scale: Any, scope: str | None = None) -> _Regularizer:
    """A function that gives `scale * sum(abs(weights))`, or None if the scale is zero."""
    return _regularizer(lambda weights: reduce_sum(absolute(weights)), scale, scope or "l1_regularizer")


def l2_regularizer(scale: Any, scope: str | None = None) -> _Regularizer:
    """A function that gives `scale * sum(weights ** 2) / 2`, or None if the scale is zero."""
    return _regularizer(l2_loss, scale, scope or "l2_regularizer")


def l1_l2_regularizer(scale_l1: Any = 1.0, scale_l2: Any = 1.0, scope: str | None = None) -> _Regularizer:
    """The sum of `l1_regularizer` and `l2_regularizer`."""
    return sum_regularizer([l1_regularizer(scale_l1, scope), l2_regularizer(scale_l2, scope)])


def sum_regularizer(regularizer_list: Iterable[_Regularizer | None], scope: str | None = None) -> _Regularizer:
    """A function that adds up what several regularizers give."""
    parts = [part for part in regularizer_list if part is not None]

    def regularizer(weights: Any) -> Tensor | None:
        penalties = [penalty for part in parts if (penalty := part(weights)) is not None]
        return add_n(penalties) if penalties else None

    return regularizer


def apply_regularization(regularizer: _Regularizer, weights_list: Iterable[Any] | None = None) -> Tensor:
    """The total penalty on some weights, by default the WEIGHTS collection. It joins the regularization losses."""
    weights = list(weights_list or get_collection(GraphKeys.WEIGHTS))
    if not weights:
        raise ValueError("there are no weights to regularize")
    with name_scope("get_regularization_penalty", values=weights) as scope:
        penalties = [penalty for penalty in map(regularizer, weights) if penalty is not None]
        if any(penalty.shape.ndims for penalty in penalties):
            raise ValueError(f"a regularizer must give a scalar, but gave {penalties}")
        total = add_n(penalties or [constant(0.0)], name=scope)
    total.graph.add_to_collection(GraphKeys.REGULARIZATION_LOSSES, total)
    return total
