"""Losses for unbalanced labels and for counts."""

import math
from typing import Any

from ...graph.scopes import name_scope
from ...graph.tensor import Tensor
from ..basic.arithmetic import add, exp, log
from ..basic.logic import select
from ..basic.shape_rules import either
from .activations import softplus
from .cross_entropy import of_one_shape


def weighted_cross_entropy_with_logits(
    labels: Any = None, logits: Any = None, pos_weight: Any = None, name: str | None = None, targets: Any = None
) -> Tensor:
    """`sigmoid_cross_entropy_with_logits`, with the loss for positive labels multiplied by `pos_weight`."""
    labels = either(labels=labels, targets=targets)
    with name_scope(name, "logistic_loss", [labels, logits, pos_weight]) as scope:
        x, wanted = of_one_shape(logits, labels)
        return add(wanted * pos_weight * softplus(-x), (1 - wanted) * softplus(x), scope)


def log_poisson_loss(targets: Any, log_input: Any, compute_full_loss: bool = False, name: str | None = None) -> Tensor:
    """The negative log likelihood of counts with the mean `exp(log_input)`.

    Only the full loss has the constant `log(targets!)`, by Stirling's formula.
    """
    with name_scope(name, "log_poisson_loss", [targets, log_input]):
        x, counts = of_one_shape(log_input, targets)
        loss: Tensor = exp(x) - x * counts
        if not compute_full_loss:
            return loss
        is_trivial = (counts >= 0) & (counts <= 1)
        n = select(is_trivial, 1, counts)
        return add(loss, select(is_trivial, 0, n * log(n) - n + 0.5 * log(2 * math.pi * n)))
