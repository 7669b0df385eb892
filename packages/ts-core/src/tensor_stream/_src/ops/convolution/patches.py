"""The patches that a sliding window sees, as a tensor."""

from typing import Any

from ...graph import dtypes
from ...graph.operation import Operation
from ...graph.shapes import merge
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import Unshared
from ...ir.nodes import Value
from ...ir.op_def import OpDef
from ..array.concatenation import CONCAT, pieces
from ..array.slice_primitives import Ints
from ..basic.casts import widened
from ..basic.shape_rules import as_sizes, either, with_rank
from ..basic.shapes import shape
from ..basic.sources import convert_to_tensor
from .data_formats import per_dimension, plain_padding
from .taps import pixels_by_tap, sum_over_taps
from .windows import Window, output_pixels

PATCHES = OpDef("ExtractImagePatches", dtypes=dtypes.ALL - {dtypes.string})
PATCHES_GRAD = OpDef(
    "ExtractImagePatchesGrad", dtypes=dtypes.FLOATS, known={1: "shape"}, file_form=Unshared.PLACEHOLDER
)


def extract_image_patches(
    images: Any,
    ksizes: Any = None,
    strides: Any = None,
    rates: Any = None,
    padding: Any = None,
    name: str | None = None,
    sizes: Any = None,
) -> Tensor:
    """For each position of a window, its rows, columns and channels as one vector. `rates` are its dilations."""
    attrs = patch_attributes(either(ksizes=ksizes, sizes=sizes), strides, rates, padding)
    return PATCHES.build(convert_to_tensor(images), name=name, **attrs)


extract_patches = extract_image_patches


def patch_attributes(ksizes: Any, strides: Any, rates: Any, padding: Any) -> dict[str, Any]:
    given = {"ksizes": ksizes, "strides": strides, "rates": rates}
    return {"padding": plain_padding(padding)} | {what: per_dimension(what, given[what], "NHWC") for what in given}


@PATCHES.shape_rule
def _patched(images: Spec, ksizes: Ints, rates: Ints, **attrs: Any) -> Spec:
    x = with_rank(images, 4, "the images")
    pixels = output_pixels(x, ksizes[1:3], dilations=rates, **attrs)
    return Spec(images.dtype, (x[0], *pixels, x[3] and x[3] * ksizes[1] * ksizes[2]))


@PATCHES_GRAD.shape_rule
def _patches_grad_shape(grad: Spec, shape: Any, **attrs: Any) -> Spec:
    images = Spec(grad.dtype, as_sizes(shape) or (None,) * 4)
    merge(_patched(images, **attrs).shape, grad.shape)
    return images


PATCHES_GRAD.gradient(lambda op, grad: PATCHES.build(grad, **op._attrs))


@PATCHES.gradient
def _patches_gradient(op: Operation, grad: Tensor) -> Tensor:
    return PATCHES_GRAD.build(grad, shape(op.inputs[0]), **op._attrs)


@PATCHES.decomposition
def _decompose_patches(images: Value, ksizes: Ints, rates: Ints, **attrs: Any) -> Value:
    return CONCAT(*pixels_by_tap(images, Window.pooling(images.shape, ksizes, dilations=rates, **attrs)), axis=3)


@PATCHES_GRAD.decomposition
@widened
def _decompose_patches_grad(grad: Value, shape: Ints, ksizes: Ints, rates: Ints, **attrs: Any) -> Value:
    window = Window.pooling(shape, ksizes, dilations=rates, **attrs)
    return sum_over_taps(pieces(grad, [window.channels] * (ksizes[1] * ksizes[2]), 3), window)
