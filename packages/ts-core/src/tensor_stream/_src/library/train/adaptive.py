"""Optimizers that scale each element's step by the size of its past gradients."""

from collections.abc import Sequence
from typing import Any

from ...autodiff.backprop import Gradient
from ...graph.tensor import Tensor
from ...ir.nodes import Value, VariableSlot
from ...ops.basic.arithmetic import SQRT
from ...ops.state.variables import Variable
from .update_ops import BuiltInOptimizer
from .updates import update


def _track(mean: VariableSlot, latest: Value, decay: Value) -> None:
    mean.value += (latest - mean.value) * (1 - decay)


@update("Adagrad", slots=1, gradient_at=1)
def _adagrad(variable: VariableSlot, squares: VariableSlot, rate: Value, grad: Value) -> None:
    squares.value += grad * grad
    variable.value -= rate * grad / SQRT(squares.value)


class AdagradOptimizer(BuiltInOptimizer):
    """Divides each step by the root of the sum of all squared gradients so far (slot "accumulator")."""

    def __init__(
        self,
        learning_rate: Any,
        initial_accumulator_value: float = 0.1,
        use_locking: bool = False,
        name: str = "Adagrad",
    ) -> None:
        if initial_accumulator_value <= 0:
            raise ValueError(f"initial_accumulator_value must be positive, not {initial_accumulator_value}")
        super().__init__(name, [learning_rate], slots={"accumulator": initial_accumulator_value})

    def _update(self, state: Sequence[Variable], settings: Sequence[Tensor], grad: Gradient) -> Tensor:
        return _adagrad.build(state, settings, grad)


@update("Adadelta", slots=2, gradient_at=3)
def _adadelta(
    variable: VariableSlot,
    squares: VariableSlot,
    steps: VariableSlot,
    rate: Value,
    rho: Value,
    epsilon: Value,
    grad: Value,
) -> None:
    _track(squares, grad * grad, rho)
    step = SQRT(steps.value + epsilon) / SQRT(squares.value + epsilon) * grad
    _track(steps, step * step, rho)
    variable.value -= rate * step


class AdadeltaOptimizer(BuiltInOptimizer):
    """Scales each step by the ratio of recent steps (slot "accum_update") to recent gradients (slot "accum")."""

    def __init__(
        self,
        learning_rate: Any = 0.001,
        rho: Any = 0.95,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "Adadelta",
    ) -> None:
        super().__init__(name, [learning_rate, rho, epsilon], slots={"accum": 0.0, "accum_update": 0.0})

    def _update(self, state: Sequence[Variable], settings: Sequence[Tensor], grad: Gradient) -> Tensor:
        return _adadelta.build(state, settings, grad)


def _rms_step(
    variable: VariableSlot,
    squares: VariableSlot,
    velocity: VariableSlot,
    rate: Value,
    decay: Value,
    momentum: Value,
    epsilon: Value,
    grad: Value,
    centre: Value | None = None,
) -> None:
    _track(squares, grad * grad, decay)
    spread = squares.value if centre is None else squares.value - centre * centre
    velocity.value = velocity.value * momentum + rate * grad / SQRT(spread + epsilon)
    variable.value -= velocity.value


_rms_prop = update("RMSProp", slots=2, gradient_at=4)(_rms_step)


@update("CenteredRMSProp", slots=3, gradient_at=4)
def _centered_rms_prop(variable: VariableSlot, mean: VariableSlot, *others: Any) -> None:
    *_, decay, _momentum, _epsilon, grad = others
    _track(mean, grad, decay)
    _rms_step(variable, *others, centre=mean.value)  # type: ignore[misc]


class RMSPropOptimizer(BuiltInOptimizer):
    """Divides each step by the root mean square of recent gradients (slot "rms"), and adds "momentum".

    If `centered`, their mean (slot "mg") is taken out first.
    """

    def __init__(
        self,
        learning_rate: Any,
        decay: Any = 0.9,
        momentum: Any = 0.0,
        epsilon: Any = 1e-10,
        use_locking: bool = False,
        centered: bool = False,
        name: str = "RMSProp",
    ) -> None:
        slots = {"rms": 1.0, **({"mg": 0.0} if centered else {}), "momentum": 0.0}
        super().__init__(name, [learning_rate, decay, momentum, epsilon], slots)

    def _update(self, state: Sequence[Variable], settings: Sequence[Tensor], grad: Gradient) -> Tensor:
        if len(state) == 3:
            return _rms_prop.build(state, settings, grad)
        variable, squares, mean, velocity = state
        return _centered_rms_prop.build([variable, mean, squares, velocity], settings, grad)
