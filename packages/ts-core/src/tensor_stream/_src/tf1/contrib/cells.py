"""The recurrent parts that only `tf.contrib.rnn` has."""

from collections.abc import Sequence
from typing import Any

from ...graph.tensor import Tensor
from ...library.layers.core import Dense
from ...library.recurrent import bidirectional_dynamic_rnn
from ...library.recurrent.base import RNNCell, check_cell
from ...ops.array.concatenation import concat
from ...variable_scopes import get_variable_scope, variable_scope


class OutputProjectionWrapper(RNNCell):
    """Passes a cell's output through a dense layer of `output_size` units."""

    def __init__(self, cell: RNNCell, output_size: int, activation: Any = None, reuse: Any = None) -> None:
        super().__init__(_reuse=reuse)
        self._cell, self._units, self._activation = check_cell(cell), output_size, activation
        self._projection: Dense | None = None

    @property
    def state_size(self) -> Any:
        return self._cell.state_size

    @property
    def output_size(self) -> Any:
        return self._units

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        return self._cell.zero_state(batch_size, dtype)

    def call(self, inputs: Any, state: Any) -> tuple[Tensor, Any]:
        output, state = self._cell(inputs, state)
        self._projection = self._projection or Dense(self._units, self._activation, _scope=get_variable_scope())
        return self._projection(output), state


def stack_bidirectional_dynamic_rnn(
    cells_fw: Sequence[RNNCell],
    cells_bw: Sequence[RNNCell],
    inputs: Any,
    initial_states_fw: Sequence[Any] | None = None,
    initial_states_bw: Sequence[Any] | None = None,
    dtype: Any = None,
    sequence_length: Any = None,
    parallel_iterations: int | None = None,
    time_major: bool = False,
    scope: Any = None,
    swap_memory: bool = False,
) -> tuple[Tensor, tuple[Any, ...], tuple[Any, ...]]:
    """Layers that each take both outputs of the one before, side by side. Also each direction's last states."""
    starts = [states or [None] * len(cells_fw) for states in (initial_states_fw, initial_states_bw)]
    if not cells_fw or {len(each) for each in (cells_bw, *starts)} != {len(cells_fw)}:
        raise ValueError("the lists of cells and of initial states must have one length, which is not zero")
    last = []
    with variable_scope(scope or "stack_bidirectional_rnn"):
        for index, (fw, bw, start_fw, start_bw) in enumerate(zip(cells_fw, cells_bw, *starts)):
            with variable_scope(f"cell_{index}"):
                outputs, states = bidirectional_dynamic_rnn(
                    fw, bw, inputs, sequence_length, start_fw, start_bw, dtype, time_major=time_major
                )
                inputs = concat(outputs, 2)
            last.append(states)
    states_fw, states_bw = zip(*last)
    return inputs, states_fw, states_bw
