"""An elementwise op of another package and its function, in one call."""

from collections.abc import Callable, Set

from ..autodiff.decompositions import gradient_from_decomposition
from ..graph import dtypes
from ..graph.dtypes import DType
from ..graph.tensor import Tensor
from ..ir.op_def import OpDef
from ..ops.basic import elementwise
from ..ops.basic.elementwise import BinaryFunction, UnaryFunction


def unary(
    op_type: str,
    public_name: str,
    doc: str,
    gradient: Callable[[Tensor, Tensor, Tensor], Tensor] | None = None,
    accepted: Set[DType] = dtypes.FLOATS,
    result: DType | None = None,
) -> tuple[OpDef, UnaryFunction]:
    """A new elementwise op of one tensor, and its function. It takes the `accepted` dtypes, and gives `result` if set.

    `gradient(x, y, grad)` gets the input, the output and the output's gradient. Without one, the gradient follows from
    the op's decomposition.
    """
    definition, function = elementwise.unary(op_type, public_name, doc, gradient, accepted, result)
    if gradient is None:
        definition.gradient(gradient_from_decomposition)
    return definition, function


def binary(
    op_type: str,
    public_name: str,
    doc: str,
    gradient: Callable[[Tensor, Tensor, Tensor, Tensor], tuple[Tensor, Tensor]] | None = None,
    accepted: Set[DType] = dtypes.NUMBERS,
    result: DType | None = None,
) -> tuple[OpDef, BinaryFunction]:
    """Like `unary`, for two tensors that broadcast. `gradient(x, y, z, grad)` gives both gradients in `z`'s shape."""
    definition, function = elementwise.binary(op_type, public_name, doc, gradient, accepted, result)
    if gradient is None:
        definition.gradient(gradient_from_decomposition)
    return definition, function
