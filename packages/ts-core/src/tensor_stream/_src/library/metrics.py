"""Metrics that accumulate over batches, in local variables.

Each gives `(value, update)`: running `update` takes in a batch and gives the new value. Run
`tf.local_variables_initializer()` to start, and to start again.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Protocol

from ..graph import dtypes
from ..graph.graph import GraphKeys
from ..graph.scopes import add_to_collection, control_dependencies, name_scope
from ..graph.tensor import Tensor
from ..ops.basic.arithmetic import absolute, log, maximum, minimum, sqrt, squared_difference
from ..ops.basic.casts import cast
from ..ops.basic.checks import assert_greater_equal, assert_less_equal
from ..ops.basic.filling import zeros
from ..ops.basic.logic import equal, logical_and, logical_not, select
from ..ops.basic.reductions import reduce_sum
from ..ops.basic.shapes import reshape
from ..ops.basic.sources import convert_to_tensor
from ..ops.math.nonfinite import div_no_nan
from ..ops.state.variables import Variable
from .loss_weights import alike, weights_for, with_last_axis, without_spare_axis

_Keys = Iterable[str] | None
_Pair = tuple[Tensor, Tensor]


class _Metric(Protocol):
    def __call__(
        self,
        labels: Any,
        predictions: Any,
        weights: Any = None,
        metrics_collections: _Keys = None,
        updates_collections: _Keys = None,
        name: str | None = None,
    ) -> _Pair: ...


def _accumulated(sums: Mapping[str, Tensor], formula: Callable[..., Tensor]) -> _Pair:
    """`formula` of a running total for each of `sums`, before and after they are added."""
    keys = [GraphKeys.LOCAL_VARIABLES, GraphKeys.METRIC_VARIABLES]
    totals = [
        Variable(zeros(total.shape if total.shape.ndims else [], total.dtype), False, keys, name=name)
        for name, total in sums.items()
    ]
    value = formula(*totals, name="value")
    return value, formula(*map(Variable.assign_add, totals, sums.values()), name="update_op")


def _weighted_sum(values: Tensor, weights: Any) -> Tensor:
    return reduce_sum(cast(values, dtypes.float32) * _weights(values, weights))


def _weights(values: Tensor, weights: Any) -> Tensor:
    weights = without_spare_axis(convert_to_tensor(1.0 if weights is None else weights), values)
    return weights_for(values, with_last_axis(weights, values))


def _mean(values: Tensor, weights: Any) -> _Pair:
    sums = {"total": _weighted_sum(values, weights), "count": reduce_sum(_weights(values, weights))}
    return _accumulated(sums, div_no_nan)


def _collected(pair: _Pair, *collections: _Keys) -> _Pair:
    for tensor, keys in zip(pair, collections):
        for key in keys or ():
            add_to_collection(key, tensor)
    return pair


def mean(
    values: Any,
    weights: Any = None,
    metrics_collections: _Keys = None,
    updates_collections: _Keys = None,
    name: str | None = None,
) -> _Pair:
    """The weighted mean of all the values so far."""
    with name_scope(name, "mean", [values, weights]):
        return _collected(_mean(convert_to_tensor(values), weights), metrics_collections, updates_collections)


def _metric(measure: Callable[[Tensor, Tensor, Any], _Pair]) -> _Metric:
    """Gives `measure(labels, predictions, weights)` the arguments that all the metrics take."""

    def metric(
        labels: Any,
        predictions: Any,
        weights: Any = None,
        metrics_collections: _Keys = None,
        updates_collections: _Keys = None,
        name: str | None = None,
    ) -> _Pair:
        with name_scope(name, measure.__name__, [labels, predictions, weights]):
            labels, predictions = convert_to_tensor(labels), convert_to_tensor(predictions)
            predictions = without_spare_axis(predictions, labels)
            labels = alike(without_spare_axis(labels, predictions), predictions)
            return _collected(measure(labels, predictions, weights), metrics_collections, updates_collections)

    metric.__name__, metric.__qualname__, metric.__doc__ = measure.__name__, measure.__name__, measure.__doc__
    return metric


@_metric
def accuracy(labels: Tensor, predictions: Tensor, weights: Any) -> _Pair:
    """How often the predictions equal the labels."""
    return _mean(equal(cast(predictions, labels.dtype), labels), weights)


@_metric
def mean_absolute_error(labels: Tensor, predictions: Tensor, weights: Any) -> _Pair:
    """The mean of `abs(predictions - labels)`."""
    return _mean(absolute(predictions - labels), weights)


@_metric
def mean_squared_error(labels: Tensor, predictions: Tensor, weights: Any) -> _Pair:
    """The mean of `(predictions - labels) ** 2`."""
    return _mean(squared_difference(predictions, labels), weights)


@_metric
def root_mean_squared_error(labels: Tensor, predictions: Tensor, weights: Any) -> _Pair:
    """The square root of the mean squared error."""
    value, update = _mean(squared_difference(predictions, labels), weights)
    return sqrt(value), sqrt(update)


def _share_confirmed(claims: Tensor, confirmations: Tensor, weights: Any, misses: str) -> _Pair:
    claims, confirmations = cast(claims, dtypes.bool_), cast(confirmations, dtypes.bool_)
    sums = {
        "true_positives/count": _weighted_sum(logical_and(claims, confirmations), weights),
        f"{misses}/count": _weighted_sum(logical_and(claims, logical_not(confirmations)), weights),
    }
    return _accumulated(sums, lambda hits, others, name: div_no_nan(hits, hits + others, name))


@_metric
def precision(labels: Tensor, predictions: Tensor, weights: Any) -> _Pair:
    """The share of the true predictions whose labels are true. Any number but zero is true."""
    return _share_confirmed(predictions, labels, weights, "false_positives")


@_metric
def recall(labels: Tensor, predictions: Tensor, weights: Any) -> _Pair:
    """The share of the true labels whose predictions are true. Any number but zero is true."""
    return _share_confirmed(labels, predictions, weights, "false_negatives")


def auc(
    labels: Any,
    predictions: Any,
    weights: Any = None,
    num_thresholds: int = 200,
    metrics_collections: _Keys = None,
    updates_collections: _Keys = None,
    curve: str = "ROC",
    name: str | None = None,
    summation_method: str = "trapezoidal",
    thresholds: Iterable[float] | None = None,
) -> _Pair:
    """The area under the "ROC" or "PR" curve, from even thresholds or the given ones. Predictions are in [0, 1].

    `summation_method` is "trapezoidal", "minoring", "majoring", or for a "PR" curve "careful_interpolation".
    """
    heights = {"trapezoidal": _middle, "careful_interpolation": _middle, "minoring": minimum, "majoring": maximum}
    if summation_method not in heights:
        raise ValueError(f"summation_method must be one of {', '.join(heights)}, not {summation_method!r}")
    if curve not in ("ROC", "PR"):
        raise ValueError(f"curve must be 'ROC' or 'PR', not {curve!r}")

    def area(hits: Tensor, misses: Tensor, rejections: Tensor, alarms: Tensor, name: str) -> Tensor:
        if (curve, summation_method) == ("PR", "careful_interpolation"):
            return _interpolated_pr_area(hits, misses, alarms, name)
        tiny = 1e-6
        found = (hits + tiny) / (hits + misses + tiny)
        x, y = (
            (alarms / (alarms + rejections + tiny), found)
            if curve == "ROC"
            else (found, (hits + tiny) / (hits + alarms + tiny))
        )
        return reduce_sum((x[:-1] - x[1:]) * heights[summation_method](y[:-1], y[1:]), name=name)

    def measure(labels: Tensor, predictions: Tensor, weights: Any) -> _Pair:
        return _accumulated(_outcomes(labels, predictions, weights, spanning(num_thresholds, thresholds)), area)

    return _metric(measure)(labels, predictions, weights, metrics_collections, updates_collections, name or "auc")


def _middle(a: Any, b: Any, name: str | None = None) -> Any:
    return (a + b) / 2


def _interpolated_pr_area(hits: Tensor, misses: Tensor, alarms: Tensor, name: str) -> Tensor:
    """Between thresholds, hits are taken to grow in line with claims (Davis and Goadrich, 2006)."""
    claims, gained = hits + alarms, hits[:-1] - hits[1:]
    slope = div_no_nan(gained, claims[:-1] - claims[1:])
    growth = select(claims[1:] > 0, div_no_nan(claims[:-1], claims[1:]), 1)
    return reduce_sum(
        div_no_nan(slope * (gained + (hits[1:] - slope * claims[1:]) * log(growth)), hits[1:] + misses[1:]), name=name
    )


def spanning(count: int, inner: Iterable[float] | None = None) -> list[float]:
    """Thresholds from just below 0 to just above 1: `count` even ones, or else those two and the given ones."""
    return [-1e-7, *sorted((step / (count - 1) for step in range(1, count - 1)) if inner is None else inner), 1 + 1e-7]


def _outcomes(labels: Tensor, predictions: Tensor, weights: Any, thresholds: list[float]) -> dict[str, Tensor]:
    """The weighted confusion matrix at each threshold."""
    scores, problem = cast(predictions, dtypes.float32), "predictions must be in [0, 1]"
    with control_dependencies(
        [assert_greater_equal(scores, 0.0, message=problem), assert_less_equal(scores, 1.0, message=problem)]
    ):
        claimed = cast(reshape(scores, [-1, 1]) > thresholds, dtypes.float32)
    weights = reshape(_weights(scores, weights), [-1, 1])
    true = weights * reshape(cast(cast(labels, dtypes.bool_), dtypes.float32), [-1, 1])
    outcomes = {
        "true_positives": true * claimed,
        "false_negatives": true * (1 - claimed),
        "true_negatives": (weights - true) * (1 - claimed),
        "false_positives": (weights - true) * claimed,
    }
    return {name: reduce_sum(each, 0) for name, each in outcomes.items()}
