"""How a `BasicDecoder` picks a sample from each output, and what it reads next."""

from collections.abc import Callable
from functools import partial
from typing import Any

import tensor_stream as tf

from ....graph.tensor import Tensor
from ....ops.array.gathering import dense_gather
from ...batches import of_rank, swap_batch_and_time
from ..framework.nest import map_structure


class Helper:
    """The interface. A subclass also has `batch_size`, and may change `sample_ids_shape` and `sample_ids_dtype`."""

    _batch_size: Any = None
    _sample_ids_shape: Any = ()
    _sample_ids_dtype: Any = tf.int32

    @property
    def batch_size(self) -> Any:
        if self._batch_size is None:
            raise ValueError(f"this {type(self).__name__} has no batch_size until it is initialised")
        return self._batch_size

    @property
    def sample_ids_shape(self) -> tf.TensorShape:
        return tf.TensorShape(self._sample_ids_shape)

    @property
    def sample_ids_dtype(self) -> Any:
        return self._sample_ids_dtype

    def initialize(self, name: str | None = None) -> Any:
        """`(finished, first_inputs)`."""
        raise NotImplementedError(f"{type(self).__name__} must define initialize")

    def sample(self, time: Any, outputs: Any, state: Any, name: str | None = None) -> Any:
        """The `sample_ids` of a step."""
        raise NotImplementedError(f"{type(self).__name__} must define sample")

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: str | None = None) -> Any:
        """`(finished, next_inputs, next_state)`."""
        raise NotImplementedError(f"{type(self).__name__} must define next_inputs")


def as_embedding(embedding: Any) -> Callable[[Any], Any]:
    """A function of ids, from one or from a table."""
    return embedding if callable(embedding) else partial(tf.nn.embedding_lookup, embedding)


class CustomHelper(Helper):
    """A helper whose three methods are the given functions."""

    def __init__(
        self,
        initialize_fn: Callable[[], Any],
        sample_fn: Callable[..., Any],
        next_inputs_fn: Callable[..., Any],
        sample_ids_shape: Any = None,
        sample_ids_dtype: Any = None,
    ) -> None:
        self._initialize_fn, self._sample_fn, self._next_inputs_fn = initialize_fn, sample_fn, next_inputs_fn
        self._sample_ids_shape, self._sample_ids_dtype = sample_ids_shape or (), sample_ids_dtype or tf.int32

    def initialize(self, name: str | None = None) -> Any:
        finished, inputs = self._initialize_fn()
        self._batch_size = tf.size(finished)
        return finished, inputs

    def sample(self, time: Any, outputs: Any, state: Any, name: str | None = None) -> Any:
        return self._sample_fn(time=time, outputs=outputs, state=state)

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: str | None = None) -> Any:
        return self._next_inputs_fn(time=time, outputs=outputs, state=state, sample_ids=sample_ids)


class TrainingHelper(Helper):
    """Teacher forcing: it reads the given inputs [batch, time, ...]. Its samples are the largest outputs."""

    def __init__(self, inputs: Any, sequence_length: Any, time_major: bool = False, name: str | None = None) -> None:
        with tf.name_scope(name, "TrainingHelper", [inputs, sequence_length]):
            self.inputs = map_structure(tf.convert_to_tensor, inputs)
            self.sequence_length = tf.cast(of_rank(sequence_length, 1, "sequence_length"), tf.int32)
            self._steps = map_structure(partial(_with_spare_step, time_major=time_major), self.inputs)
            self._batch_size = tf.size(self.sequence_length)

    def initialize(self, name: str | None = None) -> Any:
        return self.sequence_length <= 0, _step_of(self._steps, 0)

    def sample(self, time: Any, outputs: Any, state: Any = None, name: str | None = None) -> Any:
        return tf.argmax(outputs, -1, output_type=tf.int32)

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: Any = None, name: str | None = None) -> Any:
        return self.sequence_length <= time + 1, _step_of(self._steps, time + 1), state


def _with_spare_step(sequence: Tensor, time_major: bool) -> Tensor:
    """A time-major sequence, and then zeros for the last step to give as its next inputs."""
    sequence = sequence if time_major else swap_batch_and_time(sequence)
    return tf.pad(sequence, [[0, 1]] + [[0, 0]] * (len(sequence.shape) - 1))


def _step_of(sequences: Any, time: Any) -> Any:
    return map_structure(lambda sequence: dense_gather(sequence, tf.convert_to_tensor(time)), sequences)


def _coins(batch_size: Tensor, probability: Tensor, seed: int | None) -> Tensor:
    return tf.random_uniform([batch_size], dtype=probability.dtype, seed=seed) < probability


def _as_probability(value: Any) -> Tensor:
    probability = tf.convert_to_tensor(value, name="sampling_probability")
    if probability.shape.ndims not in (0, 1):
        raise ValueError(f"sampling_probability must be a scalar or a vector, but has the shape {probability.shape}")
    return probability if probability.dtype.is_floating else tf.cast(probability, tf.float32)


def _drawn(logits: Tensor, seed: int | None) -> Any:
    return tf.multinomial(logits, 1, seed, output_dtype=tf.int32)[:, 0]


class ScheduledEmbeddingTrainingHelper(TrainingHelper):
    """With some probability it reads the embedding of a drawn id instead. Elsewhere its samples are -1."""

    def __init__(
        self,
        inputs: Any,
        sequence_length: Any,
        embedding: Any,
        sampling_probability: Any,
        time_major: bool = False,
        seed: int | None = None,
        scheduling_seed: int | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(inputs, sequence_length, time_major, name)
        self._embedding_fn, self._probability = as_embedding(embedding), _as_probability(sampling_probability)
        self._seed, self._scheduling_seed = seed, scheduling_seed

    def sample(self, time: Any, outputs: Any, state: Any = None, name: str | None = None) -> Any:
        is_drawn = _coins(self.batch_size, self._probability, self._scheduling_seed)
        return tf.where_v2(is_drawn, _drawn(outputs, self._seed), -1)

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: Any = None, name: str | None = None) -> Any:
        finished, given, state = super().next_inputs(time, outputs, state)
        return finished, tf.where(sample_ids >= 0, self._embedding_fn(tf.maximum(sample_ids, 0)), given), state


class ScheduledOutputTrainingHelper(TrainingHelper):
    """With some probability it reads the last output instead, or `next_inputs_fn` of it. Its samples are 1 there."""

    def __init__(
        self,
        inputs: Any,
        sequence_length: Any,
        sampling_probability: Any,
        time_major: bool = False,
        seed: int | None = None,
        next_inputs_fn: Callable[[Any], Any] | None = None,
        auxiliary_inputs: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(inputs, sequence_length, time_major, name)
        self._probability, self._seed = _as_probability(sampling_probability), seed
        self._next_inputs_fn = next_inputs_fn or (lambda outputs: outputs)
        self._auxiliary = None
        if auxiliary_inputs is not None:
            self._auxiliary = TrainingHelper(auxiliary_inputs, sequence_length, time_major)._steps

    def initialize(self, name: str | None = None) -> Any:
        finished, inputs = super().initialize()
        return finished, self._with_auxiliary(inputs, 0)

    def sample(self, time: Any, outputs: Any, state: Any = None, name: str | None = None) -> Any:
        return tf.cast(_coins(self.batch_size, self._probability, self._seed), tf.int32)

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: Any = None, name: str | None = None) -> Any:
        finished, given, state = super().next_inputs(time, outputs, state)
        chosen = tf.where(tf.cast(sample_ids, tf.bool), self._next_inputs_fn(outputs), given)
        return finished, self._with_auxiliary(chosen, time + 1), state

    def _with_auxiliary(self, inputs: Any, time: Any) -> Any:
        if self._auxiliary is None:
            return inputs
        return map_structure(lambda *pair: tf.concat(pair, -1), inputs, _step_of(self._auxiliary, time))


class GreedyEmbeddingHelper(Helper):
    """It reads the embedding of the largest output's id, from `start_tokens` until that is `end_token`."""

    def __init__(self, embedding: Any, start_tokens: Any, end_token: Any) -> None:
        self._embedding_fn = as_embedding(embedding)
        self._start_tokens = of_rank(start_tokens, 1, "start_tokens", tf.int32)
        self._end_token = of_rank(end_token, 0, "end_token", tf.int32)
        self._batch_size, self._start_inputs = tf.size(self._start_tokens), self._embedding_fn(self._start_tokens)

    def initialize(self, name: str | None = None) -> Any:
        return tf.zeros_like(self._start_tokens, tf.bool), self._start_inputs

    def sample(self, time: Any, outputs: Any, state: Any, name: str | None = None) -> Any:
        return tf.argmax(outputs, -1, output_type=tf.int32)

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: str | None = None) -> Any:
        finished = tf.equal(sample_ids, self._end_token)
        # The end token need not have an embedding, if every example gives it at once.
        ids = tf.where_v2(tf.reduce_all(finished), self._start_tokens, sample_ids)
        return finished, self._embedding_fn(ids), state


class SampleEmbeddingHelper(GreedyEmbeddingHelper):
    """It draws each id from the softmax of the outputs over `softmax_temperature`."""

    def __init__(
        self,
        embedding: Any,
        start_tokens: Any,
        end_token: Any,
        softmax_temperature: Any = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(embedding, start_tokens, end_token)
        self._temperature, self._seed = softmax_temperature, seed

    def sample(self, time: Any, outputs: Any, state: Any, name: str | None = None) -> Any:
        return _drawn(outputs if self._temperature is None else outputs / self._temperature, self._seed)


class InferenceHelper(Helper):
    """It samples `sample_fn(outputs)`. It reads that, or `next_inputs_fn` of it, until `end_fn` of it holds."""

    def __init__(
        self,
        sample_fn: Callable[[Any], Any],
        sample_shape: Any,
        sample_dtype: Any,
        start_inputs: Any,
        end_fn: Callable[[Any], Any],
        next_inputs_fn: Callable[[Any], Any] | None = None,
    ) -> None:
        self._sample_fn, self._end_fn, self._next_inputs_fn = sample_fn, end_fn, next_inputs_fn or (lambda ids: ids)
        self._sample_ids_shape, self._sample_ids_dtype = sample_shape, sample_dtype
        self._start_inputs = tf.convert_to_tensor(start_inputs, name="start_inputs")
        self._batch_size = tf.shape(self._start_inputs)[0]

    def initialize(self, name: str | None = None) -> Any:
        return tf.zeros([self._batch_size], tf.bool), self._start_inputs

    def sample(self, time: Any, outputs: Any, state: Any, name: str | None = None) -> Any:
        return self._sample_fn(outputs)

    def next_inputs(self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: str | None = None) -> Any:
        return self._end_fn(sample_ids), self._next_inputs_fn(sample_ids), state
