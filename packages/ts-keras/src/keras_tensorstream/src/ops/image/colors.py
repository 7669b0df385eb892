"""Colour spaces."""

from typing import Any

import tensor_stream as tf

from ...conversion import as_float, cast
from ...eager import call
from ...tensor import Tensor
from .. import numpy as knp
from .batches import as_batch

_LUMA = (0.2989, 0.5870, 0.1140)


def rgb_to_grayscale(images: Any, data_format: str | None = None) -> Tensor:
    x, restore = as_batch(images, data_format)
    if x.shape[-1] not in (1, 3):
        raise ValueError(f"Invalid channel size: expected 3 (RGB) or 1 (Grayscale). Received: shape={x.shape}")
    if x.shape[-1] == 1:
        return restore(x)
    return restore(cast(knp.sum(as_float(x) * cast(_LUMA, as_float(x).dtype), -1, keepdims=True), x.dtype))


def _converted(function: Any, images: Any, data_format: str | None) -> Tensor:
    x, restore = as_batch(images, data_format)
    if x.kind != "f":
        raise ValueError(f"Invalid images dtype: expected float dtype. Received: images.dtype={x.dtype}")
    return restore(call(function, x, exact=True))


def rgb_to_hsv(images: Any, data_format: str | None = None) -> Tensor:
    return _converted(tf.image.rgb_to_hsv, images, data_format)


def hsv_to_rgb(images: Any, data_format: str | None = None) -> Tensor:
    return _converted(tf.image.hsv_to_rgb, images, data_format)
