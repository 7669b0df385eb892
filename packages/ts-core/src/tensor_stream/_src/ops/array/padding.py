"""Padding."""

from typing import Any

from ...graph import dtypes
from ...graph.scopes import name_scope
from ...graph.shapes import describe
from ...graph.tensor import Spec, Tensor
from ...ir.nodes import Value
from ...ir.op_def import OpDef
from ..basic.filling import fill, ones_like
from ..basic.logic import select
from ..basic.sources import as_indices, as_operands, convert_to_tensor
from .concatenation import CONCAT, pieces
from .slice_primitives import CROP, EMBED, along

Paddings = tuple[tuple[int, int], ...]

# How far from the edge a mirror image starts.
_MIRROR_GAPS = {"REFLECT": 1, "SYMMETRIC": 0}


def pad(
    tensor: Any, paddings: Any, mode: str = "CONSTANT", name: str | None = None, constant_values: Any = 0
) -> Tensor:
    """Add `paddings[axis] == [before, after]` elements along each axis.

    They are `constant_values`, or a mirror image: without the edge for "REFLECT", and with it for "SYMMETRIC".
    """
    mode = mode.upper()
    if mode not in ("CONSTANT", *_MIRROR_GAPS):
        raise ValueError(f"mode must be 'CONSTANT', 'REFLECT' or 'SYMMETRIC', not {mode!r}")
    with name_scope(name, "Pad" if mode == "CONSTANT" else "MirrorPad", [tensor, paddings]) as scope:
        x, paddings = convert_to_tensor(tensor), as_indices(paddings)
        if mode != "CONSTANT":
            return MIRROR_PAD.build(x, paddings, mode=mode, name=scope)
        if isinstance(constant_values, int | float) and constant_values == 0:
            return PAD.build(x, paddings, name=scope)
        margin = fill([], as_operands(x, constant_values)[1])  # which refuses all but a scalar
        return select(PAD.build(ones_like(x, dtypes.bool_), paddings), PAD.build(x, paddings), margin, scope)


def _resized(x: Spec, paddings: Any, sign: int, mode: str | None = None) -> Spec:
    if paddings is None:
        return Spec(x.dtype, x.shape and (None,) * len(x.shape))
    is_table = isinstance(paddings, tuple) and all(isinstance(pair, tuple) and len(pair) == 2 for pair in paddings)
    dims = (None,) * len(paddings) if is_table and x.shape is None else x.shape or ()
    if not is_table or len(paddings) != len(dims) or any((n or 0) < 0 for pair in paddings for n in pair):
        raise ValueError(
            f"the shape {describe(x.shape)} needs a pair of paddings, not negative, for each axis: {paddings}"
        )
    for size, pair in zip(dims, paddings) if mode and sign > 0 else ():
        if size is not None and max(n or 0 for n in pair) > max(size - _MIRROR_GAPS[mode or ""], 0):
            raise ValueError(f"a dimension of size {size} is too short to {mode} by {pair}")
    return Spec(
        x.dtype, tuple(None if n is None or None in pair else n + sign * sum(pair) for n, pair in zip(dims, paddings))
    )


def _transposed_pair(forward: str, backward: str) -> tuple[OpDef, OpDef]:
    grow = OpDef(forward, lambda x, paddings, **attrs: _resized(x, paddings, 1, **attrs), known={1: "paddings"})
    shrink = OpDef(backward, lambda x, paddings, **attrs: _resized(x, paddings, -1, **attrs), known={1: "paddings"})
    grow.gradient(lambda op, grad: shrink.build(grad, op.inputs[1], **op._attrs))
    shrink.gradient(lambda op, grad: grow.build(grad, op.inputs[1], **op._attrs))
    return grow, shrink


PAD, PAD_GRAD = _transposed_pair("Pad", "PadGrad")
MIRROR_PAD, MIRROR_PAD_GRAD = _transposed_pair("MirrorPad", "MirrorPadGrad")


def _interior(paddings: Paddings) -> dict[str, tuple[int, ...]]:
    return {"starts": tuple(before for before, _ in paddings), "steps": (1,) * len(paddings)}


PAD.rewrite(lambda x, paddings: EMBED(x, shape=_resized(x, paddings, 1).shape, **_interior(paddings)))
PAD_GRAD.rewrite(lambda x, paddings: CROP(x, shape=_resized(x, paddings, -1).shape, **_interior(paddings)))


def _mirrored(size: int, before: int, mode: str) -> tuple[int, int]:
    """The index at which each of the two mirrored margins starts. Both run backwards from there."""
    return before - 1 + _MIRROR_GAPS[mode], size - 1 - _MIRROR_GAPS[mode]


@MIRROR_PAD.rewrite
def _rewrite_mirror_pad(x: Value, paddings: Paddings, mode: str) -> Value:
    for axis, margins in enumerate(paddings):
        starts = _mirrored(x.shape[axis], margins[0], mode)
        before, after = (CROP(x, **along(x.shape, axis, length, start, -1)) for length, start in zip(margins, starts))
        x = CONCAT(before, x, after, axis=axis)
    return x


@MIRROR_PAD_GRAD.rewrite
def _rewrite_mirror_pad_grad(grad: Value, paddings: Paddings, mode: str) -> Value:
    for axis, (before, after) in enumerate(paddings):
        size = grad.shape[axis] - before - after
        first, grad, last = pieces(grad, [before, size, after], axis)
        for margin, start in zip((first, last), _mirrored(size, before, mode)):
            grad += EMBED(margin, **along(grad.shape, axis, size, start, -1)) if margin.size else 0
    return grad
