"""What all optimizers share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from ..autodiff import Gradient, gradients
from ..graph.dtypes import DType
from ..graph.graph import GraphKeys, get_default_graph
from ..graph.indexed_slices import IndexedSlices
from ..graph.nesting import flatten
from ..graph.operation import Operation
from ..graph.tensor import Tensor, TensorLike
from ..ops.casts import cast
from ..ops.control import group
from ..ops.filling import fill
from ..ops.sources import constant, convert_to_tensor
from ..ops.variables import Variable, assign_add
from ..variable_scopes import get_variable_scope

GradientPair: TypeAlias = tuple[Gradient | None, Variable]


class Optimizer(ABC):
    """Turns a loss into an operation that improves the variables it depends on."""

    GATE_NONE, GATE_OP, GATE_GRAPH = range(3)  # all alike: every gradient is computed from the values before the step

    def __init__(self, name: str, settings: Sequence[Any], slots: Mapping[str, float]) -> None:
        """`settings` are numbers, tensors, variables or functions that give one. `slots` are initial values."""
        self._name, self._settings, self._initial_slots = name, settings, slots
        self._slots: dict[str, dict[Variable, Variable]] = {}
        self._variables: list[Variable] = []

    def get_name(self) -> str:
        """The name that its operations and slots get."""
        return self._name

    def minimize(
        self,
        loss: Any,
        global_step: Variable | None = None,
        var_list: Any = None,
        gate_gradients: Any = None,
        aggregation_method: Any = None,
        colocate_gradients_with_ops: bool = False,
        name: str | None = None,
        grad_loss: Any = None,
    ) -> Operation:
        """One step of training: `compute_gradients`, then `apply_gradients`."""
        return self.apply_gradients(self.compute_gradients(loss, var_list, grad_loss=grad_loss), global_step, name)

    def compute_gradients(
        self,
        loss: Any,
        var_list: Any = None,
        gate_gradients: Any = None,
        aggregation_method: Any = None,
        colocate_gradients_with_ops: bool = False,
        grad_loss: Any = None,
    ) -> list[GradientPair]:
        """(gradient, variable) for each of `var_list`, by default the trainable variables. A gradient may be None."""
        loss = convert_to_tensor(loss() if callable(loss) else loss)
        if not loss.dtype.is_floating:
            raise ValueError(f"a loss must be a float, but '{loss.name}' is {loss.dtype.name}")
        if var_list is None:
            var_list = loss.graph.get_collection(GraphKeys.TRAINABLE_VARIABLES)
        variables = flatten(var_list if isinstance(var_list, TensorLike | dict) else list(var_list))
        if not variables:
            raise ValueError("there are no variables to optimize")
        return list(zip(gradients(loss, variables, None if grad_loss is None else [grad_loss]), variables))

    def apply_gradients(
        self, grads_and_vars: Iterable[GradientPair], global_step: Variable | None = None, name: str | None = None
    ) -> Operation:
        """An operation that updates each variable that has a gradient, and adds one to `global_step`."""
        given = list(grads_and_vars)
        pairs = [(grad, variable) for grad, variable in given if grad is not None]
        if not pairs:
            raise ValueError(f"the loss has no gradient for any of the variables {[v.name for _, v in given]}")
        variables = [variable for _, variable in pairs]
        graph = variables[0].graph
        with graph.as_default():
            self._create_state(variables)
            with graph.name_scope(name or self._name) as scope:
                # Everything is read before anything is written.
                dtypes_used = dict.fromkeys(variable.dtype for variable in variables)
                settings = {dtype: [_scalar(s, dtype) for s in self._all_settings()] for dtype in dtypes_used}
                grads = [grad if isinstance(grad, IndexedSlices) else convert_to_tensor(grad) for grad, _ in pairs]
                steps: list[Any] = []
                for grad, variable in zip(grads, variables):
                    with graph.name_scope(f"update_{variable.op.name}"):
                        state = [variable, *(self._slots[slot][variable] for slot in self._initial_slots)]
                        steps.append(self._update(state, settings[variable.dtype], grad))
                steps += self._finish()
                if global_step is not None:
                    steps.append(assign_add(global_step, 1))
                train = group(steps, name=scope)
        graph.add_to_collection(GraphKeys.TRAIN_OP, train)
        return train

    def get_slot(self, var: Variable, name: str) -> Variable | None:
        """The state called `name` that this optimizer keeps for a variable."""
        return self._slots.get(name, {}).get(var)

    def get_slot_names(self) -> list[str]:
        """The names that `get_slot` takes."""
        return sorted(self._slots)

    def variables(self) -> list[Variable]:
        """All of this optimizer's state in the default graph, sorted by name."""
        return sorted(
            (v for v in self._variables if v.graph is get_default_graph()), key=lambda variable: variable.name
        )

    def _add_slot(self, variable: Variable, name: str, initial: float) -> None:
        slots, graph = self._slots.setdefault(name, {}), variable.graph
        if variable not in slots:
            prefix = f"{get_variable_scope().name}/{variable.op.name}/".removeprefix("/")
            with graph.name_scope(prefix), graph.device(variable.device or None):
                slots[variable] = self._new_state(
                    lambda: fill(variable.shape, constant(initial, variable.dtype)), self._name
                )

    def _new_state(self, initial: Callable[[], Tensor], name: str) -> Variable:
        self._variables.append(Variable(initial, trainable=False, name=name))
        return self._variables[-1]

    def _create_state(self, variables: Sequence[Variable]) -> None:
        """Make whatever state is missing."""
        for variable in variables:
            for name, initial in self._initial_slots.items():
                self._add_slot(variable, name, initial)

    def _all_settings(self) -> Sequence[Any]:
        return self._settings

    @abstractmethod
    def _update(self, state: Sequence[Variable], settings: Sequence[Tensor], grad: Gradient) -> Tensor:
        """The op that updates a variable, which is the first of `state`; its slots are the rest."""

    def _finish(self) -> list[Tensor]:
        """The ops that follow all the updates."""
        return []


def _scalar(setting: Any, dtype: DType) -> Tensor:
    setting = setting() if callable(setting) else setting
    return cast(setting, dtype) if isinstance(setting, TensorLike) else constant(setting, dtype)
