"""Trigonometric functions."""

from typing import Any

from ..graph.tensor import Tensor
from .arithmetic import reciprocal, rsqrt
from .elementwise import UnaryFunction, unary

cos: UnaryFunction  # the sine's gradient stands above it

SIN, sin = unary("Sin", "sin", "The sine.", lambda x, y, g: g * cos(x))
COS, cos = unary("Cos", "cos", "The cosine.", lambda x, y, g: -g * sin(x))
TAN, tan = unary("Tan", "tan", "The tangent.", lambda x, y, g: g * (1 + y * y))
ASIN, asin = unary("Asin", "asin", "The inverse sine.", lambda x, y, g: g * rsqrt(1 - x * x))
ACOS, acos = unary("Acos", "acos", "The inverse cosine.", lambda x, y, g: -g * rsqrt(1 - x * x))
ATAN, atan = unary("Atan", "atan", "The inverse tangent.", lambda x, y, g: g / (1 + x * x))


def sec(x: Any, name: str | None = None) -> Tensor:
    """The secant, `1 / cos(x)`."""
    return reciprocal(cos(x), name or "Sec")
