"""Utilities."""

from ....library.train.global_step import get_global_step, get_or_create_global_step
from ....namespaces import on_first_use
from . import nest
from .arg_scopes import add_arg_scope, arg_scope
from .variables import get_trainable_variables, get_variables, get_variables_to_restore

__getattr__ = on_first_use(
    __name__,
    list_variables="_src.library.train.checkpoints:list_variables",
    load_variable="_src.library.train.checkpoints:load_variable",
)

__all__ = [
    "add_arg_scope",
    "arg_scope",
    "get_global_step",
    "get_or_create_global_step",
    "get_trainable_variables",
    "get_variables",
    "get_variables_to_restore",
    "nest",
]
