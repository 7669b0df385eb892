"""Learning-rate decay schedules.

Under eager execution each schedule is a function that gives the current rate, which optimizers accept.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

from ...graph.scopes import name_scope
from ...graph.tensor import Tensor
from ...ops.basic.arithmetic import ceil, exp, floor, log, maximum, minimum, sqrt
from ...ops.basic.casts import cast
from ...ops.basic.control import identity
from ...ops.basic.logic import equal, select
from ...ops.basic.sources import as_operands, convert_to_tensor
from ...ops.math.trigonometry import cos
from ...ops.random.distributions import random_normal
from ...runtime.eager import executing_eagerly


def _schedule(formula: Callable[..., Tensor], name: str, learning_rate: Any, *settings: Any) -> Any:
    """`formula(learning_rate, *settings)`, with all of them as tensors of the rate's dtype."""

    def current() -> Tensor:
        with name_scope(name, values=[learning_rate, *settings]) as scope:
            rate = convert_to_tensor(learning_rate)
            return identity(formula(rate, *(cast(x, rate.dtype) for x in settings)), scope)

    return current if executing_eagerly() else current()


def _periods(step: Tensor, steps: Tensor, staircase: bool) -> Tensor:
    return floor(step / steps) if staircase else step / steps


def exponential_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    decay_rate: Any,
    staircase: bool = False,
    name: str | None = None,
) -> Any:
    """`learning_rate * decay_rate ** (global_step / decay_steps)`. With `staircase` the exponent is rounded down.

    Under eager execution the result is a function that gives the current rate, which optimizers accept.
    """

    def formula(rate: Tensor, step: Tensor, steps: Tensor, decay: Tensor) -> Tensor:
        return rate * decay ** _periods(step, steps, staircase)

    return _schedule(formula, name or "ExponentialDecay", learning_rate, global_step, decay_steps, decay_rate)


def natural_exp_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    decay_rate: Any,
    staircase: bool = False,
    name: str | None = None,
) -> Any:
    """`learning_rate * exp(-decay_rate * global_step / decay_steps)`; `staircase` rounds the quotient down."""

    def formula(rate: Tensor, step: Tensor, steps: Tensor, decay: Tensor) -> Tensor:
        return rate * exp(-decay * _periods(step, steps, staircase))

    return _schedule(formula, name or "NaturalExpDecay", learning_rate, global_step, decay_steps, decay_rate)


def inverse_time_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    decay_rate: Any,
    staircase: bool = False,
    name: str | None = None,
) -> Any:
    """`learning_rate / (1 + decay_rate * global_step / decay_steps)`; `staircase` rounds the quotient down."""

    def formula(rate: Tensor, step: Tensor, steps: Tensor, decay: Tensor) -> Tensor:
        return rate / (1 + decay * _periods(step, steps, staircase))

    return _schedule(formula, name or "InverseTimeDecay", learning_rate, global_step, decay_steps, decay_rate)


def polynomial_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    end_learning_rate: Any = 0.0001,
    power: Any = 1.0,
    cycle: bool = False,
    name: str | None = None,
) -> Any:
    """A rate that falls to `end_learning_rate` as `(1 - global_step / decay_steps) ** power` does, and stays there.

    With `cycle` it goes on instead, towards the next multiple of `decay_steps`.
    """

    def formula(rate: Tensor, step: Tensor, steps: Tensor, end: Tensor, power: Tensor) -> Tensor:
        steps = steps * maximum(ceil(step / steps), 1) if cycle else steps
        return (rate - end) * ((steps - minimum(step, steps)) / steps) ** power + end

    settings = global_step, decay_steps, end_learning_rate, power
    return _schedule(formula, name or "PolynomialDecay", learning_rate, *settings)


def _half_cosine(progress: Tensor) -> Tensor:
    return 0.5 * (1 + cos(math.pi * progress))


def cosine_decay(
    learning_rate: Any, global_step: Any, decay_steps: Any, alpha: Any = 0.0, name: str | None = None
) -> Any:
    """A rate that falls along half a wave of a cosine, to `alpha * learning_rate` at `decay_steps`."""

    def formula(rate: Tensor, step: Tensor, steps: Tensor, alpha: Tensor) -> Tensor:
        return rate * ((1 - alpha) * _half_cosine(minimum(step, steps) / steps) + alpha)

    return _schedule(formula, name or "CosineDecay", learning_rate, global_step, decay_steps, alpha)


def cosine_decay_restarts(
    learning_rate: Any,
    global_step: Any,
    first_decay_steps: Any,
    t_mul: Any = 2.0,
    m_mul: Any = 1.0,
    alpha: Any = 0.0,
    name: str | None = None,
) -> Any:
    """`cosine_decay` over and over, each time `t_mul` times as long and from `m_mul` times as high."""

    def formula(rate: Tensor, step: Tensor, steps: Tensor, longer: Tensor, higher: Tensor, alpha: Tensor) -> Tensor:
        time, is_even = step / steps, equal(longer, 1)
        restarts = floor(select(is_even, time, log(1 + time * (longer - 1)) / log(longer)))
        began = select(is_even, restarts, (longer**restarts - 1) / (longer - 1))
        return rate * ((1 - alpha) * higher**restarts * _half_cosine((time - began) / longer**restarts) + alpha)

    return _schedule(formula, name or "SGDRDecay", learning_rate, global_step, first_decay_steps, t_mul, m_mul, alpha)


def _linear_cosine(rate: Tensor, step: Tensor, steps: Tensor, periods: Tensor, alpha: Tensor, beta: Tensor) -> Tensor:
    done = minimum(step, steps) / steps
    return rate * ((alpha + 1 - done) * _half_cosine(2 * periods * done) + beta)


def linear_cosine_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    num_periods: Any = 0.5,
    alpha: Any = 0.0,
    beta: Any = 0.001,
    name: str | None = None,
) -> Any:
    """The rate times `(alpha + the share of the steps that is left) * a raised cosine + beta` (Bello et al., 2017)."""
    settings = global_step, decay_steps, num_periods, alpha, beta
    return _schedule(_linear_cosine, name or "LinearCosineDecay", learning_rate, *settings)


def noisy_linear_cosine_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    initial_variance: Any = 1.0,
    variance_decay: Any = 0.55,
    num_periods: Any = 0.5,
    alpha: Any = 0.0,
    beta: Any = 0.001,
    name: str | None = None,
) -> Any:
    """`linear_cosine_decay`, with noise in `alpha` of variance `initial_variance / (1 + step) ** variance_decay`."""

    def formula(rate: Tensor, step: Tensor, steps: Tensor, variance: Tensor, power: Tensor, *others: Tensor) -> Tensor:
        periods, alpha, beta = others
        noise = random_normal([], 0, sqrt(variance / (1 + minimum(step, steps)) ** power), rate.dtype)
        return _linear_cosine(rate, step, steps, periods, alpha + noise, beta)

    settings = global_step, decay_steps, initial_variance, variance_decay, num_periods, alpha, beta
    return _schedule(formula, name or "NoisyLinearCosineDecay", learning_rate, *settings)


def piecewise_constant(x: Any, boundaries: Sequence[Any], values: Sequence[Any], name: str | None = None) -> Any:
    """`values[i]` for the first `i` at which `x <= boundaries[i]`, and the last value after them all."""
    if len(values) != len(boundaries) + 1:
        raise ValueError(f"{len(boundaries)} boundaries need {len(boundaries) + 1} values, not {len(values)}")

    def current() -> Tensor:
        with name_scope(name, "PiecewiseConstant", [x, *boundaries, *values]) as scope:
            step, (*earlier, rate) = convert_to_tensor(x), as_operands(*values)
            for boundary, value in reversed(list(zip(boundaries, earlier))):
                rate = select(step <= cast(convert_to_tensor(boundary, dtype_hint=step.dtype), step.dtype), value, rate)
            return identity(rate, scope)

    return current if executing_eagerly() else current()
