"""Linear-chain conditional random fields.

Scores are [batch, time, tags], and `transition_params[i, j]` is the score of tag `j` after tag `i`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

import tensor_stream as tf

from ...graph.tensor import Tensor
from ...namespaces import on_first_use
from ...ops.array.gathering import dense_gather
from ...ops.flow.loops import loop
from ..batches import size_along, swap_batch_and_time

__getattr__ = on_first_use(__name__)

__all__ = [
    "crf_binary_score",
    "crf_decode",
    "crf_log_likelihood",
    "crf_log_norm",
    "crf_multitag_sequence_score",
    "crf_sequence_score",
    "crf_unary_score",
    "viterbi_decode",
]


def _masked(tag_indices: Any, sequence_lengths: Any) -> tuple[Any, Any]:
    """The tags with zeros for padding, and which of them are real."""
    tags = tf.convert_to_tensor(tag_indices)
    mask = tf.sequence_mask(sequence_lengths, size_along(tags, 1))
    return tf.where_v2(mask, tags, 0), mask


def crf_unary_score(tag_indices: Any, sequence_lengths: Any, inputs: Any) -> Tensor:
    """The sum of each sequence's scores for its own tags."""
    tags, mask = _masked(tag_indices, sequence_lengths)
    inputs = tf.convert_to_tensor(inputs)
    is_own = tf.equal(tf.cast(tags, tf.int32)[..., None], tf.range(size_along(inputs, 2))) & mask[..., None]
    with tf.control_dependencies([_check_tags(tags, size_along(inputs, 2))]):
        return tf.reduce_sum(tf.where_v2(is_own, inputs, 0), [1, 2])


def _check_tags(tags: Tensor, count: Any) -> Any:
    is_valid = (tags >= 0) & (tags < tf.cast(count, tags.dtype))
    return tf.Assert(tf.reduce_all(is_valid), ["each tag must be at least 0 and less than", count])


def crf_binary_score(tag_indices: Any, sequence_lengths: Any, transition_params: Any) -> Tensor:
    """The sum of the scores of each sequence's transitions."""
    tags, mask = _masked(tag_indices, sequence_lengths)
    scores = tf.gather_nd(transition_params, tf.stack([tags[:, :-1], tags[:, 1:]], -1))
    return tf.reduce_sum(tf.where_v2(mask[:, 1:], scores, 0), 1)


def crf_sequence_score(inputs: Any, tag_indices: Any, sequence_lengths: Any, transition_params: Any) -> Tensor:
    """The unnormalised score of each sequence of tags."""
    transitions = crf_binary_score(tag_indices, sequence_lengths, transition_params)
    return crf_unary_score(tag_indices, sequence_lengths, inputs) + transitions


def crf_multitag_sequence_score(inputs: Any, tag_bitmap: Any, sequence_lengths: Any, transition_params: Any) -> Any:
    """`crf_log_norm` over only the sequences whose tags `tag_bitmap` allows."""
    return crf_log_norm(tf.where_v2(tag_bitmap, inputs, -np.inf), sequence_lengths, transition_params)


def _forward(
    inputs: Any, lengths: Any, transitions: Any, combine: Callable[[Tensor, Tensor], tuple[Any, list[Any]]]
) -> tuple[Tensor, list[Tensor]]:
    """The score of ending in each tag, and what `combine` collects as it merges the paths [batch, from, to]."""
    steps, transitions = swap_batch_and_time(tf.convert_to_tensor(inputs)), tf.convert_to_tensor(transitions)
    lengths, duration = tf.cast(lengths, tf.int32), tf.shape(steps)[0]

    def advance(time: Tensor, scores: Tensor) -> tuple[list[Any], list[Any]]:
        is_running = (time < lengths)[:, None]
        merged, collected = combine(scores[:, :, None] + transitions, is_running)
        return [time + 1, tf.where_v2(is_running, merged + dense_gather(steps, time), scores)], collected

    (_, scores), collected = loop(lambda time, _: time < duration, advance, [1, steps[0]])
    return scores, collected


def crf_log_norm(inputs: Any, sequence_lengths: Any, transition_params: Any) -> Any:
    """The logarithm of the sum of `exp(score)` over all sequences of tags; 0 for a length of 0."""
    scores, _ = _forward(inputs, sequence_lengths, transition_params, lambda x, _: (tf.reduce_logsumexp(x, 1), []))
    return tf.where_v2(tf.convert_to_tensor(sequence_lengths) > 0, tf.reduce_logsumexp(scores, 1), 0)


def crf_log_likelihood(
    inputs: Any, tag_indices: Any, sequence_lengths: Any, transition_params: Any = None
) -> tuple[Tensor, Any]:
    """Each sequence's log-likelihood, and the transition scores. By default those are a variable, "transitions"."""
    inputs = tf.convert_to_tensor(inputs)
    if transition_params is None:
        transition_params = tf.get_variable("transitions", [inputs.shape[2]] * 2, inputs.dtype)
    score = crf_sequence_score(inputs, tag_indices, sequence_lengths, transition_params)
    return score - crf_log_norm(inputs, sequence_lengths, transition_params), transition_params


def crf_decode(potentials: Any, transition_params: Any, sequence_length: Any) -> tuple[Any, Tensor]:
    """The best tags [batch, time], with zeros for padding, and their scores."""
    potentials = tf.convert_to_tensor(potentials)
    batch, duration, count = (size_along(potentials, axis) for axis in range(3))

    def best(paths: Tensor, is_running: Tensor) -> tuple[Any, list[Any]]:
        # Past its end, a sequence stays in its tag.
        return tf.reduce_max(paths, 1), [tf.where_v2(is_running, tf.argmax(paths, 1, output_type=tf.int32), same)]

    def back(step: Tensor, tags: Tensor) -> tuple[list[Any], list[Any]]:
        return [step + 1, tf.gather(pointers[step], tags[:, None], batch_dims=1)[:, 0]], [tags]

    same = tf.range(count)
    scores, found = _forward(potentials, sequence_length, transition_params, best)
    pointers = tf.reshape(found[0] if found else tf.zeros([0], tf.int32), [duration - 1, batch, count])
    pointers = tf.pad(tf.reverse(pointers, [0]), [[0, 1], [0, 0], [0, 0]])
    _, [tags] = loop(lambda step, _: step < duration, back, [0, tf.argmax(scores, 1, output_type=tf.int32)])
    tags = tf.reshape(tf.transpose(tf.reverse(tags, [0])), [batch, duration])
    return _masked(tags, tf.maximum(sequence_length, 1))[0], tf.reduce_max(scores, 1)


def viterbi_decode(score: Any, transition_params: Any) -> tuple[list[Any], Any]:
    """The best tags and their score, for one sequence [time, tags] of NumPy's."""
    score, pointers = np.asarray(score), []
    best = score[0]
    for step in score[1:]:
        paths = best[:, None] + transition_params
        pointers.append(paths.argmax(0))
        best = paths.max(0) + step
    tags = [best.argmax()]
    for previous in reversed(pointers):
        tags.append(previous[tags[-1]])
    return tags[::-1], best.max()
