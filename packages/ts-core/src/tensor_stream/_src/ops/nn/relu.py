"""`relu` and `relu6`, and the bias that goes before an activation."""

from typing import Any

from ...graph import dtypes
from ...graph.operation import Operation
from ...graph.shapes import describe, merge
from ...graph.tensor import Spec, Tensor
from ...ir.op_def import OpDef
from ..basic.arithmetic import MAXIMUM, MINIMUM
from ..basic.filling import Zero
from ..basic.logic import SELECT, select
from ..basic.reductions import reduce_sum, sum_to_shape_of
from ..basic.shape_rules import common_dtype, with_rank
from ..basic.shapes import axis_last, transpose, transposed_back
from ..basic.sources import as_operands, convert_to_tensor

RELU_GRAD = OpDef("ReluGrad", dtypes=dtypes.FLOATS)
RELU_GRAD.decomposition(lambda grad, y: SELECT(y > 0, grad, grad.like(0)))
RELU_GRAD.gradient(lambda op, grad: [RELU_GRAD.build(grad, op.inputs[1]), Zero])

RELU = OpDef("Relu", dtypes=dtypes.NUMBERS)
RELU.decomposition(lambda x: MAXIMUM(x, x.like(0)))
RELU.gradient(lambda op, grad: RELU_GRAD.build(grad, op.outputs[0]))


def relu(features: Any, name: str | None = None) -> Tensor:
    """`max(features, 0)`. A NaN stays a NaN."""
    return RELU.build(convert_to_tensor(features), name=name)


RELU6 = OpDef("Relu6", dtypes=dtypes.NUMBERS)
RELU6.decomposition(lambda x: MINIMUM(RELU(x), x.like(6)))
RELU6.gradient(lambda op, grad: RELU_GRAD.build(select(op.outputs[0] < 6, grad, 0), op.outputs[0]))


def relu6(features: Any, name: str | None = None) -> Tensor:
    """`min(max(features, 0), 6)`."""
    return RELU6.build(convert_to_tensor(features), name=name)


BIAS_ADD = OpDef("BiasAdd", dtypes=dtypes.NUMBERS)
BIAS_ADD.decomposition(lambda x, bias: x + bias)


def bias_add(value: Any, bias: Any, data_format: str | None = None, name: str | None = None) -> Tensor:
    """Add a vector along the channels: the last dimension, or the second if `data_format` starts with "NC"."""
    value, bias = as_operands(value, bias)
    if data_format is None or (data_format.startswith("N") and data_format.endswith("C")):
        return BIAS_ADD.build(value, bias, name=name)
    if not data_format.startswith("NC"):
        raise ValueError(f"data_format must look like 'NHWC' or 'NCHW', not {data_format!r}")
    order = axis_last(value, 1)
    return transposed_back(BIAS_ADD.build(transpose(value, order), bias), order, name)


@BIAS_ADD.shape_rule
def _bias_add_shape(x: Spec, bias: Spec) -> Spec:
    channels = with_rank(bias, 1, "the bias")
    if x.shape is None:
        return Spec(common_dtype(x, bias), None)
    if len(x.shape) < 2:
        raise ValueError(f"the value must have at least two dimensions, but has shape {describe(x.shape)}")
    return Spec(common_dtype(x, bias), merge(x.shape, x.shape[:-1] + channels))


@BIAS_ADD.gradient
def _bias_add_gradient(op: Operation, grad: Tensor) -> list[Tensor]:
    rank = grad.shape.ndims
    return [grad, sum_to_shape_of(op.inputs[1], grad) if rank is None else reduce_sum(grad, range(rank - 1))]
