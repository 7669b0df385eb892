"""The batch normalisation layer (Ioffe and Szegedy, 2015)."""

from typing import Any

import numpy as np

from ...graph import dtypes
from ...graph.shapes import TensorShape
from ...graph.tensor import Tensor
from ...initializers import ones_initializer, zeros_initializer
from ...ops.basic.arithmetic import maximum
from ...ops.basic.casts import cast
from ...ops.basic.filling import ones, zeros
from ...ops.basic.logic import select
from ...ops.basic.shapes import reshape, size
from ...ops.basic.sources import convert_to_tensor
from ...ops.nn import normalization
from ...ops.nn.batch_norm import fused_batch_norm
from ...ops.state.variables import Variable
from .arguments import as_flag, known_size, weight_options
from .base import Layer

_LEAST_EPSILON = 1e-5  # about the smallest epsilon that the fused op accepts


class BatchNormalization(Layer):
    """Normalises over all axes but `axis`: by the batch's moments if called with `training`, else by moving averages.

    The operations that move the averages join the UPDATE_OPS collection, and must be run with the training step.
    """

    def __init__(
        self,
        axis: Any = -1,
        momentum: Any = 0.99,
        epsilon: float = 0.001,
        center: bool = True,
        scale: bool = True,
        beta_initializer: Any = zeros_initializer,
        gamma_initializer: Any = ones_initializer,
        moving_mean_initializer: Any = zeros_initializer,
        moving_variance_initializer: Any = ones_initializer,
        beta_regularizer: Any = None,
        gamma_regularizer: Any = None,
        beta_constraint: Any = None,
        gamma_constraint: Any = None,
        renorm: bool = False,
        renorm_clipping: Any = None,
        renorm_momentum: float = 0.99,
        fused: bool | None = None,
        trainable: bool = True,
        virtual_batch_size: None = None,
        adjustment: None = None,
        name: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(trainable, name, **kwargs)
        if renorm or virtual_batch_size is not None or adjustment is not None:
            raise NotImplementedError("batch normalisation does not support renorm, virtual_batch_size or adjustment")
        self.axis, self.momentum, self.epsilon, self.center, self.scale = axis, momentum, epsilon, center, scale
        self._parameters = {}
        if scale:
            self._parameters["gamma"] = weight_options(gamma_initializer, gamma_regularizer, gamma_constraint)
        if center:
            self._parameters["beta"] = weight_options(beta_initializer, beta_regularizer, beta_constraint)
        self._initial_moments = moving_mean_initializer, moving_variance_initializer
        self._may_fuse = fused is not False

    def build(self, input_shape: Any) -> None:
        shape = TensorShape(input_shape)
        rank = len(shape)
        kept = {axis % rank: known_size(shape, axis, self.name) for axis in np.ravel(self.axis).tolist()}
        self._axes = [axis for axis in range(rank) if axis not in kept]
        self._spread = [kept.get(axis, 1) for axis in range(rank)]
        # Where TensorFlow uses its fused op, the moving average tracks the unbiased variance.
        self.fused = self._may_fuse and list(kept) in ([1], [rank - 1]) and self._can_fuse(rank)
        sizes = list(kept.values()) if len(kept) == 1 else self._spread
        dtype = dtypes.at_least_float32(self._dtype or dtypes.float32)
        made = {name: self.add_weight(name, sizes, dtype, **options) for name, options in self._parameters.items()}
        self.gamma, self.beta = made.get("gamma"), made.get("beta")
        self.moving_mean, self.moving_variance = (
            self.add_weight(name, sizes, dtype, initializer, trainable=False)
            for name, initializer in zip(("moving_mean", "moving_variance"), self._initial_moments)
        )
        self.built = True

    def call(self, inputs: Any, training: Any = False) -> Tensor:
        training = as_flag(training)
        if self.fused and len(self._spread) == 4 and isinstance(training, bool) and self.epsilon >= _LEAST_EPSILON:
            outputs, *moments = self._with_one_op(inputs, training)
        else:
            outputs, *moments = self._composed(inputs, training)
        if training is not False:
            averages = self.moving_mean, self.moving_variance
            self.add_update([self._move(average, moment, training) for average, moment in zip(averages, moments)])
        return outputs

    def _can_fuse(self, rank: int) -> bool:
        return rank in (4, 5) and self._dtype is not dtypes.float64

    def _with_one_op(self, inputs: Tensor, training: bool) -> tuple[Tensor, Tensor, Tensor]:
        like = self.moving_mean.shape, self.moving_mean.dtype
        scale = ones(*like) if self.gamma is None else self.gamma
        offset = zeros(*like) if self.beta is None else self.beta
        mean, variance = (None, None) if training else (self.moving_mean, self.moving_variance)
        layout = "NHWC" if 1 in self._axes else "NCHW"
        return fused_batch_norm(inputs, scale, offset, mean, variance, self.epsilon, layout, training)

    def _composed(self, inputs: Tensor, training: bool | Tensor) -> tuple[Tensor, ...]:
        """Selects the batch's or the moving moments elementwise. Unlike a `cond`, that keeps the step in one plan."""
        x = cast(inputs, self.moving_mean.dtype)
        vectors = self.moving_mean, self.moving_variance, self.beta, self.gamma
        mean, variance, offset, scale = (None if each is None else reshape(each, self._spread) for each in vectors)
        moments = []
        if training is not False:
            # At inference the batch is left out, or one example's NaN would reach the others' gradients.
            moments = list(normalization.moments(_if(training, x, 0), self._axes, keepdims=True))
            mean, variance = _if(training, moments[0], mean), _if(training, moments[1], variance)
            if self.fused:
                count = cast(size(x) // size(mean), x.dtype)
                moments[1] *= count / maximum(count - 1, 1)
        outputs = normalization.batch_normalization(x, mean, variance, offset, scale, self.epsilon)
        return cast(outputs, inputs.dtype), *moments

    def _move(self, average: Variable, moment: Tensor, training: bool | Tensor) -> Tensor:
        step = (average - reshape(moment, average.shape)) * cast(1.0 - self.momentum, average.dtype)
        return average.assign_sub(_if(training, step, 0), name="AssignMovingAvg")


def _if(training: bool | Tensor, value: Tensor, otherwise: Any) -> Tensor:
    return value if training is True else select(training, value, otherwise)


def batch_normalization(
    inputs: Any,
    axis: Any = -1,
    momentum: Any = 0.99,
    epsilon: float = 0.001,
    center: bool = True,
    scale: bool = True,
    beta_initializer: Any = zeros_initializer,
    gamma_initializer: Any = ones_initializer,
    moving_mean_initializer: Any = zeros_initializer,
    moving_variance_initializer: Any = ones_initializer,
    beta_regularizer: Any = None,
    gamma_regularizer: Any = None,
    beta_constraint: Any = None,
    gamma_constraint: Any = None,
    training: Any = False,
    trainable: bool = True,
    name: Any = None,
    reuse: Any = None,
    **options: Any,
) -> Tensor:
    """Normalise over all axes but `axis`: by the batch's moments if `training`, a bool or a tensor, else by averages.

    Run the UPDATE_OPS collection with each training step. `options` are the other arguments of BatchNormalization.
    """
    initializers = beta_initializer, gamma_initializer, moving_mean_initializer, moving_variance_initializer
    limits = beta_regularizer, gamma_regularizer, beta_constraint, gamma_constraint
    options |= {"trainable": trainable, "name": name, "_scope": name, "_reuse": reuse}
    inputs = convert_to_tensor(inputs)
    with inputs.graph.as_default():
        layer = BatchNormalization(axis, momentum, epsilon, center, scale, *initializers, *limits, **options)
        outputs: Tensor = layer(inputs, training=training)
    return outputs
