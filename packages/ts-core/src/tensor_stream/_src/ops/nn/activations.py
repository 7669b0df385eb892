"""The activations other than `relu`, `tanh` and `sigmoid`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...graph import dtypes
from ...graph.operation import Operation
from ...graph.scopes import name_scope
from ...graph.tensor import Tensor, TensorLike
from ...ir.file_form import FileForm
from ...ir.nodes import Value
from ...ir.op_def import OpDef
from ..array.concatenation import concat
from ..basic.arithmetic import EXP, LOG1P, MAXIMUM, negative, sign
from ..basic.casts import cast, widened
from ..basic.filling import Zero
from ..basic.logic import SELECT, select
from ..basic.sources import convert_to_tensor
from ..math.hyperbolic import EXPM1
from ..math.sigmoids import SIGMOID, sigmoid
from .relu import relu

_SELU_SCALE, _SELU_FLOOR = 1.0507009873554805, 1.7580993408473768


def _slope(
    op_type: str, formula: Callable[..., Value], curvature: Callable[[Tensor], Tensor] | None = None, **defaults: Any
) -> OpDef:
    """An activation's gradient as one op of (grad, x), where `x` is its input or its output."""
    definition = OpDef(op_type, dtypes=dtypes.FLOATS, file_form=FileForm(**defaults))
    definition.decomposition(formula)

    @definition.gradient
    def gradient(op: Operation, grad: Tensor) -> list[Any]:
        outer, x = op.inputs
        return [definition.build(grad, x, **op._attrs), grad * outer * curvature(x) if curvature else Zero]

    return definition


def _is_negative(y: Tensor) -> Tensor:
    return cast(y < 0, y.dtype)


ELU_GRAD = _slope("EluGrad", lambda grad, y: SELECT(y < 0, grad * (y + 1), grad), _is_negative)
ELU = OpDef("Elu", dtypes=dtypes.FLOATS)
ELU.decomposition(lambda x: SELECT(x < 0, EXPM1(x), x))
ELU.gradient(lambda op, grad: ELU_GRAD.build(grad, op.outputs[0]))


def elu(features: Any, name: str | None = None) -> Tensor:
    """`exp(features) - 1` below zero, and `features` above."""
    return ELU.build(convert_to_tensor(features), name=name)


SELU_GRAD = _slope("SeluGrad", lambda grad, y: grad * SELECT(y < 0, y + _SELU_FLOOR, y.like(_SELU_SCALE)), _is_negative)
SELU = OpDef("Selu", dtypes=dtypes.FLOATS)
SELU.decomposition(lambda x: SELECT(x < 0, EXPM1(x) * _SELU_FLOOR, x * _SELU_SCALE))
SELU.gradient(lambda op, grad: SELU_GRAD.build(grad, op.outputs[0]))


def selu(features: Any, name: str | None = None) -> Tensor:
    """`elu`, scaled on each side so that it keeps a mean of 0 and a variance of 1."""
    return SELU.build(convert_to_tensor(features), name=name)


LEAKY_RELU_GRAD = _slope("LeakyReluGrad", lambda grad, x, alpha: SELECT(x > 0, grad, grad * alpha), alpha=0.2)
LEAKY_RELU = OpDef("LeakyRelu", dtypes=dtypes.FLOATS, file_form=FileForm(alpha=0.2))
LEAKY_RELU.decomposition(lambda x, alpha: SELECT(x > 0, x, x * alpha))
LEAKY_RELU.gradient(lambda op, grad: LEAKY_RELU_GRAD.build(grad, op.inputs[0], **op._attrs))


def leaky_relu(features: Any, alpha: Any = 0.2, name: str | None = None) -> Tensor:
    """`alpha * features` below zero, and `features` above. Integers become float32."""
    with name_scope(name, "LeakyRelu", [features, alpha]) as scope:
        x = convert_to_tensor(features)
        x = cast(x, dtypes.float32) if x.dtype.is_integer else x
        if isinstance(alpha, TensorLike):
            return select(x > 0, x, x * alpha, scope)
        return LEAKY_RELU.build(x, alpha=float(np.float32(alpha)), name=scope)  # as a graph file holds it


SOFTPLUS_GRAD = _slope("SoftplusGrad", lambda grad, x: grad * SIGMOID(x), lambda x: sigmoid(x) * sigmoid(-x))
SOFTPLUS = OpDef("Softplus", dtypes=dtypes.FLOATS)
SOFTPLUS.decomposition(widened(lambda x: MAXIMUM(x, x.like(0)) + LOG1P(EXP(-abs(x)))))
SOFTPLUS.gradient(lambda op, grad: SOFTPLUS_GRAD.build(grad, op.inputs[0]))


def softplus(features: Any, name: str | None = None) -> Tensor:
    """`log(1 + exp(features))`, without overflow."""
    return SOFTPLUS.build(convert_to_tensor(features), name=name)


SOFTSIGN_GRAD = _slope(
    "SoftsignGrad", lambda grad, x: grad / (1 + abs(x)) / (1 + abs(x)), lambda x: -2 * sign(x) / (1 + abs(x)) ** 3
)
SOFTSIGN = OpDef("Softsign", dtypes=dtypes.FLOATS)
SOFTSIGN.decomposition(lambda x: x / (1 + abs(x)))
SOFTSIGN.gradient(lambda op, grad: SOFTSIGN_GRAD.build(grad, op.inputs[0]))


def softsign(features: Any, name: str | None = None) -> Tensor:
    """`features / (1 + abs(features))`."""
    return SOFTSIGN.build(convert_to_tensor(features), name=name)


def swish(features: Any, beta: Any = 1.0) -> Tensor:
    """`features * sigmoid(beta * features)`."""
    x = convert_to_tensor(features)
    return x * sigmoid(x * beta)


def crelu(features: Any, name: str | None = None, axis: Any = -1) -> Tensor:
    """`relu(features)` and `relu(-features)`, joined along `axis`."""
    with name_scope(name, "CRelu", [features]):
        x = convert_to_tensor(features)
        return relu(concat([x, -x], axis))


def log_sigmoid(x: Any, name: str | None = None) -> Tensor:
    """`log(sigmoid(x))`, accurate for any `x`."""
    with name_scope(name, "LogSigmoid", [x]) as scope:
        return negative(softplus(negative(x)), scope)
