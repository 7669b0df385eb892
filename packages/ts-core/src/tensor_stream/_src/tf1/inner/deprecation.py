"""What programs import as `tensorflow.python.util.deprecation`, for warnings that we never give."""

from collections.abc import Callable
from typing import Any

_PRINT_DEPRECATION_WARNINGS = False


def deprecated(*args: Any, **kwargs: Any) -> Callable[[Any], Any]:
    """A decorator that leaves a function as it is."""
    return lambda function: function


deprecated_args = deprecated_arg_values = deprecated_endpoints = deprecated
