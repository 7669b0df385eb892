"""Evenly spaced numbers, and coordinate grids."""

from typing import Any

from ...graph.scopes import name_scope
from ...graph.tensor import Tensor
from ..basic.arithmetic import maximum
from ..basic.casts import cast
from ..basic.logic import equal, select
from ..basic.shape_rules import axis_of
from ..basic.shapes import broadcast_to, expand_dims, reshape, shape, size
from ..basic.sources import as_indices, as_operands, convert_to_tensor
from .ranges import range_


def linspace(start: Any, stop: Any, num: Any, name: str | None = None, axis: int = 0) -> Tensor:
    """`num` evenly spaced numbers from `start` to `stop`, both included, along a new axis."""
    with name_scope(name, "linspace", [start, stop, num]) as scope:
        start, stop = as_operands(start, stop)
        count = reshape(as_indices(num), [])
        step = (stop - start) / cast(maximum(count - 1, 1), start.dtype)
        rank = (step.shape.ndims or 0) + 1
        places = reshape(range_(count), [-1] + [1] * (rank - 1 - axis_of(axis, rank)))
        start, stop = (expand_dims(broadcast_to(cast(end, step.dtype), shape(step)), axis) for end in (start, stop))
        spaced = start + cast(places, step.dtype) * expand_dims(step, axis)
        return select(equal(places, maximum(count - 1, 1)), stop, spaced, scope)


def meshgrid(*args: Any, indexing: str = "xy", name: str | None = "meshgrid") -> list[Tensor]:
    """Each vector repeated over a grid with an axis for each. "xy" swaps the first two axes, and "ij" does not."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing must be 'xy' or 'ij', not {indexing!r}")
    with name_scope(name, "meshgrid", args):
        vectors, axes = list(map(convert_to_tensor, args)), list(range(len(args)))
        if indexing == "xy":
            axes[:2] = reversed(axes[:2])
        dims = [size(vectors[axis]) for axis in axes]
        return [broadcast_to(reshape(x, [-1] + [1] * (len(args) - 1 - axis)), dims) for x, axis in zip(vectors, axes)]
