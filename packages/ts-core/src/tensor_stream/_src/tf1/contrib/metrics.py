"""Metrics of one batch, and the older names of those that accumulate, which take the predictions first."""

from collections.abc import Callable, Mapping
from typing import Any

import tensor_stream as tf

from ...graph import dtypes
from ...graph.exactness import exact
from ...graph.scopes import name_scope
from ...graph.tensor import Tensor
from ...namespaces import on_first_use
from ...ops.basic.casts import cast
from ...ops.basic.logic import equal
from ...ops.basic.reductions import reduce_sum
from ...ops.basic.shapes import broadcast_to, shape
from ...ops.basic.sources import as_operands
from ...ops.nn.cross_entropy import checked_labels

__getattr__ = on_first_use(__name__)


def accuracy(predictions: Any, labels: Any, weights: Any = None, name: str | None = None) -> Tensor:
    """The weighted share of the predictions that equal their labels."""
    with name_scope(name, "accuracy", [predictions, labels]):
        predictions, labels = as_operands(predictions, labels)
        hits = cast(equal(predictions, checked_labels(labels, predictions)), dtypes.float32)
        counts = broadcast_to(cast(1.0 if weights is None else weights, dtypes.float32), shape(hits))
        return reduce_sum(hits * counts) / reduce_sum(counts)


def _predictions_first(metric: Callable[..., Any]) -> Callable[..., Any]:
    def streaming(predictions: Any, labels: Any, *args: Any, **kwargs: Any) -> Any:
        return metric(labels, predictions, *args, **kwargs)

    streaming.__name__, streaming.__doc__ = f"streaming_{metric.__name__}", f"`tf.metrics.{metric.__name__}`."
    return streaming


streaming_mean = tf.metrics.mean
streaming_accuracy = _predictions_first(tf.metrics.accuracy)
streaming_auc = _predictions_first(tf.metrics.auc)
streaming_mean_absolute_error = _predictions_first(tf.metrics.mean_absolute_error)
streaming_mean_iou = _predictions_first(tf.metrics.mean_iou)
streaming_mean_squared_error = _predictions_first(tf.metrics.mean_squared_error)
streaming_precision = _predictions_first(tf.metrics.precision)
streaming_recall = _predictions_first(tf.metrics.recall)
streaming_root_mean_squared_error = _predictions_first(tf.metrics.root_mean_squared_error)
streaming_sparse_precision_at_k = _predictions_first(tf.metrics.precision_at_k)
streaming_sparse_recall_at_k = _predictions_first(tf.metrics.recall_at_k)


def streaming_recall_at_k(predictions: Any, labels: Any, k: int, *args: Any, **kwargs: Any) -> Any:
    """How often an example's one label is among its `k` largest predictions."""
    return tf.metrics.mean(cast(tf.nn.in_top_k(predictions, labels, k), dtypes.float32), *args, **kwargs)


@exact
def streaming_pearson_correlation(
    predictions: Any, labels: Any, weights: Any = None, *collections: Any, name: str | None = None
) -> Any:
    """The correlation coefficient of all the predictions and labels so far."""
    with tf.variable_scope(name, "pearson_r", [predictions, labels]):
        x, y = (tf.reshape(cast(each, dtypes.float64), [-1]) for each in (predictions, labels))
        counts = tf.ones_like(x) * (1 if weights is None else tf.reshape(cast(weights, dtypes.float64), [-1]))
        terms = tf.stack([tf.ones_like(x), x, y])
        sums = tf.get_local_variable("sums", [3, 3], dtypes.float64, tf.zeros_initializer())
        tf.add_to_collection(tf.GraphKeys.METRIC_VARIABLES, sums)

        def correlation(totals: Any) -> Tensor:
            spread = totals[1:, 1:] * totals[0, 0] - totals[1:, :1] * totals[:1, 1:]
            return cast(spread[0, 1] / tf.sqrt(spread[0, 0] * spread[1, 1]), dtypes.float32)

        pair = correlation(sums), correlation(sums.assign_add(tf.matmul(terms * counts, terms, transpose_b=True)))
    for keys, result in zip(collections, pair):
        tf.add_to_collections(keys or (), result)
    return pair


def aggregate_metrics(*value_update_tuples: Any) -> tuple[list[Any], list[Any]]:
    """A list of the metrics' values, and one of their updates."""
    if not value_update_tuples:
        raise ValueError("aggregate_metrics needs at least one metric")
    values, updates = zip(*value_update_tuples)
    return list(values), list(updates)


def aggregate_metric_map(names_to_tuples: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The metrics' values by name, and their updates by name."""
    values, updates = aggregate_metrics(*names_to_tuples.values())
    return dict(zip(names_to_tuples, values)), dict(zip(names_to_tuples, updates))


__all__ = [name for name in dir() if name.startswith(("accuracy", "aggregate_", "streaming_"))]
