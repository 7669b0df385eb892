"""Segments, top-k and special functions. The Fourier transforms belong here too, as Keras sees it."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

import tensor_stream as tf

from ..conversion import as_float, as_size, cast, convert_to_tensor, promote, unsupported, widened
from ..eager import call
from ..tensor import Tensor
from . import numpy as knp
from .control_flow import while_loop
from .fourier import *

# M. Giles, "Approximating the erfinv function": polynomials in -log(1 - x * x), highest power first.
_ERFINV_CENTRE = (
    *(2.81022636e-08, 3.43273939e-07, -3.5233877e-06, -4.39150654e-06, 0.00021858087),
    *(-0.00125372503, -0.00417768164, 0.246640727, 1.50140941),
)
_ERFINV_TAILS = (
    *(-0.000200214257, 0.000100950558, 0.00134934322, -0.00367342844, 0.00573950773),
    *(-0.0076224613, 0.00943887047, 1.00167406, 2.83297682),
)


def _of_floats(function: Callable[..., Any]) -> Callable[[Any], Tensor]:
    return lambda x: call(function, as_float(x))


rsqrt, erf, erfc, lgamma = map(_of_floats, (tf.rsqrt, tf.math.erf, tf.math.erfc, tf.math.lgamma))


def _build_erfinv(x: tf.Tensor) -> tf.Tensor:
    def horner(coefficients: tuple[float, ...], at: tf.Tensor) -> Any:
        return functools.reduce(lambda total, coefficient: total * at + coefficient, coefficients)  # type: ignore[arg-type, return-value]

    w = -tf.log((1 - x) * (1 + x))
    ratio = tf.where(w < 5, horner(_ERFINV_CENTRE, w - 2.5), horner(_ERFINV_TAILS, tf.sqrt(tf.maximum(w, 5)) - 3))
    return x * tf.where(tf.math.is_inf(w), w, ratio)


def erfinv(x: Any, on_host: bool = False) -> Tensor:
    return cast(call(_build_erfinv, widened(x), on_host=on_host), as_float(x).dtype)


def gammainc(x1: Any, x2: Any) -> Any:
    """By its power series, except far into the upper tail, where it is 1."""
    x1, x2 = promote(x1, x2, at_least=float)
    a, x = cast(x1, "float64"), cast(x2, "float64")
    is_one = x > a + 10 * knp.sqrt(a) + 40
    x = knp.where(is_one, 1, x)
    first = knp.exp(a * knp.log(x) - x - lgamma(a + 1))
    *_, total = while_loop(
        lambda divisor, term, total: knp.any(term > total * 1e-16),
        lambda divisor, term, total: (divisor + 1, term * x / divisor, total + term * x / divisor),
        (a + 1, first, first),
    )
    return cast(knp.where(is_one, 1, total), x1.dtype)


def logsumexp(x: Any, axis: Any = None, keepdims: bool = False) -> Tensor:
    x = as_float(x)
    return cast(call(tf.math.reduce_logsumexp, widened(x), knp.axes_of(x, axis), keepdims=keepdims), x.dtype)


def logdet(x: Any) -> Any:
    return call(tf.linalg.slogdet, as_float(x), exact=True)[1]


def cdist(x: Any, y: Any) -> Tensor:
    x, y = promote(x, y, at_least=float)
    if x.ndim < 2 or y.ndim < 2:
        raise ValueError(f"`cdist` inputs must have rank >= 2, but have the shapes {x.shape} and {y.shape}")
    if x.shape[-1] != y.shape[-1]:
        raise ValueError(f"Last dimension of inputs to `cdist` must match, but the shapes are {x.shape} and {y.shape}")
    return knp.sqrt(knp.sum((x[..., None, :] - y[..., None, :, :]) ** 2, -1))


def top_k(x: Any, k: Any, sorted: bool = True, is_stable: bool = True) -> tuple[Tensor, ...]:
    return tuple(call(tf.nn.top_k, convert_to_tensor(x), as_size(k)))


def in_top_k(targets: Any, predictions: Any, k: Any) -> Any:
    predictions = convert_to_tensor(predictions)
    own = knp.take_along_axis(predictions, knp.expand_dims(targets, -1), -1)
    return (knp.sum(predictions > own, -1) < k) & ~knp.isnan(own[..., 0])


def _segments(segment_ids: Any, num_segments: Any) -> tuple[Tensor, Any]:
    """The ids, with -1 for those to skip, and the number of segments."""
    ids = cast(segment_ids, "int32")
    count = as_size(knp.max(ids) + 1 if num_segments is None else num_segments)
    return knp.where(ids < count, ids, -1), count


def segment_sum(data: Any, segment_ids: Any, num_segments: Any = None, sorted: bool = False) -> Any:
    return call(tf.unsorted_segment_sum, *promote(data, at_least=int), *_segments(segment_ids, num_segments))


def _segment_extreme(function: Callable[..., Any], of_nothing: float) -> Callable[..., Any]:
    def reduce(data: Any, segment_ids: Any, num_segments: Any = None, sorted: bool = False) -> Any:
        ids, count = _segments(segment_ids, num_segments)
        extremes = call(function, *promote(data, at_least=int), ids, count)
        if extremes.kind != "f":
            return extremes
        is_empty = knp.expand_dims(segment_sum(knp.ones_like(ids), ids, count) == 0, range(1, extremes.ndim))
        return knp.where(is_empty, of_nothing, extremes)

    return reduce


segment_max = _segment_extreme(tf.math.unsorted_segment_max, -np.inf)
segment_min = _segment_extreme(tf.math.unsorted_segment_min, np.inf)


def segment_prod(data: Any, segment_ids: Any, num_segments: Any = None, sorted: bool = False) -> Tensor:
    data, (ids, count) = convert_to_tensor(data), _segments(segment_ids, num_segments)
    is_member = knp.expand_dims(knp.arange(count)[:, None] == ids, range(2, data.ndim + 1))
    return knp.prod(knp.where(is_member, data, 1), 1, dtype=data.dtype)


def _get_complex_tensor_from_tuple(x: Any) -> Any:
    raise unsupported("complex numbers")
