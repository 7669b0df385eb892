"""Learning rates that fall as training goes on."""

from typing import Any

from ..graph.scopes import name_scope
from ..graph.tensor import Tensor
from ..ops.arithmetic import floor, multiply
from ..ops.casts import cast
from ..ops.sources import convert_to_tensor
from ..runtime.eager import executing_eagerly


def exponential_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    decay_rate: Any,
    staircase: bool = False,
    name: str | None = None,
) -> Any:
    """`learning_rate * decay_rate ** (global_step / decay_steps)`. With `staircase` the exponent is rounded down.

    Under eager execution the result is a function that gives the rate of the moment, which optimizers accept.
    """

    def current() -> Tensor:
        with name_scope(name, "ExponentialDecay", [learning_rate, global_step, decay_steps, decay_rate]) as scope:
            rate = convert_to_tensor(learning_rate)
            periods = cast(global_step, rate.dtype) / cast(decay_steps, rate.dtype)
            return multiply(rate, cast(decay_rate, rate.dtype) ** (floor(periods) if staircase else periods), scope)

    return current if executing_eagerly() else current()
