"""Shapes, and the ops that rearrange, join, cut and pad."""

from dataclasses import replace
from typing import Any

import numpy as np

import tensor_stream as tf
from tensor_stream import extend

from ..building import END, Value, as_vector, cast, constant, int64, node, nodes, reshape, shape_of, vector
from ..writers import in_any_layout, like, writes
from .pointwise import select

writes("Shape")(lambda x, out_type: cast(shape_of(x), out_type))
writes("Size")(lambda x, out_type: cast(node("Size", x.stored(), gives=tf.int64), out_type))
writes("Rank")(lambda x: cast(node("Size", shape_of(x)), tf.int32))
writes("AllAxes")(lambda rank: node("Range", 0, rank, 1))
writes("Reshape")(lambda x, shape: reshape(x, as_vector(shape)))
writes("BroadcastTo", "OnnxExpand")(lambda x, shape: node("Expand", x, as_vector(shape)))
writes("Fill")(lambda shape, value: node("Expand", value, as_vector(shape)))
writes("Tile")(lambda x, multiples: node("Tile", x, as_vector(multiples)))
writes("Transpose")(lambda x, perm: x.transposed(perm.axes(perm.known("the order of axes").size)))
writes("OnnxReshape")(lambda x, shape: node("Reshape", x, as_vector(shape)))
writes("OnnxSqueeze")(lambda x, axes: node("Squeeze", x, as_vector(axes)))
writes("OnnxUnsqueeze")(lambda x, axes: node("Unsqueeze", x, as_vector(axes)))


@writes("Range")
def range_(*bounds: Value, dtype: tf.DType) -> Value:
    wide = dtype if dtype.size >= 4 and not dtype.is_unsigned else tf.float32 if dtype.is_floating else tf.int64
    return cast(node("Range", *(cast(x, wide) for x in bounds)), dtype)


@writes("ExpandDims")
def expand_dims(x: Value, axis: Value) -> Value:
    if not x.perm or axis.array is None:
        return node("Unsqueeze", x, as_vector(axis))
    # The new axis goes just before the one that follows it, as a sequence's does to become an image of one row.
    [at] = axis.axes(x.rank + 1)
    new = x.perm[at] if at < x.rank else x.rank
    perm = [each + (each >= new) for each in x.perm]
    result = node("Unsqueeze", x.stored(), [new]).transposed([*perm[:at], new, *perm[at:]])
    return replace(result, convolved=x.convolved)


@writes("Squeeze")
def squeeze(x: Value, *, squeeze_dims: tuple[int, ...]) -> Value:
    if not (x.perm and squeeze_dims):
        return node("Squeeze", x, *([squeeze_dims] if squeeze_dims else []))
    gone = [x.perm[axis] for axis in squeeze_dims]
    left = [axis for axis in x.perm if axis not in gone]
    return replace(node("Squeeze", x.stored(), gone).transposed(map(sorted(left).index, left)), convolved=x.convolved)


@writes("ConcatV2")
def concat(*inputs: Value) -> Value:
    *parts, axis = inputs
    at, leader = int(axis.known("the axis").item()), next((x for x in parts if x.convolved and x.perm), None)
    if leader is None or any(x.shape is None for x in parts):
        return node("Concat", *parts, axis=at)
    return in_any_layout(lambda *stored: node("Concat", *stored, axis=leader.stored_axis(at)))(*parts)


@writes("Pack")
def stack(*parts: Value, axis: int) -> Value:
    expanded = [
        node("Unsqueeze", x, [axis]) if x.array is None else constant(np.expand_dims(x.array, axis)) for x in parts
    ]
    return node("Concat", *expanded, axis=axis)


@writes("Unpack")
def unstack(x: Value, *, num: int, axis: int) -> list[Value]:
    return [node("Gather", x, np.int64(at), axis=axis) for at in range(num)]


@writes("Split")
def split(axis: Value, x: Value, *, num_split: int) -> list[Value]:
    at = x.stored_axis(axis.known("the axis").item())
    return [
        like(x, y) for y in nodes("Split", x.stored(), dtypes=[x.dtype] * num_split, axis=at, num_outputs=num_split)
    ]


@writes("SplitV")
def split_into_sizes(x: Value, sizes: Value, axis: Value, *, num_split: int) -> list[Value]:
    at, lengths = axis.known("the axis").item(), as_vector(sizes)
    if lengths.array is None or -1 in lengths.array:
        rest = node("Sub", node("Gather", shape_of(x), [at]), node("Add", node("ReduceSum", lengths), 1))
        lengths = select(node("Equal", lengths, -1), rest, lengths)
    parts = nodes("Split", x.stored(), lengths, dtypes=[x.dtype] * num_split, axis=x.stored_axis(at))
    return [like(x, y) for y in parts]


@writes("Slice")
def slice_(x: Value, begin: Value, size: Value) -> Value:
    starts, sizes = as_vector(begin), as_vector(size)
    if starts.array is not None and sizes.array is not None:
        ends = constant(np.where(sizes.array < 0, END, starts.array + sizes.array))
    else:
        ends = select(node("Less", sizes, 0), constant(np.int64(END)), node("Add", starts, sizes))
    return like(x, node("Slice", x.stored(), starts, ends, *filter(None, [x.perm])))


def _item(value: Value, tensor: tf.Tensor, at: int) -> Any:
    known = extend.static_value(tensor) if value.array is None else value.array
    if known is None or known[at] is None:
        return replace(node("Gather", int64(value), np.int64(at)), shape=())
    return int(known[at])


@writes("StridedSlice")
def strided_slice(x: Value, begin: Value, end: Value, strides: Value, *, op: tf.Operation, **masks: int) -> Value:
    count = op.inputs[1].shape.num_elements()
    if count is None:
        raise NotImplementedError("the number of indices must be known")
    flags = [{name.removesuffix("_mask") for name, mask in masks.items() if mask >> at & 1} for at in range(count)]
    ranges, picks, new_axes = [], [], []
    axis = result_axis = 0
    for at, flag in enumerate(flags):
        if "ellipsis" in flag:  # the axes that follow it count from the end
            later = flags[at + 1 :]
            axis, result_axis = (-sum(kind not in each for each in later) for kind in ("new_axis", "shrink_axis"))
            continue
        first, last, step = (_item(*pair, at) for pair in zip((begin, end, strides), op.inputs[1:]))
        if "new_axis" in flag:
            new_axes.append(result_axis)
        elif "shrink_axis" in flag:
            picks.append((axis, first if isinstance(first, Value) else np.int64(first)))
        elif step != 1 or not {"begin", "end"} <= flag:
            if isinstance(step, Value) and flag:
                raise NotImplementedError("the step of a slice with an open end must be a constant")
            first = first if "begin" not in flag else 0 if step > 0 else -1
            last = last if "end" not in flag else END if step > 0 else -END
            ranges.append((first, last, x.stored_axis(axis), step))
        axis, result_axis = (
            axis + ("new_axis" not in flag),
            result_axis + ("new_axis" in flag or "shrink_axis" not in flag),
        )
    if ranges:
        x = like(x, node("Slice", x.stored(), *map(vector, zip(*ranges))))
    for axis, index in sorted(
        picks, key=lambda pick: -abs(pick[0])
    ):  # from the middle out, so the rest keep their numbers
        x = node("Gather", x, index, axis=axis)
    return node("Unsqueeze", x, new_axes) if new_axes else x


@writes("ReverseV2")
def reverse(x: Value, axes: Value) -> Value:
    named = [x.stored_axis(axis) for axis in axes.known("the axis").ravel().tolist()]
    count = len(named)
    return like(x, node("Slice", x.stored(), [-1] * count, [-END] * count, named, [-1] * count)) if named else x


@writes("ReverseSequence")
def reverse_sequence(x: Value, lengths: Value, *, seq_dim: int, batch_dim: int) -> Value:
    order = [seq_dim % x.rank, batch_dim % x.rank]
    order += [axis for axis in range(x.rank) if axis not in order]
    result = node("ReverseSequence", x.transposed(order), int64(lengths), time_axis=0, batch_axis=1)
    return result.transposed(map(order.index, range(x.rank)))


@writes("Pad", "MirrorPad")
def pad(x: Value, paddings: Value, *, mode: str = "CONSTANT") -> Value:
    if mode == "SYMMETRIC":
        return _mirrored_with_the_edge(x, paddings.known("the padding"))
    amounts = as_vector(paddings.transposed([1, 0]))
    if x.dtype is tf.bool:
        return cast(pad(cast(x, tf.int32), paddings, mode=mode), tf.bool)
    if x.perm and amounts.array is not None:
        amounts = constant(amounts.array.reshape(2, -1)[:, np.argsort(x.perm)].ravel())
        return like(x, node("Pad", x.stored(), amounts, mode=mode.lower()))
    return node("Pad", x, amounts, mode=mode.lower())


def _mirrored_with_the_edge(x: Value, paddings: Any) -> Value:
    for axis, (before, after) in enumerate(paddings.tolist()):
        first = [node("Slice", x, [before - 1], [-END], [axis], [-1])] if before else []
        last = [node("Slice", x, [-1], [-1 - after], [axis], [-1])] if after else []
        x = node("Concat", *first, x, *last, axis=axis) if before or after else x
    return x
