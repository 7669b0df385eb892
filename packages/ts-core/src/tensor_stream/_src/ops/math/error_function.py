"""The error function and its complement."""

import functools
import math
import operator

from ...graph import dtypes
from ...graph.tensor import Tensor
from ...ir.nodes import Value
from ..basic.arithmetic import ABS, EXP, FLOOR, MINIMUM, SIGN, exp, horner
from ..basic.casts import widened
from ..basic.elementwise import unary
from ..basic.logic import SELECT

_SLOPE_AT_ZERO = 2 / math.sqrt(math.pi)
_SMALL, _VANISHING = 0.5, 28.0  # the series serves below the first; above the second, erfc is 0 even in float64


def _gradient(x: Tensor, y: Tensor, grad: Tensor) -> Tensor:
    return grad * _SLOPE_AT_ZERO * exp(-x * x)


ERF, erf = unary("Erf", "erf", "The error function.", _gradient)
ERFC, erfc = unary("Erfc", "erfc", "`1 - erf(x)`, accurate for large `x`.", lambda x, y, g: -_gradient(x, y, g))


def _series(x: Value) -> Value:
    """erf for small `x`, by its Taylor series."""
    orders = reversed(range(13 if x.dtype is dtypes.float64 else 6))
    return x * horner([_SLOPE_AT_ZERO * (-1) ** n / (math.factorial(n) * (2 * n + 1)) for n in orders], x * x)


def _tail(x: Value) -> Value:
    """erfc for any other positive `x`: the trapezoidal rule for an integral over a Gaussian, less its pole's share.

    The error is about `exp(-(pi / step) ** 2)`.
    """
    step, count = (0.5, 12) if x.dtype is dtypes.float64 else (0.75, 5)
    x = MINIMUM(x, x.like(_VANISHING))
    square = x * x
    nodes = [(n * step) ** 2 for n in range(count, 0, -1)]
    total = functools.reduce(operator.add, (math.exp(-node) / (square + node) for node in nodes)) + 0.5 / square
    coarse = FLOOR(x * 64) / 64  # its square is exact, and exp would magnify any rounding
    gaussian = EXP(-coarse * coarse) * EXP((coarse - x) * (coarse + x))
    pole = SELECT(x < math.pi / step, 2 / (EXP(2 * math.pi / step * x) - 1), x.like(0))
    return 2 * step / math.pi * x * total * gaussian - pole


@ERF.decomposition
@widened
def _decompose_erf(x: Value) -> Value:
    return SELECT(ABS(x) < _SMALL, _series(x), SIGN(x) * (1 - _tail(ABS(x))))


@ERFC.decomposition
@widened
def _decompose_erfc(x: Value) -> Value:
    tail = _tail(ABS(x))
    return SELECT(ABS(x) < _SMALL, 1 - _series(x), SELECT(x < 0, 2 - tail, tail))
