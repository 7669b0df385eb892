"""What programs import as `tensorflow.python.framework.tensor_util`: all of `tf`, and one older name."""

from ....compat.v1 import __getattr__  # noqa: F401
from ...ops.basic.static_values import get_static_value

constant_value = get_static_value
