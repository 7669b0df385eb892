"""What all optimizers share."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

from ...autodiff.backprop import Gradient, gradients
from ...graph.graph import GraphKeys, get_default_graph
from ...graph.indexed_slices import IndexedSlices
from ...graph.nesting import flatten
from ...graph.operation import Operation
from ...graph.tensor import Tensor, TensorLike
from ...ops.array.gathering import gather, unsorted_segment_sum
from ...ops.array.selecting import where
from ...ops.basic.casts import cast
from ...ops.basic.control import group
from ...ops.basic.filling import ones_like, zeros
from ...ops.basic.sources import convert_to_tensor
from ...ops.state.variables import Variable, assign_add
from ...variable_scopes import get_variable_scope
from ...variable_scopes.partitions import share_slice

GradientPair: TypeAlias = tuple[Gradient | None, Variable]


class Optimizer:
    """Turns a loss into an operation that improves the variables it depends on.

    A subclass overrides `apply_gradients`, or else `_create_slots`, `_prepare`, `_apply_dense`, `_apply_sparse` and
    `_finish`, as in TensorFlow.
    """

    GATE_NONE, GATE_OP, GATE_GRAPH = range(3)  # all alike: every gradient is computed from the values before the step

    def __init__(self, use_locking: bool, name: str) -> None:
        self._use_locking, self._name = use_locking, name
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
            self._create_slots(variables)
            with graph.name_scope(name or self._name) as scope:
                # Everything is read before anything is written.
                grads = [grad if isinstance(grad, IndexedSlices) else convert_to_tensor(grad) for grad, _ in pairs]
                steps: list[Any] = [self._finish(self._apply_all(grads, variables), "update")]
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

    def _apply_all(self, grads: Sequence[Gradient], variables: Sequence[Variable]) -> list[Any]:
        self._prepare()
        return [self._constrained(self._apply, grad, variable) for grad, variable in zip(grads, variables)]

    def _constrained(self, apply: Callable[[Gradient, Variable], Any], grad: Gradient, variable: Variable) -> Any:
        with variable.graph.name_scope(f"update_{variable.op.name}"):
            step = apply(grad, variable)
            if variable.constraint is None:
                return step
            with variable.graph.control_dependencies([step]):
                return variable.assign(variable.constraint(variable.read_value()))

    def _apply(self, grad: Gradient, variable: Variable) -> Any:
        if not isinstance(grad, IndexedSlices):
            return self._apply_dense(grad, variable)
        count = int(variable.shape[0])
        rows = where(unsorted_segment_sum(ones_like(grad.indices), grad.indices, count) > 0)[:, 0]
        sums = gather(unsorted_segment_sum(grad.values, grad.indices, count), rows)
        return self._apply_sparse(IndexedSlices(sums, cast(rows, grad.indices.dtype), grad.dense_shape), variable)

    # What a subclass may override, under TensorFlow's names.

    def _create_slots(self, var_list: Sequence[Variable]) -> None:
        """Make whatever state is missing."""

    def _prepare(self) -> None:
        """Build what all the updates share."""

    def _apply_dense(self, grad: Tensor, var: Variable) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define _apply_dense, or override apply_gradients")

    def _apply_sparse(self, grad: IndexedSlices, var: Variable) -> Any:
        """No row is repeated."""
        raise NotImplementedError(f"{type(self).__name__} must define _apply_sparse to update '{var.name}'")

    def _finish(self, update_ops: list[Any], name_scope: str) -> Operation:
        return group(update_ops, name=name_scope)

    # What a subclass may call.

    def _zeros_slot(self, var: Variable, slot_name: str, op_name: str) -> Variable:
        return self._get_or_make_slot(var, lambda: zeros(var.shape, var.dtype), slot_name, op_name)

    def _get_or_make_slot(self, var: Variable, val: Any, slot_name: str, op_name: str) -> Variable:
        slots = self._slots.setdefault(slot_name, {})
        if var not in slots:
            with var.graph.name_scope(f"{get_variable_scope().name}/{var.op.name}/".removeprefix("/")):
                slots[var] = self._new_state(val, op_name, var)
            share_slice(var, slots[var])
        return slots[var]

    def _new_state(self, initial: Any, name: str, beside: Variable) -> Variable:
        with beside.graph.colocate_with(beside):
            self._variables.append(Variable(initial, trainable=False, name=name))
        return self._variables[-1]
