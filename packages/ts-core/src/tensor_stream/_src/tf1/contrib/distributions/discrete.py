"""Distributions over classes."""

from typing import Any, Self

from ....graph import dtypes
from ....graph.scopes import name_scope
from ....graph.tensor import Tensor
from ....ops.array.concatenation import concat
from ....ops.basic.arithmetic import log, log1p
from ....ops.basic.casts import cast
from ....ops.basic.filling import zeros_like
from ....ops.basic.reductions import reduce_sum
from ....ops.basic.shapes import broadcast_to, expand_dims, reshape, shape
from ....ops.basic.sources import convert_to_tensor
from ....ops.math.argmax import argmax
from ....ops.math.sigmoids import sigmoid
from ....ops.nn.activations import softplus
from ....ops.nn.cross_entropy import sigmoid_cross_entropy_with_logits, sparse_softmax_cross_entropy_with_logits
from ....ops.nn.softmax import log_softmax, softmax
from ....ops.random.distributions import random_uniform
from ....ops.random.sampling import multinomial
from .base import Distribution


def _the_given(logits: Any, probs: Any) -> Tensor:
    if (logits is None) == (probs is None):
        raise ValueError("give either logits or probs")
    return convert_to_tensor(probs if logits is None else logits)


class Categorical(Distribution):
    """Distributions over the positions along the last axis of `logits` or of `probs`."""

    def __init__(
        self,
        logits: Any = None,
        probs: Any = None,
        dtype: Any = dtypes.int32,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Categorical",
    ) -> None:
        with name_scope(name, values=[logits, probs]):
            given = _the_given(logits, probs)
            self.logits, self.probs = (given, softmax(given)) if probs is None else (log(given), given)
            super().__init__(zeros_like(given[..., 0]), dtypes.as_dtype(dtype), validate_args, name)

    def mode(self) -> Tensor:
        """The likeliest class."""
        return cast(argmax(self.logits, -1), self.dtype)

    def _sample(self, sizes: Tensor, seed: int | None) -> Tensor:
        classes = shape(self.logits)[-1]
        rows = reshape(broadcast_to(self.logits, concat([sizes, [classes]], 0)), [-1, classes])
        return cast(reshape(multinomial(rows, 1, seed), sizes), self.dtype)

    def _log_prob(self, value: Any) -> Tensor:
        labels = cast(value, dtypes.int32) + cast(self._each, dtypes.int32)
        logits = self.logits + expand_dims(zeros_like(labels, self.logits.dtype), -1)
        return -sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits)

    def _entropy(self) -> Tensor:
        return -reduce_sum(self.probs * log_softmax(self.logits), -1)

    def _kl_divergence(self, other: Self) -> Tensor:
        return reduce_sum(softmax(self.logits) * (log_softmax(self.logits) - log_softmax(other.logits)), -1)


class Bernoulli(Distribution):
    """Distributions over 0 and 1. `probs` is the probability of 1, and `logits` its log-odds."""

    def __init__(
        self,
        logits: Any = None,
        probs: Any = None,
        dtype: Any = dtypes.int32,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Bernoulli",
    ) -> None:
        with name_scope(name, values=[logits, probs]):
            given = _the_given(logits, probs)
            self.logits, self.probs = (given, sigmoid(given)) if probs is None else (log(given) - log1p(-given), given)
            super().__init__(zeros_like(given), dtypes.as_dtype(dtype), validate_args, name)

    def mean(self) -> Tensor:
        """`probs`."""
        return self.probs

    def mode(self) -> Tensor:
        """The likelier value."""
        return cast(self.probs > 0.5, self.dtype)

    def _sample(self, sizes: Tensor, seed: int | None) -> Tensor:
        return cast(random_uniform(sizes, dtype=self.probs.dtype, seed=seed) < self.probs, self.dtype)

    def _log_prob(self, value: Any) -> Tensor:
        labels = cast(value, self.logits.dtype) + self._each
        return -sigmoid_cross_entropy_with_logits(labels=labels, logits=self.logits + zeros_like(labels))

    def _entropy(self) -> Tensor:
        return sigmoid(-self.logits) * self.logits + softplus(-self.logits)

    def _kl_divergence(self, other: Self) -> Tensor:
        mine, theirs = self.logits, other.logits
        return sigmoid(-mine) * (theirs - mine) + softplus(-theirs) - softplus(-mine)
