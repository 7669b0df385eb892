"""Tests for NaN and infinity, and arithmetic that is safe at zero, such as `div_no_nan`."""

from typing import Any

import numpy as np

from ...graph import dtypes
from ...graph.tensor import Tensor
from ...ir.nodes import Value
from ..basic.arithmetic import ABS, LOG, log
from ..basic.casts import cast
from ..basic.elementwise import BinaryFunction, binary, unary
from ..basic.logic import EQUAL, NOT_EQUAL, SELECT, not_equal
from ..basic.sources import as_operands

IS_NAN, is_nan = unary("IsNan", "is_nan", "Whether each element is NaN.", result=dtypes.bool_)
IS_NAN.decomposition(lambda x: NOT_EQUAL(x, x))
IS_INF, is_inf = unary("IsInf", "is_inf", "Whether each element is an infinity.", result=dtypes.bool_)
IS_INF.decomposition(lambda x: EQUAL(ABS(x), x.like(np.inf)))
IS_FINITE, is_finite = unary("IsFinite", "is_finite", "Whether each element is finite.", result=dtypes.bool_)
IS_FINITE.decomposition(lambda x: ABS(x) < np.inf)


def _zero_with(switch: Value, otherwise: Value) -> Value:
    return SELECT(EQUAL(switch, switch.like(0)), switch.like(0), otherwise)


# Their own gradients use them.
div_no_nan: BinaryFunction
multiply_no_nan: BinaryFunction
xdivy: BinaryFunction

DIV_NO_NAN, div_no_nan = binary(
    "DivNoNan",
    "div_no_nan",
    "`x / y`, but 0 where `y` is 0.",
    lambda x, y, z, g: (div_no_nan(g, y), -g * div_no_nan(z, y)),
    dtypes.FLOATS,
    default_name="div_no_nan",
)
DIV_NO_NAN.decomposition(lambda x, y: _zero_with(y, x / y))

MUL_NO_NAN, multiply_no_nan = binary(
    "MulNoNan",
    "multiply_no_nan",
    "`x * y`, but 0 where `y` is 0, even if `x` is not finite.",
    lambda x, y, z, g: (multiply_no_nan(g, y), multiply_no_nan(x, g)),
    dtypes.FLOATS,
)
MUL_NO_NAN.decomposition(lambda x, y: _zero_with(y, x * y))

XDIVY, xdivy = binary(
    "Xdivy",
    "xdivy",
    "`x / y`, but 0 where `x` is 0.",
    lambda x, y, z, g: (g * xdivy(cast(not_equal(x, 0), x.dtype), y), -g * xdivy(z, y)),
    dtypes.FLOATS,
)
XDIVY.decomposition(lambda x, y: _zero_with(x, x / y))

XLOGY, xlogy = binary(
    "Xlogy",
    "xlogy",
    "`x * log(y)`, but 0 where `x` is 0.",
    lambda x, y, z, g: (g * log(y), g * xdivy(x, y)),
    dtypes.FLOATS,
)
XLOGY.decomposition(lambda x, y: _zero_with(x, x * LOG(y)))


def reciprocal_no_nan(x: Any, name: str | None = None) -> Tensor:
    """`1 / x`, but 0 where `x` is 0."""
    x, one = as_operands(x, 1)
    return div_no_nan(one, x, name or "reciprocal_no_nan")
