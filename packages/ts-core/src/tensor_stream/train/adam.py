"""Adam (Kingma and Ba, 2015), with the bias correction folded into the step size as in TensorFlow."""

from collections.abc import Sequence
from typing import Any

from ..autodiff import Gradient
from ..graph.graph import Graph, get_default_graph
from ..graph.tensor import Spec, Tensor
from ..ops.arithmetic import SQRT
from ..ops.definition import OpDef
from ..ops.sources import convert_to_tensor
from ..ops.values import Value, VariableSlot, planner
from ..ops.variables import Variable
from .optimizer import Optimizer
from .updates import update

# The new variable and slots. It is one op so that a compiler can take it whole, which makes planning much cheaper.
_ADAM_STEP = OpDef("AdamStep", lambda variable, *_: [Spec(variable.dtype, variable.shape)] * 3)


@_ADAM_STEP.decomposition
def _(
    variable: Value, mean: Value, square: Value, grad: Value, step: Value, pace1: Value, pace2: Value, epsilon: Value
) -> list[Value]:
    mean += (grad - mean) * pace1
    square += (grad * grad - square) * pace2
    return [variable - mean * step / (SQRT(square) + epsilon), mean, square]


# As in TensorFlow, a sparse gradient is made dense: the means of every row decay at every step.
@update("Adam", slots=2, gradient_at=6, is_sparse=False)
def _adam(
    variable: VariableSlot,
    mean: VariableSlot,
    mean_square: VariableSlot,
    beta1_power: Value,
    beta2_power: Value,
    rate: Value,
    beta1: Value,
    beta2: Value,
    epsilon: Value,
    grad: Value,
) -> None:
    step = rate * SQRT(1 - beta2_power) / (1 - beta1_power)
    inputs = (variable.value, mean.value, mean_square.value, grad, step, 1 - beta1, 1 - beta2, epsilon)
    variable.value, mean.value, mean_square.value = planner().emit(_ADAM_STEP.type, inputs, {})


class AdamOptimizer(Optimizer):
    """Scales each element's step by running means of its gradient (slot "m") and of its square (slot "v")."""

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "Adam",
    ) -> None:
        super().__init__(name, [learning_rate, beta1, beta2, epsilon], slots={"m": 0.0, "v": 0.0})
        self._betas = beta1, beta2
        self._powers: dict[Graph, list[Variable]] = {}

    def _create_state(self, variables: Sequence[Variable]) -> None:
        graph = variables[0].graph
        if graph not in self._powers:
            with graph.colocate_with(variables[0]):
                self._powers[graph] = [self._power(beta, f"beta{n}_power") for n, beta in enumerate(self._betas, 1)]
        super()._create_state(variables)

    def _power(self, beta: Any, name: str) -> Variable:
        return self._new_state(lambda: convert_to_tensor(beta() if callable(beta) else beta), name)

    def _all_settings(self) -> Sequence[Any]:
        return [*self._powers[get_default_graph()], *self._settings]

    def _update(self, state: Sequence[Variable], settings: Sequence[Tensor], grad: Gradient) -> Tensor:
        return _adam.build(state, settings, grad)

    def _finish(self) -> list[Tensor]:
        pairs = zip(self._powers[get_default_graph()], self._betas)
        return [power.assign(power * (beta() if callable(beta) else beta)) for power, beta in pairs]
