"""Gradient descent, plain and with momentum."""

from collections.abc import Sequence
from typing import Any

from ...autodiff.backprop import Gradient
from ...graph.tensor import Tensor
from ...ir.nodes import Value, VariableSlot
from ...ops.state.variables import Variable
from .update_ops import BuiltInOptimizer
from .updates import update


@update("GradientDescent", slots=0, gradient_at=1)
def _descend(variable: VariableSlot, rate: Value, grad: Value) -> None:
    variable.value -= rate * grad


class GradientDescentOptimizer(BuiltInOptimizer):
    """Moves each variable against its gradient, by `learning_rate` times its length."""

    def __init__(self, learning_rate: Any, use_locking: bool = False, name: str = "GradientDescent") -> None:
        super().__init__(name, [learning_rate], slots={})

    def _update(self, state: Sequence[Variable], settings: Sequence[Tensor], grad: Gradient) -> Tensor:
        return _descend.build(state, settings, grad)


@update("Momentum", slots=1, gradient_at=1, use_nesterov=False)
def _roll(
    variable: VariableSlot, velocity: VariableSlot, rate: Value, momentum: Value, grad: Value, use_nesterov: bool
) -> None:
    velocity.value = velocity.value * momentum + grad
    variable.value -= rate * (grad + velocity.value * momentum if use_nesterov else velocity.value)


class MomentumOptimizer(BuiltInOptimizer):
    """Descends along a decaying sum of the gradients (slot "momentum"); with `use_nesterov`, looking one step ahead."""

    def __init__(
        self,
        learning_rate: Any,
        momentum: Any,
        use_locking: bool = False,
        name: str = "Momentum",
        use_nesterov: bool = False,
    ) -> None:
        super().__init__(name, [learning_rate, momentum], slots={"momentum": 0.0})
        self._use_nesterov = use_nesterov

    def _update(self, state: Sequence[Variable], settings: Sequence[Tensor], grad: Gradient) -> Tensor:
        return _roll.build(state, settings, grad, use_nesterov=self._use_nesterov)
