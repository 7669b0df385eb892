"""Batches of probability distributions, as policies and variational models use them."""

from ....namespaces import on_first_use
from .base import Distribution, kl_divergence
from .discrete import Bernoulli, Categorical
from .multivariate import MultivariateNormalDiag
from .normal import Normal

__getattr__ = on_first_use(__name__)

__all__ = ["Bernoulli", "Categorical", "Distribution", "MultivariateNormalDiag", "Normal", "kl_divergence"]
