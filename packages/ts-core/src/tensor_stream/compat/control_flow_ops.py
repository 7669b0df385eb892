"""What programs import as `tensorflow.python.ops.control_flow_ops`: all of `tf`, and one function more."""

from collections.abc import Iterable
from typing import Any

from ..graph.scopes import control_dependencies, name_scope
from ..graph.tensor import Tensor
from ..ops.control import identity
from .v1 import __getattr__  # noqa: F401


def with_dependencies(dependencies: Iterable[Any], output_tensor: Any, name: str | None = None) -> Tensor:
    """`output_tensor`, once `dependencies` have run."""
    with name_scope(name, "control_dependency", [output_tensor]) as scope, control_dependencies(dependencies):
        return identity(output_tensor, name=scope)
