"""Comparisons, Boolean logic, and choosing between tensors."""

from collections.abc import Set
from typing import Any

from ...graph import dtypes
from ...graph.dtypes import DType
from ...graph.graph import graph_of
from ...graph.operation import Operation
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm
from ...ir.op_def import OpDef
from .elementwise import BinaryFunction, binary, unary
from .reductions import sum_to_shape_of
from .shape_rules import broadcast, common_dtype
from .sources import as_operands, convert_to_tensor

_BOOL = frozenset({dtypes.bool_})


def _test(op_type: str, name: str, symbol: str, accepted: Set[DType] = dtypes.NUMBERS) -> tuple[OpDef, BinaryFunction]:
    return binary(op_type, name, f"`x {symbol} y` for each element.", accepted=accepted, result=dtypes.bool_)


EQUAL, equal = _test("Equal", "equal", "==", dtypes.ALL)
NOT_EQUAL, not_equal = _test("NotEqual", "not_equal", "!=", dtypes.ALL)
LESS, less = _test("Less", "less", "<")
LESS_EQUAL, less_equal = _test("LessEqual", "less_equal", "<=")
GREATER, greater = _test("Greater", "greater", ">")
GREATER_EQUAL, greater_equal = _test("GreaterEqual", "greater_equal", ">=")
LOGICAL_AND, logical_and = _test("LogicalAnd", "logical_and", "and", _BOOL)
LOGICAL_OR, logical_or = _test("LogicalOr", "logical_or", "or", _BOOL)
LOGICAL_XOR, logical_xor = _test("LogicalXor", "logical_xor", "!=", _BOOL)
LOGICAL_XOR.decomposition(NOT_EQUAL)
LOGICAL_NOT, logical_not = unary("LogicalNot", "logical_not", "`not x` for each element.", accepted=_BOOL)

SELECT = OpDef("SelectV2", dtypes=_BOOL, file_form=FileForm("bool T"))


def select(condition: Any, x: Any, y: Any, name: str | None = None) -> Tensor:
    """`x` where the condition holds and `y` elsewhere. All three broadcast."""
    with graph_of([condition, x, y]).as_default():
        return SELECT.build(convert_to_tensor(condition), *as_operands(x, y), name=name)


@SELECT.shape_rule
def _select_shape(condition: Spec, x: Spec, y: Spec) -> Spec:
    return Spec(common_dtype(x, y), broadcast(broadcast(x.shape, y.shape), condition.shape))


@SELECT.gradient
def _select_gradient(op: Operation, grad: Tensor) -> list[Tensor | None]:
    condition, x, y = op.inputs
    return [None, sum_to_shape_of(x, select(condition, grad, 0)), sum_to_shape_of(y, select(condition, 0, grad))]
