"""Candidate sampling, for sampled losses. It runs on the host, as the number of draws varies."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...graph import dtypes
from ...graph.dtypes import Array
from ...graph.scopes import name_scope
from ...graph.shapes import merge
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm
from ...ir.nodes import Value, planner
from ...ir.op_def import OpDef, no_gradient
from ..basic.callbacks import on_host
from ..basic.casts import cast
from ..basic.sources import as_indices
from .distributions import seed_attributes


class Candidates(NamedTuple):
    sampled_candidates: Tensor
    true_expected_count: Tensor
    sampled_expected_count: Tensor


class _Distribution(NamedTuple):
    quantile: Callable[[Array], Array]  # from [0, 1) to classes, once rounded down
    probability: Callable[[Array], Array]


def _draw(generator: np.random.Generator, distribution: _Distribution, count: int, unique: bool) -> tuple[Array, int]:
    """The classes, and how many draws it took to find them."""
    drawn = np.empty(0, np.int64)
    while True:
        drawn = np.append(drawn, distribution.quantile(generator.random(count + drawn.size)).astype(np.int64))
        kept = np.sort(np.unique(drawn, return_index=True)[1])[:count] if unique else np.arange(count)
        if kept.size == count:
            return drawn[kept], kept[-1] + 1


def _specs(true_classes: Spec, num_true: int, num_sampled: int, unique: bool, range_max: int, **_: Any) -> list[Spec]:
    if min(num_true, num_sampled, range_max) < 1:
        raise ValueError(f"num_true, num_sampled and range_max must be positive: {num_true, num_sampled, range_max}")
    if unique and num_sampled > range_max:
        raise ValueError(f"cannot draw {num_sampled} different classes out of {range_max}")
    counts = merge(true_classes.shape, (None, num_true)), (num_sampled,)
    return [Spec(dtypes.int64, (num_sampled,)), *(Spec(dtypes.float32, dims) for dims in counts)]


def _sampler(op_type: str, distribution_of: Callable[..., _Distribution]) -> OpDef:
    def rewrite(true_classes: Value, seed: int, seed2: int, **attrs: Any) -> Sequence[Value]:
        distribution, count, limit = distribution_of(**attrs), attrs["num_sampled"], attrs["range_max"]

        def sample(classes: Array, run: Array) -> list[Array]:
            if ((classes < 0) | (classes >= limit)).any():
                raise ValueError(f"a true class is outside the range [0, {limit})")
            generator = np.random.default_rng([seed % 2**64, seed2 % 2**64, int(run)])
            sampled, draws = _draw(generator, distribution, count, attrs["unique"])
            chances = map(distribution.probability, (classes, sampled))
            expected = (p * count if draws == count else -np.expm1(draws * np.log1p(-p)) for p in chances)
            return [sampled, *(each.astype(np.float32) for each in expected)]

        run = planner().draw(seeded=bool(seed or seed2))
        return on_host(sample, [true_classes, run], _specs(true_classes, **attrs))

    definition = OpDef(op_type, _specs, dtypes={dtypes.int64}, pure=False, file_form=FileForm(seed=0, seed2=0))
    definition.rewrite(rewrite)
    definition.gradient(no_gradient)
    return definition


def _build(definition: OpDef, true_classes: Any, seed: int | None, name: str | None, **attrs: Any) -> Candidates:
    with name_scope(name, definition.type, [true_classes]) as scope:
        classes = cast(as_indices(true_classes), dtypes.int64)
        return Candidates(*definition.build_operation(classes, name=scope, **attrs, **seed_attributes(seed)).outputs)


def _sizes(num_true: int, num_sampled: int, unique: bool, range_max: int) -> dict[str, Any]:
    counts = {"num_true": int(num_true), "num_sampled": int(num_sampled), "range_max": int(range_max)}
    return counts | {"unique": bool(unique)}


def _uniform(range_max: int, **_: Any) -> _Distribution:
    return _Distribution(lambda u: u * range_max, lambda classes: np.full(classes.shape, 1 / range_max))


UNIFORM = _sampler("UniformCandidateSampler", _uniform)


def uniform_candidate_sampler(
    true_classes: Any,
    num_true: int,
    num_sampled: int,
    unique: bool,
    range_max: int,
    seed: int | None = None,
    name: str | None = None,
) -> Candidates:
    """Classes drawn evenly from [0, range_max), and how often each true and each drawn one is expected to be drawn."""
    return _build(UNIFORM, true_classes, seed, name, **_sizes(num_true, num_sampled, unique, range_max))


def _log_uniform(range_max: int, **_: Any) -> _Distribution:
    span = np.log1p(range_max)
    return _Distribution(
        lambda u: np.minimum(np.expm1(u * span), range_max - 1), lambda classes: np.log1p(1 / (classes + 1)) / span
    )


LOG_UNIFORM = _sampler("LogUniformCandidateSampler", _log_uniform)


def log_uniform_candidate_sampler(
    true_classes: Any,
    num_true: int,
    num_sampled: int,
    unique: bool,
    range_max: int,
    seed: int | None = None,
    name: str | None = None,
) -> Candidates:
    """Like `uniform_candidate_sampler`, but by Zipf's law, which suits words that are numbered by frequency."""
    return _build(LOG_UNIFORM, true_classes, seed, name, **_sizes(num_true, num_sampled, unique, range_max))


def _unigrams(unigrams: Sequence[float], distortion: float, num_reserved_ids: int, **attrs: Any) -> _Distribution:
    weights = np.append(np.zeros(num_reserved_ids), np.power(unigrams, distortion))
    if weights.size != attrs["range_max"]:
        raise ValueError(f"range_max is {attrs['range_max']}, but there are {weights.size} unigrams and reserved ids")
    if not (weights >= 0).all() or np.count_nonzero(weights) < (attrs["num_sampled"] if attrs["unique"] else 1):
        raise ValueError("no unigram may be negative, and enough of them must be positive to draw from")
    totals = np.cumsum(weights)
    return _Distribution(
        lambda u: np.searchsorted(totals, u * totals[-1], "right"), lambda classes: weights[classes] / totals[-1]
    )


FIXED_UNIGRAM = _sampler("FixedUnigramCandidateSampler", _unigrams)


def fixed_unigram_candidate_sampler(
    true_classes: Any,
    num_true: int,
    num_sampled: int,
    unique: bool,
    range_max: int,
    vocab_file: str = "",
    distortion: float = 1.0,
    num_reserved_ids: int = 0,
    num_shards: int = 1,
    shard: int = 0,
    unigrams: Sequence[float] = (),
    seed: int | None = None,
    name: str | None = None,
) -> Candidates:
    """Like `uniform_candidate_sampler`, but in proportion to `unigrams ** distortion`, after the reserved ids."""
    if vocab_file or (num_shards, shard) != (1, 0):
        raise ValueError("vocab_file and shards are not supported; give all the counts as unigrams")
    attrs = _sizes(num_true, num_sampled, unique, range_max) | {"unigrams": tuple(map(float, unigrams))}
    attrs |= {"distortion": float(distortion), "num_reserved_ids": num_reserved_ids}
    return _build(FIXED_UNIGRAM, true_classes, seed, name, **attrs)
