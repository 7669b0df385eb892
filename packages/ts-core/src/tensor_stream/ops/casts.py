"""Conversion between dtypes."""

from typing import Any

from ..graph import dtypes
from ..graph.dtypes import DType, as_dtype
from ..graph.operation import Operation
from ..graph.tensor import Spec, Tensor
from .definition import OpDef
from .sources import convert_to_tensor

CAST = OpDef("Cast", dtypes=dtypes.ALL - {dtypes.string})
CAST.gradient(lambda op, grad: cast(grad, op.inputs[0].dtype))
CAST.rewrite(lambda x, DstT: x if x.dtype is DstT else None)


def cast(x: Any, dtype: Any, name: str | None = None) -> Tensor:
    """Convert to another dtype. Floats round towards zero to become integers; anything but zero is true."""
    tensor = convert_to_tensor(x)
    return tensor if tensor.dtype is as_dtype(dtype) else CAST.build(tensor, DstT=as_dtype(dtype), name=name)


@CAST.shape_rule
def _(x: Spec, DstT: DType) -> Spec:
    if DstT is dtypes.string:
        raise TypeError("cannot convert numbers to strings")
    return Spec(DstT, x.shape)


@CAST.static_value
def _(op: Operation) -> Any:
    source, result = op.inputs[0], op.outputs[0]
    keeps_value = source.dtype.is_integer and result.dtype in (dtypes.int32, dtypes.int64)
    return source._static_value if keeps_value else None
