"""Moments, and batch and layer normalization.

Keras asks for a batch's moments, and then normalizes by them. Within a step the pair becomes the fused op, whose
gradient takes fewer passes over the batch.
"""

from typing import Any

import tensor_stream as tf

from ...conversion import as_float, cast, shape, widened
from ...eager import call
from ...tensor import Tensor
from ...tracing import trace_of
from .. import numpy as knp
from ..math import rsqrt

_LEAST_FUSED_EPSILON = 1.001e-5  # the fused op raises a smaller one to this


def _as_images(x: Tensor) -> Tensor:
    return x if x.ndim == 4 else knp.reshape(x, [-1, 1, 1, x.shape[-1]])


def _build_channel_moments(images: tf.Tensor) -> Any:
    """The fused op's own, so that they are computed once. It gives them no gradient, so here is one."""

    def forward(x: tf.Tensor) -> Any:
        ones = tf.ones([x.shape[-1]], x.dtype)
        mean, variance = tf.nn.fused_batch_norm(x, ones, ones)[0].op.outputs[3:5]
        count = tf.cast(tf.size(x) // tf.size(ones), x.dtype)
        return [mean, variance], lambda of_mean, of_variance: (of_mean + 2 * of_variance * (x - mean)) / count

    return tf.custom_gradient(forward)(images)


def moments(x: Any, axes: Any, keepdims: bool = False, synchronized: bool = False) -> tuple[Tensor, Tensor]:
    x = as_float(x)
    is_per_channel = x.ndim > 1 and sorted(knp.axes_of(x, axes)) == list(range(x.ndim - 1)) and x.shape[-1] is not None
    if is_per_channel and not keepdims and x.dtype.itemsize > 2 and trace_of([x]):
        mean, variance = call(_build_channel_moments, _as_images(x))
        mean.moments_of = x, variance
        return mean, variance
    largest = float(tf.as_dtype(x.dtype).max)
    mean, variance = knp.mean(widened(x), axes, keepdims), knp.var(widened(x), axes, keepdims)
    return cast(mean, x.dtype), cast(knp.minimum(variance, largest) if x.dtype == "float16" else variance, x.dtype)


def batch_normalization(
    x: Any, mean: Any, variance: Any, axis: int, offset: Any = None, scale: Any = None, epsilon: float = 1e-3
) -> Any:
    x = as_float(x)
    source, own_variance = getattr(mean, "moments_of", [None, None])
    is_own = source is x and own_variance is variance
    if is_own and axis % x.ndim == x.ndim - 1 and epsilon >= _LEAST_FUSED_EPSILON:
        scale = knp.ones_like(mean) if scale is None else cast(scale, x.dtype)
        offset = knp.zeros_like(mean) if offset is None else cast(offset, x.dtype)
        return knp.reshape(call(tf.nn.fused_batch_norm, _as_images(x), scale, offset, epsilon=epsilon)[0], shape(x))

    def spread(vector: Any) -> Tensor:
        return knp.reshape(vector, [-1] + [1] * (x.ndim - 1 - axis % x.ndim))

    factor = rsqrt(knp.add(variance, epsilon))
    y = (x - spread(mean)) * spread(factor if scale is None else factor * scale)
    return y if offset is None else y + spread(offset)


def layer_normalization(x: Any, gamma: Any = None, beta: Any = None, axis: Any = -1, epsilon: float = 1e-7) -> Any:
    """`gamma` and `beta` have the sizes of the normalized axes alone, or the rank of `x`."""
    x = as_float(x)
    axes = sorted(knp.axes_of(x, axis))

    def spread(weights: Any) -> Tensor:
        tensor = cast(weights, x.dtype)
        if tensor.ndim == x.ndim or axes == [x.ndim - 1]:
            return tensor
        return knp.reshape(tensor, [size if at in axes else 1 for at, size in enumerate(shape(x))])

    return call(tf.nn.layer_norm, x, *(each if each is None else spread(each) for each in (gamma, beta)), axes, epsilon)
