"""Plain gradient descent."""

from collections.abc import Sequence
from typing import Any

from ..graph.tensor import Tensor
from ..ops.values import Value, VariableSlot
from ..ops.variables import Variable, reference_to
from .optimizer import Optimizer, update_op


@update_op("ApplyGradientDescent", variables=1)
def _descend(variable: VariableSlot, rate: Value, grad: Value) -> None:
    variable.value -= rate * grad


class GradientDescentOptimizer(Optimizer):
    """Moves each variable against its gradient, by `learning_rate` times its length."""

    def __init__(self, learning_rate: Any, use_locking: bool = False, name: str = "GradientDescent") -> None:
        super().__init__(use_locking, name)
        self._learning_rate = learning_rate

    def _hyperparameters(self) -> Sequence[Any]:
        return [self._learning_rate]

    def _update(self, variable: Variable, grad: Tensor, *settings: Tensor) -> Tensor:
        return _descend.build(reference_to(variable), *settings, grad)
