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
from ._src.namespaces import names_in, on_first_use

__getattr__ = on_first_use(
    __name__,
    **names_in(
        "_src.tf1.metrics",
        """average_precision_at_k false_negatives false_negatives_at_thresholds false_positives
        false_positives_at_thresholds mean_cosine_distance mean_iou mean_per_class_accuracy mean_relative_error
        mean_tensor percentage_below precision_at_k precision_at_thresholds precision_at_top_k recall_at_k
        recall_at_thresholds recall_at_top_k sparse_average_precision_at_k=average_precision_at_k
        sparse_precision_at_k=precision_at_k true_negatives true_negatives_at_thresholds true_positives
        true_positives_at_thresholds sensitivity_at_specificity specificity_at_sensitivity""",
    ),
)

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
