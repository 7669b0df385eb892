"""Elementwise ops, each declared by a line of OpenCL C."""

from collections.abc import Callable, Set
from dataclasses import replace

from tensor_stream.backend import DType, Kernel, Node, dtypes

from ..codegen.schedule import Schedule
from ..ir.terms import Map, Term
from .layout import broadcast
from .term_builder import TermBuilder

FLOATS, INTEGERS, SIGNED, UNSIGNED = dtypes.FLOATS, dtypes.INTEGERS, dtypes.SIGNED, dtypes.UNSIGNED
SINGLE = FLOATS - {dtypes.float64}  # those that are computed as float


def elementwise(op_type: str, formula: str, dtypes: Set[DType] = dtypes.ALL, support: str = "") -> Kernel:
    """A kernel that fuses with its neighbours, for an op whose inputs broadcast to the shape of its one output.

    `formula` is an OpenCL C expression that must hold for scalars and for vectors. In it, `{x}`, `{y}` and `{z}` (or
    `{0}`, `{1}`, ...) are the inputs, `{T}` is the output's type, `{X}` is the first input's, and `{I}` is the signed
    integer type that is as wide as `{T}`. Write constants as `({T})1`. A bool input is 0 or 1; for a bool output, give
    a comparison. `support` holds any functions that the formula calls, with `$T` for the type in their code and names.
    """

    def lower(lowering: TermBuilder, node: Node) -> Term:
        result = node.outputs[0]
        return Map(result.dtype, formula, [broadcast(lowering, x, result.shape) for x in node.inputs], support)

    return Kernel("opencl", op_type, lower, dtypes)


def replaced_where(holds: Callable[[Schedule], bool], usual: Kernel, formula: str, support: str = "") -> Kernel:
    """An elementwise kernel that has another formula on some devices."""
    other = elementwise(usual.op_type, formula, support=support)

    def lower(lowering: TermBuilder, node: Node) -> Term:
        term: Term = (other if holds(lowering.schedule) else usual).function(lowering, node)
        return term

    return replace(usual, function=lower)


def _adam_step(lowering: TermBuilder, node: Node) -> list[Term]:
    variable, mean, square, grad, step, pace1, pace2, epsilon = (lowering[value] for value in node.inputs)
    mean = Map(node.dtype, "{x} + ({y} - {x}) * {z}", [mean, grad, pace1])
    square = Map(node.dtype, "{x} + ({y} * {y} - {x}) * {z}", [square, grad, pace2])
    return [
        Map(node.dtype, "{0} - {1} * {2} / (sqrt({3}) + {4})", [variable, mean, step, square, epsilon]),
        mean,
        square,
    ]


def _wrapping(op_type: str, formula: str) -> list[Kernel]:
    """Signed overflow is undefined, and compilers do turn `x + y > x` into `y > 0`. Unsigned arithmetic wraps."""
    unsigned = formula.format(x="as_u{T}({x})", y="as_u{T}({y})")
    return [
        elementwise(op_type, formula, dtypes.ALL - SIGNED),
        elementwise(op_type, f"as_{{T}}((u{{T}})({unsigned}))", SIGNED),
    ]


def corrected_quotient(x: str, y: str) -> str:
    """A formula for devices whose float division may be off by 2.5 ulp, so that `floor(k / k)` may be 0.

    One step of Newton's method gives each quotient that a float can hold, and the nearest float for nearly all others.
    """
    return _plus_correction(f"({x} / {y})", f"fma(-({x} / {y}), {y}, {x}) / {y}")


def _plus_correction(rough: str, correction: str) -> str:
    """Zeros, infinities and NaNs need none. A function would be shorter, but fusion takes those to be expensive."""
    return f"isnormal({correction}) ? {rough} + {correction} : {rough}"


_CORRECTED_ROOT = _plus_correction("sqrt({x})", "0.5f * fma(-sqrt({x}), sqrt({x}), {x}) / sqrt({x})")


def _rounded(op_type: str, formula: str, corrected: str) -> list[Kernel]:
    """OpenCL promises correct rounding only in double."""
    single = elementwise(op_type, formula, SINGLE)
    return [
        replaced_where(lambda schedule: not schedule.limits.rounds_correctly, single, corrected),
        elementwise(op_type, formula, {dtypes.float64}),
    ]


# Core refuses a run that divides by zero. The kernel still runs, and must not trap.
_FLOOR_DIV = """
$T floor_div_$T($T x, $T y) {
    const $T divisor = y == ($T)0 || y == ($T)-1 ? ($T)1 : y, quotient = x / divisor;
    const $T negated = as_$T((u$T)-as_u$T(x));
    return y == ($T)-1 ? negated : quotient * divisor != x && (x ^ divisor) < ($T)0 ? quotient - ($T)1 : quotient;
}"""

_FLOOR_MOD = """
$T floor_mod_$T($T x, $T y) {
    const $T rest = fmod(x, y);
    return rest != ($T)0 && (rest < ($T)0) != (y < ($T)0) ? rest + y : rest;
}"""

_INTEGER_POWER = """
$T power_$T($T x, $T y) {
    $T result = ($T)1;
    for (int bit = 0; bit < 64; bit++, x *= x, y >>= 1)
        result = (y & ($T)1) != ($T)0 ? result * x : result;
    return result;
}"""
_SIGNED_POWER = _INTEGER_POWER.replace("$T", "u$T")

# Composites that OpenCL C has under the same name.
_IN_THE_LIBRARY = ("Expm1", "Sinh", "Cosh", "Asinh", "Acosh", "Atanh")

# With AVX-512, PoCL 5's pow of a vector of doubles can be wrong, and its fmod may never end. The scalar ones are sound.
_LANE_BY_LANE = """
$T $f_by_lane_$T($T x, $T y) {
    union { $T whole; double lanes[vec_step($T)]; } a = {x}, b = {y};
    for (int lane = 0; lane < vec_step($T); lane++)
        a.lanes[lane] = $f(a.lanes[lane], b.lanes[lane]);
    return a.whole;
}"""
_FLOOR_MOD_BY_LANE = _LANE_BY_LANE.replace("$f", "fmod") + _FLOOR_MOD.replace("fmod", "fmod_by_lane_$T")

# fmax and fmin would hide a NaN.
_GREATER_OF = "{x} > {y} || {x} != {x} ? {x} : {y}"
_LESSER_OF = "{x} < {y} || {x} != {x} ? {x} : {y}"

KERNELS = [
    *_wrapping("Neg", "-{x}"),
    elementwise("Abs", "fabs({x})", FLOATS),
    elementwise("Abs", "as_{T}(abs({x}))", SIGNED),
    elementwise("Sign", "{x} != {x} ? {x} : sign({x})", FLOATS),
    elementwise("Sign", "clamp({x}, ({T})-1, ({T})1)", SIGNED),
    elementwise("Floor", "floor({x})"),
    elementwise("Round", "rint({x})"),
    elementwise("Log", "log({x})"),
    elementwise("Log1p", "log1p({x})"),
    *_rounded("Sqrt", "sqrt({x})", _CORRECTED_ROOT),
    elementwise("Asin", "asin({x})"),
    elementwise("Acos", "acos({x})"),
    elementwise("Atan", "atan({x})"),
    *_wrapping("AddV2", "{x} + {y}"),
    *_wrapping("Sub", "{x} - {y}"),
    *_wrapping("Mul", "{x} * {y}"),
    *_rounded("RealDiv", "{x} / {y}", corrected_quotient("{x}", "{y}")),
    elementwise("FloorDiv", "floor_div_{T}({x}, {y})", SIGNED, _FLOOR_DIV),
    elementwise("FloorDiv", "{x} / max({y}, ({T})1)", UNSIGNED),
    elementwise("FloorMod", "floor_mod_{T}({x}, {y})", SINGLE, _FLOOR_MOD),
    elementwise("FloorMod", "floor_mod_{T}({x}, {y})", {dtypes.float64}, _FLOOR_MOD_BY_LANE),
    elementwise("Pow", "pow({x}, {y})", SINGLE),
    elementwise("Pow", "pow_by_lane_{T}({x}, {y})", {dtypes.float64}, _LANE_BY_LANE.replace("$f", "pow")),
    elementwise("Pow", "power_{T}({x}, {y})", UNSIGNED, _INTEGER_POWER),
    elementwise("Pow", "as_{T}(power_u{T}(as_u{T}({x}), as_u{T}({y})))", SIGNED, _SIGNED_POWER),
    elementwise("Maximum", _GREATER_OF),
    elementwise("Minimum", _LESSER_OF),
    elementwise("RightShift", "{x} >> {y}"),
    elementwise("Equal", "{x} == {y}"),
    elementwise("NotEqual", "{x} != {y}"),
    elementwise("Less", "{x} < {y}"),
    elementwise("LessEqual", "{x} <= {y}"),
    elementwise("Greater", "{x} > {y}"),
    elementwise("GreaterEqual", "{x} >= {y}"),
    elementwise("LogicalAnd", "{x} & {y}"),
    elementwise("LogicalOr", "{x} | {y}"),
    elementwise("LogicalNot", "{x} == ({X})0"),
    elementwise("SelectV2", "convert_{I}({x}) != ({I})0 ? {y} : {z}"),
    *(elementwise(op_type, op_type.lower() + "({x})") for op_type in _IN_THE_LIBRARY),
    Kernel("opencl", "AdamStep", _adam_step),
    # Taken apart, the half of these that needs only the activation would be computed early and stored.
    elementwise("ReluGrad", "{y} > ({T})0 ? {x} : ({T})0"),
    elementwise("TanhGrad", "{y} * (({T})1 - {x} * {x})"),
    elementwise("SigmoidGrad", "{y} * {x} * (({T})1 - {x})"),
]
