"""Beam search, with the length and coverage penalties of Wu et al. (2016)."""

from typing import Any, NamedTuple

import numpy as np

import tensor_stream as tf

from ....graph.nesting import flatten
from ....graph.tensor import Tensor
from ....library.recurrent.base import RNNCell, check_cell
from ....ops.flow.loops import loop
from ...batches import of_rank, size_along
from ..framework.nest import map_structure
from .attention_wrapper import AttentionWrapperState
from .decoding import Decoder, check_layer
from .helpers import as_embedding


class BeamSearchDecoderState(NamedTuple):
    """The beams between steps. Each tensor begins with the axes [batch, beam]."""

    cell_state: Any
    log_probs: Any
    finished: Any
    lengths: Any
    accumulated_attention_probs: Any


class BeamSearchDecoderOutput(NamedTuple):
    """What a step chose: each beam's score, its last id, and the beam that it continues."""

    scores: Any
    predicted_ids: Any
    parent_ids: Any


class FinalBeamSearchDecoderOutput(NamedTuple):
    """Whole sequences [batch, time, beam], with the best beam first, and the outputs of all the steps."""

    predicted_ids: Any
    beam_search_decoder_output: Any


def tile_batch(t: Any, multiplier: Any, name: str | None = None) -> Any:
    """Each example `multiplier` times in a row, for each tensor of a nesting."""

    def tiled(value: Any) -> Tensor:
        x = tf.convert_to_tensor(value)
        if not x.shape.ndims:
            raise ValueError(f"tile_batch needs tensors with a known rank of at least 1, but got {x.shape}")
        return _merged(tf.tile(x[:, None], [1, multiplier] + [1] * (x.shape.ndims - 1)))

    with tf.name_scope(name, "tile_batch", flatten(t)):
        return map_structure(tiled, t)


def _sizes(x: Tensor) -> list[Any]:
    return [size_along(x, axis) for axis in range(len(x.shape))]


def _merged(x: Tensor) -> Tensor:
    batch, beam, *rest = _sizes(x)
    return tf.reshape(x, [batch * beam, *rest])


def _has_axes(x: Any, count: int) -> bool:
    """A counter or a TensorArray in a cell's state belongs to no beam."""
    return isinstance(x, Tensor) and len(x.shape) >= count


def _ancestors(parent_ids: Tensor, is_running: Tensor) -> Tensor:
    """For each final beam, the beam that it was at each time [time, batch, beam]."""
    unmoved = tf.broadcast_to(tf.range(size_along(parent_ids, 2)), tf.shape(parent_ids)[1:])
    parents, count = tf.reverse(tf.where_v2(is_running, parent_ids, unmoved), [0]), tf.shape(parent_ids)[0]

    def back(step: Tensor, beams: Tensor) -> Any:
        return [step + 1, tf.gather(parents[step], beams, batch_dims=1)], [beams]

    _, [found] = loop(lambda step, _: step < count, back, [0, unmoved])
    return tf.reshape(tf.reverse(found, [0]), _sizes(parent_ids))


def _is_running(parent_ids: Tensor, lengths: Any) -> Tensor:
    return tf.range(tf.shape(parent_ids)[0])[:, None, None] < tf.cast(lengths, tf.int32)


def gather_tree(
    step_ids: Any, parent_ids: Any, max_sequence_lengths: Any, end_token: Any, name: str | None = None
) -> Any:
    """Each beam's whole sequence [time, batch, beam], traced back through its parents and padded with `end_token`."""
    with tf.name_scope(name, "GatherTree", [step_ids, parent_ids]):
        step_ids, parent_ids = (tf.ensure_shape(x, [None] * 3) for x in (step_ids, parent_ids))
        lengths = tf.reshape(max_sequence_lengths, [size_along(parent_ids, 1), 1])
        is_running = _is_running(parent_ids, lengths)
        ids = tf.gather(step_ids, _ancestors(parent_ids, is_running), batch_dims=2)
        ends_before = tf.cumsum(tf.cast(tf.equal(ids, end_token), tf.int32), exclusive=True)
        return tf.where_v2(is_running & tf.equal(ends_before, 0), ids, end_token)


class BeamSearchDecoder(Decoder):
    """Keeps the `beam_width` best sequences of each example.

    `initial_state`, and any memory that the cell attends to, must have been through `tile_batch`.
    """

    def __init__(
        self,
        cell: RNNCell,
        embedding: Any,
        start_tokens: Any,
        end_token: Any,
        initial_state: Any,
        beam_width: int,
        output_layer: Any = None,
        length_penalty_weight: Any = 0.0,
        coverage_penalty_weight: Any = 0.0,
        reorder_tensor_arrays: bool = True,
    ) -> None:
        self._cell, self._output_layer = check_cell(cell), check_layer(output_layer)
        self._embedding_fn, self._beam_width = as_embedding(embedding), beam_width
        self._length_penalty_weight, self._coverage_penalty_weight = length_penalty_weight, coverage_penalty_weight
        self._has_coverage = tf.is_tensor(coverage_penalty_weight) or coverage_penalty_weight != 0
        self._reorder_tensor_arrays = reorder_tensor_arrays
        start_tokens = of_rank(start_tokens, 1, "start_tokens", tf.int32)
        self._end_token, self._batch_size = of_rank(end_token, 0, "end_token", tf.int32), size_along(start_tokens, 0)
        self._start_tokens = tf.tile(start_tokens[:, None], [1, beam_width])
        self._initial_cell_state = self._by_beam(initial_state)

    @property
    def batch_size(self) -> Any:
        return tf.convert_to_tensor(self._batch_size)

    @property
    def tracks_own_finished(self) -> bool:
        return True

    @property
    def output_size(self) -> Any:
        return BeamSearchDecoderOutput(*[tf.TensorShape([self._beam_width])] * 3)

    @property
    def output_dtype(self) -> Any:
        return BeamSearchDecoderOutput(flatten(self._initial_cell_state)[0].dtype, tf.int32, tf.int32)

    def _by_beam(self, nested: Any) -> Any:
        leading = [self._batch_size, self._beam_width]
        return map_structure(lambda x: tf.reshape(x, leading + _sizes(x)[1:]) if _has_axes(x, 1) else x, nested)

    def initialize(self, name: str | None = None) -> Any:
        # Only the first beam is alive, or all would make the same choices.
        finished = tf.broadcast_to(tf.range(self._beam_width) > 0, [self._batch_size, self._beam_width])
        log_probs = tf.cast(tf.where_v2(finished, -np.inf, 0.0), self.output_dtype.scores)
        lengths, cell_state = tf.zeros_like(finished, tf.int64), self._initial_cell_state
        coverage = _mean_alignments(cell_state) if self._has_coverage else ()
        state = BeamSearchDecoderState(cell_state, log_probs, finished, lengths, coverage)
        return finished, self._embedding_fn(self._start_tokens), state

    def step(self, time: Any, inputs: Any, state: Any, name: str | None = None) -> Any:
        with tf.name_scope(name, "BeamSearchDecoderStep"):
            arguments = map_structure(lambda x: _merged(x) if _has_axes(x, 2) else x, (inputs, state.cell_state))
            logits, cell_state = self._by_beam(self._cell(*arguments))
            logits = logits if self._output_layer is None else self._output_layer(logits)
            state = state._replace(cell_state=cell_state)
            if self._has_coverage:
                attended = _mean_alignments(cell_state) * tf.cast(~state.finished, logits.dtype)[..., None]
                state = state._replace(accumulated_attention_probs=state.accumulated_attention_probs + attended)
            output, state = self._best_continuations(logits, state)
            ids = tf.where_v2(tf.reduce_all(state.finished), self._start_tokens, output.predicted_ids)
            return output, state, self._embedding_fn(ids), state.finished

    def _best_continuations(self, logits: Tensor, state: Any) -> tuple[Any, Any]:
        words, ended = size_along(logits, -1), state.finished[..., None]
        is_end = tf.equal(tf.range(words), self._end_token)
        # A beam that has ended can only repeat the end token, which costs nothing.
        after_end = tf.cast(~is_end, logits.dtype) * logits.dtype.min
        log_probs = state.log_probs[..., None] + tf.where_v2(ended, after_end, tf.nn.log_softmax(logits))
        lengths = tf.cast(state.lengths, logits.dtype)[..., None] + tf.cast(~(ended | is_end), logits.dtype)
        scores = log_probs / ((lengths + 5) / 6) ** tf.cast(self._length_penalty_weight, logits.dtype)
        if self._has_coverage:
            covered = state.accumulated_attention_probs
            penalty = tf.reduce_sum(tf.log(tf.where_v2(covered > 0, tf.minimum(covered, 1), 1)), -1, keepdims=True)
            scores += penalty * tf.cast(ended, logits.dtype) * self._coverage_penalty_weight

        all_beams = [self._batch_size, self._beam_width * words]
        scores, chosen = tf.nn.top_k(tf.reshape(scores, all_beams), self._beam_width)
        ids, parents = chosen % words, chosen // words
        state = map_structure(lambda x: tf.gather(x, parents, batch_dims=1) if _has_axes(x, 2) else x, state)
        return BeamSearchDecoderOutput(scores, ids, parents), state._replace(
            log_probs=tf.gather(tf.reshape(log_probs, all_beams), chosen, batch_dims=1),
            finished=state.finished | tf.equal(ids, self._end_token),
            lengths=state.lengths + tf.cast(~state.finished, tf.int64),
        )

    def finalize(self, outputs: Any, final_state: Any, sequence_lengths: Any) -> Any:
        parents, lengths = outputs.parent_ids, final_state.lengths
        longest = tf.reduce_max(lengths, 1)

        def reordered(array: Any) -> Any:
            """A history in the cell's state, such as the alignments, as a tensor that follows the final beams."""
            if not isinstance(array, tf.TensorArray) or not array.element_shape.ndims:
                return array
            history, beams = array.stack(), _ancestors(parents, _is_running(parents, longest[:, None]))
            beams = tf.where_v2(_is_running(parents, lengths), beams, tf.range(self._beam_width))
            by_beam = tf.reshape(history, [*_sizes(parents), -1])
            return tf.reshape(tf.gather(by_beam, beams, batch_dims=2), _sizes(history))

        if self._reorder_tensor_arrays:
            final_state = final_state._replace(cell_state=map_structure(reordered, final_state.cell_state))
        ids = gather_tree(outputs.predicted_ids, parents, longest, self._end_token)
        return FinalBeamSearchDecoderOutput(ids, outputs), final_state


def _mean_alignments(cell_state: Any) -> Tensor:
    """Over the attention layers of a cell or of a stack of them, and over each one's mechanisms."""
    states = [cell_state, *(cell_state if isinstance(cell_state, tuple) else ())]
    found = [flatten(state.alignments) for state in states if isinstance(state, AttentionWrapperState)]
    if not found:
        raise ValueError("coverage_penalty_weight needs a cell with an AttentionWrapper")
    return tf.add_n([tf.add_n(each) / len(each) for each in found]) / len(found)
