"""A sliding window split into its taps (filter positions), row-major. Window ops are decomposed into these."""

import functools
import operator
from collections.abc import Iterable, Iterator

import numpy as np

from ...graph import dtypes
from ...ir.nodes import Value, planner
from ..array.slice_primitives import CROP, EMBED, Ints
from ..basic.shapes import BROADCAST_TO
from .windows import Window


def _grids(window: Window) -> Iterator[dict[str, Ints]]:
    """For each tap, the positions that it reads in the padded images."""
    rows, columns = window.rows, window.columns
    for y, x in np.ndindex(rows.taps, columns.taps):
        yield {"starts": (0, y * rows.dilation, x * columns.dilation, 0), "steps": (1, rows.stride, columns.stride, 1)}


def _interior(window: Window) -> dict[str, Ints]:
    return {"starts": (0, window.rows.before, window.columns.before, 0), "steps": (1, 1, 1, 1)}


def pixels_by_tap(images: Value, window: Window) -> Iterator[Value]:
    """What each tap reads for each output pixel. The padding is zeros."""
    batch, _, _, channels = images.shape
    padded = EMBED(images, shape=(batch, *window.padded_shape[1:3], channels), **_interior(window))
    for grid in _grids(window):
        yield CROP(padded, shape=(batch, *window.output_shape[1:3], channels), **grid)


def inside_by_tap(window: Window) -> Iterator[Value]:
    """For each tap, whether it reads the image rather than the padding: [1, output rows, output columns, 1]."""
    image = BROADCAST_TO(planner().constant(True, dtypes.bool_), shape=(1, *window.input_shape[1:3], 1))
    return pixels_by_tap(image, window)


def sum_over_taps(shares: Iterable[Value], window: Window) -> Value:
    """The transpose of `pixels_by_tap`: each input pixel gets the shares of all the taps that read it."""
    placed = (EMBED(share, shape=window.padded_shape, **grid) for share, grid in zip(shares, _grids(window)))
    return CROP(functools.reduce(operator.add, placed), shape=window.input_shape, **_interior(window))
