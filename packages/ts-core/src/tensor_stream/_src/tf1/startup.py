"""Calls with which a program sets TensorFlow up, and which have little or nothing to do here."""

from ..runtime.eager import disable_eager_execution


def disable_v2_behavior() -> None:
    """Build graphs, as TensorFlow 1 does. That is the default, so this only ends eager execution."""
    disable_eager_execution()


def disable_resource_variables() -> None:
    """Nothing changes, as there is one kind of variable, of shape and of control flow."""


enable_resource_variables = disable_v2_tensorshape = disable_resource_variables
enable_control_flow_v2 = disable_control_flow_v2 = disable_resource_variables


def control_flow_v2_enabled() -> bool:
    """Never: loops and conditionals are written to files as TensorFlow 1's."""
    return False
