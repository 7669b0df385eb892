"""An encoder and a decoder together. Unless they are tied, the encoder has a copy of the cell, with its own weights."""

from collections.abc import Callable, Sequence
from typing import Any

import tensor_stream as tf

from ....graph.tensor import Tensor
from ....library.recurrent.base import RNNCell
from ..rnn.wrappers import EmbeddingWrapper, OutputProjectionWrapper
from .decoders import embedded, embedding_attention_decoder, embedding_rnn_decoder, rnn_decoder

_Steps = Sequence[Any]
_Result = tuple[list[Tensor], Any]


def basic_rnn_seq2seq(
    encoder_inputs: _Steps, decoder_inputs: _Steps, cell: RNNCell, dtype: Any = tf.float32, scope: Any = None
) -> _Result:
    """The decoder starts from the encoder's last state."""
    with tf.variable_scope(scope or "basic_rnn_seq2seq"):
        _, state = tf.nn.static_rnn(cell._unbuilt(), encoder_inputs, dtype=dtype)
        return rnn_decoder(decoder_inputs, state, cell)


def tied_rnn_seq2seq(
    encoder_inputs: _Steps,
    decoder_inputs: _Steps,
    cell: RNNCell,
    loop_function: Callable[[Tensor, int], Any] | None = None,
    dtype: Any = tf.float32,
    scope: Any = None,
) -> _Result:
    """`basic_rnn_seq2seq` whose two halves share their weights."""
    with tf.variable_scope("combined_tied_rnn_seq2seq") as opened:
        _, state = tf.nn.static_rnn(cell, encoder_inputs, dtype=dtype, scope=scope or "tied_rnn_seq2seq")
        opened.reuse_variables()
        return rnn_decoder(decoder_inputs, state, cell, loop_function, scope or "tied_rnn_seq2seq")


def _encoded(ids: _Steps, cell: RNNCell, symbols: int, embedding_size: int) -> Any:
    encoder = EmbeddingWrapper(cell._unbuilt(), symbols, embedding_size)
    return tf.nn.static_rnn(encoder, ids, dtype=tf.get_variable_scope().dtype)


def embedding_rnn_seq2seq(
    encoder_inputs: _Steps,
    decoder_inputs: _Steps,
    cell: RNNCell,
    num_encoder_symbols: int,
    num_decoder_symbols: int,
    embedding_size: int,
    output_projection: Any = None,
    feed_previous: Any = False,
    dtype: Any = None,
    scope: Any = None,
) -> _Result:
    """From ids to logits; or to the cell's outputs, if `output_projection` gives the weights and biases for those."""
    with tf.variable_scope(scope or "embedding_rnn_seq2seq", dtype=dtype):
        _, state = _encoded(encoder_inputs, cell, num_encoder_symbols, embedding_size)
        cell = OutputProjectionWrapper(cell, num_decoder_symbols) if output_projection is None else cell
        sizes = num_decoder_symbols, embedding_size
        return embedding_rnn_decoder(decoder_inputs, state, cell, *sizes, output_projection, feed_previous)


def embedding_tied_rnn_seq2seq(
    encoder_inputs: _Steps,
    decoder_inputs: _Steps,
    cell: RNNCell,
    num_symbols: int,
    embedding_size: int,
    num_decoder_symbols: int | None = None,
    output_projection: Any = None,
    feed_previous: Any = False,
    dtype: Any = None,
    scope: Any = None,
) -> _Result:
    """`embedding_rnn_seq2seq` whose two halves share their embeddings and weights."""
    with tf.variable_scope(scope or "embedding_tied_rnn_seq2seq", dtype=dtype) as opened:
        table = tf.get_variable("embedding", [num_symbols, embedding_size])
        sources = [tf.nn.embedding_lookup(table, ids) for ids in encoder_inputs]
        inputs, previous = embedded(decoder_inputs, table, output_projection, feed_previous)
        cell = OutputProjectionWrapper(cell, num_decoder_symbols or num_symbols) if output_projection is None else cell
        return tied_rnn_seq2seq(sources, inputs, cell, previous, opened.dtype)


def embedding_attention_seq2seq(
    encoder_inputs: _Steps,
    decoder_inputs: _Steps,
    cell: RNNCell,
    num_encoder_symbols: int,
    num_decoder_symbols: int,
    embedding_size: int,
    num_heads: int = 1,
    output_projection: Any = None,
    feed_previous: Any = False,
    dtype: Any = None,
    scope: Any = None,
    initial_state_attention: bool = False,
) -> _Result:
    """`embedding_rnn_seq2seq` whose decoder attends to the encoder's outputs."""
    with tf.variable_scope(scope or "embedding_attention_seq2seq", dtype=dtype):
        outputs, state = _encoded(encoder_inputs, cell, num_encoder_symbols, embedding_size)
        cell = OutputProjectionWrapper(cell, num_decoder_symbols) if output_projection is None else cell
        return embedding_attention_decoder(
            *(decoder_inputs, state, tf.stack(outputs, 1), cell, num_decoder_symbols, embedding_size, num_heads),
            output_projection=output_projection,
            feed_previous=feed_previous,
            initial_state_attention=initial_state_attention,
        )
