"""Adam (Kingma and Ba, 2015), with the bias correction folded into the step size as in TensorFlow."""

from collections.abc import Sequence
from typing import Any

from ...autodiff.backprop import Gradient
from ...graph.graph import Graph, get_default_graph
from ...graph.operation import Operation
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import Unshared
from ...ir.nodes import Value, VariableSlot, planner
from ...ir.op_def import OpDef
from ...ops.basic.arithmetic import SQRT
from ...ops.state.variables import Variable
from .update_ops import BuiltInOptimizer, _scalar
from .updates import update

# The new variable and slots. It is one op so that a compiler can fuse it at once, which makes planning much cheaper.
_ADAM_STEP = OpDef(
    "AdamStep", lambda variable, *_: [Spec(variable.dtype, variable.shape)] * 3, file_form=Unshared.PLAN_ONLY
)


@_ADAM_STEP.decomposition
def _decompose_adam_step(
    variable: Value,
    mean: Value,
    square: Value,
    grad: Value,
    step: Value,
    weight1: Value,
    weight2: Value,
    epsilon: Value,
) -> list[Value]:
    mean += (grad - mean) * weight1
    square += (grad * grad - square) * weight2
    return [variable - mean * step / (SQRT(square) + epsilon), mean, square]


# As in TensorFlow, a sparse gradient is made dense: the moments of every row decay at every step.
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


class AdamOptimizer(BuiltInOptimizer):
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

    def _create_slots(self, var_list: Sequence[Variable]) -> None:
        first = var_list[0]
        if first.graph not in self._powers:
            betas = enumerate(self._betas, 1)
            self._powers[first.graph] = [self._new_state(beta, f"beta{n}_power", first) for n, beta in betas]
        super()._create_slots(var_list)

    def _all_settings(self) -> Sequence[Any]:
        return [*self._powers[get_default_graph()], *self._settings]

    def _update(self, state: Sequence[Variable], settings: Sequence[Tensor], grad: Gradient) -> Tensor:
        return _adam.build(state, settings, grad)

    def _finish(self, update_ops: list[Any], name_scope: str) -> Operation:
        pairs = zip(self._powers[get_default_graph()], self._betas)
        decays = [power.assign(power * _scalar(beta, power.dtype)) for power, beta in pairs]
        return super()._finish(update_ops + decays, name_scope)
