"""Softmax, and the cross-entropy built on it."""

from typing import Any

from ..graph import dtypes
from ..graph.operation import Operation
from ..graph.scopes import name_scope
from ..graph.tensor import Spec, Tensor
from .arithmetic import EXP, LOG, add_n, exp
from .casts import cast
from .control import stop_gradient
from .definition import OpDef
from .reductions import MAX, SUM, reduce_sum, sum_to_shape_of
from .rules import axis_of, broadcast, common_dtype
from .shapes import BROADCAST_TO, expand_dims, transpose
from .sources import convert_to_tensor
from .values import Value


def _over_classes(logits: Spec) -> Spec:
    if logits.shape == ():
        raise ValueError("the logits need a dimension of classes, but are a scalar")
    return Spec(logits.dtype, logits.shape)


def _shifted(logits: Value) -> tuple[Value, Value]:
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


SOFTMAX = OpDef("Softmax", _over_classes, dtypes=dtypes.FLOATS)


def softmax(logits: Any, axis: int | None = None, name: str | None = None, dim: int | None = None) -> Tensor:
    """Probabilities proportional to `exp(logits)` along `axis`, the last by default."""
    return _along(SOFTMAX, logits, dim if axis is None else axis, name)


def _softmax_gradient(probabilities: Tensor, grad: Tensor) -> Tensor:
    return (grad - reduce_sum(grad * probabilities, -1, keepdims=True)) * probabilities


SOFTMAX.gradient(lambda op, grad: _softmax_gradient(op.outputs[0], grad))


@SOFTMAX.decomposition
def _(logits: Value) -> Value:
    shifted, total = _shifted(logits)
    return EXP(shifted) / total


LOG_SOFTMAX = OpDef("LogSoftmax", _over_classes, dtypes=dtypes.FLOATS)
LOG_SOFTMAX.gradient(lambda op, grad: grad - reduce_sum(grad, -1, keepdims=True) * exp(op.outputs[0]))


def log_softmax(logits: Any, axis: int | None = None, name: str | None = None, dim: int | None = None) -> Tensor:
    """The logarithm of `softmax`, accurate where the probabilities are tiny."""
    return _along(LOG_SOFTMAX, logits, dim if axis is None else axis, name)


@LOG_SOFTMAX.decomposition
def _(logits: Value) -> Value:
    shifted, total = _shifted(logits)
    return shifted - LOG(total)


# Its outputs are the loss and the loss's gradient for the logits.
CROSS_ENTROPY = OpDef("SoftmaxCrossEntropyWithLogits", dtypes=dtypes.FLOATS)


def softmax_cross_entropy_with_logits_v2(
    labels: Any, logits: Any, axis: int | None = None, name: str | None = None, dim: int | None = None
) -> Tensor:
    """The cross-entropy between the distributions `labels` and `softmax(logits)`, one for each example."""
    axis = dim if axis is None else axis
    with name_scope(name, "softmax_cross_entropy_with_logits", [labels, logits]) as scope:
        logits = convert_to_tensor(logits)
        operands = [logits, cast(labels, logits.dtype)]
        if axis is not None and axis != -1:
            order = list(range(len(logits.shape)))
            order.append(order.pop(axis_of(axis, len(order))))
            operands = [transpose(operand, order) for operand in operands]
        return CROSS_ENTROPY.build(*operands, name=scope)


def softmax_cross_entropy_with_logits(
    *, labels: Any, logits: Any, dim: int = -1, name: str | None = None, axis: int | None = None
) -> Tensor:
    """Like `softmax_cross_entropy_with_logits_v2`, but no gradient flows into the labels."""
    with name_scope(name, "softmax_cross_entropy_with_logits_sg", [labels, logits]) as scope:
        return softmax_cross_entropy_with_logits_v2(stop_gradient(labels), logits, axis, scope, dim)


@CROSS_ENTROPY.shape_rule
def _(logits: Spec, labels: Spec) -> list[Spec]:
    both = _over_classes(Spec(common_dtype(logits, labels), broadcast(logits.shape, labels.shape)))
    return [Spec(both.dtype, None if both.shape is None else both.shape[:-1]), both]


@CROSS_ENTROPY.gradient
def _(op: Operation, for_loss: Tensor | None, for_slope: Tensor | None) -> list[Tensor]:
    logits = op.inputs[0]
    terms = []
    if for_loss is not None:
        weight = expand_dims(for_loss, -1)
        terms.append((weight * op.outputs[1], -weight * log_softmax(logits)))
    if for_slope is not None:
        terms.append((_softmax_gradient(softmax(logits), for_slope), -for_slope))
    return [add_n([sum_to_shape_of(x, part) for part in parts]) for x, parts in zip(op.inputs, zip(*terms))]


@CROSS_ENTROPY.decomposition
def _(logits: Value, labels: Value) -> list[Value]:
    shifted, total = _shifted(BROADCAST_TO(logits, shape=broadcast(logits.shape, labels.shape)))
    return [SUM(labels * (LOG(total) - shifted), axes=-1, keep_dims=False), EXP(shifted) / total - labels]
