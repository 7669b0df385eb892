"""Initializers: callables that give a variable's initial value from its shape and dtype."""

import math
from abc import ABC, abstractmethod
from typing import Any

from .graph import dtypes
from .graph.dtypes import DType, as_dtype
from .graph.shapes import TensorShape
from .graph.tensor import Tensor, TensorLike
from .ops.array.ranges import eye
from .ops.basic import filling, sources
from .ops.basic.casts import cast
from .ops.basic.logic import select
from .ops.basic.reductions import reduce_sum
from .ops.basic.shapes import reshape, transpose
from .ops.random import distributions

_TRUNCATED_DEVIATION = 0.87962566103423978  # the standard deviation of a unit normal truncated at 2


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
        return filling.zeros(shape, dtype)


class ones_initializer(Initializer):
    """Ones."""

    def _build(self, shape: Any, dtype: DType) -> Tensor:
        return filling.ones(shape, dtype)


class constant_initializer(Initializer):
    """The elements of `value` in order, with the last one repeated. With `verify_shape`, its shape must be exact."""

    def __init__(self, value: Any = 0, dtype: Any = dtypes.float32, verify_shape: bool = False) -> None:
        if isinstance(value, TensorLike):
            raise TypeError(f"expected numbers or an array; to start from '{value.name}', make it the initializer")
        super().__init__(dtype)
        self.value, self.verify_shape = value, verify_shape

    def _build(self, shape: Any, dtype: DType) -> Tensor:
        return sources.constant(self.value, dtype, shape, verify_shape=self.verify_shape)


class random_uniform_initializer(Initializer):
    """Numbers drawn evenly from [minval, maxval), which is [0, 1) by default."""

    def __init__(
        self, minval: Any = 0, maxval: Any = None, seed: int | None = None, dtype: Any = dtypes.float32
    ) -> None:
        super().__init__(dtype)
        self.minval, self.maxval, self.seed = minval, maxval, seed

    def _build(self, shape: Any, dtype: DType) -> Tensor:
        return distributions.random_uniform(shape, self.minval, self.maxval, dtype, self.seed)


class _OfFloats(Initializer):
    def __init__(self, dtype: Any) -> None:
        super().__init__(dtype)
        if not self.dtype.is_floating:
            raise ValueError(f"{type(self).__name__} gives floats, not {self.dtype.name}")


class _Normal(_OfFloats):
    def __init__(
        self, mean: Any = 0.0, stddev: Any = 1.0, seed: int | None = None, dtype: Any = dtypes.float32
    ) -> None:
        super().__init__(dtype)
        self.mean, self.stddev, self.seed = mean, stddev, seed


class random_normal_initializer(_Normal):
    """Numbers drawn from a normal distribution."""

    def _build(self, shape: Any, dtype: DType) -> Tensor:
        return distributions.random_normal(shape, self.mean, self.stddev, dtype, self.seed)


class truncated_normal_initializer(_Normal):
    """Numbers drawn from the part of a normal distribution that is within two deviations of the mean."""

    def _build(self, shape: Any, dtype: DType) -> Tensor:
        return distributions.truncated_normal(shape, self.mean, self.stddev, dtype, self.seed)


class _Scaled(_OfFloats):
    """Scaled by the shape: the last two sizes are fan-in and fan-out, and any before them the receptive field."""

    def _build(self, shape: Any, dtype: DType) -> Tensor:
        if not dtype.is_floating:
            raise ValueError(f"{type(self).__name__} makes floats, not {dtype.name}")
        return self._scaled([int(size) for size in TensorShape(shape)], dtype)

    @abstractmethod
    def _scaled(self, sizes: list[int], dtype: DType) -> Tensor: ...


class variance_scaling_initializer(_Scaled):
    """Numbers of variance `scale / n`, where `mode` says what n counts: "fan_in", "fan_out" or "fan_avg".

    `distribution` is "truncated_normal" (or "normal"), "untruncated_normal" or "uniform".
    """

    def __init__(
        self,
        scale: float = 1.0,
        mode: str = "fan_in",
        distribution: str = "truncated_normal",
        seed: int | None = None,
        dtype: Any = dtypes.float32,
    ) -> None:
        super().__init__(dtype)
        self.scale, self.mode, self.distribution, self.seed = scale, mode, distribution.lower(), seed
        if scale <= 0:
            raise ValueError(f"scale must be positive, but is {scale}")
        if mode not in ("fan_in", "fan_out", "fan_avg"):
            raise ValueError(f"mode must be 'fan_in', 'fan_out' or 'fan_avg', not {mode!r}")
        if self.distribution not in ("normal", "truncated_normal", "untruncated_normal", "uniform"):
            raise ValueError(f"expected 'truncated_normal', 'untruncated_normal' or 'uniform', not {distribution!r}")

    def _scaled(self, sizes: list[int], dtype: DType) -> Tensor:
        *window, inputs, outputs = sizes if len(sizes) > 1 else [math.prod(sizes)] * 2
        fan = math.prod(window) * {"fan_in": inputs, "fan_out": outputs, "fan_avg": (inputs + outputs) / 2}[self.mode]
        variance = self.scale / max(1, fan)
        if self.distribution == "uniform":
            return distributions.random_uniform(
                sizes, -math.sqrt(3 * variance), math.sqrt(3 * variance), dtype, self.seed
            )
        if self.distribution == "untruncated_normal":
            return distributions.random_normal(sizes, 0, math.sqrt(variance), dtype, self.seed)
        return distributions.truncated_normal(sizes, 0, math.sqrt(variance) / _TRUNCATED_DEVIATION, dtype, self.seed)


class glorot_uniform_initializer(variance_scaling_initializer):
    """Numbers drawn evenly from within `sqrt(6 / (fan_in + fan_out))` of zero, which keeps signals at one scale."""

    def __init__(self, seed: int | None = None, dtype: Any = dtypes.float32) -> None:
        super().__init__(1.0, "fan_avg", "uniform", seed, dtype)


class glorot_normal_initializer(variance_scaling_initializer):
    """Truncated normal numbers of variance `2 / (fan_in + fan_out)`."""

    def __init__(self, seed: int | None = None, dtype: Any = dtypes.float32) -> None:
        super().__init__(1.0, "fan_avg", "truncated_normal", seed, dtype)


def he_normal(seed: int | None = None) -> Initializer:
    """Truncated normal numbers of variance `2 / fan_in`, which suits ReLU."""
    return variance_scaling_initializer(2.0, seed=seed)


def he_uniform(seed: int | None = None) -> Initializer:
    """Evenly drawn numbers of variance `2 / fan_in`, which suits ReLU."""
    return variance_scaling_initializer(2.0, distribution="uniform", seed=seed)


def lecun_normal(seed: int | None = None) -> Initializer:
    """Truncated normal numbers of variance `1 / fan_in`."""
    return variance_scaling_initializer(seed=seed)


def lecun_uniform(seed: int | None = None) -> Initializer:
    """Evenly drawn numbers of variance `1 / fan_in`."""
    return variance_scaling_initializer(distribution="uniform", seed=seed)


class uniform_unit_scaling_initializer(_Scaled):
    """Numbers drawn evenly from within `factor * sqrt(3 / n)` of zero; n is the product of all sizes but the last."""

    def __init__(self, factor: float = 1.0, seed: int | None = None, dtype: Any = dtypes.float32) -> None:
        super().__init__(dtype)
        self.factor, self.seed = factor, seed

    def _scaled(self, sizes: list[int], dtype: DType) -> Tensor:
        limit = self.factor * math.sqrt(3 / max(1, math.prod(sizes[:-1])))
        return distributions.random_uniform(sizes, -limit, limit, dtype, self.seed)


class orthogonal_initializer(_Scaled):
    """`gain` times a random matrix with orthonormal rows or columns. All the axes but the last count as its rows."""

    def __init__(self, gain: float = 1.0, seed: int | None = None, dtype: Any = dtypes.float32) -> None:
        super().__init__(dtype)
        self.gain, self.seed = gain, seed

    def _scaled(self, sizes: list[int], dtype: DType) -> Tensor:
        from .ops.linalg.factorizations import qr  # which `import tensor_stream` leaves out

        if len(sizes) < 2:
            raise ValueError(f"an orthogonal tensor needs at least two axes, but the shape is {sizes}")
        rows, columns = math.prod(sizes[:-1]), sizes[-1]
        precise = dtypes.at_least_float32(dtype)
        noise = distributions.random_normal([max(rows, columns), min(rows, columns)], dtype=precise, seed=self.seed)
        q, r = qr(noise)
        # With the signs that make r's diagonal positive, every orthogonal matrix is equally likely.
        q = select(reduce_sum(r * eye(min(rows, columns), dtype=precise), 0) < 0, -q, q)
        return cast(reshape(transpose(q) if rows < columns else q, sizes) * self.gain, dtype)


class identity(_Scaled):
    """A matrix with `gain` on its diagonal."""

    def __init__(self, gain: float = 1.0, dtype: Any = dtypes.float32) -> None:
        super().__init__(dtype)
        self.gain = gain

    def _scaled(self, sizes: list[int], dtype: DType) -> Tensor:
        if len(sizes) != 2:
            raise ValueError(f"an identity matrix has two axes, but the shape is {sizes}")
        return eye(sizes[0], sizes[1], dtype=dtype) * self.gain
