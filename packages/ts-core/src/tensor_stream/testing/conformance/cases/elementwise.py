"""Elementwise primitives: each dtype on its edge values, and the common dtypes in each form of broadcasting."""

import operator
from collections.abc import Callable, Iterator
from itertools import permutations
from typing import Any

import numpy as np

from ....backend import Array, DType, dtypes
from ..case import EXACT, FUNCTION, Case, Tolerance, direct, widened
from ..inputs import EVERY_DTYPE, FLOATS, INTEGERS, NUMBERS, SIGNED, UNSIGNED, between, ordinary, pairs, varied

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
]

SHAPES = [((), (19,)), ((19,), ()), ((2, 1, 3, 1, 2), (4, 1, 2, 1)), ((1, 3), (0, 1))]


def _values(dtype: DType, seed: int = 0) -> Array:
    """An odd size makes a compiler write each loop twice, so only the commonest dtype has one."""
    return varied(dtype, 3, 37 if dtype is dtypes.float32 else 32, seed=seed)


def _allowed(op_type: str, y: Array) -> Array:
    """A second operand without the values that core refuses, or that have no defined result."""
    if y.dtype.kind in "iu" and op_type in ("FloorDiv", "FloorMod"):
        return np.where(y == 0, 5, y)
    if y.dtype.kind == "i" and op_type == "Pow":
        return np.where(y < 0, ~y, y)
    return np.asarray(y % (8 * y.itemsize)) if op_type == "RightShift" else y


def _unary() -> Iterator[Case]:
    for op_type, formula, accepted, tolerance in UNARY:
        for x in [*map(_values, accepted), between(0.1, 1, accepted[0]), ordinary(accepted[0], 0, 3)]:
            yield direct(op_type, formula, x, tolerance=tolerance)
    # One huge element can send its neighbours in a vector down another path.
    mixed = np.where(np.arange(32) % 4, np.geomspace(1e-6, 10, 32), 1e30).astype(np.float32)
    for op_type, formula in [("Sin", np.sin), ("Cos", np.cos), ("Tan", np.tan)]:
        yield direct(op_type, formula, mixed, tolerance=FUNCTION)


def _binary() -> Iterator[Case]:
    for op_type, formula, accepted, tolerance in BINARY:
        shapes = [((), ()), ((5, 1), (3,)), *(SHAPES if op_type in ("Sub", "Less") else [])]
        broadcasts = [[ordinary(accepted[0], *one), ordinary(accepted[0], *other, seed=1)] for one, other in shapes]
        for x, y in [*map(pairs, accepted), *broadcasts]:
            yield direct(op_type, formula, x, _allowed(op_type, y), tolerance=tolerance)
    x, y = ordinary(dtypes.float32, 301, 1), ordinary(dtypes.float32, 1031)
    yield direct("Mul", operator.mul, x, y, tolerance=ROUNDED, large=True)


def _selections() -> Iterator[Case]:
    for dtype in EVERY_DTYPE:
        x, y = _values(dtype), _values(dtype, seed=1)
        yield direct("SelectV2", np.where, ordinary(dtypes.bool_, *x.shape, seed=2), x, y)
    for first, second, third in [((), (), ()), ((), (19,), ()), ((19,), (), ()), ((5, 1), (19,), (2, 1, 1))]:
        x, y = ordinary(dtypes.float32, *second), ordinary(dtypes.float32, *third, seed=1)
        yield direct("SelectV2", np.where, ordinary(dtypes.bool_, *first), x, y)


def _cast(x: Array, DstT: DType) -> Array:
    return x.astype(DstT.numpy)


def _in_range(target: DType, source: DType) -> Array:
    """Floats that an integer dtype can hold. For any other, the result is not defined."""
    limit = float(min(target.max, float(source.max)))
    x = np.append(_values(source), between(-limit, limit, source, 32))
    return np.where((widened(x) > target.min - 1) & (widened(x) < target.max), x, np.zeros_like(x))


def _casts() -> Iterator[Case]:
    for source, target in permutations(EVERY_DTYPE, 2):
        x = _in_range(target, source) if source.is_floating and target.is_integer else _values(source)
        yield direct("Cast", _cast, x, DstT=target)
    yield direct("Cast", _cast, np.array(-2.7, np.float32), DstT=dtypes.int32)


def cases() -> Iterator[Case]:
    for family in (_unary, _binary, _selections, _casts):
        yield from family()
