"""Helpers that declare an elementwise op and its public function in a line or two."""

from collections.abc import Callable, Set
from typing import Any, Protocol

from ...graph import dtypes
from ...graph.dtypes import DType
from ...graph.operation import Operation
from ...graph.sparse_tensor import or_sparse_values
from ...graph.tensor import OPERATOR_FUNCTIONS, Spec, Tensor
from ...ir.file_form import FileForm
from ...ir.op_def import OpDef, no_gradient
from .reductions import sum_to_shape_of
from .shape_rules import broadcast, common_dtype
from .sources import as_operands, convert_to_tensor

# The ops whose functions also take a SparseTensor.
_FOR_SPARSE = {"Abs", "Neg", "Sign", "Square", "Sqrt", "Tanh", "Erf"}


class UnaryFunction(Protocol):
    def __call__(self, x: Any, name: str | None = None) -> Tensor: ...


class BinaryFunction(Protocol):
    def __call__(self, x: Any, y: Any, name: str | None = None) -> Tensor: ...


def _published(function: Any, op_type: str, public_name: str, doc: str) -> None:
    function.__name__ = function.__qualname__ = public_name
    function.__doc__ = doc
    OPERATOR_FUNCTIONS[op_type] = function


def unary(
    op_type: str,
    public_name: str,
    doc: str,
    gradient: Callable[[Tensor, Tensor, Tensor], Tensor] | None = None,
    accepted: Set[DType] = dtypes.FLOATS,
    result: DType | None = None,
) -> tuple[OpDef, UnaryFunction]:
    """An op of one tensor. `gradient(x, y, grad)` gets the input, the output and the output's gradient."""
    definition = OpDef(op_type, (lambda x: Spec(result, x.shape)) if result else None, dtypes=accepted)
    definition.gradient((lambda op, grad: gradient(op.inputs[0], op.outputs[0], grad)) if gradient else no_gradient)

    def function(x: Any, name: str | None = None) -> Tensor:
        return definition.build(convert_to_tensor(x), name=name)

    _published(function, op_type, public_name, doc)
    return definition, or_sparse_values(function) if op_type in _FOR_SPARSE else function


def binary(
    op_type: str,
    public_name: str,
    doc: str,
    gradient: Callable[[Tensor, Tensor, Tensor, Tensor], tuple[Tensor, Tensor]] | None = None,
    accepted: Set[DType] = dtypes.NUMBERS,
    result: DType | None = None,
    default_name: str | None = None,
) -> tuple[OpDef, BinaryFunction]:
    """An op of two tensors that broadcast. `gradient(x, y, z, grad)` gives both gradients in the shape of `z`."""

    def shape_rule(x: Spec, y: Spec) -> Spec:
        dtype = common_dtype(x, y)
        return Spec(result or dtype, broadcast(x.shape, y.shape))

    def gradient_rule(op: Operation, grad: Tensor) -> list[Tensor] | None:
        x, y = op.inputs
        if gradient is None:
            return None
        for_x, for_y = gradient(x, y, op.outputs[0], grad)
        return [
            for_x if y.shape == () else sum_to_shape_of(x, for_x),
            for_y if x.shape == () else sum_to_shape_of(y, for_y),
        ]

    def function(x: Any, y: Any, name: str | None = None) -> Tensor:
        return definition.build(*as_operands(x, y), name=name or default_name)

    definition = OpDef(op_type, shape_rule, dtypes=accepted, file_form=FileForm())
    definition.gradient(gradient_rule)
    _published(function, op_type, public_name, doc)
    return definition, function
