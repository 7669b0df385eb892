"""Slim's training step and loop."""

from collections.abc import Iterable, Mapping
from typing import Any

from ....graph.tensor import Tensor
from ....namespaces import names_in, on_first_use
from .. import train_ops
from ..train_ops import add_gradients_summaries, clip_gradient_norms, multiply_gradients

__getattr__ = on_first_use(__name__, **names_in("_src.tf1.contrib.training_loops", "train=supervised_train train_step"))

__all__ = ["add_gradients_summaries", "clip_gradient_norms", "create_train_op", "multiply_gradients"]


def create_train_op(
    total_loss: Any,
    optimizer: Any,
    global_step: Any = train_ops.DEFAULT_STEP,
    update_ops: Iterable[Any] | None = None,
    variables_to_train: Any = None,
    clip_gradient_norm: float = 0,
    summarize_gradients: bool = False,
    gate_gradients: Any = None,
    aggregation_method: Any = None,
    colocate_gradients_with_ops: bool = False,
    gradient_multipliers: Mapping[Any, Any] | None = None,
    check_numerics: bool = True,
) -> Tensor:
    """`contrib.training.create_train_op`, with each gradient scaled and then clipped by its own norm."""

    def transform(pairs: Any) -> Any:
        pairs = multiply_gradients(pairs, gradient_multipliers) if gradient_multipliers else pairs
        return clip_gradient_norms(pairs, clip_gradient_norm) if clip_gradient_norm > 0 else pairs

    given = total_loss, optimizer, global_step, update_ops, variables_to_train, transform, summarize_gradients
    return train_ops.create_train_op(*given, check_numerics=check_numerics)
