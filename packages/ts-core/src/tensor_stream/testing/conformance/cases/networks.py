"""The composites that neural networks are made of, for which an evaluator most likely has its own kernels."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import tensor_stream as tf

from ....backend import Array, DType, dtypes
from ..case import SUM, Case, direct
from ..inputs import FLOATS, NETWORK_FLOATS, between, indices, ordinary

Function = Callable[..., Any]


def _log_softmax(x: Array) -> Any:
    return x - np.logaddexp.reduce(x, -1, keepdims=True)


def _softmax(x: Array) -> Any:
    return np.exp(_log_softmax(x))


def _adam_step(*inputs: Array) -> list[Array]:
    variable, mean, square, grad, step, weight1, weight2, epsilon = inputs
    mean, square = (1 - weight1) * mean + weight1 * grad, (1 - weight2) * square + weight2 * grad**2
    return [variable - step * mean / (np.sqrt(square) + epsilon), mean, square]


def _batch_norm(x: tf.Tensor, scale: tf.Tensor, offset: tf.Tensor) -> Any:
    return tf.nn.fused_batch_norm(x, tf.to_float(scale), tf.to_float(offset), epsilon=0.01)[0]


def _standardized(x: Array, scale: Array, offset: Array, axes: Any = (0, 1, 2)) -> Any:
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 0.01) * scale + offset


def _gelus(x: Array) -> list[Array]:
    return [
        x * np.vectorize(math.erfc)(-x / 2**0.5) / 2,
        x * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3))) / 2,
    ]


def _attention(*inputs: tf.Tensor) -> list[tf.Tensor]:
    result = tf.nn.dot_product_attention(*inputs, scale=1.0)
    return [result, *tf.gradients(result, inputs[2], result)]


def _attended(query: Array, key: Array, value: Array) -> list[Array]:
    """For one head."""
    weights = _softmax(query.squeeze() @ key.squeeze().T)
    result = weights @ value.squeeze()
    return [each.reshape(value.shape) for each in (result, weights.T @ result)]


def differentiable(dtype: DType) -> Iterator[Case]:
    x, y = ordinary(dtype, 3, 5), ordinary(dtype, 3, 5, seed=1)

    def case(op: str, build: Function, formula: Function, *inputs: Array) -> Case:
        return Case(op, dtype, build, formula, inputs, SUM)

    yield case("BiasAdd", tf.nn.bias_add, np.add, x, ordinary(dtype, 5))
    yield case(
        "FusedBatchNormV3",
        _batch_norm,
        _standardized,
        ordinary(dtype, 2, 3, 1, 5),
        *(ordinary(dtype, 5, seed=n) for n in (0, 1)),
    )
    vectors = ordinary(dtype, 5), ordinary(dtype, 5, seed=1)
    yield case("LayerNorm", partial(tf.nn.layer_norm, epsilon=0.01), partial(_standardized, axes=1), x, *vectors)
    yield case("Gelu", lambda x: [tf.nn.gelu(x), tf.nn.gelu(x, approximate=True)], _gelus, x)
    yield case("L2Loss", tf.nn.l2_loss, lambda x: (x * x).sum() / 2, x)
    yield case("Softmax", tf.nn.softmax, _softmax, x)
    yield case("LogSoftmax", tf.nn.log_softmax, _log_softmax, x)
    yield case(
        "SoftmaxCrossEntropyWithLogits",
        lambda x, y: tf.nn.softmax_cross_entropy_with_logits_v2(tf.nn.softmax(y), x),
        lambda x, y: -(_softmax(y) * _log_softmax(x)).sum(1),
        x,
        y,
    )
    yield case(
        "SparseSoftmaxCrossEntropyWithLogits",
        lambda x, labels: tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=x),
        lambda x, labels: -_log_softmax(x)[range(3), labels],
        x,
        indices(4, 0, 2),
    )


def cases() -> Iterator[Case]:
    heads = list(ordinary(dtypes.float32, 3, 1, 256, 1, 8) / 2)
    yield Case("Attention", dtypes.float32, _attention, _attended, heads, SUM, large=True)
    for dtype in NETWORK_FLOATS:
        yield from differentiable(dtype)
    for dtype in FLOATS:
        y, grad = between(-1, 1, dtype, 3, 19).copy(), ordinary(dtype, 3, 19)
        y[0, 0] = 0
        yield direct("ReluGrad", lambda grad, y: grad * (y > 0), grad, y)
        yield direct("TanhGrad", lambda y, grad: grad * (1 - y * y), y, grad, tolerance=SUM)
        yield direct("SigmoidGrad", lambda y, grad: grad * y * (1 - y), y, grad, tolerance=SUM)
        settings = [np.array(setting, dtype.numpy) for setting in (0.3, 0.1, 0.01, 0.05)]
        state = y, ordinary(dtype, 3, 19, seed=1), between(0, 1, dtype, 3, 19, seed=2)
        yield direct("AdamStep", _adam_step, *state, grad, *settings, tolerance=SUM)

    x, labels = ordinary(dtypes.float32, 3, 5), indices(4, 0, 2)
    yield Case("OneHot", dtypes.float32, lambda i: tf.one_hot(i, 4), lambda i: np.eye(5, 4)[i], [labels])
    yield Case(
        "InTopKV2",
        dtypes.float32,
        lambda x, i: tf.nn.in_top_k(x, i, 2),
        lambda x, i: x[range(3), i] >= np.sort(x)[:, -2],
        [x, labels],
    )
    extreme = np.array([[1000, 999, 0], [-1000, -1001, -2000], [0, -np.inf, 1]], np.float32)
    for x in (extreme, ordinary(dtypes.float64, 2, 600)):
        yield Case("Softmax", tf.as_dtype(x.dtype), tf.nn.softmax, _softmax, [x], SUM)
        yield Case("LogSoftmax", tf.as_dtype(x.dtype), tf.nn.log_softmax, _log_softmax, [x], SUM)
