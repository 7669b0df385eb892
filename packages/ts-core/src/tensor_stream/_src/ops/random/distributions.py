"""Random tensors. Every distribution is a composite over one primitive, so evaluators draw the same numbers."""

import math
from collections.abc import Callable
from typing import Any

from ...graph import dtypes
from ...graph.dtypes import DType, as_dtype
from ...graph.graph import get_default_graph
from ...graph.scopes import name_scope
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm, Unshared
from ...ir.nodes import Value, planner
from ...ir.op_def import OpDef, no_gradient
from ..array.concatenation import pieces
from ..basic.arithmetic import ADD, LOG, RIGHT_SHIFT, SQRT, horner
from ..basic.casts import CAST
from ..basic.reductions import require
from ..basic.shape_rules import as_sizes, common_dtype, with_rank
from ..basic.shapes import BROADCAST_TO, RESHAPE
from ..basic.sources import as_shape, convert_to_tensor
from ..math.trigonometry import COS

# `size` words of Philox4x32-10 under the two words of `key`. Word `i` is word `i % 4` of the block whose counter is
# (low and high word of `i // 4`, low and high word of the uint64 scalar `draw`). It appears in plans only.
RANDOM_BITS = OpDef("RandomBits", lambda draw, size, key: Spec(dtypes.uint32, (size,)), file_form=Unshared.PLAN_ONLY)

Words = Callable[[int], Value]

_DIGITS = {dtypes.bfloat16: 8, dtypes.float16: 11, dtypes.float32: 24}  # binary ones


def set_random_seed(seed: int | None) -> None:
    """Make the random ops that are built from now on in the default graph repeat from session to session."""
    graph = get_default_graph()
    graph.seed = seed
    if graph._eager:
        graph._seed_uses.clear()


def seed_attributes(seed: int | None) -> dict[str, Any]:
    """A new random op's key, from the graph's seed and its own. Two zeros mean that it has no seed."""
    graph = get_default_graph()
    if graph.seed is None and seed is None:
        return {"seed": 0, "seed2": 0}
    earlier = graph._seed_uses[seed]
    graph._seed_uses[seed] += 1
    # An op without a seed is numbered among the random ops alone, so other changes to a graph do not affect it.
    # An eager op runs only once, so there each use of a seed goes on to another stream.
    second = 2**31 + earlier if seed is None else int(seed) + (earlier * 0x9E3779B9 if graph._eager else 0)
    key = [(word ^ (word >> 32)) % 2**32 for word in (int(graph.seed or 0), second)]
    return {"seed": key[0], "seed2": key[1] if any(key) else 2**32 - 1}


def random_words(seed: int, seed2: int) -> Words:
    """For a rewrite: a function that gives any number of this run's random words."""
    draw = planner().draw(seeded=bool(seed or seed2))
    return lambda count: RANDOM_BITS(draw, size=count, key=(seed, seed2))


def _distribution(op_type: str, sample: Callable[[Words, int, DType], Value]) -> OpDef:
    def shape_rule(shape: Any, dtype: DType, seed: int, seed2: int) -> Spec:
        if not dtype.is_floating:
            raise TypeError(f"cannot draw {dtype.name}, only floats")
        return Spec(dtype, as_sizes(shape))

    def rewrite(shape: tuple[int, ...], dtype: DType, seed: int, seed2: int) -> Value:
        return RESHAPE(CAST(sample(random_words(seed, seed2), math.prod(shape), dtype), DstT=dtype), shape=shape)

    definition = OpDef(op_type, shape_rule, known={0: "shape"}, pure=False, file_form=FileForm("T", seed=0, seed2=0))
    definition.rewrite(rewrite)
    definition.gradient(no_gradient)
    return definition


def _fraction(words: Value, bits: int, dtype: DType) -> Value:
    return CAST(RIGHT_SHIFT(words, words.like(32 - bits)), DstT=dtype) * 2.0**-bits


def _uniform(words: Words, count: int, dtype: DType) -> Value:
    """Numbers in [0, 1) that `dtype` holds exactly, so that none rounds up to 1."""
    if dtype is not dtypes.float64:
        return _fraction(words(count), _DIGITS[dtype], dtypes.float32)
    high, low = pieces(words(2 * count), [count, count], 0)
    return _fraction(high, 26, dtype) + _fraction(low, 27, dtype) * 2.0**-26


def _normal(words: Words, count: int, dtype: DType) -> Value:
    """The Box-Muller transform."""
    u, v = pieces(_uniform(words, 2 * count, dtypes.at_least_float32(dtype)), [count, count], 0)
    return SQRT(-2 * LOG(1 - u)) * COS(2 * math.pi * v)


# The normal quantile of (1 + u) / 2 is u * P(-log(1 - u * u)), to 1e-10 within two deviations. These coefficients of
# P, highest first, interpolate it at Chebyshev nodes.
_QUANTILE = (
    *(1.68237633981e-07, -2.12745785582e-06, 4.13315010111e-06, 6.44703303565e-05, -0.00018006772322),
    *(-0.00330274783566, 0.0163333251029, 0.328116866223, 1.25331413743),
)
_WITHIN_TWO_DEVIATIONS = math.erf(math.sqrt(2)) - 1e-7  # less a margin for rounding


def _truncated_normal(words: Words, count: int, dtype: DType) -> Value:
    """By the inverse CDF: rejection sampling would need a loop, and could decide differently on each device."""
    u = (2 * _uniform(words, count, dtypes.at_least_float32(dtype)) - 1) * _WITHIN_TWO_DEVIATIONS
    w = -LOG(1 - u * u)
    return u * horner(_QUANTILE, w)


RANDOM_UNIFORM = _distribution("RandomUniform", _uniform)
RANDOM_NORMAL = _distribution("RandomStandardNormal", _normal)
TRUNCATED_NORMAL = _distribution("TruncatedNormal", _truncated_normal)


RANDOM_UNIFORM_INT = OpDef(
    "RandomUniformInt",
    dtypes={dtypes.int32, dtypes.int64},
    known={0: "shape"},
    pure=False,
    file_form=FileForm("T Tout", seed=0, seed2=0),
)


@RANDOM_UNIFORM_INT.shape_rule
def _random_uniform_int_shape(low: Spec, high: Spec, shape: Any, seed: int, seed2: int) -> Spec:
    with_rank(low, 0, "minval")
    with_rank(high, 0, "maxval")
    return Spec(common_dtype(low, high), as_sizes(shape))


@RANDOM_UNIFORM_INT.rewrite
def _rewrite_random_uniform_int(low: Value, high: Value, shape: tuple[int, ...], seed: int, seed2: int) -> Value:
    """The remainder of 64 random bits, whose bias is at most the range over 2 ** 64."""
    count = math.prod(shape)
    if not count:
        return BROADCAST_TO(low, shape=shape)
    require(low < high, "minval must be less than maxval", low, high)
    upper, lower = pieces(CAST(random_words(seed, seed2)(2 * count), DstT=dtypes.uint64), [count, count], 0)
    start, stop = (CAST(bound, DstT=dtypes.uint64) for bound in (low, high))
    return RESHAPE(CAST(start + (upper * 2**32 + lower) % (stop - start), DstT=low.dtype), shape=shape)


def random_uniform(
    shape: Any,
    minval: Any = 0,
    maxval: Any = None,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Numbers drawn evenly from [minval, maxval), which for floats is [0, 1) by default."""
    dtype = as_dtype(dtype)
    with name_scope(name, "random_uniform", [shape, minval, maxval]) as scope:
        if dtype.is_integer:
            if dtype not in RANDOM_UNIFORM_INT.dtypes:
                raise ValueError(f"random integers must be int32 or int64, not {dtype.name}")
            if maxval is None:
                raise ValueError("random integers need a maxval")
            bounds = (convert_to_tensor(bound, dtype) for bound in (minval, maxval))
            return RANDOM_UNIFORM_INT.build(as_shape(shape), *bounds, name=scope, **seed_attributes(seed))
        unit = RANDOM_UNIFORM.build(as_shape(shape), dtype=dtype, **seed_attributes(seed))
        low = convert_to_tensor(minval, dtype)
        return ADD.build(unit * (convert_to_tensor(1 if maxval is None else maxval, dtype) - low), low, name=scope)


def _scaled(definition: OpDef, shape: Any, mean: Any, stddev: Any, dtype: Any, seed: int | None, name: str) -> Tensor:
    with name_scope(name, values=[shape, mean, stddev]) as scope:
        unit = definition.build(as_shape(shape), dtype=as_dtype(dtype), **seed_attributes(seed))
        return ADD.build(unit * stddev, convert_to_tensor(mean, dtype), name=scope)


def random_normal(
    shape: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Numbers drawn from a normal distribution."""
    return _scaled(RANDOM_NORMAL, shape, mean, stddev, dtype, seed, name or "random_normal")


def truncated_normal(
    shape: Any,
    mean: Any = 0.0,
    stddev: Any = 1.0,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Numbers drawn from the part of a normal distribution that is within two deviations of the mean."""
    return _scaled(TRUNCATED_NORMAL, shape, mean, stddev, dtype, seed, name or "truncated_normal")
