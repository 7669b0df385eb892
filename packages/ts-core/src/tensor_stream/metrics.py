"""Metrics that accumulate over batches, in local variables.

Each gives `(value, update)`: running `update` takes in a batch and gives the new value. Run
`tf.local_variables_initializer()` to start, and to start again."""

from ._src.library.metrics import (
    accuracy,
    auc,
    mean,
    mean_absolute_error,
    mean_squared_error,
    precision,
    recall,
    root_mean_squared_error,
)
from ._src.namespaces import on_first_use

__getattr__ = on_first_use(__name__)

__all__ = [
    "accuracy",
    "auc",
    "mean",
    "mean_absolute_error",
    "mean_squared_error",
    "precision",
    "recall",
    "root_mean_squared_error",
]
