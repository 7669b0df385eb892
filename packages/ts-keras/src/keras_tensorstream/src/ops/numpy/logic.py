"""Comparisons, boolean operators and selection."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import tensor_stream as tf

from ...conversion import as_float, cast, convert_to_tensor, promote
from ...eager import call
from ...tensor import Tensor


def _comparison(function: Callable[..., Any], at_least: Any = int) -> Callable[[Any, Any], Tensor]:
    return lambda x1, x2: call(function, *promote(x1, x2, at_least=at_least))


def _connective(function: Callable[..., Any]) -> Callable[..., Tensor]:
    return lambda *xs: call(function, *(cast(x, "bool") for x in xs))


def _float_test(function: Callable[..., Any]) -> Callable[[Any], Tensor]:
    return lambda x: call(function, as_float(x))


equal, not_equal = _comparison(tf.equal, None), _comparison(tf.not_equal, None)
less, less_equal = _comparison(tf.less), _comparison(tf.less_equal)
greater, greater_equal = _comparison(tf.greater), _comparison(tf.greater_equal)
logical_and, logical_or = _connective(tf.logical_and), _connective(tf.logical_or)
logical_xor, logical_not = _connective(tf.logical_xor), _connective(tf.logical_not)
isnan, isinf, isfinite = map(_float_test, (tf.math.is_nan, tf.math.is_inf, tf.math.is_finite))


def isposinf(x: Any) -> Tensor:
    return equal(as_float(x), float("inf"))


def isneginf(x: Any) -> Tensor:
    return equal(as_float(x), float("-inf"))


def isreal(x: Any) -> Tensor:
    return logical_or(x, True)


def isclose(x1: Any, x2: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> Tensor:
    x1, x2 = promote(x1, x2, at_least=float)
    is_close = (x1 == x2) | (isfinite(x2) & (abs(x1 - x2) <= atol + rtol * abs(x2)))
    return logical_or(is_close, isnan(x1) & isnan(x2) if equal_nan else False)


def where(condition: Any, x1: Any = None, x2: Any = None) -> Any:
    if x1 is None and x2 is None:
        return nonzero(condition)
    return call(tf.where_v2, cast(condition, "bool"), *promote(x1, x2))


def nonzero(x: Any) -> tuple[Tensor, ...]:
    x = cast(x, "bool")
    x = x if x.ndim else x[None]
    positions = cast(call(tf.where, x), "int32")
    return tuple(positions[:, axis] for axis in range(x.ndim))


def select(condlist: Sequence[Any], choicelist: Sequence[Any], default: Any = 0) -> Any:
    cases = list(zip(condlist, choicelist, strict=True))
    return functools.reduce(lambda rest, case: where(case[0], case[1], rest), reversed(cases), default)


def nan_to_num(x: Any, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None) -> Any:
    x = convert_to_tensor(x)
    if x.kind != "f":
        return x
    largest = tf.as_dtype(x.dtype).max
    fills = nan, largest if posinf is None else posinf, -largest if neginf is None else neginf
    return select([isnan(x), isposinf(x), isneginf(x)], [cast(fill, x.dtype) for fill in fills], x)
