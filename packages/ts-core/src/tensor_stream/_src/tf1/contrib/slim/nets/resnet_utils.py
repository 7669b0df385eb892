"""What the two kinds of residual network share (He et al., 2015 and 2016)."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

import tensor_stream as tf

from ... import layers
from ...framework import add_arg_scope, arg_scope
from ...layers import batch_norm, conv2d, max_pool2d, utils

__all__ = ["Block", "conv2d_same", "resnet_arg_scope", "stack_blocks_dense", "subsample"]

_UNITS = {50: (3, 4, 6, 3), 101: (3, 4, 23, 3), 152: (3, 8, 36, 3), 200: (3, 24, 36, 3)}


class Block(NamedTuple):
    """A run of residual units: `unit_fn(inputs, **arguments)` for each dict of `args`."""

    scope: str
    unit_fn: Callable[..., Any]
    args: Sequence[dict[str, Any]]


def subsample(inputs: Any, factor: int, scope: str | None = None) -> Any:
    """Every `factor`th row and column."""
    return inputs if factor == 1 else max_pool2d(inputs, 1, stride=factor, scope=scope)


def conv2d_same(inputs: Any, num_outputs: int, kernel_size: int, stride: int, rate: int = 1, scope: Any = None) -> Any:
    """A convolution that equals a "SAME" one of stride 1, subsampled, whether the image's size is even or odd."""
    if stride > 1:
        total = (kernel_size - 1) * rate
        inputs = tf.pad(inputs, [[0, 0], *[[total // 2, total - total // 2]] * 2, [0, 0]])
    padding = "SAME" if stride == 1 else "VALID"
    return conv2d(inputs, num_outputs, kernel_size, stride=stride, rate=rate, padding=padding, scope=scope)


@add_arg_scope
def stack_blocks_dense(
    net: Any, blocks: Sequence[Block], output_stride: Any = None, outputs_collections: Any = None
) -> Any:
    """Apply the blocks. Once their strides come to `output_stride`, the later ones dilate instead."""
    stride, rate = 1, 1
    for block in blocks:
        with tf.variable_scope(block.scope, "block", [net]) as opened:
            for count, unit in enumerate(block.args, 1):
                with tf.variable_scope(f"unit_{count}", values=[net]):
                    if stride == output_stride:
                        net, rate = block.unit_fn(net, rate=rate, **unit | {"stride": 1}), rate * unit.get("stride", 1)
                    else:
                        net, stride = block.unit_fn(net, rate=1, **unit), stride * unit.get("stride", 1)
            net = utils.collect_named_outputs(outputs_collections, opened.name, net)
    if output_stride not in (None, stride):
        raise ValueError(f"the blocks' strides never come to an output_stride of {output_stride}")
    return net


def resnet_arg_scope(
    weight_decay: float = 0.0001,
    batch_norm_decay: float = 0.997,
    batch_norm_epsilon: float = 1e-5,
    batch_norm_scale: bool = True,
) -> Any:
    """The defaults that the networks were trained with, for `arg_scope`."""
    norm = {"decay": batch_norm_decay, "epsilon": batch_norm_epsilon, "scale": batch_norm_scale}
    norm_options: dict[str, Any] = norm | {"updates_collections": tf.GraphKeys.UPDATE_OPS}
    with (
        arg_scope(
            [conv2d],
            weights_regularizer=layers.l2_regularizer(weight_decay),
            weights_initializer=layers.variance_scaling_initializer(),
            activation_fn=tf.nn.relu,
            normalizer_fn=batch_norm,
            normalizer_params=norm_options,
        ),
        arg_scope([batch_norm], **norm_options),
        arg_scope([max_pool2d], padding="SAME") as defaults,
    ):
        return defaults


def block_of(unit: Callable[..., Any]) -> Callable[..., Block]:
    def block(scope: str, base_depth: int, num_units: int, stride: int) -> Block:
        """A block of bottleneck units, the last of which has the stride."""
        strides = [1] * (num_units - 1) + [stride]
        return Block(
            scope, unit, [{"depth": 4 * base_depth, "depth_bottleneck": base_depth, "stride": s} for s in strides]
        )

    return block


def network_of(name: str, unit: Callable[..., Any], is_preactivated: bool) -> Callable[..., Any]:
    def network(
        inputs: Any,
        blocks: Sequence[Block],
        num_classes: int | None = None,
        is_training: Any = True,
        global_pool: bool = True,
        output_stride: int | None = None,
        include_root_block: bool = True,
        reuse: Any = None,
        scope: Any = None,
    ) -> Any:
        """A network of these blocks. Without `num_classes`, it gives the features [batch, rows, columns, depth]."""
        plain, stride = {"activation_fn": None, "normalizer_fn": None}, output_stride
        with tf.variable_scope(scope, name, [inputs], reuse=reuse) as opened:
            key, x = f"{opened.original_name_scope}_end_points", inputs
            with (
                arg_scope([conv2d, unit, stack_blocks_dense], outputs_collections=key),
                nullcontext() if is_training is None else arg_scope([batch_norm], is_training=is_training),
            ):
                if include_root_block:
                    if stride is not None and stride % 4:
                        raise ValueError(f"output_stride must be a multiple of 4, but is {stride}")
                    with arg_scope([conv2d], **plain if is_preactivated else {}):
                        x = conv2d_same(x, 64, 7, stride=2, scope="conv1")
                    x, stride = max_pool2d(x, 3, stride=2, scope="pool1"), stride and stride // 4
                x = stack_blocks_dense(x, blocks, stride)
                x = batch_norm(x, activation_fn=tf.nn.relu, scope="postnorm") if is_preactivated else x
                x = tf.reduce_mean(x, [1, 2], keepdims=True, name="pool5") if global_pool else x
                if num_classes is None:
                    return x, utils.convert_collection_to_dict(key)
                x = conv2d(x, num_classes, 1, scope="logits", **plain)
                return x, utils.convert_collection_to_dict(key) | {"predictions": layers.softmax(x, "predictions")}

    network.__name__ = network.__qualname__ = name
    vars(network)["default_image_size"] = 224
    return network


def of_depth(network: Callable[..., Any], block: Callable[..., Block], depth: int) -> Callable[..., Any]:
    def sized(
        inputs: Any,
        num_classes: int | None = None,
        is_training: Any = True,
        global_pool: bool = True,
        output_stride: int | None = None,
        reuse: Any = None,
        scope: Any = f"{network.__name__}_{depth}",
    ) -> Any:
        blocks = [block(f"block{i + 1}", 64 << i, count, 2 if i < 3 else 1) for i, count in enumerate(_UNITS[depth])]
        return network(inputs, blocks, num_classes, is_training, global_pool, output_stride, True, reuse, scope)

    sized.__name__ = sized.__qualname__ = f"{network.__name__}_{depth}"
    sized.__doc__, vars(sized)["default_image_size"] = f"The network of {depth} layers.", 224
    return sized
