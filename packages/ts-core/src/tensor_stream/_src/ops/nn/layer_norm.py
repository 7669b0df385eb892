"""Layer normalisation (Ba, Kiros and Hinton, 2016)."""

import operator
from typing import Any

import numpy as np

from ...autodiff.decompositions import gradient_from_decomposition
from ...graph import dtypes
from ...graph.operation import Operation
from ...graph.scopes import name_scope
from ...graph.shapes import describe
from ...graph.tensor import Spec, Tensor, TensorLike
from ...ir.nodes import Value
from ...ir.op_def import OpDef
from ..array.slice_primitives import Ints
from ..basic.arithmetic import RSQRT
from ..basic.casts import cast, widened
from ..basic.reductions import MEAN, reduced, sum_to_shape_of
from ..basic.sources import constant, convert_to_tensor
from .normalization import widen_half

# Of x, scale and offset. The last two have x's dtype, or float32 if that is a half type.
LAYER_NORM = OpDef("LayerNorm", dtypes=dtypes.FLOATS)
# The gradient for x, from that for the normalised values before their scale, and x.
LAYER_NORM_GRAD = OpDef("LayerNormGrad", dtypes=dtypes.FLOATS)
LAYER_NORM_GRAD.gradient(gradient_from_decomposition)


def layer_norm(
    x: Any, scale: Any = None, offset: Any = None, axis: Any = -1, epsilon: float = 1e-5, name: str | None = None
) -> Tensor:
    """`(x - mean) / sqrt(variance + epsilon) * scale + offset`, with the moments along `axis`, one or several.

    `scale` and `offset` broadcast to the shape of `x`. A half type is computed in float32, which those two may have.
    """
    with name_scope(name, "LayerNorm", [x, scale, offset]) as scope:
        x = convert_to_tensor(x)
        wide = dtypes.at_least_float32(x.dtype) if x.dtype.is_floating else dtypes.float32
        given = 1 if scale is None else scale, 0 if offset is None else offset
        parameters = [convert_to_tensor(each, None if isinstance(each, TensorLike) else wide) for each in given]
        axes = tuple(map(operator.index, np.ravel(np.array(axis, object))))
        return LAYER_NORM.build(x, *parameters, axes=axes, epsilon=float(epsilon), name=scope)


@LAYER_NORM.shape_rule
def _layer_norm_shape(x: Spec, scale: Spec, offset: Spec, axes: Ints, epsilon: float) -> Spec:
    reduced(x, axes, keep_dims=True)
    for what, each in {"scale": scale, "offset": offset}.items():
        if each.dtype not in (x.dtype, dtypes.at_least_float32(x.dtype)):
            raise TypeError(f"the input is {x.dtype.name}, but its {what} is {each.dtype.name}")
        if x.shape is None or each.shape is None:
            continue
        pairs = zip(each.shape[::-1], x.shape[::-1])
        if len(each.shape) > len(x.shape) or any(
            n is not None and m is not None and n != m and n != 1 for n, m in pairs
        ):
            raise ValueError(f"the {what} {describe(each.shape)} does not broadcast to the input {describe(x.shape)}")
    return Spec(x.dtype, x.shape)


@LAYER_NORM.gradient
def _layer_norm_gradient(op: Operation, grad: Tensor) -> list[Tensor]:
    x, scale, _ = map(widen_half, op.inputs)
    grad = widen_half(grad)
    standard = LAYER_NORM.build(x, constant(1, x.dtype), constant(0, x.dtype), **op._attrs)
    grads = [
        LAYER_NORM_GRAD.build(grad * scale, x, **op._attrs),
        sum_to_shape_of(op.inputs[1], grad * standard),
        sum_to_shape_of(op.inputs[2], grad),
    ]
    return [cast(each, like.dtype) for each, like in zip(grads, op.inputs)]


def _standardized(x: Value, axes: Ints, epsilon: float) -> tuple[Value, Value]:
    """With the reciprocal of the standard deviation. Planning shares both between the op and its gradient."""
    centred = x - MEAN(x, axes=axes, keep_dims=True)
    factor = RSQRT(MEAN(centred * centred, axes=axes, keep_dims=True) + epsilon)
    return centred * factor, factor


def _is_scalar(x: Value, number: int) -> bool:
    return x.constant is not None and x.constant.ndim == 0 and bool(x.constant == number)


@LAYER_NORM.decomposition
@widened
def _decompose_layer_norm(x: Value, scale: Value, offset: Value, axes: Ints, epsilon: float) -> Value:
    y, _ = _standardized(x, axes, epsilon)
    y = y if _is_scalar(scale, 1) else y * scale
    return y if _is_scalar(offset, 0) else y + offset


@LAYER_NORM_GRAD.decomposition
@widened
def _decompose_layer_norm_grad(grad: Value, x: Value, axes: Ints, epsilon: float) -> Value:
    y, factor = _standardized(x, axes, epsilon)
    return (grad - MEAN(grad, axes=axes, keep_dims=True) - y * MEAN(grad * y, axes=axes, keep_dims=True)) * factor
