"""Finding variables: by collection, or by whether they have been initialised."""

from collections.abc import Iterable

from ...graph import dtypes
from ...graph.graph import GraphKeys, get_default_graph
from ...graph.operation import Operation
from ...graph.scopes import name_scope
from ...graph.tensor import Tensor
from ..array.concatenation import stack
from ..array.masks import boolean_mask
from ..basic.assertions import assert_equal
from ..basic.control import group
from ..basic.logic import equal
from ..basic.sources import constant
from .variables import Variable, global_variables, is_variable_initialized, local_variables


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
