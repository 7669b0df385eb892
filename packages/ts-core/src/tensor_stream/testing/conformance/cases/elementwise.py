"""Elementwise ops: each dtype on its edge values, and the common dtypes in each form of broadcasting."""

import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ....backend import Array, DType, dtypes
from ..case import EXACT, FUNCTION, Case, Tolerance, direct, widened
from ..inputs import EVERY_DTYPE, FLOATS, INTEGERS, NUMBERS, SIGNED, UNSIGNED, between, edges, ordinary, varied

Formula = Callable[..., Any]
BOOL = [dtypes.bool_]


def _wrapped(function: Callable[[int, int], int]) -> Formula:
    """A function of Python's integers, whose result wraps to the dtype."""
    low_bits = np.vectorize(lambda x, y: function(int(x), int(y)) % 2**64, [np.uint64])
    return lambda x, y: low_bits(x.astype(object), y.astype(object)).astype(x.dtype)


UNARY: list[tuple[str, Formula, list[DType], Tolerance]] = [
    ("Neg", operator.neg, FLOATS + SIGNED, EXACT),
    ("Abs", abs, FLOATS + SIGNED, EXACT),
    ("Sign", np.sign, FLOATS + SIGNED, EXACT),
    ("Floor", np.floor, FLOATS, EXACT),
    ("Round", np.rint, FLOATS, EXACT),
    ("Exp", np.exp, FLOATS, FUNCTION),
    ("Log", np.log, FLOATS, FUNCTION),
    ("Log1p", np.log1p, FLOATS, FUNCTION),
    ("Sqrt", np.sqrt, FLOATS, FUNCTION),
    ("Sin", np.sin, FLOATS, FUNCTION),
    ("Cos", np.cos, FLOATS, FUNCTION),
    ("Tan", np.tan, FLOATS, FUNCTION),
    ("Asin", np.arcsin, FLOATS, FUNCTION),
    ("Acos", np.arccos, FLOATS, FUNCTION),
    ("Atan", np.arctan, FLOATS, FUNCTION),
    ("Tanh", np.tanh, FLOATS, FUNCTION),
    ("LogicalNot", operator.invert, BOOL, EXACT),
    # Composites.
    ("Ceil", np.ceil, FLOATS, EXACT),
    ("Square", np.square, [*FLOATS, dtypes.int32], FUNCTION),
    ("Rsqrt", lambda x: 1 / np.sqrt(x), FLOATS, FUNCTION),
    ("Reciprocal", np.reciprocal, FLOATS, FUNCTION),
    ("Sigmoid", lambda x: 1 / (1 + np.exp(-x)), FLOATS, FUNCTION),
    ("Relu", lambda x: np.maximum(x, 0), [*FLOATS, dtypes.int32], EXACT),
    ("Relu6", lambda x: np.clip(x, 0, 6), [*FLOATS, dtypes.int32], EXACT),
]

ROUNDED = Tolerance(of_each=1)
BINARY: list[tuple[str, Formula, list[DType], Tolerance]] = [
    ("AddV2", operator.add, NUMBERS, ROUNDED),
    ("Sub", operator.sub, NUMBERS, ROUNDED),
    ("Mul", operator.mul, NUMBERS, ROUNDED),
    ("RealDiv", operator.truediv, FLOATS, FUNCTION),
    ("FloorDiv", _wrapped(operator.floordiv), INTEGERS, EXACT),
    ("FloorMod", operator.mod, FLOATS, ROUNDED),
    ("FloorMod", _wrapped(operator.mod), [dtypes.int32], EXACT),
    ("Pow", np.power, FLOATS, FUNCTION),
    ("Pow", _wrapped(lambda x, y: pow(x, y, 2**64)), INTEGERS, EXACT),
    ("Maximum", np.maximum, NUMBERS, EXACT),
    ("Minimum", np.minimum, NUMBERS, EXACT),
    ("RightShift", _wrapped(operator.rshift), UNSIGNED, EXACT),
    ("Equal", operator.eq, EVERY_DTYPE, EXACT),
    ("NotEqual", operator.ne, EVERY_DTYPE, EXACT),
    ("Less", operator.lt, NUMBERS, EXACT),
    ("LessEqual", operator.le, NUMBERS, EXACT),
    ("Greater", operator.gt, NUMBERS, EXACT),
    ("GreaterEqual", operator.ge, NUMBERS, EXACT),
    ("LogicalAnd", operator.and_, BOOL, EXACT),
    ("LogicalOr", operator.or_, BOOL, EXACT),
    # Composites.
    ("LogicalXor", operator.xor, BOOL, EXACT),
    ("SquaredDifference", lambda x, y: (x - y) ** 2, [dtypes.float32, dtypes.int32], FUNCTION),
]

SHAPES = [((), ()), ((), (19,)), ((19,), ()), ((2, 1, 3, 1, 2), (4, 1, 2, 1)), ((1, 3), (0, 1))]


def _allowed(op_type: str, y: Array) -> Array:
    """A second operand without the values that core refuses, or that have no defined result."""
    if y.dtype.kind in "iu" and op_type in ("FloorDiv", "FloorMod"):
        return np.where(y == 0, 5, y)
    if y.dtype.kind == "i" and op_type == "Pow":
        return np.where(y < 0, ~y, y)
    return np.asarray(y % (8 * y.itemsize)) if op_type == "RightShift" else y


def _unary() -> Iterator[Case]:
    for op_type, formula, accepted, tolerance in UNARY:
        for dtype in accepted:
            yield direct(op_type, formula, varied(dtype, 3, 37), tolerance=tolerance)
        for shape in [(), (0, 3)]:
            yield direct(op_type, formula, between(0.1, 1, accepted[0], *shape), tolerance=tolerance)


def _binary() -> Iterator[Case]:
    pairs = {dtype: (edges(dtype)[:, None], edges(dtype)) for dtype in EVERY_DTYPE}
    for op_type, formula, accepted, tolerance in BINARY:
        common = accepted[0]
        operands = [pairs[dtype] for dtype in accepted] + [(varied(common, 3, 37), ordinary(common, 3, 37, seed=1))]
        operands += [(ordinary(common, *one), ordinary(common, *other, seed=1)) for one, other in SHAPES]
        for x, y in operands:
            yield direct(op_type, formula, x, _allowed(op_type, y), tolerance=tolerance)
    x, y = ordinary(dtypes.float32, 301, 1), ordinary(dtypes.float32, 1031)
    yield direct("Mul", operator.mul, x, y, tolerance=ROUNDED, large=True)


def _selections() -> Iterator[Case]:
    for dtype in EVERY_DTYPE:
        operands = ordinary(dtypes.bool_, 3, 37, seed=2), varied(dtype, 3, 37), varied(dtype, 3, 37, seed=1)
        yield direct("SelectV2", np.where, *operands)
    for condition, x, y in [((), (), ()), ((), (19,), ()), ((19,), (), ()), ((5, 1), (19,), (2, 1, 1))]:
        operands = (
            ordinary(dtypes.bool_, *condition),
            ordinary(dtypes.float32, *x),
            ordinary(dtypes.float32, *y, seed=1),
        )
        yield direct("SelectV2", np.where, *operands)


def _casts() -> Iterator[Case]:
    for source in EVERY_DTYPE:
        for target in EVERY_DTYPE:
            x = varied(source, 3, 37)
            if source.is_floating and target.is_integer:  # out of range, the result is not defined
                x = np.where(ordinary(dtypes.bool_, 3, 37), x, _up_to(target.max, source))
                x = np.where((widened(x) > target.min - 1) & (widened(x) < target.max), x, 0)
            if target is not source:
                yield direct("Cast", lambda x, DstT: x.astype(DstT.numpy), x, DstT=target)
    yield direct("Cast", lambda x, DstT: x.astype(DstT.numpy), np.array(-2.7, np.float32), DstT=dtypes.int32)


def _up_to(limit: int, dtype: DType) -> Array:
    limit = min(limit, int(dtype.max))
    return between(-float(limit), float(limit), dtype, 3, 37)


def cases() -> Iterator[Case]:
    for family in (_unary, _binary, _selections, _casts):
        yield from family()
