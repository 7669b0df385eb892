"""Resizing. Each axis in turn is a weighted sum of a few gathers."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import tensor_stream as tf
from tensor_stream import Tensor

from ..converters import on_values
from ..values import Layout, Size, Value, at_least_single, axis_of, number, positions, rank_of, size_of


class _Axis(NamedTuple):
    size: Size
    new_size: Size
    scale: Tensor
    region: tuple[Any, Any]  # as fractions of the axis

    def coordinates(self, mode: str) -> Any:
        """Where in the input each element of the output lies."""
        at = positions(self.new_size, tf.float32)
        size, new_size = number(self.size, tf.float32), number(self.new_size, tf.float32)
        centred = (at + 0.5) / self.scale - 0.5
        match mode:
            case "half_pixel":
                return centred
            case "half_pixel_symmetric":
                return centred + size / 2 * (1 - new_size / (size * self.scale))
            case "pytorch_half_pixel":
                return tf.where_v2(new_size > 1, centred, 0)
            case "asymmetric":
                return at / self.scale
            case "tf_half_pixel_for_nn":
                return (at + 0.5) / self.scale
            case "align_corners":
                return at * (size - 1) / tf.maximum(new_size - 1, 1)
            case "tf_crop_and_resize":
                start, end = self.region
                step = (end - start) * (size - 1) / tf.maximum(new_size - 1, 1)
                return tf.where_v2(new_size > 1, start * (size - 1) + at * step, (start + end) * (size - 1) / 2)
        raise NotImplementedError(f"the coordinate_transformation_mode {mode} is not supported")


_ROUNDINGS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "floor": lambda at, scale: tf.floor(at),
    "ceil": lambda at, scale: tf.ceil(at),
    "round_prefer_floor": lambda at, scale: tf.ceil(at - 0.5),
    "round_prefer_ceil": lambda at, scale: tf.floor(at + 0.5),
    "before opset 11": lambda at, scale: tf.where_v2(scale < 1, tf.ceil(at), tf.floor(at)),
}


def cubic_weight(distance: Tensor, a: float) -> Any:
    near = ((a + 2) * distance - (a + 3)) * distance * distance + 1
    far = a * (((distance - 5) * distance + 8) * distance - 4)
    return tf.where_v2(distance <= 1, near, tf.where_v2(distance < 2, far, 0))


def _given(value: Value | None) -> Value | None:
    return None if value is None or value.shape == [0] else value


def _axes(x: Value, named: list[int], roi: Value | None, scales: Value | None, sizes: Value | None, policy: str) -> Any:
    """Those that may change, by their numbers."""
    old = [x.size(axis) for axis in named]
    if sizes is not None:
        new = sizes.items()
        factors = [
            number(after, tf.float32) / number(before, tf.float32) for before, after in zip(old, new, strict=True)
        ]
        stays = [not tf.is_tensor(before) and before == after for before, after in zip(old, new)]
        if policy != "stretch":
            factors = [functools.reduce(tf.minimum if policy == "not_larger" else tf.maximum, factors)] * len(old)
            new = [tf.cast(factor * number(size, tf.float32) + 0.5, tf.int64) for factor, size in zip(factors, old)]
            stays = [False] * len(old)
    elif scales is not None:
        known = [None] * len(old) if scales.array is None else list(scales.array.astype(np.float32))
        factors = [scales.tensor[at] if each is None else tf.constant(each) for at, each in enumerate(known)]
        new = [
            _scaled(size, factor if each is None else each)
            for size, factor, each in zip(old, factors, known, strict=True)
        ]
        stays = [each == 1 for each in known]
    else:
        raise ValueError("it has neither scales nor sizes")
    region = None if roi is None else tf.cast(roi.tensor, tf.float32)
    return {
        axis: _Axis(old[at], new[at], factors[at], (0, 1) if region is None else (region[at], region[len(old) + at]))
        for at, axis in enumerate(named)
        if region is not None or not stays[at]
    }


def _scaled(size: Size, factor: Any) -> Size:
    if tf.is_tensor(factor) or (tf.is_tensor(size) and factor % 1):
        return tf.cast(number(size, tf.float32) * factor, tf.int64)
    return size * int(factor) if tf.is_tensor(size) else int(np.float32(size) * factor)


@on_values("Resize", since=11)
def resize(
    x: Value,
    roi: Value | None = None,
    scales: Value | None = None,
    sizes: Value | None = None,
    *,
    mode: str,
    coordinate_transformation_mode: str,
    nearest_mode: str = "before opset 11",
    cubic_coeff_a: float = -0.75,
    exclude_outside: int = 0,
    extrapolation_value: float = 0,
    antialias: int = 0,
    axes: list[int] | None = None,
    keep_aspect_ratio_policy: str = "stretch",
) -> Value:
    layout, is_crop = Layout.of(x), coordinate_transformation_mode == "tf_crop_and_resize"
    named = [axis_of(axis, x.rank) for axis in axes or range(x.rank)]
    changes = _axes(x, named, _given(roi) if is_crop else None, _given(scales), _given(sizes), keep_aspect_ratio_policy)
    result, outside = layout.tensor(x), []
    if mode != "nearest":
        result = at_least_single(result) if x.dtype.is_floating else tf.cast(result, tf.float32)
    for logical, change in changes.items():
        axis, at = layout.axis(logical), change.coordinates(coordinate_transformation_mode)
        if mode == "nearest":
            result = _taken(result, _ROUNDINGS[nearest_mode](at, change.scale), axis)
        else:
            stretch = tf.minimum(change.scale, 1) if antialias else None
            result = _interpolated(
                result, at, axis, cubic_coeff_a if mode == "cubic" else None, stretch, exclude_outside
            )
        if is_crop:
            outside.append(_lying_along((at < 0) | (at > number(change.size - 1, tf.float32)), axis, x.rank))
    if outside:
        fill = tf.cast(extrapolation_value, result.dtype)
        result = tf.where_v2(functools.reduce(tf.logical_or, outside), fill, result)
    if result.dtype.is_floating and x.dtype.is_integer:
        result = tf.saturate_cast(tf.round(result), x.dtype)
    return layout.value(tf.cast(result, x.dtype))


def _lying_along(x: Tensor, axis: int, rank: int) -> Tensor:
    return tf.reshape(x, [-1] + [1] * (rank - 1 - axis))


def _taken(x: Tensor, at: Tensor, axis: int) -> Tensor:
    return tf.gather(x, tf.minimum(tf.maximum(tf.cast(at, tf.int64), 0), size_of(x, axis) - 1), axis=axis)


def _interpolated(x: Tensor, at: Tensor, axis: int, cubic: float | None, stretch: Any, exclude_outside: int) -> Tensor:
    """`stretch` is for antialiasing: it widens the filter, so that a run may be needed to count its taps."""
    radius: Any = 1 if cubic is None else 2
    reach = radius if stretch is None else tf.cast(tf.ceil(radius / stretch), tf.int64)
    taps = tf.floor(at) + tf.expand_dims(positions(2 * reach, tf.float32) + number(1 - reach, tf.float32), 1)
    distance = tf.abs(taps - at) if stretch is None else tf.abs(taps - at) * stretch
    weights = tf.maximum(1 - distance, 0) if cubic is None else cubic_weight(distance, cubic)
    if exclude_outside:
        weights = tf.where_v2((taps >= 0) & (taps < number(size_of(x, axis), tf.float32)), weights, 0)
    if exclude_outside or stretch is not None:
        weights /= tf.reduce_sum(weights, 0)
    weights = tf.cast(weights, x.dtype)[(..., *[None] * (rank_of(x) - 1 - axis))]
    if stretch is None:
        return tf.add_n([_taken(x, taps[tap], axis) * weights[tap] for tap in range(2 * radius)])
    return tf.reduce_sum(_taken(x, taps, axis) * weights, axis)


@on_values("Resize", "Upsample")
def upsample(x: Value, scales: Value, *, mode: str) -> Value:
    return resize(x, None, scales, mode=mode, coordinate_transformation_mode="asymmetric")
