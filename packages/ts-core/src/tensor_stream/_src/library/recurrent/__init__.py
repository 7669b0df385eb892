"""Recurrent networks. Users find them in `tf.nn`."""

from .bidirectional import bidirectional_dynamic_rnn, static_bidirectional_rnn
from .rnn import dynamic_rnn, static_rnn

__all__ = ["bidirectional_dynamic_rnn", "dynamic_rnn", "static_bidirectional_rnn", "static_rnn"]
