"""Random numbers and dropout. ONNX fixes their distributions, and not their values."""

from typing import Any

import numpy as np

import tensor_stream as tf
from tensor_stream import Tensor

from ..converters import Node, on_tensors, on_values
from ..protos import dtype_of
from ..values import Value


def _seed(seed: float | None) -> int | None:
    return None if seed is None else int(np.float32(seed).view(np.uint32))


@on_tensors("RandomNormal", is_pure=False)
def random_normal(*, shape: Any, dtype: int, mean: float, scale: float, seed: float | None = None) -> Tensor:
    return tf.random_normal(shape, mean, scale, dtype_of(dtype), _seed(seed))


@on_tensors("RandomUniform", is_pure=False)
def random_uniform(*, shape: Any, dtype: int, low: float, high: float, seed: float | None = None) -> Tensor:
    return tf.random_uniform(shape, low, high, dtype_of(dtype), _seed(seed))


@on_tensors("RandomNormalLike", is_pure=False)
def random_normal_like(x: Tensor, *, mean: float, scale: float, dtype: int = 0, seed: float | None = None) -> Tensor:
    return tf.random_normal(tf.shape(x), mean, scale, dtype_of(dtype) if dtype else x.dtype, _seed(seed))


@on_tensors("RandomUniformLike", is_pure=False)
def random_uniform_like(x: Tensor, *, low: float, high: float, dtype: int = 0, seed: float | None = None) -> Tensor:
    return tf.random_uniform(tf.shape(x), low, high, dtype_of(dtype) if dtype else x.dtype, _seed(seed))


@on_tensors("Multinomial", is_pure=False)
def multinomial(logits: Tensor, *, dtype: int, sample_size: int, seed: float | None = None) -> Any:
    return tf.random.categorical(logits, sample_size, dtype_of(dtype), _seed(seed))


@on_tensors("Bernoulli", is_pure=False)
def bernoulli(p: Tensor, *, dtype: int = 0, seed: float | None = None) -> Tensor:
    draws = tf.random_uniform(tf.shape(p), dtype=p.dtype, seed=_seed(seed))
    return tf.cast(draws < p, dtype_of(dtype) if dtype else p.dtype)


@on_values("Dropout", is_pure=False)
def dropout(
    x: Value, ratio: Value | None = None, training: Value | None = None, *, seed: int | None = None, node: Node
) -> Any:
    if training is None or training.ints() == [0]:
        return (x, tf.ones_like(x.tensor, tf.bool if node.version >= 10 else x.dtype)) if node.wants(1) else x
    rate = tf.cast(training.scalar, tf.float32) * (0.5 if ratio is None else tf.cast(ratio.scalar, tf.float32))
    kept = tf.random_uniform(tf.shape(x.tensor), seed=seed) >= rate
    return tf.where_v2(kept, x.tensor / tf.cast(1 - rate, x.dtype), 0), kept
