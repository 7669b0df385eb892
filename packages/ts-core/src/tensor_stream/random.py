"""Random tensors. A seeded program draws the same numbers on every evaluator."""

# ruff: noqa: F401

from ._src import namespaces as _namespaces
from ._src.ops.random.candidate_sampling import log_uniform_candidate_sampler, uniform_candidate_sampler
from ._src.ops.random.distributions import random_normal as normal
from ._src.ops.random.distributions import random_uniform as uniform
from ._src.ops.random.distributions import set_random_seed, truncated_normal
from ._src.ops.random.sampling import categorical, multinomial
from ._src.ops.random.sampling import random_shuffle as shuffle

__all__ = _namespaces.public_names(__name__)
__getattr__ = _namespaces.on_first_use(
    __name__,
    gamma="_src.ops.random.gamma:random_gamma",
    poisson="_src.ops.random.gamma:random_poisson",
    **_namespaces.names_in("_src.tf1.ops.networks", "all_candidate_sampler"),
)
