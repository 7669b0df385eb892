"""TensorFlow's op types that we lack or define more narrowly, in terms of ours.

A form is called as `form(*inputs, **attrs)`. It builds the outputs, or gives None to have the node read as it is.
"""

import itertools
from collections.abc import Callable
from typing import Any

from ..graph import dtypes
from ..graph.shapes import Dims, describe
from ..graph.tensor import Tensor
from ..ops.activations import bias_add
from ..ops.arithmetic import absolute, div, floor_div, maximum, minimum, sign, square
from ..ops.assertions import ASSERT
from ..ops.casts import cast
from ..ops.control import identity
from ..ops.filling import ones_like, zeros_like
from ..ops.gathering import gather
from ..ops.joining import concat
from ..ops.logic import equal, select
from ..ops.masks import one_hot
from ..ops.network_parts import in_top_k
from ..ops.padding import pad
from ..ops.pooling import max_pool
from ..ops.ranges import RANGE, range_
from ..ops.reductions import reduce_sum
from ..ops.shapes import axis_last, rank, reshape, shape, size, transpose
from ..ops.sorting import top_k
from ..ops.sources import convert_to_tensor
from ..ops.stand_ins import IDENTITY_N
from .written_forms import Form

_WRITES = (
    *("ScatterUpdate", "ScatterAdd", "ScatterSub", "ApplyGradientDescent", "ApplyAdam"),
    *map("".join, itertools.product(("Apply", "SparseApply"), ("Momentum", "Adagrad", "Adadelta", "RMSProp"))),
    *("ApplyCenteredRMSProp", "SparseApplyCenteredRMSProp"),
)

# Other names for our op types: older ones, and those for resource variables.
ALIASES = {
    "Add": "AddV2",
    "BatchMatMul": "BatchMatMulV2",
    "BiasAddV1": "BiasAdd",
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

FORMS: dict[str, Form] = {
    "IdentityN": lambda *inputs, **_: IDENTITY_N.build_operation(*inputs),
    "PreventGradient": lambda x, **_: x,
    # A conditional's gradient gets the values of the branch taken in Optionals, and takes the same branch.
    "OptionalFromValue": lambda *values, **_: values,
    "OptionalGetValue": lambda value, output_shapes, **_: _with_shape(identity(value), output_shapes[0]),
    "ZerosLike": lambda x, **_: zeros_like(x),
    "OnesLike": lambda x, **_: ones_like(x),
    "Range": lambda *bounds, **_: RANGE.build(*bounds, dtype=bounds[0].dtype),
    "ShapeN": lambda *inputs, out_type=dtypes.int32, **_: [shape(x, out_type=out_type) for x in inputs],
    "VariableShape": lambda variable, out_type=dtypes.int32, **_: shape(variable, out_type=out_type),
    "Concat": lambda axis, *parts, **_: concat(parts, axis),
    "PadV2": lambda x, paddings, value, **_: pad(x, paddings, constant_values=value),
    "Gather": lambda params, indices, **_: gather(params, indices),
    "ResourceGather": lambda variable, indices, batch_dims=0, **_: gather(variable, indices, batch_dims=batch_dims),
    "TopK": lambda x, k, **_: top_k(x, k),
    "InTopK": lambda predictions, targets, k, **_: in_top_k(predictions, targets, k),
    "ClipByValue": lambda x, low, high, **_: maximum(minimum(x, high), low),
    "Div": lambda x, y, **_: _truncated(x, y) if x.dtype.is_integer else div(x, y),
    "TruncateDiv": lambda x, y, **_: _truncated(x, y),
    "Mod": lambda x, y, **_: x - _truncated(x, y) * y,
    "TruncateMod": lambda x, y, **_: x - _truncated(x, y) * y,
    "BiasAdd": lambda x, bias, data_format="NHWC", **_: bias_add(x, bias, data_format),
    "SqrtGrad": lambda y, grad, **_: 0.5 * grad / y,
    "RsqrtGrad": lambda y, grad, **_: -0.5 * grad * (y * y * y),
    "ReciprocalGrad": lambda y, grad, **_: -grad * square(y),
    "Relu6Grad": lambda grad, x, **_: select((x > 0) & (x < 6), grad, 0),
}


def _form(op_type: str) -> Callable[[Form], Form]:
    return lambda form: FORMS.setdefault(op_type, form)


def _known(x: Tensor, what: str) -> Any:
    if x._static_value is None or None in x._static_value.flat:
        raise ValueError(f"its {what} must be constant")
    return x._static_value.tolist()


def _with_shape(x: Tensor, dims: Dims | None) -> Tensor:
    x.set_shape(dims)
    return x


def _truncated(x: Tensor, y: Tensor) -> Tensor:
    """The quotient rounded towards zero, as in C."""
    return floor_div(x, y) if x.dtype.is_unsigned else floor_div(absolute(x), absolute(y)) * sign(x) * sign(y)


@_form("EnsureShape")
def _(x: Tensor, **attrs: Any) -> Tensor:
    dims, checks = attrs["shape"], []
    if dims is not None:
        sizes = convert_to_tensor([-1 if size is None else size for size in dims], dtypes.int32)
        fits = (sizes < 0) | equal(reshape(shape(x), [len(dims)]), sizes)
        checks.append(ASSERT.build_operation(fits, problem=f"'{x.name}' must have the shape {describe(dims)}"))
    with x.graph.control_dependencies(checks):
        return _with_shape(identity(x), dims)


@_form("VariableV2")
def _(shape: Dims | None = None, **_: Any) -> None:
    if shape is None or None in shape:
        raise ValueError(f"a variable needs a known shape, not {describe(shape)}")


@_form("Assert")
def _(condition: Tensor, *data: Tensor, **_: Any) -> Any:
    """The message is made of the data that are constant strings."""
    texts = [
        x._static_value.item()
        for x in data
        if x.dtype is dtypes.string and x._static_value is not None and x.shape == ()
    ]
    return ASSERT.build_operation(condition, problem=b" ".join(texts).decode(errors="replace") or "assertion failed")


@_form("GatherV2")
def _(params: Tensor, indices: Tensor, axis: Tensor, batch_dims: int = 0, **_: Any) -> Tensor | None:
    return gather(params, indices, axis=axis, batch_dims=batch_dims) if batch_dims else None


@_form("BiasAddGrad")
def _(grad: Tensor, data_format: str = "NHWC", **_: Any) -> Tensor:
    grad = transpose(grad, axis_last(grad, 1)) if data_format == "NCHW" else grad
    return reduce_sum(grad, range_(rank(grad) - 1))


@_form("ConcatOffset")
def _(axis: Tensor, *shapes: Tensor, **_: Any) -> list[Tensor]:
    count = size(shapes[0])
    along = one_hot(axis % count, count, dtype=shapes[0].dtype)
    return list(itertools.accumulate((each * along for each in shapes[:-1]), initial=zeros_like(along)))


@_form("MaxPoolV2")
def _(x: Tensor, ksize: Tensor, strides: Tensor, padding: str, data_format: str = "NHWC", **_: Any) -> Tensor:
    return max_pool(x, _known(ksize, "ksize"), _known(strides, "strides"), padding, data_format)


@_form("LinSpace")
def _(start: Tensor, stop: Tensor, count: Tensor, **_: Any) -> Tensor:
    steps: Tensor = cast(range_(count), start.dtype) * ((stop - start) / cast(maximum(count - 1, 1), start.dtype))
    return start + steps
