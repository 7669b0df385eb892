"""The training step as a TensorFlow 1 program. TensorFlow and TensorStream run the very same one."""

import importlib
import math
import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from workloads import CLASSES, LEARNING_RATE, Step, Workload


def build(tf: Any, workload: Workload) -> tuple[Any, Any, list[Any]]:
    """The placeholders for images and labels, and the fetches of a step."""
    images = tf.placeholder(tf.float32, [None, *workload.input_shape])
    labels = tf.placeholder(tf.float32, [None, CLASSES])
    return images, labels, training_step(tf, workload, images, labels)


def training_step(tf: Any, workload: Workload, x: Any, labels: Any) -> list[Any]:
    """The loss, and the operation that lowers it."""
    for number, (weights, bias, stride) in enumerate(workload.layers()):
        x = tf.nn.relu(x) if number else x
        if stride:
            x = tf.nn.conv2d(x, tf.Variable(weights), [1, stride, stride, 1], "SAME")
        else:
            flat = tf.reshape(x, [-1, math.prod(x.shape.as_list()[1:])]) if x.shape.ndims > 2 else x
            x = tf.matmul(flat, tf.Variable(weights))
        x = tf.nn.bias_add(x, tf.Variable(bias))
    loss = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits_v2(labels=labels, logits=x))
    return [loss, tf.train.AdamOptimizer(LEARNING_RATE).minimize(loss)]


def _step(tf: Any, workload: Workload, **options: str) -> Step:
    images, labels, fetches = build(tf, workload)
    session = tf.Session(**options)
    session.run(tf.global_variables_initializer())
    return lambda x, y: float(session.run(fetches, {images: x, labels: y})[0])


def tensor_stream(workload: Workload, evaluator: str) -> tuple[Step, str]:
    import tensor_stream as tf

    return _step(tf, workload, evaluator=evaluator), tf.__version__


def tensorflow(workload: Workload) -> tuple[Step, str]:
    tf = library_named("tensorflow")
    return _step(tf, workload), tf.__version__


def library_named(name: str) -> Any:
    """TensorStream, or TensorFlow in its version 1 form."""
    if name == "tensor_stream":
        return importlib.import_module(name)
    os.environ["TF_USE_LEGACY_KERAS"] = "1"  # for its RNN cells
    tf = importlib.import_module("tensorflow.compat.v1")
    tf.disable_v2_behavior()
    tf.config.experimental.enable_tensor_float_32_execution(False)
    return tf


def initial_weights() -> Callable[[Sequence[int]], np.ndarray]:
    """A function that gives the next weights of a model, in a shape whose last axis is the outputs'."""
    random = np.random.default_rng(0)
    return lambda shape: random.standard_normal(shape, np.float32) / np.float32(math.sqrt(math.prod(shape[:-1])))


class Weights:
    """Makes variables that start the same in every library."""

    def __init__(self, tf: Any) -> None:
        self._tf, self._next = tf, initial_weights()

    def initializer(self, shape: Any, dtype: Any = None, partition_info: Any = None) -> Any:
        return self._tf.constant(self._next([int(size) for size in shape]))

    def matrix(self, *shape: int) -> Any:
        return self._tf.Variable(self.initializer(shape))

    def bias(self, size: int) -> Any:
        return self._tf.Variable(self._tf.zeros([size]))

    def dense(self, x: Any, units: int) -> Any:
        return self._tf.matmul(x, self.matrix(int(x.shape[-1]), units)) + self.bias(units)
