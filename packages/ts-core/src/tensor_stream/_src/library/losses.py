"""Losses that are weighted, reduced to a scalar, and added to the collection "losses"."""

from typing import Any

from ..graph import dtypes
from ..graph.graph import GraphKeys
from ..graph.scopes import get_collection, name_scope
from ..graph.tensor import Tensor
from ..ops.array.ranges import range_
from ..ops.basic.arithmetic import absolute, add_n, log, maximum, minimum, square, squared_difference
from ..ops.basic.casts import cast
from ..ops.basic.logic import not_equal
from ..ops.basic.reductions import reduce_sum
from ..ops.basic.shape_rules import either
from ..ops.basic.shapes import rank, shape, size
from ..ops.basic.sources import constant, convert_to_tensor
from ..ops.math.nonfinite import div_no_nan
from ..ops.nn import cross_entropy
from ..ops.nn.relu import relu
from .loss_weights import alike, weights_for, without_spare_axis


class Reduction:
    """What the weighted losses' sum is divided by: nothing, the weights' sum, or a count. NONE does not add them up."""

    NONE = "none"
    SUM = "weighted_sum"
    MEAN = "weighted_mean"
    SUM_OVER_BATCH_SIZE = "weighted_sum_over_batch_size"
    SUM_BY_NONZERO_WEIGHTS = SUM_OVER_NONZERO_WEIGHTS = "weighted_sum_by_nonzero_weights"

    @classmethod
    def all(cls) -> tuple[str, ...]:
        """Every reduction."""
        return tuple(value for name, value in vars(Reduction).items() if name.isupper())


_LOSSES, _USUAL = GraphKeys.LOSSES, Reduction.SUM_BY_NONZERO_WEIGHTS


def compute_weighted_loss(
    losses: Any, weights: Any = 1.0, scope: str | None = None, loss_collection: Any = _LOSSES, reduction: str = _USUAL
) -> Tensor:
    """Weight and reduce `losses`. `weights` is a scalar, or has their rank and broadcasts to them."""
    with name_scope(scope, "weighted_loss", [losses, weights]):
        losses = convert_to_tensor(losses)
        loss = cast(_reduced(cast(losses, dtypes.float32), weights, reduction), losses.dtype)
    add_loss(loss, loss_collection)
    return loss


def _reduced(losses: Tensor, weights: Any, reduction: str) -> Tensor:
    is_unweighted = isinstance(weights, int | float) and weights == 1
    weights = None if is_unweighted else weights_for(losses, weights)
    weighted = losses if weights is None else losses * weights
    if reduction in (Reduction.NONE, Reduction.SUM):
        return weighted if reduction == Reduction.NONE else reduce_sum(weighted)
    if reduction not in (Reduction.MEAN, Reduction.SUM_OVER_BATCH_SIZE, Reduction.SUM_BY_NONZERO_WEIGHTS):
        raise ValueError(f"reduction must be one of tf.losses.Reduction, not {reduction!r}")
    if weights is None or reduction == Reduction.SUM_OVER_BATCH_SIZE:
        count = cast(size(losses), dtypes.float32)
    else:
        count = reduce_sum(weights if reduction == Reduction.MEAN else cast(not_equal(weights, 0), dtypes.float32))
    return div_no_nan(reduce_sum(weighted), count, name="value")


def _operands(labels: Any, predictions: Any, dtype: Any = dtypes.float32) -> tuple[Tensor, Tensor]:
    """Both as `dtype`, or if that is None, as the predictions are."""
    if labels is None or predictions is None:
        raise ValueError("a loss needs both labels and predictions, and one is None")
    predictions = convert_to_tensor(predictions) if dtype is None else cast(predictions, dtype)
    labels = cast(labels, predictions.dtype)
    return alike(labels, predictions), predictions


def absolute_difference(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: Any = _LOSSES,
    reduction: str = _USUAL,
) -> Tensor:
    """`abs(predictions - labels)`."""
    with name_scope(scope, "absolute_difference", [labels, predictions, weights]) as scope:
        labels, predictions = _operands(labels, predictions)
        losses = absolute(predictions - labels)
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def mean_squared_error(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: Any = _LOSSES,
    reduction: str = _USUAL,
) -> Tensor:
    """`(predictions - labels) ** 2`."""
    with name_scope(scope, "mean_squared_error", [labels, predictions, weights]) as scope:
        labels, predictions = _operands(labels, predictions)
        losses = squared_difference(predictions, labels)
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def huber_loss(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    delta: Any = 1.0,
    scope: str | None = None,
    loss_collection: Any = _LOSSES,
    reduction: str = _USUAL,
) -> Tensor:
    """Half the squared error up to an error of `delta`, and a straight line from there."""
    with name_scope(scope, "huber_loss", [labels, predictions, weights]) as scope:
        labels, predictions = _operands(labels, predictions)
        error = absolute(predictions - labels)
        near = minimum(error, delta)
        losses = 0.5 * square(near) + delta * (error - near)
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def log_loss(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    epsilon: float = 1e-7,
    scope: str | None = None,
    loss_collection: Any = _LOSSES,
    reduction: str = _USUAL,
) -> Tensor:
    """The cross-entropy between probabilities, with `epsilon` added inside each logarithm."""
    with name_scope(scope, "log_loss", [labels, predictions, weights]) as scope:
        labels, predictions = _operands(labels, predictions)
        losses = -labels * log(predictions + epsilon) - (1 - labels) * log(1 - predictions + epsilon)
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def hinge_loss(
    labels: Any,
    logits: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: Any = _LOSSES,
    reduction: str = _USUAL,
) -> Tensor:
    """How far each logit falls short of 1 where its label is 1, or of -1 where its label is 0."""
    with name_scope(scope, "hinge_loss", [labels, logits, weights]) as scope:
        labels, logits = _operands(labels, logits)
        losses = relu(1 - (2 * labels - 1) * logits)
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def cosine_distance(
    labels: Any,
    predictions: Any,
    axis: Any = None,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: Any = _LOSSES,
    reduction: str = _USUAL,
    dim: Any = None,
) -> Tensor:
    """One minus the dot product along `axis`, of vectors that already have a norm of 1."""
    with name_scope(scope, "cosine_distance_loss", [labels, predictions, weights]) as scope:
        if (axis := either(axis=axis, dim=dim)) is None:
            raise ValueError("cosine_distance needs an axis")
        labels, predictions = _operands(labels, predictions)
        losses = 1 - reduce_sum(predictions * labels, axis, keepdims=True)
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def sigmoid_cross_entropy(
    multi_class_labels: Any,
    logits: Any,
    weights: Any = 1.0,
    label_smoothing: float = 0,
    scope: str | None = None,
    loss_collection: Any = _LOSSES,
    reduction: str = _USUAL,
) -> Tensor:
    """The cross-entropy of `sigmoid(logits)`. `label_smoothing` moves the labels towards one half."""
    with name_scope(scope, "sigmoid_cross_entropy_loss", [multi_class_labels, logits, weights]) as scope:
        labels, logits = _operands(multi_class_labels, logits, None)
        if label_smoothing > 0:
            labels = labels * (1 - label_smoothing) + label_smoothing / 2
        losses = cross_entropy.sigmoid_cross_entropy_with_logits(labels, logits, name="xentropy")
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def softmax_cross_entropy(
    onehot_labels: Any,
    logits: Any,
    weights: Any = 1.0,
    label_smoothing: float = 0,
    scope: str | None = None,
    loss_collection: Any = _LOSSES,
    reduction: str = _USUAL,
) -> Tensor:
    """The cross-entropy of `softmax(logits)`. `label_smoothing` moves the labels towards an even distribution."""
    with name_scope(scope, "softmax_cross_entropy_loss", [onehot_labels, logits, weights]) as scope:
        labels, logits = _operands(onehot_labels, logits, None)
        if label_smoothing > 0:
            labels = labels * (1 - label_smoothing) + label_smoothing / cast(shape(labels)[-1], labels.dtype)
        losses = cross_entropy.softmax_cross_entropy_with_logits(labels=labels, logits=logits, name="xentropy")
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def sparse_softmax_cross_entropy(
    labels: Any,
    logits: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: Any = _LOSSES,
    reduction: str = _USUAL,
) -> Tensor:
    """The cross-entropy of `softmax(logits)`, where each label is the number of a class. Labels may be a column."""
    with name_scope(scope, "sparse_softmax_cross_entropy_loss", [labels, logits, weights]) as scope:
        labels, logits = convert_to_tensor(labels), convert_to_tensor(logits)
        logits = without_spare_axis(logits, labels, 1)
        labels = without_spare_axis(labels, logits, -1)
        losses = cross_entropy.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits, name="xentropy")
        if not isinstance(weights, int | float):
            weights = without_spare_axis(convert_to_tensor(weights), losses)
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def mean_pairwise_squared_error(
    labels: Any, predictions: Any, weights: Any = 1.0, scope: str | None = None, loss_collection: Any = _LOSSES
) -> Tensor:
    """For each example, the mean squared error of the differences between pairs of its elements; then their sum."""
    with name_scope(scope, "mean_pairwise_squared_error", [labels, predictions, weights]):
        errors = cast(predictions, dtypes.float32)
        errors -= alike(cast(labels, dtypes.float32), errors)
        present, axes = cast(not_equal(weights_for(errors, weights), 0), dtypes.float32), range_(1, rank(errors))
        count, total, squares = (reduce_sum(x, axes, keepdims=True) for x in (present, errors, errors * errors))
        each = 2 * div_no_nan(squares - div_no_nan(total * total, count), maximum(count - 1, 0))
        loss = reduce_sum(each * cast(weights, dtypes.float32), name="value")
    add_loss(loss, loss_collection)
    return loss


def add_loss(loss: Tensor, loss_collection: Any = _LOSSES) -> None:
    """Count a loss of your own in `get_total_loss`."""
    if loss_collection:
        loss.graph.add_to_collection(loss_collection, loss)


def get_losses(scope: str | None = None, loss_collection: Any = _LOSSES) -> list[Tensor]:
    """The losses made or added so far; with `scope`, those whose names start with it."""
    return get_collection(loss_collection, scope)


def get_regularization_losses(scope: str | None = None) -> list[Tensor]:
    """What the regularizers of variables and layers gave."""
    return get_collection(GraphKeys.REGULARIZATION_LOSSES, scope)


def get_regularization_loss(scope: str | None = None, name: str = "total_regularization_loss") -> Tensor:
    """The sum of the regularization losses, or zero if there are none."""
    losses = get_regularization_losses(scope)
    return add_n(losses, name=name) if losses else constant(0.0)


def get_total_loss(
    add_regularization_losses: bool = True, name: str = "total_loss", scope: str | None = None
) -> Tensor:
    """The sum of all the losses."""
    return add_n(get_losses(scope) + (get_regularization_losses(scope) if add_regularization_losses else []), name=name)
