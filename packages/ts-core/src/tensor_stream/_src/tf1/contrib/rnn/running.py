"""More ways to run cells: in bidirectional layers, and under a function that decides each step."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import tensor_stream as tf

from ....graph.nesting import flatten, map_nested, pack_like
from ....graph.tensor import Tensor
from ....library.recurrent.base import RNNCell, check_cell
from ....ops.flow.loops import loop
from ...batches import size_along, stacked_steps, unless_finished
from ..framework.nest import assert_same_structure, map_structure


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

    def layer(fw: RNNCell, bw: RNNCell, x: Any, *starts: Any) -> tuple[Any, ...]:
        outputs, states = tf.nn.bidirectional_dynamic_rnn(
            fw, bw, x, sequence_length, *starts, dtype, time_major=time_major
        )
        return tf.concat(outputs, 2), *states

    return _stacked(layer, cells_fw, cells_bw, inputs, initial_states_fw, initial_states_bw, scope)


def stack_bidirectional_rnn(
    cells_fw: Sequence[RNNCell],
    cells_bw: Sequence[RNNCell],
    inputs: Any,
    initial_states_fw: Sequence[Any] | None = None,
    initial_states_bw: Sequence[Any] | None = None,
    dtype: Any = None,
    sequence_length: Any = None,
    scope: Any = None,
) -> tuple[Any, tuple[Any, ...], tuple[Any, ...]]:
    """`stack_bidirectional_dynamic_rnn`, unrolled over a list of steps."""
    layer = partial(tf.nn.static_bidirectional_rnn, dtype=dtype, sequence_length=sequence_length)
    return _stacked(layer, cells_fw, cells_bw, inputs, initial_states_fw, initial_states_bw, scope)


def _stacked(
    layer: Callable[..., Any], cells_fw: Any, cells_bw: Any, inputs: Any, states_fw: Any, states_bw: Any, scope: Any
) -> tuple[Any, tuple[Any, ...], tuple[Any, ...]]:
    starts = [states or [None] * len(cells_fw) for states in (states_fw, states_bw)]
    if not cells_fw or {len(each) for each in (cells_bw, *starts)} != {len(cells_fw)}:
        raise ValueError("the lists of cells and of initial states must have one length, which is not zero")
    last = []
    with tf.variable_scope(scope or "stack_bidirectional_rnn"):
        for index, (fw, bw, start_fw, start_bw) in enumerate(zip(cells_fw, cells_bw, *starts)):
            with tf.variable_scope(f"cell_{index}"):
                inputs, *states = layer(fw, bw, inputs, start_fw, start_bw)
            last.append(states)
    states_fw, states_bw = zip(*last)
    return inputs, states_fw, states_bw


def raw_rnn(
    cell: RNNCell,
    loop_fn: Callable[..., Any],
    parallel_iterations: int | None = None,
    swap_memory: bool = False,
    scope: Any = None,
) -> tuple[Any, Any, Any]:
    """A TensorArray of what was emitted, the last state, and the last `loop_state`.

    `loop_fn(time, cell_output, cell_state, loop_state)` gives `(finished, next_input, next_state, emit, loop_state)`.
    It is first called at time 0 with three Nones. An example that has finished emits zeros and keeps its state.
    """
    check_cell(cell)
    if not callable(loop_fn):
        raise TypeError(f"loop_fn must be a function, but is {loop_fn!r}")
    with tf.variable_scope(scope or "rnn"):
        finished, inputs, state, _, own = loop_fn(tf.constant(0), None, None, None)
        if state is None:
            inputs = map_nested(tf.convert_to_tensor, inputs)
            state = cell.zero_state(size_along(flatten(inputs)[0], 0), flatten(inputs)[0].dtype)
        first = (0, finished, inputs, state, () if own is None else own)
        emitted: Any = None  # only its nesting is used outside the loop

        def body(*variables: Tensor) -> tuple[list[Any], list[Any]]:
            nonlocal emitted
            time, finished, inputs, state, carried = pack_like(first, variables)
            output, stepped = cell(inputs, state)
            ended, following, stepped, emitted, new = loop_fn(
                time + 1, output, stepped, None if own is None else carried
            )
            assert_same_structure(inputs, following, check_types=False)
            state = map_structure(partial(unless_finished, finished), stepped, state, check_types=False)
            rows = [unless_finished(finished, x, tf.zeros_like(x)) for x in map(tf.convert_to_tensor, flatten(emitted))]
            carried = carried if new is None or own is None else new
            return flatten((time + 1, finished | ended, following, state, carried)), rows

        last, collected = loop(lambda _, finished, *__: ~tf.reduce_all(finished), body, flatten(first))
        steps, finished, _, state, carried = pack_like(first, last)
        stacks = (stacked_steps(each, steps, finished) for each in collected)
        arrays = [tf.TensorArray(x.dtype, steps, dynamic_size=True).unstack(x) for x in stacks]
        return pack_like(emitted, arrays), state, None if own is None else carried
