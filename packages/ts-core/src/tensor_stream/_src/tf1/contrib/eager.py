"""The first home of eager execution, which programs import as `tfe`."""

from collections.abc import Callable
from typing import Any

import tensor_stream as tf

from ...namespaces import names_in, on_first_use
from ..inner.context import num_gpus

__getattr__ = on_first_use(
    __name__,
    **names_in("_src.autodiff.custom_gradients", "custom_gradient"),
    **names_in("_src.ops.state.variables", "Variable"),
    **names_in("_src.runtime.eager", "enable_eager_execution executing_eagerly in_eager_mode=executing_eagerly"),
    **names_in("_src.variable_scopes", "make_template"),
    **names_in(
        "_src.tf1.eager",
        """GradientTape gradients_function implicit_gradients implicit_value_and_gradients py_func=py_function
        value_and_gradients_function""",
    ),
)

__all__ = ["Saver", "defun", "num_gpus"]


def defun(func: Callable[..., Any] | None = None, **options: Any) -> Any:
    """A decorator that leaves a function as it is: its operations still run one at a time."""
    return func or defun


class Saver:
    """A `tf.train.Saver` of some variables, which needs no session."""

    def __init__(self, var_list: Any) -> None:
        self._saver = tf.train.Saver(var_list)

    def save(self, file_prefix: Any, global_step: Any = None) -> Any:
        """Write a checkpoint, and give its prefix."""
        return self._saver.save(None, file_prefix, global_step, write_meta_graph=False)

    def restore(self, file_prefix: Any) -> None:
        """Set the variables from a checkpoint."""
        self._saver.restore(None, file_prefix)
