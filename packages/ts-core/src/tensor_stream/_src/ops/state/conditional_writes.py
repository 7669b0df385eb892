"""Skipping writes on the device. A `cond` would make the host wait for its predicate, and end a stage."""

from collections.abc import Callable
from typing import Any

from ...graph import dtypes
from ...graph.operation import Operation
from ...graph.tensor import Tensor
from ...ir.nodes import Value, VariableSlot
from ...ir.op_def import DEFINITIONS, OpDef, no_gradient
from ..array.row_primitives import PUT
from ..basic.control import IDENTITY, group, no_op
from ..basic.logic import SELECT
from ..basic.shape_rules import with_rank
from ..basic.sources import convert_to_tensor
from ..flow.loop_bodies import used_by
from .variables import IS_INITIALIZED


def assign_selected(variable: VariableSlot, condition: Value, new: Value, old: Value) -> Value:
    """In a plan, give a variable `new` if the scalar `condition` holds, and otherwise `old`."""
    if new.node and new.node.type == PUT.type and new.node.inputs[0] is old:
        # A sparse update skips its rows, so that it still costs only those.
        _, indices, rows = new.node.inputs
        variable.value = old
        variable.put(SELECT(condition, indices, indices.like(-1)), rows)
    else:
        variable.value = SELECT(condition, new, old)
    return variable.value


ASSIGN_SELECTED = OpDef("AssignSelected", variables=1)
ASSIGN_SELECTED.rewrite(assign_selected)
ASSIGN_SELECTED.gradient(no_gradient)


def write_only_if(condition: Any, build: Callable[[], Any], name: str | None = None) -> Operation:
    """An operation that runs what `build()` gives, and undoes its writes to variables unless `condition` holds.

    Any op may do the writing. Effects of other kinds, such as printing, happen either way.
    """
    condition = convert_to_tensor(condition, dtypes.bool_)
    with_rank(condition._spec, 0, "the condition")
    graph = condition.graph
    if graph._eager:  # the writes would be done before their old values could be read
        return group(build(), name=name) if condition.numpy() else no_op(name)
    before = graph.get_operations()[-1]
    step = group(build(), name="writes")
    operations, undoings = graph.get_operations(), []
    old_reads: dict[Operation, list[Operation]] = {}
    for variable in _written(step, since=before):
        with graph.colocate_with(variable):
            old = IDENTITY.build(variable, name="old")
            with graph.control_dependencies([step]):
                undoings.append(ASSIGN_SELECTED.build(variable, condition, IDENTITY.build(variable, name="new"), old))
        # A variable that `build` made, such as a slot, is read just after its initializer.
        is_new = variable.op._index > before._index
        old_reads.setdefault(operations[variable.op._index + 1] if is_new else before, []).append(old.op)
    graph._move_after(old_reads)
    return group(step, undoings, name=name)


def _written(step: Operation, since: Operation) -> list[Tensor]:
    operations = (op for op in used_by([step]) if isinstance(op, Operation) and op._index > since._index)
    writers = (op for op in operations if op.type != IS_INITIALIZED.type)
    variables = {variable for op in writers for variable in op.inputs[: DEFINITIONS[op.type].variables]}
    return sorted(variables, key=lambda variable: variable.op._index)
