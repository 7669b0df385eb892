"""Uniform, Laplace, gamma, beta and Dirichlet distributions.

Draws from the last three have no gradient for a concentration.
"""

import math
from typing import Any, Self

import numpy as np

import tensor_stream as tf

from ....graph.tensor import Tensor
from ....ops.basic.sources import as_operands
from ....ops.random.gamma import random_gamma
from ...ops.singles import lbeta
from .base import Distribution


def _broadcast(*parameters: Any) -> list[Any]:
    tensors = as_operands(*parameters)
    zeros = tf.zeros_like(sum(tensors[1:], tensors[0]))
    return [x + zeros for x in tensors]


def _times_log(factor: Any, x: Any) -> Any:
    """Zero where the factor is, even at the edge of the support."""
    return factor * tf.log(tf.where_v2(tf.equal(factor, 0) & tf.equal(x, 0), 1, x))


def _gamma_draws(concentration: Any, sizes: Tensor, seed: int | None) -> Any:
    return random_gamma([], tf.broadcast_to(concentration, sizes), dtype=concentration.dtype, seed=seed)


class Uniform(Distribution):
    """Even distributions from `low` to below `high`."""

    def __init__(
        self,
        low: Any = 0.0,
        high: Any = 1.0,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Uniform",
    ) -> None:
        self.low, self.high = _broadcast(low, high)
        super().__init__(self.low, self.low.dtype, validate_args, name)

    def mean(self) -> Any:
        """The middle."""
        return (self.low + self.high) / 2

    def _sample(self, sizes: Tensor, seed: int | None) -> Any:
        return self.low + (self.high - self.low) * tf.random_uniform(sizes, dtype=self.dtype, seed=seed)

    def _log_prob(self, value: Any) -> Any:
        return tf.where_v2((self.low > value) | (self.high <= value), -math.inf, -self._entropy())

    def _entropy(self) -> Any:
        return tf.log(self.high - self.low)

    def _kl_divergence(self, other: Self) -> Any:
        is_inside = (other.low <= self.low) & (self.high <= other.high)
        return tf.where_v2(is_inside, other._entropy() - self._entropy(), math.inf)


class Laplace(Distribution):
    """Distributions whose density falls exponentially on both sides of `loc`."""

    def __init__(
        self, loc: Any, scale: Any, validate_args: bool = False, allow_nan_stats: bool = True, name: str = "Laplace"
    ) -> None:
        self.loc, self.scale = _broadcast(loc, scale)
        super().__init__(self.loc, self.loc.dtype, validate_args, name)

    def mean(self) -> Any:
        """`loc`, for each of the batch."""
        return self.loc

    mode = mean

    def _sample(self, sizes: Tensor, seed: int | None) -> Any:
        even = tf.random_uniform(sizes, np.finfo(self.dtype.numpy).epsneg - 1, 1, self.dtype, seed)
        return self.loc - self.scale * tf.sign(even) * tf.log1p(-tf.abs(even))

    def _log_prob(self, value: Any) -> Any:
        return -tf.abs(self.loc - value) / self.scale - tf.log(2 * self.scale)

    def _entropy(self) -> Any:
        return 1 + tf.log(2 * self.scale)

    def _kl_divergence(self, other: Self) -> Any:
        gap, ratio = tf.abs(self.loc - other.loc), self.scale / other.scale
        return gap / other.scale + ratio * tf.exp(-gap / self.scale) - tf.log(ratio) - 1


class Gamma(Distribution):
    """Gamma distributions with the shape `concentration` and the inverse scale `rate`."""

    def __init__(
        self,
        concentration: Any,
        rate: Any,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Gamma",
    ) -> None:
        self.concentration, self.rate = _broadcast(concentration, rate)
        super().__init__(self.rate, self.rate.dtype, validate_args, name)

    def mean(self) -> Any:
        """`concentration / rate`."""
        return self.concentration / self.rate

    def _sample(self, sizes: Tensor, seed: int | None) -> Any:
        return _gamma_draws(self.concentration, sizes, seed) / self.rate

    def _log_prob(self, value: Any) -> Any:
        scaled = self.rate * value
        return _times_log(self.concentration - 1, scaled) - scaled + tf.log(self.rate) - tf.lgamma(self.concentration)

    def _entropy(self) -> Any:
        a = self.concentration
        return a - tf.log(self.rate) + tf.lgamma(a) + (1 - a) * tf.digamma(a)

    def _kl_divergence(self, other: Self) -> Any:
        a, b, ratio = self.concentration, other.concentration, other.rate / self.rate
        return (a - b) * tf.digamma(a) - tf.lgamma(a) + tf.lgamma(b) - b * tf.log(ratio) + a * (ratio - 1)


class Dirichlet(Distribution):
    """Distributions over vectors that sum to one, along the last axis of `concentration`."""

    def __init__(
        self, concentration: Any, validate_args: bool = False, allow_nan_stats: bool = True, name: str = "Dirichlet"
    ) -> None:
        self.concentration: Any = tf.convert_to_tensor(concentration)
        self.total_concentration: Any = tf.reduce_sum(self.concentration, -1)
        super().__init__(self.total_concentration, self.concentration.dtype, validate_args, name)

    def mean(self) -> Any:
        """Each concentration's share of the total."""
        return self.concentration / self.total_concentration[..., None]

    def _sample(self, sizes: Tensor, seed: int | None) -> Any:
        draws = _gamma_draws(self.concentration, tf.concat([sizes, tf.shape(self.concentration)[-1:]], 0), seed)
        return draws / tf.reduce_sum(draws, -1, keepdims=True)

    def _log_prob(self, value: Any) -> Any:
        terms = _times_log(self.concentration - 1, tf.convert_to_tensor(value, self.dtype))
        return tf.reduce_sum(terms, -1) - lbeta(self.concentration)

    def _mean_log(self) -> Any:
        return tf.digamma(self.concentration) - tf.digamma(self.total_concentration)[..., None]

    def _entropy(self) -> Any:
        return lbeta(self.concentration) - tf.reduce_sum((self.concentration - 1) * self._mean_log(), -1)

    def _kl_divergence(self, other: Self) -> Any:
        a, b = self.concentration, other.concentration
        return tf.reduce_sum((a - b) * self._mean_log(), -1) - lbeta(a) + lbeta(b)


class Beta(Distribution):
    """Distributions between 0 and 1, whose mean is the share of `concentration1`."""

    def __init__(
        self,
        concentration1: Any,
        concentration0: Any,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Beta",
    ) -> None:
        self.concentration1, self.concentration0 = _broadcast(concentration1, concentration0)
        self._pairs = Dirichlet(tf.stack([self.concentration1, self.concentration0], -1))
        super().__init__(self.concentration1, self._pairs.dtype, validate_args, name)

    def mean(self) -> Any:
        """`concentration1 / (concentration1 + concentration0)`."""
        return self._pairs.mean()[..., 0]

    def _sample(self, sizes: Tensor, seed: int | None) -> Any:
        return self._pairs._sample(sizes, seed)[..., 0]

    def _log_prob(self, value: Any) -> Any:
        x = tf.convert_to_tensor(value, self.dtype)
        return self._pairs._log_prob(tf.stack([x, 1 - x], -1))

    def _entropy(self) -> Any:
        return self._pairs._entropy()

    def _kl_divergence(self, other: Self) -> Any:
        return self._pairs._kl_divergence(other._pairs)
