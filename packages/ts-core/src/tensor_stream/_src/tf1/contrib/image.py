"""Projective transforms of images, which are matrices, single images or batches."""

from typing import Any

import tensor_stream as tf

from ...graph.tensor import Tensor
from ...namespaces import on_first_use
from ..batches import size_along
from ..ops.boxes import sampled

__getattr__ = on_first_use(__name__)

__all__ = [
    "angles_to_projective_transforms",
    "rotate",
    "transform",
    "translate",
    "translations_to_projective_transforms",
]


def _as_batch(images: Any) -> tuple[Tensor, Any]:
    """A batch of images, and the index that takes its added axes away again."""
    x = tf.convert_to_tensor(images)
    if x.shape.ndims not in (2, 3, 4):
        raise TypeError(f"expected images with 2, 3 or 4 axes, but got the shape {x.shape}")
    return {2: (x[None, ..., None], (0, ..., 0)), 3: (x[None], 0), 4: (x, ...)}[x.shape.ndims]


def transform(
    images: Any, transforms: Any, interpolation: str = "NEAREST", output_shape: Any = None, name: str | None = None
) -> Tensor:
    """With the row [a, b, c, d, e, f, g, h], pixel (x, y) comes from `(ax + by + c, dx + ey + f) / (gx + hy + 1)`."""
    if interpolation.upper() not in ("NEAREST", "BILINEAR"):
        raise ValueError(f"interpolation must be 'NEAREST' or 'BILINEAR', not {interpolation!r}")
    with tf.name_scope(name, "transform", [images, transforms]):
        batch, restore = _as_batch(images)
        sizes = [size_along(batch, axis) for axis in (1, 2)] if output_shape is None else output_shape
        y, x = (tf.cast(tf.range(sizes[axis]), tf.float32) for axis in (0, 1))
        a, b, c, d, e, f, g, h = tf.unstack(tf.reshape(tf.cast(transforms, tf.float32), [-1, 8, 1, 1]), axis=1)
        depth, y = g * x + h * y[:, None] + 1, y[:, None]
        pixels = batch if batch.dtype.is_floating else tf.cast(batch, tf.float32)
        places = (d * x + e * y + f) / depth, (a * x + b * y + c) / depth
        which = tf.range(size_along(batch, 0))[:, None, None]
        return tf.cast(sampled(pixels, which, *places, interpolation.upper() == "NEAREST"), batch.dtype)[restore]


def angles_to_projective_transforms(
    angles: Any, image_height: Any, image_width: Any, name: str | None = None
) -> Tensor:
    """The rows for `transform` that turn images about their centres, anticlockwise, by angles in radians."""
    angles = tf.reshape(tf.cast(angles, tf.float32), [-1])
    cos, sin, zero = tf.cos(angles), tf.sin(angles), tf.zeros_like(angles)
    y, x = ((tf.cast(size, tf.float32) - 1) / 2 for size in (image_height, image_width))
    return tf.stack([cos, -sin, x - cos * x + sin * y, sin, cos, y - sin * x - cos * y, zero, zero], 1, name or "rows")


def translations_to_projective_transforms(translations: Any, name: str | None = None) -> Tensor:
    """The rows for `transform` that move images by [dx, dy]."""
    x, y = tf.unstack(tf.reshape(tf.cast(translations, tf.float32), [-1, 2]), axis=1)
    one, zero = tf.ones_like(x), tf.zeros_like(x)
    return tf.stack([one, zero, -x, zero, one, -y, zero, zero], 1, name or "rows")


def rotate(images: Any, angles: Any, interpolation: str = "NEAREST", name: str | None = None) -> Tensor:
    """Turn anticlockwise, by one angle or by one for each image."""
    sizes = tf.shape(_as_batch(images)[0])
    return transform(images, angles_to_projective_transforms(angles, sizes[1], sizes[2]), interpolation, name=name)


def translate(images: Any, translations: Any, interpolation: str = "NEAREST", name: str | None = None) -> Tensor:
    """Move by [dx, dy], or by such a pair for each image."""
    return transform(images, translations_to_projective_transforms(translations), interpolation, name=name)
