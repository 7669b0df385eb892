"""Residual networks (He et al., 2015)."""

from typing import Any

import tensor_stream as tf

from ...framework import add_arg_scope
from ...layers import conv2d, utils
from .resnet_utils import block_of, conv2d_same, network_of, of_depth, resnet_arg_scope, subsample

__all__ = [
    "bottleneck",
    "resnet_arg_scope",
    "resnet_v1",
    "resnet_v1_50",
    "resnet_v1_101",
    "resnet_v1_152",
    "resnet_v1_200",
    "resnet_v1_block",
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
    with tf.variable_scope(scope, "bottleneck_v1", [inputs]) as opened:
        if utils.last_dimension(inputs.shape, min_rank=4) == depth:
            shortcut = subsample(inputs, stride, "shortcut")
        else:
            shortcut = conv2d(inputs, depth, 1, stride=stride, activation_fn=None, scope="shortcut")
        x = conv2d(inputs, depth_bottleneck, 1, stride=1, scope="conv1")
        x = conv2d_same(x, depth_bottleneck, 3, stride, rate, scope="conv2")
        x = conv2d(x, depth, 1, stride=1, activation_fn=None, scope="conv3")
        return utils.collect_named_outputs(outputs_collections, opened.name, tf.nn.relu(shortcut + x))


resnet_v1_block = block_of(bottleneck)
resnet_v1 = network_of("resnet_v1", bottleneck, is_preactivated=False)
resnet_v1_50, resnet_v1_101, resnet_v1_152, resnet_v1_200 = (
    of_depth(resnet_v1, resnet_v1_block, depth) for depth in (50, 101, 152, 200)
)
