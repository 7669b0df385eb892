"""Elementwise arithmetic."""

import functools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ...graph import dtypes
from ...graph.scopes import name_scope
from ...graph.shapes import merge
from ...graph.tensor import OPERATOR_FUNCTIONS, Spec, Tensor
from ...ir.file_form import FileForm
from ...ir.nodes import Value
from ...ir.op_def import OpDef
from .casts import cast, widened
from .elementwise import UnaryFunction, binary, unary
from .logic import EQUAL, NOT_EQUAL, SELECT, select
from .reductions import require
from .shape_rules import common_dtype
from .shapes import BROADCAST_TO
from .sources import as_operands
from .static_rules import static_elementwise

_SIGNED = dtypes.FLOATS | dtypes.SIGNED

# Declared early, because the gradients of other ops use them.
sign: UnaryFunction

ADD, add = binary(
    "AddV2",
    "add",
    "`x + y`. Strings are joined.",
    lambda x, y, z, g: (g, g),
    dtypes.NUMBERS | {dtypes.string},
    default_name="Add",
)
SUB, subtract = binary("Sub", "subtract", "`x - y`.", lambda x, y, z, g: (g, -g))
MUL, multiply = binary("Mul", "multiply", "`x * y`.", lambda x, y, z, g: (g * y, g * x))
REAL_DIV, realdiv = binary(
    "RealDiv", "realdiv", "`x / y` for floats.", lambda x, y, z, g: (g / y, -g * z / y), dtypes.FLOATS
)
FLOOR_DIV, floor_div = binary("FloorDiv", "floor_div", "`x / y`, rounded down.")
FLOOR_MOD, mod = binary(
    "FloorMod",
    "mod",
    "The remainder of `floor_div`, which has the sign of `y`.",
    lambda x, y, z, g: (g, -g * floor_div(x, y)),
)
RIGHT_SHIFT, right_shift = binary("RightShift", "right_shift", "`x >> y`.", accepted=dtypes.UNSIGNED)


@FLOOR_DIV.rewrite
def _rewrite_floor_div(x: Value, y: Value) -> Value | None:
    if x.dtype.is_floating:
        return FLOOR(x / y)
    if x.size:
        require(NOT_EQUAL(y, y.like(0)), "integer division by zero", y)
    return None


@FLOOR_MOD.rewrite
def _rewrite_floor_mod(x: Value, y: Value) -> Value | None:
    return None if x.dtype.is_floating else x - x // y * y


def div(x: Any, y: Any, name: str | None = None) -> Tensor:
    """`x / y` as in Python 2: integers are divided with rounding down."""
    x, y = as_operands(x, y)
    return (floor_div if x.dtype.is_integer else realdiv)(x, y, name or "div")


def truediv(x: Any, y: Any, name: str | None = None) -> Tensor:
    """`x / y` as in Python: integers become floats first, float64 if they have 32 bits or more."""
    x, y = as_operands(x, y)
    if x.dtype.is_integer and x.dtype is y.dtype:
        dtype = dtypes.float32 if x.dtype.size < 4 else dtypes.float64
        x, y = cast(x, dtype), cast(y, dtype)
    return realdiv(x, y, name or "truediv")


OPERATOR_FUNCTIONS["RealDiv"] = truediv

NEG, negative = unary("Neg", "negative", "`-x`.", lambda x, y, g: -g, _SIGNED)
ABS, absolute = unary("Abs", "abs", "The absolute value.", lambda x, y, g: g * sign(x), _SIGNED)
SIGN, sign = unary("Sign", "sign", "-1, 0 or 1; NaN for NaN.", lambda x, y, g: select(False, g, 0), _SIGNED)
FLOOR, floor = unary("Floor", "floor", "Round down.")
CEIL, ceil = unary("Ceil", "ceil", "Round up.")
CEIL.decomposition(lambda x: -FLOOR(-x))
ROUND, round_ = unary(
    "Round", "round", "Round to the nearest integer, and halves to the even one.", accepted=dtypes.NUMBERS
)
ROUND.rewrite(lambda x: x if x.dtype.is_integer else None)
EXP, exp = unary("Exp", "exp", "`e ** x`.", lambda x, y, g: g * y)
LOG, log = unary("Log", "log", "The natural logarithm.", lambda x, y, g: g / x)
LOG1P, log1p = unary("Log1p", "log1p", "`log(1 + x)`, accurate for small `x`.", lambda x, y, g: g / (1 + x))


def _singular_slope(
    op_type: str, formula: Callable[[Value, Value], Value], curvature: Callable[[Tensor], Tensor]
) -> OpDef:
    """The gradient of a function whose slope can be infinite, as one op of (y, grad). A zero gradient stays zero.

    A `select` in the graph would not do: where `grad` is zero, it would also lose the derivative for `grad`.
    """
    definition = OpDef(op_type, dtypes=dtypes.FLOATS)
    definition.decomposition(lambda y, grad: SELECT(EQUAL(grad, grad.like(0)), grad.like(0), formula(y, grad)))
    definition.gradient(lambda op, g: [g * op.inputs[1] * curvature(op.inputs[0]), definition.build(op.inputs[0], g)])
    return definition


SQRT_GRAD = _singular_slope("SqrtGrad", lambda y, grad: 0.5 * grad / y, lambda y: -0.5 / y / y)
SQRT, sqrt = unary("Sqrt", "sqrt", "The square root.", lambda x, y, g: SQRT_GRAD.build(y, g))
SQUARE, square = unary("Square", "square", "`x * x`.", lambda x, y, g: g * (x * 2), dtypes.NUMBERS)
SQUARE.decomposition(lambda x: x * x)
RSQRT_GRAD = _singular_slope("RsqrtGrad", lambda y, grad: -0.5 * grad * (y * y * y), lambda y: -1.5 * y * y)
RSQRT, rsqrt = unary("Rsqrt", "rsqrt", "`1 / sqrt(x)`.", lambda x, y, g: RSQRT_GRAD.build(y, g))
RSQRT.decomposition(lambda x: 1 / SQRT(x))
RECIPROCAL_GRAD = _singular_slope("ReciprocalGrad", lambda y, grad: -grad * (y * y), lambda y: -2 * y)
RECIPROCAL, reciprocal = unary("Reciprocal", "reciprocal", "`1 / x`.", lambda x, y, g: RECIPROCAL_GRAD.build(y, g))
RECIPROCAL.decomposition(lambda x: 1 / x)
SQUARED_DIFFERENCE, squared_difference = binary(
    "SquaredDifference", "squared_difference", "`(x - y) ** 2`.", lambda x, y, z, g: (2 * g * (x - y), 2 * g * (y - x))
)
SQUARED_DIFFERENCE.decomposition(lambda x, y: SQUARE(x - y))


def _split_by(first_wins: Tensor, grad: Tensor) -> tuple[Tensor, Tensor]:
    return select(first_wins, grad, 0), select(first_wins, 0, grad)


MAXIMUM, maximum = binary(
    "Maximum", "maximum", "The greater of `x` and `y`; NaN if either is.", lambda x, y, z, g: _split_by(x >= y, g)
)
MINIMUM, minimum = binary(
    "Minimum", "minimum", "The lesser of `x` and `y`; NaN if either is.", lambda x, y, z, g: _split_by(x <= y, g)
)


def _power_gradient(x: Tensor, y: Tensor, z: Tensor, grad: Tensor) -> tuple[Tensor, Tensor]:
    # The logarithm is taken of 1 where the base is not positive, so that no NaN arises in any order of gradient.
    return grad * y * x ** (y - 1), grad * z * log(select(x > 0, x, 1))


POW, power = binary("Pow", "pow", "`x ** y`.", _power_gradient)


@POW.rewrite
def _rewrite_pow(x: Value, y: Value) -> Value | None:
    if y.constant is not None and y.shape == () and y.constant in (0, 1, 2, 3, 4):
        factors = [x] * int(y.constant)
        return functools.reduce(operator.mul, factors) if factors else BROADCAST_TO(x.like(1), shape=x.shape)
    if x.dtype.is_integer and x.size:
        require(y >= 0, "an integer cannot be raised to a negative power", y)
    return None


ADD_N = OpDef("AddN", dtypes=dtypes.NUMBERS, file_form=FileForm("T*N"))
ADD_N.gradient(lambda op, grad: [grad] * len(op.inputs))
ADD_N.decomposition(widened(lambda *terms: functools.reduce(operator.add, terms)))


def add_n(inputs: Iterable[Any], name: str | None = None) -> Tensor:
    """The sum of tensors that all have the same shape."""
    terms = list(inputs)
    if not terms:
        raise ValueError("add_n needs at least one tensor")
    with name_scope(name, "AddN", terms) as scope:
        return ADD_N.build(*as_operands(*terms), name=scope)


def accumulate_n(inputs: Iterable[Any], shape: Any = None, tensor_dtype: Any = None, name: str | None = None) -> Tensor:
    """`add_n` of tensors that must have this shape and dtype."""
    total = add_n(inputs, name)
    total.set_shape(shape)
    if tensor_dtype is not None and total.dtype != tensor_dtype:
        raise TypeError(f"tensor_dtype is {tensor_dtype!r}, but the tensors are {total.dtype.name}")
    return total


@ADD_N.shape_rule
def _add_n_shape(*terms: Spec) -> Spec:
    return Spec(common_dtype(*terms), functools.reduce(merge, (term.shape for term in terms)))


def horner(coefficients: Sequence[Any], x: Value) -> Value:
    """A polynomial in `x`, from its coefficients with the highest power's first."""
    return functools.reduce(lambda total, term: total * x + term, coefficients[1:], x.like(coefficients[0]))


ADD.static_value(static_elementwise(operator.add))
SUB.static_value(static_elementwise(operator.sub))
MUL.static_value(static_elementwise(operator.mul))
FLOOR_DIV.static_value(static_elementwise(operator.floordiv))
FLOOR_MOD.static_value(static_elementwise(operator.mod))
NEG.static_value(static_elementwise(operator.neg))
ABS.static_value(static_elementwise(abs))
MAXIMUM.static_value(static_elementwise(max))
MINIMUM.static_value(static_elementwise(min))
