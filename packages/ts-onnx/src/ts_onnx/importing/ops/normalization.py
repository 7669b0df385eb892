"""Softmax, and normalising by means, variances and norms."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

import tensor_stream as tf
from tensor_stream import Tensor

from ..converters import Node, on_values, unrolled
from ..protos import dtype_of
from ..values import Layout, Value, along, at_least_single, axis_of, reshaped, size_of, sizes_of, vector
from .reductions import peak_and_rest
from .searching import hardmax
from .shapes import flatten
from .slicing import padded, sliced


def along_an_axis(function: Callable[..., Tensor], x: Value, *, axis: int) -> Value:
    layout = Layout.of(x)
    return layout.value(function(layout.tensor(x), axis=layout.axis(axis)))


def from_an_axis_on(function: Callable[..., Tensor], x: Value, *, axis: int) -> Value:
    """Before opset 13, all the axes from `axis` on counted as one."""
    if axis == -1 or (x.shape is not None and axis == x.rank - 1):
        return along_an_axis(function, x, axis=axis)
    shape = tf.shape(x.tensor) if x.shape is None else vector(x.sizes)
    return Value(tf.reshape(function(flatten(x, axis=axis).tensor, axis=-1), shape))


def _log_softmax(x: Tensor, axis: int) -> Tensor:
    """Unlike `tf.nn.log_softmax`, it resolves a probability that is within a rounding error of 1, as ONNX asks."""
    wide = at_least_single(x)
    peak, rest = peak_and_rest(wide, axis)
    return tf.cast(wide - peak - rest, x.dtype)


_SOFTMAXES: dict[str, Callable[..., Tensor]] = {"Softmax": tf.nn.softmax, "LogSoftmax": _log_softmax}
for op_type, function in _SOFTMAXES.items():
    on_values(op_type)(functools.partial(from_an_axis_on, function))
    on_values(op_type, since=13)(functools.partial(along_an_axis, function))
on_values("Hardmax")(functools.partial(from_an_axis_on, hardmax))


def _by_channel(layout: Layout, values: Value, rank: int) -> Tensor:
    return layout.tensor(along(values, 1, rank) if rank > 1 and values.rank == 1 else values)


@on_values("LayerNormalization")
def layer_normalization(
    x: Value, scale: Value, bias: Value | None = None, *, axis: int, epsilon: float, stash_type: int, node: Node
) -> Any:
    axes = list(range(axis if axis < 0 else axis_of(axis, x.rank) - x.rank, 0))
    result = Value(tf.nn.layer_norm(x.tensor, scale.tensor, bias and bias.tensor, axes, epsilon), None, x.convolved)
    if not node.outputs[1:]:
        return result
    mean, variance = tf.nn.moments(at_least_single(x.tensor), axes, keepdims=True)
    return result, *(tf.cast(each, dtype_of(stash_type)) for each in (mean, tf.rsqrt(variance + epsilon)))


@on_values("InstanceNormalization")
def instance_normalization(x: Value, scale: Value, bias: Value, *, epsilon: float) -> Value:
    layout = Layout.of(x)
    axes = [layout.axis(axis) for axis in range(2, x.rank)]
    parameters = (_by_channel(layout, each, x.rank) for each in (scale, bias))
    return layout.value(tf.nn.layer_norm(layout.tensor(x), *parameters, axis=axes, epsilon=epsilon))


@on_values("GroupNormalization", since=21)
def group_normalization(
    x: Value, scale: Value, bias: Value, *, epsilon: float, num_groups: int, stash_type: int
) -> Value:
    layout, groups = Layout.channels_last(x.rank), [num_groups, x.size(1) // num_groups]
    images = layout.tensor(x)
    grouped = tf.reshape(images, vector([*sizes_of(images)[:-1], *groups]))
    parameters = (reshaped(each, [num_groups, -1]).tensor for each in (scale, bias))
    result = tf.nn.layer_norm(grouped, *parameters, axis=[*range(1, x.rank - 1), x.rank], epsilon=epsilon)
    return layout.value(tf.reshape(result, vector(sizes_of(images))))


@on_values("BatchNormalization")
def batch_normalization(
    x: Value,
    scale: Value,
    bias: Value,
    mean: Value,
    variance: Value,
    *,
    epsilon: float,
    momentum: float,
    training_mode: int = 0,
    spatial: int = 1,
    node: Node,
) -> Any:
    layout = Layout.of(x)
    if not training_mode and any(node.outputs[1:]):
        raise NotImplementedError("training before opset 14 is not supported")
    wide = at_least_single(layout.tensor(x))

    def by_channel(values: Value) -> Tensor:
        return tf.cast(_by_channel(layout, values, x.rank), wide.dtype)

    if training_mode:
        moments = tf.nn.moments(wide, [layout.axis(axis) for axis in range(x.rank) if axis != 1])
        running = [
            x.tensor * momentum + tf.cast(new, x.dtype) * (1 - momentum) for x, new in zip((mean, variance), moments)
        ]
        mean, variance = map(Value, moments)
    if scale.array is None or bias.array is None or mean.array is None or variance.array is None:
        factor = by_channel(scale) * tf.rsqrt(by_channel(variance) + epsilon)
        shift = by_channel(bias) - by_channel(mean) * factor
    else:
        ratio = scale.array / np.sqrt(variance.array.astype(np.float64) + epsilon)
        factor, shift = (
            by_channel(Value(a.astype(wide.dtype.numpy))) for a in (ratio, bias.array - mean.array * ratio)
        )
    result = layout.value(tf.cast(wide * factor + shift, x.dtype))
    return (result, *running) if training_mode else result


@on_values("LpNormalization")
def lp_normalization(x: Value, *, axis: int, p: int) -> Value:
    layout = Layout.of(x)
    wide = at_least_single(layout.tensor(x))
    total = tf.reduce_sum(tf.abs(wide) ** p, layout.axis(axis), True)
    return layout.value(tf.cast(tf.div_no_nan(wide, tf.sqrt(total) if p == 2 else total), x.dtype))


@on_values("LRN")
def local_response_normalization(x: Value, *, alpha: float, beta: float, bias: float, size: int) -> Value:
    layout = Layout.channels_last(x.rank)
    images = at_least_single(layout.tensor(x))
    squares = padded(tf.square(images), [(0, 0)] * (x.rank - 1) + [((size - 1) // 2, size // 2)])
    total = tf.add_n([sliced(squares, -1, at, at + size_of(images, -1)) for at in range(unrolled(size, "taps"))])
    return layout.value(tf.cast(images / (bias + alpha / size * total) ** beta, x.dtype))
