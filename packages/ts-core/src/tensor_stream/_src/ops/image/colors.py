"""Changing the pixels of images. Floats run from 0 to 1, and integers from 0 to their dtype's greatest."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...graph import dtypes
from ...graph.dtypes import as_dtype
from ...graph.graph import graph_of
from ...graph.scopes import control_dependencies, name_scope
from ...graph.tensor import Tensor, TensorLike
from ..array.concatenation import concat, stack, unstack
from ..basic.arithmetic import floor, log, maximum, multiply, rsqrt, square
from ..basic.casts import cast
from ..basic.control import identity
from ..basic.logic import equal, select
from ..basic.reductions import reduce_max, reduce_mean, reduce_min, reduce_sum
from ..basic.shapes import rank, reshape, shape, size_along
from ..basic.sources import as_operands, convert_to_tensor
from ..math.clipping import clip_by_value, saturate_cast
from ..math.nonfinite import div_no_nan
from ..math.statistics import reduce_std
from ..random.distributions import random_uniform
from .cropping import as_images, checks_for, image_or_batch

_WHOLE_IMAGE = (-3, -2, -1)


def convert_image_dtype(image: Any, dtype: Any, saturate: bool = False, name: str | None = None) -> Tensor:
    """Cast, and scale from the range of one dtype to that of the other. `saturate` clips what is out of range."""
    with name_scope(name, "convert_image", [image]) as scope:
        x, dtype = convert_to_tensor(image), as_dtype(dtype)
        convert = saturate_cast if saturate else cast
        if not {x.dtype, dtype} <= dtypes.NUMBERS:
            raise TypeError(f"pixels are numbers, so {x.dtype.name} cannot become {dtype.name}")
        if dtype.is_floating:
            x = cast(cast(x, dtypes.at_least_float32(dtype)) * (1 / x.dtype.max) if x.dtype.is_integer else x, dtype)
        elif x.dtype.is_floating:
            x = convert(cast(x, dtypes.at_least_float32(x.dtype)) * (dtype.max + 0.5), dtype)
        elif x.dtype.max > dtype.max:
            x = convert(x // ((x.dtype.max + 1) // (dtype.max + 1)), dtype)
        else:
            x = convert(x, dtype) * ((dtype.max + 1) // (x.dtype.max + 1))
        return identity(x, scope)


def _as_floats(change: Callable[[Tensor], Tensor], image: Any, name: str, saturate: bool = True) -> Tensor:
    with name_scope(name, values=[image]) as scope:
        x = convert_to_tensor(image)
        floats = x if x.dtype in (dtypes.float32, dtypes.float64) else convert_image_dtype(x, dtypes.float32)
        return convert_image_dtype(change(floats), x.dtype, saturate, scope)


def _with_channels(images: Any, count: int) -> Tensor:
    x = convert_to_tensor(images)
    if x.shape.ndims == 0 or x.shape[-1].value not in (None, count):
        raise ValueError(f"the last axis of '{x.name}' must have size {count}, but its shape is {x.shape}")
    if x.shape[-1].value == count:
        return x
    with x.graph.control_dependencies(checks_for(equal(shape(x)[-1], count), f"the last axis must have size {count}")):
        return identity(x)


def _scalar(value: Any, what: str, like: Tensor) -> Tensor:
    """One number for the whole image. More would be broadcast over its channels or its columns."""
    number = cast(value, like.dtype)
    if number.shape.ndims == 0:
        return number
    with control_dependencies(checks_for(equal(rank(number), 0), f"{what} must be a scalar")):
        return reshape(number, [-1])[0]


def grayscale_to_rgb(images: Any, name: str | None = None) -> Tensor:
    """Three copies of the one channel."""
    x = concat([_with_channels(images, 1)] * 3, -1, name or "grayscale_to_rgb")
    x.set_shape(x.shape[:-1].concatenate([3]))
    return x


def rgb_to_grayscale(images: Any, name: str | None = None) -> Tensor:
    """One channel, of the brightness that the eye sees."""

    def luma(x: Tensor) -> Tensor:
        return reduce_sum(_with_channels(x, 3) * [0.2989, 0.5870, 0.1140], -1, keepdims=True)

    return _as_floats(luma, images, name or "rgb_to_grayscale", saturate=False)


def rgb_to_hsv(images: Any, name: str | None = None) -> Tensor:
    """The hue, saturation and value of each pixel, all from 0 to 1."""
    with name_scope(name, "RGBToHSV", [images]) as scope:
        x = convert_to_tensor(images)
        (red, green, blue), value = unstack(x, 3, -1), reduce_max(x, -1)
        spread = value - reduce_min(x, -1)
        beyond_red = select(equal(green, value), 2 * spread + blue - red, 4 * spread + red - green)
        hue = div_no_nan(select(equal(red, value), green - blue, beyond_red), 6 * spread)
        return stack([hue - floor(hue), select(value > 0, div_no_nan(spread, value), 0), value], -1, scope)


def hsv_to_rgb(images: Any, name: str | None = None) -> Tensor:
    """The inverse of `rgb_to_hsv`."""
    with name_scope(name, "HSVToRGB", [images]) as scope:
        hue, saturation, value = (channel[..., None] for channel in unstack(images, 3, -1))
        pure = clip_by_value(abs((6 * hue + [0, 4, 2]) % 6 - 3) - 1, 0, 1)
        return multiply(value, 1 + saturation * (pure - 1), scope)


def adjust_brightness(image: Any, delta: Any) -> Tensor:
    """Add `delta`, on the scale of floats, to every channel."""
    return _as_floats(lambda x: x + cast(delta, x.dtype), image, "adjust_brightness")


def adjust_contrast(images: Any, contrast_factor: Any) -> Tensor:
    """Multiply each pixel's distance from the mean of its channel in its image."""

    def stretched(x: Tensor) -> Tensor:
        mean = reduce_mean(as_images(x), (-3, -2), keepdims=True)
        if (factor := cast(contrast_factor, x.dtype)).shape.ndims:
            raise ValueError(f"contrast_factor must be a scalar, but has shape {factor.shape}")
        return (x - mean) * _scalar(factor, "contrast_factor", x) + mean

    return _as_floats(stretched, images, "adjust_contrast")


def adjust_gamma(image: Any, gamma: Any = 1, gain: Any = 1) -> Tensor:
    """`gain * image ** gamma`, on the scale of floats."""
    holds = gamma >= 0 if isinstance(gamma, TensorLike) else np.greater_equal(gamma, 0)
    with graph_of([image, gamma]).control_dependencies(checks_for(holds, "gamma cannot be negative")):
        return _as_floats(lambda x: gain * x**gamma, image, "adjust_gamma")


def adjust_hue(image: Any, delta: Any, name: str | None = None) -> Tensor:
    """Turn each pixel's hue by the fraction `delta` of a circle."""

    def turned(x: Tensor) -> Tensor:
        hue, saturation, value = unstack(rgb_to_hsv(as_images(x)), 3, -1)
        return hsv_to_rgb(stack([hue + _scalar(delta, "delta", x), saturation, value], -1))

    return _as_floats(turned, image, name or "adjust_hue")


def adjust_saturation(image: Any, saturation_factor: Any, name: str | None = None) -> Tensor:
    """Multiply each pixel's saturation, up to at most 1."""

    def saturated(x: Tensor) -> Tensor:
        hue, saturation, value = unstack(rgb_to_hsv(as_images(x)), 3, -1)
        saturation *= _scalar(saturation_factor, "saturation_factor", x)
        return hsv_to_rgb(stack([hue, clip_by_value(saturation, 0, 1), value], -1))

    return _as_floats(saturated, image, name or "adjust_saturation")


def _drawn(image: Any, low: float, high: float, seed: int | None) -> Tensor:
    with graph_of([image]).as_default():
        return random_uniform([], low, high, seed=seed)


def _delta(image: Any, max_delta: float, seed: int | None) -> Tensor:
    if max_delta < 0:
        raise ValueError(f"max_delta cannot be negative, but is {max_delta}")
    return _drawn(image, -max_delta, max_delta, seed)


def _factor(image: Any, lower: float, upper: float, seed: int | None) -> Tensor:
    if not 0 <= lower < upper:
        raise ValueError(f"lower must be at least 0 and below upper, but they are {lower} and {upper}")
    return _drawn(image, lower, upper, seed)


def random_brightness(image: Any, max_delta: float, seed: int | None = None) -> Tensor:
    """`adjust_brightness` by one random amount, of at most `max_delta` either way."""
    return adjust_brightness(image, _delta(image, max_delta, seed))


def random_hue(image: Any, max_delta: float, seed: int | None = None) -> Tensor:
    """`adjust_hue` by one random amount, of at most `max_delta` either way, which is up to 0.5."""
    if max_delta > 0.5:
        raise ValueError(f"max_delta is a fraction of a circle, and at most 0.5, but is {max_delta}")
    return adjust_hue(image, _delta(image, max_delta, seed))


def random_contrast(image: Any, lower: float, upper: float, seed: int | None = None) -> Tensor:
    """`adjust_contrast` by one random factor between `lower` and `upper`."""
    return adjust_contrast(image, _factor(image, lower, upper, seed))


def random_saturation(image: Any, lower: float, upper: float, seed: int | None = None) -> Tensor:
    """`adjust_saturation` by one random factor between `lower` and `upper`."""
    return adjust_saturation(image, _factor(image, lower, upper, seed))


def per_image_standardization(image: Any) -> Tensor:
    """Shift and scale each image to a mean of 0 and a deviation of 1, as float32. A plain image becomes zeros."""
    with name_scope("per_image_standardization", values=[image]):
        x = cast(as_images(image), dtypes.float32)
        least = rsqrt(cast(math.prod(size_along(x, axis) for axis in _WHOLE_IMAGE), dtypes.float32))
        deviation = maximum(reduce_std(x, _WHOLE_IMAGE, keepdims=True), least)
        return (x - reduce_mean(x, _WHOLE_IMAGE, keepdims=True)) / deviation


def total_variation(images: Any, name: str | None = None) -> Tensor:
    """For each image, the sum of the absolute differences between neighbouring pixels."""
    with name_scope(name, "total_variation", [images]):
        x = image_or_batch(images)
        down, across = x[..., 1:, :, :] - x[..., :-1, :, :], x[..., 1:, :] - x[..., :-1, :]
        return reduce_sum(abs(down), _WHOLE_IMAGE) + reduce_sum(abs(across), _WHOLE_IMAGE)


def psnr(a: Any, b: Any, max_val: Any, name: str | None = None) -> Tensor:
    """The peak signal-to-noise ratio between each pair of images, in decibels. `max_val` is the pixels' range."""
    with name_scope(name, "PSNR", [a, b]):
        a, b = map(as_images, as_operands(a, b))
        a.shape[-3:].assert_is_compatible_with(b.shape[-3:])
        with control_dependencies(checks_for(equal(shape(a)[-3:], shape(b)[-3:]), "the images differ in shape")):
            a, b, peak = (convert_image_dtype(x, dtypes.float32) for x in (a, b, cast(max_val, a.dtype)))
        return (20 * log(peak) - 10 * log(reduce_mean(square(a - b), _WHOLE_IMAGE))) / math.log(10)
