"""Random tensors. Each is a pure function of its seed, and is the same on every device."""

import math
from typing import Any

from keras.src.random.seed_generator import SeedGenerator, draw_seed, make_default_seed

import tensor_stream as tf
from tensor_stream.extend import OP_TYPES, OpDef, Spec, Value, no_gradient

from .conversion import as_float, as_sizes, cast, convert_to_tensor, supported, widened
from .conversion import shape as shape_of
from .eager import call
from .ops import numpy as knp
from .ops.control_flow import fori_loop
from .ops.math import erfinv
from .tensor import Tensor

__all__ = ["SeedGenerator", "draw_seed", "make_default_seed"]

_BITS = 23  # with the half that is added, these fill a float32
_GAMMA_ATTEMPTS = 10  # each is accepted at least 95 times in 100
_BINOMIAL_HALVINGS = 32


def _uniform_shape(counter: Spec, shape: Any, stream: int) -> Spec:
    return Spec(tf.float32, shape)


STATELESS_UNIFORM = OpDef("KerasStatelessUniform", _uniform_shape, known={1: "shape"})
STATELESS_UNIFORM.gradient(no_gradient)


@STATELESS_UNIFORM.rewrite
def _rewrite_uniform(counter: Value, shape: tuple[int, ...], stream: int) -> Value:
    words = OP_TYPES["RandomBits"](counter, size=math.prod(shape), key=(stream, 0))
    fractions = OP_TYPES["Cast"](OP_TYPES["RightShift"](words, words.like(32 - _BITS)), DstT=tf.float32)
    return OP_TYPES["Reshape"]((fractions + 0.5) * 2.0**-_BITS, shape=shape)


def _build_uniform(seed: tf.Tensor, shape: list[Any], stream: int) -> tf.Tensor:
    words = tf.cast(seed, tf.uint64)
    sizes = tf.convert_to_tensor(shape, tf.int32)
    return STATELESS_UNIFORM.build(words[0] * 2**32 + words[1], sizes, stream=stream)


def _build_normal(seed: tf.Tensor, shape: list[Any], stream: int) -> tf.Tensor:
    """The Box-Muller transform, of this stream and the next."""
    u, v = _build_uniform(seed, shape, stream), _build_uniform(seed, shape, stream + 1)
    return tf.sqrt(-2 * tf.log(u)) * tf.cos(2 * math.pi * v)


def _uniform(seed: Tensor, shape: Any, stream: int = 0) -> Any:
    """float32 numbers strictly between 0 and 1. Eager draws are mostly initial weights, and not worth a kernel."""
    return call(_build_uniform, seed, as_sizes(shape), stream, on_host=True)


def _normal(seed: Tensor, shape: Any, stream: int = 0) -> Any:
    return call(_build_normal, seed, as_sizes(shape), stream, on_host=True)


def _build_scaled(x: tf.Tensor, scale: tf.Tensor, offset: tf.Tensor, dtype: str) -> tf.Tensor:
    return tf.cast(tf.cast(x, scale.dtype) * scale + offset, dtype)


def _scaled(x: Tensor, scale: Any, offset: Any, dtype: Any) -> Any:
    wide = "float64" if supported(dtype) == "float64" else "float32"
    return call(_build_scaled, x, cast(scale, wide), cast(offset, wide), supported(dtype), on_host=True)


def seed_dtype() -> str:
    return "uint32"


def uniform(shape: Any, minval: Any = 0.0, maxval: Any = 1.0, dtype: Any = None, seed: Any = None) -> Any:
    return _scaled(_uniform(draw_seed(seed), shape), knp.subtract(maxval, minval), minval, dtype)


def normal(shape: Any, mean: Any = 0.0, stddev: Any = 1.0, dtype: Any = None, seed: Any = None) -> Any:
    return _scaled(_normal(draw_seed(seed), shape), stddev, mean, dtype)


def truncated_normal(shape: Any, mean: Any = 0.0, stddev: Any = 1.0, dtype: Any = None, seed: Any = None) -> Any:
    """By the inverse of the distribution function, within two deviations."""
    reach = math.erf(math.sqrt(2)) - 1e-6  # less a margin for rounding
    quantiles = erfinv(_scaled(_uniform(draw_seed(seed), shape), 2 * reach, -reach, "float32"), on_host=True)
    return _scaled(quantiles, knp.multiply(stddev, math.sqrt(2)), mean, dtype)


def randint(shape: Any, minval: Any, maxval: Any, dtype: Any = "int32", seed: Any = None) -> Tensor:
    seed = draw_seed(seed)
    high, low = (cast(_uniform(seed, shape, stream) * 2**_BITS, "int64") for stream in (0, 1))
    start, stop = cast(minval, "int64"), cast(maxval, "int64")
    return cast(start + (high * 2**_BITS + low) % knp.maximum(stop - start, 1), dtype)


def categorical(logits: Any, num_samples: int, dtype: Any = "int32", seed: Any = None) -> Tensor:
    """The Gumbel-max trick."""
    logits = widened(logits)
    *batch, classes = shape_of(logits)
    noise = -knp.log(-knp.log(_uniform(draw_seed(seed), [*batch, num_samples, classes])))
    return cast(knp.argmax(logits[..., None, :] + noise, -1), dtype)


def dropout(inputs: Any, rate: Any, noise_shape: Any = None, seed: Any = None) -> Any:
    x = convert_to_tensor(inputs)
    if isinstance(rate, int | float) and rate in (0, 1):
        return knp.zeros_like(x) if rate else x
    sizes = shape_of(x)
    if noise_shape is not None:
        own = sizes[len(sizes) - len(noise_shape) :]
        sizes = tuple(size if given is None else given for given, size in zip(noise_shape, own, strict=True))
    x = as_float(x)
    return knp.where(_uniform(draw_seed(seed), sizes) >= rate, x * cast(1 / (1 - rate), x.dtype), 0)


def shuffle(x: Any, axis: int = 0, seed: Any = None) -> Any:
    keys = randint([shape_of(x)[axis]], 0, 2 ** (2 * _BITS), "int64", seed)
    return knp.take(x, knp.argsort(keys), axis)


def _log_gamma(seed: Tensor, shape: Any, alpha: Any, stream: int) -> Any:
    """The logarithm of a gamma variate, by Marsaglia and Tsang's method for `alpha + 1`. It takes four streams."""
    alpha, attempts = widened(alpha), [_GAMMA_ATTEMPTS, *as_sizes(shape)]
    d = alpha + 2 / 3
    x = _normal(seed, attempts, stream)
    v = knp.maximum((1 + x / knp.sqrt(9 * d)) ** 3, 1e-30)
    is_accepted = knp.log(_uniform(seed, attempts, stream + 2)) < x * x / 2 + d * (1 - v + knp.log(v))
    first = knp.take_along_axis(v, knp.argmax(is_accepted, 0, keepdims=True), 0)[0]
    return knp.log(d * first) + knp.log(_uniform(seed, shape, stream + 3)) / alpha


def _beta(seed: Tensor, shape: Any, alpha: Any, beta: Any) -> Any:
    return 1 / (1 + knp.exp(_log_gamma(seed, shape, beta, 4) - _log_gamma(seed, shape, alpha, 0)))


def gamma(shape: Any, alpha: Any, dtype: Any = None, seed: Any = None) -> Tensor:
    return cast(knp.exp(_log_gamma(draw_seed(seed), shape, alpha, 0)), dtype)


def beta(shape: Any, alpha: Any, beta: Any, dtype: Any = None, seed: Any = None) -> Tensor:
    return cast(_beta(draw_seed(seed), shape, alpha, beta), dtype)


def binomial(shape: Any, counts: Any, probabilities: Any, dtype: Any = None, seed: Any = None) -> Tensor:
    """The median of n uniform numbers is a beta variate, and one draw of it settles half of the trials."""
    seed = draw_seed(seed)

    def halve(step: Any, state: Any) -> Any:
        successes, left, chance = state
        rank = knp.floor((left + 1) / 2)
        own_seed = seed + cast(step, "uint32") * cast([0x9E3779B9, 0], "uint32")
        median = _beta(own_seed, shape, knp.maximum(rank, 1), knp.maximum(left + 1 - rank, 1))
        is_below = (median < chance) | (chance >= 1)
        return (
            successes + knp.where(is_below, rank, 0),
            knp.where(is_below, left - rank, knp.maximum(rank - 1, 0)),
            knp.where(is_below, knp.where(chance >= 1, 1, (chance - median) / (1 - median)), chance / median),
        )

    zeros = knp.zeros(shape, "float32")
    state = zeros, zeros + cast(counts, "float32"), zeros + cast(probabilities, "float32")
    return cast(fori_loop(0, _BINOMIAL_HALVINGS, halve, state)[0], dtype)
