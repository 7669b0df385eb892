"""The losses of sequences that are lists of steps."""

from collections.abc import Callable, Sequence
from typing import Any

from ....graph.scopes import name_scope
from ....graph.tensor import Tensor
from ....ops.basic.arithmetic import add_n
from ....ops.basic.reductions import reduce_mean, reduce_sum
from ....ops.basic.shapes import reshape
from ....ops.math.nonfinite import div_no_nan
from ....ops.nn.cross_entropy import sparse_softmax_cross_entropy_with_logits
from ....variable_scopes import get_variable_scope, variable_scope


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


def model_with_buckets(
    encoder_inputs: Sequence[Any],
    decoder_inputs: Sequence[Any],
    targets: Sequence[Any],
    weights: Sequence[Any],
    buckets: Sequence[tuple[int, int]],
    seq2seq: Callable[[Any, Any], Any],
    softmax_loss_function: Callable[..., Tensor] | None = None,
    per_example_loss: bool = False,
    name: str | None = None,
) -> tuple[list[Any], list[Tensor]]:
    """The outputs and the loss of `seq2seq(inputs, decoder_inputs)` at each pair of lengths, with shared variables."""
    if len(encoder_inputs) < buckets[-1][0] or min(len(targets), len(weights)) < buckets[-1][1]:
        raise ValueError(f"the inputs, targets and weights must be as long as the last bucket, {buckets[-1]}")
    loss = sequence_loss_by_example if per_example_loss else sequence_loss
    outputs: list[Any] = []
    losses = []
    with name_scope(name, "model_with_buckets", encoder_inputs):
        for read, written in buckets:
            with variable_scope(get_variable_scope(), reuse=bool(outputs)):
                outputs.append(seq2seq(encoder_inputs[:read], decoder_inputs[:written])[0])
                given = outputs[-1], targets[:written], weights[:written]
                losses.append(loss(*given, softmax_loss_function=softmax_loss_function))
    return outputs, losses
