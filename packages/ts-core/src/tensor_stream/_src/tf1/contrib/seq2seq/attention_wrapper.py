"""A cell that attends to a memory after each step."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import tensor_stream as tf

from ....graph.tensor import Tensor
from ....library.recurrent.base import RNNCell, check_cell
from ..framework.nest import map_structure
from .attention import AttentionMechanism


class AttentionWrapperState(NamedTuple):
    """The state of an `AttentionWrapper`. With a list of mechanisms, each of the last three parts is a tuple."""

    cell_state: Any
    attention: Any
    time: Any
    alignments: Any
    alignment_history: Any
    attention_state: Any

    def clone(self, **kwargs: Any) -> "AttentionWrapperState":
        """This state with some parts replaced, each by one that is nested alike."""
        return self._replace(**{key: map_structure(_like, getattr(self, key), new) for key, new in kwargs.items()})


def _like(old: Any, new: Any) -> Any:
    if isinstance(old, Tensor) and isinstance(new, Tensor):
        new = tf.identity(new)
        new.set_shape(old.shape)
    return new


def _compute_attention(mechanism: Any, query: Tensor, state: Any, layer: Any) -> tuple[Any, Any, Any]:
    alignments, state = mechanism(query, state=state)
    context = tf.matmul(alignments[:, None], mechanism.values)[:, 0]
    return context if layer is None else layer(tf.concat([query, context], 1)), alignments, state


def _as_list(items: Any) -> list[Any]:
    return list(items) if isinstance(items, list | tuple) else [items]


class AttentionWrapper(RNNCell):
    """The cell reads its inputs beside the last attention, and its output is the query of each mechanism.

    The attention is the memory weighted by the alignments, or a layer of that and the query. It is also the output, if
    `output_attention`. With `alignment_history`, the state keeps all the alignments in a TensorArray.
    """

    def __init__(
        self,
        cell: RNNCell,
        attention_mechanism: Any,
        attention_layer_size: Any = None,
        alignment_history: bool = False,
        cell_input_fn: Callable[[Any, Any], Any] | None = None,
        output_attention: bool = True,
        initial_cell_state: Any = None,
        name: str | None = None,
        attention_layer: Any = None,
        attention_fn: Callable[..., Any] | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(name=name, dtype=dtype)
        self._cell, self._is_multi = check_cell(cell), isinstance(attention_mechanism, list | tuple)
        self._attention_mechanisms = mechanisms = _as_list(attention_mechanism)
        if not all(isinstance(each, AttentionMechanism) for each in _as_list(attention_mechanism)):
            raise TypeError(f"expected an AttentionMechanism or a list of them, but got {attention_mechanism!r}")
        if attention_layer_size is not None:
            if attention_layer is not None:
                raise ValueError("give attention_layer_size or attention_layer, but not both")
            sizes = _as_list(attention_layer_size)
            attention_layer = [tf.layers.Dense(size, use_bias=False, name="attention_layer") for size in sizes]
        self._attention_layers = layers = (
            [None] * len(mechanisms) if attention_layer is None else _as_list(attention_layer)
        )
        if len(layers) != len(mechanisms):
            raise ValueError(f"there are {len(mechanisms)} attention mechanisms, but {len(layers)} attention layers")
        self._attention_layer_size = sum(map(self._depth, mechanisms, layers))
        self._cell_input_fn = cell_input_fn or (lambda inputs, attention: tf.concat([inputs, attention], -1))
        self._attention_fn, self._initial_cell_state = attention_fn or _compute_attention, initial_cell_state
        self._output_attention, self._alignment_history = output_attention, alignment_history

    def _depth(self, mechanism: Any, layer: Any) -> int:
        depth = int(mechanism.values.shape[-1])
        return depth if layer is None else int(layer.compute_output_shape([None, self._cell.output_size + depth])[-1])

    def _item_or_tuple(self, items: Iterable[Any]) -> Any:
        return tuple(items) if self._is_multi else next(iter(items))

    @property
    def output_size(self) -> Any:
        return self._attention_layer_size if self._output_attention else self._cell.output_size

    @property
    def state_size(self) -> Any:
        sizes = [mechanism.alignments_size for mechanism in self._attention_mechanisms]
        return AttentionWrapperState(
            self._cell.state_size,
            self._attention_layer_size,
            tf.TensorShape([]),
            self._item_or_tuple(sizes),
            self._item_or_tuple(size if self._alignment_history else () for size in sizes),
            self._item_or_tuple(mechanism.state_size for mechanism in self._attention_mechanisms),
        )

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        with tf.name_scope(f"{type(self).__name__}ZeroState", values=[batch_size]):
            given, mechanisms = self._initial_cell_state, self._attention_mechanisms
            alignments = [mechanism.initial_alignments(batch_size, dtype) for mechanism in mechanisms]
            histories = (
                tf.TensorArray(dtype, 0, dynamic_size=True, element_shape=each.shape) if self._alignment_history else ()
                for each in alignments
            )
            with tf.control_dependencies(self._batch_size_checks(batch_size)):
                attention = tf.identity(tf.zeros([batch_size, self._attention_layer_size], dtype))
            return AttentionWrapperState(
                self._cell.zero_state(batch_size, dtype) if given is None else given,
                attention,
                tf.constant(0),
                self._item_or_tuple(alignments),
                self._item_or_tuple(histories),
                self._item_or_tuple(mechanism.initial_state(batch_size, dtype) for mechanism in mechanisms),
            )

    def _batch_size_checks(self, batch_size: Any, error_message: str | None = None) -> list[Any]:
        message = error_message or (
            "the memory and the decoder differ in batch size; for beam search, pass the memory, its lengths and the "
            "initial state through tile_batch, and give zero_state the batch size times the beam width"
        )
        sizes = (tf.cast(mechanism.batch_size, tf.int32) for mechanism in self._attention_mechanisms)
        return [tf.assert_equal(tf.cast(batch_size, tf.int32), size, message=message) for size in sizes]

    def call(self, inputs: Any, state: Any) -> tuple[Any, Any]:
        if not isinstance(state, AttentionWrapperState):
            raise TypeError(f"expected an AttentionWrapperState, as zero_state gives, but got {type(state).__name__}")
        query, cell_state = self._cell(self._cell_input_fn(inputs, state.attention), state.cell_state)
        states, histories = (x if self._is_multi else [x] for x in (state.attention_state, state.alignment_history))
        attentions, alignments, states = zip(
            *(
                self._attention_fn(mechanism, query, own, layer)
                for mechanism, own, layer in zip(self._attention_mechanisms, states, self._attention_layers)
            )
        )
        if self._alignment_history:
            histories = [history.write(state.time, each) for history, each in zip(histories, alignments)]
        attention = tf.concat(attentions, 1)
        rest = map(self._item_or_tuple, (alignments, histories, states))
        following = AttentionWrapperState(cell_state, attention, state.time + 1, *rest)
        return attention if self._output_attention else query, following
