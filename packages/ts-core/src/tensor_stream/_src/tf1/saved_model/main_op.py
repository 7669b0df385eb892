"""The usual operation to run when a SavedModel is loaded."""

from ...graph.operation import Operation
from ...ops.basic.control import group
from ...ops.state.variables import global_variables_initializer
from ..training.scaffold import Scaffold

__all__ = ["main_op"]


def main_op() -> Operation:
    """Initializes the tables and all the variables. As in TensorFlow, that undoes the restoring of global ones."""
    return group(global_variables_initializer(), Scaffold.default_local_init_op())
