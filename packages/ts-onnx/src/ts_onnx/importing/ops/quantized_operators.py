"""The ops that onnxruntime's quantiser writes in its `QOperator` format. Each dequantises, computes and quantises.

Their domain has no schemas in `onnx`, so the attributes' defaults are given here.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

import tensor_stream as tf

from ..converters import on_values
from ..values import Layout, Value
from .linear_algebra import flipped
from .normalization import along_an_axis, from_an_axis_on
from .pooling import average_pool
from .quantization import dequantize_linear, matmul_integer, quantize_linear
from .reductions import reduced
from .shapes import concat


def _requantized(x: Value, scale: Value, zero: Value | None, like: Value) -> Value:
    return quantize_linear(x, scale, zero or Value(np.zeros((), like.dtype.numpy)))


def _elementwise(function: Callable[..., Any], *operands: Value) -> Value:
    layout = Layout.of(*operands)
    return layout.value(function(*map(layout.tensor, operands)))


def _unary(op_type: str, function: Callable[..., Value]) -> None:
    @on_values(f"com.microsoft.{op_type}")
    def convert(x: Value, x_scale: Value, x_zero: Value | None, scale: Value, zero: Any = None, **how: Any) -> Value:
        if how.pop("channels_last", 0):
            raise NotImplementedError("channels_last is not supported")
        return _requantized(function(dequantize_linear(x, x_scale, x_zero), **how), scale, zero, x)


def _binary(op_type: str, function: Callable[..., Any]) -> None:
    @on_values(f"com.microsoft.{op_type}")
    def convert(*inputs: Any) -> Value:
        result = _elementwise(function, dequantize_linear(*inputs[:3]), dequantize_linear(*inputs[3:6]))
        return _requantized(result, inputs[6], inputs[7] if len(inputs) > 7 else None, inputs[0])


def _softmax(x: Value, *, opset: int, axis: int = -1) -> Value:
    return (along_an_axis if opset >= 13 else from_an_axis_on)(tf.nn.softmax, x, axis=axis)


_binary("QLinearAdd", tf.add)
_binary("QLinearMul", tf.multiply)
_unary("QLinearSigmoid", lambda x: _elementwise(tf.sigmoid, x))
_unary("QLinearLeakyRelu", lambda x, alpha=0.01: _elementwise(lambda each: tf.nn.leaky_relu(each, alpha), x))
_unary("QLinearSoftmax", _softmax)
_unary("QLinearAveragePool", lambda x, auto_pad="NOTSET", **how: average_pool(x, auto_pad=auto_pad, **how))
_unary("QLinearGlobalAveragePool", lambda x: reduced(tf.reduce_mean, x, list(range(2, x.rank)), True))


@on_values("com.microsoft.QLinearConcat")
def qlinear_concat(scale: Value, zero: Value, *triples: Value, axis: int) -> Value:
    parts = [dequantize_linear(*triples[at : at + 3]) for at in range(0, len(triples), 3)]
    return quantize_linear(concat(*parts, axis=axis), scale, zero)


@on_values("com.microsoft.QLinearWhere")
def qlinear_where(condition: Value, *rest: Value) -> Value:
    chosen = _elementwise(tf.where_v2, condition, dequantize_linear(*rest[:3]), dequantize_linear(*rest[3:6]))
    return quantize_linear(chosen, rest[6], rest[7])


@on_values("com.microsoft.QGemm")
def qgemm(
    a: Value,
    a_scale: Value,
    a_zero: Value,
    b: Value,
    b_scale: Value,
    b_zero: Value,
    bias: Value | None = None,
    scale: Value | None = None,
    zero: Value | None = None,
    *,
    alpha: float = 1,
    transA: int = 0,
    transB: int = 0,
) -> Value:
    sums = matmul_integer(flipped(a) if transA else a, flipped(b) if transB else b, a_zero, b_zero)
    sums = tf.cast(sums if bias is None else sums + bias.tensor, tf.float32)
    result = Value(sums * (alpha * a_scale.scalar * b_scale.tensor))
    return result if scale is None else _requantized(result, scale, zero, a)
