"""The factor that keeps small gradients within float16's range."""

import functools
from abc import ABC, abstractmethod
from typing import Any, Self

from ...graph import dtypes
from ...graph.indexed_slices import IndexedSlices
from ...graph.nesting import map_nested
from ...graph.operation import Operation
from ...graph.tensor import Tensor
from ...ops.basic.arithmetic import maximum
from ...ops.basic.control import group, no_op
from ...ops.basic.logic import logical_and, select
from ...ops.basic.reductions import reduce_all
from ...ops.basic.sources import constant
from ...ops.math.nonfinite import is_finite
from ...ops.state.variables import Variable


class LossScale(ABC):
    """A factor for the loss, by which its gradients are then divided. Calling it gives a float32 scalar."""

    def __init__(self) -> None:
        self._variables: list[Variable] = []

    @abstractmethod
    def __call__(self) -> Tensor: ...

    @abstractmethod
    def update(self, grads: Any) -> tuple[Operation, Tensor | bool]:
        """An operation that adapts the scale to a step's unscaled gradients, and whether those should be applied."""

    @abstractmethod
    def get_config(self) -> dict[str, Any]:
        """The arguments that it was made with."""

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        """A new loss scale, from what `get_config` gave."""
        return cls(**config)

    def _add_weight(self, name: str, initial_value: Any, dtype: Any = None) -> Variable:
        self._variables.append(Variable(initial_value, trainable=False, name=name, dtype=dtype))
        return self._variables[-1]


class FixedLossScale(LossScale):
    """A scale that never changes, and skips no step."""

    def __init__(self, loss_scale_value: float) -> None:
        super().__init__()
        if not (isinstance(loss_scale_value, int | float) and loss_scale_value >= 1):
            raise ValueError(f"loss_scale_value must be a Python number of at least 1, not {loss_scale_value!r}")
        self._value = float(loss_scale_value)

    def __call__(self) -> Tensor:
        return constant(self._value)

    def update(self, grads: Any) -> tuple[Operation, bool]:
        return no_op(), True

    def get_config(self) -> dict[str, Any]:
        return {"loss_scale_value": self._value}

    def __repr__(self) -> str:
        return f"FixedLossScale({self._value})"


class DynamicLossScale(LossScale):
    """A scale that stays as high as the gradients allow. Its variables are "current_loss_scale" and "good_steps".

    A step with a gradient that is not finite is skipped, and divides the scale by `multiplier`, down to 1.
    `increment_period` good steps in a row multiply it.
    """

    def __init__(self, initial_loss_scale: float = 2**15, increment_period: int = 2000, multiplier: float = 2) -> None:
        super().__init__()
        self.initial_loss_scale, self.multiplier = float(initial_loss_scale), float(multiplier)
        self.increment_period = int(increment_period)
        if not (self.initial_loss_scale > 0 and self.multiplier > 0):
            raise ValueError(f"a loss scale and its multiplier must be positive, unlike those of {self}")
        self._current_loss_scale = self._add_weight("current_loss_scale", self.initial_loss_scale, dtypes.float32)
        self._num_good_steps = self._add_weight("good_steps", 0, dtypes.int64)

    def __call__(self) -> Tensor:
        return self._current_loss_scale.value()

    def update(self, grads: Any) -> tuple[Operation, Tensor]:
        finite, scale, count = _all_finite(grads), self(), self._num_good_steps + 1
        is_due, grown = count >= self.increment_period, scale * self.multiplier
        if_finite = select(is_due & is_finite(grown), grown, scale)
        updates = [
            self._current_loss_scale.assign(select(finite, if_finite, maximum(scale / self.multiplier, 1))),
            self._num_good_steps.assign(select(finite & ~is_due, count, 0)),
        ]
        return group(updates), finite

    def get_config(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("initial_loss_scale", "increment_period", "multiplier")}

    def __repr__(self) -> str:
        return f"DynamicLossScale({', '.join(f'{name}={value}' for name, value in self.get_config().items())})"


def _all_finite(nested: Any) -> Tensor:
    grads: list[Any] = []
    map_nested(grads.append, nested, whole=IndexedSlices)
    values = (grad.values if isinstance(grad, IndexedSlices) else grad for grad in grads if grad is not None)
    return functools.reduce(logical_and, [reduce_all(is_finite(each)) for each in values] or [constant(True)])


def as_loss_scale(identifier: Any) -> LossScale:
    if isinstance(identifier, LossScale):
        return identifier
    if isinstance(identifier, int | float):
        return FixedLossScale(identifier)
    if isinstance(identifier, str) and identifier == "dynamic":
        return DynamicLossScale()
    raise ValueError(f"a loss scale is 'dynamic', a number or a LossScale, not {identifier!r}")
