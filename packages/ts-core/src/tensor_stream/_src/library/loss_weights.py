"""Lining up labels, predictions and weights, for losses and metrics."""

from typing import Any

from ..graph import dtypes
from ..graph.tensor import Tensor
from ..ops.basic.casts import cast
from ..ops.basic.shapes import broadcast_to, shape, squeeze


def check_alike(labels: Tensor, predictions: Tensor) -> None:
    """Broadcasting a column against a row would give a plausible number, and a wrong one."""
    if not labels.shape.is_compatible_with(predictions.shape):
        raise ValueError(f"the labels {labels.shape} and the predictions {predictions.shape} must have the same shape")


def without_spare_axis(x: Tensor, rank: int | None) -> Tensor:
    """`x` without its last axis, if that can be of size 1 and is one more than `rank` allows."""
    is_spare = rank is not None and x.shape.ndims == rank + 1 and x.shape[-1].value in (1, None)
    return squeeze(x, [-1]) if is_spare else x


def weights_for(values: Tensor, weights: Any) -> Tensor:
    """A float32 weight for each value, from a scalar or from a tensor of the values' rank."""
    weights = cast(weights, dtypes.float32)
    if weights.shape.ndims and values.shape.ndims not in (None, weights.shape.ndims):
        raise ValueError(f"the weights {weights.shape} must be a scalar or have the rank of the values {values.shape}")
    return broadcast_to(weights, shape(values))
