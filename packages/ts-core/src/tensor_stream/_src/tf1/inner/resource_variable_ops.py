"""What programs import as `tensorflow.python.ops.resource_variable_ops`. There is one kind of variable."""

from typing import Any

from ...ops.state.variables import Variable

ResourceVariable = Variable


def is_resource_variable(var: Any) -> bool:
    return isinstance(var, Variable)
