"""Decoders that are unrolled over a list of steps. Each gives a list of outputs and the last state."""

from collections.abc import Callable, Sequence
from typing import Any

import tensor_stream as tf

from ....graph.nesting import flatten
from ....graph.tensor import Tensor
from ....library.recurrent.base import RNNCell
from ...batches import size_along
from ..rnn.linear import linear


def rnn_decoder(
    decoder_inputs: Sequence[Any],
    initial_state: Any,
    cell: RNNCell,
    loop_function: Callable[[Tensor, int], Any] | None = None,
    scope: Any = None,
) -> tuple[list[Tensor], Any]:
    """Like `static_rnn`, but `loop_function(previous_output, step)` can replace each input after the first."""
    with tf.variable_scope(scope or "rnn_decoder") as opened:
        return _unrolled(cell, decoder_inputs, initial_state, loop_function, opened)


def _unrolled(cell: Any, steps: Sequence[Any], state: Any, loop_function: Any, scope: Any) -> tuple[list[Tensor], Any]:
    outputs: list[Tensor] = []
    for step, inputs in enumerate(steps):
        if outputs and loop_function:
            with tf.variable_scope("loop_function", reuse=True):
                inputs = loop_function(outputs[-1], step)
        output, state = cell(inputs, state)
        outputs.append(output)
        scope.reuse_variables()
    return outputs, state


def attention_decoder(
    decoder_inputs: Sequence[Any],
    initial_state: Any,
    attention_states: Any,
    cell: RNNCell,
    output_size: int | None = None,
    num_heads: int = 1,
    loop_function: Callable[[Tensor, int], Any] | None = None,
    dtype: Any = None,
    scope: Any = None,
    initial_state_attention: bool = False,
) -> tuple[list[Tensor], Any]:
    """`rnn_decoder`, with additive attention to `attention_states` [batch, time, depth] (Vinyals et al., 2015)."""
    if not decoder_inputs or num_heads < 1:
        raise ValueError(f"there must be a step and a head, but there are {len(decoder_inputs)} and {num_heads}")
    memory = tf.convert_to_tensor(attention_states)
    if (depth := memory.shape.with_rank(3)[2].value) is None:
        raise ValueError(f"the depth of attention_states must be known, but their shape is {memory.shape}")

    contexts: list[Tensor] = []  # each head's, from the last step

    def attend(state: Any) -> list[Tensor]:
        found = []
        for index, (keys, direction) in enumerate(heads):
            with tf.variable_scope(f"Attention_{index}"):
                scores = tf.reduce_sum(tf.tanh(keys + linear(flatten(state), depth)[:, None]) * direction, 2)
                found.append(tf.matmul(tf.nn.softmax(scores)[:, None], memory)[:, 0])
        return found

    def step(inputs: Any, state: Any) -> tuple[Tensor, Any]:
        nonlocal contexts
        output, state = cell(linear([inputs, *contexts], inputs.shape[1]), state)
        with tf.variable_scope(tf.get_variable_scope(), reuse=initial_state_attention):
            contexts = attend(state)
        with tf.variable_scope("AttnOutputProjection"):
            return linear([output, *contexts], output_size or cell.output_size), state

    with tf.variable_scope(scope or "attention_decoder", dtype=dtype) as opened:
        heads = []
        for index in range(num_heads):
            kernel = tf.get_variable(f"AttnW_{index}", [1, 1, depth, depth])
            heads.append((tf.tensordot(memory, kernel[0, 0], 1), tf.get_variable(f"AttnV_{index}", [depth])))
        nothing = tf.zeros([size_along(memory, 0), depth], memory.dtype)
        contexts = attend(initial_state) if initial_state_attention else [nothing] * num_heads
        steps = list(map(tf.convert_to_tensor, decoder_inputs))
        return _unrolled(step, steps, initial_state, loop_function, opened)


def embedded(
    ids: Sequence[Any], table: Any, projection: Any, feed_previous: Any, trains_previous: bool = True
) -> tuple[list[Tensor], Callable[[Tensor, int], Any] | None]:
    """A decoder's inputs, and the `loop_function` that reads the last step's best id where `feed_previous` holds."""
    inputs, is_fed = [tf.nn.embedding_lookup(table, each) for each in ids], tf.is_tensor(feed_previous)

    def previous(output: Tensor, step: int) -> Any:
        logits = output if projection is None else tf.nn.xw_plus_b(output, *projection)
        own = tf.nn.embedding_lookup(table, tf.argmax(logits, 1))
        own = own if trains_previous and not is_fed else tf.stop_gradient(own)
        return tf.where_v2(feed_previous, own, inputs[step]) if is_fed else own

    return inputs, previous if is_fed or feed_previous else None


def embedding_rnn_decoder(
    decoder_inputs: Sequence[Any],
    initial_state: Any,
    cell: RNNCell,
    num_symbols: int,
    embedding_size: int,
    output_projection: Any = None,
    feed_previous: Any = False,
    update_embedding_for_previous: bool = True,
    scope: Any = None,
) -> tuple[list[Tensor], Any]:
    """`rnn_decoder` of ids. With `feed_previous` it reads only the first, and then its own best guesses."""
    with tf.variable_scope(scope or "embedding_rnn_decoder"):
        table = tf.get_variable("embedding", [num_symbols, embedding_size])
        inputs, previous = embedded(
            decoder_inputs, table, output_projection, feed_previous, update_embedding_for_previous
        )
        return rnn_decoder(inputs, initial_state, cell, previous)


def embedding_attention_decoder(
    decoder_inputs: Sequence[Any],
    initial_state: Any,
    attention_states: Any,
    cell: RNNCell,
    num_symbols: int,
    embedding_size: int,
    num_heads: int = 1,
    output_size: int | None = None,
    output_projection: Any = None,
    feed_previous: Any = False,
    update_embedding_for_previous: bool = True,
    dtype: Any = None,
    scope: Any = None,
    initial_state_attention: bool = False,
) -> tuple[list[Tensor], Any]:
    """`embedding_rnn_decoder`, with attention."""
    with tf.variable_scope(scope or "embedding_attention_decoder", dtype=dtype):
        table = tf.get_variable("embedding", [num_symbols, embedding_size])
        inputs, previous = embedded(
            decoder_inputs, table, output_projection, feed_previous, update_embedding_for_previous
        )
        given = inputs, initial_state, attention_states, cell, output_size, num_heads, previous
        return attention_decoder(*given, initial_state_attention=initial_state_attention)
