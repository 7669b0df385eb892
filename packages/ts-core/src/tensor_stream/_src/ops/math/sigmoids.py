"""`tanh` and `sigmoid`."""

from collections.abc import Callable

from ...graph import dtypes
from ...graph.tensor import Tensor
from ...ir.nodes import Value
from ...ir.op_def import OpDef
from ..basic.arithmetic import EXP
from ..basic.casts import widened
from ..basic.elementwise import unary


def _grad_op(op_type: str, formula: Callable[[Value, Value], Value], curvature: Callable[[Tensor], Tensor]) -> OpDef:
    """The gradient of an activation as one op of (y, grad), so that a compiler keeps nothing but `y` for it."""
    definition = OpDef(op_type, dtypes=dtypes.FLOATS)
    definition.decomposition(formula)
    definition.gradient(lambda op, g: [g * op.inputs[1] * curvature(op.inputs[0]), definition.build(op.inputs[0], g)])
    return definition


TANH_GRAD = _grad_op("TanhGrad", lambda y, grad: grad * (1 - y * y), lambda y: -2 * y)
TANH, tanh = unary("Tanh", "tanh", "The hyperbolic tangent.", lambda x, y, g: TANH_GRAD.build(y, g))

SIGMOID_GRAD = _grad_op("SigmoidGrad", lambda y, grad: grad * y * (1 - y), lambda y: 1 - 2 * y)
SIGMOID, sigmoid = unary("Sigmoid", "sigmoid", "`1 / (1 + exp(-x))`.", lambda x, y, g: SIGMOID_GRAD.build(y, g))
SIGMOID.decomposition(widened(lambda x: 1 / (1 + EXP(-x))))
