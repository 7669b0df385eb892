"""The cells around other cells that only `tf.contrib.rnn` has."""

from typing import Any

import tensor_stream as tf

from ....graph.nesting import flatten
from ....graph.tensor import Tensor
from ....library.recurrent.base import RNNCell, check_cell, zip_nested
from ....library.recurrent.wrappers import _Wrapper
from .linear import linear


class _Scoped(RNNCell):
    """A wrapper with a variable scope of its own."""

    def __init__(self, cell: RNNCell, reuse: Any) -> None:
        super().__init__(_reuse=reuse)
        self._cell = check_cell(cell)

    @property
    def state_size(self) -> Any:
        return self._cell.state_size

    @property
    def output_size(self) -> Any:
        return self._cell.output_size

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        return self._cell.zero_state(batch_size, dtype)


class OutputProjectionWrapper(_Scoped):
    """Passes a cell's output through a dense layer of `output_size` units."""

    def __init__(self, cell: RNNCell, output_size: int, activation: Any = None, reuse: Any = None) -> None:
        super().__init__(cell, reuse)
        self._units, self._activation = output_size, activation or tf.identity

    @property
    def output_size(self) -> Any:
        return self._units

    def call(self, inputs: Any, state: Any) -> tuple[Tensor, Any]:
        output, state = self._cell(inputs, state)
        return self._activation(linear(output, self._units)), state


class InputProjectionWrapper(_Scoped):
    """Passes a cell's inputs through a dense layer of `num_proj` units."""

    def __init__(
        self, cell: RNNCell, num_proj: int, activation: Any = None, input_size: Any = None, reuse: Any = None
    ) -> None:
        super().__init__(cell, reuse)
        self._units, self._activation = num_proj, activation or tf.identity

    def call(self, inputs: Any, state: Any) -> Any:
        return self._cell(self._activation(linear(inputs, self._units)), state)


class EmbeddingWrapper(_Scoped):
    """Takes ids, and gives the cell their rows of a table called "embedding"."""

    def __init__(
        self, cell: RNNCell, embedding_classes: int, embedding_size: int, initializer: Any = None, reuse: Any = None
    ) -> None:
        super().__init__(cell, reuse)
        if min(embedding_classes, embedding_size) < 1:
            raise ValueError(f"the table's sizes must be positive, but are {embedding_classes} and {embedding_size}")
        self._sizes, self._initializer = [embedding_classes, embedding_size], initializer

    def call(self, inputs: Any, state: Any) -> Any:
        of_unit_variance = tf.random_uniform_initializer(-(3**0.5), 3**0.5)
        initializer = self._initializer or tf.get_variable_scope().initializer or of_unit_variance
        table = tf.get_variable("embedding", self._sizes, flatten(state)[0].dtype, initializer)
        return self._cell(tf.nn.embedding_lookup(table, tf.reshape(inputs, [-1])), state)


class AttentionCellWrapper(_Scoped):
    """Lets a cell attend to its own last `attn_length` outputs. Its state is the cell's, the attention, and those."""

    def __init__(
        self,
        cell: RNNCell,
        attn_length: int,
        attn_size: int | None = None,
        attn_vec_size: int | None = None,
        input_size: int | None = None,
        state_is_tuple: bool = True,
        reuse: Any = None,
    ) -> None:
        super().__init__(cell, reuse)
        if attn_length < 1:
            raise ValueError(f"attn_length must be positive, but is {attn_length}")
        if not state_is_tuple and isinstance(cell.state_size, list | tuple):
            raise ValueError("the cell's state is a tuple, so the wrapper needs state_is_tuple=True")
        self._length, self._depth = attn_length, attn_size or cell.output_size
        self._units, self._input_size, self._state_is_tuple = attn_vec_size or self._depth, input_size, state_is_tuple
        self._sizes = cell.state_size, self._depth, self._length * self._depth

    @property
    def state_size(self) -> Any:
        return self._sizes if self._state_is_tuple else sum(self._sizes)

    @property
    def output_size(self) -> Any:
        return self._depth

    zero_state = RNNCell.zero_state

    def call(self, inputs: Any, state: Any) -> tuple[Tensor, Any]:
        state, attention, past = state if self._state_is_tuple else tf.split(state, list(self._sizes), 1)
        output, state = self._cell(linear([inputs, attention], self._input_size or inputs.shape[1]), state)
        with tf.variable_scope("attention"):
            memory = tf.reshape(past, [-1, self._length, self._depth])
            kernel = tf.get_variable("attn_w", [1, 1, self._depth, self._units], past.dtype)
            direction = tf.get_variable("attn_v", [self._units], past.dtype)
            hidden = tf.tensordot(memory, kernel[0, 0], 1) + linear(state, self._units)[:, None]
            attention = tf.matmul(tf.nn.softmax(tf.reduce_sum(tf.tanh(hidden) * direction, 2))[:, None], memory)[:, 0]
        with tf.variable_scope("attn_output_projection"):
            output = linear([output, attention], self._depth)
        parts = state, attention, tf.concat([past[:, self._depth :], output], 1)
        return output, parts if self._state_is_tuple else tf.concat(parts, 1)


class HighwayWrapper(_Wrapper):
    """Mixes a cell's inputs into its output, under a gate (Srivastava et al., 2015)."""

    def __init__(self, cell: RNNCell, couple_carry_transform_gates: bool = True, carry_bias_init: float = 1.0) -> None:
        super().__init__(cell)
        self._is_coupled, self._bias = couple_carry_transform_gates, carry_bias_init

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:  # type: ignore[override]
        output, state = self._step(inputs, state, scope)
        return zip_nested(self._mixed, inputs, output), state

    def _mixed(self, inputs: Tensor, output: Tensor) -> Tensor:
        def gate(name: str, bias: float) -> Tensor:
            logits = tf.matmul(inputs, tf.get_variable(f"{name}_w", [inputs.shape[1]] * 2, inputs.dtype))
            biases = tf.get_variable(f"{name}_b", inputs.shape[1:], inputs.dtype, tf.constant_initializer(bias))
            return tf.sigmoid(logits + biases)

        inputs.shape.assert_is_compatible_with(output.shape)
        carried = gate("carry", self._bias)
        return carried * inputs + (1 - carried if self._is_coupled else gate("transform", -self._bias)) * output


class DeviceWrapper(_Wrapper):
    """Runs a cell on a device."""

    def __init__(self, cell: RNNCell, device: Any) -> None:
        super().__init__(cell)
        self._device = device

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:  # type: ignore[override]
        with tf.device(self._device):
            return self._step(inputs, state, scope)
