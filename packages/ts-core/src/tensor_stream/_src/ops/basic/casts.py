"""Conversion between dtypes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...graph import dtypes
from ...graph.dtypes import DType, as_dtype
from ...graph.indexed_slices import IndexedSlices
from ...graph.operation import Operation
from ...graph.sparse_tensor import or_sparse_values
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm
from ...ir.nodes import Value
from ...ir.op_def import OpDef
from .sources import convert_to_tensor

CAST = OpDef("Cast", dtypes=dtypes.ALL - {dtypes.string}, file_form=FileForm("SrcT"))
CAST.gradient(lambda op, grad: cast(grad, op.inputs[0].dtype))
CAST.rewrite(lambda x, DstT: x if x.dtype is DstT else None)


@or_sparse_values
def cast(x: Any, dtype: Any, name: str | None = None) -> Tensor:
    """Convert to another dtype. Floats round towards zero to become integers; anything but zero is true."""
    if isinstance(x, IndexedSlices):
        return x._map(lambda values: cast(values, dtype, name))  # type: ignore[no-any-return]
    tensor = convert_to_tensor(x)
    return tensor if tensor.dtype is as_dtype(dtype) else CAST.build(tensor, DstT=as_dtype(dtype), name=name)


def to_float(x: Any, name: str | None = "ToFloat") -> Tensor:
    """Cast to float32."""
    return cast(x, dtypes.float32, name)


def to_double(x: Any, name: str | None = "ToDouble") -> Tensor:
    """Cast to float64."""
    return cast(x, dtypes.float64, name)


def to_bfloat16(x: Any, name: str | None = "ToBFloat16") -> Tensor:
    """Cast to bfloat16."""
    return cast(x, dtypes.bfloat16, name)


def to_int32(x: Any, name: str | None = "ToInt32") -> Tensor:
    """Cast to int32."""
    return cast(x, dtypes.int32, name)


def to_int64(x: Any, name: str | None = "ToInt64") -> Tensor:
    """Cast to int64."""
    return cast(x, dtypes.int64, name)


@CAST.shape_rule
def _cast_shape(x: Spec, DstT: DType) -> Spec:
    if DstT is dtypes.string:
        raise TypeError("cannot convert numbers to strings")
    return Spec(DstT, x.shape)


@CAST.static_value
def _cast_static_value(op: Operation) -> Any:
    source, result = op.inputs[0], op.outputs[0]
    value = source._static_value
    if value is None or not source.dtype.is_integer or result.dtype not in (dtypes.int32, dtypes.int64):
        return None
    # An array of objects is a shape with unknown sizes, and sizes fit either dtype.
    return value if value.dtype == np.object_ else value.astype(result.dtype.as_numpy_dtype)


def widened(rule: Callable[..., Any]) -> Callable[..., Any]:
    """A decomposition that works in float32 on the half types, which are too coarse for the steps in between."""

    def in_float32(*inputs: Value, **attrs: Any) -> Any:
        narrow = inputs[0].dtype
        if (wide := dtypes.at_least_float32(narrow)) is narrow:
            return rule(*inputs, **attrs)
        result = rule(*(CAST(x, DstT=wide) if x.dtype.is_floating else x for x in inputs), **attrs)
        return [CAST(y, DstT=narrow) for y in ([result] if isinstance(result, Value) else result)]

    return in_float32
