"""Lining up labels, predictions and weights, for losses and metrics. A rank may be known only in the run."""

from typing import Any

from ..graph import dtypes
from ..graph.tensor import Tensor
from ..ops.array.concatenation import concat
from ..ops.basic.assertions import ASSERT
from ..ops.basic.casts import cast
from ..ops.basic.filling import ones
from ..ops.basic.logic import equal
from ..ops.basic.reductions import reduce_all
from ..ops.basic.shapes import broadcast_to, expand_dims, rank, reshape, shape, squeeze
from ..ops.nn.cross_entropy import checked_labels


def alike(labels: Tensor, predictions: Tensor) -> Tensor:
    """The labels, which are refused if they do not have the shape of the predictions."""
    if not labels.shape.is_compatible_with(predictions.shape):
        raise ValueError(f"the labels {labels.shape} and the predictions {predictions.shape} must have the same shape")
    return checked_labels(labels, predictions)


def without_spare_axis(x: Tensor, other: Tensor, expected: int = 0) -> Tensor:
    """`x` without its last axis, if that is of size 1 and spare. It should have `expected` more axes than `other`."""
    ndims, others = x.shape.ndims, other.shape.ndims
    if ndims == 0 or x.shape[-1].value not in (1, None):
        return x
    if ndims is not None and others is not None:
        return squeeze(x, [-1]) if ndims == others + expected + 1 else x
    sizes = shape(x)
    is_spare = equal(rank(x), rank(other) + expected + 1) & reduce_all(equal(sizes[-1:], 1))
    return reshape(x, sizes[: rank(x) - cast(is_spare, dtypes.int32)])


def with_last_axis(weights: Tensor, values: Tensor) -> Tensor:
    """The weights with a last axis of size 1, if they lack only that one of the values' axes."""
    ndims, wanted = weights.shape.ndims, values.shape.ndims
    if ndims == 0 or (ndims is not None and wanted is not None):
        return expand_dims(weights, -1) if ndims and ndims + 1 == wanted else weights
    missing = cast(equal(rank(weights) + 1, rank(values)), dtypes.int32)
    return reshape(weights, concat([shape(weights), ones([missing], dtypes.int32)], 0))


def weights_for(values: Tensor, weights: Any) -> Tensor:
    """A float32 weight for each value, from a scalar or from a tensor of the values' rank."""
    weights, checks = cast(weights, dtypes.float32), []
    ndims, wanted = weights.shape.ndims, values.shape.ndims
    if ndims is None or (ndims and wanted is None):
        fits = equal(rank(weights), 0) | equal(rank(weights), rank(values))
        problem = "the weights must be a scalar or have the rank of the values, but the shapes are"
        checks.append(ASSERT.build_operation(fits, shape(weights), shape(values), problem=problem, summarize=-1))
    elif ndims not in (0, wanted):
        raise ValueError(f"the weights {weights.shape} must be a scalar or have the rank of the values {values.shape}")
    with values.graph.control_dependencies(checks):
        return broadcast_to(weights, shape(values))
