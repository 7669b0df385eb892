"""Inception v1 (Szegedy et al., 2014) for images of 224 by 224, and v3 (2015) for images of 299 by 299."""

from collections.abc import Callable, Mapping
from functools import partial, reduce
from typing import Any

import tensor_stream as tf

from ... import layers
from ...framework import arg_scope
from ...layers import avg_pool2d, batch_norm, conv2d, dropout, max_pool2d

__all__ = [
    "inception_v1",
    "inception_v1_arg_scope",
    "inception_v1_base",
    "inception_v3",
    "inception_v3_arg_scope",
    "inception_v3_base",
]

_Layer = Callable[[Any], Any]
_Ends = dict[str, Any]
_REDUCING: dict[str, Any] = {"stride": 2, "padding": "VALID"}
_PLAIN: dict[str, Any] = {"activation_fn": None, "normalizer_fn": None}


def _conv(label: str, depth: int, size: Any = None, **options: Any) -> _Layer:
    """A label such as "0b_1x7" gives the kernel's size too, except where the checkpoints misname a layer."""
    size = size or [int(each) for each in label.rpartition("_")[2].split("x")]
    scope = label if label.startswith("Conv") else f"Conv2d_{label}"
    return partial(conv2d, num_outputs=depth, kernel_size=size, scope=scope, **options)


def _max(label: str, **options: Any) -> _Layer:
    return partial(max_pool2d, kernel_size=int(label[-1]), scope=f"MaxPool_{label}", **options)


def _side_by_side(*parts: _Layer) -> _Layer:
    return lambda x: tf.concat([part(x) for part in parts], 3)


def _mixed(name: str, *branches: list[_Layer]) -> dict[str, _Layer]:
    def branch(index: int, x: Any) -> Any:
        with tf.variable_scope(f"Branch_{index}"):
            return reduce(lambda y, layer: layer(y), branches[index], x)

    def module(x: Any) -> Any:
        with tf.variable_scope(f"Mixed_{name}"):
            return tf.concat([branch(index, x) for index in range(len(branches))], 3)

    return {f"Mixed_{name}": module}


def _named(*stem: Any) -> dict[str, _Layer]:
    return {layer.keywords["scope"]: layer for layer in stem}


def _up_to(final_endpoint: str, stages: Mapping[str, _Layer], x: Any) -> tuple[Any, _Ends]:
    if final_endpoint not in stages:
        raise ValueError(f"there is no end point {final_endpoint!r}; these are: {', '.join(stages)}")
    ends = {}
    with arg_scope([conv2d, max_pool2d, avg_pool2d], stride=1, padding="SAME"):
        for name, stage in stages.items():
            x = ends[name] = stage(x)
            if name == final_endpoint:
                break
    return x, ends


def _module_v1(name: str, *depths: int) -> dict[str, _Layer]:
    first, second = (_conv("0a_1x1", depths[at]) for at in (1, 3))
    return _mixed(
        name,
        [_conv("0a_1x1", depths[0])],
        [first, _conv("0b_3x3", depths[2])],
        [second, _conv("0a_3x3" if name == "5b" else "0b_3x3", depths[4])],
        [_max("0a_3x3"), _conv("0b_1x1", depths[5])],
    )


def inception_v1_base(inputs: Any, final_endpoint: str = "Mixed_5c", scope: Any = "InceptionV1") -> tuple[Any, _Ends]:
    """The features of Inception v1, up to an end point."""
    stages = {
        **_named(_conv("1a_7x7", 64, stride=2), _max("2a_3x3", stride=2), _conv("2b_1x1", 64), _conv("2c_3x3", 192)),
        **_named(_max("3a_3x3", stride=2)),
        **_module_v1("3b", 64, 96, 128, 16, 32, 32),
        **_module_v1("3c", 128, 128, 192, 32, 96, 64),
        **_named(_max("4a_3x3", stride=2)),
        **_module_v1("4b", 192, 96, 208, 16, 48, 64),
        **_module_v1("4c", 160, 112, 224, 24, 64, 64),
        **_module_v1("4d", 128, 128, 256, 24, 64, 64),
        **_module_v1("4e", 112, 144, 288, 32, 64, 64),
        **_module_v1("4f", 256, 160, 320, 32, 128, 128),
        **_named(_max("5a_2x2", stride=2)),
        **_module_v1("5b", 256, 160, 320, 32, 128, 128),
        **_module_v1("5c", 384, 192, 384, 48, 128, 128),
    }
    with (
        tf.variable_scope(scope, "InceptionV1", [inputs]),
        arg_scope([conv2d], weights_initializer=tf.truncated_normal_initializer(0, 0.01)),
    ):
        return _up_to(final_endpoint, stages, inputs)


def inception_v1(
    inputs: Any,
    num_classes: int = 1000,
    is_training: Any = True,
    dropout_keep_prob: Any = 0.8,
    prediction_fn: Callable[..., Any] = layers.softmax,
    spatial_squeeze: bool = True,
    reuse: Any = None,
    scope: Any = "InceptionV1",
) -> tuple[Any, _Ends]:
    """Inception v1, which is also called GoogLeNet."""
    with (
        tf.variable_scope(scope, "InceptionV1", [inputs], reuse=reuse) as opened,
        arg_scope([batch_norm, dropout], is_training=is_training),
    ):
        x, ends = inception_v1_base(inputs, scope=opened)
        with tf.variable_scope("Logits"):
            x = dropout(avg_pool2d(x, 7, stride=1, scope="MaxPool_0a_7x7"), dropout_keep_prob, scope="Dropout_0b")
            x = _squeezed(_conv("0c_1x1", num_classes, **_PLAIN)(x), spatial_squeeze)
            return x, ends | {"Logits": x, "Predictions": prediction_fn(x, scope="Predictions")}


def _squeezed(x: Any, is_wanted: bool) -> Any:
    return tf.squeeze(x, [1, 2], name="SpatialSqueeze") if is_wanted else x


def _scaled(min_depth: int, multiplier: float) -> Callable[..., _Layer]:
    if multiplier <= 0:
        raise ValueError(f"depth_multiplier must be positive, but is {multiplier}")
    return lambda label, depth, *size, **options: _conv(
        label, max(int(depth * multiplier), min_depth), *size, **options
    )


def _stages_v3(conv: Callable[..., _Layer]) -> dict[str, _Layer]:
    def pooled(depth: int) -> list[_Layer]:
        return [partial(avg_pool2d, kernel_size=3, scope="AvgPool_0a_3x3"), conv("0b_1x1", depth)]

    stem = [
        conv("1a_3x3", 32, **_REDUCING),
        conv("2a_3x3", 32, padding="VALID"),
        conv("2b_3x3", 64),
        _max("3a_3x3", **_REDUCING),
    ]
    stages = _named(*stem, conv("3b_1x1", 80), conv("4a_3x3", 192, padding="VALID"), _max("5a_3x3", **_REDUCING))
    for name, depth in (("5b", 32), ("5c", 64), ("5d", 64)):
        first, second = ("0b_1x1", "Conv_1_0c_5x5") if name == "5c" else ("0a_1x1", "0b_5x5")
        deep = [conv("0a_1x1", 64), conv("0b_3x3", 96), conv("0c_3x3", 96)]
        stages |= _mixed(name, [conv("0a_1x1", 64)], [conv(first, 48), conv(second, 64)], deep, pooled(depth))
    deep = [conv("0a_1x1", 64), conv("0b_3x3", 96), conv("1a_1x1", 96, 3, **_REDUCING)]
    stages |= _mixed("6a", [conv("1a_1x1", 384, 3, **_REDUCING)], deep, [_max("1a_3x3", **_REDUCING)])
    for name, depth in (("6b", 128), ("6c", 160), ("6d", 160), ("6e", 192)):
        short = [conv("0a_1x1", depth), conv("0b_1x7", depth), conv("0c_7x1", 192)]
        deep = [*(conv(label, depth) for label in ("0a_1x1", "0b_7x1", "0c_1x7", "0d_7x1")), conv("0e_1x7", 192)]
        stages |= _mixed(name, [conv("0a_1x1", 192)], short, deep, pooled(192))
    deep = [*(conv(label, 192) for label in ("0a_1x1", "0b_1x7", "0c_7x1")), conv("1a_3x3", 192, **_REDUCING)]
    stages |= _mixed("7a", [conv("0a_1x1", 192), conv("1a_3x3", 320, **_REDUCING)], deep, [_max("1a_3x3", **_REDUCING)])
    for name, label in (("7b", "0b_3x1"), ("7c", "0c_3x1")):
        short = [conv("0a_1x1", 384), _side_by_side(conv("0b_1x3", 384), conv(label, 384))]
        deep = [conv("0a_1x1", 448), conv("0b_3x3", 384), _side_by_side(conv("0c_1x3", 384), conv("0d_3x1", 384))]
        stages |= _mixed(name, [conv("0a_1x1", 320)], short, deep, pooled(192))
    return stages


def inception_v3_base(
    inputs: Any, final_endpoint: str = "Mixed_7c", min_depth: int = 16, depth_multiplier: float = 1.0, scope: Any = None
) -> tuple[Any, _Ends]:
    """The features of Inception v3, up to an end point."""
    with tf.variable_scope(scope, "InceptionV3", [inputs]):
        return _up_to(final_endpoint, _stages_v3(_scaled(min_depth, depth_multiplier)), inputs)


def _at_most(size: int, x: Any) -> str:
    """A kernel's size, which shrinks for a small image."""
    sizes = x.shape.as_list()[1:3]
    return "x".join(str(size if None in sizes else min(size, each)) for each in sizes)


def inception_v3(
    inputs: Any,
    num_classes: int = 1000,
    is_training: Any = True,
    dropout_keep_prob: Any = 0.8,
    min_depth: int = 16,
    depth_multiplier: float = 1.0,
    prediction_fn: Callable[..., Any] = layers.softmax,
    spatial_squeeze: bool = True,
    reuse: Any = None,
    scope: Any = "InceptionV3",
) -> tuple[Any, _Ends]:
    """Inception v3. The end point "AuxLogits" is its second classifier, for training."""
    conv, normal = _scaled(min_depth, depth_multiplier), partial(tf.truncated_normal_initializer, 0)
    with (
        tf.variable_scope(scope, "InceptionV3", [inputs], reuse=reuse) as opened,
        arg_scope([batch_norm, dropout], is_training=is_training),
    ):
        x, ends = inception_v3_base(inputs, min_depth=min_depth, depth_multiplier=depth_multiplier, scope=opened)
        with tf.variable_scope("AuxLogits"):
            y = conv("1b_1x1", 128)(avg_pool2d(ends["Mixed_6e"], 5, stride=3, padding="VALID", scope="AvgPool_1a_5x5"))
            y = conv(f"2a_{_at_most(5, y)}", 768, weights_initializer=normal(0.01), padding="VALID")(y)
            y = _conv("2b_1x1", num_classes, weights_initializer=normal(0.001), **_PLAIN)(y)
            ends["AuxLogits"] = _squeezed(y, spatial_squeeze)
        with tf.variable_scope("Logits"):
            size = _at_most(8, x)
            x = avg_pool2d(x, [int(each) for each in size.split("x")], padding="VALID", scope=f"AvgPool_1a_{size}")
            x = ends["PreLogits"] = dropout(x, dropout_keep_prob, scope="Dropout_1b")
            x = _squeezed(_conv("1c_1x1", num_classes, **_PLAIN)(x), spatial_squeeze)
        return x, ends | {"Logits": x, "Predictions": prediction_fn(x, scope="Predictions")}


vars(inception_v1)["default_image_size"], vars(inception_v3)["default_image_size"] = 224, 299


def _defaults(weight_decay: float, collection: str, is_normalized: bool = True, **norm: Any) -> Any:
    norm["variables_collections"] = {"moving_mean": [collection], "moving_variance": [collection]}
    with (
        arg_scope([conv2d, layers.fully_connected], weights_regularizer=layers.l2_regularizer(weight_decay)),
        arg_scope(
            [conv2d],
            weights_initializer=layers.variance_scaling_initializer(),
            normalizer_fn=batch_norm if is_normalized else None,
            normalizer_params=norm,
        ) as defaults,
    ):
        return defaults


def inception_v1_arg_scope(
    weight_decay: float = 4e-5, use_batch_norm: bool = True, batch_norm_var_collection: str = "moving_vars"
) -> Any:
    """The defaults that Inception v1 was trained with, for `arg_scope`."""
    return _defaults(weight_decay, batch_norm_var_collection, use_batch_norm, decay=0.9997)


def inception_v3_arg_scope(
    weight_decay: float = 4e-5,
    batch_norm_var_collection: str = "moving_vars",
    batch_norm_decay: float = 0.9997,
    batch_norm_epsilon: float = 0.001,
    updates_collections: Any = tf.GraphKeys.UPDATE_OPS,
    use_fused_batchnorm: bool = True,
) -> Any:
    """The defaults that Inception v3 was trained with, for `arg_scope`."""
    norm = {"decay": batch_norm_decay, "epsilon": batch_norm_epsilon, "fused": use_fused_batchnorm}
    return _defaults(weight_decay, batch_norm_var_collection, True, updates_collections=updates_collections, **norm)
