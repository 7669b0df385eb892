"""Moving blocks of pixels between space and depth."""

from typing import Any

from ...graph.shapes import describe
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm
from ...ir.nodes import Value
from ...ir.op_def import OpDef
from ..basic.shape_rules import with_rank
from ..basic.shapes import RESHAPE, TRANSPOSE
from ..basic.sources import convert_to_tensor

SPACE_TO_DEPTH = OpDef("SpaceToDepth", file_form=FileForm(data_format="NHWC"))
DEPTH_TO_SPACE = OpDef("DepthToSpace", file_form=FileForm(data_format="NHWC"))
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
