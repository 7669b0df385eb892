"""What programs import as `tensorflow.python.ops.variables` and `resource_variable_ops`: `tf`, and some classes."""

from typing import Any

from ....compat.v1 import __getattr__  # noqa: F401
from ...ops.state.variables import Variable
from ...variable_scopes.partitions import PartitionedVariable  # noqa: F401

RefVariable = ResourceVariable = VariableV1 = Variable  # there is one kind


def is_resource_variable(var: Any) -> bool:
    return isinstance(var, Variable)
