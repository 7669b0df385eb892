"""Softmax."""

from typing import Any

from ..graph import dtypes
from ..graph.tensor import Spec, Tensor
from .arithmetic import EXP, LOG, exp
from .definition import OpDef
from .reductions import MAX, SUM, reduce_sum
from .rules import axis_of
from .shapes import transpose
from .sources import convert_to_tensor
from .values import Value


def over_classes(logits: Spec) -> Spec:
    if logits.shape == ():
        raise ValueError("the logits need a dimension of classes, but are a scalar")
    return Spec(logits.dtype, logits.shape)


def shift(logits: Value) -> tuple[Value, Value]:
    """The logits less their greatest, so that nothing overflows, and the sum of their exponentials."""
    shifted = logits - MAX(logits, axes=-1, keep_dims=True)
    return shifted, SUM(EXP(shifted), axes=-1, keep_dims=True)


def _classes_last(x: Tensor, axis: int | None) -> Tensor:
    """Swap an axis with the last one. Doing it twice restores the order."""
    if axis is None or axis == -1:
        return x
    order = list(range(len(x.shape)))
    at = axis_of(axis, len(order))
    order[at], order[-1] = order[-1], order[at]
    return transpose(x, order)


def _along(definition: OpDef, logits: Any, axis: int | None, name: str | None) -> Tensor:
    return _classes_last(definition.build(_classes_last(convert_to_tensor(logits), axis), name=name), axis)


SOFTMAX = OpDef("Softmax", over_classes, dtypes=dtypes.FLOATS)


def softmax(logits: Any, axis: int | None = None, name: str | None = None, dim: int | None = None) -> Tensor:
    """Probabilities proportional to `exp(logits)` along `axis`, the last by default."""
    return _along(SOFTMAX, logits, dim if axis is None else axis, name)


def softmax_gradient(probabilities: Tensor, grad: Tensor) -> Tensor:
    return (grad - reduce_sum(grad * probabilities, -1, keepdims=True)) * probabilities


SOFTMAX.gradient(lambda op, grad: softmax_gradient(op.outputs[0], grad))


@SOFTMAX.decomposition
def _(logits: Value) -> Value:
    shifted, total = shift(logits)
    return EXP(shifted) / total


LOG_SOFTMAX = OpDef("LogSoftmax", over_classes, dtypes=dtypes.FLOATS)
LOG_SOFTMAX.gradient(lambda op, grad: grad - reduce_sum(grad, -1, keepdims=True) * exp(op.outputs[0]))


def log_softmax(logits: Any, axis: int | None = None, name: str | None = None, dim: int | None = None) -> Tensor:
    """The logarithm of `softmax`, accurate where the probabilities are tiny."""
    return _along(LOG_SOFTMAX, logits, dim if axis is None else axis, name)


@LOG_SOFTMAX.decomposition
def _(logits: Value) -> Value:
    shifted, total = shift(logits)
    return shifted - LOG(total)
