"""All of `tensor_stream`, under the version number of the TensorFlow interface that it follows."""

import sys
from typing import Any

from .._src.graph.operation import Operation
from .._src.ops.basic.control import no_op
from .._src.runtime.eager import disable_eager_execution

_tf = sys.modules[__name__.partition(".")[0]]

__version__ = VERSION = "1.15.5"


def disable_v2_behavior() -> None:
    """Build graphs, as TensorFlow 1 does. That is the default, so this only ends eager execution."""
    disable_eager_execution()


def disable_resource_variables() -> None:
    """Nothing changes, as there is one kind of variable."""


def tables_initializer(name: str = "init_all_tables") -> Operation:
    """An operation that does nothing, as there are no lookup tables."""
    return no_op(name)


def __getattr__(name: str) -> Any:
    if name == "__path__":  # with tensor_stream's, its modules would load a second time under this one's name
        raise AttributeError(name)
    return getattr(_tf, name)


def __dir__() -> list[str]:
    return sorted({*dir(_tf), "VERSION"})
