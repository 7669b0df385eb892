"""Elementwise arithmetic."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

import tensor_stream as tf

from ...conversion import as_float, cast, convert_to_tensor, promote
from ...eager import call
from ...host import on_host
from ...tensor import Tensor
from .logic import isinf, isnan, where


def _binary(function: Callable[..., Any], of_bools: Any = None, at_least: Any = None) -> Callable[[Any, Any], Tensor]:
    def apply(x1: Any, x2: Any) -> Any:
        x1, x2 = promote(x1, x2, at_least=at_least or (None if of_bools else int))
        return call(of_bools if x1.kind == "b" else function, x1, x2)

    return apply


def _of_floats(function: Callable[..., Any]) -> Callable[[Any], Tensor]:
    return lambda x: call(function, as_float(x))


add, multiply = _binary(tf.add, tf.logical_or), _binary(tf.multiply, tf.logical_and)
maximum, minimum = _binary(tf.maximum, tf.logical_or), _binary(tf.minimum, tf.logical_and)
subtract, floor_divide, mod = _binary(tf.subtract, tf.logical_xor), _binary(tf.floor_div), _binary(tf.floormod)
divide = true_divide = _binary(tf.realdiv, at_least=float)
divide_no_nan, arctan2 = _binary(tf.math.divide_no_nan, at_least=float), _binary(tf.math.atan2, at_least=float)
exp, expm1, log, log1p, sqrt = map(_of_floats, (tf.exp, tf.math.expm1, tf.log, tf.log1p, tf.sqrt))
sin, cos, tan, arcsin, arccos, arctan = map(_of_floats, (tf.sin, tf.cos, tf.tan, tf.asin, tf.acos, tf.atan))
sinh, cosh, tanh = map(_of_floats, (tf.math.sinh, tf.math.cosh, tf.tanh))
arcsinh, arccosh, arctanh = map(_of_floats, (tf.math.asinh, tf.math.acosh, tf.math.atanh))
floor, ceil, reciprocal = map(_of_floats, (tf.floor, tf.ceil, tf.reciprocal))


def power(x1: Any, x2: Any) -> Any:
    x1, exponent = promote(x1, x2, at_least=int)
    if type(x2) in (int, float) and x2 in (2, 3):  # far cheaper than `pow`
        return square(x1) if x2 == 2 else square(x1) * x1
    return call(tf.pow, x1, exponent)


def square(x: Any) -> Any:
    return call(tf.square, *promote(x, at_least=int))


def negative(x: Any) -> Any:
    x = convert_to_tensor(x)
    return 0 - x if x.kind == "u" else call(tf.negative, x)


def absolute(x: Any) -> Any:
    x = convert_to_tensor(x)
    return x if x.kind in "bu" else call(tf.abs, x)


def sign(x: Any) -> Any:
    x = convert_to_tensor(x)
    return cast(cast(x, "bool"), x.dtype) if x.kind in "bu" else call(tf.sign, x)


def signbit(x: Any) -> Any:
    x = as_float(x)
    return (x < 0) | ((x == 0) & (1 / x < 0))


def clip(x: Any, x_min: Any, x_max: Any) -> Any:
    [x] = promote(x, at_least=int)
    x = x if x_min is None else maximum(x, x_min)
    return x if x_max is None else minimum(x, x_max)


def round(x: Any, decimals: int = 0) -> Any:
    x = convert_to_tensor(x)
    if x.kind != "f" and decimals >= 0:
        return x
    if decimals == 0:
        return call(tf.round, x)
    factor, wide = 10.0 ** math.fabs(decimals), promote(x, at_least="float32")[0]
    return cast(round(wide * factor) / factor if decimals > 0 else round(wide / factor) * factor, x.dtype)


def trunc(x: Any) -> Any:
    x = convert_to_tensor(x)
    return where(x < 0, ceil(x), floor(x)) if x.kind == "f" else x


def log2(x: Any) -> Any:
    return log(x) / math.log(2)


def log10(x: Any) -> Any:
    return log(x) / math.log(10)


def logaddexp(x1: Any, x2: Any) -> Any:
    x1, x2 = promote(x1, x2, at_least=float)
    is_first = x1 > x2
    high, low = where(is_first, x1, x2), where(is_first, x2, x1)
    return high + log1p(exp(where(isinf(high) & ~isnan(low), -math.inf, low - high)))


def logaddexp2(x1: Any, x2: Any) -> Any:
    x1, x2 = promote(x1, x2, at_least=float)
    return logaddexp(x1 * math.log(2), x2 * math.log(2)) / math.log(2)


def ldexp(x1: Any, x2: Any) -> Any:
    if (x2 := convert_to_tensor(x2)).kind not in "iub":
        raise TypeError(f"ldexp exponent must be an integer type. Received: x2 dtype={x2.dtype}")
    x1, x2 = promote(x1, x2, at_least=float)
    return x1 * power(2.0, x2)


def heaviside(x1: Any, x2: Any) -> Any:
    x1, x2 = promote(x1, x2, at_least=float)
    return where(x1 == 0, x2, maximum(sign(x1), 0))


def lcm(x1: Any, x2: Any) -> Any:
    x1, x2 = promote(x1, x2)
    return absolute(x1 // maximum(gcd(x1, x2), 1) * x2)


def _of_numpy(function: Callable[..., Any], x1: Tensor, x2: Tensor) -> Tensor:
    return on_host(lambda *xs: [function(*xs)], [x1, x2], [(x1.dtype, (x1 == x2).shape)])[0]


def gcd(x1: Any, x2: Any) -> Tensor:
    return _of_numpy(np.gcd, *promote(x1, x2))


def nextafter(x1: Any, x2: Any) -> Tensor:
    return _of_numpy(np.nextafter, *promote(x1, x2, at_least=float))


def real(x: Any) -> Tensor:
    return convert_to_tensor(x)


def imag(x: Any) -> Any:
    x = convert_to_tensor(x)
    return call(tf.zeros_like, x)


abs = absolute
conj = conjugate = real
