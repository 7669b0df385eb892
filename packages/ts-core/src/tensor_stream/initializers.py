"""Initializers: recipes for a variable's first value, which are given its shape and dtype later."""

import math
from abc import ABC, abstractmethod
from typing import Any

from .graph import dtypes
from .graph.dtypes import DType, as_dtype
from .graph.shapes import TensorShape
from .graph.tensor import Tensor, TensorLike
from .ops.filling import ones, zeros
from .ops.random import random_normal, random_uniform, truncated_normal
from .ops.sources import constant


class Initializer(ABC):
    """Called with a shape, and optionally a dtype to use in place of its own, it builds a tensor."""

    def __init__(self, dtype: Any = dtypes.float32) -> None:
        self.dtype = as_dtype(dtype)

    def __call__(self, shape: Any, dtype: Any = None, partition_info: None = None) -> Tensor:
        return self._build(shape, self.dtype if dtype is None else as_dtype(dtype))

    @abstractmethod
    def _build(self, shape: Any, dtype: DType) -> Tensor: ...


class zeros_initializer(Initializer):
    """Zeros."""

    def _build(self, shape: Any, dtype: DType) -> Tensor:
        return zeros(shape, dtype)


class ones_initializer(Initializer):
    """Ones."""

    def _build(self, shape: Any, dtype: DType) -> Tensor:
        return ones(shape, dtype)


class constant_initializer(Initializer):
    """The elements of `value` in order, with the last one repeated. With `verify_shape`, its shape must be exact."""

    def __init__(self, value: Any = 0, dtype: Any = dtypes.float32, verify_shape: bool = False) -> None:
        if isinstance(value, TensorLike):
            raise TypeError(f"expected numbers or an array; to start from '{value.name}', make it the initializer")
        super().__init__(dtype)
        self.value, self.verify_shape = value, verify_shape

    def _build(self, shape: Any, dtype: DType) -> Tensor:
        return constant(self.value, dtype, shape, verify_shape=self.verify_shape)


class random_uniform_initializer(Initializer):
    """Numbers drawn evenly from [minval, maxval), which is [0, 1) by default."""

    def __init__(
        self, minval: Any = 0, maxval: Any = None, seed: int | None = None, dtype: Any = dtypes.float32
    ) -> None:
        super().__init__(dtype)
        self.minval, self.maxval, self.seed = minval, maxval, seed

    def _build(self, shape: Any, dtype: DType) -> Tensor:
        return random_uniform(shape, self.minval, self.maxval, dtype, self.seed)


class _Normal(Initializer):
    def __init__(
        self, mean: Any = 0.0, stddev: Any = 1.0, seed: int | None = None, dtype: Any = dtypes.float32
    ) -> None:
        super().__init__(dtype)
        self.mean, self.stddev, self.seed = mean, stddev, seed


class random_normal_initializer(_Normal):
    """Numbers drawn from a normal distribution."""

    def _build(self, shape: Any, dtype: DType) -> Tensor:
        return random_normal(shape, self.mean, self.stddev, dtype, self.seed)


class truncated_normal_initializer(_Normal):
    """Numbers drawn from the part of a normal distribution that is within two deviations of the mean."""

    def _build(self, shape: Any, dtype: DType) -> Tensor:
        return truncated_normal(shape, self.mean, self.stddev, dtype, self.seed)


class glorot_uniform_initializer(Initializer):
    """Numbers drawn evenly from within `sqrt(6 / (fan_in + fan_out))` of zero, which keeps signals at one scale."""

    def __init__(self, seed: int | None = None, dtype: Any = dtypes.float32) -> None:
        super().__init__(dtype)
        self.seed = seed

    def _build(self, shape: Any, dtype: DType) -> Tensor:
        if not dtype.is_floating:
            raise ValueError(f"glorot_uniform_initializer draws floats, not {dtype.name}")
        sizes = [int(size) for size in TensorShape(shape)]
        limit = math.sqrt(3 / max(1, _mean_fan(sizes)))
        return random_uniform(sizes, -limit, limit, dtype, self.seed)


def _mean_fan(sizes: list[int]) -> float:
    """The last two sizes count inputs and outputs. Any before them are a convolution's window."""
    if len(sizes) < 2:
        return math.prod(sizes)
    *window, inputs, outputs = sizes
    return math.prod(window) * (inputs + outputs) / 2
