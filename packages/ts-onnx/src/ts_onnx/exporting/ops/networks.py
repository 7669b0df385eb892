"""Products, softmax and the ops that normalise."""

from typing import Any

from ..building import Value, cast, int64, node
from ..writers import writes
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


@writes("LRN")
def local_response(x: Value, *, depth_radius: int, bias: float, alpha: float, beta: float) -> Value:
    size = 2 * depth_radius + 1
    return channels_last(node("LRN", channels_first(x), size=size, bias=bias, alpha=alpha * size, beta=beta))
