"""The Ruby gem's own spellings."""

from typing import Any

from ..ops.array.concatenation import stack, unstack
from ..ops.array.cumulative import reduce_prod
from ..ops.basic.arithmetic import maximum, minimum, multiply, negative, subtract
from ..ops.basic.reductions import reduce_sum
from ..ops.state.variables import Variable
from ..runtime.session import Session

max, min, sum, prod = maximum, minimum, reduce_sum, reduce_prod
mul, sub, negate = multiply, subtract, negative
pack, unpack = stack, unstack


def session(evaluator: str | None = None, log_device_placement: bool = False, profile_enabled: bool = False) -> Session:
    """A Session on the default graph. The gem's names for its evaluators, such as "opencl_evaluator", work too."""
    name = evaluator and evaluator.removesuffix("_evaluator")
    name = "reference" if name == "ruby" else name
    return Session(evaluator=name, log_device_placement=log_device_placement, profile_enabled=profile_enabled)


def variable(value: Any, name: str | None = None, dtype: Any = None, trainable: bool = True) -> Variable:
    """A Variable that starts at `value`."""
    return Variable(value, trainable, name=name, dtype=dtype)
