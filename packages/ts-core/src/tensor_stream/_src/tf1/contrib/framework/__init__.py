"""Utilities."""

from ....library.train.checkpoints import init_from_checkpoint, list_variables, load_checkpoint, load_variable
from ....library.train.global_step import create_global_step, get_global_step, get_or_create_global_step
from ....namespaces import on_first_use
from ....ops.array.sorting import argsort, sort
from ....ops.basic.static_values import is_tensor
from ...inner.deprecation import deprecated, deprecated_arg_values, deprecated_args
from ...inner.smart_cond import smart_cond, smart_constant_value
from . import nest
from .arg_scopes import add_arg_scope, arg_scope, arg_scope_func_key, current_arg_scope, has_arg_scope
from .restoring import (
    assign_from_checkpoint,
    assign_from_checkpoint_fn,
    assign_from_values,
    assign_from_values_fn,
    get_variable_full_name,
)
from .variables import (
    add_model_variable,
    filter_variables,
    get_local_variables,
    get_model_variables,
    get_trainable_variables,
    get_unique_variable,
    get_variables,
    get_variables_by_name,
    get_variables_by_suffix,
    get_variables_to_restore,
    global_variable,
    local_variable,
    model_variable,
    variable,
)

__getattr__ = on_first_use(__name__)

__all__ = [
    "add_arg_scope",
    "add_model_variable",
    "arg_scope",
    "arg_scope_func_key",
    "argsort",
    "assign_from_checkpoint",
    "assign_from_checkpoint_fn",
    "assign_from_values",
    "assign_from_values_fn",
    "create_global_step",
    "current_arg_scope",
    "deprecated",
    "deprecated_arg_values",
    "deprecated_args",
    "filter_variables",
    "get_global_step",
    "get_local_variables",
    "get_model_variables",
    "get_or_create_global_step",
    "get_trainable_variables",
    "get_unique_variable",
    "get_variable_full_name",
    "get_variables",
    "get_variables_by_name",
    "get_variables_by_suffix",
    "get_variables_to_restore",
    "global_variable",
    "has_arg_scope",
    "init_from_checkpoint",
    "is_tensor",
    "list_variables",
    "load_checkpoint",
    "load_variable",
    "local_variable",
    "model_variable",
    "nest",
    "smart_cond",
    "smart_constant_value",
    "sort",
    "variable",
]
