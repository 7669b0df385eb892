"""Means and variances, and normalising by them."""

from typing import Any

from ...graph import dtypes
from ...graph.scopes import name_scope
from ...graph.tensor import Tensor
from ..basic.arithmetic import add, maximum, rsqrt, square
from ..basic.casts import cast
from ..basic.control import stop_gradient
from ..basic.filling import zeros_like
from ..basic.reductions import reduce_mean, reduce_sum
from ..basic.shape_rules import either
from ..basic.sources import as_operands, convert_to_tensor
from ..math.nonfinite import div_no_nan


def widen_half(x: Tensor) -> Tensor:
    """float16 has too small a range for sums of squares, and bfloat16 too few digits."""
    return cast(x, dtypes.at_least_float32(x.dtype))


def moments(
    x: Any,
    axes: Any,
    shift: Any = None,
    name: str | None = None,
    keep_dims: bool | None = None,
    keepdims: bool | None = None,
) -> tuple[Tensor, Tensor]:
    """The mean and the variance along `axes`. The result is accurate without a `shift`, so that has no effect."""
    keep = either(keep_dims=keep_dims, keepdims=keepdims)
    with name_scope(name, "moments", [x, axes]):
        x = convert_to_tensor(x)
        wide = widen_half(x)
        mean = reduce_mean(wide, axes, keepdims=True, name="mean")
        # The variance is the same about any centre, so no gradient needs to flow through the mean.
        offsets = wide - stop_gradient(mean)
        squared, drift = reduce_mean(square(offsets), axes, True), reduce_mean(offsets, axes, True)
        variance = maximum(squared - square(drift), 0, "variance")
        if not keep:  # under TensorFlow's names, which moving averages carry into checkpoints
            mean, variance = (reduce_sum(each, axes, name="Squeeze") for each in (mean, variance))
        return cast(mean, x.dtype), cast(variance, x.dtype)


def weighted_moments(
    x: Any,
    axes: Any,
    frequency_weights: Any,
    name: str | None = None,
    keep_dims: bool | None = None,
    keepdims: bool | None = None,
) -> tuple[Tensor, Tensor]:
    """`moments`, where each element counts as often as `frequency_weights`, which broadcast to it, say."""
    keep = either(keep_dims=keep_dims, keepdims=keepdims)
    with name_scope(name, "weighted_moments", [x, axes, frequency_weights]):
        x = convert_to_tensor(x)
        wide = widen_half(x)
        weights = cast(frequency_weights, wide.dtype) + zeros_like(wide)
        shares = div_no_nan(weights, reduce_sum(weights, axes, True))
        variance = reduce_sum(shares * square(wide - reduce_sum(shares * wide, axes, True)), axes, keep)
        return cast(reduce_sum(shares * wide, axes, keep), x.dtype), cast(variance, x.dtype)


def batch_normalization(
    x: Any, mean: Any, variance: Any, offset: Any, scale: Any, variance_epsilon: Any, name: str | None = None
) -> Tensor:
    """`scale * (x - mean) / sqrt(variance + variance_epsilon) + offset`. `offset` and `scale` may be None."""
    with name_scope(name, "batchnorm", [x, mean, variance, offset, scale]):
        x = convert_to_tensor(x)
        variance = as_operands(variance, x)[0]
        factor = rsqrt(variance + variance_epsilon)
        factor = factor if scale is None else factor * scale
        shift = -(factor * mean) if offset is None else offset - factor * mean
        return add(x * cast(factor, x.dtype), cast(shift, x.dtype), "add")


def batch_norm_with_global_normalization(
    t: Any,
    m: Any,
    v: Any,
    beta: Any,
    gamma: Any,
    variance_epsilon: Any,
    scale_after_normalization: bool,
    name: str | None = None,
) -> Tensor:
    """The old spelling of `batch_normalization`, which uses `gamma` only if `scale_after_normalization`."""
    return batch_normalization(t, m, v, beta, gamma if scale_after_normalization else None, variance_epsilon, name)
