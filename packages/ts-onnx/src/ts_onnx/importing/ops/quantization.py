"""Quantised tensors of 8 bits or more, and their products and convolutions."""

from typing import Any

import numpy as np

import tensor_stream as tf
from tensor_stream import Tensor

from ..converters import on_values
from ..protos import dtype_of
from ..values import Layout, Value, along, at_least_single, positions, reshaped
from .convolution import conv
from .linear_algebra import matmul


def _spread(parameter: Value, x: Value, axis: int, block_size: int = 0) -> Value:
    """A scale or a zero point, which is for the whole tensor, for each slice along an axis, or for each block."""
    if block_size:
        return Value(tf.gather(parameter.tensor, positions(x.size(axis)) // block_size, axis=axis))
    if parameter.shape in ([], [1]):
        return reshaped(parameter, [])
    return along(parameter, axis, x.rank) if parameter.rank == 1 else parameter


def _quantized(x: Tensor, zero: Tensor | None, dtype: tf.DType) -> Any:
    steps = at_least_single(tf.round(x))
    steps = steps if zero is None else steps + tf.cast(zero, steps.dtype)
    least = float(dtype.min)  # also for a NaN, as in onnxruntime: calibrating on a mask gives an infinite scale
    return tf.cast(tf.minimum(tf.where_v2(steps > least, steps, least), float(dtype.max)), dtype)


@on_values("QuantizeLinear", "com.microsoft.QuantizeLinear")
def quantize_linear(
    x: Value,
    scale: Value,
    zero: Value | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    precision: int = 0,
    saturate: int = 1,
) -> Value:
    layout, dtype = Layout.of(x), zero.dtype if zero else dtype_of(output_dtype) if output_dtype else tf.uint8
    step = layout.tensor(_spread(scale, x, axis, block_size))
    offset = None if zero is None else layout.tensor(_spread(zero, x, axis, block_size))
    exact = dtype_of(precision) if precision else scale.dtype if scale.dtype.is_floating else tf.float32
    return layout.value(_quantized(tf.cast(layout.tensor(x), exact) / tf.cast(step, exact), offset, dtype))


def _centred(x: Value, zero: Value | None, axis: int, dtype: tf.DType, block_size: int = 0) -> Value:
    """`x - zero` in a wider dtype. That of a weight is worked out now."""
    zero = zero and _spread(zero, x, axis, block_size)
    if x.array is not None and (zero is None or zero.array is not None):
        return Value(x.array.astype(dtype.numpy) - (0 if zero is None else zero.known("zero").astype(dtype.numpy)))
    layout = Layout.of(x)
    wide = tf.cast(layout.tensor(x), dtype)
    return layout.value(wide if zero is None else wide - tf.cast(layout.tensor(zero), dtype))


@on_values("DequantizeLinear", "com.microsoft.DequantizeLinear")
def dequantize_linear(
    x: Value, scale: Value, zero: Value | None = None, *, axis: int = 1, block_size: int = 0, output_dtype: int = 0
) -> Value:
    layout = Layout.of(x)
    step = at_least_single(layout.tensor(_spread(scale, x, axis, block_size)))
    result = layout.tensor(_centred(x, zero, axis, step.dtype, block_size)) * step
    return layout.value(tf.cast(result, dtype_of(output_dtype) if output_dtype else scale.dtype))


@on_values("DynamicQuantizeLinear")
def dynamic_quantize_linear(x: Value) -> tuple[Any, ...]:
    layout = Layout.of(x)
    values = layout.tensor(x)
    low, high = tf.minimum(tf.reduce_min(values), 0), tf.maximum(tf.reduce_max(values), 0)
    scale = tf.where_v2(high > low, (high - low) / 255, 1)
    zero = _quantized(-low / scale, None, tf.uint8)
    return layout.value(_quantized(values / scale, zero, tf.uint8)), scale, zero


def _accumulator(weights: Value, zero: Value | None, axis: int, summed: Any) -> tf.DType:
    """float32, whose products are much faster, if it holds every sum of these weights times bytes exactly."""
    if weights.array is None or (zero is not None and zero.array is None):
        return tf.int32
    centred = _centred(weights, zero, axis, tf.int32).known("the weights")
    return tf.float32 if 255 * int(np.abs(centred).sum(summed).max(initial=0)) <= 2**24 else tf.int32


@on_values("MatMulInteger")
def matmul_integer(a: Value, b: Value, a_zero: Value | None = None, b_zero: Value | None = None) -> Tensor:
    dtype = _accumulator(b, b_zero, -1, summed=None if b.shape is not None and b.rank == 1 else -2)
    return tf.cast(matmul(_centred(a, a_zero, -2, dtype), _centred(b, b_zero, -1, dtype)), tf.int32)


@on_values("QLinearMatMul")
def qlinear_matmul(
    a: Value, a_scale: Value, a_zero: Value, b: Value, b_scale: Value, b_zero: Value, scale: Value, zero: Value
) -> Any:
    steps = _spread(a_scale, a, -2), _spread(b_scale, b, -1), _spread(scale, a, -2)
    left, right, result = (tf.cast(each.tensor, tf.float32) for each in steps)
    sums = tf.cast(matmul_integer(a, b, a_zero, b_zero), tf.float32)
    return _quantized(sums * (left * right / result), _spread(zero, a, -2).tensor, zero.dtype)


@on_values("ConvInteger")
def conv_integer(
    x: Value, weights: Value, x_zero: Value | None = None, weights_zero: Value | None = None, **attributes: Any
) -> Value:
    dtype = _accumulator(weights, weights_zero, 0, summed=tuple(range(1, weights.rank)))
    sums = conv(_centred(x, x_zero, 1, dtype), _centred(weights, weights_zero, 0, dtype), **attributes)
    layout = Layout.of(sums)
    return layout.value(tf.cast(layout.tensor(sums), tf.int32))


@on_values("QLinearConv")
def qlinear_conv(
    x: Value,
    x_scale: Value,
    x_zero: Value,
    weights: Value,
    weights_scale: Value,
    weights_zero: Value,
    scale: Value,
    zero: Value,
    bias: Value | None = None,
    **attributes: Any,
) -> Value:
    layout = Layout.channels_last(x.rank)
    sums = layout.tensor(conv_integer(x, weights, x_zero, weights_zero, **attributes))
    sums = tf.cast(sums if bias is None else sums + bias.tensor, tf.float32)
    factor = x_scale.scalar * weights_scale.tensor / scale.scalar
    return layout.value(_quantized(sums * factor, zero.scalar, zero.dtype))
