"""Layers without variables of their own."""

from collections.abc import Callable, Sequence
from typing import Any

import tensor_stream as tf

from ....graph.tensor import Tensor
from ....library.layers.arguments import Window, as_sizes
from ...batches import size_along
from ..framework.arg_scopes import add_arg_scope
from .conventions import data_format_of, finished
from .utils import collect_named_outputs


@add_arg_scope
def flatten(inputs: Any, outputs_collections: Any = None, scope: str | None = None) -> Tensor:
    """Join all the axes but the first."""
    with tf.name_scope(scope, "Flatten", [inputs]) as name:
        return collect_named_outputs(outputs_collections, name, tf.layers.flatten(inputs))


@add_arg_scope
def dropout(
    inputs: Any,
    keep_prob: Any = 0.5,
    noise_shape: Any = None,
    is_training: Any = True,
    outputs_collections: Any = None,
    scope: str | None = None,
    seed: int | None = None,
) -> Tensor:
    """If `is_training`, a bool or a tensor, keep each element with probability `keep_prob`, and scale those up."""
    with tf.variable_scope(scope, "Dropout", [inputs]) as opened:
        layer = tf.layers.Dropout(1 - keep_prob, noise_shape, seed, _scope=opened)
        return finished(layer(tf.convert_to_tensor(inputs), training=is_training), None, outputs_collections)


@add_arg_scope
def pool(
    inputs: Any,
    kernel_size: Any,
    pooling_type: str,
    padding: str = "VALID",
    data_format: str | None = None,
    dilation_rate: Any = 1,
    stride: Any = 1,
    outputs_collections: Any = None,
    scope: str | None = None,
) -> Tensor:
    """The "MAX" or the "AVG" of each window, over as many axes as the inputs have besides batch and channels."""
    with tf.name_scope(scope, f"{pooling_type.lower()}_pool", [inputs]) as name:
        x = tf.convert_to_tensor(inputs)
        rank = len(x.shape) - 2
        window = Window(rank, kernel_size, stride, padding, data_format_of(data_format, rank))
        rates = as_sizes(dilation_rate, rank, "dilation_rate")
        return collect_named_outputs(outputs_collections, name, _pooled(x, pooling_type, window, rates, name))


def _pooled(x: Tensor, kind: str, window: Window, rates: Any, name: str) -> Any:
    window.check(x.shape, name)
    return tf.nn.pool(x, window.size, kind, window.padding, rates, window.strides, name, window.layout)


def _pooling(kind: str, rank: int, summary: str) -> Callable[..., Tensor]:
    def function(
        inputs: Any,
        kernel_size: Any,
        stride: Any = 2,
        padding: str = "VALID",
        data_format: str | None = None,
        outputs_collections: Any = None,
        scope: str | None = None,
    ) -> Tensor:
        window = Window(rank, kernel_size, stride, padding, data_format_of(data_format, rank))
        with tf.name_scope(scope, f"{kind.title()}Pool{rank}D", [inputs]) as name:
            outputs = _pooled(
                tf.convert_to_tensor(inputs), kind, window, None, f"{kind.title()}Pool{'3D' * (rank == 3)}"
            )
            return collect_named_outputs(outputs_collections, name, outputs)

    function.__name__ = function.__qualname__ = f"{kind.lower()}_pool{rank}d"
    function.__doc__ = f"The {summary} of each window."
    return add_arg_scope(function)


max_pool2d, max_pool3d = (_pooling("MAX", rank, "greatest element") for rank in (2, 3))
avg_pool2d, avg_pool3d = (_pooling("AVG", rank, "mean") for rank in (2, 3))


@add_arg_scope
def softmax(logits: Any, scope: str | None = None) -> Tensor:
    """The softmax along the last axis."""
    with tf.variable_scope(scope, "softmax", [logits]):
        return tf.identity(tf.nn.softmax(logits), "Reshape_1")  # the name that programs fetch predictions by


@add_arg_scope
def one_hot_encoding(
    labels: Any,
    num_classes: Any,
    on_value: Any = 1.0,
    off_value: Any = 0.0,
    outputs_collections: Any = None,
    scope: str | None = None,
) -> Tensor:
    """`tf.one_hot`."""
    with tf.name_scope(scope, "OneHotEncoding", [labels]) as name:
        return collect_named_outputs(outputs_collections, name, tf.one_hot(labels, num_classes, on_value, off_value))


@add_arg_scope
def unit_norm(inputs: Any, dim: int, epsilon: float = 1e-7, scope: str | None = None) -> Any:
    """Scale each vector along `dim` to a length of 1."""
    with tf.name_scope(scope, "UnitNorm", [inputs]):
        return inputs / tf.sqrt(tf.reduce_sum(tf.square(inputs), dim, keepdims=True) + epsilon)


@add_arg_scope
def maxout(inputs: Any, num_units: int, axis: int = -1, scope: str | None = None) -> Tensor:
    """The greatest of each of `num_units` runs of neighbouring features."""
    with tf.name_scope(scope, "MaxOut", [inputs]):
        x = tf.convert_to_tensor(inputs)
        sizes, axis = [size_along(x, each) for each in range(len(x.shape))], range(len(x.shape))[axis]
        if int(x.shape[axis]) % num_units:
            raise ValueError(f"cannot make {num_units} equal runs of the {x.shape[axis]} features")
        sizes[axis : axis + 1] = num_units, sizes[axis] // num_units
        return tf.reduce_max(tf.reshape(x, sizes), axis + 1)


def repeat(inputs: Any, repetitions: int, layer: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Apply `layer(inputs, *args, **kwargs)` several times. With the scope "conv", they are in "conv/conv_1" and on."""
    return _in_turn("Repeat", inputs, layer, [args] * repetitions, **kwargs)


def stack(inputs: Any, layer: Callable[..., Any], stack_args: Sequence[Any], **kwargs: Any) -> Any:
    """Like `repeat`, with each of `stack_args` in turn: an argument, or a list of them."""
    if not isinstance(stack_args, list | tuple):
        raise ValueError(f"stack_args must be a list, but is {stack_args!r}")
    lists = [each if isinstance(each, list | tuple) else [each] for each in stack_args]
    return _in_turn("Stack", inputs, layer, lists, **kwargs)


def _in_turn(
    kind: str, x: Any, layer: Any, arguments: Sequence[Any], /, scope: str | None = None, **kwargs: Any
) -> Any:
    with tf.variable_scope(scope, kind, [x]):
        name = scope or getattr(getattr(layer, "func", layer), "__name__", kind.lower())
        for count, each in enumerate(arguments, 1):
            x = layer(x, *each, scope=f"{name}_{count}", **kwargs)
        return x
