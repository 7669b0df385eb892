"""Recurrent layers. Every cell runs as a scan, from which planning hoists the products with the inputs."""

from collections.abc import Callable
from typing import Any, NoReturn

from keras.src import tree

from .conversion import cast, convert_to_tensor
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

    A masked step keeps the states, and repeats the output before it or gives zeros.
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
            previous = tree.map_structure(knp.zeros_like, output) if zero_output_for_mask else previous
            output = tree.map_structure(lambda *pair: _select(kept[0], *pair), output, previous)
            new_states = tree.map_structure(lambda *pair: _select(kept[0], *pair), new_states, states)
        return (output, new_states), output if return_all_outputs else None

    xs = tree.map_structure(in_step_order, inputs)
    states = tree.map_structure(convert_to_tensor, list(initial_states))
    masks = [] if mask is None else [in_step_order(cast(tree.flatten(mask)[0], "bool"))]
    example, _ = dry_run(lambda: cell(tree.map_structure(lambda x: knp.zeros_like(knp.sum(x, 0), x.dtype), xs), states))
    carry = tree.map_structure(knp.zeros_like, example), states
    (last, states), outputs = scan(step, carry, (xs, *masks), unroll=bool(unroll) or 1)
    outputs = outputs if return_all_outputs else tree.map_structure(lambda y: y[None], last)
    return last, tree.map_structure(swapped, outputs), states


def _select(kept: Tensor, new: Tensor, old: Tensor) -> Any:
    return knp.where(knp.expand_dims(kept, list(range(kept.ndim, new.ndim))), new, old)


def cudnn_ok(*args: Any, **kwargs: Any) -> bool:
    return False


def _no_fused_kernel(*args: Any, **kwargs: Any) -> NoReturn:
    """This error tells a layer to pass its cell to `rnn`."""
    raise NotImplementedError


lstm = gru = bidirectional_lstm = bidirectional_gru = _no_fused_kernel
