"""Ops that order work or steer gradients, and compute nothing."""

from collections.abc import Iterable, Sequence
from typing import Any

from ...graph.graph import graph_of
from ...graph.indexed_slices import IndexedSlices
from ...graph.nesting import flatten
from ...graph.operation import Operation
from ...graph.scopes import control_dependencies, name_scope
from ...graph.sparse_tensor import or_sparse_values
from ...graph.tensor import Tensor
from ...ir.op_def import OpDef, no_gradient
from .sources import convert_to_tensor
from .static_rules import static_rearrangement

IDENTITY = OpDef("Identity", passes_sparse=True)
IDENTITY.gradient(lambda op, grad: grad)
IDENTITY.rewrite(lambda x: x)
IDENTITY.static_value(lambda op: op.inputs[0]._static_value)


@or_sparse_values
def identity(input: Any, name: str | None = None) -> Tensor:
    """The same value under a new name, after the control dependencies in force."""
    if isinstance(input, IndexedSlices):
        return input._with(identity(input.values, name), identity(input.indices), input.dense_shape)  # type: ignore[return-value]
    return IDENTITY.build(convert_to_tensor(input), name=name)


STOP_GRADIENT = OpDef("StopGradient")
STOP_GRADIENT.gradient(no_gradient)
STOP_GRADIENT.rewrite(lambda x: x)
STOP_GRADIENT.static_value(static_rearrangement(lambda x: x))


@or_sparse_values
def stop_gradient(input: Any, name: str | None = None) -> Tensor:
    """The same value, which gradients treat as a constant."""
    return STOP_GRADIENT.build(convert_to_tensor(input), name=name)


NO_OP = OpDef("NoOp", lambda: [])
NO_OP.rewrite(lambda: [])


def no_op(name: str | None = None) -> Operation:
    """An operation that does nothing but run its control dependencies."""
    return NO_OP.build_operation(name=name)


def group(*inputs: Any, name: str | None = None) -> Operation:
    """An operation that runs all of `inputs`, which may be nested in lists, tuples and dicts."""
    members = flatten(inputs)
    graph = graph_of(members)
    with graph.as_default(), graph.control_dependencies(members):
        return no_op(name or "group_deps")


def tuple_(tensors: Sequence[Any], name: str | None = None, control_inputs: Iterable[Any] | None = None) -> list[Any]:
    """The same values, none of which is ready before all of them are, and `control_inputs` too."""
    with name_scope(name, "tuple", tensors):
        items = [x if x is None or isinstance(x, Operation | IndexedSlices) else convert_to_tensor(x) for x in tensors]
        with control_dependencies([*(x for x in flatten(items) if x is not None), *(control_inputs or ())]):
            return [None if x is None else _after_dependencies(x) for x in items]


def _after_dependencies(x: Any) -> Any:
    return group(x) if isinstance(x, Operation) else identity(x, "control_dependency")
