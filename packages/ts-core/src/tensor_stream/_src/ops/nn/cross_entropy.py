"""Cross-entropy losses."""

from typing import Any

from ...graph import dtypes
from ...graph.operation import Operation
from ...graph.scopes import name_scope
from ...graph.shapes import merge
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm
from ...ir.nodes import Value
from ...ir.op_def import OpDef
from ..array.concatenation import concat
from ..basic.arithmetic import EXP, LOG, add, add_n, exp, log1p, maximum
from ..basic.assertions import ASSERT
from ..basic.casts import CAST, cast, widened
from ..basic.control import identity, stop_gradient
from ..basic.filling import IOTA, ones
from ..basic.logic import EQUAL, SELECT, equal, select
from ..basic.reductions import SUM, reduce_all, require, sum_to_shape_of
from ..basic.shape_rules import broadcast, common_dtype, either
from ..basic.shapes import BROADCAST_TO, EXPAND_DIMS, axis_last, expand_dims, rank, shape, transpose
from ..basic.sources import as_indices, as_operands, convert_to_tensor
from .softmax import is_last, log_softmax, over_classes, shift, softmax, softmax_gradient

# Its outputs are the loss and the loss's gradient for the logits.
CROSS_ENTROPY = OpDef("SoftmaxCrossEntropyWithLogits", dtypes=dtypes.FLOATS)


def softmax_cross_entropy_with_logits_v2(
    labels: Any, logits: Any, axis: Any = None, name: str | None = None, dim: Any = None
) -> Tensor:
    """The cross-entropy between the distributions `labels` and `softmax(logits)`, one for each example."""
    axis = either(axis=axis, dim=dim)
    with name_scope(name, "softmax_cross_entropy_with_logits", [labels, logits]) as scope:
        logits = convert_to_tensor(logits)
        operands = [logits, cast(labels, logits.dtype)]
        if not is_last(axis):
            order = axis_last(logits, axis)
            operands = [transpose(operand, order) for operand in operands]
        return CROSS_ENTROPY.build(*operands, name=scope)


def softmax_cross_entropy_with_logits(
    *, labels: Any, logits: Any, dim: Any = -1, name: str | None = None, axis: Any = None
) -> Tensor:
    """Like `softmax_cross_entropy_with_logits_v2`, but no gradient flows into the labels."""
    with name_scope(name, "softmax_cross_entropy_with_logits_sg", [labels, logits]) as scope:
        return softmax_cross_entropy_with_logits_v2(
            stop_gradient(labels), logits, axis, scope, None if is_last(dim) else dim
        )


@CROSS_ENTROPY.shape_rule
def _cross_entropy_shape(logits: Spec, labels: Spec) -> list[Spec]:
    both = over_classes(Spec(common_dtype(logits, labels), broadcast(logits.shape, labels.shape)))
    return [Spec(both.dtype, None if both.shape is None else both.shape[:-1]), both]


@CROSS_ENTROPY.gradient
def _cross_entropy_gradient(op: Operation, for_loss: Tensor | None, for_slope: Tensor | None) -> list[Tensor]:
    logits = op.inputs[0]
    terms = []
    if for_loss is not None:
        weight = expand_dims(for_loss, -1)
        terms.append((weight * op.outputs[1], -weight * log_softmax(logits)))
    if for_slope is not None:
        terms.append((softmax_gradient(softmax(logits), for_slope), -for_slope))
    return [add_n([sum_to_shape_of(x, part) for part in parts]) for x, parts in zip(op.inputs, zip(*terms))]


@CROSS_ENTROPY.decomposition
@widened
def _decompose_cross_entropy(logits: Value, labels: Value) -> list[Value]:
    shifted, total = shift(BROADCAST_TO(logits, shape=broadcast(logits.shape, labels.shape)))
    return [SUM(labels * (LOG(total) - shifted), axes=-1, keep_dims=False), EXP(shifted) / total - labels]


SPARSE_CROSS_ENTROPY = OpDef(
    "SparseSoftmaxCrossEntropyWithLogits", dtypes=dtypes.FLOATS, file_form=FileForm("T Tlabels")
)


def sparse_softmax_cross_entropy_with_logits(*, labels: Any, logits: Any, name: str | None = None) -> Tensor:
    """The cross-entropy of `softmax(logits)` where each of `labels` is the number of the one right class."""
    with name_scope(name, "SparseSoftmaxCrossEntropyWithLogits", [labels, logits]) as scope:
        return SPARSE_CROSS_ENTROPY.build(convert_to_tensor(logits), as_indices(labels), name=scope)


@SPARSE_CROSS_ENTROPY.shape_rule
def _sparse_cross_entropy_shape(logits: Spec, labels: Spec) -> list[Spec]:
    examples = over_classes(logits).shape
    try:
        return [Spec(logits.dtype, merge(labels.shape, examples and examples[:-1])), Spec(logits.dtype, logits.shape)]
    except ValueError:
        raise ValueError(
            f"the labels {labels} must have the shape of the logits {logits} without the classes"
        ) from None


@SPARSE_CROSS_ENTROPY.gradient
def _sparse_cross_entropy_gradient(op: Operation, for_loss: Tensor | None, for_slope: Tensor | None) -> Tensor:
    terms = [] if for_loss is None else [expand_dims(for_loss, -1) * op.outputs[1]]
    return add_n(terms if for_slope is None else [*terms, softmax_gradient(softmax(op.inputs[0]), for_slope)])


@SPARSE_CROSS_ENTROPY.rewrite
@widened
def _rewrite_sparse_cross_entropy(logits: Value, labels: Value) -> list[Value]:
    classes, labels = logits.shape[-1], CAST(labels, DstT=dtypes.int64)
    require((labels >= 0) & (labels < classes), f"a label is outside the range [0, {classes}) of the classes", labels)
    is_right = EQUAL(EXPAND_DIMS(labels, axis=-1), IOTA(size=classes, dtype=dtypes.int64))
    shifted, total = shift(logits)
    loss = SUM(SELECT(is_right, LOG(total) - shifted, logits.like(0)), axes=-1, keep_dims=False)
    return [loss, EXP(shifted) / total - CAST(is_right, DstT=logits.dtype)]


def checked_labels(labels: Tensor, predictions: Tensor) -> Tensor:
    """The labels, in a run where they and the predictions are not a column and a row.

    Those would broadcast to a table of all the pairs, which gives a plausible number and a wrong one.
    """
    ndims, both = labels.shape.ndims, (labels, predictions)
    if ndims is not None and ndims == predictions.shape.ndims:
        pairs = zip(labels.shape.as_list(), predictions.shape.as_list())
        if sum(one is None or one != other for one, other in pairs) < 2:
            return labels
    most = maximum(rank(labels), rank(predictions))
    sizes = [concat([ones([most - rank(x)], dtypes.int32), shape(x)], 0) for x in both]
    first_fits, second_fits = (reduce_all(equal(sizes[0], sizes[1]) | equal(each, 1)) for each in sizes)
    problem = "the labels and the predictions must have the same shape, but have"
    check = ASSERT.build_operation(first_fits | second_fits, *map(shape, both), problem=problem, summarize=-1)
    with labels.graph.control_dependencies([check]):
        return identity(labels)


def of_one_shape(logits: Any, labels: Any) -> tuple[Tensor, Tensor]:
    x, wanted = as_operands(logits, labels)
    if not x.shape.is_compatible_with(wanted.shape):
        raise ValueError(f"the logits {x.shape} and the labels {wanted.shape} must have the same shape")
    return x, checked_labels(wanted, x)


def sigmoid_cross_entropy_with_logits(labels: Any = None, logits: Any = None, name: str | None = None) -> Tensor:
    """For each element, the cross-entropy between the probabilities `labels` and `sigmoid(logits)`."""
    if labels is None or logits is None:
        raise ValueError("sigmoid_cross_entropy_with_logits needs both labels and logits")
    with name_scope(name, "logistic_loss", [labels, logits]) as scope:
        x, wanted = of_one_shape(logits, labels)
        # Unlike relu and abs, these choices give the right gradient at zero.
        positive = x >= 0
        return add(select(positive, x, 0) - x * wanted, log1p(exp(select(positive, -x, x))), scope)
