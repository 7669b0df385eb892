"""Layers, as classes and as functions. Their variables have the names that TensorFlow gives them."""

from .._namespaces import on_first_use
from .base import Layer
from .base import functional as _functional
from .convolutional import Conv1D, Conv2D, Conv2DTranspose, SeparableConv2D
from .core import Dense, Dropout, Flatten, dropout, flatten
from .normalization import BatchNormalization, batch_normalization
from .pooling import AveragePooling1D, AveragePooling2D, MaxPooling1D, MaxPooling2D

__getattr__ = on_first_use(__name__)

dense = _functional(Dense)
conv1d = _functional(Conv1D)
conv2d = _functional(Conv2D)
conv2d_transpose = _functional(Conv2DTranspose)
separable_conv2d = _functional(SeparableConv2D)
average_pooling1d = _functional(AveragePooling1D)
average_pooling2d = _functional(AveragePooling2D)
max_pooling1d = _functional(MaxPooling1D)
max_pooling2d = _functional(MaxPooling2D)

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
