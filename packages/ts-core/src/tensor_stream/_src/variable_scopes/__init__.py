"""Variables that are found by name, so that two parts of a program can share them."""

from .get_variable import get_local_variable, get_variable
from .scopes import AUTO_REUSE, VariableScope, get_variable_scope, variable_scope
from .templates import make_template

__all__ = [
    "AUTO_REUSE",
    "VariableScope",
    "get_local_variable",
    "get_variable",
    "get_variable_scope",
    "make_template",
    "variable_scope",
]
