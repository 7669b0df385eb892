"""The losses before `tf.losses`. They take the predictions first, and weights line up with the first axes."""

from typing import Any

import tensor_stream as tf

from ...library.losses import get_losses, get_regularization_losses, get_total_loss
from ...namespaces import on_first_use
from .framework.arg_scopes import add_arg_scope

__getattr__ = on_first_use(__name__)

__all__ = [
    "absolute_difference",
    "add_loss",
    "compute_weighted_loss",
    "cosine_distance",
    "get_losses",
    "get_regularization_losses",
    "get_total_loss",
    "hinge_loss",
    "log_loss",
    "mean_pairwise_squared_error",
    "mean_squared_error",
    "sigmoid_cross_entropy",
    "softmax_cross_entropy",
    "sparse_softmax_cross_entropy",
]

_EACH: dict[str, Any] = {"loss_collection": None, "reduction": tf.losses.Reduction.NONE, "scope": "each"}

add_loss = add_arg_scope(tf.losses.add_loss)


def compute_weighted_loss(losses: Any, weights: Any = 1.0, scope: str | None = None) -> Any:
    """The weighted sum over the number of losses whose weight is not zero. It joins the collection "losses"."""
    losses, weights = tf.convert_to_tensor(losses), tf.convert_to_tensor(weights)
    if weights.shape.ndims is None or losses.shape.ndims is None:
        raise ValueError(f"the ranks of the losses {losses.shape} and of the weights {weights.shape} must be known")
    if weights.shape.ndims == losses.shape.ndims + 1:
        weights = tf.squeeze(weights, -1)
    weights = weights[(..., *[None] * (len(losses.shape) - len(weights.shape)))]
    loss = tf.losses.compute_weighted_loss(losses, weights, scope, loss_collection=None)
    add_loss(loss)
    return loss


def absolute_difference(predictions: Any, labels: Any = None, weights: Any = 1.0, scope: str | None = None) -> Any:
    """The mean of `abs(predictions - labels)`."""
    each = tf.losses.absolute_difference(labels, predictions, **_EACH)
    return compute_weighted_loss(each, weights, scope or "absolute_difference")


def mean_squared_error(predictions: Any, labels: Any = None, weights: Any = 1.0, scope: str | None = None) -> Any:
    """The mean of `(predictions - labels) ** 2`."""
    each = tf.losses.mean_squared_error(labels, predictions, **_EACH)
    return compute_weighted_loss(each, weights, scope or "mean_squared_error")


def mean_pairwise_squared_error(
    predictions: Any, labels: Any = None, weights: Any = 1.0, scope: str | None = None
) -> Any:
    """Twice the variance of each example's errors, times its weight; then their sum."""
    with tf.name_scope(scope, "mean_pairwise_squared_error", [predictions, labels, weights]):
        predictions, labels = tf.cast(predictions, tf.float32), tf.cast(labels, tf.float32)
        predictions.shape.assert_is_compatible_with(labels.shape)
        _, variances = tf.nn.moments(tf.layers.flatten((predictions - labels)[..., None]), [1])
        loss = tf.reduce_sum(2 * variances * tf.reshape(tf.cast(weights, tf.float32), [-1]), name="value")
    add_loss(loss)
    return loss


def log_loss(
    predictions: Any, labels: Any = None, weights: Any = 1.0, epsilon: float = 1e-7, scope: str | None = None
) -> Any:
    """The mean cross-entropy of probabilities."""
    each = tf.losses.log_loss(labels, predictions, epsilon=epsilon, **_EACH)
    return compute_weighted_loss(each, weights, scope or "log_loss")


def hinge_loss(logits: Any, labels: Any = None, scope: str | None = None) -> Any:
    """The hinge loss of each logit, for labels of 0 and 1. It is neither reduced nor collected."""
    return tf.losses.hinge_loss(labels, logits, **_EACH | {"scope": scope})


def cosine_distance(
    predictions: Any,
    labels: Any = None,
    axis: Any = None,
    weights: Any = 1.0,
    scope: str | None = None,
    dim: Any = None,
) -> Any:
    """The mean of 1 less the dot product along `axis`, for vectors of length 1."""
    axis = dim if axis is None else axis
    each = tf.squeeze(tf.losses.cosine_distance(labels, predictions, axis, **_EACH), axis)
    return compute_weighted_loss(each, weights, scope or "cosine_distance_loss")


def sigmoid_cross_entropy(
    logits: Any, multi_class_labels: Any, weights: Any = 1.0, label_smoothing: float = 0, scope: str | None = None
) -> Any:
    """The mean cross-entropy of independent labels."""
    each = tf.losses.sigmoid_cross_entropy(multi_class_labels, logits, label_smoothing=label_smoothing, **_EACH)
    return compute_weighted_loss(each, weights, scope or "sigmoid_cross_entropy_loss")


def softmax_cross_entropy(
    logits: Any, onehot_labels: Any, weights: Any = 1.0, label_smoothing: float = 0, scope: str | None = None
) -> Any:
    """The mean cross-entropy of one class among several."""
    each = tf.losses.softmax_cross_entropy(onehot_labels, logits, label_smoothing=label_smoothing, **_EACH)
    return compute_weighted_loss(each, weights, scope or "softmax_cross_entropy_loss")


def sparse_softmax_cross_entropy(logits: Any, labels: Any, weights: Any = 1.0, scope: str | None = None) -> Any:
    """`softmax_cross_entropy` for labels that are the classes' numbers."""
    each = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=tf.reshape(labels, [-1]), logits=logits)
    return compute_weighted_loss(each, weights, scope or "sparse_softmax_cross_entropy_loss")
