"""Activation functions."""

from collections.abc import Callable
from typing import Any

from keras.src.backend.common.backend_utils import canonicalize_axis

import tensor_stream as tf

from ...conversion import as_float, cast, convert_to_tensor, shape, widened
from ...eager import call
from ...tensor import Tensor
from .. import numpy as knp
from ..math import logsumexp


def _activation(function: Callable[..., Any]) -> Callable[[Any], Tensor]:
    return lambda x: call(function, as_float(x))


sigmoid, log_sigmoid, tanh = map(_activation, (tf.sigmoid, tf.math.log_sigmoid, tf.tanh))
softplus, softsign, selu, relu6 = map(_activation, (tf.nn.softplus, tf.nn.softsign, tf.nn.selu, tf.nn.relu6))


def relu(x: Any) -> Any:
    x = convert_to_tensor(x)
    return call(tf.nn.relu, x) if x.kind == "f" else knp.maximum(x, 0)


def leaky_relu(x: Any, negative_slope: Any = 0.2) -> Any:
    x = as_float(x)
    return knp.where(x >= 0, x, x * negative_slope)


def elu(x: Any, alpha: float = 1.0) -> Any:
    x = as_float(x)
    result = call(tf.nn.elu, x)
    return result if alpha == 1 else knp.where(x > 0, x, alpha * result)


def celu(x: Any, alpha: float = 1.0) -> Any:
    x = as_float(x)
    return knp.where(x > 0, x, alpha * knp.expm1(knp.minimum(x, 0) / alpha))


def silu(x: Any) -> Tensor:
    tensor = as_float(x)
    return sigmoid(tensor) * tensor


def gelu(x: Any, approximate: bool = True) -> Any:
    return call(tf.nn.gelu, as_float(x), approximate)


def glu(x: Any, axis: int = -1) -> Any:
    x = as_float(x)
    if x.shape[canonicalize_axis(axis, x.ndim)] % 2:
        raise ValueError(f"axis size must be divisible by 2. Received: x.shape={x.shape} with axis={axis}")
    values, gates = knp.split(x, 2, axis)
    return values * sigmoid(gates)


def hard_sigmoid(x: Any) -> Tensor:
    return relu6(as_float(x) + 3) / 6


def hard_silu(x: Any) -> Tensor:
    return hard_sigmoid(x) * as_float(x)


def hard_tanh(x: Any) -> Any:
    return knp.clip(as_float(x), -1, 1)


def sparse_sigmoid(x: Any) -> Any:
    return (hard_tanh(x) + 1) / 2


def sparse_plus(x: Any) -> Any:
    x = as_float(x)
    return knp.where(x >= 1, x, (hard_tanh(x) + 1) ** 2 / 4)


def tanh_shrink(x: Any) -> Tensor:
    return as_float(x) - tanh(x)


def hard_shrink(x: Any, threshold: float = 0.5) -> Any:
    x = as_float(x)
    return knp.where(abs(x) > threshold, x, 0)


def soft_shrink(x: Any, threshold: float = 0.5) -> Any:
    x = as_float(x)
    return x - knp.clip(x, -threshold, threshold)


def threshold(x: Any, threshold: float, default_value: float) -> Any:
    x = convert_to_tensor(x)
    return knp.where(x > threshold, x, default_value)


def log_softmax(x: Any, axis: Any = -1) -> Tensor:
    x = as_float(x)
    if isinstance(axis, int):
        return cast(call(tf.nn.log_softmax, widened(x), axis), x.dtype)
    return cast(widened(x) - logsumexp(widened(x), axis, keepdims=True), x.dtype)


def softmax(x: Any, axis: Any = -1) -> Tensor:
    x = as_float(x)
    return cast(
        call(tf.nn.softmax, widened(x), axis) if isinstance(axis, int) else knp.exp(log_softmax(x, axis)), x.dtype
    )


def sparsemax(x: Any, axis: int = -1) -> Tensor:
    """The threshold that leaves a sum of 1 is the greatest of those that the top 1, 2, ... elements would need."""
    x = knp.moveaxis(as_float(x), axis, -1)
    thresholds = (knp.cumsum(-knp.sort(-x), -1) - 1) / knp.arange(1, shape(x)[-1] + 1)
    return knp.moveaxis(relu(x - knp.max(thresholds, -1, keepdims=True)), -1, axis)
