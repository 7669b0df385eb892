"""Draws from gamma and Poisson distributions, on the host."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...graph import dtypes
from ...graph.dtypes import Array, DType, as_dtype
from ...graph.scopes import name_scope
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm
from ...ir.nodes import Value, planner
from ...ir.op_def import OpDef, no_gradient
from ..basic.arithmetic import maximum
from ..basic.callbacks import on_host
from ..basic.control import stop_gradient
from ..basic.filling import zeros_like
from ..basic.shapes import BROADCAST_TO
from ..basic.sources import as_indices, convert_to_tensor
from .distributions import seed_attributes


def _draws_shape(alpha: Spec, shape: Any, seed: int, seed2: int) -> Spec:
    return Spec(alpha.dtype, None if shape is None or alpha.shape is None else (*shape, *alpha.shape))


RANDOM_GAMMA = OpDef(
    "RandomGamma",
    _draws_shape,
    dtypes=dtypes.FLOATS,
    known={0: "shape"},
    pure=False,
    file_form=FileForm("S T", seed=0, seed2=0),
)


@RANDOM_GAMMA.rewrite
def _rewrite_random_gamma(alpha: Value, shape: tuple[int, ...], seed: int, seed2: int) -> Sequence[Value]:
    def sample(alphas: Array, run: Array) -> list[Array]:
        generator = np.random.default_rng([seed % 2**64, seed2 % 2**64, int(run)])
        return [np.asarray(generator.standard_gamma(np.where(alphas >= 0, alphas, np.nan)), alphas.dtype)]

    spec = Spec(alpha.dtype, (*shape, *alpha.shape))
    return on_host(sample, [BROADCAST_TO(alpha, shape=spec.shape), planner().draw(seeded=bool(seed or seed2))], [spec])


def random_gamma(
    shape: Any,
    alpha: Any,
    beta: Any = None,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """`shape` draws for each concentration `alpha` and rate `beta`. There is no gradient for `alpha`."""
    with name_scope(name, "random_gamma", [shape, alpha, beta]):
        alpha, beta = convert_to_tensor(alpha, dtype), convert_to_tensor(1 if beta is None else beta, dtype)
        draws = RANDOM_GAMMA.build(as_indices(shape), alpha + stop_gradient(zeros_like(beta)), **seed_attributes(seed))
        return maximum(draws / beta, np.finfo(as_dtype(dtype).numpy).tiny)


RANDOM_POISSON = OpDef(
    "RandomPoissonV2",
    lambda rate, dtype, **attrs: Spec(dtype, _draws_shape(rate, **attrs).shape),
    dtypes=dtypes.NUMBERS,
    known={0: "shape"},
    pure=False,
    file_form=FileForm("S R", dtype=dtypes.int64, seed=0, seed2=0),
)
RANDOM_POISSON.gradient(no_gradient)


@RANDOM_POISSON.rewrite
def _rewrite_random_poisson(
    rate: Value, shape: tuple[int, ...], dtype: DType, seed: int, seed2: int
) -> Sequence[Value]:
    def sample(rates: Array, run: Array) -> list[Array]:
        generator = np.random.default_rng([seed % 2**64, seed2 % 2**64, int(run)])
        return [np.asarray(generator.poisson(rates.astype(np.float64))).astype(dtype.numpy)]

    spec = Spec(dtype, (*shape, *rate.shape))
    return on_host(sample, [BROADCAST_TO(rate, shape=spec.shape), planner().draw(seeded=bool(seed or seed2))], [spec])


def random_poisson(
    lam: Any, shape: Any, dtype: Any = dtypes.float32, seed: int | None = None, name: str | None = None
) -> Tensor:
    """`shape` counts for each mean `lam`."""
    with name_scope(name, "random_poisson", [lam, shape]) as scope:
        inputs = as_indices(shape), convert_to_tensor(lam)
        return RANDOM_POISSON.build(*inputs, dtype=as_dtype(dtype), name=scope, **seed_attributes(seed))
