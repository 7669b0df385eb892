"""What programs import as `tensorflow.python.ops.metrics_impl`."""

from typing import Any

import tensor_stream as tf

from ...graph.tensor import Tensor
from ...library.metrics import _accumulated
from ..metrics import _confusion


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(tf.metrics, name)


def _streaming_confusion_matrix(
    labels: Any, predictions: Any, num_classes: int, weights: Any = None
) -> tuple[Tensor, Tensor]:
    """The running confusion matrix and its update, on which packages of metrics for several classes build."""
    return _accumulated({"total_confusion_matrix": _confusion(labels, predictions, num_classes, weights)}, tf.identity)
