"""Calls with which a program sets TensorFlow up, and which have little or nothing to do here."""

import enum

from ..runtime.eager import disable_eager_execution


def disable_v2_behavior() -> None:
    """Build graphs, as TensorFlow 1 does. That is the default, so this only ends eager execution."""
    disable_eager_execution()


def disable_resource_variables() -> None:
    """Nothing changes, as there is one kind of variable, of shape and of control flow."""


enable_resource_variables = disable_v2_tensorshape = disable_resource_variables
enable_control_flow_v2 = disable_control_flow_v2 = disable_resource_variables


class VariableSynchronization(enum.Enum):
    """When a variable's replicas would agree. There are none, so it changes nothing."""

    AUTO, NONE, ON_WRITE, ON_READ = range(4)


class VariableAggregation(enum.Enum):
    """How a variable's replicas would be combined. There are none, so it changes nothing."""

    NONE, SUM, MEAN, ONLY_FIRST_REPLICA = range(4)
