"""The cells that TensorFlow has single kernels for. Here they are the usual ones, under these names."""

from typing import Any

import tensor_stream as tf

from ....graph.tensor import Tensor
from ....library.layers.base import Layer
from ....library.recurrent.base import LSTMStateTuple, RNNCell
from ....library.recurrent.cells import GRUCell, LSTMCell


class LSTMBlockCell(LSTMCell):
    """An `LSTMCell`, with its variables. A negative `cell_clip` means none. The gradient ignores the clip."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        cell_clip: float | None = None,
        use_peephole: bool = False,
        dtype: Any = None,
        reuse: Any = None,
        name: str = "lstm_cell",
    ) -> None:
        limit = cell_clip if cell_clip and cell_clip > 0 else None
        super().__init__(num_units, use_peephole, limit, forget_bias=forget_bias, reuse=reuse, name=name, dtype=dtype)

    def _limited(self, memory: Tensor) -> Tensor:
        if self._cell_clip is None:
            return memory
        return tf.stop_gradient(super()._limited(memory)) + (memory - tf.stop_gradient(memory))


class GRUBlockCellV2(GRUCell):
    """A `GRUCell`, with its variables."""

    def __init__(
        self, num_units: int | None = None, cell_size: int | None = None, reuse: Any = None, name: str = "gru_cell"
    ) -> None:
        if (num_units is None) == (cell_size is None):
            raise ValueError("give num_units, or its older name cell_size, but not both")
        super().__init__(num_units or cell_size or 0, reuse=reuse, name=name)


class GRUBlockCell(GRUBlockCellV2):
    """A `GRUCell` whose variables are "w_ru", "b_ru", "w_c" and "b_c"."""

    def add_weight(self, name: str, *args: Any, **kwargs: Any) -> Any:
        names = {"gates/kernel": "w_ru", "gates/bias": "b_ru", "candidate/kernel": "w_c", "candidate/bias": "b_c"}
        return super().add_weight(names[name], *args, **kwargs)


class FusedRNNCell:
    """`cell(inputs, initial_state, dtype, sequence_length, scope)` gives `(outputs, last_state)`.

    The inputs and the outputs are whole sequences: tensors [time, batch, depth], or lists of steps.
    """


def _over_sequence(cell: RNNCell, inputs: Any, state: Any, dtype: Any, lengths: Any, scope: Any) -> tuple[Any, Any]:
    is_list = isinstance(inputs, list | tuple)
    sequence = tf.stack(inputs) if is_list else tf.convert_to_tensor(inputs)
    dtype = dtype or sequence.dtype
    outputs, state = tf.nn.dynamic_rnn(cell, sequence, lengths, state, dtype, time_major=True, scope=scope)
    return tf.unstack(outputs) if is_list else outputs, state


class FusedRNNCellAdaptor(FusedRNNCell):
    """Any cell, as a `FusedRNNCell`."""

    def __init__(self, cell: RNNCell, use_dynamic_rnn: bool = False) -> None:
        self._cell = cell

    def __call__(
        self, inputs: Any, initial_state: Any = None, dtype: Any = None, sequence_length: Any = None, scope: Any = None
    ) -> tuple[Any, Any]:
        return _over_sequence(self._cell, inputs, initial_state, dtype, sequence_length, scope)


class TimeReversedFusedRNN(FusedRNNCell):
    """A `FusedRNNCell` that runs from the end of each sequence to its start."""

    def __init__(self, cell: Any) -> None:
        self._cell = cell

    def __call__(
        self, inputs: Any, initial_state: Any = None, dtype: Any = None, sequence_length: Any = None, scope: Any = None
    ) -> tuple[Any, Any]:
        def backwards(steps: Any) -> Any:
            if isinstance(steps, list | tuple):
                return tf.unstack(backwards(tf.stack(steps)))
            if sequence_length is None:
                return tf.reverse(steps, [0])
            return tf.reverse_sequence(steps, sequence_length, seq_axis=0, batch_axis=1)

        options = {"initial_state": initial_state, "dtype": dtype, "sequence_length": sequence_length, "scope": scope}
        outputs, state = self._cell(backwards(inputs), **options)
        return backwards(outputs), state


class LSTMBlockFusedCell(Layer, FusedRNNCell):
    """An `LSTMBlockCell` over whole sequences."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        cell_clip: float | None = None,
        use_peephole: bool = False,
        reuse: Any = None,
        dtype: Any = None,
        name: str = "lstm_fused_cell",
    ) -> None:
        super().__init__(name=name, dtype=dtype, _reuse=reuse)
        self.num_units, self._cell = num_units, LSTMBlockCell(num_units, forget_bias, cell_clip, use_peephole, dtype)

    def call(
        self, inputs: Any, initial_state: Any = None, dtype: Any = None, sequence_length: Any = None
    ) -> tuple[Any, Any]:
        scope = tf.get_variable_scope()
        self._cell._own_scope(scope)
        state = None if initial_state is None else LSTMStateTuple(*initial_state)
        return _over_sequence(self._cell, inputs, state, dtype, sequence_length, scope)
