"""Batch normalisation of images as one op."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

from ...autodiff.backprop import gradients
from ...graph import dtypes
from ...graph.operation import Operation
from ...graph.shapes import Dims, merge
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm, Unshared
from ...ir.nodes import Value, planner
from ...ir.op_def import OpDef
from ..array.slice_primitives import zeros
from ..basic.arithmetic import RSQRT, rsqrt
from ..basic.casts import CAST, cast
from ..basic.control import identity
from ..basic.filling import with_zeros
from ..basic.reductions import MEAN, SUM, reduce_sum
from ..basic.shape_rules import with_rank
from ..basic.shapes import RESHAPE, size
from ..basic.sources import convert_to_tensor
from ..basic.stand_ins import IDENTITY_N
from ..convolution.data_formats import channels_last, in_layout
from .normalization import moments, widen_half

Operand = TypeVar("Operand", Tensor, Value)

_PIXELS = (0, 1, 2)
_LEAST_EPSILON = 1.001e-5  # TensorFlow raises a smaller one to this

# From the images, scale, offset, mean and variance, it gives the result, the new mean and variance, and three things
# for the gradient: the mean and variance that it used, and an unused reserve output.
BATCH_NORM = OpDef(
    "FusedBatchNormV3",
    dtypes=dtypes.FLOATS,
    file_form=FileForm("T U", epsilon=1e-4, exponential_avg_factor=1.0, is_training=True),
)

# From the result's gradient, the images, the scale and those three, it gives three gradients and two unused outputs.
BATCH_NORM_GRAD = OpDef(
    "FusedBatchNormGradV3", dtypes=dtypes.FLOATS, file_form=FileForm("T T U", epsilon=1e-4, is_training=True)
)

# The mean and the variance of each column of a matrix. It appears in plans only.
COLUMN_MOMENTS = OpDef("ColumnMoments", lambda x: [Spec(x.dtype, x.shape[1:])] * 2, file_form=Unshared.PLAN_ONLY)

# `factor * (x - mean)`, in plans only. As one op, it leaves a compiler no centred copy of the images to store.
CENTRED = OpDef("CentredProduct", lambda factor, x, mean: Spec(x.dtype, x.shape), file_form=Unshared.PLAN_ONLY)
CENTRED.decomposition(lambda factor, x, mean: factor * (x - mean))


def fused_batch_norm(
    x: Any,
    scale: Any,
    offset: Any,
    mean: Any = None,
    variance: Any = None,
    epsilon: float = 0.001,
    data_format: str = "NHWC",
    is_training: bool = True,
    name: str | None = None,
    exponential_avg_factor: float = 1.0,
) -> tuple[Tensor, Tensor, Tensor]:
    """Images normalised in each channel: by their own moments in training, and otherwise by `mean` and `variance`.

    The other two results, which have no gradient, are `mean` and `variance` moved by `exponential_avg_factor` of the
    way to the batch's mean and unbiased variance. For images of a half type, the four vectors are float32.
    """
    if (mean is None or variance is None) and not (is_training and exponential_avg_factor == 1):
        raise ValueError("fused_batch_norm needs a mean and a variance, unless it is training with a factor of 1")
    if not isinstance(is_training, int):
        raise TypeError(f"is_training must be True or False, not {is_training!r}; use tf.cond to decide in the run")
    images = channels_last(convert_to_tensor(x), data_format)
    with images.graph.as_default():
        given = scale, offset, mean, variance
        vectors = [
            convert_to_tensor([] if each is None else each, dtypes.at_least_float32(images.dtype)) for each in given
        ]
    attrs = {"epsilon": max(float(epsilon), _LEAST_EPSILON), "exponential_avg_factor": float(exponential_avg_factor)}
    is_transposed = data_format == "NCHW"
    y, mean, variance, *_ = BATCH_NORM.build_operation(
        images, *vectors, name=None if is_transposed else name, is_training=bool(is_training), **attrs
    ).outputs
    if is_transposed:
        y, mean, variance = IDENTITY_N.build_operation(in_layout(y, data_format), mean, variance, name=name).outputs
    return y, mean, variance


def _specs(images: Spec, *vectors: Spec) -> tuple[Spec, Spec]:
    """What is known of the images, and of a vector with a number for each channel."""
    dims, dtype = with_rank(images, 4, "the input"), dtypes.at_least_float32(images.dtype)
    channels: Dims = dims[3:]
    for vector in vectors:
        if vector.dtype is not dtype:
            raise TypeError(f"{images.dtype.name} images need {dtype.name} vectors, not {vector.dtype.name}")
        channels = merge(channels, vector.shape) or channels
    return Spec(images.dtype, dims[:3] + channels), Spec(dtype, channels)


@BATCH_NORM.shape_rule
def _batch_norm_shape(
    x: Spec, *vectors: Spec, is_training: bool, exponential_avg_factor: float = 1, **_: Any
) -> list[Spec]:
    images, vector = _specs(x, *(vectors[:2] if is_training and exponential_avg_factor == 1 else vectors))
    return [images, *[vector] * 4, Spec(vector.dtype, ())]


@BATCH_NORM_GRAD.shape_rule
def _batch_norm_grad_shape(
    grad: Spec, x: Spec, scale: Spec, mean: Spec, variance: Spec, spare: Spec, **_: Any
) -> list[Spec]:
    images, vector = _specs(Spec(x.dtype, merge(x.shape, grad.shape)), scale, mean, variance)
    return [images, vector, vector, *[Spec(vector.dtype, (0,))] * 2]


@COLUMN_MOMENTS.decomposition
def _decompose_column_moments(x: Value) -> list[Value]:
    mean = MEAN(x, axes=0, keep_dims=False)
    return [mean, MEAN((x - mean) * (x - mean), axes=0, keep_dims=False)]


@BATCH_NORM.rewrite
def _rewrite_batch_norm(
    images: Value, *vectors: Value, epsilon: float, is_training: bool, exponential_avg_factor: float = 1
) -> Any:
    scale, offset, *given = vectors
    x, count, used, updated = CAST(images, DstT=scale.dtype), math.prod(images.shape[:3]), given, given
    if is_training:
        used = _column_moments(RESHAPE(x, shape=(count, scale.size)))
        updated = [used[0], used[1] * (count / max(count - 1, 1))]
        if exponential_avg_factor != 1:
            updated = [old + (new - old) * exponential_avg_factor for old, new in zip(given, updated)]
    y = CENTRED(RSQRT(used[1] + epsilon) * scale, x, used[0]) + offset
    return [CAST(y, DstT=images.dtype), *updated, *used, scale.like(0)]


def _column_moments(x: Value) -> list[Value]:
    if not x.size:
        return [zeros(x, x.shape[1:]) + math.nan] * 2
    return list(planner().emit(COLUMN_MOMENTS.type, (x,), {}))


def _gradients(
    grad: Operand,
    times_centred: Callable[[Operand], Operand],
    scale: Operand,
    precision: Operand,
    total: Callable[[Operand], Operand],
    count: Any,
) -> list[Operand]:
    """For the images, the scale and the offset. `count` is the pixels behind the moments, or None if they are given."""
    for_offset, for_scale = total(grad), total(times_centred(grad)) * precision
    if count is not None:
        grad = grad - for_offset / count - times_centred(for_scale * precision / count)
    return [grad * (scale * precision), for_scale, for_offset]


@BATCH_NORM.gradient
def _batch_norm_gradient(op: Operation, grad: Tensor | None, *_: Tensor | None) -> list[Tensor] | None:
    if grad is None:
        return None
    attrs = {name: op.get_attr(name) for name in ("epsilon", "is_training")}
    used = op.outputs[3:5] if attrs["is_training"] else op.inputs[3:5]
    return BATCH_NORM_GRAD.build_operation(grad, *op.inputs[:2], *used, op.outputs[5], **attrs).outputs[:3]


@BATCH_NORM_GRAD.rewrite
def _rewrite_batch_norm_grad(
    grad: Value, images: Value, scale: Value, *used: Value, epsilon: float, is_training: bool
) -> list[Value]:
    mean, variance, _ = used
    for_images, *for_vectors = _gradients(
        CAST(grad, DstT=scale.dtype),
        lambda factor: CENTRED(factor, CAST(images, DstT=scale.dtype), mean),
        scale,
        RSQRT(variance + epsilon),
        lambda x: SUM(x, axes=_PIXELS, keep_dims=False),
        math.prod(images.shape[:3]) if is_training else None,
    )
    for_vectors = for_vectors if images.size else [zeros(scale, scale.shape)] * 2
    return [CAST(for_images, DstT=images.dtype), *for_vectors, *[zeros(scale, (0,))] * 2]


@BATCH_NORM_GRAD.gradient
def _batch_norm_grad_gradient(op: Operation, *grads: Tensor | None) -> Any:
    """The same formula in ordinary ops, with the moments computed anew, and differentiated."""
    inputs = [identity(each) for each in op.inputs[:3]]
    grad, images, scale = map(widen_half, inputs)
    (mean, variance), count = op.inputs[3:5], None
    if op.get_attr("is_training"):
        (mean, variance), count = moments(images, _PIXELS), cast(size(images) // size(scale), scale.dtype)
    precision = rsqrt(variance + op.get_attr("epsilon"))
    results = _gradients(grad, (images - mean).__mul__, scale, precision, lambda x: reduce_sum(x, _PIXELS), count)
    weights = list(map(widen_half, with_zeros(grads[:3], op.outputs[:3])))
    return gradients(results, inputs, weights, stop_gradients=inputs)
