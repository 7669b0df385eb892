"""The normal distribution."""

import math
from typing import Any, Self

from ....graph.scopes import name_scope
from ....graph.tensor import Tensor
from ....ops.basic.arithmetic import log, square
from ....ops.basic.filling import zeros_like
from ....ops.basic.sources import as_operands
from ....ops.math.error_function import erfc
from ....ops.random.distributions import random_normal
from .base import Distribution

_LOG_ROOT_TAU = math.log(math.tau) / 2


class Normal(Distribution):
    """Normal distributions with the mean `loc` and the standard deviation `scale`. Draws have gradients for both."""

    def __init__(
        self, loc: Any, scale: Any, validate_args: bool = False, allow_nan_stats: bool = True, name: str = "Normal"
    ) -> None:
        with name_scope(name, values=[loc, scale]):
            self.loc, self.scale = as_operands(loc, scale)
            super().__init__(zeros_like(self.loc + self.scale), self.loc.dtype, validate_args, name)

    def mean(self) -> Tensor:
        """`loc`, for each of the batch."""
        return self.loc + self._each

    mode = mean

    def stddev(self) -> Tensor:
        """`scale`, for each of the batch."""
        return self.scale + self._each

    def variance(self) -> Tensor:
        """The square of `stddev`."""
        return square(self.stddev())

    def cdf(self, value: Any) -> Tensor:
        """The probability of a draw of at most `value`."""
        return erfc((self.loc - value) / (self.scale * math.sqrt(2))) / 2

    def _sample(self, sizes: Tensor, seed: int | None) -> Tensor:
        return self.loc + self.scale * random_normal(sizes, dtype=self.dtype, seed=seed)

    def _log_prob(self, value: Any) -> Tensor:
        return -square((self.loc - value) / self.scale) / 2 - log(self.scale) - _LOG_ROOT_TAU

    def _entropy(self) -> Tensor:
        return log(self.stddev()) + (0.5 + _LOG_ROOT_TAU)

    def _kl_divergence(self, other: Self) -> Tensor:
        ratio = self.scale / other.scale
        return (square((self.loc - other.loc) / other.scale) + square(ratio) - 1) / 2 - log(ratio)
