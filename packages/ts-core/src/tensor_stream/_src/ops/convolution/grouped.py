"""Grouped convolution, which planning puts in place of a Conv2D whose filter takes a share of the channels.

Groups of one channel are a depthwise convolution. Any others are one batched product with the patches.
"""

from typing import Any

from ...ir.file_form import Unshared
from ...ir.nodes import Value
from ...ir.op_def import OpDef
from ..array.slice_primitives import Ints
from ..basic.shapes import RESHAPE, TRANSPOSE
from ..linalg.matmul import MAT_MUL
from . import depthwise
from .conv2d import BACKPROP_FILTER, BACKPROP_INPUT, CONV_2D
from .patches import PATCHES, PATCHES_GRAD

GROUPED = {
    plain: OpDef(f"Grouped{plain.type}", plain._infer, dtypes=plain.dtypes, file_form=Unshared.PLAN_ONLY)
    for plain in (CONV_2D, BACKPROP_INPUT, BACKPROP_FILTER)
}


def _is_depthwise(x: Value, filter: Ints) -> bool:
    return filter[2] == 1 and x.dtype.is_floating


def _depthwise_shape(filter: Ints, groups: int) -> Ints:
    return *filter[:2], groups, filter[3] // groups


def _patch_attributes(filter: Ints, dilations: Ints = (1, 1, 1, 1), **attrs: Any) -> dict[str, Any]:
    return {"ksizes": (1, *filter[:2], 1), "rates": dilations, **attrs}


def _by_group(x: Value, groups: int) -> Value:
    """[..., groups * n] as a matrix for each group: [groups, ..., n]."""
    width = x.shape[-1] // groups
    return TRANSPOSE(RESHAPE(x, shape=(-1, groups, width)), perm=(1, 0, 2))


def _patches_by_group(images: Value, filter: Ints, attrs: dict[str, Any]) -> tuple[Value, Ints]:
    """[groups, pixels, taps * a group's channels], and the batch, rows and columns that those pixels are."""
    patches = PATCHES(images, **_patch_attributes(filter, **attrs))
    taps, groups = filter[0] * filter[1], images.shape[3] // filter[2]
    apart = TRANSPOSE(RESHAPE(patches, shape=(-1, taps, groups, filter[2])), perm=(2, 0, 1, 3))
    return RESHAPE(apart, shape=(groups, -1, taps * filter[2])), patches.shape[:3]


@GROUPED[CONV_2D].decomposition
def _decompose_forward(images: Value, filter: Value, **attrs: Any) -> Value:
    groups = images.shape[3] // filter.shape[2]
    if _is_depthwise(images, filter.shape):
        return depthwise.DEPTHWISE(images, RESHAPE(filter, shape=_depthwise_shape(filter.shape, groups)), **attrs)
    patches, pixels = _patches_by_group(images, filter.shape, attrs)
    products = MAT_MUL(patches, _by_group(filter, groups), transpose_a=False, transpose_b=False)
    return RESHAPE(TRANSPOSE(products, perm=(1, 0, 2)), shape=(*pixels, filter.shape[3]))


@GROUPED[BACKPROP_INPUT].decomposition
def _decompose_backprop_input(filter: Value, grad: Value, input_sizes: Ints, **attrs: Any) -> Value:
    taps, groups = filter.shape[0] * filter.shape[1], input_sizes[3] // filter.shape[2]
    if _is_depthwise(grad, filter.shape):
        filter = RESHAPE(filter, shape=_depthwise_shape(filter.shape, groups))
        return depthwise.BACKPROP_INPUT(filter, grad, input_sizes=input_sizes, **attrs)
    shares = MAT_MUL(_by_group(grad, groups), _by_group(filter, groups), transpose_a=False, transpose_b=True)
    shares = TRANSPOSE(RESHAPE(shares, shape=(groups, -1, taps, filter.shape[2])), perm=(1, 2, 0, 3))
    patches = RESHAPE(shares, shape=(*grad.shape[:3], -1))
    return PATCHES_GRAD(patches, shape=input_sizes, **_patch_attributes(filter.shape, **attrs))


@GROUPED[BACKPROP_FILTER].decomposition
def _decompose_backprop_filter(images: Value, grad: Value, filter_sizes: Ints, **attrs: Any) -> Value:
    groups = images.shape[3] // filter_sizes[2]
    if _is_depthwise(images, filter_sizes):
        sums = depthwise.BACKPROP_FILTER(images, grad, filter_sizes=_depthwise_shape(filter_sizes, groups), **attrs)
        return RESHAPE(sums, shape=filter_sizes)
    patches, _ = _patches_by_group(images, filter_sizes, attrs)
    products = MAT_MUL(patches, _by_group(grad, groups), transpose_a=True, transpose_b=False)
    return RESHAPE(TRANSPOSE(products, perm=(1, 0, 2)), shape=filter_sizes)
