"""Batch, layer and instance normalisation."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from ....graph import dtypes
from ....graph.graph import GraphKeys
from ....graph.scopes import control_dependencies
from ....graph.tensor import Tensor
from ....initializers import ones_initializer, zeros_initializer
from ....library.layers.normalization import BatchNormalization
from ....library.train.moving_averages import assign_moving_average
from ....ops.basic.control import identity
from ....ops.basic.shapes import reshape
from ....ops.basic.sources import convert_to_tensor
from ....ops.flow.conditionals import cond
from ....ops.nn.layer_norm import layer_norm as normalized
from ....ops.nn.normalization import batch_normalization, moments
from ....ops.state.variables import Variable
from ....variable_scopes import get_variable
from ...batches import size_along
from ..framework.arg_scopes import add_arg_scope
from .conventions import data_format_of, finished, layer_scope


class _OlderBatchNormalization(BatchNormalization):
    """An older form of the layer. It makes beta first, fuses matrices too, and only lists its updates."""

    def build(self, input_shape: Any) -> None:
        self._parameters = dict(sorted(self._parameters.items()))
        super().build(input_shape)

    def _can_fuse(self, rank: int) -> bool:
        return rank in (2, 4)

    def add_update(self, updates: Any, inputs: Any = None) -> None:
        self.updates += updates


class _DebiasedBatchNormalization(_OlderBatchNormalization):
    """Its moving mean is corrected for the bias of starting at zero."""

    def _move(self, average: Variable, moment: Tensor, training: bool | Tensor) -> Tensor:
        if average is not self.moving_mean:
            return super()._move(average, moment, training)
        move = partial(assign_moving_average, average, reshape(moment, average.shape), self.momentum)
        moved: Tensor = move() if training is True else cond(training, move, average.read_value)
        return moved


@add_arg_scope
def batch_norm(
    inputs: Any,
    decay: Any = 0.999,
    center: bool = True,
    scale: bool = False,
    epsilon: float = 0.001,
    activation_fn: Any = None,
    param_initializers: dict[str, Any] | None = None,
    param_regularizers: dict[str, Any] | None = None,
    updates_collections: Any = GraphKeys.UPDATE_OPS,
    is_training: Any = True,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    batch_weights: None = None,
    fused: bool | None = None,
    data_format: str = "NHWC",
    zero_debias_moving_mean: bool = False,
    scope: Any = None,
    renorm: bool = False,
    renorm_clipping: Any = None,
    renorm_decay: float = 0.99,
    adjustment: Any = None,
) -> Tensor:
    """Like `tf.layers.batch_normalization`. With `updates_collections=None`, computing the result moves the averages.

    `param_initializers` and `param_regularizers` are by variable: "beta", "gamma", "moving_mean", "moving_variance".
    """
    if batch_weights is not None:
        raise NotImplementedError("batch_norm does not support batch_weights")
    options = {f"{name}_initializer": each for name, each in (param_initializers or {}).items()}
    options |= {f"{name}_regularizer": each for name, each in (param_regularizers or {}).items()}
    options |= {"renorm": renorm, "fused": fused, "trainable": trainable, "adjustment": adjustment}
    options |= {"renorm_clipping": renorm_clipping, "renorm_momentum": renorm_decay}
    axis = 1 if data_format_of(data_format) == "channels_first" else -1
    with layer_scope(scope, "BatchNorm", inputs, reuse, variables_collections) as opened:
        inputs = convert_to_tensor(inputs)
        fuses = fused is not False and not (renorm or adjustment)
        is_older = updates_collections != GraphKeys.UPDATE_OPS or (inputs.shape.ndims == 2 and fuses)
        kind = _OlderBatchNormalization if is_older else BatchNormalization
        kind = _DebiasedBatchNormalization if zero_debias_moving_mean else kind
        layer = kind(axis, decay, epsilon, center, scale, **options, _scope=opened)
        outputs = layer(inputs, training=is_training)
        if updates_collections is None:
            with control_dependencies(layer.updates):
                outputs = identity(outputs)
        for update in () if kind is BatchNormalization else layer.updates:
            update.graph.add_to_collections(updates_collections or (), update)
        return finished(outputs, activation_fn, outputs_collections)


@add_arg_scope
def layer_norm(
    inputs: Any,
    center: bool = True,
    scale: bool = True,
    activation_fn: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    begin_norm_axis: int = 1,
    begin_params_axis: int = -1,
    scope: Any = None,
) -> Tensor:
    """Normalise over the axes from `begin_norm_axis` on. "beta" and "gamma" span those from `begin_params_axis` on."""
    with layer_scope(scope, "LayerNorm", inputs, reuse, variables_collections):
        x = convert_to_tensor(inputs)
        rank, sizes = len(x.shape), x.shape[begin_params_axis:]
        if max(begin_norm_axis, begin_params_axis) >= rank:
            raise ValueError(f"begin_norm_axis and begin_params_axis must be axes of the inputs' shape {x.shape}")
        beta = get_variable("beta", sizes, x.dtype, zeros_initializer, trainable=trainable) if center else None
        gamma = get_variable("gamma", sizes, x.dtype, ones_initializer, trainable=trainable) if scale else None
        epsilon = 1e-3 if x.dtype is dtypes.float16 else 1e-12
        outputs = normalized(x, gamma, beta, list(range(rank)[begin_norm_axis:]), epsilon)
        return finished(outputs, activation_fn, outputs_collections)


@add_arg_scope
def instance_norm(
    inputs: Any,
    center: bool = True,
    scale: bool = True,
    epsilon: float = 1e-6,
    activation_fn: Any = None,
    param_initializers: dict[str, Any] | None = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    data_format: str = "NHWC",
    scope: Any = None,
) -> Tensor:
    """Normalise each channel of each example on its own. "beta" and "gamma" have a number for each channel."""
    initializers = {"beta": zeros_initializer, "gamma": ones_initializer} | (param_initializers or {})
    with layer_scope(scope, "InstanceNorm", inputs, reuse, variables_collections):
        x = convert_to_tensor(inputs)
        rank = len(x.shape)
        channels = 1 if data_format_of(data_format) == "channels_first" else rank - 1

        def parameter(name: str) -> Tensor:
            variable = get_variable(name, [x.shape[channels]], x.dtype, initializers[name], trainable=trainable)
            return reshape(variable, [-1] + [1] * (rank - 1 - channels))

        beta, gamma = parameter("beta") if center else None, parameter("gamma") if scale else None
        mean, variance = moments(x, [axis for axis in range(1, rank) if axis != channels], keepdims=True)
        outputs = batch_normalization(x, mean, variance, beta, gamma, epsilon)
        return finished(outputs, activation_fn, outputs_collections)


@add_arg_scope
def group_norm(
    inputs: Any,
    groups: int = 32,
    channels_axis: int = -1,
    reduction_axes: Sequence[int] = (-3, -2),
    center: bool = True,
    scale: bool = True,
    epsilon: float = 1e-6,
    activation_fn: Any = None,
    param_initializers: dict[str, Any] | None = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
    mean_close_to_zero: bool = False,
) -> Tensor:
    """Normalise each group of neighbouring channels over `reduction_axes` (Wu and He, 2018)."""
    initializers = {"beta": zeros_initializer, "gamma": ones_initializer} | (param_initializers or {})
    with layer_scope(scope, "GroupNorm", inputs, reuse, variables_collections):
        x = convert_to_tensor(inputs)
        rank = len(x.shape)
        if not all(-rank <= axis < rank for axis in (channels_axis, *reduction_axes)):
            raise ValueError(f"channels_axis and reduction_axes must be axes of the inputs' shape {x.shape}")
        at, axes = channels_axis % rank, [axis % rank for axis in reduction_axes]
        if at in axes:
            raise ValueError(f"the channels' axis {channels_axis} cannot be among the reduction_axes {reduction_axes}")
        if not (channels := x.shape[at].value) or channels % groups:
            raise ValueError(f"cannot make {groups} equal groups of the channels of {x.shape}")
        sizes = [size_along(x, axis) for axis in range(rank)]
        split = [groups, channels // groups]

        def parameter(name: str) -> Tensor:
            variable = get_variable(name, [channels], x.dtype, initializers[name], trainable=trainable)
            return reshape(variable, split + [1] * (rank - 1 - at))

        beta, gamma = parameter("beta") if center else None, parameter("gamma") if scale else None
        grouped = reshape(x, [*sizes[:at], *split, *sizes[at + 1 :]])
        mean, variance = moments(grouped, [at + 1, *(axis + (axis > at) for axis in axes)], keepdims=True)
        outputs = reshape(batch_normalization(grouped, mean, variance, beta, gamma, epsilon), sizes)
        return finished(outputs, activation_fn, outputs_collections)
