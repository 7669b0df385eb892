"""Resizing, as a product with a matrix of weights along each axis."""

from collections.abc import Callable
from typing import Any

import tensor_stream as tf

from ...conversion import as_float, as_size, as_sizes, cast, convert_to_tensor, shape, widened
from ...eager import call
from ...tensor import Tensor
from .. import numpy as knp
from .batches import as_batch, check_choice


def _triangle(d: Tensor) -> Any:
    return knp.maximum(1 - d, 0)


def _cubic(d: Tensor) -> Any:
    """Keys's kernel, with a = -0.5."""
    return knp.select([d < 1, d < 2], [(1.5 * d - 2.5) * d * d + 1, ((2.5 - 0.5 * d) * d - 4) * d + 2])


def _lanczos(radius: int) -> Callable[[Tensor], Any]:
    return lambda d: knp.where(d < radius, knp.sinc(d) * knp.sinc(d / radius), 0)


_KERNELS = {
    **dict.fromkeys(("linear", "bilinear", "trilinear", "triangle"), _triangle),
    **dict.fromkeys(("cubic", "bicubic", "tricubic"), _cubic),
    "lanczos3": _lanczos(3),
    "lanczos5": _lanczos(5),
}


def _resampled(x: Tensor, axis: int, size: Any, scale: Any, shift: Any, method: str, antialias: bool) -> Tensor:
    length, scale = shape(x)[axis], cast(scale, x.dtype)
    centres = (knp.arange(size, dtype=x.dtype) + 0.5 - shift) / scale - 0.5
    distances = abs(centres - knp.arange(length, dtype=x.dtype)[:, None])
    weights = _KERNELS[method](distances * knp.minimum(scale, 1) if antialias else distances)
    weights = knp.divide_no_nan(weights, knp.sum(weights, 0))
    weights = knp.where((centres >= -0.5) & (centres <= length - 0.5), weights, 0)
    return knp.moveaxis(knp.matmul(knp.moveaxis(x, axis, -1), weights), -1, axis)


def scale_and_translate(
    images: Any, output_shape: Any, scale: Any, translation: Any, spatial_dims: Any, method: str, antialias: bool = True
) -> Tensor:
    check_choice("method", method, _KERNELS)
    x, sizes = widened(images), as_sizes(output_shape)
    for at, axis in enumerate(spatial_dims):
        x = _resampled(x, axis, sizes[axis], scale[at], cast(translation[at], x.dtype), method, antialias)
    return cast(x, as_float(images).dtype)


def _with_aspect_ratio(x: Tensor, height: Any, width: Any, crops: bool, fill_value: Any) -> Tensor:
    """Cropped or padded about the centre, to the proportions of `height` and `width`."""
    _, rows, columns, _ = shape(x)
    for axis, own, fitting in ((1, rows, columns * height // width), (2, columns, rows * width // height)):
        if crops:
            kept = as_size(knp.clip(fitting, 1, own))
            x = knp.along(x, axis, slice((own - kept) // 2, (own - kept) // 2 + kept))
        else:
            margin = as_size(knp.maximum(fitting - own, 0) // 2)
            x = knp.pad(x, [(margin, margin) if at == axis else (0, 0) for at in range(4)], constant_values=fill_value)
    return x


def resize(
    images: Any,
    size: Any,
    interpolation: str = "bilinear",
    antialias: bool = False,
    crop_to_aspect_ratio: bool = False,
    pad_to_aspect_ratio: bool = False,
    fill_mode: str = "constant",
    fill_value: float = 0.0,
    data_format: str | None = None,
) -> Tensor:
    check_choice("interpolation", interpolation, ("bilinear", "nearest", "lanczos3", "lanczos5", "bicubic"))
    check_choice("fill_mode", fill_mode, ("constant",))
    if crop_to_aspect_ratio and pad_to_aspect_ratio:
        raise ValueError("Only one of `pad_to_aspect_ratio` & `crop_to_aspect_ratio` can be `True`.")
    if len(sizes := as_sizes(size)) != 2:
        raise ValueError(f"Argument `size` must be a tuple of two elements (height, width). Received: size={size}")
    x, restore = as_batch(convert_to_tensor(images), data_format)
    if crop_to_aspect_ratio or pad_to_aspect_ratio:
        x = _with_aspect_ratio(x, sizes[0], sizes[1], crop_to_aspect_ratio, fill_value)
    if interpolation == "nearest":
        for axis, count in enumerate(sizes, 1):
            x = knp.gather(x, (2 * knp.arange(count) + 1) * shape(x)[axis] // (2 * count), axis)
        return restore(x)
    y = widened(x)
    if interpolation == "bilinear" and not antialias and y.dtype == "float32":
        y = call(tf.image.resize_bilinear, y, sizes, half_pixel_centers=True)
    else:
        for axis, count in enumerate(sizes, 1):
            y = _resampled(y, axis, count, count / shape(x)[axis], 0, interpolation, antialias)
    return restore(cast(y, as_float(x).dtype))
