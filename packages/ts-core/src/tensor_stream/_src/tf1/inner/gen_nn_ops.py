"""What programs import as `tensorflow.python.ops.gen_nn_ops`: all of `tf.nn`, and the gradients of some of its ops."""

from functools import partial
from typing import Any

import tensor_stream as tf

__getattr__ = partial(getattr, tf.nn)


def relu_grad(gradients: Any, features: Any, name: str | None = None) -> Any:
    return tf.where_v2(tf.greater(features, 0), gradients, 0, name)


def relu6_grad(gradients: Any, features: Any, name: str | None = None) -> Any:
    return tf.where_v2(tf.greater(features, 0) & tf.less(features, 6), gradients, 0, name)


def elu_grad(gradients: Any, outputs: Any, name: str | None = None) -> Any:
    return tf.multiply(gradients, tf.minimum(outputs, 0) + 1, name)


def softplus_grad(gradients: Any, features: Any, name: str | None = None) -> Any:
    return tf.multiply(gradients, tf.sigmoid(features), name)


def max_pool_grad(
    orig_input: Any,
    orig_output: Any,
    grad: Any,
    ksize: Any,
    strides: Any,
    padding: str,
    data_format: str = "NHWC",
    name: str | None = None,
) -> Any:
    images = tf.identity(orig_input)
    return tf.gradients(tf.nn.max_pool(images, ksize, strides, padding, data_format), images, grad)[0]


def avg_pool_grad(
    orig_input_shape: Any,
    grad: Any,
    ksize: Any,
    strides: Any,
    padding: str,
    data_format: str = "NHWC",
    name: str | None = None,
) -> Any:
    images = tf.zeros(orig_input_shape, tf.convert_to_tensor(grad).dtype)
    return tf.gradients(tf.nn.avg_pool(images, ksize, strides, padding, data_format), images, grad)[0]


# Their names before TensorFlow 1.7.
_relu_grad, _relu6_grad, _elu_grad, _softplus_grad = relu_grad, relu6_grad, elu_grad, softplus_grad
_max_pool_grad, _avg_pool_grad = max_pool_grad, avg_pool_grad
