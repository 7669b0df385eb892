"""The batch normalisation layer (Ioffe and Szegedy, 2015)."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...graph import dtypes
from ...graph.scopes import control_dependencies
from ...graph.shapes import TensorShape
from ...graph.tensor import Tensor
from ...initializers import ones_initializer, zeros_initializer
from ...ops.array.concatenation import concat
from ...ops.basic.arithmetic import maximum, sqrt
from ...ops.basic.casts import cast
from ...ops.basic.control import stop_gradient
from ...ops.basic.filling import ones, zeros
from ...ops.basic.logic import select
from ...ops.basic.reductions import reduce_mean
from ...ops.basic.shapes import reshape, size
from ...ops.basic.shapes import shape as shape_of
from ...ops.basic.sources import convert_to_tensor
from ...ops.math.clipping import clip_by_value
from ...ops.nn import normalization
from ...ops.nn.batch_norm import fused_batch_norm
from ...ops.state.variables import Variable, assign_sub
from .arguments import as_flag, as_initializer, known_size
from .base import Layer

_LEAST_EPSILON = 1e-5  # about the smallest epsilon that the fused op accepts
_RENORM_AVERAGES = "moving_stddev", "renorm_mean", "renorm_stddev"


class BatchNormalization(Layer):
    """Normalises over all axes but `axis`: by the batch's moments if called with `training`, else by moving averages.

    The operations that move the averages join the UPDATE_OPS collection, and must be run with the training step.
    `renorm` corrects a batch's moments towards averages (Ioffe, 2017). With `virtual_batch_size`, each group of so many
    examples has its own moments. In training, `adjustment(shape)` gives a scale and a bias for the normalised values.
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
        virtual_batch_size: int | None = None,
        adjustment: Any = None,
        name: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(trainable, name, **kwargs)
        if unknown := set(renorm_clipping or ()) - {"rmin", "rmax", "dmax"}:
            raise ValueError(f"renorm_clipping takes rmin, rmax and dmax, not {sorted(unknown)}")
        if virtual_batch_size is not None and virtual_batch_size < 1:
            raise ValueError(f"virtual_batch_size must be positive, but is {virtual_batch_size}")
        self.renorm, self.renorm_clipping, self.renorm_momentum = renorm, renorm_clipping or {}, renorm_momentum
        self.virtual_batch_size, self.adjustment = virtual_batch_size, adjustment
        self.axis, self.momentum, self.epsilon, self.center, self.scale = axis, momentum, epsilon, center, scale
        self._parameters = {}
        if scale:
            self._parameters["gamma"] = self._weight_options(
                "gamma", gamma_initializer, gamma_regularizer, gamma_constraint
            )
        if center:
            self._parameters["beta"] = self._weight_options("beta", beta_initializer, beta_regularizer, beta_constraint)
        self._initial_moments = moving_mean_initializer, moving_variance_initializer
        self._may_fuse = fused is not False and not (renorm or virtual_batch_size or adjustment)

    def build(self, input_shape: Any) -> None:
        shape = TensorShape(input_shape)
        rank = len(shape)
        kept = {axis % rank: known_size(shape, axis, self.name) for axis in np.ravel(self.axis).tolist()}
        self._axes = [axis for axis in range(rank) if axis not in kept]
        self._spread = [kept.get(axis, 1) for axis in range(rank)]
        # Where TensorFlow uses its fused op, the moving average tracks the unbiased variance.
        self.fused = self._may_fuse and list(kept) in ([1], [rank - 1]) and self._can_fuse(rank)
        sizes = list(kept.values()) if len(kept) == 1 else self._spread
        if self.virtual_batch_size:
            if 0 in kept:
                raise ValueError("with virtual_batch_size, the batch cannot be among the axes that are kept")
            self._axes, sizes = [axis + (axis > 0) for axis in self._axes], [1, *self._spread]
            self._spread = sizes
        dtype = dtypes.at_least_float32(self._dtype or dtypes.float32)
        made = {name: self.add_weight(name, sizes, dtype, **options) for name, options in self._parameters.items()}
        self.gamma, self.beta = made.get("gamma"), made.get("beta")
        self._own_scope(None).set_partitioner(None)  # the averages are written whole
        self.moving_mean, self.moving_variance = (
            self.add_weight(name, sizes, dtype, initializer, trainable=False)
            for name, initializer in zip(("moving_mean", "moving_variance"), self._initial_moments)
        )
        if self.renorm:
            self.moving_stddev, self.renorm_mean, self.renorm_stddev = (
                self.add_weight(name, sizes, dtype, initializer, trainable=False)
                for name, initializer in zip(_RENORM_AVERAGES, _renorm_initializers(*self._initial_moments))
            )
        self.built = True

    def call(self, inputs: Any, training: Any = False) -> Tensor:
        training = as_flag(training)
        if self.fused and len(self._spread) == 4 and isinstance(training, bool) and self.epsilon >= _LEAST_EPSILON:
            outputs, *moments = self._with_one_op(inputs, training)
        else:
            outputs, *moments = self._composed(inputs, training)
        if training is not False:
            self.add_update(self._updates(*moments, training=training))
        return outputs

    def _updates(self, mean: Tensor, variance: Tensor, *, training: bool | Tensor) -> list[Tensor]:
        if not self.renorm:
            return [self._move(self.moving_mean, mean, training), self._move(self.moving_variance, variance, training)]
        deviation = sqrt(variance + self.epsilon)
        with control_dependencies(
            _moved(average, moment, self.renorm_momentum, training)
            for average, moment in ((self.renorm_mean, mean), (self.renorm_stddev, deviation))
        ):
            variance = maximum(self._move(self.moving_stddev, deviation, training) ** 2 - self.epsilon, 0)
            moved = self._move(self.moving_mean, mean, training)
        return [moved, self.moving_variance.assign(_if(training, variance, self.moving_variance))]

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
        if self.virtual_batch_size:
            x = reshape(x, concat([[self.virtual_batch_size, -1], shape_of(x)[1:]], 0))
        mean, variance = (reshape(each, self._spread) for each in (self.moving_mean, self.moving_variance))
        offset, scale = (None if each is None else reshape(each, self._spread) for each in (self.beta, self.gamma))
        if self.fused:  # TensorFlow's fused op gives them no gradient, so optimizers make no slots for them
            mean, variance = stop_gradient(mean), stop_gradient(variance)
        moments = []
        if training is not False:
            # At inference the batch is left out, or one example's NaN would reach the others' gradients.
            moments = list(normalization.moments(_if(training, x, 0), self._axes, keepdims=True))
            mean, variance = _if(training, moments[0], mean), _if(training, moments[1], variance)
            if self.virtual_batch_size:
                moments = [reduce_mean(moment, 1, keepdims=True) for moment in moments]
            for factor, shift in self._corrections(x, *moments):
                factor, shift = _if(training, factor, 1), _if(training, shift, 0)
                shift = shift if scale is None else shift * scale
                scale, offset = factor if scale is None else factor * scale, shift if offset is None else shift + offset
            if self.fused:
                count = cast(size(x) // size(mean), x.dtype)
                moments[1] *= count / maximum(count - 1, 1)
        outputs = normalization.batch_normalization(x, mean, variance, offset, scale, self.epsilon)
        if self.virtual_batch_size:
            outputs = reshape(outputs, shape_of(inputs))
        return cast(outputs, inputs.dtype), *moments

    def _corrections(self, x: Tensor, mean: Tensor, variance: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        """The scales and shifts that training applies to the normalised values, with the last one first."""
        if self.adjustment:
            yield self.adjustment(shape_of(x))
        if self.renorm:
            limits = {"rmin": 0, "rmax": np.inf, "dmax": np.inf} | {
                k: v for k, v in self.renorm_clipping.items() if v is not None
            }
            low, high, far = (cast(limits[key], x.dtype) for key in ("rmin", "rmax", "dmax"))
            deviation = maximum(reshape(self.renorm_stddev, self._spread), self.epsilon**0.5)
            ratio = clip_by_value(sqrt(variance + self.epsilon) / deviation, low, high)
            distance = clip_by_value((mean - reshape(self.renorm_mean, self._spread)) / deviation, -far, far)
            yield stop_gradient(ratio), stop_gradient(distance)

    def _move(self, average: Variable, moment: Tensor, training: bool | Tensor) -> Tensor:
        return _moved(average, moment, self.momentum, training)


def _moved(average: Variable, moment: Tensor, momentum: Any, training: bool | Tensor) -> Tensor:
    step = (average - reshape(moment, average.shape)) * cast(1.0 - momentum, average.dtype)
    return assign_sub(average, _if(training, step, 0), name="AssignMovingAvg")


def _renorm_initializers(mean: Any, variance: Any) -> list[Any]:
    def deviation(shape: Any, dtype: Any) -> Tensor:
        initializer = as_initializer(variance)
        return sqrt((initializer() if isinstance(initializer, type) else initializer)(shape, dtype=dtype))

    return [deviation, mean, deviation]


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
