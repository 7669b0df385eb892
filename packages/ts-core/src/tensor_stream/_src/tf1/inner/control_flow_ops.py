"""What programs import as `tensorflow.python.ops.control_flow_ops`: all of `tf`, and a few functions more."""

from collections.abc import Iterable
from typing import Any

from ....compat.v1 import __getattr__  # noqa: F401
from ...graph.scopes import control_dependencies, name_scope
from ...graph.tensor import Tensor
from ...ops.basic.control import identity
from ..ops.switches import merge, switch  # noqa: F401


def with_dependencies(dependencies: Iterable[Any], output_tensor: Any, name: str | None = None) -> Tensor:
    """`output_tensor`, once `dependencies` have run."""
    with name_scope(name, "control_dependency", [output_tensor]) as scope, control_dependencies(dependencies):
        return identity(output_tensor, name=scope)
