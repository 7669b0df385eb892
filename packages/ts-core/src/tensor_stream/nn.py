"""The building blocks of neural networks."""

from .ops.activations import bias_add, relu, sigmoid, tanh
from .ops.convolution import conv2d
from .ops.dropout import dropout
from .ops.softmax import log_softmax, softmax, softmax_cross_entropy_with_logits, softmax_cross_entropy_with_logits_v2

__all__ = [
    "bias_add",
    "conv2d",
    "dropout",
    "log_softmax",
    "relu",
    "sigmoid",
    "softmax",
    "softmax_cross_entropy_with_logits",
    "softmax_cross_entropy_with_logits_v2",
    "tanh",
]
