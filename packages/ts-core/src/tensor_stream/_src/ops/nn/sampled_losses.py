"""Losses over very many classes, estimated from the true ones and a sample of the rest."""

from typing import Any

from ...graph import dtypes
from ...graph.scopes import name_scope
from ...graph.tensor import Tensor
from ..array.concatenation import concat
from ..basic.arithmetic import log
from ..basic.casts import cast
from ..basic.control import stop_gradient
from ..basic.filling import ones_like, zeros_like
from ..basic.logic import equal, select
from ..basic.reductions import reduce_any, reduce_sum
from ..basic.shapes import expand_dims, reshape, shape, size
from ..basic.sources import as_indices, convert_to_tensor
from ..linalg.matmul import matmul
from ..random.candidate_sampling import log_uniform_candidate_sampler
from .cross_entropy import sigmoid_cross_entropy_with_logits, softmax_cross_entropy_with_logits
from .embeddings import embedding_lookup


def _logits_and_labels(
    weights: Any,
    biases: Any,
    labels: Any,
    inputs: Any,
    num_sampled: int,
    num_classes: int,
    num_true: int,
    sampled_values: Any,
    remove_accidental_hits: bool,
    partition_strategy: str,
    seed: int | None = None,
) -> tuple[Tensor, Tensor]:
    """Both are [batch, num_true + num_sampled]. Each logit is corrected for how often its class is drawn."""
    inputs, labels = convert_to_tensor(inputs), cast(as_indices(labels), dtypes.int64)
    if sampled_values is None:
        sampled_values = log_uniform_candidate_sampler(labels, num_true, num_sampled, True, num_classes, seed)
    sampled = cast(sampled_values[0], dtypes.int64)
    true_counts, sampled_counts = (cast(stop_gradient(counts), inputs.dtype) for counts in sampled_values[1:])

    # One lookup for both, so that each table has one sparse gradient.
    ids, batch, split = concat([reshape(labels, [-1]), sampled], 0), shape(inputs)[0], size(labels)
    rows, offsets = (
        cast(embedding_lookup(table, ids, partition_strategy), inputs.dtype) for table in (weights, biases)
    )
    true_rows = reshape(rows[:split], [batch, num_true, shape(rows)[1]])
    true = reduce_sum(expand_dims(inputs, 1) * true_rows, 2) + reshape(offsets[:split], [batch, num_true])
    others = matmul(inputs, rows[split:], transpose_b=True) + offsets[split:] - log(sampled_counts)
    if remove_accidental_hits:
        is_hit = reduce_any(equal(reshape(labels, [batch, num_true, 1]), sampled), 1)
        others = select(is_hit, inputs.dtype.min / 2, others)
    wanted = concat([ones_like(true) / num_true, zeros_like(others)], 1)
    return concat([true - log(true_counts), others], 1), wanted


def nce_loss(
    weights: Any,
    biases: Any,
    labels: Any,
    inputs: Any,
    num_sampled: int,
    num_classes: int,
    num_true: int = 1,
    sampled_values: Any = None,
    remove_accidental_hits: bool = False,
    partition_strategy: str = "mod",
    name: str | None = "nce_loss",
) -> Tensor:
    """For each example, the logistic loss of telling its `labels` [batch, num_true] from sampled classes.

    `weights` is [num_classes, features]. `sampled_values` is a candidate sampler's result; log-uniform by default.
    """
    with name_scope(name, "nce_loss", [weights, biases, labels, inputs]):
        sampling = num_sampled, num_classes, num_true, sampled_values, remove_accidental_hits, partition_strategy
        logits, wanted = _logits_and_labels(weights, biases, labels, inputs, *sampling)
        return reduce_sum(sigmoid_cross_entropy_with_logits(wanted, logits), 1)


def sampled_softmax_loss(
    weights: Any,
    biases: Any,
    labels: Any,
    inputs: Any,
    num_sampled: int,
    num_classes: int,
    num_true: int = 1,
    sampled_values: Any = None,
    remove_accidental_hits: bool = True,
    partition_strategy: str = "mod",
    name: str | None = "sampled_softmax_loss",
    seed: int | None = None,
) -> Tensor:
    """For each example, the softmax cross-entropy over its `labels` and sampled classes. See `nce_loss`."""
    with name_scope(name, "sampled_softmax_loss", [weights, biases, labels, inputs]):
        sampling = num_sampled, num_classes, num_true, sampled_values, remove_accidental_hits, partition_strategy
        logits, wanted = _logits_and_labels(weights, biases, labels, inputs, *sampling, seed)
        return softmax_cross_entropy_with_logits(labels=wanted, logits=logits)
