"""The rarer metrics: counts of outcomes, rates at thresholds, means by class, and ranking."""

from collections.abc import Callable, Sequence
from typing import Any

import tensor_stream as tf

from ..graph.sparse_tensor import SparseTensorValue
from ..graph.tensor import Tensor
from ..library.loss_weights import alike, without_spare_axis
from ..library.metrics import (
    _accumulated,
    _collected,
    _Keys,
    _mean,
    _metric,
    _outcomes,
    _Pair,
    _weighted_sum,
    _weights,
    mean,
    spanning,
)
from .batches import size_along

_OUTCOMES = {
    "true_positives": (True, True),
    "false_positives": (False, True),
    "true_negatives": (False, False),
    "false_negatives": (True, False),
}


def _named(function: Callable[..., _Pair], name: str, summary: str) -> Callable[..., _Pair]:
    function.__name__, function.__qualname__, function.__doc__ = name, name, summary
    return function


def _count(outcome: str) -> Callable[..., _Pair]:
    def measure(labels: Tensor, predictions: Tensor, weights: Any) -> _Pair:
        label, prediction = _OUTCOMES[outcome]
        fits = tf.equal(tf.cast(labels, tf.bool), label) & tf.equal(tf.cast(predictions, tf.bool), prediction)
        return _accumulated({"count": _weighted_sum(fits, weights)}, tf.identity)

    return _metric(_named(measure, outcome, f"The total weight of the {outcome.replace('_', ' ')}."))


true_positives, false_positives, true_negatives, false_negatives = map(_count, _OUTCOMES)


def _at_thresholds(what: str, outcomes: Sequence[str], formula: Callable[..., Tensor]) -> Callable[..., _Pair]:
    def metric(
        labels: Any,
        predictions: Any,
        thresholds: Sequence[float],
        weights: Any = None,
        metrics_collections: _Keys = None,
        updates_collections: _Keys = None,
        name: str | None = None,
    ) -> _Pair:
        def measure(labels: Tensor, predictions: Tensor, weights: Any) -> _Pair:
            found = _outcomes(labels, predictions, weights, list(thresholds))
            return _accumulated({key: found[key] for key in outcomes}, formula)

        return _metric(measure)(labels, predictions, weights, metrics_collections, updates_collections, name or scope)

    scope = what if what in _OUTCOMES else f"{what}_at_thresholds"
    summary = f"`{what}` at each threshold, where a prediction in [0, 1] is true if it is above that."
    return _named(metric, f"{what}_at_thresholds", summary)


def _rate(hits: Tensor, others: Tensor, name: str) -> Tensor:
    return tf.divide(hits, hits + others + 1e-7, name)


(
    true_positives_at_thresholds,
    false_positives_at_thresholds,
    true_negatives_at_thresholds,
    false_negatives_at_thresholds,
) = (_at_thresholds(outcome, [outcome], tf.identity) for outcome in _OUTCOMES)
precision_at_thresholds = _at_thresholds("precision", ["true_positives", "false_positives"], _rate)
recall_at_thresholds = _at_thresholds("recall", ["true_positives", "false_negatives"], _rate)


def _at_rate(wanted: str, given: str, target: float, count: int, labels: Any, predictions: Any, *rest: Any) -> _Pair:
    """One rate, at the threshold where the other is nearest to `target`."""
    if not 0 <= target <= 1:
        raise ValueError(f"{given} must be in [0, 1], but is {target}")

    def formula(hits: Tensor, misses: Tensor, rejections: Tensor, alarms: Tensor, name: str) -> Tensor:
        rates = {"sensitivity": _rate(hits, misses, "found"), "specificity": _rate(rejections, alarms, "rejected")}
        distances = tf.abs(rates[given] - target)
        # Of thresholds that are equally near, the one that favours the wanted rate.
        best = tf.argmin(distances) if wanted == "sensitivity" else count - 1 - tf.argmin(distances[::-1])
        return tf.identity(rates[wanted][best], name)

    def measure(labels: Tensor, predictions: Tensor, weights: Any) -> _Pair:
        return _accumulated(_outcomes(labels, predictions, weights, spanning(count)), formula)

    return _metric(measure)(labels, predictions, *rest)


def sensitivity_at_specificity(
    labels: Any,
    predictions: Any,
    specificity: float,
    weights: Any = None,
    num_thresholds: int = 200,
    metrics_collections: _Keys = None,
    updates_collections: _Keys = None,
    name: str | None = None,
) -> _Pair:
    """The share of true labels that are found, where that of false ones rejected is about `specificity`."""
    rest = weights, metrics_collections, updates_collections, name or "sensitivity_at_specificity"
    return _at_rate("sensitivity", "specificity", specificity, num_thresholds, labels, predictions, *rest)


def specificity_at_sensitivity(
    labels: Any,
    predictions: Any,
    sensitivity: float,
    weights: Any = None,
    num_thresholds: int = 200,
    metrics_collections: _Keys = None,
    updates_collections: _Keys = None,
    name: str | None = None,
) -> _Pair:
    """The share of false labels that are rejected, where that of true ones found is about `sensitivity`."""
    rest = weights, metrics_collections, updates_collections, name or "specificity_at_sensitivity"
    return _at_rate("specificity", "sensitivity", sensitivity, num_thresholds, labels, predictions, *rest)


def mean_iou(
    labels: Any,
    predictions: Any,
    num_classes: int,
    weights: Any = None,
    metrics_collections: _Keys = None,
    updates_collections: _Keys = None,
    name: str | None = None,
) -> _Pair:
    """The mean intersection over union of the classes that occur. Its update gives the confusion matrix."""

    def formula(matrix: Tensor, name: str) -> Tensor:
        if name == "update_op":
            return matrix
        hits = tf.cast(tf.diag_part(matrix), tf.float32)
        union = tf.cast(tf.reduce_sum(matrix, 0) + tf.reduce_sum(matrix, 1), tf.float32) - hits
        total, present = tf.reduce_sum(tf.div_no_nan(hits, union)), tf.count_nonzero(union, dtype=tf.float32)
        return tf.identity(tf.div_no_nan(total, present), "mean_iou")

    with tf.name_scope(name, "mean_iou", [labels, predictions, weights]):
        matrix = _confusion(labels, predictions, num_classes, weights)
        return _collected(
            _accumulated({"total_confusion_matrix": matrix}, formula), metrics_collections, updates_collections
        )


def _confusion(labels: Any, predictions: Any, count: int, weights: Any) -> Any:
    rows, columns = (tf.reshape(tf.cast(x, tf.int64), [-1]) for x in (labels, predictions))
    rows.shape.assert_is_compatible_with(columns.shape)
    weights = (
        None if weights is None else tf.broadcast_to(tf.reshape(tf.cast(weights, tf.float64), [-1]), tf.shape(rows))
    )
    return tf.reshape(tf.confusion_matrix(rows, columns, count, tf.float64, weights=weights), [count, count])


def mean_per_class_accuracy(
    labels: Any,
    predictions: Any,
    num_classes: int,
    weights: Any = None,
    metrics_collections: _Keys = None,
    updates_collections: _Keys = None,
    name: str | None = None,
) -> _Pair:
    """The mean of each class's accuracy. Its update gives those."""

    def formula(seen: Tensor, hits: Tensor, name: str) -> Any:
        each = tf.div_no_nan(hits, seen, name)
        return each if name == "update_op" else tf.reduce_mean(each, name="mean_accuracy")

    with tf.name_scope(name, "mean_accuracy", [labels, predictions, weights]):
        matrix = tf.cast(_confusion(labels, predictions, num_classes, weights), tf.float32)
        sums = {"total": tf.reduce_sum(matrix, 1), "count": tf.diag_part(matrix)}
        return _collected(_accumulated(sums, formula), metrics_collections, updates_collections)


def mean_tensor(
    values: Any,
    weights: Any = None,
    metrics_collections: _Keys = None,
    updates_collections: _Keys = None,
    name: str | None = None,
) -> _Pair:
    """The weighted mean of each element of tensors of one known shape."""
    with tf.name_scope(name, "mean", [values, weights]):
        values = tf.cast(values, tf.float32)
        counts = tf.reshape(_weights(values, weights), values.shape.as_list())
        pair = _accumulated({"total_tensor": values * counts, "count_tensor": counts}, tf.div_no_nan)
        return _collected(pair, metrics_collections, updates_collections)


def percentage_below(
    values: Any,
    threshold: Any,
    weights: Any = None,
    metrics_collections: _Keys = None,
    updates_collections: _Keys = None,
    name: str | None = None,
) -> _Pair:
    """The share of the values that are below `threshold`."""
    name = name or "percentage_below_threshold"
    return mean(tf.less(values, threshold), weights, metrics_collections, updates_collections, name)


def mean_relative_error(
    labels: Any,
    predictions: Any,
    normalizer: Any,
    weights: Any = None,
    metrics_collections: _Keys = None,
    updates_collections: _Keys = None,
    name: str | None = None,
) -> _Pair:
    """The mean of `abs(predictions - labels) / normalizer`, with 0 where that is 0."""

    def measure(labels: Tensor, predictions: Tensor, weights: Any) -> _Pair:
        scale = alike(without_spare_axis(tf.convert_to_tensor(normalizer), predictions), predictions)
        return _mean(tf.div_no_nan(tf.abs(predictions - labels), scale), weights)

    name = name or "mean_relative_error"
    return _metric(measure)(labels, predictions, weights, metrics_collections, updates_collections, name)


def mean_cosine_distance(
    labels: Any,
    predictions: Any,
    dim: int,
    weights: Any = None,
    metrics_collections: _Keys = None,
    updates_collections: _Keys = None,
    name: str | None = None,
) -> _Pair:
    """1 less the mean dot product along `dim`, for vectors of length 1."""
    with tf.name_scope(name, "mean_cosine_distance", [labels, predictions, weights]):
        value, update = _mean(tf.reduce_sum(tf.multiply(predictions, labels), dim, keepdims=True), weights)
        return _collected((1 - value, 1 - update), metrics_collections, updates_collections)


def _as_sets(labels: Any, chosen: Tensor) -> tuple[Tensor, Tensor]:
    """Each example's labels along a last axis, and which of those count: padding and repeats do not."""
    if isinstance(labels, tf.SparseTensor | SparseTensorValue):
        marks = tf.SparseTensor(labels.indices, tf.ones_like(labels.values, tf.bool), labels.dense_shape)
        labels, is_given = (tf.sparse_tensor_to_dense(x, validate_indices=False) for x in (labels, marks))
    else:
        is_given = tf.ones_like(labels, tf.bool)
    sizes = [*(size_along(chosen, axis) for axis in range(len(chosen.shape) - 1)), -1]
    labels, is_given = tf.reshape(tf.cast(labels, tf.int64), sizes), tf.reshape(is_given, sizes)
    return labels, is_given & ~_repeats(labels, is_given)


def _repeats(ids: Tensor, is_given: Tensor) -> Any:
    places = tf.range(tf.shape(ids)[-1])
    return tf.reduce_any(
        tf.equal(ids[..., None], ids[..., None, :]) & is_given[..., None, :] & (places < places[:, None]), -1
    )


def _total(counts: Tensor, weights: Any) -> Tensor:
    counts = tf.cast(counts, tf.float64)
    return tf.reduce_sum(counts if weights is None else counts * tf.cast(_weights(counts, weights), tf.float64))


def _hits(labels: Tensor, is_label: Tensor, chosen: Tensor) -> Any:
    return tf.reduce_any(tf.equal(chosen[..., None], labels[..., None, :]) & is_label[..., None, :], -1)


def _at_top_k(what: str, summary: str) -> Callable[..., _Pair]:
    def metric(
        labels: Any,
        predictions_idx: Any,
        k: int | None = None,
        class_id: int | None = None,
        weights: Any = None,
        metrics_collections: _Keys = None,
        updates_collections: _Keys = None,
        name: str | None = None,
    ) -> _Pair:
        suffix = f"at_{k or 'k'}{'' if class_id is None else f'_class{class_id}'}"
        with tf.name_scope(name, f"{what}_{suffix}", [predictions_idx, weights]):
            chosen = tf.cast(predictions_idx, tf.int64)
            (labels, is_label), is_chosen = _as_sets(labels, chosen), ~_repeats(chosen, tf.ones_like(chosen, tf.bool))
            if class_id is not None:
                is_label, is_chosen = is_label & tf.equal(labels, class_id), is_chosen & tf.equal(chosen, class_id)
            hits = tf.count_nonzero(_hits(labels, is_label, chosen) & is_chosen, -1)
            others, kind = (is_chosen, "positive") if what == "precision" else (is_label, "negative")
            sums = {
                f"true_positive_{suffix}": _total(hits, weights),
                f"false_{kind}_{suffix}": _total(tf.count_nonzero(others, -1) - hits, weights),
            }
            pair = _accumulated(sums, lambda hits, misses, name: tf.divide(hits, hits + misses, name))
            return _collected(pair, metrics_collections, updates_collections)

    return _named(metric, f"{what}_at_top_k", summary)


precision_at_top_k = _at_top_k("precision", "The share of the chosen classes that are among their example's labels.")
recall_at_top_k = _at_top_k("recall", "The share of the labels that are among their example's chosen classes.")


def precision_at_k(labels: Any, predictions: Any, k: int, *args: Any, **kwargs: Any) -> _Pair:
    """`precision_at_top_k` of the `k` largest predictions, with its other arguments."""
    return precision_at_top_k(labels, tf.nn.top_k(predictions, k)[1], k, *args, **kwargs)


def recall_at_k(labels: Any, predictions: Any, k: int, *args: Any, **kwargs: Any) -> _Pair:
    """`recall_at_top_k` of the `k` largest predictions, with its other arguments."""
    return recall_at_top_k(labels, tf.nn.top_k(predictions, k)[1], k, *args, **kwargs)


def average_precision_at_k(
    labels: Any,
    predictions: Any,
    k: int,
    weights: Any = None,
    metrics_collections: _Keys = None,
    updates_collections: _Keys = None,
    name: str | None = None,
) -> _Pair:
    """The mean over the examples of the average precision of their `k` largest predictions."""
    if k < 1:
        raise ValueError(f"k must be positive, but is {k}")
    with tf.name_scope(name, f"average_precision_at_{k}", [predictions, weights]):
        chosen = tf.cast(tf.nn.top_k(predictions, k)[1], tf.int64)
        labels, is_label = _as_sets(labels, chosen)
        hits = tf.cast(_hits(labels, is_label, chosen), tf.float64)
        precisions = tf.reduce_sum(hits * tf.cumsum(hits, -1) / tf.range(1, k + 1, dtype=tf.float64), -1)
        each = precisions / tf.minimum(tf.count_nonzero(is_label & (labels >= 0), -1, dtype=tf.float64), k)
        sums = {"total": _total(each, weights), "max": _total(tf.ones_like(each), weights)}
        return _collected(_accumulated(sums, tf.div_no_nan), metrics_collections, updates_collections)
