"""Building the nodes of a file under the file's own names. It needs no optional package."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

from ..graph.graph import get_default_graph
from ..graph.operation import Operation
from ..graph.tensor import Spec, Tensor
from ..ops.basic.control import IDENTITY, no_op
from ..ops.basic.sources import convert_to_tensor
from ..ops.basic.stand_ins import IDENTITY_N, UNSUPPORTED

Results: TypeAlias = Tensor | Operation | Sequence[Tensor]


def as_op_name(name: str) -> str:
    """Any text as a valid name for an operation: "Variable_0" for "Variable:0"."""
    return re.sub(r"[^A-Za-z0-9_.\-/]", "_", name).lstrip("/_-").rstrip("/") or "node"


def build_named(name: str, build: Callable[[], Results]) -> Operation:
    """One operation with this full name, whose outputs are the tensors that `build()` gives.

    Whatever else `build` adds goes in the scope "name/". If an operation has the name already, it gets a suffix.
    """
    graph = get_default_graph()
    if name in graph._operations:
        name = graph._unused(name)
    with graph.name_scope(f"{name}/"):
        first = len(graph._operations)
        op = as_one_operation(build(), first)
        if not first <= op._index == len(graph._operations) - 1:
            with graph.control_dependencies([op]):
                op = IDENTITY_N.build_operation(*op.outputs) if op.outputs else no_op()
    rename_newest(op, name)
    return op


def as_one_operation(results: Results, first_new: int) -> Operation:
    """An operation with exactly these results: the newest if it will do, and was built from `first_new` on."""
    if isinstance(results, Operation):
        return results
    tensors = [results] if isinstance(results, Tensor) else list(results)
    op = tensors[0].op
    if op.outputs == tensors and first_new <= op._index == len(get_default_graph()._operations) - 1:
        return op
    return (IDENTITY if len(tensors) == 1 else IDENTITY_N).build_operation(*tensors)


def rename_newest(op: Operation, name: str) -> None:
    """Give the newest operation of a graph a name that is not in use."""
    op.graph._operations[name] = op.graph._operations.pop(op.name)
    op.name = name


class _ForeignNode(NamedTuple):
    """Serves as the NodeDef of an unsupported op, and needs protocol buffers only if the graph is written."""

    op: str
    outputs: tuple[Spec, ...]

    @property
    def attr(self) -> dict[str, Any]:
        from .graphdef.attributes import encode

        return {"output_types": encode([spec.dtype for spec in self.outputs])}


def unsupported(op_type: str, inputs: Iterable[Any], outputs: Iterable[Spec], reason: str = "") -> Operation:
    """A stand-in for a node that cannot run here. Its outputs can be fed, and only a run that needs it fails."""
    node = _ForeignNode(op_type, tuple(outputs))
    return UNSUPPORTED.build_operation(*map(convert_to_tensor, inputs), node=node, reason=reason, results=node.outputs)
