"""Ops that put elements in order."""

import math
from typing import Any, NamedTuple

from ...graph import dtypes
from ...graph.operation import Operation
from ...graph.scopes import name_scope
from ...graph.shapes import describe
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm
from ...ir.nodes import Value
from ...ir.op_def import OpDef
from ..basic.casts import CAST
from ..basic.filling import IOTA
from ..basic.logic import EQUAL
from ..basic.reductions import require
from ..basic.shape_rules import with_rank
from ..basic.shapes import RESHAPE, axis_last, reshape, shape, size, transpose, transposed_back
from ..basic.sources import as_indices, convert_to_tensor
from .gathering import gather, unsorted_segment_sum
from .row_primitives import SORT_ORDER, TAKE

TOP_K = OpDef("TopKV2", dtypes=dtypes.NUMBERS, known={1: "k"}, file_form=FileForm("T int32"))

# Indices along the last axis of `x`, as indices into the flattened `x`.
_FLAT_POSITIONS = OpDef("FlatPositions")


class TopK(NamedTuple):
    values: Tensor
    indices: Tensor


def top_k(input: Any, k: Any = 1, sorted: bool = True, name: str | None = None) -> TopK:
    """The `k` greatest elements along the last axis, in descending order, and their positions. Of equals, the first."""
    x = convert_to_tensor(input)
    return TopK(*TOP_K.build_operation(x, as_indices(k, [x]), name=name).outputs)


@TOP_K.shape_rule
def _top_k_shape(x: Spec, k: Any) -> list[Spec]:
    last = x.shape[-1] if x.shape else None
    if x.shape == () or isinstance(k, tuple) or (k or 0) < 0 or (last is not None and (k or 0) > last):
        raise ValueError(f"cannot take {k} elements along the last axis of the shape {describe(x.shape)}")
    dims = x.shape and (*x.shape[:-1], k)
    return [Spec(x.dtype, dims), Spec(dtypes.int32, dims)]


@TOP_K.gradient
def _top_k_gradient(op: Operation, grad: Tensor, _: None) -> Tensor:
    x = op.inputs[0]
    return reshape(unsorted_segment_sum(grad, _FLAT_POSITIONS.build(op.outputs[1], x), size(x)), shape(x))


@TOP_K.rewrite
def _rewrite_top_k(x: Value, k: int) -> list[Value]:
    order = SORT_ORDER(x, k=k, descending=True)
    positions = RESHAPE(_FLAT_POSITIONS(order, x), shape=(order.size,))
    return [RESHAPE(TAKE(RESHAPE(x, shape=(x.size,)), positions, axis=0), shape=order.shape), order]


@_FLAT_POSITIONS.rewrite
def _rewrite_flat_positions(positions: Value, x: Value) -> Value:
    rows = RESHAPE(IOTA(size=math.prod(x.shape[:-1]), dtype=dtypes.int32), shape=(*x.shape[:-1], 1))
    return rows * x.shape[-1] + positions


_ARG_SORT = OpDef("ArgSort", lambda x, descending: Spec(dtypes.int32, x.shape), dtypes=dtypes.NUMBERS)
_ARG_SORT.rewrite(lambda x, descending: SORT_ORDER(x, k=x.shape[-1], descending=descending))


def _in_order(values: Any, axis: Any, direction: str, positions_only: bool, name: str) -> Tensor:
    if direction not in ("ASCENDING", "DESCENDING"):
        raise ValueError(f"direction must be 'ASCENDING' or 'DESCENDING', not {direction!r}")
    with name_scope(name, values=[values]) as scope:
        x = convert_to_tensor(values)
        perm = axis_last(x, axis)
        x = transpose(x, perm)
        order = _ARG_SORT.build(x, descending=direction == "DESCENDING")
        result = order if positions_only else gather(reshape(x, [-1]), _FLAT_POSITIONS.build(order, x))
        return transposed_back(result, perm, scope)


def sort(values: Any, axis: Any = -1, direction: str = "ASCENDING", name: str | None = None) -> Tensor:
    """The elements in order along an axis: "ASCENDING" or "DESCENDING"."""
    return _in_order(values, axis, direction, False, name or "sort")


def argsort(
    values: Any, axis: Any = -1, direction: str = "ASCENDING", stable: bool = False, name: str | None = None
) -> Tensor:
    """The positions along an axis that `sort` takes its elements from. Equal elements always keep their order."""
    return _in_order(values, axis, direction, True, name or "argsort")


INVERT_PERMUTATION = OpDef("InvertPermutation", lambda x: Spec(x.dtype, with_rank(x, 1, "a permutation")))


def invert_permutation(x: Any, name: str | None = None) -> Tensor:
    """The vector `y` for which `y[x[i]] == i`."""
    return INVERT_PERMUTATION.build(as_indices(x), name=name)


@INVERT_PERMUTATION.rewrite
def _rewrite_invert_permutation(x: Value) -> Value:
    order = SORT_ORDER(x, k=x.size, descending=False)
    require(
        EQUAL(TAKE(x, order, axis=0), IOTA(size=x.size, dtype=x.dtype)),
        f"this is not a permutation of 0 to {x.size - 1}",
    )
    return CAST(order, DstT=x.dtype)
