"""Random tensors. A seeded program draws the same numbers on every evaluator."""

# ruff: noqa: F401

from . import _namespaces
from .ops.candidates import log_uniform_candidate_sampler, uniform_candidate_sampler
from .ops.random import random_normal as normal
from .ops.random import random_uniform as uniform
from .ops.random import set_random_seed, truncated_normal
from .ops.sampling import categorical, multinomial
from .ops.sampling import random_shuffle as shuffle

__all__ = _namespaces.public_names(__name__)
__getattr__ = _namespaces.on_first_use(__name__)
