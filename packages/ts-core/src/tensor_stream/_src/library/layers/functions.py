"""The functional forms of the layers that need nothing of their own."""

from .base import functional
from .convolutional import Conv1D, Conv2D, Conv2DTranspose, Conv3D, Conv3DTranspose, SeparableConv1D, SeparableConv2D
from .core import Dense
from .pooling import AveragePooling1D, AveragePooling2D, AveragePooling3D, MaxPooling1D, MaxPooling2D, MaxPooling3D

dense = functional(Dense)
conv1d = functional(Conv1D)
conv2d = functional(Conv2D)
conv2d_transpose = functional(Conv2DTranspose)
conv3d = functional(Conv3D)
conv3d_transpose = functional(Conv3DTranspose)
separable_conv1d = functional(SeparableConv1D)
separable_conv2d = functional(SeparableConv2D)
average_pooling1d = functional(AveragePooling1D)
average_pooling2d = functional(AveragePooling2D)
average_pooling3d = functional(AveragePooling3D)
max_pooling1d = functional(MaxPooling1D)
max_pooling2d = functional(MaxPooling2D)
max_pooling3d = functional(MaxPooling3D)
