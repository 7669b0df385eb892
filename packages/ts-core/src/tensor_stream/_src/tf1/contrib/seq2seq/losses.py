"""The loss of a sequence model."""

from collections.abc import Callable
from typing import Any

from ....graph.scopes import name_scope
from ....graph.tensor import Tensor
from ....ops.basic.reductions import reduce_sum
from ....ops.basic.shapes import reshape, shape
from ....ops.basic.sources import as_operands, convert_to_tensor
from ....ops.math.nonfinite import div_no_nan
from ....ops.nn.cross_entropy import sparse_softmax_cross_entropy_with_logits


def sequence_loss(
    logits: Any,
    targets: Any,
    weights: Any,
    average_across_timesteps: bool = True,
    average_across_batch: bool = True,
    softmax_loss_function: Callable[..., Tensor] | None = None,
    name: str | None = None,
) -> Tensor:
    """The cross-entropy of logits [batch, time, classes], times weights [batch, time], and averaged by those."""
    with name_scope(name, "sequence_loss", [logits, targets, weights]):
        (logits, weights), targets = as_operands(logits, weights), convert_to_tensor(targets)
        for tensor, rank in ((logits, 3), (targets, 2), (weights, 2)):
            tensor.shape.with_rank(rank)
        function = softmax_loss_function or sparse_softmax_cross_entropy_with_logits
        each = function(labels=reshape(targets, [-1]), logits=reshape(logits, [-1, shape(logits)[2]]))
        losses = reshape(each, shape(weights)) * weights
        axes = [0] * average_across_batch + [1] * average_across_timesteps
        return div_no_nan(reduce_sum(losses, axes), reduce_sum(weights, axes)) if axes else losses
