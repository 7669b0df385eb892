"""Gathering, scattering and masks."""

import numpy as np

import tensor_stream as tf

from ..building import END, Value, as_vector, cast, constant, count_up_to, int64, node, nodes, reshape, shape_of, vector
from ..writers import writes
from .pointwise import select

writes("GatherNd")(lambda x, indices: node("GatherND", x, int64(indices)))
writes("TensorScatterUpdate")(lambda x, indices, updates: node("ScatterND", x, int64(indices), updates))
writes("Where")(lambda x: node("NonZero", cast(x, tf.bool), gives=tf.int64).transposed([1, 0]))


@writes("GatherV2")
def gather(x: Value, indices: Value, axis: Value) -> Value:
    indices = indices if indices.dtype is tf.int32 else int64(indices)
    return node("Gather", x, indices, axis=axis.known("the axis").item())


@writes("FlatIndices")
def flat_indices(indices: Value, leading: Value, *, batch_dims: int) -> Value:
    """Those of a gather with a batch, once all the examples' tables are one."""
    outer, length = (node("Slice", as_vector(leading), *bounds) for bounds in (([0], [-1]), ([-1], [END])))
    starts = node("Mul", count_up_to(node("ReduceProd", outer)), length)
    starts = reshape(starts, vector([outer, *[1] * (indices.rank - batch_dims)]))
    between = node("Expand", np.int64(1), node("Sub", shape_of(outer), batch_dims))
    within = reshape(int64(indices), vector([shape_of(indices, 0, batch_dims), between, shape_of(indices, batch_dims)]))
    return cast(node("Add", starts, within), tf.int32)


@writes("Roll")
def roll(x: Value, shifts: Value, axes: Value) -> Value:
    for at, axis in enumerate(axes.known("the axis").ravel().tolist()):
        size, shift = node("Gather", shape_of(x), [axis]), node("Gather", as_vector(shifts), [at])
        x = node("Gather", x, node("Mod", node("Sub", count_up_to(size), shift), size), axis=axis)
    return x


def _zeros(shape: Value, dtype: tf.DType) -> Value:
    return node("Expand", constant(np.zeros((), dtype.numpy)), shape)


@writes("ScatterNd")
def scatter(indices: Value, updates: Value, shape: Value) -> Value:
    return node("ScatterND", _zeros(as_vector(shape), updates.dtype), int64(indices), updates, reduction="add")


@writes("UnsortedSegmentSum", "UnsortedSegmentMax", "UnsortedSegmentMin")
def reduce_segments(data: Value, ids: Value, count: Value, *, op: tf.Operation) -> Value:
    """Negative ids go to one more row, which is then dropped."""
    shape = vector([node("Add", as_vector(count), 1), shape_of(data, ids.rank)])
    rows = node("Unsqueeze", select(node("Less", ids, 0), int64(count), int64(ids)), [-1])
    reduction, start = {"Sum": ("add", 0), "Max": ("max", data.dtype.min), "Min": ("min", data.dtype.max)}[op.type[-3:]]
    empty = node("Expand", constant(np.array(start, data.dtype.numpy)), shape)
    return node("Slice", node("ScatterND", empty, rows, data, reduction=reduction), [0], [-1], [0])


@writes("Unique")
def unique(x: Value, *, out_idx: tf.DType) -> list[Value]:
    wide = x if x.dtype.is_floating else int64(x)  # onnxruntime has no kernel for int32
    values, _, places = nodes("Unique", wide, dtypes=[wide.dtype, tf.int64, tf.int64], sorted=0)
    return [cast(values, x.dtype), cast(places, out_idx)]


@writes("NonMaxSuppressionV3")
def non_max_suppression(boxes: Value, scores: Value, most: Value, *thresholds: Value) -> Value:
    """ONNX's is for a batch of images and several classes."""
    boxes, scores, *limits = (cast(x, tf.float32) for x in (boxes, scores, *thresholds))
    batch = node("Unsqueeze", boxes, [0]), node("Unsqueeze", scores, [0, 1])
    chosen = node("NonMaxSuppression", *batch, int64(most), *limits, gives=tf.int64)
    return cast(node("Gather", chosen, 2, axis=1), tf.int32)


@writes("OneHot")
def one_hot(indices: Value, depth: Value, on: Value, off: Value, *, axis: int) -> Value:
    """ONNX's own would count a negative index from the end."""
    classes = count_up_to(depth)
    if axis != -1:
        classes = reshape(classes, [-1] + [1] * (indices.rank - axis))
    return select(node("Equal", node("Unsqueeze", int64(indices), [axis]), classes, gives=tf.bool), on, off)


@writes("MatrixBandPart")
def band_part(x: Value, lower: Value, upper: Value) -> Value:
    for width, is_upper in ((lower, True), (upper, False)):
        if width.array is None or width.array >= 0:
            k = select(node("Less", width, 0), constant(np.int64(2**31)), int64(width))
            x = node("Trilu", x, node("Neg", k) if is_upper else k, upper=int(is_upper))
    return x


@writes("TensorArrayPut")
def tensor_array_put(array: Value, indices: Value, rows: Value, length: Value) -> Value:
    """Zeros at the end make an array longer, or give one that is still empty its elements' shape."""
    shape = vector([length, shape_of(rows, 1)])
    missing = node("Sub", node("ReduceProd", shape), node("Size", array, gives=tf.int64))
    flat = node("Concat", node("Reshape", array, [-1]), _zeros(missing, array.dtype), axis=0)
    return node("ScatterND", reshape(flat, shape), node("Unsqueeze", int64(indices), [1]), rows)


@writes("LowerBound", "UpperBound")
def search_sorted(sequence: Value, values: Value, *, out_type: tf.DType, op: tf.Operation) -> Value:
    """ONNX cannot search, so each value is compared with every element."""
    pairs = node("Unsqueeze", sequence, [-2]), node("Unsqueeze", values, [-1])
    is_before = node("Less" if op.type == "LowerBound" else "LessOrEqual", *pairs, gives=tf.bool)
    return node("ReduceSum", cast(is_before, out_type), [-1], keepdims=0)
