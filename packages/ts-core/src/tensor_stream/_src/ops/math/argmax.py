"""The positions of the greatest and least elements."""

from typing import Any

import numpy as np

from ...graph import dtypes
from ...graph.dtypes import DType, as_dtype
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm
from ...ir.nodes import Value
from ...ir.op_def import OpDef
from ..basic.casts import CAST
from ..basic.filling import IOTA
from ..basic.logic import EQUAL, SELECT
from ..basic.reductions import MAX, MIN, reduced
from ..basic.shape_rules import axis_of, either
from ..basic.shapes import RESHAPE
from ..basic.sources import as_indices, convert_to_tensor


def _position(x: Spec, axis: Any, output_type: DType) -> Spec:
    if output_type not in (dtypes.int32, dtypes.int64):
        raise TypeError(f"output_type must be int32 or int64, not {output_type.name}")
    if x.shape is not None and axis is not None and x.shape[axis_of(axis, len(x.shape))] == 0:
        raise ValueError(f"axis {axis} of shape {x.shape} is empty")
    return Spec(output_type, reduced(x, (axis,), keep_dims=False).shape)


def _first(op_type: str, extreme: OpDef, worst: float) -> OpDef:
    definition = OpDef(
        op_type,
        _position,
        dtypes=dtypes.ALL - {dtypes.string},
        known={1: "axis"},
        file_form=FileForm(output_type=dtypes.int64),
    )

    @definition.decomposition
    def decompose(x: Value, axis: int, output_type: DType) -> Value:
        axis = axis_of(axis, len(x.shape))
        count = x.shape[axis]
        if x.dtype.is_floating:
            x = SELECT(EQUAL(x, x), x, x.like(worst))
        elif x.dtype.is_bool:
            x = CAST(x, DstT=dtypes.int32)
        positions = RESHAPE(IOTA(size=count, dtype=dtypes.int32), shape=(count,) + (1,) * (len(x.shape) - axis - 1))
        candidates = SELECT(EQUAL(x, extreme(x, axes=(axis,), keep_dims=True)), positions, positions.like(count))
        return CAST(MIN(candidates, axes=(axis,), keep_dims=False), DstT=output_type)

    return definition


ARG_MAX = _first("ArgMax", MAX, -np.inf)
ARG_MIN = _first("ArgMin", MIN, np.inf)


def _build(definition: OpDef, value: Any, axis: Any, dimension: Any, output_type: Any, name: str | None) -> Tensor:
    x = convert_to_tensor(value)
    axis = either(axis=axis, dimension=dimension)
    return definition.build(
        x, as_indices(0 if axis is None else axis, [x]), output_type=as_dtype(output_type), name=name
    )


def argmax(
    input: Any, axis: Any = None, name: str | None = None, dimension: Any = None, output_type: Any = dtypes.int64
) -> Tensor:
    """The position of the first greatest element along `axis`, which is 0 by default. NaNs are passed over."""
    return _build(ARG_MAX, input, axis, dimension, output_type, name)


def argmin(
    input: Any, axis: Any = None, name: str | None = None, dimension: Any = None, output_type: Any = dtypes.int64
) -> Tensor:
    """The position of the first least element along `axis`, which is 0 by default. NaNs are passed over."""
    return _build(ARG_MIN, input, axis, dimension, output_type, name)


def arg_max(input: Any, dimension: Any, output_type: Any = dtypes.int64, name: str | None = None) -> Tensor:
    """An older spelling of `argmax`."""
    return argmax(input, dimension, name, output_type=output_type)


def arg_min(input: Any, dimension: Any, output_type: Any = dtypes.int64, name: str | None = None) -> Tensor:
    """An older spelling of `argmin`."""
    return argmin(input, dimension, name, output_type=output_type)
