"""Arithmetic, logic, casts, activations and random numbers."""

import functools
from typing import Any

import tensor_stream as tf
from tensor_stream.extend import dtypes

from ..building import Value, as_vector, cast, node, number_of
from ..writers import elementwise, in_any_layout, writes

_SAME_NAME = (
    "Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Elu Erf Exp Floor Log Mul Neg Pow Reciprocal Relu Selu Sigmoid "
    "Sign Sin Sinh Softplus Softsign Sqrt Sub Tan Tanh"
)
_ARITHMETIC = {name: name for name in _SAME_NAME.split()} | {
    "AddV2": "Add",
    "BiasAdd": "Add",
    "Maximum": "Max",
    "Minimum": "Min",
    "RealDiv": "Div",
}
_TESTS = {name: name for name in ("Equal", "Greater", "Less")} | {
    "GreaterEqual": "GreaterOrEqual",
    "IsNan": "IsNaN",
    "LessEqual": "LessOrEqual",
    "LogicalAnd": "And",
    "LogicalNot": "Not",
    "LogicalOr": "Or",
    "LogicalXor": "Xor",
}
for ours, theirs in _ARITHMETIC.items():
    elementwise(ours)(functools.partial(node, theirs))
for ours, theirs in _TESTS.items():
    elementwise(ours)(functools.partial(node, theirs, gives=tf.bool))

writes("Identity", "StopGradient", "Snapshot", "EnsureShape", "CheckNumerics", "PlaceholderWithDefault", "Print")(
    lambda x, *_, **__: x
)
writes("IdentityN")(lambda *inputs: inputs)
elementwise("Cast")(lambda x, DstT: cast(x, DstT))
elementwise("NotEqual")(lambda x, y: node("Not", node("Equal", x, y, gives=tf.bool)))
elementwise("IsInf")(lambda x: node("IsInf", cast(x, dtypes.at_least_float32(x.dtype)), gives=tf.bool))
elementwise("Round")(lambda x: x if x.dtype.is_integer else node("Round", x))
elementwise("Square")(lambda x: node("Mul", x, x))
elementwise("Rsqrt")(lambda x: node("Reciprocal", node("Sqrt", x)))
elementwise("Relu6")(lambda x: node("Clip", x, 0, 6))
elementwise("LeakyRelu")(lambda x, alpha: node("LeakyRelu", x, alpha=float(alpha)))
elementwise("AddN")(lambda *terms: functools.reduce(functools.partial(node, "Add"), terms))


@elementwise("SelectV2")
def select(condition: Value, x: Value, y: Value) -> Value:
    if x.dtype is tf.bool:  # few runtimes have Where for these
        return node("Or", node("And", condition, x), node("And", node("Not", condition), y))
    return node("Where", condition, x, y, gives=x.dtype)


@writes("Select")
def select_rows(condition: Value, x: Value, y: Value) -> Value:
    if condition.rank == 1 and x.rank > 1:
        return select(node("Unsqueeze", condition, list(range(1, x.rank))), x, y)
    return in_any_layout(select)(condition, x, y)


@elementwise("Log1p")
def log1p(x: Value) -> Value:
    """The quotient makes up for what rounding `1 + x` lost."""
    rounded = node("Add", x, 1)
    kept = node("Sub", rounded, 1)
    ratio = select(node("Equal", kept, x, gives=tf.bool), node("Pow", x, 0), node("Div", x, kept))
    return select(node("Equal", kept, 0, gives=tf.bool), x, node("Mul", node("Log", rounded), ratio))


@elementwise("FloorMod")
def floor_mod(x: Value, y: Value) -> Value:
    if x.dtype.is_integer:
        return node("Mod", x, y)
    rest = node("Mod", x, y, fmod=1)
    return select(node("Less", node("Mul", node("Sign", rest), y), 0, gives=tf.bool), node("Add", rest, y), rest)


@elementwise("FloorDiv")
def floor_div(x: Value, y: Value) -> Value:
    if x.dtype.is_integer:
        return node("Div", node("Sub", x, node("Mod", x, y)), y)
    return node("Floor", node("Div", x, y))


def _random(op_type: str, shape: Value, dtype: tf.DType, **_: Any) -> Value:
    like = node("ConstantOfShape", as_vector(shape), gives=tf.float32)
    return cast(node(op_type, like), dtype)


writes("RandomUniform")(functools.partial(_random, "RandomUniformLike"))
writes("RandomStandardNormal")(functools.partial(_random, "RandomNormalLike"))


@writes("Multinomial")
def multinomial(logits: Value, count: Value, *, output_dtype: tf.DType, **_: Any) -> Value:
    size = int(count.known("the number of samples"))
    return node("Multinomial", cast(logits, tf.float32), sample_size=size, dtype=number_of(output_dtype))
