"""Recurrent layers. Every cell runs as a scan, from which planning hoists the products with the inputs."""

from collections.abc import Callable
from typing import Any, NoReturn

from keras.src import tree

from .conversion import cast, convert_to_tensor, shape
from .ops import numpy as knp
from .ops.control_flow import dry_run, scan
from .tensor import Tensor


def rnn(
    step_function: Callable[..., Any],
    inputs: Any,
    initial_states: Any,
    go_backwards: bool = False,
    mask: Any = None,
    constants: Any = None,
    unroll: bool = False,
    input_length: int | None = None,
    time_major: bool = False,
    zero_output_for_mask: bool = False,
    return_all_outputs: bool = True,
) -> tuple[Any, Any, Any]:
    """The last output, all the outputs in the order computed, and the last states.

    A masked step keeps the states, and repeats the output before it or gives zeros. Before the first unmasked
    step, a cell whose output is its state gives the initial state, as on JAX; other cells and unrolled ones give zeros.
    """

    def swapped(x: Tensor) -> Tensor:
        return x if time_major else knp.swapaxes(x, 0, 1)

    def in_step_order(x: Any) -> Tensor:
        x = swapped(convert_to_tensor(x))
        return knp.flip(x, 0) if go_backwards else x

    def cell(x: Any, states: Any) -> tuple[Any, Any]:
        output, new_states = step_function(x, [*states, *(constants or ())])
        return output, tree.pack_sequence_as(states, tree.flatten(new_states))

    def step(carry: Any, given: Any) -> tuple[Any, Any]:
        (previous, states), (x, *kept) = carry, given
        output, new_states = cell(x, states)
        if kept:
            new_states = _select(kept[0], new_states, states)
            if zero_output_for_mask:
                output = _select(kept[0], output, tree.map_structure(lambda _: 0, output))
            else:
                output = new_states[0] if gives_its_state else _select(kept[0], output, previous)
        return (output if carries_output else None, new_states), output if return_all_outputs else None

    def rehearsal() -> tuple[Any, bool]:
        rows = tree.map_structure(lambda x: knp.zeros(shape(x)[1:], x.dtype), xs)
        output, new_states = cell(rows, states)
        return output, any(output is state for state in new_states[:1])

    xs = tree.map_structure(in_step_order, inputs)
    states = tree.map_structure(convert_to_tensor, list(initial_states))
    masks = [] if mask is None else [in_step_order(cast(tree.flatten(mask)[0], "bool"))]
    example, gives_its_state = dry_run(rehearsal)
    gives_its_state &= not (masks and (unroll or zero_output_for_mask))
    carries_output = not gives_its_state and not (return_all_outputs and (zero_output_for_mask or not masks))
    carry = tree.map_structure(knp.zeros_like, example) if carries_output else None, states
    (last, states), outputs = scan(step, carry, (xs, *masks), unroll=bool(unroll) or 1)
    if not carries_output:
        last = states[0] if gives_its_state else tree.map_structure(lambda y: y[-1], outputs)
    outputs = outputs if return_all_outputs else tree.map_structure(lambda y: y[None], last)
    return last, tree.map_structure(swapped, outputs), states


def _select(kept: Tensor, new: Any, old: Any) -> Any:
    return tree.map_structure(lambda x, y: knp.where(knp.expand_dims(kept, range(kept.ndim, x.ndim)), x, y), new, old)


def cudnn_ok(*args: Any, **kwargs: Any) -> bool:
    return False


def _no_fused_kernel(*args: Any, **kwargs: Any) -> NoReturn:
    """This error tells a layer to pass its cell to `rnn`."""
    raise NotImplementedError


lstm = gru = bidirectional_lstm = bidirectional_gru = _no_fused_kernel
