"""Residual networks that normalise before each unit (He et al., 2016)."""

from typing import Any

import tensor_stream as tf

from ...framework import add_arg_scope
from ...layers import batch_norm, conv2d, utils
from .resnet_utils import block_of, conv2d_same, network_of, of_depth, resnet_arg_scope, subsample

__all__ = [
    "bottleneck",
    "resnet_arg_scope",
    "resnet_v2",
    "resnet_v2_50",
    "resnet_v2_101",
    "resnet_v2_152",
    "resnet_v2_200",
    "resnet_v2_block",
]


@add_arg_scope
def bottleneck(
    inputs: Any,
    depth: int,
    depth_bottleneck: int,
    stride: int,
    rate: int = 1,
    outputs_collections: Any = None,
    scope: Any = None,
) -> Any:
    """A residual unit: convolutions of 1 by 1, 3 by 3 and 1 by 1, added to a shortcut."""
    with tf.variable_scope(scope, "bottleneck_v2", [inputs]) as opened:
        plain = {"activation_fn": None, "normalizer_fn": None}
        x = batch_norm(inputs, activation_fn=tf.nn.relu, scope="preact")
        if utils.last_dimension(inputs.shape, min_rank=4) == depth:
            shortcut = subsample(inputs, stride, "shortcut")
        else:
            shortcut = conv2d(x, depth, 1, stride=stride, scope="shortcut", **plain)
        x = conv2d(x, depth_bottleneck, 1, stride=1, scope="conv1")
        x = conv2d_same(x, depth_bottleneck, 3, stride, rate, scope="conv2")
        x = conv2d(x, depth, 1, stride=1, scope="conv3", **plain)
        return utils.collect_named_outputs(outputs_collections, opened.name, shortcut + x)


resnet_v2_block = block_of(bottleneck)
resnet_v2 = network_of("resnet_v2", bottleneck, is_preactivated=True)
resnet_v2_50, resnet_v2_101, resnet_v2_152, resnet_v2_200 = (
    of_depth(resnet_v2, resnet_v2_block, depth) for depth in (50, 101, 152, 200)
)
