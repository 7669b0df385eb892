"""Layers, as classes and as functions. Their variables have the names that TensorFlow gives them."""

from ._src.library.layers.base import Layer
from ._src.library.layers.convolutional import Conv1D, Conv2D, Conv2DTranspose, SeparableConv2D
from ._src.library.layers.core import Dense, Dropout, Flatten, dropout, flatten
from ._src.library.layers.functions import (
    average_pooling1d,
    average_pooling2d,
    conv1d,
    conv2d,
    conv2d_transpose,
    dense,
    max_pooling1d,
    max_pooling2d,
    separable_conv2d,
)
from ._src.library.layers.normalization import BatchNormalization, batch_normalization
from ._src.library.layers.pooling import AveragePooling1D, AveragePooling2D, MaxPooling1D, MaxPooling2D
from ._src.namespaces import on_first_use

__getattr__ = on_first_use(__name__)

__all__ = [
    "AveragePooling1D",
    "AveragePooling2D",
    "BatchNormalization",
    "Conv1D",
    "Conv2D",
    "Conv2DTranspose",
    "Dense",
    "Dropout",
    "Flatten",
    "Layer",
    "MaxPooling1D",
    "MaxPooling2D",
    "SeparableConv2D",
    "average_pooling1d",
    "average_pooling2d",
    "batch_normalization",
    "conv1d",
    "conv2d",
    "conv2d_transpose",
    "dense",
    "dropout",
    "flatten",
    "max_pooling1d",
    "max_pooling2d",
    "separable_conv2d",
]
