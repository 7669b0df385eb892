"""What all distributions share."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from typing import Any, Self

from ....graph.dtypes import DType
from ....graph.scopes import name_scope
from ....graph.shapes import TensorShape
from ....graph.tensor import Tensor
from ....ops.array.concatenation import concat
from ....ops.basic.arithmetic import exp
from ....ops.basic.assertions import check_numerics
from ....ops.basic.shapes import reshape, shape
from ....ops.basic.sources import as_indices


class Distribution(ABC):
    """One distribution for each element of `batch_shape`. Arguments of its methods broadcast against that shape."""

    def __init__(self, each: Tensor, dtype: DType, validate_args: bool, name: str) -> None:
        """`each` has the batch's shape."""
        if validate_args:
            raise ValueError("validate_args=True is not supported; check the parameters with tf.assert_positive")
        self._each, self.dtype, self.name = each, dtype, name

    @property
    def batch_shape(self) -> TensorShape:
        return self._each.shape

    def sample(self, sample_shape: Any = (), seed: int | None = None, name: str = "sample") -> Tensor:
        """Draws, of the shape `sample_shape + batch_shape`."""
        with self._scope(name):
            return self._sample(concat([reshape(as_indices(sample_shape), [-1]), shape(self._each)], 0), seed)

    def log_prob(self, value: Any, name: str = "log_prob") -> Tensor:
        """The logarithm of `prob`."""
        with self._scope(name):
            return self._log_prob(value)

    def prob(self, value: Any, name: str = "prob") -> Tensor:
        """The probability of a value, or its density."""
        with self._scope(name):
            return exp(self._log_prob(value))

    def entropy(self, name: str = "entropy") -> Tensor:
        """The entropy, in nats."""
        with self._scope(name):
            return self._entropy()

    def kl_divergence(self, other: Self, name: str = "kl_divergence") -> Tensor:
        """The Kullback-Leibler divergence KL(self || other), for distributions of one kind."""
        if not (isinstance(other, type(self)) or isinstance(self, type(other))):
            raise NotImplementedError(f"there is no KL divergence of {type(self).__name__} from {type(other).__name__}")
        with self._scope(name):
            return self._kl_divergence(other)

    def _scope(self, name: str) -> AbstractContextManager[str]:
        return name_scope(f"{self.name}/{name}", values=[self._each])

    @abstractmethod
    def _sample(self, sizes: Tensor, seed: int | None) -> Tensor: ...

    @abstractmethod
    def _log_prob(self, value: Any) -> Tensor: ...

    @abstractmethod
    def _entropy(self) -> Tensor: ...

    @abstractmethod
    def _kl_divergence(self, other: Self) -> Tensor: ...


def kl_divergence(
    distribution_a: Distribution, distribution_b: Distribution, allow_nan_stats: bool = True, name: str | None = None
) -> Tensor:
    """`distribution_a.kl_divergence(distribution_b)`. Unless `allow_nan_stats`, a run fails if it is not finite."""
    divergence = distribution_a.kl_divergence(distribution_b, name or "KullbackLeibler")
    return divergence if allow_nan_stats else check_numerics(divergence, "the KL divergence")
