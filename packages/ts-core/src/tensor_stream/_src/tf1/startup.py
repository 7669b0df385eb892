"""Calls with which a program sets TensorFlow up, and which have little or nothing to do here."""

from ..runtime.eager import disable_eager_execution


def disable_v2_behavior() -> None:
    """Build graphs, as TensorFlow 1 does. That is the default, so this only ends eager execution."""
    disable_eager_execution()


def disable_resource_variables() -> None:
    """Nothing changes, as there is one kind of variable."""
