"""Sequence models whose steps are the items of lists."""

# ruff: noqa: F401

from .... import namespaces as _namespaces
from .decoders import attention_decoder, embedding_attention_decoder, embedding_rnn_decoder, rnn_decoder
from .losses import model_with_buckets, sequence_loss, sequence_loss_by_example
from .models import (
    basic_rnn_seq2seq,
    embedding_attention_seq2seq,
    embedding_rnn_seq2seq,
    embedding_tied_rnn_seq2seq,
    tied_rnn_seq2seq,
)

__all__ = _namespaces.public_names(__name__)
__getattr__ = _namespaces.on_first_use(__name__)
