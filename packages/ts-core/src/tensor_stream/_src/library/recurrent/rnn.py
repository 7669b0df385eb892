"""Running a cell over a sequence: unrolled, or in a loop."""

from typing import Any

from ...graph import dtypes
from ...graph.nesting import flatten, map_nested, pack_like
from ...graph.tensor import Tensor
from ...ops.array.concatenation import concat
from ...ops.array.gathering import dense_gather
from ...ops.array.padding import pad
from ...ops.basic.arithmetic import maximum, minimum
from ...ops.basic.casts import cast
from ...ops.basic.filling import zeros_like
from ...ops.basic.logic import select
from ...ops.basic.reductions import reduce_max
from ...ops.basic.shapes import reshape, shape, transpose
from ...ops.basic.sources import constant, convert_to_tensor
from ...ops.flow.loops import loop
from ...variable_scopes import variable_scope
from .base import RNNCell, check_cell, zip_nested


def static_rnn(
    cell: RNNCell,
    inputs: Any,
    initial_state: Any = None,
    dtype: Any = None,
    sequence_length: Any = None,
    scope: Any = None,
) -> tuple[list[Any], Any]:
    """A list of outputs and the last state, from a list of inputs [batch, depth]. The graph has a copy of each step.

    Past an example's `sequence_length`, its outputs are zeros and its state stays as it was.
    """
    check_steps(inputs)
    with variable_scope(scope or "rnn", values=flatten(inputs)) as opened:
        steps = map_nested(convert_to_tensor, inputs)
        batch = _size(flatten(steps)[0], 0)
        state, lengths, outputs = _first_state(cell, initial_state, dtype, batch), _lengths(sequence_length, batch), []
        longest = None if lengths is None else reduce_max(lengths)
        for time, step in enumerate(steps):
            if longest is None:
                output, state = cell(step, state)
            else:
                output, state = _advance_if(time < longest, cell, step, state, time, lengths)
            outputs.append(output)
            opened.reuse_variables()
        return outputs, state


def check_steps(inputs: Any) -> None:
    if not isinstance(inputs, list | tuple):
        raise TypeError(f"expected a list with the inputs of each step, as tf.unstack gives, but got {inputs!r}")
    if not inputs:
        raise ValueError("the list of inputs is empty")


def dynamic_rnn(
    cell: RNNCell,
    inputs: Any,
    sequence_length: Any = None,
    initial_state: Any = None,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    swap_memory: bool = False,
    time_major: bool = False,
    scope: Any = None,
) -> tuple[Any, Any]:
    """The outputs and the last state, from inputs [batch, time, depth], or [time, batch, depth] if `time_major`.

    The batch and the time may be unknown. Past an example's `sequence_length`, its outputs are zeros and its state
    stays as it was. The steps past the longest sequence are not run.
    """
    with variable_scope(scope or "rnn", values=flatten(inputs)):
        inputs = map_nested(_as_sequence, inputs)
        inputs = inputs if time_major else map_nested(_swap_batch_and_time, inputs)
        first = flatten(inputs)[0]
        duration, batch = _size(first, 0), _size(first, 1)
        state, lengths = _first_state(cell, initial_state, dtype, batch), _lengths(sequence_length, batch)
        least = 1 if first.graph._eager else 0  # eagerly, only a step can tell what the outputs are
        limit = duration if lengths is None else minimum(maximum(reduce_max(lengths), least), duration)
        output: Any = None  # only its nesting is used outside the loop

        def body(time: Tensor, *parts: Tensor) -> tuple[list[Tensor], list[Tensor]]:
            nonlocal output
            step = map_nested(lambda sequence: dense_gather(sequence, time), inputs)
            output, new_state = _advance(cell, step, pack_like(state, parts), time, lengths)
            return [time + 1, *flatten(zip_nested(_shaped_like, parts, new_state))], flatten(output)

        (_, *last), outputs = loop(lambda time, *_: time < limit, body, [constant(0), *flatten(state)])
        outputs = [_with_time_and_batch_of(first, each, None if lengths is None else limit) for each in outputs]
        outputs = outputs if time_major else list(map(_swap_batch_and_time, outputs))
        return pack_like(output, outputs), pack_like(state, last)


def _as_sequence(value: Any) -> Tensor:
    sequence = convert_to_tensor(value)
    if (sequence.shape.ndims or 0) < 3 or not sequence.shape[2:].is_fully_defined():
        raise ValueError(f"expected axes for the batch and the time, and then known sizes, but got {sequence.shape}")
    return sequence


def _swap_batch_and_time(x: Tensor) -> Tensor:
    return transpose(x, [1, 0, *range(2, len(x.shape))])


def _with_time_and_batch_of(inputs: Tensor, outputs: Tensor, steps: Any) -> Tensor:
    """The outputs of so many steps, or of all if None, padded with zeros to the length of the inputs."""
    duration, batch = shape(inputs)[0], shape(inputs)[1]
    # A loop that never runs cannot tell the size of its batch.
    result = reshape(outputs, concat([[duration if steps is None else steps, batch], shape(outputs)[2:]], 0))
    if steps is not None:
        result = pad(result, [[0, duration - steps], *[[0, 0]] * (len(outputs.shape) - 1)])
    result.set_shape(inputs.shape[:1].concatenate(outputs.shape[1:]))
    result.set_shape(inputs.shape[:2].concatenate(outputs.shape[2:]))
    return result


def _shaped_like(old: Tensor, new: Tensor) -> Tensor:
    new.set_shape(old.shape)
    return new


def _size(x: Tensor, axis: int) -> int | Tensor:
    return x.shape[axis].value or shape(x)[axis]


def _first_state(cell: RNNCell, given: Any, dtype: Any, batch: int | Tensor) -> Any:
    check_cell(cell)
    if given is not None:
        return map_nested(convert_to_tensor, given)
    if dtype is None:
        raise ValueError("a recurrent network needs an initial_state, or a dtype for a state of zeros")
    return cell.zero_state(batch, dtype)


def _lengths(sequence_length: Any, batch: int | Tensor) -> Tensor | None:
    if sequence_length is None:
        return None
    lengths = cast(sequence_length, dtypes.int32)
    if lengths.shape.ndims not in (None, 1):
        raise ValueError(f"sequence_length must have one length for each example, but has shape {lengths.shape}")
    return reshape(lengths, [batch])


def _advance(cell: RNNCell, inputs: Any, state: Any, time: Any, lengths: Tensor | None) -> tuple[Any, Any]:
    """One time step. Sequences that have ended keep their state."""
    output, new_state = cell(inputs, state)
    if lengths is None:
        return output, new_state
    is_running = time < lengths

    def latest(old: Any, new: Tensor) -> Tensor:
        if new.shape.ndims == 0:  # such as a counter, which belongs to no example
            return new
        return _shaped_like(new, select(reshape(is_running, [-1] + [1] * (len(new.shape) - 1)), new, old))

    return map_nested(lambda new: latest(0, new), output), zip_nested(latest, state, new_state)


def _advance_if(
    is_needed: Tensor, cell: RNNCell, inputs: Any, state: Any, time: int, lengths: Tensor | None
) -> tuple[Any, Any]:
    """An unrolled step that has no effect unless some example needs it.

    The cell is then given zeros, as a NaN in the padding would reach its weights' gradients. That is faster than a
    conditional at each step.
    """
    inputs = map_nested(lambda x: select(is_needed, x, zeros_like(x)), inputs)
    output, stepped = _advance(cell, inputs, state, time, lengths)
    return output, zip_nested(lambda old, new: select(is_needed, new, old) if new.shape == () else new, state, stepped)
