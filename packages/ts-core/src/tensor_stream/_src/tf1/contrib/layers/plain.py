"""Layers without variables."""

from typing import Any

from ..... import layers
from ....graph.tensor import Tensor
from ..framework.arg_scopes import add_arg_scope
from .conventions import data_format_of, finished


@add_arg_scope
def flatten(inputs: Any, outputs_collections: Any = None, scope: str | None = None) -> Tensor:
    """Join all the axes but the first."""
    return finished(layers.flatten(inputs, scope or "Flatten"), None, outputs_collections)


@add_arg_scope
def dropout(
    inputs: Any,
    keep_prob: Any = 0.5,
    noise_shape: Any = None,
    is_training: Any = True,
    outputs_collections: Any = None,
    scope: str | None = None,
    seed: int | None = None,
) -> Tensor:
    """If `is_training`, a bool or a tensor, keep each element with probability `keep_prob`, and scale those up."""
    outputs = layers.dropout(inputs, 1 - keep_prob, noise_shape, seed, is_training, scope or "Dropout")
    return finished(outputs, None, outputs_collections)


@add_arg_scope
def max_pool2d(
    inputs: Any,
    kernel_size: Any,
    stride: Any = 2,
    padding: str = "VALID",
    data_format: str = "NHWC",
    outputs_collections: Any = None,
    scope: str | None = None,
) -> Tensor:
    """The greatest element of each window."""
    layer = layers.MaxPooling2D(kernel_size, stride, padding, data_format_of(data_format), scope or "MaxPool2D")
    return finished(layer(inputs), None, outputs_collections)


@add_arg_scope
def avg_pool2d(
    inputs: Any,
    kernel_size: Any,
    stride: Any = 2,
    padding: str = "VALID",
    data_format: str = "NHWC",
    outputs_collections: Any = None,
    scope: str | None = None,
) -> Tensor:
    """The mean of each window."""
    layer = layers.AveragePooling2D(kernel_size, stride, padding, data_format_of(data_format), scope or "AvgPool2D")
    return finished(layer(inputs), None, outputs_collections)
