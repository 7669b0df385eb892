"""The basic RNN, GRU and LSTM cells."""

from typing import Any

from ...graph.shapes import TensorShape
from ...graph.tensor import Tensor
from ...initializers import ones_initializer, zeros_initializer
from ...ops.array.concatenation import concat
from ...ops.array.splitting import split
from ...ops.linalg.matmul import matmul
from ...ops.math.clipping import clip_by_value
from ...ops.math.sigmoids import sigmoid, tanh
from ...ops.nn.relu import bias_add
from ...ops.state.variables import Variable
from ...variable_scopes.partitions import fixed_size_partitioner
from ..layers.arguments import as_activation, known_size
from ..layers.base import Layer
from .base import LSTMStateTuple, RNNCell


class _Units(RNNCell):
    def __init__(
        self,
        num_units: int,
        activation: Any = None,
        reuse: Any = None,
        name: str | None = None,
        dtype: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(name=name, dtype=dtype, _reuse=reuse, **kwargs)
        self._num_units, self._activation = num_units, as_activation(activation or tanh)

    @property
    def state_size(self) -> Any:
        return self._num_units

    @property
    def output_size(self) -> Any:
        return self._num_units

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:  # type: ignore[override]
        """Unlike other cells, these take a name that is unique in the current scope."""
        return Layer.__call__(self, inputs, state, scope=scope)

    def _add_affine(
        self,
        prefix: str,
        input_shape: Any,
        blocks: int,
        kernel: Any = None,
        bias: Any = zeros_initializer,
        parts: Any = None,
    ) -> tuple[Variable, Variable]:
        """A kernel and a bias that take the inputs and the last output to `blocks` numbers for each unit."""
        rows = known_size(TensorShape(input_shape), -1, self.name) + self.output_size
        columns = blocks * self._num_units
        return (
            self.add_weight(f"{prefix}kernel", [rows, columns], initializer=kernel, partitioner=parts),
            self.add_weight(f"{prefix}bias", [columns], initializer=bias),
        )


def _affine(inputs: Tensor, recurrent: Tensor, kernel: Variable, bias: Variable) -> Tensor:
    return bias_add(matmul(concat([inputs, recurrent], 1), kernel), bias)


class BasicRNNCell(_Units):
    """Its output and its state are both `activation([inputs, state] @ kernel + bias)`. The default is tanh."""

    def build(self, input_shape: Any) -> None:
        self._kernel, self._bias = self._add_affine("", input_shape, 1)
        self.built = True

    def call(self, inputs: Any, state: Any) -> tuple[Tensor, Tensor]:
        output = self._activation(_affine(inputs, state, self._kernel, self._bias))
        return output, output


class GRUCell(_Units):
    """A gated recurrent unit (Cho et al., 2014). The gates' biases start at 1."""

    def __init__(
        self,
        num_units: int,
        activation: Any = None,
        reuse: Any = None,
        kernel_initializer: Any = None,
        bias_initializer: Any = None,
        name: str | None = None,
        dtype: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(num_units, activation, reuse, name, dtype, **kwargs)
        self._kernel_initializer, self._bias_initializer = kernel_initializer, bias_initializer

    def build(self, input_shape: Any) -> None:
        kernel, bias = self._kernel_initializer, self._bias_initializer
        self._gates = self._add_affine("gates/", input_shape, 2, kernel, bias or ones_initializer)
        self._candidate = self._add_affine("candidate/", input_shape, 1, kernel, bias or zeros_initializer)
        self.built = True

    def call(self, inputs: Any, state: Any) -> tuple[Tensor, Tensor]:
        reset, keep = split(sigmoid(_affine(inputs, state, *self._gates)), 2, axis=1)
        candidate = self._activation(_affine(inputs, reset * state, *self._candidate))
        output = keep * state + (1 - keep) * candidate
        return output, output


class LSTMCell(_Units):
    """Long short-term memory, optionally with peepholes, clipping and a projection (Sak et al., 2014).

    Its state is an LSTMStateTuple, or unless `state_is_tuple`, the two parts side by side.
    """

    def __init__(
        self,
        num_units: int,
        use_peepholes: bool = False,
        cell_clip: float | None = None,
        initializer: Any = None,
        num_proj: int | None = None,
        proj_clip: float | None = None,
        num_unit_shards: int | None = None,
        num_proj_shards: int | None = None,
        forget_bias: float = 1.0,
        state_is_tuple: bool = True,
        activation: Any = None,
        reuse: Any = None,
        name: str | None = None,
        dtype: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(num_units, activation, reuse, name, dtype, **kwargs)
        self._partitioners = [count and fixed_size_partitioner(count) for count in (num_unit_shards, num_proj_shards)]
        self._use_peepholes, self._initializer, self._forget_bias = use_peepholes, initializer, forget_bias
        self._cell_clip, self._num_proj, self._proj_clip = cell_clip, num_proj, proj_clip
        self._state_is_tuple = state_is_tuple

    @property
    def state_size(self) -> Any:
        sizes = LSTMStateTuple(self._num_units, self.output_size)
        return sizes if self._state_is_tuple else sum(sizes)

    @property
    def output_size(self) -> Any:
        return self._num_proj or self._num_units

    def build(self, input_shape: Any) -> None:
        units, initializer = self._num_units, self._initializer
        self._kernel, self._bias = self._add_affine("", input_shape, 4, initializer, parts=self._partitioners[0])
        gates = "fio" if self._use_peepholes else ""
        self._peepholes = {gate: self.add_weight(f"w_{gate}_diag", [units], initializer=initializer) for gate in gates}
        if self._num_proj:
            self._projection = self.add_weight(
                "projection/kernel", [units, self._num_proj], initializer=initializer, partitioner=self._partitioners[1]
            )
        self.built = True

    def call(self, inputs: Any, state: Any) -> tuple[Tensor, Any]:
        memory, output = state if self._state_is_tuple else split(state, [self._num_units, self.output_size], axis=1)
        write, candidate, forget, show = split(_affine(inputs, output, self._kernel, self._bias), 4, axis=1)
        kept = self._gate("f", forget + self._forget_bias, memory) * memory
        memory = self._limited(kept + self._gate("i", write, memory) * self._activation(candidate))
        output = self._gate("o", show, memory) * self._activation(memory)
        if self._num_proj:
            output = _clipped(matmul(output, self._projection), self._proj_clip)
        return output, LSTMStateTuple(memory, output) if self._state_is_tuple else concat([memory, output], 1)

    def _limited(self, memory: Tensor) -> Tensor:
        return _clipped(memory, self._cell_clip)

    def _gate(self, which: str, logits: Tensor, memory: Tensor) -> Tensor:
        return sigmoid(logits + self._peepholes[which] * memory if self._use_peepholes else logits)


def _clipped(x: Tensor, limit: float | None) -> Tensor:
    return x if limit is None else clip_by_value(x, -limit, limit)


class BasicLSTMCell(LSTMCell):
    """An LSTMCell with no peepholes, clipping or projection. `forget_bias` is added to the forget gate."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        state_is_tuple: bool = True,
        activation: Any = None,
        reuse: Any = None,
        name: str | None = None,
        dtype: Any = None,
        **kwargs: Any,
    ) -> None:
        kwargs |= {"activation": activation, "reuse": reuse, "name": name, "dtype": dtype}
        super().__init__(num_units, forget_bias=forget_bias, state_is_tuple=state_is_tuple, **kwargs)
