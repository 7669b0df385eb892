"""Sequences of numbers, and identity matrices."""

from typing import Any

import numpy as np

from ...graph import dtypes
from ...graph.dtypes import as_dtype
from ...graph.operation import Operation
from ...graph.scopes import name_scope
from ...graph.tensor import Spec, Tensor, TensorLike
from ...ir.file_form import FileForm
from ...ir.op_def import OpDef, no_gradient
from ..basic.casts import CAST, cast
from ..basic.filling import IOTA
from ..basic.logic import equal
from ..basic.shapes import broadcast_to, expand_dims
from ..basic.sources import as_indices, as_shape, constant, convert_to_tensor
from .concatenation import concat, stack

RANGE = OpDef("Range", known={0: "start", 1: "limit", 2: "delta"}, file_form=FileForm("Tidx"))
RANGE.gradient(no_gradient)


def range_(start: Any, limit: Any = None, delta: Any = 1, dtype: Any = None, name: str | None = "range") -> Tensor:
    """The numbers from `start` up to but not including `limit`, `delta` apart. With one argument, from 0 up to it."""
    with name_scope(name, "range", [start, limit, delta]) as scope:
        given = (0, start, delta) if limit is None else (start, limit, delta)
        if dtype is None:
            found = (convert_to_tensor(bound).dtype for bound in given)
            dtype = max(found, key=lambda dtype: (dtype.is_floating, dtype.size))
        bounds = [cast(x, dtype) if isinstance(x, TensorLike) else constant(x, dtype) for x in given]
        return RANGE.build(*bounds, dtype=as_dtype(dtype), name=scope)


def _length(start: Any, limit: Any, delta: Any, dtype: dtypes.DType) -> int | None:
    if any(isinstance(bound, tuple) for bound in (start, limit, delta)):
        raise ValueError("start, limit and delta must be scalars")
    if None in (start, limit, delta):
        return None
    if delta == 0 or (limit - start) * delta < 0:
        raise ValueError(f"steps of {delta} do not lead from {start} to {limit}")
    if dtype.is_floating:
        rounded = dtypes.at_least_float32(dtype).as_numpy_dtype
        return int(np.ceil((rounded(limit) - rounded(start)) / rounded(delta)))
    distance: int = limit - start if delta > 0 else start - limit
    return (distance + abs(int(delta)) - 1) // abs(int(delta))


RANGE.shape_rule(lambda dtype, **bounds: Spec(dtype, (_length(**bounds, dtype=dtype),)))


@RANGE.static_value
def _range_static_value(op: Operation) -> Any:
    length, (start, _, delta) = op.outputs[0].shape.num_elements(), (bound._static_value for bound in op.inputs)
    is_short = length is not None and length <= 64 and op.outputs[0].dtype.is_integer
    return np.arange(length or 0) * delta + start if is_short and start is not None and delta is not None else None


@RANGE.rewrite
def _rewrite_range(start: Any, limit: Any, delta: Any, dtype: dtypes.DType) -> Any:
    steps = CAST(
        IOTA(size=_length(start, limit, delta, dtype), dtype=dtypes.int32), DstT=dtypes.at_least_float32(dtype)
    )
    return CAST(steps * delta + start, DstT=dtype)


def eye(
    num_rows: Any,
    num_columns: Any = None,
    batch_shape: Any = None,
    dtype: Any = dtypes.float32,
    name: str | None = None,
) -> Tensor:
    """A matrix with ones on its diagonal, repeated over `batch_shape`."""
    with name_scope(name, "eye", [num_rows, num_columns, batch_shape]):
        rows, columns = (
            cast(as_indices(n), dtypes.int32) for n in (num_rows, num_rows if num_columns is None else num_columns)
        )
        matrix = cast(equal(expand_dims(range_(rows), 1), range_(columns)), dtype)
        if batch_shape is None:
            return matrix
        return broadcast_to(matrix, concat([cast(as_shape(batch_shape), dtypes.int32), stack([rows, columns])], 0))
