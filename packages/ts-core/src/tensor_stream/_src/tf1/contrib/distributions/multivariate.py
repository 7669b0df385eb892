"""Normal distributions over vectors."""

from typing import Any, Self

from ....graph.scopes import name_scope
from ....graph.tensor import Tensor
from ....ops.array.concatenation import concat
from ....ops.basic.arithmetic import absolute
from ....ops.basic.reductions import reduce_sum
from ....ops.basic.shapes import shape
from .base import Distribution
from .normal import Normal


class MultivariateNormalDiag(Distribution):
    """Vectors of independent normal numbers, along the last axis of `loc` and `scale_diag`."""

    def __init__(
        self,
        loc: Any = None,
        scale_diag: Any = None,
        *,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "MultivariateNormalDiag",
    ) -> None:
        if loc is None and scale_diag is None:
            raise ValueError("MultivariateNormalDiag needs loc or scale_diag")
        with name_scope(name, values=[loc, scale_diag]):
            self._parts = Normal(0.0 if loc is None else loc, 1.0 if scale_diag is None else absolute(scale_diag))
            super().__init__(reduce_sum(self._parts._each, -1), self._parts.dtype, validate_args, name)
        self.loc = self._parts.loc

    def mean(self) -> Tensor:
        """`loc`, for each of the batch."""
        return self._parts.mean()

    mode = mean

    def stddev(self) -> Tensor:
        """The standard deviation of each component."""
        return self._parts.stddev()

    def _sample(self, sizes: Tensor, seed: int | None) -> Tensor:
        return self._parts._sample(concat([sizes, shape(self._parts._each)[-1:]], 0), seed)

    def _log_prob(self, value: Any) -> Tensor:
        return reduce_sum(self._parts._log_prob(value), -1)

    def _entropy(self) -> Tensor:
        return reduce_sum(self._parts._entropy(), -1)

    def _kl_divergence(self, other: Self) -> Tensor:
        return reduce_sum(self._parts._kl_divergence(other._parts), -1)
