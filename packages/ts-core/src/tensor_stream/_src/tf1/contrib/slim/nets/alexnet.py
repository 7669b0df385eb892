"""AlexNet, as in Krizhevsky (2014), for images of 224 by 224. Its dense layers are convolutions."""

from typing import Any

import tensor_stream as tf

from ...framework import arg_scope
from ...layers import conv2d, dropout, fully_connected, l2_regularizer, max_pool2d
from .vgg import collecting

__all__ = ["alexnet_v2", "alexnet_v2_arg_scope"]


def alexnet_v2_arg_scope(weight_decay: float = 0.0005) -> Any:
    """The defaults for training, for `arg_scope`."""
    options = {"biases_initializer": tf.constant_initializer(0.1), "weights_regularizer": l2_regularizer(weight_decay)}
    with arg_scope([conv2d, fully_connected], **options) as defaults:
        return defaults


def alexnet_v2(
    inputs: Any,
    num_classes: int = 1000,
    is_training: Any = True,
    dropout_keep_prob: Any = 0.5,
    spatial_squeeze: bool = True,
    scope: Any = "alexnet_v2",
) -> Any:
    """The network."""
    with collecting(scope, "alexnet_v2", inputs) as result:
        x = max_pool2d(conv2d(inputs, 64, 11, 4, padding="VALID", scope="conv1"), 3, 2, scope="pool1")
        x = max_pool2d(conv2d(x, 192, 5, scope="conv2"), 3, 2, scope="pool2")
        for stage, depth in ((3, 384), (4, 384), (5, 256)):
            x = conv2d(x, depth, 3, scope=f"conv{stage}")
        x = max_pool2d(x, 3, 2, scope="pool5")
        with arg_scope([conv2d], weights_initializer=tf.truncated_normal_initializer(0, 0.005), padding="VALID"):
            for stage, size in ((6, 5), (7, 1)):
                x = conv2d(x, 4096, size, biases_initializer=tf.constant_initializer(0.1), scope=f"fc{stage}")
                x = dropout(x, dropout_keep_prob, is_training=is_training, scope=f"dropout{stage}")
            plain = {"activation_fn": None, "normalizer_fn": None, "biases_initializer": tf.zeros_initializer}
            return result(conv2d(x, num_classes, 1, scope="fc8", **plain), spatial_squeeze)


vars(alexnet_v2)["default_image_size"] = 224
