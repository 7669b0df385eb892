"""Rules that work out small integer tensors while the graph is built, so that the shapes made of them are static."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...graph.dtypes import Array
from ...graph.operation import Operation
from ...graph.tensor import Tensor
from ...ir.op_def import StaticRule

_MOST_ELEMENTS = 64


def could_be_sizes(tensor: Tensor) -> bool:
    count = tensor.shape.num_elements()
    return tensor.dtype.is_integer and count is not None and count <= _MOST_ELEMENTS


def known_elements(tensor: Tensor) -> Array:
    """The value of a tensor whose shape is known, with None for each element that only a run can tell."""
    return np.full(list(map(int, tensor.shape)), None) if tensor._static_value is None else tensor._static_value


def _is_whole(value: Array | None) -> bool:
    return value is not None and None not in value.ravel().tolist()


def _operands(op: Operation) -> list[Array] | None:
    """What is known of each input, if the op computes sizes and something is known."""
    if all(x._static_value is None for x in op.inputs) or not all(map(could_be_sizes, (*op.inputs, op.outputs[0]))):
        return None
    return list(map(known_elements, op.inputs))


def static_elementwise(function: Callable[..., Any]) -> StaticRule:
    """The rule of an elementwise op. An element is unknown if an operand's is, or if computing it would fail."""

    def rule(op: Operation) -> Any:
        dtype = op.outputs[0].dtype

        def element(*operands: Any) -> int | None:
            try:
                result = None if None in operands else function(*map(int, operands))
            except ZeroDivisionError:
                return None
            return result if result is not None and dtype.min <= result <= dtype.max else None

        if (operands := _operands(op)) is None:
            return None
        return _typed(np.array(np.frompyfunc(element, len(operands), 1)(*operands), object), op)

    return rule


def static_reduction(function: Callable[..., Any]) -> StaticRule:
    """The rule of a reduction, from NumPy's function."""

    def rule(op: Operation) -> Any:
        operands = _operands(op)
        if operands is None or not all(map(_is_whole, operands)) or not operands[0].size:
            return None
        x, axes = operands[0].astype(op.outputs[0].dtype.numpy), tuple(operands[1].ravel().tolist())
        return np.asarray(function(x, axes, keepdims=op.get_attr("keep_dims"))).astype(x.dtype)

    return rule


def static_rearrangement(function: Callable[..., Any], data: int = 0) -> StaticRule:
    """The rule of an op that only moves the elements of its input `data`: `function(*inputs)`, in NumPy."""

    def rule(op: Operation) -> Any:
        operands = _operands(op)
        if operands is None or not all(_is_whole(x) for at, x in enumerate(operands) if at != data):
            return None
        return _typed(np.asarray(function(*(x if at == data else x.tolist() for at, x in enumerate(operands)))), op)

    return rule


def _typed(value: Array, op: Operation) -> Array | None:
    if _is_whole(value):
        return value.astype(op.outputs[0].dtype.numpy)
    return value if any(element is not None for element in value.flat) else None
