"""TensorFlow's op types that we lack or define more narrowly, in terms of ours.

A form is called as `form(*inputs, **attrs)`. It builds the outputs, or gives None to have the node read as it is.
"""

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

from ...graph import dtypes
from ...graph.shapes import Dims, describe
from ...graph.tensor import Tensor
from ...ir.op_def import DEFINITIONS
from ...ops.array.concatenation import concat
from ...ops.array.gathering import gather
from ...ops.array.masks import one_hot
from ...ops.array.padding import pad
from ...ops.array.ranges import RANGE, range_
from ...ops.basic.arithmetic import maximum, minimum
from ...ops.basic.assertions import ASSERT
from ...ops.basic.casts import cast
from ...ops.basic.control import identity
from ...ops.basic.filling import zeros_like
from ...ops.basic.logic import select
from ...ops.basic.reductions import reduce_sum
from ...ops.basic.shapes import axis_last, rank, shape, size, transpose
from ...ops.convolution.pooling import max_pool
from ...ops.nn.relu import bias_add
from . import input_forms, tensor_arrays
from .composed_ops import COMPOSED, known
from .written_forms import Form

_WRITES = (
    *("ScatterUpdate", "ScatterAdd", "ScatterSub", "CountUpTo", "ApplyGradientDescent", "ApplyAdam"),
    *map("".join, itertools.product(("Apply", "SparseApply"), ("Momentum", "Adagrad", "Adadelta", "RMSProp"))),
    *("ApplyCenteredRMSProp", "SparseApplyCenteredRMSProp"),
)

# Other names for our op types: older ones, and those for resource variables.
ALIASES = {
    "Add": "AddV2",
    "BatchMatMul": "BatchMatMulV2",
    "BiasAddV1": "BiasAdd",
    "InitializeTableV2": "LookupTableImportV2",
    "Inv": "Reciprocal",
    "ParallelDynamicStitch": "DynamicStitch",
    "PlaceholderV2": "Placeholder",
    "Snapshot": "Identity",
    **dict.fromkeys(("FusedBatchNorm", "FusedBatchNormV2"), "FusedBatchNormV3"),
    **dict.fromkeys(("FusedBatchNormGrad", "FusedBatchNormGradV2"), "FusedBatchNormGradV3"),
    **dict.fromkeys(("Variable", "VarHandleOp"), "VariableV2"),
    "ReadVariableOp": "Identity",
    "VarIsInitializedOp": "IsVariableInitialized",
    **{f"{write}VariableOp": write for write in ("Assign", "AssignAdd", "AssignSub")},
    **{f"Resource{write}": write for write in _WRITES},
}

FORMS: dict[str, Form] = (
    COMPOSED
    | input_forms.FORMS
    | tensor_arrays.FORMS
    | {
        "PreventGradient": lambda x, **_: identity(x),
        # A conditional's gradient gets the values of the branch taken in Optionals, and takes the same branch.
        "OptionalFromValue": lambda *values, **_: values,
        "OptionalGetValue": lambda value, **_: identity(value),
        "Range": lambda *bounds, **_: RANGE.build(*bounds, dtype=bounds[0].dtype),
        "ShapeN": lambda *inputs, out_type=dtypes.int32, **_: [shape(x, out_type=out_type) for x in inputs],
        "VariableShape": lambda variable, out_type=dtypes.int32, **_: shape(variable, out_type=out_type),
        "Concat": lambda axis, *parts, **_: concat(parts, axis),
        "PadV2": lambda x, paddings, value, **_: pad(x, paddings, constant_values=value),
        "ClipByValue": lambda x, low, high, **_: maximum(minimum(x, high), low),
        "BiasAdd": lambda x, bias, data_format="NHWC", **_: bias_add(x, bias, data_format),
        "Relu6Grad": lambda grad, x, **_: select((x > 0) & (x < 6), grad, 0),
    }
)


def _form(op_type: str) -> Callable[[Form], Form]:
    return lambda form: FORMS.setdefault(op_type, form)


@_form("VariableV2")
def _read_variable_v2(shape: Dims | None = None, **_: Any) -> None:
    if shape is None or None in shape:
        raise ValueError(f"a variable needs a known shape, not {describe(shape)}")


@_form("Assert")
def _read_assert(condition: Tensor, *data: Tensor, summarize: int = 3, **_: Any) -> Any:
    """Its data usually start with the message."""
    first = data[0]._static_value if data and data[0].dtype is dtypes.string else None
    if first is None or first.ndim:
        return ASSERT.build_operation(condition, *data, problem="assertion failed", summarize=summarize)
    problem = first.item().decode(errors="replace")
    return ASSERT.build_operation(condition, *data[1:], problem=problem, summarize=summarize)


@_form("GatherV2")
def _read_gather_v2(params: Tensor, indices: Tensor, axis: Tensor, batch_dims: int = 0, **_: Any) -> Tensor | None:
    return gather(params, indices, axis=axis, batch_dims=batch_dims) if batch_dims else None


@_form("BiasAddGrad")
def _read_bias_add_grad(grad: Tensor, data_format: str = "NHWC", **_: Any) -> Tensor:
    grad = transpose(grad, axis_last(grad, 1)) if data_format == "NCHW" else grad
    return reduce_sum(grad, range_(rank(grad) - 1))


@_form("ConcatOffset")
def _read_concat_offset(axis: Tensor, *shapes: Tensor, **_: Any) -> list[Tensor]:
    count = size(shapes[0])
    along = one_hot(axis % count, count, dtype=shapes[0].dtype)
    return list(itertools.accumulate((each * along for each in shapes[:-1]), initial=zeros_like(along)))


@_form("MaxPoolV2")
def _read_max_pool_v2(
    x: Tensor, ksize: Tensor, strides: Tensor, padding: str, data_format: str = "NHWC", **_: Any
) -> Tensor:
    return max_pool(x, known(ksize, "ksize"), known(strides, "strides"), padding, data_format)


@_form("LinSpace")
def _read_lin_space(start: Tensor, stop: Tensor, count: Tensor, **_: Any) -> Tensor:
    steps: Tensor = cast(range_(count), start.dtype) * ((stop - start) / cast(maximum(count - 1, 1), start.dtype))
    return start + steps


def _resize_gradient(op_type: str, grad: Tensor, original: Tensor, **attrs: Any) -> Tensor | None:
    """TensorFlow's takes the original images, and ours their size."""
    if not original.dtype.is_floating:
        return None
    return cast(DEFINITIONS[op_type].build(grad, shape(original)[1:3], **attrs), original.dtype)


for _op_type in ("ResizeBilinearGrad", "ResizeBicubicGrad"):
    FORMS[_op_type] = partial(_resize_gradient, _op_type)
