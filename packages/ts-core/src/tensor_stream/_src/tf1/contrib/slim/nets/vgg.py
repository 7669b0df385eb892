"""VGG (Simonyan and Zisserman, 2015), for images of 224 by 224. Its dense layers are convolutions."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import tensor_stream as tf

from ...framework import arg_scope
from ...layers import conv2d, dropout, fully_connected, l2_regularizer, max_pool2d, repeat, utils

__all__ = ["vgg_16", "vgg_19", "vgg_a", "vgg_arg_scope"]


def vgg_arg_scope(weight_decay: float = 0.0005) -> Any:
    """The defaults that the networks were trained with, for `arg_scope`."""
    with arg_scope([conv2d, fully_connected], weights_regularizer=l2_regularizer(weight_decay)) as defaults:
        return defaults


@contextmanager
def collecting(scope: Any, default_name: str, inputs: Any) -> Iterator[Callable[[Any, bool], Any]]:
    """A network's scope. It yields the function that makes the result from the outputs of the layer "fc8"."""

    def result(logits: Any, squeezes: bool) -> Any:
        end_points = utils.convert_collection_to_dict(key)
        if squeezes:
            logits = end_points[f"{opened.name}/fc8"] = tf.squeeze(logits, [1, 2], name="fc8/squeezed")
        return logits, end_points

    with tf.variable_scope(scope, default_name, [inputs]) as opened:
        key = f"{opened.original_name_scope}_end_points"
        with arg_scope([conv2d, fully_connected, max_pool2d], outputs_collections=[key]):
            yield result


def _network(name: str, *counts: int) -> Callable[..., Any]:
    def network(
        inputs: Any,
        num_classes: int = 1000,
        is_training: Any = True,
        dropout_keep_prob: Any = 0.5,
        spatial_squeeze: bool = True,
        scope: Any = name,
    ) -> Any:
        with collecting(scope, name, inputs) as result:
            x = inputs
            for stage, (count, depth) in enumerate(zip(counts, (64, 128, 256, 512, 512)), 1):
                x = max_pool2d(repeat(x, count, conv2d, depth, 3, scope=f"conv{stage}"), 2, scope=f"pool{stage}")
            for stage, size in ((6, 7), (7, 1)):
                x = conv2d(x, 4096, size, padding="VALID", scope=f"fc{stage}")
                x = dropout(x, dropout_keep_prob, is_training=is_training, scope=f"dropout{stage}")
            return result(
                conv2d(x, num_classes, 1, activation_fn=None, normalizer_fn=None, scope="fc8"), spatial_squeeze
            )

    network.__name__ = network.__qualname__ = name
    network.__doc__, vars(network)["default_image_size"] = f"The network of {sum(counts) + 3} layers.", 224
    return network


vgg_a = _network("vgg_a", 1, 1, 2, 2, 2)
vgg_16 = _network("vgg_16", 2, 2, 3, 3, 3)
vgg_19 = _network("vgg_19", 2, 2, 4, 4, 4)
