"""A tensor's expression as a formula to read."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .dtypes import DType
from .operation import Operation
from .tensor import Tensor, TensorLike

_LARGEST_CONSTANT = 10  # elements; a larger constant is shown by name
_LONGEST_REPEAT = 40  # characters; a longer part that is used twice gets a line of its own
_LONGEST_PART = 400  # characters; so does any part longer than this

# How tightly each kind of term binds, as in Python.
_COMPARISON, _OR, _AND, _SUM, _PRODUCT, _PREFIX, _POWER, _ATOM = range(8)

_INFIX = {
    "Equal": ("==", _COMPARISON),
    "NotEqual": ("!=", _COMPARISON),
    "Less": ("<", _COMPARISON),
    "LessEqual": ("<=", _COMPARISON),
    "Greater": (">", _COMPARISON),
    "GreaterEqual": (">=", _COMPARISON),
    "LogicalOr": ("|", _OR),
    "LogicalAnd": ("&", _AND),
    "AddV2": ("+", _SUM),
    "AddN": ("+", _SUM),
    "Sub": ("-", _SUM),
    "Mul": ("*", _PRODUCT),
    "RealDiv": ("/", _PRODUCT),
    "FloorDiv": ("//", _PRODUCT),
    "FloorMod": ("%", _PRODUCT),
    "Pow": ("**", _POWER),
}
_PREFIXES = {"Neg": "-", "LogicalNot": "~"}
_FUNCTIONS = {"MatMul": "matmul", "ArgMax": "argmax", "ArgMin": "argmin", "Pack": "stack", "Unpack": "unstack"}


class _Term(NamedTuple):
    text: str
    binding: int = _ATOM

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


def to_math(tensor: TensorLike) -> str:
    """The expression that computes a tensor, such as `matmul(x, w) + b * 2.0`.

    Long parts are named, and defined on lines above it, so the text grows no faster than the graph.
    """
    root = tensor._tensor
    uses = _uses(root)
    terms: dict[Tensor, _Term] = {}
    definitions = []
    for op in sorted(uses, key=lambda op: op._index):
        term = _term(op, [terms[operand] for operand in op.inputs])
        if op is not root.op and op.inputs and len(term.text) > (_LONGEST_REPEAT if uses[op] > 1 else _LONGEST_PART):
            definitions.append(f"{op.name} = {term.text}")
            term = _Term(op.name)
        for index, output in enumerate(op.outputs):
            terms[output] = term if len(op.outputs) == 1 else _Term(f"{term.within(_ATOM)}[{index}]")
    return "\n".join([*definitions, terms[root].text])


def _uses(root: Tensor) -> dict[Operation, int]:
    """The operations that a tensor comes from, and how many times each is used."""
    uses, pending = {root.op: 1}, list(root.op.inputs)
    while pending:
        op = pending.pop().op
        if op not in uses:
            pending += op.inputs
        uses[op] = uses.get(op, 0) + 1
    return uses


def _term(op: Operation, operands: list[_Term]) -> _Term:
    if op.type == "Const" and op.get_attr("value").size <= _LARGEST_CONSTANT:
        text = _literal(op.get_attr("value"))
        return _Term(text, _PREFIX if text.startswith("-") else _ATOM)
    if not operands:
        return _Term(op.name)
    if op.type == "Identity":
        return operands[0]
    if op.type in _PREFIXES:
        return _Term(_PREFIXES[op.type] + operands[0].within(_POWER), _PREFIX)
    if op.type in _INFIX:
        return _infix(*_INFIX[op.type], operands)
    arguments = [operand.text for operand in operands] + _options(op._attrs)
    return _Term(f"{_function_name(op.type)}({', '.join(arguments)})")


def _infix(symbol: str, binding: int, operands: list[_Term]) -> _Term:
    # Powers group from the right, comparisons not at all, and the rest from the left.
    left = binding + 1 if binding in (_POWER, _COMPARISON) else binding
    right = _PREFIX if binding == _POWER else binding + 1
    first, *rest = operands
    return _Term(f" {symbol} ".join([first.within(left), *(operand.within(right) for operand in rest)]), binding)


def _function_name(op_type: str) -> str:
    return _FUNCTIONS.get(op_type) or re.sub(r"(?<=[a-zD])(?=[A-Z])", "_", re.sub(r"V\d$", "", op_type)).lower()


def _options(attrs: Mapping[str, Any]) -> list[str]:
    """The attributes that are set, such as `transpose_a=True`."""
    shown = {key: value for key, value in attrs.items() if isinstance(value, int | float | str | tuple | DType)}
    return [
        f"{key}={value.name if isinstance(value, DType) else repr(value)}"
        for key, value in shown.items()
        if value is not False and value != ()
    ]


def _literal(value: Any) -> str:
    """NumPy's scalars print the fewest digits that their dtype needs: 0.1, and not 0.10000000149."""
    if np.ndim(value):
        return f"[{', '.join(map(_literal, value))}]"
    return str(value[()] if isinstance(value, np.ndarray) else value)
