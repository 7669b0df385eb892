"""Grids of numbers, repetitions, and moving blocks of pixels between space and depth."""

from typing import Any

import numpy as np

from ..graph import dtypes
from ..graph.scopes import name_scope
from ..graph.shapes import describe
from ..graph.tensor import Spec, Tensor, TensorLike
from .arithmetic import maximum
from .assertions import ASSERT
from .casts import cast
from .cumulative import cumsum
from .definition import OpDef
from .gathering import gather
from .logic import equal, select
from .ranges import range_
from .reductions import reduce_sum
from .rules import axis_of, with_rank
from .searching import searchsorted
from .shapes import RESHAPE, TRANSPOSE, broadcast_to, expand_dims, reshape, shape, size, size_along
from .sources import as_indices, as_operands, convert_to_tensor
from .values import Value


def linspace(start: Any, stop: Any, num: Any, name: str | None = None, axis: int = 0) -> Tensor:
    """`num` evenly spaced numbers from `start` to `stop`, both included, along a new axis."""
    with name_scope(name, "linspace", [start, stop, num]) as scope:
        start, stop = as_operands(start, stop)
        count = as_indices(num)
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


def repeat(input: Any, repeats: Any, axis: int | None = None, name: str | None = None) -> Tensor:
    """Each slice along `axis`, by default each element, `repeats` times in a row: one number, or one for each."""
    with name_scope(name, "Repeat", [input, repeats]) as scope:
        x, counts = convert_to_tensor(input), cast(as_indices(repeats), dtypes.int32)
        if axis is None or x.shape.ndims == 0:
            x, axis = reshape(x, [-1]), 0
        length = size_along(x, axis)
        check = ASSERT.build_operation(counts >= 0, problem="repeats cannot be negative")
        if counts.shape.ndims == 0:
            total = length * (counts if isinstance(repeats, TensorLike) else int(repeats))
            sources = range_(total) // maximum(counts, 1)
        else:
            static: Any = counts._static_value
            counts = broadcast_to(counts, [length])
            is_known = static is not None and None not in static.flat and isinstance(length, int)
            total = int(np.broadcast_to(static, length).sum()) if is_known else reduce_sum(counts)
            sources = searchsorted(cumsum(counts), range_(total), "right")
        with x.graph.control_dependencies([check]):
            return gather(x, sources, name=scope, axis=axis)


SPACE_TO_DEPTH, DEPTH_TO_SPACE = OpDef("SpaceToDepth"), OpDef("DepthToSpace")
SPACE_TO_DEPTH.gradient(lambda op, grad: DEPTH_TO_SPACE.build(grad, **op._attrs))
DEPTH_TO_SPACE.gradient(lambda op, grad: SPACE_TO_DEPTH.build(grad, **op._attrs))


def space_to_depth(input: Any, block_size: int, name: str | None = None, data_format: str = "NHWC") -> Tensor:
    """Make each square of `block_size` pixels a side into one pixel, with all their channels."""
    return SPACE_TO_DEPTH.build(convert_to_tensor(input), block_size=block_size, data_format=data_format, name=name)


def depth_to_space(input: Any, block_size: int, name: str | None = None, data_format: str = "NHWC") -> Tensor:
    """Deal each pixel's channels out to a square of pixels; the inverse of `space_to_depth`."""
    return DEPTH_TO_SPACE.build(convert_to_tensor(input), block_size=block_size, data_format=data_format, name=name)


def _blocked(x: Spec, block_size: int, data_format: str, inwards: bool) -> Spec:
    if block_size < 2 or data_format not in ("NHWC", "NCHW"):
        raise ValueError(f"expected a block_size of 2 or more, and NHWC or NCHW, not {block_size} and {data_format}")
    dims = []
    for axis, length in zip(data_format, with_rank(x, 4, "the input")):
        factor, shrinks = {"N": 1, "C": block_size**2}.get(axis, block_size), inwards != (axis == "C")
        if length is not None and shrinks and length % factor:
            raise ValueError(f"the size {length} in the shape {describe(x.shape)} is not a multiple of {factor}")
        dims.append(None if length is None else length // factor if shrinks else length * factor)
    return Spec(x.dtype, tuple(dims))


def _moved(x: Value, block_size: int, data_format: str, inwards: bool) -> Value:
    """The axes y and x run within a block. They follow the height and the width, or come before the channels."""
    result: Any = _blocked(x, block_size, data_format, inwards).shape
    sizes = dict(zip(data_format, map(min, x.shape, result)), y=block_size, x=block_size)
    in_space, in_depth = data_format.replace("HW", "HyWx"), data_format.replace("C", "yxC")
    source, target = (in_space, in_depth) if inwards else (in_depth, in_space)
    blocks = RESHAPE(x, shape=tuple(sizes[axis] for axis in source))
    return RESHAPE(TRANSPOSE(blocks, perm=tuple(map(source.index, target))), shape=result)


SPACE_TO_DEPTH.shape_rule(lambda x, block_size, data_format: _blocked(x, block_size, data_format, True))
DEPTH_TO_SPACE.shape_rule(lambda x, block_size, data_format: _blocked(x, block_size, data_format, False))
SPACE_TO_DEPTH.rewrite(lambda x, block_size, data_format: _moved(x, block_size, data_format, True))
DEPTH_TO_SPACE.rewrite(lambda x, block_size, data_format: _moved(x, block_size, data_format, False))
