"""The functional forms of the layers that need nothing of their own."""

from .base import functional
from .convolutional import Conv1D, Conv2D, Conv2DTranspose, SeparableConv2D
from .core import Dense
from .pooling import AveragePooling1D, AveragePooling2D, MaxPooling1D, MaxPooling2D

dense = functional(Dense)
conv1d = functional(Conv1D)
conv2d = functional(Conv2D)
conv2d_transpose = functional(Conv2DTranspose)
separable_conv2d = functional(SeparableConv2D)
average_pooling1d = functional(AveragePooling1D)
average_pooling2d = functional(AveragePooling2D)
max_pooling1d = functional(MaxPooling1D)
max_pooling2d = functional(MaxPooling2D)
