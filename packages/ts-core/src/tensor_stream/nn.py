"""The building blocks of neural networks."""

from ._namespaces import on_first_use
from .ops.activations import bias_add, relu, relu6, sigmoid, tanh
from .ops.convolution import conv2d, conv2d_backprop_filter, conv2d_backprop_input
from .ops.cross_entropy import (
    sigmoid_cross_entropy_with_logits,
    softmax_cross_entropy_with_logits,
    softmax_cross_entropy_with_logits_v2,
    sparse_softmax_cross_entropy_with_logits,
)
from .ops.dropout import dropout
from .ops.embeddings import embedding_lookup
from .ops.norms import l2_normalize
from .ops.softmax import log_softmax, softmax
from .ops.sorting import top_k

__getattr__ = on_first_use(
    __name__,
    rnn_cell="recurrent.rnn_cell",
    bidirectional_dynamic_rnn="recurrent:bidirectional_dynamic_rnn",
    dynamic_rnn="recurrent:dynamic_rnn",
    static_bidirectional_rnn="recurrent:static_bidirectional_rnn",
    static_rnn="recurrent:static_rnn",
)

__all__ = [
    "bias_add",
    "conv2d",
    "conv2d_backprop_filter",
    "conv2d_backprop_input",
    "dropout",
    "embedding_lookup",
    "l2_normalize",
    "log_softmax",
    "relu",
    "relu6",
    "sigmoid",
    "sigmoid_cross_entropy_with_logits",
    "softmax",
    "softmax_cross_entropy_with_logits",
    "softmax_cross_entropy_with_logits_v2",
    "sparse_softmax_cross_entropy_with_logits",
    "tanh",
    "top_k",
]
