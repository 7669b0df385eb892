"""Max pooling that also says where each maximum is."""

import math
from typing import Any, NamedTuple

from ...graph import dtypes
from ...graph.dtypes import DType, as_dtype
from ...graph.operation import Operation
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm
from ...ir.nodes import Value
from ...ir.op_def import OpDef
from ..basic.filling import IOTA
from ..basic.shape_rules import either
from ..basic.shapes import RESHAPE
from ..basic.sources import convert_to_tensor
from .data_formats import per_dimension, plain_padding
from .pooling import MAX_POOL, MAX_POOL_GRAD, at_winners, pooled
from .windows import Window

WITH_ARGMAX = OpDef(
    "MaxPoolWithArgmax", dtypes=dtypes.NUMBERS, file_form=FileForm(Targmax=dtypes.int64, include_batch_in_index=False)
)


class MaxPoolWithArgmax(NamedTuple):
    output: Tensor
    argmax: Tensor


def max_pool_with_argmax(
    input: Any,
    ksize: Any,
    strides: Any,
    padding: str,
    data_format: str = "NHWC",
    Targmax: Any = None,
    name: str | None = None,
    output_dtype: Any = None,
    include_batch_in_index: bool = False,
) -> MaxPoolWithArgmax:
    """`max_pool`, and the position of each maximum in its flattened image, or in the flattened batch."""
    if data_format != "NHWC":
        raise ValueError(f"data_format must be 'NHWC', not {data_format!r}")
    op = WITH_ARGMAX.build_operation(
        convert_to_tensor(input),
        ksize=per_dimension("ksize", ksize, data_format),
        strides=per_dimension("strides", strides, data_format),
        padding=plain_padding(padding),
        Targmax=as_dtype(either(Targmax=Targmax, output_dtype=output_dtype) or dtypes.int64),
        include_batch_in_index=bool(include_batch_in_index),
        name=name,
    )
    return MaxPoolWithArgmax(*op.outputs)


@WITH_ARGMAX.shape_rule
def _with_argmax_shape(images: Spec, Targmax: DType, **attrs: Any) -> list[Spec]:
    if Targmax not in (dtypes.int32, dtypes.int64):
        raise TypeError(f"positions are int32 or int64, not {Targmax.name}")
    maxima = pooled(images, **attrs)
    return [maxima, Spec(Targmax, maxima.shape)]


@WITH_ARGMAX.gradient
def _with_argmax_gradient(op: Operation, grad: Tensor, _: None) -> Tensor:
    attrs = {name: op.get_attr(name) for name in ("ksize", "strides", "padding")}
    return MAX_POOL_GRAD.build(op.inputs[0], op.outputs[0], grad, explicit_paddings=(), **attrs)


@WITH_ARGMAX.decomposition
def _decompose_with_argmax(images: Value, Targmax: DType, include_batch_in_index: bool, **attrs: Any) -> list[Value]:
    maxima, shape = MAX_POOL(images, **attrs), images.shape if include_batch_in_index else (1, *images.shape[1:])
    positions = RESHAPE(IOTA(size=math.prod(shape), dtype=Targmax), shape=shape)
    return [maxima, at_winners(positions, images, maxima, Window.pooling(images.shape, **attrs))]
