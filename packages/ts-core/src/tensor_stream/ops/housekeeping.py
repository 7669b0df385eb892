"""Questions about tensors and variables, and ordering several results at once."""

from collections.abc import Iterable, Sequence
from typing import Any

from ..graph import dtypes
from ..graph.graph import GraphKeys, get_default_graph
from ..graph.indexed_slices import IndexedSlices
from ..graph.operation import Operation
from ..graph.scopes import control_dependencies, name_scope
from ..graph.shapes import Dimension
from ..graph.tensor import Tensor, TensorLike
from .assertions import assert_equal
from .control import group, identity
from .joining import stack
from .logic import equal
from .masks import boolean_mask
from .sources import constant, convert_to_tensor
from .variables import Variable, global_variables, is_variable_initialized, local_variables


def is_tensor(x: Any) -> bool:
    """Whether `x` is a tensor, a variable or IndexedSlices."""
    return isinstance(x, TensorLike | IndexedSlices)


def dimension_value(dimension: Any) -> int | None:
    """One size of a static shape as an integer, or None if it is unknown."""
    return Dimension(dimension).value


def tuple_(tensors: Sequence[Any], name: str | None = None, control_inputs: Iterable[Any] | None = None) -> list[Any]:
    """The same values, none of which is ready before all of them are, and `control_inputs` too."""
    with name_scope(name, "tuple", tensors):
        items = [x if x is None or isinstance(x, Operation) else convert_to_tensor(x) for x in tensors]
        with control_dependencies([*(x for x in items if x is not None), *(control_inputs or ())]):
            return [None if x is None else group(x) if isinstance(x, Operation) else identity(x) for x in items]


def model_variables(scope: str | None = None) -> list[Variable]:
    """The variables in the MODEL_VARIABLES collection."""
    return get_default_graph().get_collection(GraphKeys.MODEL_VARIABLES, scope)


def moving_average_variables(scope: str | None = None) -> list[Variable]:
    """The variables of which an ExponentialMovingAverage keeps an average."""
    return get_default_graph().get_collection(GraphKeys.MOVING_AVERAGE_VARIABLES, scope)


def report_uninitialized_variables(
    var_list: Iterable[Variable] | None = None, name: str = "report_uninitialized_variables"
) -> Tensor:
    """The names of those variables that have no value: by default, among the global and local ones."""
    variables = [*global_variables(), *local_variables()] if var_list is None else list(var_list)
    with name_scope(name, values=variables):
        names = constant([variable.op.name for variable in variables], dtypes.string)
        return boolean_mask(names, ~stack(list(map(is_variable_initialized, variables)))) if variables else names


def assert_variables_initialized(var_list: Iterable[Variable] | None = None) -> Operation | None:
    """An operation that fails unless these variables have values: by default, the global and local ones."""
    variables = [*global_variables(), *local_variables()] if var_list is None else list(var_list)
    if not variables:
        return None
    # A read whose value nothing needs is dropped, so each goes into a check that always holds, even for a NaN.
    return group([assert_equal(same, same) for same in map(equal, variables, variables)])
