"""Sampling an image at other coordinates."""

import functools
import itertools
import math
import operator
from collections.abc import Sequence
from typing import Any

from keras.src import backend

from ...conversion import as_float, as_size, cast, convert_to_tensor, shape, widened
from ...tensor import Tensor
from .. import numpy as knp
from ..linalg import solve
from .batches import as_batch, check_choice
from .filters import gaussian_blur

_ORDERS = {"nearest": 0, "bilinear": 1}
_PADDINGS = {"constant": "edge", "nearest": "edge", "wrap": "wrap", "mirror": "reflect", "reflect": "symmetric"}


def _neighbours(coordinate: Tensor, order: int) -> list[tuple[Tensor, Any]]:
    """The positions to read along one axis, each with its weight."""
    if order == 0 or coordinate.kind != "f":
        nearest = knp.trunc(coordinate + knp.sign(coordinate) / 2) if coordinate.kind == "f" else coordinate
        return [(cast(nearest, "int32"), 1)]
    below = knp.floor(coordinate)
    return [(cast(below, "int32"), 1 - (coordinate - below)), (cast(below, "int32") + 1, coordinate - below)]


def _sampled(x: Tensor, coordinates: Sequence[Tensor], order: int, fill_mode: str, fill_value: Any) -> Tensor:
    """There are coordinates for the leading axes, and they broadcast. The other axes are taken whole."""
    check_choice("fill_mode", fill_mode, _PADDINGS)
    sizes, terms = shape(x), []
    for corner in itertools.product(*(_neighbours(each, order) for each in coordinates)):
        within = [knp.extended(at, size, _PADDINGS[fill_mode]) for (at, _), size in zip(corner, sizes)]
        values, whole = x[tuple(within)], (..., *[None] * (x.ndim - len(coordinates)))
        if fill_mode == "constant":
            is_inside = functools.reduce(operator.and_, (at == kept for (at, _), kept in zip(corner, within)))
            values = knp.where(is_inside[whole], values, cast(fill_value, x.dtype))
        weight = math.prod(weight for _, weight in corner)
        terms.append(values * weight[whole] if isinstance(weight, Tensor) else values)
    total = functools.reduce(operator.add, terms)
    return cast(total if x.kind == "f" else knp.round(total), x.dtype)


def map_coordinates(
    inputs: Any, coordinates: Any, order: int, fill_mode: str = "constant", fill_value: Any = 0
) -> Tensor:
    x, coordinates = convert_to_tensor(inputs), convert_to_tensor(coordinates)
    if coordinates.shape[0] != x.ndim:
        raise ValueError(
            "First dim of `coordinates` must be the same as the rank of `inputs`. "
            f"Received inputs with shape: {x.shape} and coordinate leading dim of {coordinates.shape[0]}"
        )
    if coordinates.ndim < 2:
        raise ValueError(f"Invalid coordinates rank: expected at least rank 2. Received shape: {coordinates.shape}")
    check_choice("order", order, (0, 1))
    return _sampled(x, list(coordinates), order, fill_mode, fill_value)


def _grid(x: Tensor) -> tuple[Tensor, Tensor]:
    return knp.arange(shape(x)[1], dtype="float32")[:, None], knp.arange(shape(x)[2], dtype="float32")


def _warped(x: Tensor, rows: Tensor, columns: Tensor, interpolation: str, fill_mode: str, fill_value: Any) -> Tensor:
    check_choice("interpolation", interpolation, _ORDERS)
    numbers = knp.arange(shape(x)[0])[:, None, None]
    return _sampled(x, [numbers, rows, columns], _ORDERS[interpolation], fill_mode, fill_value)


def affine_transform(
    images: Any,
    transform: Any,
    interpolation: str = "bilinear",
    fill_mode: str = "constant",
    fill_value: Any = 0,
    data_format: str | None = None,
) -> Tensor:
    (x, restore), transform = as_batch(images, data_format), widened(transform)
    if transform.ndim not in (1, 2):
        raise ValueError(
            "Invalid transform rank: expected rank 1 (single transform) or rank 2 (batch of transforms). "
            f"Received input with shape: transform.shape={transform.shape}"
        )
    a0, a1, a2, b0, b1, b2, c0, c1 = knp.reshape(knp.transpose(transform), [8, -1, 1, 1])
    rows, columns = _grid(x)
    depth = c0 * columns + c1 * rows + 1
    sources = (b0 * columns + b1 * rows + b2) / depth, (a0 * columns + a1 * rows + a2) / depth
    return restore(_warped(x, *sources, interpolation, fill_mode, fill_value))


def compute_homography_matrix(start_points: Any, end_points: Any) -> Any:
    """For each four pairs of (x, y) points, the projective transform that takes the ends to the starts."""
    (u, v), (x, y) = (
        knp.moveaxis(knp.reshape(widened(each), [-1, 4, 2]), -1, 0) for each in (start_points, end_points)
    )
    one, zero = knp.ones_like(x), knp.zeros_like(x)
    for_u = knp.stack([x, y, one, zero, zero, zero, -u * x, -u * y], -1)
    for_v = knp.stack([zero, zero, zero, x, y, one, -v * x, -v * y], -1)
    return solve(knp.concatenate([for_u, for_v], 1), knp.concatenate([u, v], 1))


def perspective_transform(
    images: Any,
    start_points: Any,
    end_points: Any,
    interpolation: str = "bilinear",
    fill_value: Any = 0,
    data_format: str | None = None,
) -> Tensor:
    as_batch(images, data_format)  # to check its rank first
    start, end = convert_to_tensor(start_points), convert_to_tensor(end_points)
    for name, points in (("start_points", start), ("end_points", end)):
        if points.ndim not in (2, 3) or points.shape[-2:] != (4, 2):
            raise ValueError(f"Invalid {name} shape: expected (4,2) for a single image or (N,4,2), not {points.shape}")
    if start.shape != end.shape:
        raise ValueError(f"start_points and end_points must have the same shape, not {start.shape} and {end.shape}")
    return affine_transform(
        images, compute_homography_matrix(start, end), interpolation, "constant", fill_value, data_format
    )


def elastic_transform(
    images: Any,
    alpha: Any = 20.0,
    sigma: Any = 5.0,
    interpolation: str = "bilinear",
    fill_mode: str = "reflect",
    fill_value: Any = 0.0,
    seed: Any = None,
    data_format: str | None = None,
) -> Tensor:
    x, restore = as_batch(images, data_format)
    noise = backend.random.normal([*shape(x)[:3], 2], stddev=sigma, dtype=as_float(x).dtype, seed=seed)
    taps = 2 * as_size(cast(3 * sigma, "int32")) + 1
    shifts = alpha * gaussian_blur(noise, (taps, taps), (sigma, sigma), "channels_last")
    rows, columns = _grid(x)
    return restore(_warped(x, rows + shifts[..., 0], columns + shifts[..., 1], interpolation, fill_mode, fill_value))
