"""Running one cell forwards over a sequence, and another backwards."""

from typing import Any

from ...graph.nesting import flatten, map_nested, pack_like
from ...ops.array.concatenation import concat, stack, unstack
from ...ops.array.reversing import reverse, reverse_sequence
from ...variable_scopes import variable_scope
from .base import RNNCell, zip_nested
from .rnn import check_steps, dynamic_rnn, static_rnn


def bidirectional_dynamic_rnn(
    cell_fw: RNNCell,
    cell_bw: RNNCell,
    inputs: Any,
    sequence_length: Any = None,
    initial_state_fw: Any = None,
    initial_state_bw: Any = None,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    swap_memory: bool = False,
    time_major: bool = False,
    scope: Any = None,
) -> tuple[tuple[Any, Any], tuple[Any, Any]]:
    """A pair of outputs and a pair of last states, as from `dynamic_rnn`. Each example goes back from its own end."""
    time, batch = (0, 1) if time_major else (1, 0)

    def backwards(x: Any) -> Any:
        return reverse(x, [time]) if sequence_length is None else reverse_sequence(x, sequence_length, time, batch)

    def run(name: str, cell: RNNCell, sequences: Any, state: Any) -> tuple[Any, Any]:
        with variable_scope(name) as opened:
            return dynamic_rnn(cell, sequences, sequence_length, state, dtype, time_major=time_major, scope=opened)

    with variable_scope(scope or "bidirectional_rnn", values=flatten(inputs)):
        output_fw, state_fw = run("fw", cell_fw, inputs, initial_state_fw)
        output_bw, state_bw = run("bw", cell_bw, map_nested(backwards, inputs), initial_state_bw)
    return (output_fw, map_nested(backwards, output_bw)), (state_fw, state_bw)


def static_bidirectional_rnn(
    cell_fw: RNNCell,
    cell_bw: RNNCell,
    inputs: Any,
    initial_state_fw: Any = None,
    initial_state_bw: Any = None,
    dtype: Any = None,
    sequence_length: Any = None,
    scope: Any = None,
) -> tuple[list[Any], Any, Any]:
    """A list with both cells' outputs side by side for each step, and their two last states, as from `static_rnn`."""
    check_steps(inputs)

    def backwards(steps: Any) -> list[Any]:
        if sequence_length is None:
            return list(reversed(steps))
        parts = [unstack(reverse_sequence(stack(part), sequence_length, 0, 1)) for part in zip(*map(flatten, steps))]
        return [pack_like(step, leaves) for step, leaves in zip(steps, zip(*parts))]

    def run(name: str, cell: RNNCell, steps: Any, state: Any) -> tuple[list[Any], Any]:
        with variable_scope(name) as opened:
            return static_rnn(cell, steps, state, dtype, sequence_length, opened)

    with variable_scope(scope or "bidirectional_rnn", values=flatten(inputs)):
        outputs_fw, state_fw = run("fw", cell_fw, inputs, initial_state_fw)
        outputs_bw, state_bw = run("bw", cell_bw, backwards(inputs), initial_state_bw)
    return zip_nested(lambda *pair: concat(pair, -1), outputs_fw, backwards(outputs_bw)), state_fw, state_bw
