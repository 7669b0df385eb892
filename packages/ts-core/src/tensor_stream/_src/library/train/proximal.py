"""Forward-backward splitting (Duchi and Singer, 2009): a step, and then the shrinking that the penalties ask for."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from ...graph.indexed_slices import IndexedSlices
from ...graph.operation import Operation
from ...graph.tensor import Tensor
from ...ops.array.gathering import gather
from ...ops.basic.arithmetic import rsqrt
from ...ops.basic.control import group
from ...ops.math.clipping import clip_by_value
from ...ops.state.scattering import scatter_update
from ...ops.state.variables import Variable
from .optimizer import Optimizer
from .update_ops import _filled, _scalar


class ProximalGradientDescentOptimizer(Optimizer):
    """Gradient descent whose L1 penalty makes weights exactly zero."""

    def __init__(
        self,
        learning_rate: Any,
        l1_regularization_strength: Any = 0.0,
        l2_regularization_strength: Any = 0.0,
        use_locking: bool = False,
        name: str = "ProximalGradientDescent",
    ) -> None:
        super().__init__(use_locking, name)
        self._settings = learning_rate, l1_regularization_strength, l2_regularization_strength

    def _apply_dense(self, grad: Tensor, var: Variable) -> Operation:
        state = self._state(var)
        return group(*map(Variable.assign, state, self._stepped(grad, *(each.read_value() for each in state))))

    def _apply_sparse(self, grad: IndexedSlices, var: Variable) -> Operation:
        state = self._state(var)
        stepped = self._stepped(grad.values, *(gather(each, grad.indices) for each in state))
        return group([scatter_update(each, grad.indices, rows) for each, rows in zip(state, stepped)])

    def _state(self, var: Variable) -> list[Variable]:
        return [var, *(slots[var] for slots in self._slots.values())]

    def _stepped(self, grad: Tensor, *state: Tensor) -> list[Tensor]:
        return [self._shrunk(grad, state[0], 1)]

    def _shrunk(self, grad: Tensor, weights: Tensor, scale: Any) -> Tensor:
        rate, l1, l2 = (_scalar(each, weights.dtype) for each in self._settings)
        rate *= scale
        moved = weights - rate * grad
        return (moved - clip_by_value(moved, -rate * l1, rate * l1)) / (1 + rate * l2)


class ProximalAdagradOptimizer(ProximalGradientDescentOptimizer):
    """The same with Adagrad's step sizes. Its slot is "accumulator"."""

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
        squares = state[1] + grad * grad
        return [self._shrunk(grad, state[0], rsqrt(squares)), squares]
