"""Batches of probability distributions, as policies and variational models use them."""

from ....namespaces import on_first_use
from .base import Distribution, kl_divergence
from .continuous import Beta, Dirichlet, Gamma, Laplace, Uniform
from .discrete import Bernoulli, Categorical
from .multivariate import MultivariateNormalDiag, MultivariateNormalFullCovariance, MultivariateNormalTriL
from .normal import Normal

__getattr__ = on_first_use(__name__)

__all__ = [
    "Bernoulli",
    "Beta",
    "Categorical",
    "Dirichlet",
    "Distribution",
    "Gamma",
    "Laplace",
    "MultivariateNormalDiag",
    "MultivariateNormalFullCovariance",
    "MultivariateNormalTriL",
    "Normal",
    "Uniform",
    "kl_divergence",
]
