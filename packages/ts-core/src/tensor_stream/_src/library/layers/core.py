"""Dense, dropout and flattening layers."""

from typing import Any

from ...graph.shapes import TensorShape
from ...graph.tensor import Tensor
from ...initializers import zeros_initializer
from ...ops.array.concatenation import concat
from ...ops.array.cumulative import reduce_prod
from ...ops.basic.casts import cast
from ...ops.basic.control import identity
from ...ops.basic.logic import select
from ...ops.basic.shapes import reshape, shape, transpose
from ...ops.basic.sources import convert_to_tensor
from ...ops.linalg.matmul import matmul
from ...ops.nn import dropout as dropping
from ...ops.nn.relu import bias_add
from .arguments import as_activation, as_data_format, as_flag, known_size
from .base import Layer


class Dense(Layer):
    """`activation(inputs @ kernel + bias)`, over the last axis of inputs of any rank."""

    def __init__(
        self,
        units: int,
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = None,
        bias_initializer: Any = zeros_initializer,
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        bias_constraint: Any = None,
        trainable: bool = True,
        name: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(trainable, name, activity_regularizer=activity_regularizer, **kwargs)
        self.units, self.activation, self.use_bias = int(units), as_activation(activation), use_bias
        self._kernel = self._weight_options("kernel", kernel_initializer, kernel_regularizer, kernel_constraint)
        self._bias = self._weight_options("bias", bias_initializer, bias_regularizer, bias_constraint)

    def build(self, input_shape: Any) -> None:
        if self._dtype and not self._dtype.is_floating:
            raise TypeError(f"the layer '{self.name}' needs floats, not {self.dtype}")
        depth = known_size(TensorShape(input_shape), -1, self.name)
        self.kernel = self.add_weight("kernel", [depth, self.units], **self._kernel)
        self.bias = self.add_weight("bias", [self.units], **self._bias) if self.use_bias else None
        self.built = True

    def call(self, inputs: Any) -> Tensor:
        inputs = cast(inputs, self.kernel.dtype)
        if inputs.shape.ndims == 2:
            outputs = matmul(inputs, self.kernel)
        else:
            product = matmul(reshape(inputs, [-1, known_size(inputs.shape, -1, self.name)]), self.kernel)
            outputs = reshape(product, concat([shape(inputs)[:-1], [self.units]], 0))
            outputs.set_shape(inputs.shape[:-1].concatenate([self.units]))
        return self.activation(outputs if self.bias is None else bias_add(outputs, self.bias))


class Dropout(Layer):
    """Called with `training`, a bool or a tensor, it zeroes a share `rate` of the elements and scales up the rest."""

    def __init__(
        self, rate: Any = 0.5, noise_shape: Any = None, seed: int | None = None, name: Any = None, **kwargs: Any
    ) -> None:
        super().__init__(name=name, **kwargs)
        if isinstance(rate, int | float) and not 0 <= rate <= 1:
            raise ValueError(f"dropout's rate must be in [0, 1], but is {rate}")
        self.rate, self.noise_shape, self.seed = rate, noise_shape, seed

    def call(self, inputs: Any, training: Any = False) -> Tensor:
        training = as_flag(training)
        if training is False:
            return identity(inputs)
        # A rate of zero changes nothing, and unlike a conditional it leaves the step in one plan.
        rate = self.rate if training is True else select(training, convert_to_tensor(self.rate, inputs.dtype), 0)
        return dropping.dropout(inputs, noise_shape=self.noise_shape, seed=self.seed, rate=rate)


def dropout(
    inputs: Any,
    rate: Any = 0.5,
    noise_shape: Any = None,
    seed: int | None = None,
    training: Any = False,
    name: str | None = None,
) -> Tensor:
    """If `training`, a bool or a tensor, zero each element with probability `rate` and scale up the rest."""
    outputs: Tensor = Dropout(rate, noise_shape, seed, name)(convert_to_tensor(inputs), training=training)
    return outputs


class Flatten(Layer):
    """Joins all the axes but the first. Channels that come first are moved to the end beforehand."""

    def __init__(self, data_format: str | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.data_format = as_data_format(data_format)

    def call(self, inputs: Any) -> Tensor:
        if self.data_format == "channels_first" and len(inputs.shape) > 2:
            inputs = transpose(inputs, [0, *range(2, len(inputs.shape)), 1])
        width = inputs.shape[1:].num_elements()
        return reshape(inputs, [-1, width] if width else [shape(inputs)[0], reduce_prod(shape(inputs)[1:])])


def flatten(inputs: Any, name: str | None = None, data_format: str = "channels_last") -> Tensor:
    """Join all the axes but the first. Channels that come first are moved to the end beforehand."""
    outputs: Tensor = Flatten(data_format, name=name)(convert_to_tensor(inputs))
    return outputs
