"""Cells from papers, with the variables that TensorFlow gives them."""

from collections.abc import Sequence
from typing import Any

import tensor_stream as tf

from ....graph.tensor import Tensor
from ....library.layers.base import Layer
from ....library.recurrent.base import LSTMStateTuple, RNNCell
from ....library.recurrent.cells import _Units
from .linear import linear


class LayerRNNCell(RNNCell):
    """A cell that makes its variables in `build`, and takes a name that is unique in the current scope."""

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:  # type: ignore[override]
        return Layer.__call__(self, inputs, state, scope=scope)


class _Lazy(RNNCell):
    """A cell that asks for its variables where it uses them."""

    def _weight(self, name: str, shape: Any, initializer: Any = None) -> Any:
        return tf.get_variable(name, shape, self._dtype, initializer, trainable=self.trainable)


class _Sized(_Lazy):
    def __init__(self, state_size: Any, output_size: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._state_size, self._output_size = state_size, output_size

    @property
    def state_size(self) -> Any:
        return self._state_size

    @property
    def output_size(self) -> Any:
        return self._output_size


def _normalized(x: Tensor, scope: str, gain: float, shift: float) -> Any:
    with tf.variable_scope(scope):
        gamma = tf.get_variable("gamma", x.shape[-1:], x.dtype, tf.constant_initializer(gain))
        beta = tf.get_variable("beta", x.shape[-1:], x.dtype, tf.constant_initializer(shift))
        return tf.nn.batch_normalization(x, *tf.nn.moments(x, [1], keepdims=True), beta, gamma, 1e-12)


class LayerNormBasicLSTMCell(_Sized):
    """An LSTM with layer normalisation (Ba et al., 2016), and dropout of what it writes (Semeniuta et al., 2016)."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        input_size: Any = None,
        activation: Any = tf.tanh,
        layer_norm: bool = True,
        norm_gain: float = 1.0,
        norm_shift: float = 0.0,
        dropout_keep_prob: Any = 1.0,
        dropout_prob_seed: int | None = None,
        reuse: Any = None,
    ) -> None:
        super().__init__(LSTMStateTuple(num_units, num_units), num_units, _reuse=reuse)
        self._forget_bias, self._activation = forget_bias, activation
        self._norm = (norm_gain, norm_shift) if layer_norm else None
        self._keep_prob, self._seed = dropout_keep_prob, dropout_prob_seed

    def call(self, inputs: Any, state: Any) -> tuple[Any, Any]:
        def normalized(x: Tensor, scope: str) -> Any:
            return _normalized(x, scope, *self._norm) if self._norm else x

        memory, output = state
        gates = linear([inputs, output], 4 * self.output_size, bias=False)
        if not self._norm:
            gates += tf.get_variable("bias", gates.shape[-1:], gates.dtype)
        write, candidate, forget, show = map(
            normalized, tf.split(gates, 4, 1), ("input", "transform", "forget", "output")
        )
        candidate = self._activation(candidate)
        if tf.is_tensor(self._keep_prob) or self._keep_prob < 1:
            candidate = tf.nn.dropout(candidate, self._keep_prob, seed=self._seed)
        memory = normalized(tf.sigmoid(forget + self._forget_bias) * memory + tf.sigmoid(write) * candidate, "state")
        output = tf.sigmoid(show) * self._activation(memory)
        return output, LSTMStateTuple(memory, output)


class CoupledInputForgetGateLSTMCell(_Sized):
    """An LSTM that writes as much as it forgets (Greff et al., 2015)."""

    def __init__(
        self,
        num_units: int,
        use_peepholes: bool = False,
        initializer: Any = None,
        num_proj: int | None = None,
        proj_clip: float | None = None,
        num_unit_shards: int = 1,
        num_proj_shards: int = 1,
        forget_bias: float = 1.0,
        state_is_tuple: bool = True,
        activation: Any = tf.tanh,
        reuse: Any = None,
        layer_norm: bool = False,
        norm_gain: float = 1.0,
        norm_shift: float = 0.0,
    ) -> None:
        self._sizes = sizes = LSTMStateTuple(num_units, num_proj or num_units)
        super().__init__(sizes if state_is_tuple else sum(sizes), sizes.h, _reuse=reuse)
        self._use_peepholes, self._initializer, self._forget_bias = use_peepholes, initializer, forget_bias
        self._num_proj, self._proj_clip, self._shards = num_proj, proj_clip, (num_unit_shards, num_proj_shards)
        self._state_is_tuple, self._activation = state_is_tuple, activation
        self._norm = (norm_gain, norm_shift) if layer_norm else None

    def _product(self, x: Tensor, name: str, columns: int, shards: int) -> Tensor:
        each, extra = divmod(int(x.shape[1]), shards)
        shapes = [[each + (index < extra), columns] for index in range(shards)]
        parts = [tf.get_variable(f"{name}_{i}", shape, x.dtype, self._initializer) for i, shape in enumerate(shapes)]
        return tf.matmul(x, tf.concat(parts, 0))

    def call(self, inputs: Any, state: Any) -> tuple[Any, Any]:
        def normalized(x: Tensor, scope: str) -> Any:
            return _normalized(x, scope, *self._norm) if self._norm else x

        def gate(logits: Tensor, peephole: str, memory: Tensor) -> Tensor:
            if self._use_peepholes:
                logits += tf.get_variable(peephole, [units], logits.dtype) * memory
            return tf.sigmoid(logits)

        units = self._sizes.c
        memory, output = state if self._state_is_tuple else tf.split(state, list(self._sizes), 1)
        gates = self._product(tf.concat([inputs, output], 1), "W", 3 * units, self._shards[0])
        bias = tf.get_variable("B", [3 * units], gates.dtype, tf.zeros_initializer)
        parts = tf.split(gates if self._norm else gates + bias, 3, 1)
        candidate, forget, show = map(normalized, parts, ("transform", "forget", "output"))
        kept = gate(forget + self._forget_bias, "W_F_diag", memory)
        memory = normalized(kept * memory + (1 - kept) * self._activation(candidate), "state")
        output = gate(show, "W_O_diag", memory) * self._activation(memory)
        if self._num_proj:
            output = self._product(output, "W_P", self._num_proj, self._shards[1])
            output = output if self._proj_clip is None else tf.clip_by_value(output, -self._proj_clip, self._proj_clip)
        return output, LSTMStateTuple(memory, output) if self._state_is_tuple else tf.concat([memory, output], 1)


class NASCell(_Sized, LayerRNNCell):
    """The cell that neural architecture search found (Zoph and Le, 2017)."""

    def __init__(
        self, num_units: int, num_proj: int | None = None, use_bias: bool = False, reuse: Any = None, **kwargs: Any
    ) -> None:
        super().__init__(
            LSTMStateTuple(num_units, num_proj or num_units), num_proj or num_units, _reuse=reuse, **kwargs
        )
        self._num_units, self._num_proj, self._use_bias = num_units, num_proj, use_bias

    def call(self, inputs: Any, state: Any) -> tuple[Any, Any]:
        (memory, output), columns = state, 8 * self._num_units
        recurrent = tf.matmul(output, self._weight("recurrent_kernel", [self.output_size, columns]))
        fresh = tf.matmul(inputs, self._weight("kernel", [inputs.shape[1], columns]))
        if self._use_bias:
            recurrent += self._weight("bias", [columns], initializer=tf.zeros_initializer)
        sums, products = tf.split(fresh + recurrent, 8, 1), tf.split(fresh * recurrent, 8, 1)
        sigmoid, tanh, relu = tf.sigmoid, tf.tanh, tf.nn.relu
        written = tanh(sigmoid(sums[0]) * relu(sums[1]))
        memory = tanh(written + memory) * tanh(sigmoid(sums[2]) + relu(products[3]))
        shown = tanh(tanh(tanh(sums[4]) * sigmoid(sums[5])) + sigmoid(tanh(sums[6]) + sigmoid(sums[7])))
        output = tanh(memory * shown)
        if self._num_proj:
            output = tf.matmul(output, self._weight("projection_weights", [self._num_units, self._num_proj]))
        return output, LSTMStateTuple(memory, output)


class UGRNNCell(_Sized):
    """A plain cell with one gate, which decides how much of the state to update (Collins et al., 2017)."""

    def __init__(
        self,
        num_units: int,
        initializer: Any = None,
        forget_bias: float = 1.0,
        activation: Any = tf.tanh,
        reuse: Any = None,
    ) -> None:
        super().__init__(num_units, num_units, _reuse=reuse)
        self._initializer, self._forget_bias, self._activation = initializer, forget_bias, activation

    def call(self, inputs: Any, state: Any) -> tuple[Any, Any]:
        both = linear([inputs, state], 2 * self.output_size, kernel_initializer=self._initializer)
        gate, candidate = tf.split(both, 2, 1)
        kept = tf.sigmoid(gate + self._forget_bias)
        output = kept * state + (1 - kept) * self._activation(candidate)
        return output, output


class SRUCell(_Lazy, _Units):
    """The simple recurrent unit, whose gates see only the inputs (Lei et al., 2017)."""

    def call(self, inputs: Any, state: Any) -> tuple[Any, Any]:
        kernel = self._weight("kernel", [inputs.shape[1], 4 * self._num_units])
        biases = tf.split(self._weight("bias", [2 * self._num_units], initializer=tf.zeros_initializer), 2)
        candidate, forget, show, bypass = tf.split(tf.matmul(inputs, kernel), 4, 1)
        kept, shown = tf.sigmoid(forget + biases[0]), tf.sigmoid(show + biases[1])
        memory = kept * state + (1 - kept) * candidate
        return shown * self._activation(memory) + (1 - shown) * bypass, memory


class IndRNNCell(_Lazy, _Units):
    """A cell each of whose units sees only its own past (Li et al., 2018)."""

    def call(self, inputs: Any, state: Any) -> tuple[Any, Any]:
        kernel = self._weight("kernel_w", [inputs.shape[1], self._num_units])
        own = self._weight("kernel_u", [1, self._num_units], initializer=tf.random_uniform_initializer(-1, 1))
        bias = self._weight("bias", [self._num_units], initializer=tf.zeros_initializer)
        output = self._activation(tf.matmul(inputs, kernel) + own * state + bias)
        return output, output


class ConvLSTMCell(_Sized):
    """An LSTM whose products are convolutions (Shi et al., 2015). `input_shape` leaves out the batch."""

    def __init__(
        self,
        conv_ndims: int,
        input_shape: Sequence[int],
        output_channels: int,
        kernel_shape: Sequence[int],
        use_bias: bool = True,
        skip_connection: bool = False,
        forget_bias: float = 1.0,
        initializers: Any = None,
        name: str = "conv_lstm_cell",
    ) -> None:
        *sizes, channels = input_shape
        if len(sizes) != conv_ndims:
            raise ValueError(f"input_shape needs {conv_ndims} sizes and then the channels, but is {input_shape}")
        memory = tf.TensorShape([*sizes, output_channels])
        output = tf.TensorShape([*sizes, output_channels + channels * skip_connection])
        super().__init__(LSTMStateTuple(memory, output), output, name=name)
        self._kernel_shape, self._channels, self._use_bias = kernel_shape, output_channels, use_bias
        self._skip_connection, self._forget_bias = skip_connection, forget_bias

    def call(self, inputs: Any, state: Any) -> tuple[Any, Any]:
        memory, both = state[0], tf.concat([inputs, state[1]], -1)
        kernel = self._weight("kernel", [*self._kernel_shape, both.shape[-1], 4 * self._channels])
        gates = tf.nn.convolution(both, kernel, "SAME")
        if self._use_bias:
            gates += self._weight("biases", [4 * self._channels], initializer=tf.zeros_initializer)
        write, candidate, forget, show = tf.split(gates, 4, -1)
        memory = tf.sigmoid(forget + self._forget_bias) * memory + tf.sigmoid(write) * tf.tanh(candidate)
        output = tf.sigmoid(show) * tf.tanh(memory)
        output = tf.concat([output, inputs], -1) if self._skip_connection else output
        return output, LSTMStateTuple(memory, output)


class Conv1DLSTMCell(ConvLSTMCell):
    """A `ConvLSTMCell` for sequences."""

    def __init__(self, name: str = "conv_1d_lstm_cell", **kwargs: Any) -> None:
        super().__init__(1, name=name, **kwargs)


class Conv2DLSTMCell(ConvLSTMCell):
    """A `ConvLSTMCell` for images."""

    def __init__(self, name: str = "conv_2d_lstm_cell", **kwargs: Any) -> None:
        super().__init__(2, name=name, **kwargs)


class Conv3DLSTMCell(ConvLSTMCell):
    """A `ConvLSTMCell` for volumes."""

    def __init__(self, name: str = "conv_3d_lstm_cell", **kwargs: Any) -> None:
        super().__init__(3, name=name, **kwargs)
