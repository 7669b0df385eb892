"""Making model variables, and choosing variables by name."""

import re
from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any

import tensor_stream as tf

from ....graph.graph import GraphKeys
from ....graph.scopes import get_collection
from ....ops.state.variables import Variable
from ....variable_scopes import VariableScope
from .arg_scopes import add_arg_scope


@add_arg_scope
def variable(
    name: str,
    shape: Any = None,
    dtype: Any = None,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = True,
    collections: Iterable[str] | None = None,
    caching_device: Any = None,
    device: Any = None,
    **options: Any,
) -> Variable:
    """`tf.get_variable` on a device, with defaults from `arg_scope`."""
    with tf.device(device) if device else nullcontext():
        return tf.get_variable(name, shape, dtype, initializer, regularizer, trainable, collections, **options)


@add_arg_scope
def model_variable(
    name: str,
    shape: Any = None,
    dtype: Any = tf.float32,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = True,
    collections: Iterable[str] | None = None,
    caching_device: Any = None,
    device: Any = None,
    **options: Any,
) -> Variable:
    """A `variable` that joins the MODEL_VARIABLES collection."""
    keys = [*(collections or ()), GraphKeys.GLOBAL_VARIABLES, GraphKeys.MODEL_VARIABLES]
    given = {"shape": shape, "dtype": dtype, "initializer": initializer, "regularizer": regularizer, "device": device}
    return variable(name, trainable=trainable, collections=keys, **given, **options)


def local_variable(initial_value: Any, validate_shape: bool = True, name: str | None = None) -> Variable:
    """A local variable that is not trained."""
    return Variable(initial_value, False, [GraphKeys.LOCAL_VARIABLES], validate_shape, name=name)


def global_variable(initial_value: Any, validate_shape: bool = True, name: str | None = None) -> Variable:
    """A global variable that is not trained."""
    return Variable(initial_value, False, None, validate_shape, name=name)


def add_model_variable(var: Variable) -> None:
    """Put a variable in the MODEL_VARIABLES collection, unless it is there."""
    if var not in get_model_variables():
        tf.add_to_collection(GraphKeys.MODEL_VARIABLES, var)


def get_variables(
    scope: str | VariableScope | None = None, suffix: str | None = None, collection: str = GraphKeys.GLOBAL_VARIABLES
) -> list[Variable]:
    """The variables of a collection whose names begin with the pattern `scope`, and end with the pattern `suffix`."""
    found = get_collection(collection, scope.name if isinstance(scope, VariableScope) else scope)
    ending = "" if suffix is None else suffix if ":" in suffix else f"{suffix}:"
    return [variable for variable in found if re.search(ending, variable.name)]


def get_trainable_variables(scope: str | VariableScope | None = None, suffix: str | None = None) -> list[Variable]:
    """`get_variables`, among the trainable ones."""
    return get_variables(scope, suffix, GraphKeys.TRAINABLE_VARIABLES)


def get_variables_to_restore(
    include: Iterable[str] | None = None, exclude: Iterable[str] | None = None
) -> list[Variable]:
    """The global variables that are in one of the scopes `include`, by default any, and in none of `exclude`."""
    if isinstance(include, str) or isinstance(exclude, str):
        raise TypeError("include and exclude must be lists of scopes, not strings")
    excluded = {variable for scope in exclude or () for variable in get_variables(scope)}
    scopes = [""] if include is None else include
    return [variable for scope in scopes for variable in get_variables(scope) if variable not in excluded]


def get_model_variables(scope: str | VariableScope | None = None, suffix: str | None = None) -> list[Variable]:
    """`get_variables`, among those of the layers and of `model_variable`."""
    return get_variables(scope, suffix, GraphKeys.MODEL_VARIABLES)


def get_local_variables(scope: str | VariableScope | None = None, suffix: str | None = None) -> list[Variable]:
    """`get_variables`, among the local ones."""
    return get_variables(scope, suffix, GraphKeys.LOCAL_VARIABLES)


def get_variables_by_suffix(suffix: str, scope: str | VariableScope | None = None) -> list[Variable]:
    """The global variables whose names end with `suffix`."""
    return get_variables(scope, suffix)


def get_variables_by_name(given_name: str, scope: str | VariableScope | None = None) -> list[Variable]:
    """The global variables that were given this name, in whatever scope."""
    return get_variables(scope, f"(^|/){given_name}:")


def get_unique_variable(var_op_name: str) -> Variable:
    """The global variable of this full name."""
    for candidate in tf.global_variables():
        if candidate.op.name == var_op_name:
            return candidate
    raise ValueError(f"there is no variable named '{var_op_name}'")


def filter_variables(
    var_list: Iterable[Variable],
    include_patterns: Iterable[str] | None = None,
    exclude_patterns: Iterable[str] | None = None,
    reg_search: bool = True,
) -> list[Variable]:
    """Those whose names hold one of `include_patterns`, by default any, and none of `exclude_patterns`.

    Without `reg_search`, a pattern must match at the start.
    """
    find = re.search if reg_search else re.match
    included, excluded = [""] if include_patterns is None else list(include_patterns), list(exclude_patterns or ())
    found = [each for each in var_list if any(find(pattern, each.name) for pattern in included)]
    return [each for each in found if not any(find(pattern, each.name) for pattern in excluded)]
