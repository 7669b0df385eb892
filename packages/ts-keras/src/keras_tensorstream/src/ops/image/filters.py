"""Fixed convolutions of each channel."""

from typing import Any

import numpy as np
from keras.src.backend.common import standardize_data_format

from ...conversion import as_float, as_sizes, cast, shape
from ...tensor import Tensor
from .. import numpy as knp
from ..nn import depthwise_conv
from .batches import as_batch


def _filtered(x: Tensor, kernels: Any, padding: str) -> Tensor:
    """`kernels` has a row, a column and a kernel's number as its axes."""
    kernels = knp.repeat(knp.expand_dims(kernels, 2), x.shape[-1], 2)
    return depthwise_conv(x, kernels, padding=padding, data_format="channels_last")


def gaussian_blur(images: Any, kernel_size: Any = (3, 3), sigma: Any = (1.0, 1.0), data_format: Any = None) -> Tensor:
    x, restore = as_batch(as_float(images), data_format)
    rows, columns = (
        knp.exp(-0.5 * ((knp.arange(size) - (size - 1) / 2) / cast(sigma[axis], "float32")) ** 2)
        for axis, size in enumerate(as_sizes(kernel_size))
    )
    return restore(_filtered(x, knp.outer(rows / knp.sum(rows), columns / knp.sum(columns))[..., None], "same"))


def sobel_edges(images: Any, data_format: str | None = None) -> Tensor:
    x, _ = as_batch(as_float(images), data_format)
    vertical = np.outer([-1, 0, 1], [1, 2, 1])
    padded = knp.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)], "reflect")
    edges = knp.reshape(_filtered(padded, np.stack([vertical, vertical.T], -1), "valid"), [*shape(x), 2])
    return knp.moveaxis(edges, 3, 1) if standardize_data_format(data_format) == "channels_first" else edges
