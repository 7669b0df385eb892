"""Optimizers whose L1 and L2 penalties act on the weights directly, so that small ones become exactly zero."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from ...graph.tensor import Tensor
from ...ops.basic.arithmetic import rsqrt, sqrt, subtract
from ...ops.basic.casts import cast
from ...ops.math.clipping import clip_by_value
from ...ops.state.variables import Variable
from .composed import ComposedOptimizer
from .update_ops import _filled, _scalar


def _shrunk(x: Tensor, amount: Tensor) -> Tensor:
    """`amount` nearer to zero, but not past it."""
    return subtract(x, clip_by_value(x, -amount, amount))


class ProximalGradientDescentOptimizer(ComposedOptimizer):
    """Gradient descent, followed by the penalties' proximal step (Duchi and Singer, 2009)."""

    def __init__(
        self,
        learning_rate: Any,
        l1_regularization_strength: Any = 0.0,
        l2_regularization_strength: Any = 0.0,
        use_locking: bool = False,
        name: str = "ProximalGradientDescent",
    ) -> None:
        super().__init__(use_locking, name)
        self._learning_rate, self._penalties = learning_rate, (l1_regularization_strength, l2_regularization_strength)

    def _stepped(self, grad: Tensor, *state: Tensor) -> list[Tensor]:
        return [self._proximal(state[0], grad, _scalar(self._learning_rate, grad.dtype))]

    def _proximal(self, weights: Tensor, grad: Tensor, rate: Tensor) -> Tensor:
        l1, l2 = (_scalar(each, grad.dtype) for each in self._penalties)
        return _shrunk(weights - rate * grad, rate * l1) / (1 + rate * l2)


class ProximalAdagradOptimizer(ProximalGradientDescentOptimizer):
    """The same with Adagrad's rate for each weight. Its slot is "accumulator"."""

    _slot_names = ("accumulator",)

    def __init__(
        self,
        learning_rate: Any,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: Any = 0.0,
        l2_regularization_strength: Any = 0.0,
        use_locking: bool = False,
        name: str = "ProximalAdagrad",
    ) -> None:
        if initial_accumulator_value <= 0:
            raise ValueError(f"initial_accumulator_value must be positive, not {initial_accumulator_value}")
        super().__init__(learning_rate, l1_regularization_strength, l2_regularization_strength, use_locking, name)
        self._initial = initial_accumulator_value

    def _create_slots(self, var_list: Sequence[Variable]) -> None:
        for variable in var_list:
            self._get_or_make_slot(variable, partial(_filled, variable, self._initial), "accumulator", self._name)

    def _stepped(self, grad: Tensor, *state: Tensor) -> list[Tensor]:
        weights, squares = state[0], state[1] + grad * grad
        return [self._proximal(weights, grad, _scalar(self._learning_rate, grad.dtype) * rsqrt(squares)), squares]


class AdagradDAOptimizer(ComposedOptimizer):
    """Adagrad's dual averaging (Duchi et al., 2011): each weight follows from the sums of its gradients so far."""

    _slot_names = "gradient_accumulator", "gradient_squared_accumulator"

    def __init__(
        self,
        learning_rate: Any,
        global_step: Any,
        initial_gradient_squared_accumulator_value: float = 0.1,
        l1_regularization_strength: Any = 0.0,
        l2_regularization_strength: Any = 0.0,
        use_locking: bool = False,
        name: str = "AdagradDA",
    ) -> None:
        if (initial := initial_gradient_squared_accumulator_value) <= 0:
            raise ValueError(f"initial_gradient_squared_accumulator_value must be positive, not {initial}")
        super().__init__(use_locking, name)
        self._settings = learning_rate, l1_regularization_strength, l2_regularization_strength
        self._global_step, self._initial = global_step, initial

    def _create_slots(self, var_list: Sequence[Variable]) -> None:
        for variable in var_list:
            for slot, value in zip(self._slot_names, (0.0, self._initial)):
                self._get_or_make_slot(variable, partial(_filled, variable, value), slot, self._name)

    def _stepped(self, grad: Tensor, *state: Tensor) -> list[Tensor]:
        rate, l1, l2 = (_scalar(each, grad.dtype) for each in self._settings)
        total, squares, steps = state[1] + grad, state[2] + grad * grad, cast(self._global_step, grad.dtype) + 1
        return [-rate * _shrunk(total, l1 * steps) / (l2 * steps * rate + sqrt(squares)), total, squares]
