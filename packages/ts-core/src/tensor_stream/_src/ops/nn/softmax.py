"""Softmax."""

from typing import Any

from ...graph import dtypes
from ...graph.tensor import Spec, Tensor
from ...ir.nodes import Value
from ...ir.op_def import OpDef
from ..basic.arithmetic import EXP, LOG, exp
from ..basic.casts import widened
from ..basic.reductions import MAX, SUM, reduce_sum
from ..basic.shape_rules import either
from ..basic.shapes import axis_last, transpose, transposed_back
from ..basic.sources import convert_to_tensor


def over_classes(logits: Spec) -> Spec:
    if logits.shape == ():
        raise ValueError("the logits need a dimension of classes, but are a scalar")
    return Spec(logits.dtype, logits.shape)


def shift(logits: Value) -> tuple[Value, Value]:
    """The logits less their greatest, so that nothing overflows, and the sum of their exponentials."""
    shifted = logits - MAX(logits, axes=-1, keep_dims=True)
    return shifted, SUM(EXP(shifted), axes=-1, keep_dims=True)


def is_last(axis: Any) -> bool:
    return axis is None or (isinstance(axis, int) and axis == -1)


def _along(definition: OpDef, logits: Any, axis: Any, name: str | None) -> Tensor:
    x = convert_to_tensor(logits)
    if is_last(axis):
        return definition.build(x, name=name)
    order = axis_last(x, axis)
    return transposed_back(definition.build(transpose(x, order)), order, name)


SOFTMAX = OpDef("Softmax", over_classes, dtypes=dtypes.FLOATS)


def softmax(logits: Any, axis: Any = None, name: str | None = None, dim: Any = None) -> Tensor:
    """Probabilities proportional to `exp(logits)` along `axis`, the last by default."""
    return _along(SOFTMAX, logits, either(axis=axis, dim=dim), name)


def softmax_gradient(probabilities: Tensor, grad: Tensor) -> Tensor:
    return (grad - reduce_sum(grad * probabilities, -1, keepdims=True)) * probabilities


SOFTMAX.gradient(lambda op, grad: softmax_gradient(op.outputs[0], grad))


@SOFTMAX.decomposition
@widened
def _decompose_softmax(logits: Value) -> Value:
    shifted, total = shift(logits)
    return EXP(shifted) / total


LOG_SOFTMAX = OpDef("LogSoftmax", over_classes, dtypes=dtypes.FLOATS)
LOG_SOFTMAX.gradient(lambda op, grad: grad - reduce_sum(grad, -1, keepdims=True) * exp(op.outputs[0]))


def log_softmax(logits: Any, axis: Any = None, name: str | None = None, dim: Any = None) -> Tensor:
    """The logarithm of `softmax`, accurate where the probabilities are tiny."""
    return _along(LOG_SOFTMAX, logits, either(axis=axis, dim=dim), name)


@LOG_SOFTMAX.decomposition
@widened
def _decompose_log_softmax(logits: Value) -> Value:
    shifted, total = shift(logits)
    return shifted - LOG(total)
