"""Choosing variables by name."""

import re
from collections.abc import Iterable

from ....graph.graph import GraphKeys
from ....graph.scopes import get_collection
from ....ops.state.variables import Variable
from ....variable_scopes import VariableScope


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
