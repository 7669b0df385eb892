"""Trigonometric functions."""

import math
from typing import Any

from ...graph import dtypes
from ...graph.tensor import Tensor
from ...ir.nodes import Value
from ..basic.arithmetic import ABS, reciprocal, rsqrt
from ..basic.casts import CAST, widened
from ..basic.elementwise import UnaryFunction, binary, unary
from ..basic.logic import EQUAL, SELECT

cos: UnaryFunction  # declared first, because the sine's gradient uses it

SIN, sin = unary("Sin", "sin", "The sine.", lambda x, y, g: g * cos(x))
COS, cos = unary("Cos", "cos", "The cosine.", lambda x, y, g: -g * sin(x))
TAN, tan = unary("Tan", "tan", "The tangent.", lambda x, y, g: g * (1 + y * y))
ASIN, asin = unary("Asin", "asin", "The inverse sine.", lambda x, y, g: g * rsqrt(1 - x * x))
ACOS, acos = unary("Acos", "acos", "The inverse cosine.", lambda x, y, g: -g * rsqrt(1 - x * x))
ATAN, atan = unary("Atan", "atan", "The inverse tangent.", lambda x, y, g: g / (1 + x * x))


def sec(x: Any, name: str | None = None) -> Tensor:
    """The secant, `1 / cos(x)`."""
    return reciprocal(cos(x), name or "Sec")


ATAN2, _atan2 = binary(
    "Atan2", "atan2", "", lambda y, x, z, g: (g * x / (x * x + y * y), -g * y / (x * x + y * y)), dtypes.FLOATS
)


def atan2(y: Any, x: Any, name: str | None = None) -> Tensor:
    """The angle of the point `(x, y)`, from -pi to pi."""
    return _atan2(y, x, name)


@ATAN2.decomposition
@widened
def _decompose_atan2(y: Value, x: Value) -> Value:
    x_is_negative, y_is_negative = ((each < 0) | (1 / each < 0) for each in (x, y))  # -0.0 too
    angle = ATAN(SELECT(EQUAL(ABS(y), ABS(x)), CAST(ABS(y) > 0, DstT=y.dtype), ABS(y / x)))
    angle = SELECT(x_is_negative, math.pi - angle, angle)
    return SELECT(y_is_negative, -angle, angle)
