"""Winograd's minimal filtering, for 3x3 convolutions on a CPU: a tile of 4x4 results takes 36 products, and not 144.

Both operands are transformed tile by tile into planes. Each plane is one product, and those are transformed back.
"""

import functools
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from tensor_stream.backend import Sweep, Window, dtypes, nominal

from ..codegen.schedule import Schedule
from ..ir.sizes import ceil_div, is_open, lanes_within
from ..ir.terms import Gemm, Layout, Routine, Term

Matrix = Sequence[Sequence[Fraction]]

# By the side of a tile, where the polynomials are evaluated, besides at infinity. These round less than ±2 would.
_POINTS = {2: (0, 1, -1), 4: (0, 1, -1, Fraction(1, 2), -2)}
_FEWEST_CHANNELS = 32
_FILTER_COST, _TILE_COST = 12, 14  # of transforming an element, in products


class Transforms(NamedTuple):
    """In the usual notation, results = A.T (G filter * B.T images)."""

    a: Matrix
    g: Matrix
    b: Matrix


def _transposed(matrix: Matrix) -> Matrix:
    return list(zip(*matrix))


def _with_roots(roots: Sequence[Fraction]) -> list[Fraction]:
    """The coefficients of a polynomial, from the lowest."""
    coefficients, zero = [Fraction(1)], Fraction(0)
    for root in roots:
        coefficients = [a - root * b for a, b in zip([zero, *coefficients], [*coefficients, zero])]
    return coefficients


@functools.cache
def _transforms(side: int) -> Transforms:
    points = list(map(Fraction, _POINTS[side]))
    others = [_with_roots([other for other in points if other != point]) for point in points]
    scales = [sum(c * point**power for power, c in enumerate(p)) for p, point in zip(others, points)]

    def evaluation(terms: int, divisors: Sequence[Fraction | int]) -> Matrix:
        finite = [[point**power / divisor for power in range(terms)] for point, divisor in zip(points, divisors)]
        return [*finite, [Fraction(power == terms - 1) for power in range(terms)]]

    interpolation = [*([*p, Fraction(0)] for p in others), _with_roots(points)]
    return Transforms(evaluation(side, [1] * len(points)), evaluation(3, scales), _transposed(interpolation))


def tile_side(schedule: Schedule, window: Window, *operands: Term) -> int | None:
    """The side with which a convolution and its gradients take the least time, unless that is not to use this."""
    is_plain = all((sweep.taps, sweep.stride, sweep.dilation) == (3, 1, 1) for sweep in (window.rows, window.columns))
    channels, filters = window.channels, window.filters
    if not (schedule.uses_winograd and is_plain) or any(
        each.dtype is dtypes.float64 or not each.dtype.is_floating for each in operands
    ):
        return None
    if (
        is_open(channels)
        or is_open(filters)
        or min(channels, filters) < _FEWEST_CHANNELS
        or lanes_within(8, channels, filters) < 8
    ):
        return None
    batch, rows, columns = map(nominal, (window.batch, window.rows.outputs, window.columns.outputs))

    def cost(side: int | None) -> int:
        if side is None:
            return 8 * batch * rows * columns * channels * filters
        tiles = batch * ceil_div(rows, side) * ceil_div(columns, side)
        return (side + 2) ** 2 * (
            (tiles + _FILTER_COST) * channels * filters + _TILE_COST * tiles * (channels + filters)
        )

    return min((None, 2, 4), key=cost)


class Tiling(NamedTuple):
    """Images of `rows.outputs` by `columns.outputs` results, in tiles."""

    schedule: Schedule
    side: int
    batch: int
    rows: Sweep
    columns: Sweep

    @property
    def tiles(self) -> int:
        return self.batch * ceil_div(self.rows.outputs, self.side) * ceil_div(self.columns.outputs, self.side)

    def transformed(self, source: Term, matrix: Matrix, channels: int, reads: str, writes: str, items: int) -> Term:
        """`matrix @ patch @ matrix.T` for `items` patches. Each side is "images", "results", "planes" or "filter"."""
        lanes, count = lanes_within(self.schedule.limits.floats, channels), len(matrix)
        has_margins = reads == "images"
        sizes = {"channels": channels, "blocks": channels // lanes, "plane": _plane(items, channels)}
        for axis, sweep in (("y", self.rows), ("x", self.columns)):
            extent = (sweep.size, sweep.before) if has_margins else (sweep.outputs, 0)
            sizes |= {
                f"{axis}_size": extent[0],
                f"{axis}_before": extent[1],
                f"{axis}_tiles": ceil_div(sweep.outputs, self.side),
            }
        sizes["tap"] = items * channels
        pixels = self.batch * self.rows.outputs * self.columns.outputs
        size = {"planes": count**2 * sizes["plane"], "filter": 9 * sizes["tap"], "results": pixels * channels}[writes]
        return Routine(
            "winograd",
            dtypes.float32,
            size,
            items * (channels // lanes),
            {"source": source},
            sizes,
            None,
            work=2 * (self.side + 2) ** 2 * items * channels,
            is_generic=True,
            lanes=lanes,
            side=str(self.side),
            inputs=str(len(matrix[0])),
            outputs=str(count),
            weights=", ".join(f"{float(weight)!r}f" for row in matrix for weight in row),
            reads=_KINDS[reads],
            writes=_KINDS[writes],
        )

    def of_images(self, images: Term, channels: int) -> Term:
        return self.transformed(images, _transposed(_transforms(self.side).b), channels, "images", "planes", self.tiles)


_KINDS = {"images": "PIXELS", "results": "PIXELS", "planes": "PLANES", "filter": "TAPS"}


def _plane(rows: int, columns: int) -> int:
    """With a spare row, so that planes do not lie a power of two apart, in the same sets of the cache."""
    return (rows + 1) * columns


def _products(planes: int, left: Term, right: Term, shape: tuple[int, int, int], transposed: str = "") -> Term:
    """One for each plane. `transposed` is the factor that lies the other way round, if one does."""
    rows, columns, depth = shape
    left_shape, right_shape = (
        (rows, depth)[:: -1 if transposed == "left" else 1],
        (depth, columns)[:: -1 if transposed == "right" else 1],
    )
    layout = Layout(
        planes,
        *shape,
        left_row="batch * {left_plane} + row" + " * {depth}" * (transposed != "left"),
        left_depth="k * {rows}" if transposed == "left" else "k",
        right_depth="batch * {right_plane} + k" + " * {columns}" * (transposed != "right"),
        right_step=depth if transposed == "right" else 1,
        sizes={"left_plane": _plane(*left_shape), "right_plane": _plane(*right_shape)},
        left_is_row_major=transposed != "left",
        left_is_linear=True,
        pieces=(8, 8),
        result_row="batch * ({rows} + 1) + row",
        is_in_order=False,
    )
    return Gemm([left], [right], layout, planes * _plane(rows, columns))


def convolution(schedule: Schedule, side: int, window: Window, images: Term, filter: Term, is_backward: bool) -> Term:
    """Backward, it is the gradient for the images, from that of the results: a convolution with the filter reversed."""
    sweeps, (channels, filters), (a, g, _) = (
        (window.rows, window.columns),
        (window.channels, window.filters),
        _transforms(side),
    )
    if is_backward:
        rows, columns = (replace(each, size=each.outputs, outputs=each.size, before=2 - each.before) for each in sweeps)
        sweeps, channels, filters, g = (rows, columns), filters, channels, [row[::-1] for row in g]
    tiling = Tiling(schedule, side, window.batch, *sweeps)
    factors = (
        tiling.of_images(images, channels),
        tiling.transformed(filter, g, window.filters, "filter", "planes", window.channels),
    )
    planes = _products((side + 2) ** 2, *factors, (tiling.tiles, filters, channels), "right" * is_backward)
    return tiling.transformed(planes, _transposed(a), filters, "planes", "results", tiling.tiles)


def filter_gradient(schedule: Schedule, side: int, window: Window, images: Term, grad: Term) -> Term:
    """The images are transformed again, since their planes would take more than twice their memory meanwhile."""
    tiling, (a, g, _) = Tiling(schedule, side, window.batch, window.rows, window.columns), _transforms(side)
    factors = (
        tiling.of_images(images, window.channels),
        tiling.transformed(grad, a, window.filters, "results", "planes", tiling.tiles),
    )
    planes = _products((side + 2) ** 2, *factors, (window.channels, window.filters, tiling.tiles), "left")
    return tiling.transformed(planes, _transposed(g), window.filters, "planes", "filter", window.channels)
