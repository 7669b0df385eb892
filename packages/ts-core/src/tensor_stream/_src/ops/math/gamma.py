"""The logarithm of the gamma function, and its derivatives."""

import math
from typing import Any

import numpy as np

from ...graph import dtypes
from ...ir.file_form import Unshared
from ...ir.nodes import Value
from ...ir.op_def import OpDef
from ..basic.arithmetic import ABS, LOG, LOG1P, ROUND, horner
from ..basic.casts import widened
from ..basic.elementwise import unary
from ..basic.logic import EQUAL, SELECT
from .trigonometry import SIN, TAN

_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510)  # B2, B4...
_LARGE = 10  # from here on, the asymptotic series are as accurate as float64

# The derivative of this order of the digamma function.
_DIGAMMA_GRAD = OpDef("DigammaGrad", dtypes=dtypes.FLOATS, file_form=Unshared.PLACEHOLDER)
_DIGAMMA_GRAD.gradient(lambda op, grad: grad * _DIGAMMA_GRAD.build(op.inputs[0], order=op.get_attr("order") + 1))

DIGAMMA, digamma = unary(
    "Digamma", "digamma", "The derivative of `lgamma`.", lambda x, y, g: g * _DIGAMMA_GRAD.build(x, order=1)
)
LGAMMA, lgamma = unary("Lgamma", "lgamma", "`log(abs(gamma(x)))`.", lambda x, y, g: g * digamma(x))


def _zeta(power: int, x: Any) -> Any:
    """The sum of `(x + k) ** -power` over all k from 0, by Euler and Maclaurin. For the power 1, `-digamma(x)`."""
    far = x + _LARGE
    integral = -LOG(far) if power == 1 else (1 / far) ** (power - 1) / (power - 1)
    terms = (b * math.perm(power + 2 * k, 2 * k + 1) / math.factorial(2 * k + 2) for k, b in enumerate(_BERNOULLI))
    total = 0.5 + sum(term * (1 / far) ** (2 * k + 1) for k, term in enumerate(terms))
    return sum(((1 / (x + k)) ** power for k in reversed(range(_LARGE))), integral + total * (1 / far) ** power)


def _polygamma(x: Value, order: int) -> Value:
    """Below zero by reflection, which brings in a derivative of the cotangent: a polynomial in the cotangent."""
    positive = -math.factorial(order) * _zeta(order + 1, SELECT(x < 0, 1 - x, ABS(x)))
    polynomial = np.array([math.pi, 0])
    for _ in range(order):
        polynomial = np.polymul(np.polyder(polynomial), [-math.pi, 0, -math.pi])
    reflected = positive - horner(polynomial.tolist(), 1 / TAN(math.pi * (x - ROUND(x))))
    return SELECT(x < 0, reflected, (-1) ** order * positive)


def _is_pole(x: Value) -> Value:
    """Whether `x` is a negative integer. Zero is a pole too, but the formulas already give infinity there."""
    return (x < 0) & EQUAL(x, ROUND(x))


_DIGAMMA_GRAD.decomposition(widened(_polygamma))
DIGAMMA.decomposition(widened(lambda x: SELECT(_is_pole(x), x.like(np.nan), _polygamma(x, 0))))


def _lgamma_series(x: Value) -> Value:
    """lgamma for small `x`: a Taylor series around 2, from which the recurrence leads up or down."""
    whole = ROUND(x)
    rest, powers = x - whole, range(28 if x.dtype is dtypes.float64 else 12, 1, -1)
    series = rest * horner([*((-1) ** k * _zeta(k, 2.0) / k for k in powers), 1 - np.euler_gamma], rest)
    rising = math.prod(SELECT(whole > k, rest + k, x.like(1)) for k in range(2, _LARGE))
    falling = LOG1P(rest) + SELECT(whole < 1, LOG(x), x.like(0))
    return series + SELECT(whole < 2, -falling, LOG(x.like(rising)))


def _stirling(x: Value) -> Value:
    terms = [b / ((2 * k + 2) * (2 * k + 1)) for k, b in enumerate(_BERNOULLI)]
    return (x - 0.5) * (LOG(x) - 1) + (math.log(2 * math.pi) - 1) / 2 + horner(terms[::-1], 1 / (x * x)) / x


@LGAMMA.decomposition
@widened
def _decompose_lgamma(x: Value) -> Value:
    size = ABS(x)
    positive = SELECT(size < _LARGE, _lgamma_series(size), _stirling(size))
    reflected = -LOG(ABS(SIN(math.pi * (x - ROUND(x)))) / math.pi) - LOG(size) - positive
    is_infinite = EQUAL(x, x.like(np.inf)) | _is_pole(x)
    return SELECT(is_infinite, x.like(np.inf), SELECT(x < 0, reflected, positive))
