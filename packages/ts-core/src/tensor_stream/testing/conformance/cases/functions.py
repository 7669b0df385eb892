"""Elementwise composites, through their public functions."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import tensor_stream as tf

from ....backend import Array, dtypes
from ..case import FUNCTION, SUM, Case
from ..inputs import FLOATS, NETWORK_FLOATS, between, ordinary, pairs, varied

Function = Callable[..., Any]


def _elu(x: Array, alpha: float = 1) -> Array:
    return np.where(x < 0, alpha * np.expm1(x), x)


ACTIVATIONS: dict[str, tuple[Function, Function]] = {
    "Relu": (tf.nn.relu, lambda x: np.maximum(x, 0)),
    "Relu6": (tf.nn.relu6, lambda x: np.clip(x, 0, 6)),
    "Sigmoid": (tf.sigmoid, lambda x: 1 / (1 + np.exp(-x))),
    "Elu": (tf.nn.elu, _elu),
    "Selu": (tf.nn.selu, lambda x: 1.0507009873554805 * _elu(x, 1.6732632423543772)),
    "LeakyRelu": (lambda x: tf.nn.leaky_relu(x, 0.3), lambda x: np.maximum(x, 0.3 * x)),
    "Softplus": (tf.nn.softplus, lambda x: np.logaddexp(x, 0)),
    "Softsign": (tf.nn.softsign, lambda x: x / (1 + abs(x))),
}

UNARY: dict[str, tuple[Function, Function]] = ACTIVATIONS | {
    "Ceil": (tf.ceil, np.ceil),
    "Square": (tf.square, np.square),
    "Rsqrt": (tf.rsqrt, lambda x: 1 / np.sqrt(x)),
    "Reciprocal": (tf.reciprocal, np.reciprocal),
    "Expm1": (tf.expm1, np.expm1),
    "Sinh": (tf.sinh, np.sinh),
    "Cosh": (tf.cosh, np.cosh),
    "Asinh": (tf.asinh, np.arcsinh),
    "Acosh": (tf.acosh, np.arccosh),
    "Atanh": (tf.atanh, np.arctanh),
    "Erf": (tf.erf, np.vectorize(math.erf)),
    "Erfc": (tf.erfc, np.vectorize(math.erfc)),
    "IsNan": (tf.is_nan, np.isnan),
    "IsInf": (tf.is_inf, np.isinf),
    "IsFinite": (tf.is_finite, np.isfinite),
}

BINARY: dict[str, tuple[Function, Function]] = {
    "SquaredDifference": (tf.squared_difference, lambda x, y: (x - y) ** 2),
    "Atan2": (tf.atan2, np.arctan2),
    "DivNoNan": (tf.div_no_nan, lambda x, y: np.where(y == 0, 0, x / y)),
    "MulNoNan": (tf.math.multiply_no_nan, lambda x, y: np.where(y == 0, 0, x * y)),
    "Xdivy": (tf.math.xdivy, lambda x, y: np.where(x == 0, 0, x / y)),
    "Xlogy": (tf.math.xlogy, lambda x, y: np.where(x == 0, 0, x * np.log(y))),
}


def cases() -> Iterator[Case]:
    for op_type, (build, formula) in UNARY.items():
        for dtype in FLOATS if op_type in ("Relu", "Sigmoid") else NETWORK_FLOATS:
            yield Case(op_type, dtype, build, formula, [varied(dtype, 3, 32)], FUNCTION)
    for op_type, (build, formula) in BINARY.items():
        for dtype in NETWORK_FLOATS:
            yield Case(op_type, dtype, build, formula, pairs(dtype), FUNCTION)
    yield Case("Relu", dtypes.int32, *ACTIVATIONS["Relu"], [ordinary(dtypes.int32, 3, 32)])
    positive = between(0.1, 9, dtypes.float32, 32)
    yield Case("Lgamma", dtypes.float32, tf.lgamma, np.vectorize(math.lgamma), [positive], SUM)
    yield Case("LogicalXor", dtypes.bool_, tf.logical_xor, np.logical_xor, pairs(dtypes.bool_))
