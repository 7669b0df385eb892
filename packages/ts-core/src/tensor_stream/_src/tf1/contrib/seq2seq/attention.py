"""Attention mechanisms: how much weight a query gives to each step of a memory."""

from collections.abc import Callable
from typing import Any

import numpy as np

import tensor_stream as tf

from ....graph.dtypes import finfo
from ....graph.tensor import Tensor
from ...batches import size_along


class AttentionMechanism:
    """`mechanism(query, state)` gives `(alignments, next_state)`. See `LuongAttention` for its other members."""


class _BaseAttentionMechanism(AttentionMechanism):
    """It keeps the memory [batch, time, depth] as `values`, with zeros for padding, and its projection as `keys`."""

    def __init__(
        self,
        query_layer: Any,
        memory: Any,
        probability_fn: Callable[[Tensor, Any], Any],
        memory_sequence_length: Any = None,
        memory_layer: Any = None,
        check_inner_dims_defined: bool = True,
        score_mask_value: Any = None,
        custom_key_value_fn: Callable[..., Any] | None = None,
        name: str | None = None,
    ) -> None:
        if not callable(probability_fn):
            raise TypeError(f"probability_fn must be a function, but is {probability_fn!r}")
        self._query_layer, self._memory_layer, self._normalizer = query_layer, memory_layer, probability_fn
        self._score_mask_value = -np.inf if score_mask_value is None else score_mask_value
        with tf.name_scope(name, "BaseAttentionMechanismInit", [memory]):
            values, self._mask = tf.convert_to_tensor(memory), None
            if check_inner_dims_defined and not values.shape[2:].is_fully_defined():
                raise ValueError(f"the memory's sizes after batch and time must be known, but are {values.shape}")
            if memory_sequence_length is not None:
                self._mask = tf.sequence_mask(memory_sequence_length, size_along(values, 1))
                values *= tf.cast(self._mask, values.dtype)[(..., *[None] * (len(values.shape) - 2))]
            self._keys, self._values = values if memory_layer is None else memory_layer(values), values
            if custom_key_value_fn is not None:
                self._keys, self._values = custom_key_value_fn(self._keys, self._values)
            self._batch_size, self._alignments_size = size_along(self._keys, 0), size_along(self._keys, 1)
        self.dtype = self._keys.dtype

    # Programs' subclasses read and replace the attributes behind these.
    keys = property(lambda self: self._keys)
    values = property(lambda self: self._values)
    query_layer = property(lambda self: self._query_layer)
    memory_layer = property(lambda self: self._memory_layer)
    batch_size = property(lambda self: self._batch_size)
    alignments_size = property(lambda self: self._alignments_size)
    state_size = property(lambda self: self._alignments_size)

    def initial_alignments(self, batch_size: Any, dtype: Any) -> Any:
        """The alignments before the first step."""
        return tf.zeros([batch_size, self._alignments_size], dtype)

    def initial_state(self, batch_size: Any, dtype: Any) -> Any:
        """The state before the first step."""
        return self.initial_alignments(batch_size, dtype)

    def _probability_fn(self, score: Tensor, state: Any) -> Any:
        if self._mask is not None:
            score = tf.where_v2(self._mask, score, tf.cast(self._score_mask_value, score.dtype))
        return self._normalizer(score, state)


class _Projected(_BaseAttentionMechanism):
    """A mechanism whose keys are a dense layer of the memory, and whose state is its last alignments."""

    _scope_name: str

    def __init__(self, num_units: int, memory: Any, dtype: Any, projects_query: bool, **options: Any) -> None:
        def layer(name: str) -> Any:
            return tf.layers.Dense(num_units, use_bias=False, name=name, dtype=dtype)

        self._num_units, normalizer = num_units, options.pop("probability_fn") or tf.nn.softmax
        super().__init__(
            layer("query_layer") if projects_query else None,
            memory,
            lambda score, _: normalizer(score),
            memory_layer=layer("memory_layer"),
            **options,
        )

    def __call__(self, query: Tensor, state: Any) -> tuple[Any, Any]:
        with tf.variable_scope(None, self._scope_name, [query]):
            alignments = self._probability_fn(self._score(query), state)
        return alignments, alignments

    def _score(self, query: Tensor) -> Any:
        raise NotImplementedError


class LuongAttention(_Projected):
    """Multiplicative attention (Luong et al., 2015). With `scale`, a learned factor multiplies the scores."""

    _scope_name = "luong_attention"

    def __init__(
        self,
        num_units: int,
        memory: Any,
        memory_sequence_length: Any = None,
        scale: bool = False,
        probability_fn: Callable[[Tensor], Any] | None = None,
        score_mask_value: Any = None,
        dtype: Any = None,
        custom_key_value_fn: Callable[..., Any] | None = None,
        name: str = "LuongAttention",
    ) -> None:
        self._scale = scale
        masking = {"memory_sequence_length": memory_sequence_length, "score_mask_value": score_mask_value}
        functions = {"probability_fn": probability_fn, "custom_key_value_fn": custom_key_value_fn}
        super().__init__(num_units, memory, dtype, False, name=name, **masking, **functions)

    def _score(self, query: Tensor) -> Any:
        if not query.shape[-1:].is_compatible_with(self._keys.shape[-1:]):
            raise ValueError(f"num_units must be the depth of the query {query.shape}, but is {self._num_units}")
        score = tf.matmul(self._keys, query[:, :, None])[:, :, 0]
        return score * tf.get_variable("attention_g", [], query.dtype, tf.ones_initializer) if self._scale else score


class BahdanauAttention(_Projected):
    """Additive attention (Bahdanau et al., 2015). `normalize` gives it weight normalisation and a bias."""

    _scope_name = "bahdanau_attention"

    def __init__(
        self,
        num_units: int,
        memory: Any,
        memory_sequence_length: Any = None,
        normalize: bool = False,
        probability_fn: Callable[[Tensor], Any] | None = None,
        score_mask_value: Any = None,
        dtype: Any = None,
        custom_key_value_fn: Callable[..., Any] | None = None,
        name: str = "BahdanauAttention",
    ) -> None:
        self._normalize = normalize
        masking = {"memory_sequence_length": memory_sequence_length, "score_mask_value": score_mask_value}
        functions = {"probability_fn": probability_fn, "custom_key_value_fn": custom_key_value_fn}
        super().__init__(num_units, memory, dtype, True, name=name, **masking, **functions)

    def _score(self, query: Tensor) -> Any:
        units, dtype = self._num_units, query.dtype
        hidden = self._keys + self._query_layer(query)[:, None]
        direction: Any = tf.get_variable("attention_v", [units], dtype)
        if self._normalize:
            length = tf.get_variable("attention_g", [], dtype, tf.constant_initializer(units**-0.5))
            direction = direction * (length / tf.norm(direction))
            hidden += tf.get_variable("attention_b", [units], dtype, tf.zeros_initializer)
        return tf.reduce_sum(tf.tanh(hidden) * direction, 2)


class _Monotonic(_Projected):
    """Attention that only moves forward through the memory (Raffel et al., 2017)."""

    def _make_monotonic(self, noise: float, seed: int | None, bias: Any, mode: str) -> None:
        def normalizer(score: Tensor, previous: Tensor) -> Any:
            if noise > 0:
                score += tf.random_normal(tf.shape(score), stddev=noise, dtype=score.dtype, seed=seed)
            stops = tf.cast(score > 0, score.dtype) if mode == "hard" else tf.sigmoid(score)
            return monotonic_attention(stops, previous, mode)

        self._normalizer, self._first_bias = normalizer, bias

    def initial_alignments(self, batch_size: Any, dtype: Any) -> Any:
        """All the weight is on the first step."""
        return tf.one_hot(tf.zeros([batch_size], tf.int32), self._alignments_size, dtype=dtype)

    def _probability_fn(self, score: Tensor, state: Any) -> Any:
        bias = tf.get_variable("attention_score_bias", [], score.dtype, tf.constant_initializer(self._first_bias))
        return super()._probability_fn(score + bias, state)


class LuongMonotonicAttention(_Monotonic, LuongAttention):
    """`LuongAttention`'s scores, made into alignments by `monotonic_attention`."""

    _scope_name = "luong_monotonic_attention"

    def __init__(
        self,
        num_units: int,
        memory: Any,
        memory_sequence_length: Any = None,
        scale: bool = False,
        score_mask_value: Any = None,
        sigmoid_noise: float = 0.0,
        sigmoid_noise_seed: int | None = None,
        score_bias_init: float = 0.0,
        mode: str = "parallel",
        dtype: Any = None,
        name: str = "LuongMonotonicAttention",
    ) -> None:
        super().__init__(num_units, memory, memory_sequence_length, scale, None, score_mask_value, dtype, None, name)
        self._make_monotonic(sigmoid_noise, sigmoid_noise_seed, score_bias_init, mode)


class BahdanauMonotonicAttention(_Monotonic, BahdanauAttention):
    """`BahdanauAttention`'s scores, made into alignments by `monotonic_attention`."""

    _scope_name = "bahdanau_monotonic_attention"

    def __init__(
        self,
        num_units: int,
        memory: Any,
        memory_sequence_length: Any = None,
        normalize: bool = False,
        score_mask_value: Any = None,
        sigmoid_noise: float = 0.0,
        sigmoid_noise_seed: int | None = None,
        score_bias_init: float = 0.0,
        mode: str = "parallel",
        dtype: Any = None,
        name: str = "BahdanauMonotonicAttention",
    ) -> None:
        super().__init__(
            num_units, memory, memory_sequence_length, normalize, None, score_mask_value, dtype, None, name
        )
        self._make_monotonic(sigmoid_noise, sigmoid_noise_seed, score_bias_init, mode)


def monotonic_attention(p_choose_i: Any, previous_attention: Any, mode: str) -> Any:
    """Where a walk from the previous alignments stops, if it stops at each step [batch, time] with these chances.

    "recursive" is exact, "parallel" is faster and loses tiny products, and "hard" is for chances of 0 and 1.
    """
    stops, previous = tf.convert_to_tensor(p_choose_i), tf.convert_to_tensor(previous_attention)
    if mode == "hard":
        candidates = stops * tf.cumsum(previous, 1)
        return candidates * tf.cumprod(1 - candidates, 1, exclusive=True)
    if mode == "parallel":
        passes = safe_cumprod(1 - stops, 1, exclusive=True)
        return stops * passes * tf.cumsum(previous / tf.clip_by_value(passes, 1e-10, 1.0), 1)
    if mode != "recursive":
        raise ValueError(f"mode must be 'recursive', 'parallel' or 'hard', not {mode!r}")

    def step(carried: Any, column: Any) -> Any:
        reached = carried[1] + column[1]
        return reached * column[0], reached * (1 - column[0])

    nothing = tf.zeros_like(stops[:, 0])
    return tf.transpose(tf.scan(step, (tf.transpose(stops), tf.transpose(previous)), (nothing, nothing))[0])


def safe_cumprod(x: Any, *args: Any, **kwargs: Any) -> Tensor:
    """`cumprod` of numbers in [0, 1], by way of logarithms, so that its gradient stays finite at zero."""
    x = tf.convert_to_tensor(x)
    return tf.exp(tf.cumsum(tf.log(tf.clip_by_value(x, finfo(x.dtype).tiny, 1)), *args, **kwargs))


def hardmax(logits: Any, name: str | None = None) -> Any:
    """1 at the first largest element along the last axis, and 0 elsewhere."""
    logits = tf.convert_to_tensor(logits)
    return tf.one_hot(tf.argmax(logits, -1), size_along(logits, -1), dtype=logits.dtype, name=name)
