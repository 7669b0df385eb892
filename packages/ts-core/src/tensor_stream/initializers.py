"""Initializers: callables that give a variable's initial value from its shape and dtype."""

from ._src.initializers import constant_initializer as constant
from ._src.initializers import glorot_normal_initializer as glorot_normal
from ._src.initializers import glorot_uniform_initializer as glorot_uniform
from ._src.initializers import he_normal, he_uniform, identity, lecun_normal, lecun_uniform
from ._src.initializers import ones_initializer as ones
from ._src.initializers import orthogonal_initializer as orthogonal
from ._src.initializers import random_normal_initializer as random_normal
from ._src.initializers import random_uniform_initializer as random_uniform
from ._src.initializers import truncated_normal_initializer as truncated_normal
from ._src.initializers import uniform_unit_scaling_initializer as uniform_unit_scaling
from ._src.initializers import variance_scaling_initializer as variance_scaling
from ._src.initializers import zeros_initializer as zeros
from ._src.namespaces import on_first_use
from ._src.ops.state.variables import global_variables_initializer as global_variables
from ._src.ops.state.variables import local_variables_initializer as local_variables
from ._src.ops.state.variables import variables_initializer as variables

__getattr__ = on_first_use(__name__, tables_initializer="_src.library.lookup.initializers:tables_initializer")

__all__ = [
    "constant",
    "global_variables",
    "glorot_normal",
    "glorot_uniform",
    "he_normal",
    "he_uniform",
    "identity",
    "lecun_normal",
    "lecun_uniform",
    "local_variables",
    "ones",
    "orthogonal",
    "random_normal",
    "random_uniform",
    "truncated_normal",
    "uniform_unit_scaling",
    "variables",
    "variance_scaling",
    "zeros",
]
