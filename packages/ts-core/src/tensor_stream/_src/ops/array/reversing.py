"""Reversing and rotating the order of elements."""

from typing import Any

import numpy as np

from ...graph import dtypes
from ...graph.scopes import name_scope
from ...graph.shapes import compatible, describe, merge
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm
from ...ir.nodes import Value
from ...ir.op_def import OpDef
from ..basic.casts import CAST
from ..basic.filling import IOTA
from ..basic.logic import SELECT
from ..basic.reductions import axes_of
from ..basic.shape_rules import axis_of, either, with_rank
from ..basic.shapes import RESHAPE, TRANSPOSE
from ..basic.sources import as_indices, convert_to_tensor
from ..basic.static_rules import static_rearrangement
from .concatenation import pieces
from .row_primitives import TAKE, as_rows, checked
from .slice_primitives import CROP

REVERSE = OpDef("ReverseV2", known={1: "axis"})
REVERSE.gradient(lambda op, grad: reverse(grad, op.inputs[1]))
REVERSE.static_value(static_rearrangement(np.flip))


def reverse(tensor: Any, axis: Any, name: str | None = None) -> Tensor:
    """Reverse the order along each of the axes in the list `axis`."""
    tensor = convert_to_tensor(tensor)
    return REVERSE.build(tensor, as_indices(axis, [tensor]), name=name)


@REVERSE.shape_rule
def _reverse_shape(x: Spec, axis: Any) -> Spec:
    if isinstance(axis, int):
        raise ValueError(f"axis must be a list, such as [{axis}]")
    if x.shape is not None and axis is not None and None not in axis:
        axes_of(axis, len(x.shape))
    return Spec(x.dtype, x.shape)


@REVERSE.rewrite
def _rewrite_reverse(x: Value, axis: tuple[int, ...]) -> Value:
    flipped = axes_of(axis, len(x.shape))
    starts = tuple(size - 1 if at in flipped else 0 for at, size in enumerate(x.shape))
    return CROP(x, shape=x.shape, starts=starts, steps=tuple(-1 if at in flipped else 1 for at in range(len(starts))))


REVERSE_SEQUENCE = OpDef("ReverseSequence", file_form=FileForm("T Tlen", batch_dim=0))
REVERSE_SEQUENCE.gradient(lambda op, grad: REVERSE_SEQUENCE.build(grad, op.inputs[1], **op._attrs))


def reverse_sequence(
    input: Any,
    seq_lengths: Any,
    seq_axis: int | None = None,
    batch_axis: int | None = None,
    name: str | None = None,
    seq_dim: int | None = None,
    batch_dim: int | None = None,
) -> Tensor:
    """Reverse the first `seq_lengths[i]` steps along `seq_axis` of each example `i` along `batch_axis` (0)."""
    x, seq_axis = convert_to_tensor(input), either(seq_axis=seq_axis, seq_dim=seq_dim)
    if seq_axis is None:
        raise ValueError("reverse_sequence needs a seq_axis")
    batch_axis = either(batch_axis=batch_axis, batch_dim=batch_dim) or 0
    return REVERSE_SEQUENCE.build(x, as_indices(seq_lengths, [x]), seq_dim=seq_axis, batch_dim=batch_axis, name=name)


@REVERSE_SEQUENCE.shape_rule
def _reverse_sequence_shape(x: Spec, lengths: Spec, seq_dim: int, batch_dim: int) -> Spec:
    batch = with_rank(lengths, 1, "seq_lengths")
    if x.shape is None:
        return Spec(x.dtype, None)
    axes_of((seq_dim, batch_dim), len(x.shape))
    at = axis_of(batch_dim, len(x.shape))
    return Spec(x.dtype, merge(x.shape, x.shape[:at] + batch + x.shape[at + 1 :]))


@REVERSE_SEQUENCE.rewrite
def _rewrite_reverse_sequence(x: Value, lengths: Value, seq_dim: int, batch_dim: int) -> Value:
    leading = tuple(axis_of(axis, len(x.shape)) for axis in (batch_dim, seq_dim))
    order = leading + tuple(axis for axis in range(len(x.shape)) if axis not in leading)
    x = TRANSPOSE(x, perm=order)
    batch, steps = x.shape[:2]
    lengths = RESHAPE(checked(lengths, steps + 1, "a sequence's length"), shape=(batch, 1))
    step, example = (
        IOTA(size=steps, dtype=dtypes.int32),
        RESHAPE(IOTA(size=batch, dtype=dtypes.int32), shape=(batch, 1)),
    )
    sources = RESHAPE(example * steps + SELECT(step < lengths, lengths - 1 - step, step), shape=(batch * steps,))
    rows = TAKE(as_rows(x, batch * steps, x.shape[2:]), sources, axis=0)
    return TRANSPOSE(RESHAPE(rows, shape=x.shape), perm=tuple(map(order.index, range(len(order)))))


ROLL = OpDef("Roll", known={2: "axis"}, file_form=FileForm("T Tshift Taxis"))
ROLL.gradient(lambda op, grad: roll(grad, -op.inputs[1], op.inputs[2]))


def roll(input: Any, shift: Any, axis: Any, name: str | None = None) -> Tensor:
    """Move the elements `shift` places along `axis`, and those that fall off to the start. Both may be lists."""
    with name_scope(name, "Roll", [input, shift, axis]) as scope:
        return ROLL.build(convert_to_tensor(input), as_indices(shift), as_indices(axis), name=scope)


@ROLL.shape_rule
def _roll_shape(x: Spec, shift: Spec, axis: Any) -> Spec:
    if x.shape == ():
        raise ValueError("a scalar cannot be rolled")
    if (
        len(shift.shape or ()) > 1
        or np.ndim(axis) > 1
        or (axis is not None and not compatible(shift.shape, np.shape(axis)))
    ):
        raise ValueError(f"there must be a shift for each of the axes {axis}, not {describe(shift.shape)} of them")
    return Spec(x.dtype, x.shape)


@ROLL.rewrite
def _rewrite_roll(x: Value, shift: Value, axis: Any) -> Value:
    shifts = pieces(CAST(RESHAPE(shift, shape=(shift.size,)), DstT=dtypes.int64), [1] * shift.size, 0)
    for distance, at in zip(shifts if x.size else (), np.ravel(axis)):
        size = x.shape[at := axis_of(at, len(x.shape))]
        x = TAKE(x, CAST((IOTA(size=size, dtype=dtypes.int64) - distance) % size, DstT=dtypes.int32), axis=at)
    return x
