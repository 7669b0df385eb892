"""Pooling layers."""

from typing import Any

from ...graph.tensor import Tensor
from ...ops.convolution.pooling_variants import pool
from .arguments import Window
from .base import Layer


class _Pooling(Layer):
    _kind: str
    _rank: int

    def __init__(
        self,
        pool_size: Any,
        strides: Any,
        padding: str = "valid",
        data_format: str = "channels_last",
        name: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(name=name, **kwargs)
        self._window = Window(self._rank, pool_size, strides, padding, data_format)

    def call(self, inputs: Any) -> Tensor:
        window, name = self._window, f"{self._kind.title()}Pool"
        window.check(inputs.shape, self.name)
        return pool(inputs, window.size, self._kind, window.padding, None, window.strides, name, window.layout)


class MaxPooling1D(_Pooling):
    """The greatest element of each window of sequences [batch, width, channels]."""

    _kind, _rank = "MAX", 1


class MaxPooling2D(_Pooling):
    """The greatest element of each window of images [batch, rows, columns, channels]."""

    _kind, _rank = "MAX", 2


class MaxPooling3D(_Pooling):
    """The greatest element of each window of volumes [batch, depth, rows, columns, channels]."""

    _kind, _rank = "MAX", 3


class AveragePooling1D(_Pooling):
    """The mean of each window of sequences [batch, width, channels]."""

    _kind, _rank = "AVG", 1


class AveragePooling2D(_Pooling):
    """The mean of each window of images [batch, rows, columns, channels]."""

    _kind, _rank = "AVG", 2


class AveragePooling3D(_Pooling):
    """The mean of each window of volumes [batch, depth, rows, columns, channels]."""

    _kind, _rank = "AVG", 3
