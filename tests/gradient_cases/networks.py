import numpy as np

import tensor_stream as tf

from . import real

X, IMAGES, FILTER = real(3, 4), real(2, 4, 3, 2), real(2, 3, 2, 2)
SCALE, OFFSET = real(2), real(2, seed=1)
ACTIVATIONS = ["elu", "selu", "leaky_relu", "softplus", "softsign", "swish", "crelu", "l2_loss", "gelu"]


def slope(function):
    """A function's gradient, so that the second order reaches the rule of its gradient's gradient."""
    return lambda *inputs: tf.gradients(tf.sin(function(*inputs)), inputs[0])


def max_pool(x):
    return tf.nn.max_pool(x, 3, 2, "SAME")


def batch_norm(*inputs, **options):
    return tf.nn.fused_batch_norm(*inputs, **options)[0]


CASES = {
    **{name: (getattr(tf.nn, name), X) for name in ACTIVATIONS},
    "approximate gelu": (lambda x: tf.nn.gelu(x, approximate=True), X),
    "layer_norm": (tf.nn.layer_norm, X, real(4), real(4, seed=1)),
    "layer_norm over several axes": (lambda x, scale: tf.nn.layer_norm(x, scale, axis=[1, 3]), IMAGES, SCALE),
    "grouped conv2d": (lambda x, w: tf.nn.conv2d(x, w, [2, 1], "SAME"), real(2, 4, 3, 4), FILTER),
    "conv2d in groups of one": (lambda x, w: tf.nn.conv2d(x, w, 1, "VALID"), IMAGES, real(2, 2, 1, 4)),
    "recompute_grad": (lambda x, w: tf.recompute_grad(lambda x: tf.tanh(tf.sin(x) @ w) * x)(x), X, real(4, 4)),
    "max_pool": (max_pool, IMAGES),
    "max_pool's slope": (slope(max_pool), IMAGES),
    "max_pool_with_argmax": (lambda x: tf.nn.max_pool_with_argmax(x, 2, 1, "SAME").output, IMAGES),
    "avg_pool": (lambda x: tf.nn.avg_pool(x, 3, 2, "SAME"), IMAGES),
    "depthwise_conv2d": (lambda x, w: tf.nn.depthwise_conv2d(x, w, [1, 2, 2, 1], "SAME"), IMAGES, FILTER),
    "patches": (lambda x: tf.extract_image_patches(x, [1, 2, 2, 1], [1, 1, 2, 1], [1, 2, 1, 1], "SAME"), IMAGES),
    "moments": (lambda x: list(tf.nn.moments(x, [0])), X),
    "lrn": (lambda x: [tf.nn.lrn(x), tf.nn.lrn(x, 1, 2, 0.3, 0.75)], real(1, 2, 1, 5)),
    "batch norm in training": (batch_norm, IMAGES, SCALE, OFFSET),
    "batch norm's slope": (slope(batch_norm), IMAGES[:1], SCALE, OFFSET),
    "batch norm in use": (
        lambda *inputs: batch_norm(*inputs, mean=OFFSET, variance=np.abs(SCALE), is_training=False),
        *(IMAGES, SCALE, OFFSET),
    ),
}
