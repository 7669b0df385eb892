"""Arithmetic, logic, casts and activations."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

import tensor_stream as tf
from tensor_stream import Tensor

from ..converters import elementwise, on_values
from ..protos import dtype_of
from ..values import Layout, Value

UNARY: dict[str, Callable[[Tensor], Tensor]] = {
    "Abs": lambda x: x if x.dtype.is_unsigned else tf.abs(x),
    "Acos": tf.acos,
    "Acosh": tf.acosh,
    "Asin": tf.asin,
    "Asinh": tf.asinh,
    "Atan": tf.atan,
    "Atanh": tf.atanh,
    "Ceil": tf.ceil,
    "Cos": tf.cos,
    "Cosh": tf.cosh,
    "Erf": tf.erf,
    "Exp": tf.exp,
    "Expm1": tf.expm1,
    "Floor": tf.floor,
    "IsNaN": tf.is_nan,
    "Log1p": tf.log1p,
    "Neg": tf.negative,
    "Not": tf.logical_not,
    "Reciprocal": tf.reciprocal,
    "Relu": tf.nn.relu,
    "Round": tf.round,
    "Sigmoid": tf.sigmoid,
    "Sign": lambda x: tf.minimum(x, 1) if x.dtype.is_unsigned else tf.sign(x),
    "Sin": tf.sin,
    "Sinh": tf.sinh,
    "Softplus": tf.math.softplus,
    "Softsign": tf.math.softsign,
    "Sqrt": tf.sqrt,
    "Tan": tf.tan,
    "Tanh": tf.tanh,
}
BINARY: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "Add": tf.add,
    "And": tf.logical_and,
    "Div": lambda x, y: tf.truncatediv(x, y) if x.dtype.is_integer else x / y,
    "Equal": tf.equal,
    "Greater": tf.greater,
    "GreaterOrEqual": tf.greater_equal,
    "Less": tf.less,
    "LessOrEqual": tf.less_equal,
    "Mul": tf.multiply,
    "Or": tf.logical_or,
    "PRelu": lambda x, slope: tf.where_v2(x < 0, x * slope, x),
    "Sub": tf.subtract,
    "Xor": tf.logical_xor,
}
for op_type, function in (UNARY | BINARY).items():
    elementwise(op_type)(function)

elementwise("Sum")(lambda *terms: functools.reduce(tf.add, terms))
elementwise("Mean")(lambda *terms: functools.reduce(tf.add, terms) / len(terms))
elementwise("Max")(lambda *terms: functools.reduce(tf.maximum, terms))
elementwise("Min")(lambda *terms: functools.reduce(tf.minimum, terms))
elementwise("Where")(lambda condition, x, y: tf.where_v2(condition, x, y))
on_values("Identity")(lambda x: x)


@on_values("Pow")
def power(base: Value, exponent: Value) -> Value:
    """The two may differ in dtype."""
    layout = Layout.of(base, exponent)
    dtype = tf.float64 if base.dtype.is_integer and exponent.dtype.is_floating else base.dtype
    y = layout.tensor(exponent if exponent.array is None else Value(exponent.array.astype(dtype.numpy)))
    return layout.value(tf.cast(tf.pow(tf.cast(layout.tensor(base), dtype), tf.cast(y, dtype)), base.dtype))


@elementwise("Mod")
def mod(x: Tensor, y: Tensor, *, fmod: int) -> Any:
    if not fmod or x.dtype.is_unsigned:
        return tf.floormod(x, y)
    return tf.truncatemod(x, y) if x.dtype.is_integer else tf.sign(x) * tf.floormod(tf.abs(x), tf.abs(y))


@elementwise("Clip", since=11)
def clip(x: Tensor, min: Tensor | None = None, max: Tensor | None = None) -> Tensor:
    x = x if min is None else tf.maximum(x, min)
    return x if max is None else tf.minimum(x, max)


@on_values("Clip")
def clip_by_attributes(x: Value, *, min: float, max: float) -> Value:
    layout = Layout.of(x)
    return layout.value(tf.clip_by_value(layout.tensor(x), *np.clip([min, max], x.dtype.min, x.dtype.max).tolist()))


@elementwise("IsInf")
def is_inf(x: Tensor, *, detect_negative: int, detect_positive: int) -> Any:
    return tf.is_inf(x) & tf.where_v2(x > 0, bool(detect_positive), bool(detect_negative))


@elementwise("Cast")
def cast(x: Tensor, *, to: int, saturate: int = 1, round_mode: str = "up") -> Tensor:
    """`saturate` and `round_mode` apply only to floats of 8 bits."""
    return tf.cast(x, dtype_of(to))


@on_values("CastLike")
def cast_like(x: Value, like: Value, *, saturate: int = 1, round_mode: str = "up") -> Any:
    if x.array is not None:
        with np.errstate(over="ignore", invalid="ignore"):
            return x.array.astype(like.dtype.numpy)
    layout = Layout.of(x)
    return layout.value(tf.cast(layout.tensor(x), like.dtype))


@elementwise("LeakyRelu")
def leaky_relu(x: Tensor, *, alpha: float) -> Any:
    return tf.nn.leaky_relu(x, alpha)


@elementwise("Elu")
def elu(x: Tensor, *, alpha: float) -> Any:
    return tf.nn.elu(x) if alpha == 1 else tf.where_v2(x > 0, x, alpha * tf.nn.elu(x))


@elementwise("Selu")
def selu(x: Tensor, *, alpha: float, gamma: float) -> Any:
    return gamma * elu(x, alpha=alpha)


@elementwise("HardSigmoid")
def hard_sigmoid(x: Tensor, *, alpha: float, beta: float) -> Tensor:
    return tf.minimum(tf.maximum(alpha * x + beta, 0), 1)


@elementwise("ThresholdedRelu")
def thresholded_relu(x: Tensor, *, alpha: float) -> Any:
    return tf.where_v2(x > alpha, x, 0)


@elementwise("Gelu")
def gelu(x: Tensor, *, approximate: str) -> Any:
    return tf.nn.gelu(x, approximate == "tanh")
