"""The layers that came before `tf.layers`. Their variables are "weights" and "biases", and they default to ReLU."""

from ....namespaces import on_first_use
from .affine import bias_add, conv2d, conv2d_transpose, embed_sequence, fully_connected, linear
from .normalization import batch_norm, instance_norm, layer_norm
from .plain import avg_pool2d, dropout, flatten, max_pool2d
from .weights import (
    apply_regularization,
    l1_l2_regularizer,
    l1_regularizer,
    l2_regularizer,
    variance_scaling_initializer,
    xavier_initializer,
)

__getattr__ = on_first_use(__name__)

convolution2d, convolution2d_transpose, xavier_initializer_conv2d = conv2d, conv2d_transpose, xavier_initializer

__all__ = [
    "apply_regularization",
    "avg_pool2d",
    "batch_norm",
    "bias_add",
    "conv2d",
    "conv2d_transpose",
    "convolution2d",
    "convolution2d_transpose",
    "dropout",
    "embed_sequence",
    "flatten",
    "fully_connected",
    "instance_norm",
    "l1_l2_regularizer",
    "l1_regularizer",
    "l2_regularizer",
    "layer_norm",
    "linear",
    "max_pool2d",
    "variance_scaling_initializer",
    "xavier_initializer",
    "xavier_initializer_conv2d",
]
