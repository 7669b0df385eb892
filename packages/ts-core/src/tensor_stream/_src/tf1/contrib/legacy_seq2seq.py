"""Sequence models whose steps are the items of lists."""

from collections.abc import Callable, Sequence
from typing import Any

from ...graph.scopes import name_scope
from ...graph.tensor import Tensor
from ...library.recurrent.base import RNNCell
from ...namespaces import on_first_use
from ...ops.basic.arithmetic import add_n
from ...ops.basic.reductions import reduce_mean, reduce_sum
from ...ops.basic.shapes import reshape
from ...ops.math.nonfinite import div_no_nan
from ...ops.nn.cross_entropy import sparse_softmax_cross_entropy_with_logits
from ...variable_scopes import variable_scope

__getattr__ = on_first_use(__name__)


def rnn_decoder(
    decoder_inputs: Sequence[Any],
    initial_state: Any,
    cell: RNNCell,
    loop_function: Callable[[Tensor, int], Any] | None = None,
    scope: Any = None,
) -> tuple[list[Tensor], Any]:
    """Like `static_rnn`, but `loop_function(previous_output, step)` can replace each input after the first."""
    outputs: list[Tensor] = []
    state = initial_state
    with variable_scope(scope or "rnn_decoder") as opened:
        for step, inputs in enumerate(decoder_inputs):
            if outputs and loop_function:
                with variable_scope("loop_function", reuse=True):
                    inputs = loop_function(outputs[-1], step)
            output, state = cell(inputs, state)
            outputs.append(output)
            opened.reuse_variables()
    return outputs, state


def sequence_loss_by_example(
    logits: Sequence[Any],
    targets: Sequence[Any],
    weights: Sequence[Any],
    average_across_timesteps: bool = True,
    softmax_loss_function: Callable[..., Tensor] | None = None,
    name: str | None = None,
) -> Tensor:
    """Each example's weighted cross-entropy, added up over the steps, and by default divided by its total weight."""
    if not len(logits) == len(targets) == len(weights):
        raise ValueError(
            f"there are {len(logits)} steps of logits, {len(targets)} of targets and {len(weights)} of weights"
        )
    function = softmax_loss_function or _cross_entropy
    with name_scope(name, "sequence_loss_by_example", logits):
        total = add_n([function(labels=y, logits=x) * weight for x, y, weight in zip(logits, targets, weights)])
        return div_no_nan(total, add_n(weights)) if average_across_timesteps else total


def _cross_entropy(labels: Any, logits: Any) -> Tensor:
    return sparse_softmax_cross_entropy_with_logits(labels=reshape(labels, [-1]), logits=logits)


def sequence_loss(
    logits: Sequence[Any],
    targets: Sequence[Any],
    weights: Sequence[Any],
    average_across_timesteps: bool = True,
    average_across_batch: bool = True,
    softmax_loss_function: Callable[..., Tensor] | None = None,
    name: str | None = None,
) -> Tensor:
    """The mean or the sum of `sequence_loss_by_example`."""
    losses = sequence_loss_by_example(logits, targets, weights, average_across_timesteps, softmax_loss_function, name)
    return reduce_mean(losses) if average_across_batch else reduce_sum(losses)


__all__ = ["rnn_decoder", "sequence_loss", "sequence_loss_by_example"]
