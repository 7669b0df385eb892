"""Finding where values belong in sorted rows."""

from collections.abc import Callable
from typing import Any

from ...graph import dtypes
from ...graph.dtypes import DType, as_dtype
from ...graph.scopes import name_scope
from ...graph.shapes import merge
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm
from ...ir.nodes import Value
from ...ir.op_def import OpDef
from ...ir.size_classes import nominal
from ..basic.arithmetic import MINIMUM
from ..basic.casts import CAST
from ..basic.filling import IOTA
from ..basic.logic import SELECT
from ..basic.reductions import SUM
from ..basic.shape_rules import common_dtype
from ..basic.shapes import BROADCAST_TO, EXPAND_DIMS, RESHAPE
from ..basic.sources import as_operands
from .row_primitives import TAKE

_FEW = 8  # with no more values than this for each row, comparing them with the whole row is the cheaper way


def _positions(rows: Spec, values: Spec, out_type: DType) -> Spec:
    common_dtype(rows, values)
    if () in (rows.shape, values.shape):
        raise ValueError("a scalar cannot be searched, or searched for")
    merge(rows.shape and rows.shape[:-1], values.shape and values.shape[:-1])
    return Spec(out_type, values.shape)


def _search(op_type: str, goes_after: Callable[[Value, Value], Value]) -> OpDef:
    definition = OpDef(op_type, _positions, dtypes=dtypes.NUMBERS, file_form=FileForm(out_type=dtypes.int32))

    @definition.decomposition
    def decompose(rows: Value, values: Value, out_type: DType) -> Value:
        length = rows.shape[-1]
        if nominal(values.shape[-1]) <= _FEW or not length:
            passed = goes_after(EXPAND_DIMS(values, axis=-1), EXPAND_DIMS(rows, axis=-2))
            return SUM(CAST(passed, DstT=out_type), axes=-1, keep_dims=False)
        firsts = RESHAPE(IOTA(size=rows.size // length, dtype=dtypes.int32) * length, shape=(*rows.shape[:-1], 1))
        flat, found = RESHAPE(rows, shape=(rows.size,)), BROADCAST_TO(firsts.like(0), shape=values.shape)
        for bit in reversed(range(nominal(length).bit_length())):
            further = MINIMUM(found + 2**bit, found.like(length))
            last = TAKE(flat, RESHAPE(firsts + further - 1, shape=(values.size,)), axis=0)
            found = SELECT(goes_after(values, RESHAPE(last, shape=values.shape)), further, found)
        return CAST(found, DstT=out_type)

    return definition


SEARCH_LEFT = _search("LowerBound", lambda value, element: element < value)
SEARCH_RIGHT = _search("UpperBound", lambda value, element: ~(value < element))


def searchsorted(
    sorted_sequence: Any, values: Any, side: str = "left", out_type: Any = dtypes.int32, name: str | None = None
) -> Tensor:
    """Along the last axis, where to insert each value to keep the order: to the "left" or "right" of its equals."""
    if side not in ("left", "right"):
        raise ValueError(f"side must be 'left' or 'right', not {side!r}")
    with name_scope(name, "searchsorted", [sorted_sequence, values]) as scope:
        definition = SEARCH_LEFT if side == "left" else SEARCH_RIGHT
        return definition.build(*as_operands(sorted_sequence, values), out_type=as_dtype(out_type), name=scope)
