"""Running a decoder until every example has finished."""

from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import tensor_stream as tf

from ....graph.nesting import flatten, map_nested, pack_like
from ....graph.tensor import Tensor
from ....library.recurrent.base import RNNCell, check_cell
from ....ops.flow.loops import loop
from ...batches import of_rank, stacked_steps, swap_batch_and_time, unless_finished
from ..framework import nest
from .helpers import Helper, TrainingHelper


class Decoder:
    """What `dynamic_decode` runs. One that reorders its examples, as beam search does, `tracks_own_finished`."""

    @property
    def tracks_own_finished(self) -> bool:
        return False

    def initialize(self, name: str | None = None) -> Any:
        """`(finished, first_inputs, first_state)`."""
        raise NotImplementedError(f"{type(self).__name__} must define initialize")

    def step(self, time: Any, inputs: Any, state: Any, name: str | None = None) -> Any:
        """`(outputs, next_state, next_inputs, finished)`."""
        raise NotImplementedError(f"{type(self).__name__} must define step")

    def finalize(self, outputs: Any, final_state: Any, sequence_lengths: Any) -> Any:
        """`(outputs, final_state)`, from the time-major outputs of all the steps."""
        return outputs, final_state


class BasicDecoderOutput(NamedTuple):
    """The outputs of the cell or of its output layer, and what the helper sampled from them."""

    rnn_output: Any
    sample_id: Any


def check_layer(layer: Any) -> Any:
    if layer is not None and not callable(layer):
        raise TypeError(f"output_layer must be a Layer, but is {layer!r}")
    return layer


class BasicDecoder(Decoder):
    """Each step runs the cell and `output_layer`, and asks the helper for a sample and the next inputs."""

    def __init__(self, cell: RNNCell, helper: Helper, initial_state: Any, output_layer: Any = None) -> None:
        if not isinstance(helper, Helper):
            raise TypeError(f"helper must be a Helper, but is {helper!r}")
        self._cell, self._helper, self._output_layer = check_cell(cell), helper, check_layer(output_layer)
        self._initial_state = initial_state

    @property
    def batch_size(self) -> Any:
        return self._helper.batch_size

    @property
    def output_size(self) -> Any:
        return BasicDecoderOutput(self._rnn_output_size(), self._helper.sample_ids_shape)

    @property
    def output_dtype(self) -> Any:
        dtype = flatten(self._initial_state)[0].dtype
        return BasicDecoderOutput(map_nested(lambda _: dtype, self._rnn_output_size()), self._helper.sample_ids_dtype)

    def _rnn_output_size(self) -> Any:
        if self._output_layer is None:
            return self._cell.output_size
        shapes = map_nested(tf.TensorShape([None]).concatenate, self._cell.output_size)
        return map_nested(lambda shape: shape[1:], self._output_layer.compute_output_shape(shapes))

    def initialize(self, name: str | None = None) -> Any:
        return *self._helper.initialize(), self._initial_state

    def step(self, time: Any, inputs: Any, state: Any, name: str | None = None) -> Any:
        with tf.name_scope(name, "BasicDecoderStep"):
            outputs, state = self._cell(inputs, state)
            outputs = outputs if self._output_layer is None else self._output_layer(outputs)
            ids = self._helper.sample(time=time, outputs=outputs, state=state)
            finished, inputs, state = self._helper.next_inputs(time=time, outputs=outputs, state=state, sample_ids=ids)
        return BasicDecoderOutput(outputs, ids), state, inputs, finished


def dynamic_decode(
    decoder: Decoder,
    output_time_major: bool = False,
    impute_finished: bool = False,
    maximum_iterations: Any = None,
    parallel_iterations: int = 32,
    swap_memory: bool = False,
    scope: Any = None,
) -> tuple[Any, Any, Tensor]:
    """The outputs [batch, time, ...], the last state, and the number of steps that each example took.

    With `impute_finished`, an example that has finished gives zeros and keeps its state.
    """
    if not isinstance(decoder, Decoder):
        raise TypeError(f"decoder must be a Decoder, but is {decoder!r}")
    with tf.variable_scope(scope, "decoder"):
        limits = [] if maximum_iterations is None else [of_rank(maximum_iterations, 0, "maximum_iterations", tf.int32)]
        finished, inputs, state = decoder.initialize()
        finished = tf.convert_to_tensor(finished)
        first = (tf.constant(0), finished, tf.zeros_like(finished, tf.int32), inputs, state)
        outputs: Any = None  # only its nesting is used outside the loop

        def body(*variables: Tensor) -> tuple[list[Any], list[Any]]:
            nonlocal outputs
            time, finished, lengths, inputs, state = pack_like(first, variables)
            outputs, next_state, next_inputs, ended = decoder.step(time, inputs, state)
            nest.assert_same_structure((inputs, state), (next_inputs, next_state), check_types=False)
            if impute_finished:
                outputs = map_nested(lambda x: unless_finished(finished, x, tf.zeros_like(x)), outputs)
                next_state = nest.map_structure(
                    partial(unless_finished, finished), next_state, state, check_types=False
                )
            ended = ended if decoder.tracks_own_finished else finished | ended
            following = (time + 1, ended, tf.where_v2(finished, lengths, time + 1), next_inputs, next_state)
            return flatten(following), flatten(outputs)

        known = _known_steps(decoder)
        limits += [] if known is None else [known]
        limit = tf.reduce_min(limits) if limits else None

        def goes_on(time: Tensor, finished: Tensor, *_: Tensor) -> Any:
            if known is not None:
                return time < limit
            return ~tf.reduce_all(finished) if limit is None else ~tf.reduce_all(finished) & (time < limit)

        last, collected = loop(goes_on, body, flatten(first))
        steps, finished, lengths, _, state = pack_like(first, last)
        outputs = pack_like(outputs, [stacked_steps(each, steps, finished) for each in collected])
        with suppress(NotImplementedError):  # how a program's own decoder may say that it has nothing to add
            outputs, state = decoder.finalize(outputs, state, lengths)
        return outputs if output_time_major else map_nested(swap_batch_and_time, outputs), state, lengths


def _known_steps(decoder: Decoder) -> Tensor | None:
    """Under teacher forcing the loop only counts, so it need not wait for the device after each step."""
    if type(decoder) is BasicDecoder and type(helper := decoder._helper) is TrainingHelper:
        return tf.reduce_max(helper.sequence_length)
    return None
