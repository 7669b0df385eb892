"""Operations: the nodes of a graph."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ..namespaces import upper_layer
from .defaults import Runner, run_in
from .tensor import Spec, Tensor

if TYPE_CHECKING:
    from .differentiation import Differentiation
    from .graph import Graph

_PACKAGE = __file__.rpartition("_src")[0]


def users_line() -> str:
    """The innermost line of the call stack that lies outside this package."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


class Operation:
    """A node of a graph. Functions such as `tf.matmul` build them."""

    _read_from: tuple[Any, Sequence[Tensor]] | None = None  # a file's node and its inputs, to be written in its place

    def __init__(
        self,
        graph: Graph,
        op_type: str,
        name: str,
        inputs: Sequence[Tensor],
        control_inputs: Sequence[Operation],
        attrs: Mapping[str, Any],
        outputs: Sequence[Spec],
    ) -> None:
        self.graph, self.type, self.name = graph, op_type, name
        self.inputs = tuple(inputs)
        self.control_inputs = list(control_inputs)
        self.outputs = [Tensor(self, index, spec) for index, spec in enumerate(outputs)]
        self.device = ""
        self._attrs = attrs
        self._origin = users_line()
        self._branch = graph._scopes.branch
        # The gradient rule that a program gave it in place of its type's, or that rule's name.
        self._own_gradient: Callable[..., Any] | str | None = graph._scopes.gradient_names.get(op_type)
        self._differentiation: Differentiation | None = graph._scopes.differentiation
        self._is_exact = graph._scopes.is_exact  # whether mixed precision must leave it alone
        self._leader: Operation | None = None  # the operation whose device it follows
        self._needed_inputs = self.inputs  # those that run whenever it does; a conditional leaves some out
        self._index = -1  # its place in the order of building, which is also a topological order

    def get_attr(self, name: str) -> Any:
        """The value of an attribute, such as "transpose_a"."""
        if name not in self._attrs:
            raise ValueError(f"{self.type} '{self.name}' has no attribute '{name}'; it has {sorted(self._attrs)}")
        return self._attrs[name]

    def values(self) -> tuple[Tensor, ...]:
        """The outputs."""
        return tuple(self.outputs)

    @property
    def node_def(self) -> Any:
        """The name, type, inputs and device as a `tf.NodeDef`, as device functions read them."""
        inputs = [*(x.name.removesuffix(":0") for x in self.inputs), *(f"^{op.name}" for op in self.control_inputs)]
        return upper_layer("_src.formats.graphdef.messages:NodeDef")(
            name=self.name, op=self.type, input=inputs, device=self.device
        )

    def run(self, feed_dict: Any = None, session: Runner | None = None) -> None:
        """Run this operation in `session` or the default session."""
        if not self.graph._eager:
            run_in(session, self, feed_dict)

    def __repr__(self) -> str:
        return f"<tf.Operation '{self.name}' type={self.type}>"
