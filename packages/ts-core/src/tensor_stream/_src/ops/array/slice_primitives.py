"""The two primitives beneath all slicing and padding. They appear in plans only, and each is the other's transpose.

A grid is an evenly spaced box of positions in an array: along each axis, `starts[axis] + i * steps[axis]`. It lies
wholly inside the array. A step may be negative.
"""

from ...graph import dtypes
from ...graph.tensor import Spec
from ...ir.file_form import Unshared
from ...ir.nodes import Value
from ...ir.op_def import OpDef
from ..basic.shapes import BROADCAST_TO

Ints = tuple[int, ...]


def zeros(like: Value, shape: tuple[int | None, ...] | None) -> Value:
    """Zeros of a value's dtype; for strings, empty ones."""
    return BROADCAST_TO(like.like(b"" if like.dtype is dtypes.string else 0), shape=shape)


def _in_shape(x: Spec, shape: Ints, starts: Ints, steps: Ints) -> Spec:
    return Spec(x.dtype, shape)


# The elements of `x` on a grid of this shape.
CROP = OpDef("Crop", _in_shape, file_form=Unshared.PLAN_ONLY)

# Zeros of this shape, with the elements of `x` on a grid.
EMBED = OpDef("Embed", _in_shape, file_form=Unshared.PLAN_ONLY)


@CROP.rewrite
def _unless_whole(x: Value, shape: Ints, starts: Ints, steps: Ints) -> Value | None:
    return x if shape == x.shape and not any(starts) else None


@EMBED.rewrite
def _rewrite_embed(x: Value, shape: Ints, starts: Ints, steps: Ints) -> Value | None:
    if not x.size:
        return zeros(x, shape)
    return _unless_whole(x, shape, starts, steps)


def along(shape: Ints, axis: int, size: int, start: int, step: int = 1) -> dict[str, Ints]:
    """The attributes of a Crop or an Embed that changes only one axis of `shape`, to `size`."""
    before, after = shape[:axis], shape[axis + 1 :]
    starts, steps = ((same,) * len(before) + (value,) + (same,) * len(after) for same, value in ((0, start), (1, step)))
    return {"shape": (*before, size, *after), "starts": starts, "steps": steps}
