"""Running averages of variables and tensors."""

from collections.abc import Callable, Iterable
from typing import Any

from ...graph import dtypes
from ...graph.graph import GraphKeys, graph_of
from ...graph.operation import Operation
from ...graph.scopes import name_scope
from ...graph.tensor import Tensor, TensorLike
from ...ops.basic.arithmetic import minimum
from ...ops.basic.casts import cast
from ...ops.basic.control import group
from ...ops.basic.filling import zeros
from ...ops.state.variable_queries import moving_average_variables
from ...ops.state.variables import Variable, assign, assign_sub, global_variables, trainable_variables
from ...variable_scopes import get_variable_scope
from ...variable_scopes.partitions import share_slice, without_part
from .slices import key_of


class ExponentialMovingAverage:
    """Keeps averages that each update moves the fraction `1 - decay` of the way to the current values.

    With `num_updates`, the decay is at most `(1 + num_updates) / (10 + num_updates)`. The average of a variable starts
    at its initial value. That of a tensor starts at zero, and `zero_debias` makes up for that.
    """

    def __init__(
        self, decay: Any, num_updates: Any = None, zero_debias: bool = False, name: str = "ExponentialMovingAverage"
    ) -> None:
        self._decay, self._num_updates, self._zero_debias, self.name = decay, num_updates, zero_debias, name
        self._averages: dict[TensorLike, Variable] = {}
        self._debiasing: dict[TensorLike, tuple[Variable, ...]] = {}

    def apply(self, var_list: Iterable[TensorLike] | None = None) -> Operation:
        """An operation that updates the average of each of `var_list`, by default of the trainable variables."""
        tracked = trainable_variables() if var_list is None else list(var_list)
        graph = graph_of(tracked)
        with graph.as_default():
            for x in tracked:
                if x not in self._averages:
                    self._track(x)
            with graph.name_scope(self.name) as scope:
                decay = cast(self._decay, dtypes.float32)
                if self._num_updates is not None:
                    count = cast(self._num_updates, dtypes.float32)
                    decay = minimum(decay, (1 + count) / (10 + count))
                updates = [
                    _updated(self._averages[x], x, cast(1 - decay, x.dtype), self._debiasing.get(x, ()))
                    for x in tracked
                ]
                return group(updates, name=scope)

    def average(self, var: TensorLike) -> Variable | None:
        """The variable that holds the average of `var`, or None if `apply` has not been given it."""
        return self._averages.get(var)

    def average_name(self, var: TensorLike) -> str:
        """The name that the average of `var` has, or would have, in a checkpoint."""
        return self._averages[var].op.name if var in self._averages else _prefix(var) + self.name

    def variables_to_restore(self, moving_avg_variables: Iterable[Variable] | None = None) -> dict[str, Variable]:
        """For a Saver that loads these variables, by default the trainable and averaged ones, from their averages.

        The other global variables are loaded from their own names.
        """
        if moving_avg_variables is None:
            moving_avg_variables = trainable_variables() + moving_average_variables()
        names = {x: key_of(x, without_part(self.average_name(x), x)) for x in moving_avg_variables}
        others = {key_of(variable): variable for variable in global_variables() if variable not in names}
        return others | {name: variable for variable, name in names.items()}

    def _track(self, x: TensorLike) -> None:
        if not x.dtype.is_floating:
            raise TypeError(f"only floats can be averaged, but '{x.name}' is {x.dtype.name}")
        if isinstance(x, Variable):
            self._averages[x] = _colocated_variable(x, self.name, x.initialized_value)
            x.graph.add_to_collection(GraphKeys.MOVING_AVERAGE_VARIABLES, x)
            return
        if not x.shape.is_fully_defined():
            raise ValueError(f"an average needs a known shape, but that of '{x.name}' is {x.shape}")
        average = self._averages[x] = _colocated_variable(x, self.name, lambda: zeros(x.shape, x.dtype))
        if self._zero_debias:
            self._debiasing[x] = _debiasing(average)


def assign_moving_average(
    variable: Variable, value: Any, decay: Any, zero_debias: bool = True, name: str | None = None
) -> Tensor:
    """Move a variable the fraction `1 - decay` of the way to `value`. `zero_debias` forgets where it started."""
    with name_scope(name, "AssignMovingAvg", [variable, value, decay]):
        return _updated(variable, value, cast(1 - decay, variable.dtype), _debiasing(variable) if zero_debias else ())


def _debiasing(average: Variable) -> tuple[Variable, ...]:
    """An average that starts at zero, and the number of its updates."""
    biased = _colocated_variable(average, "biased", lambda: zeros(average.shape, average.dtype))
    return biased, _colocated_variable(average, "local_step", lambda: zeros([], average.dtype))


def _updated(average: Variable, value: Any, weight: Tensor, debiasing: tuple[Variable, ...]) -> Tensor:
    if not debiasing:
        return assign_sub(average, (average - value) * weight)
    biased, steps = debiasing
    return assign(average, biased.assign_sub((biased - value) * weight) / (1 - (1 - weight) ** steps.assign_add(1)))


def _prefix(x: TensorLike) -> str:
    return f"{get_variable_scope().name}/{x.op.name}/".removeprefix("/")


def _colocated_variable(x: TensorLike, name: str, initial: Callable[[], Tensor]) -> Variable:
    """A variable that is named after `x`, and lives on its device."""
    with x.graph.name_scope(_prefix(x)), x.graph.colocate_with(x):
        variable = Variable(initial, trainable=False, name=name)
    share_slice(x, variable)
    return variable
