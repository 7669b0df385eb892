"""Products, softmax and the ops that normalise."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

import tensor_stream as tf
from tensor_stream.extend import dtypes

from ..building import Value, cast, constant, int64, node
from ..writers import elementwise, writes
from .images import channels_first, channels_last


def _product(a: Value, b: Value, flip_a: bool, flip_b: bool) -> Value:
    def flipped(x: Value) -> Value:
        return x.transposed([*range(x.rank - 2), x.rank - 1, x.rank - 2])

    return node("MatMul", flipped(a) if flip_a else a, flipped(b) if flip_b else b)


writes("MatMul")(lambda a, b, transpose_a, transpose_b: _product(a, b, transpose_a, transpose_b))
writes("BatchMatMulV2")(lambda a, b, adj_x, adj_y: _product(a, b, adj_x, adj_y))
writes("Einsum")(lambda *operands, equation: node("Einsum", *operands, equation=equation))
writes("MatrixDeterminant")(lambda x: node("Det", x))
writes("Softmax")(lambda x: node("Softmax", x, axis=-1))
writes("LogSoftmax")(lambda x: node("LogSoftmax", x, axis=-1))


@writes("SoftmaxCrossEntropyWithLogits")
def cross_entropy(logits: Value, labels: Value) -> Value:
    return node("Neg", node("ReduceSum", node("Mul", node("LogSoftmax", logits), labels), [-1], keepdims=0))


@writes("SparseSoftmaxCrossEntropyWithLogits")
def sparse_cross_entropy(logits: Value, labels: Value) -> Value:
    picked = node("GatherElements", node("LogSoftmax", logits), node("Unsqueeze", int64(labels), [-1]), axis=-1)
    return node("Neg", node("Squeeze", picked, [-1]))


@writes("FusedBatchNormV3")
def batch_norm(
    x: Value, scale: Value, offset: Value, *moments: Value, epsilon: float, is_training: bool, **_: Any
) -> Any:
    images = channels_first(x)
    if not is_training:
        result = node(
            "BatchNormalization", images, *(cast(each, x.dtype) for each in (scale, offset, *moments)), epsilon=epsilon
        )
        return channels_last(result), *moments
    wide = cast(images, scale.dtype)
    mean = node("ReduceMean", wide, [0, 2, 3])
    centred = node("Sub", wide, mean)
    variance = node("ReduceMean", node("Mul", centred, centred), [0, 2, 3], keepdims=0)
    result = node("BatchNormalization", wide, scale, offset, node("Reshape", mean, [-1]), variance, epsilon=epsilon)
    return channels_last(cast(result, x.dtype))


@writes("LayerNorm")
def layer_norm(x: Value, scale: Value, offset: Value, *, axes: Sequence[int], epsilon: float) -> Any:
    """ONNX's op is over the last axes, and runtimes want a scale and an offset for each of their elements."""
    rank, count = len(x.shape or ()), len(axes)
    if not 0 < count <= rank or sorted(axis % rank for axis in axes) != list(range(rank - count, rank)):
        return []
    sizes: Any = (x.shape or ())[-count:]
    if None in sizes or x.dtype is tf.float64 or any(y.array is None or y.rank > count for y in (scale, offset)):
        return []
    parameters = (cast(constant(np.broadcast_to(y.known("it"), sizes), y.source), x.dtype) for y in (scale, offset))
    return node("LayerNormalization", x, *parameters, axis=-count, epsilon=epsilon)


@elementwise("Gelu")
def gelu(x: Value, *, approximate: bool) -> Value:
    """Opset 18 has no such op, but runtimes recognise these two spellings."""
    wide = cast(x, dtypes.at_least_float32(x.dtype))
    if approximate:
        cubic = node("Add", wide, node("Mul", node("Pow", wide, 3), 0.044715))
        gate = node("Tanh", node("Mul", cubic, math.sqrt(2 / math.pi)))
    else:
        gate = node("Erf", node("Div", wide, math.sqrt(2)))
    return cast(node("Mul", node("Mul", wide, 0.5), node("Add", gate, 1)), x.dtype)


@writes("LRN")
def local_response(x: Value, *, depth_radius: int, bias: float, alpha: float, beta: float) -> Value:
    size = 2 * depth_radius + 1
    return channels_last(node("LRN", channels_first(x), size=size, bias=bias, alpha=alpha * size, beta=beta))
