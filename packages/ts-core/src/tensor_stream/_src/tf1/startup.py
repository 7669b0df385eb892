"""Calls with which a program sets TensorFlow up, and which have little or nothing to do here."""

from ..graph.operation import Operation
from ..ops.basic.control import no_op
from ..runtime.eager import disable_eager_execution


def disable_v2_behavior() -> None:
    """Build graphs, as TensorFlow 1 does. That is the default, so this only ends eager execution."""
    disable_eager_execution()


def disable_resource_variables() -> None:
    """Nothing changes, as there is one kind of variable."""


def tables_initializer(name: str = "init_all_tables") -> Operation:
    """An operation that does nothing, as there are no lookup tables."""
    return no_op(name)
