"""Metrics of one batch."""

from typing import Any

from ...graph import dtypes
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


__all__ = ["accuracy"]
