"""Normal distributions over vectors."""

from typing import Any, Self

import tensor_stream as tf

from ....graph.exactness import exact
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


class MultivariateNormalTriL(Distribution):
    """Normal vectors whose covariance has the Cholesky factor `scale_tril`."""

    def __init__(
        self,
        loc: Any = None,
        scale_tril: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "MultivariateNormalTriL",
    ) -> None:
        if scale_tril is None:
            raise ValueError(f"{name} needs its matrix; without one, use MultivariateNormalDiag")
        with name_scope(name, values=[loc, scale_tril]):
            scale = tf.matrix_band_part(scale_tril, -1, 0)
            self.loc: Any = tf.zeros_like(scale[..., 0]) + (0 if loc is None else loc)
            self._scale: Any = scale + tf.zeros_like(self.loc)[..., None]
            self._standard = MultivariateNormalDiag(tf.zeros_like(self.loc))
            super().__init__(self._standard._each, scale.dtype, validate_args, name)

    def mean(self) -> Any:
        """`loc`, for each of the batch."""
        return self.loc

    mode = mean

    @exact
    def covariance(self) -> Tensor:
        """The covariance matrix, for each of the batch."""
        return tf.matmul(self._scale, self._scale, transpose_b=True)

    def _log_determinant(self) -> Tensor:
        return reduce_sum(tf.log(absolute(tf.matrix_diag_part(self._scale))), -1)

    def _solved(self, columns: Any) -> Any:
        """The inverse of the scale times some matrices, whose batch broadcasts with this one."""
        scale = self._scale + tf.zeros_like(columns[..., :1])
        return tf.matrix_triangular_solve(scale, columns + tf.zeros_like(scale[..., :1]))

    def _sample(self, sizes: Tensor, seed: int | None) -> Any:
        return self.loc + reduce_sum(self._scale * self._standard._sample(sizes, seed)[..., None, :], -1)

    def _log_prob(self, value: Any) -> Tensor:
        return self._standard._log_prob(self._solved((self.loc - value)[..., None])[..., 0]) - self._log_determinant()

    def _entropy(self) -> Tensor:
        return self._standard._entropy() + self._log_determinant()

    def _kl_divergence(self, other: Self) -> Tensor:
        spread = reduce_sum(tf.square(other._solved(self._scale)), [-2, -1]) / 2
        return spread - other._log_prob(self.loc) - self._entropy()


class MultivariateNormalFullCovariance(MultivariateNormalTriL):
    """Normal vectors with any covariance matrix."""

    def __init__(
        self,
        loc: Any = None,
        covariance_matrix: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "MultivariateNormalFullCovariance",
    ) -> None:
        scale = None if covariance_matrix is None else tf.cholesky(covariance_matrix)
        super().__init__(loc, scale, validate_args, allow_nan_stats, name)
