"""Writing some rows or slices of a variable."""

from collections.abc import Callable
from typing import Any

from ...graph import dtypes
from ...graph.scopes import name_scope
from ...graph.shapes import merge
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm
from ...ir.nodes import Value, VariableSlot
from ...ir.op_def import OpDef, no_gradient
from ..array.gather_nd import tensor_scatter_nd_add, tensor_scatter_nd_sub, tensor_scatter_nd_update
from ..array.row_primitives import TAKE, as_rows, checked, without_repeats
from ..basic.arithmetic import MAXIMUM
from ..basic.shape_rules import common_dtype
from ..basic.shapes import BROADCAST_TO
from ..basic.sources import as_indices, as_operands
from .variables import assign, reference_to


def check_rows(variable: Spec, indices: Spec, rows: Spec) -> Spec:
    """The shape rule of an op that writes a row of a variable for each index."""
    if not variable.shape:
        raise ValueError("a scalar variable has no rows")
    merge(rows.shape, None if indices.shape is None else indices.shape + variable.shape[1:])
    return Spec(common_dtype(variable, rows), variable.shape)


def merged(variable: VariableSlot, indices: Value, rows: Value, add: bool = True) -> tuple[Value, Value]:
    """Checked indices without repeats, and their rows."""
    indices = checked(indices, variable.shape[0])
    return without_repeats(indices, as_rows(rows, indices.size, variable.shape[1:]), add)


def rows_of(variable: VariableSlot, indices: Value) -> Value:
    """The rows that a Put with these indices would replace. A skipped index reads any row."""
    return TAKE(variable.value, MAXIMUM(indices, indices.like(0)), axis=0)


def _scatter(op_type: str, combine: Callable[[Value, Value], Value] | None) -> OpDef:
    def shape_rule(variable: Spec, indices: Spec, updates: Spec) -> Spec:
        return check_rows(variable, indices, Spec(updates.dtype, updates.shape or None))

    def rewrite(variable: VariableSlot, indices: Value, updates: Value) -> Value:
        updates = BROADCAST_TO(updates, shape=indices.shape + variable.shape[1:])
        indices, rows = merged(variable, indices, updates, add=combine is not None)
        variable.put(indices, combine(rows_of(variable, indices), rows) if combine else rows)
        return variable.value

    definition = OpDef(
        op_type,
        shape_rule,
        dtypes=dtypes.NUMBERS if combine else dtypes.ALL,
        variables=1,
        file_form=FileForm("T Tindices T"),
    )
    definition.rewrite(rewrite)
    definition.gradient(no_gradient)
    return definition


SCATTER_UPDATE = _scatter("ScatterUpdate", None)
SCATTER_ADD = _scatter("ScatterAdd", lambda old, rows: old + rows)
SCATTER_SUB = _scatter("ScatterSub", lambda old, rows: old - rows)


def _build(definition: OpDef, ref: Any, indices: Any, updates: Any, name: str | None) -> Tensor:
    with name_scope(name, definition.type, [ref]) as scope:
        variable, rows = as_operands(reference_to(ref), updates)
        return definition.build(variable, as_indices(indices), rows, name=scope)


def scatter_update(ref: Any, indices: Any, updates: Any, use_locking: bool = True, name: str | None = None) -> Tensor:
    """`ref[indices] = updates`; of a repeated index, the last wins. The result is the variable's new value."""
    return _build(SCATTER_UPDATE, ref, indices, updates, name)


def scatter_add(ref: Any, indices: Any, updates: Any, use_locking: bool = False, name: str | None = None) -> Tensor:
    """`ref[indices] += updates`; repeated indices add up. The result is the variable's new value."""
    return _build(SCATTER_ADD, ref, indices, updates, name)


def scatter_sub(ref: Any, indices: Any, updates: Any, use_locking: bool = False, name: str | None = None) -> Tensor:
    """`ref[indices] -= updates`; repeated indices add up. The result is the variable's new value."""
    return _build(SCATTER_SUB, ref, indices, updates, name)


def scatter_nd_update(
    ref: Any, indices: Any, updates: Any, use_locking: bool = True, name: str | None = None
) -> Tensor:
    """`tensor_scatter_nd_update` of a variable, stored in it. The result is the new value."""
    return assign(ref, tensor_scatter_nd_update(ref, indices, updates), name=name or "ScatterNdUpdate")


def scatter_nd_add(ref: Any, indices: Any, updates: Any, use_locking: bool = False, name: str | None = None) -> Tensor:
    """`tensor_scatter_nd_add` of a variable, stored in it. The result is the new value."""
    return assign(ref, tensor_scatter_nd_add(ref, indices, updates), name=name or "ScatterNdAdd")


def scatter_nd_sub(ref: Any, indices: Any, updates: Any, use_locking: bool = False, name: str | None = None) -> Tensor:
    """`tensor_scatter_nd_sub` of a variable, stored in it. The result is the new value."""
    return assign(ref, tensor_scatter_nd_sub(ref, indices, updates), name=name or "ScatterNdSub")
