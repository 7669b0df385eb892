"""Computing shape arithmetic and constant scalars while planning."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..graph import dtypes
from ..graph.dtypes import Array, DType
from ..ir.nodes import Node, Value
from ..ir.sizes import formula_of, greatest_of, is_less, is_open, least_of, open_sizes_in
from ..plugins.evaluator import Segment
from ..plugins.registry import Registry

LARGEST = 64  # in elements
_LONGEST_FORMULA = 1000  # in characters


def fold_constants(node: Node, registry: Registry) -> bool:
    """Give a pure node's outputs their constant values, if they are cheap to find. Arrays of floats are real work."""
    if any(value.constant is None for value in node.inputs) or not _is_small(node):
        return False
    if any(value.dtype.is_floating and value.size > 1 for value in node.outputs):
        return False
    host = registry.host
    if host is None or (kernel := registry.kernel(host, node)) is None:
        return False
    arrays, _ = host.evaluator.compile(Segment(host, [(node, kernel)], fetches=list(node.outputs)))((), ())
    for value, array in zip(node.outputs, arrays):
        value.constant = array
    return True


def _is_small(node: Node) -> bool:
    is_small = all(not is_open(value.size) and value.size <= LARGEST for value in node.inputs + node.outputs)
    return is_small and not open_sizes_in(tuple(node.attrs.values()))


def is_integer(dtype: DType) -> bool:
    return dtype.is_integer or dtype.is_bool


def integers_of(value: Value) -> Array | None:
    """The elements as ints and open sizes, with 0 and 1 for bools, if planning has them."""
    if not is_integer(value.dtype) or is_open(value.size) or value.size > LARGEST:
        return None
    if value.constant is None:
        return value.formula
    return (value.constant.astype(np.uint8) if value.dtype.is_bool else value.constant).astype(object)


def _is_equal(a: int, b: int) -> int:
    return 1 - is_less(a, b) - is_less(b, a)


def _each(function: Callable[..., Any], count: int = 2) -> Any:
    return np.frompyfunc(function, count, 1)


def _reducing(function: Callable[[int, int], int]) -> Callable[..., Any]:
    def rule(x: Array, axes: tuple[int, ...], keep_dims: bool) -> Any:
        rows = np.moveaxis(x, axes, range(len(axes)))
        return functools.reduce(_each(function), rows.reshape(-1, *rows.shape[len(axes) :]))

    return rule


def _cropped(x: Array, shape: tuple[int, ...], starts: tuple[int, ...], steps: tuple[int, ...]) -> Any:
    return x[np.ix_(*(start + step * np.arange(size) for size, start, step in zip(shape, starts, steps)))]


# Each element of these results comes from a few of the inputs'.
ELEMENT_RULES: dict[str, Callable[..., Any]] = {
    "AddV2": _each(operator.add),
    "Sub": _each(operator.sub),
    "Mul": _each(operator.mul),
    "FloorDiv": _each(operator.floordiv),
    "Neg": _each(operator.neg, 1),
    "Abs": _each(abs, 1),
    "Maximum": _each(greatest_of),
    "Minimum": _each(least_of),
    "Less": _each(is_less),
    "Greater": _each(lambda a, b: is_less(b, a)),
    "LessEqual": _each(lambda a, b: 1 - is_less(b, a)),
    "GreaterEqual": _each(lambda a, b: 1 - is_less(a, b)),
    "Equal": _each(_is_equal),
    "NotEqual": _each(lambda a, b: 1 - _is_equal(a, b)),
    "LogicalAnd": _each(least_of),
    "LogicalOr": _each(greatest_of),
    "LogicalNot": _each(lambda a: 1 - a, 1),
    "SelectV2": _each(lambda condition, a, b: a if condition else b, 3),
    "Cast": lambda x, DstT: _each(lambda a: 1 - _is_equal(a, 0), 1)(x) if DstT.is_bool else x,
    "Reshape": lambda x, shape: x,
    "BroadcastTo": np.broadcast_to,
    "Transpose": lambda x, perm: x.transpose(perm),
    "Crop": _cropped,
    "ConcatV2": lambda *parts, axis: np.concatenate(parts, axis),
}
_RULES = ELEMENT_RULES | {
    "Take": lambda x, indices, axis: x.take(indices.astype(int), axis),
    "Sum": _reducing(operator.add),
    "Prod": _reducing(operator.mul),
    "Max": _reducing(greatest_of),
    "Min": _reducing(least_of),
}
_EXACT_ENOUGH = (dtypes.float32, dtypes.float64)  # for a size to be cast to them on the host


def folded_integers(node: Node, operands: Sequence[Array]) -> Array | None:
    """A node's output as formulas, from its inputs'. It is None if an element would overflow, or has no formula."""
    if node.type not in _RULES or not _is_small(node):
        return None
    (output,) = node.outputs
    if not is_integer(output.dtype) and output.dtype not in _EXACT_ENOUGH:
        return None
    try:
        result = np.array(_RULES[node.type](*operands, **node.attrs), object).reshape(output.shape)
    except (ZeroDivisionError, IndexError):
        return None
    if any(len(formula_of(each)) > _LONGEST_FORMULA for each in result.flat):
        return None
    fits = not output.dtype.is_integer or all(output.dtype.min <= each <= output.dtype.max for each in result.flat)
    return result if fits else None
