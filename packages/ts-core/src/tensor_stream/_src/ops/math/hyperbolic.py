"""Hyperbolic functions and `expm1`, in forms that lose no digits near zero and do not overflow early."""

import math

from ...ir.nodes import Value
from ..basic.arithmetic import ABS, EXP, LOG, LOG1P, SIGN, SQRT, exp
from ..basic.casts import widened
from ..basic.elementwise import UnaryFunction, unary
from ..basic.logic import SELECT
from .sigmoids import TANH

cosh: UnaryFunction  # declared first, because the sine's gradient uses it

EXPM1, expm1 = unary("Expm1", "expm1", "`exp(x) - 1`, accurate for small `x`.", lambda x, y, g: g * exp(x))
SINH, sinh = unary("Sinh", "sinh", "The hyperbolic sine.", lambda x, y, g: g * cosh(x))
COSH, cosh = unary("Cosh", "cosh", "The hyperbolic cosine.", lambda x, y, g: g * sinh(x))
ASINH, asinh = unary("Asinh", "asinh", "The inverse hyperbolic sine.", lambda x, y, g: g / cosh(y))
ACOSH, acosh = unary("Acosh", "acosh", "The inverse hyperbolic cosine.", lambda x, y, g: g / sinh(y))
ATANH, atanh = unary("Atanh", "atanh", "The inverse hyperbolic tangent.", lambda x, y, g: g / ((1 - x) * (1 + x)))

_HUGE = 2.0**28  # adding 1 to its square changes nothing, even in float64


@EXPM1.decomposition
@widened
def _decompose_expm1(x: Value) -> Value:
    half = TANH(0.5 * x)
    return SELECT(ABS(x) < 0.5, 2 * half / (1 - half), EXP(x) - 1)


@COSH.decomposition
@widened
def _decompose_cosh(x: Value) -> Value:
    root = EXP(0.5 * ABS(x))
    return 0.5 * root * root + 0.5 / (root * root)


@SINH.decomposition
@widened
def _decompose_sinh(x: Value) -> Value:
    growth = EXPM1(ABS(x))
    return SIGN(x) * SELECT(growth < _HUGE, 0.5 * (growth + growth / (growth + 1)), COSH(x))


@ASINH.decomposition
@widened
def _decompose_asinh(x: Value) -> Value:
    size = ABS(x)
    return SIGN(x) * SELECT(size < _HUGE, LOG1P(size + x * x / (1 + SQRT(1 + x * x))), LOG(size) + math.log(2))


@ACOSH.decomposition
@widened
def _decompose_acosh(x: Value) -> Value:
    return SELECT(x < _HUGE, LOG1P(x - 1 + SQRT(x - 1) * SQRT(x + 1)), LOG(x) + math.log(2))


@ATANH.decomposition
@widened
def _decompose_atanh(x: Value) -> Value:
    return 0.5 * (LOG1P(x) - LOG1P(-x))
