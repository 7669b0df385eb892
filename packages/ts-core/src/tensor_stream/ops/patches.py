"""The patches that a sliding window sees, as a tensor."""

from typing import Any

from ..graph import dtypes
from ..graph.operation import Operation
from ..graph.tensor import Spec, Tensor
from .definition import OpDef
from .grids import Ints
from .image_layouts import per_dimension
from .joining import CONCAT, pieces
from .rules import as_sizes, either, with_rank
from .shapes import shape
from .sources import convert_to_tensor
from .taps import pixels_by_tap, sum_over_taps
from .values import Value
from .windows import Window, output_pixels

PATCHES = OpDef("ExtractImagePatches", dtypes=dtypes.ALL - {dtypes.string})
PATCHES_GRAD = OpDef("ExtractImagePatchesGrad", dtypes=dtypes.FLOATS, known={1: "shape"})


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
    if not isinstance(padding, str) or padding not in ("SAME", "VALID"):
        raise ValueError(f"padding must be 'SAME' or 'VALID', not {padding!r}")
    given = {"ksizes": either(ksizes=ksizes, sizes=sizes), "strides": strides, "rates": rates}
    attrs = {what: per_dimension(what, value, "NHWC") for what, value in given.items()}
    return PATCHES.build(convert_to_tensor(images), padding=padding, name=name, **attrs)


extract_patches = extract_image_patches


@PATCHES.shape_rule
def _(images: Spec, ksizes: Ints, rates: Ints, **attrs: Any) -> Spec:
    x = with_rank(images, 4, "the images")
    pixels = output_pixels(x, ksizes[1:3], dilations=rates, **attrs)
    return Spec(images.dtype, (x[0], *pixels, x[3] and x[3] * ksizes[1] * ksizes[2]))


PATCHES_GRAD.shape_rule(lambda grad, shape, **attrs: Spec(grad.dtype, as_sizes(shape) or (None,) * 4))
PATCHES_GRAD.gradient(lambda op, grad: PATCHES.build(grad, **op._attrs))


@PATCHES.gradient
def _(op: Operation, grad: Tensor) -> Tensor:
    return PATCHES_GRAD.build(grad, shape(op.inputs[0]), **op._attrs)


@PATCHES.decomposition
def _(images: Value, ksizes: Ints, rates: Ints, **attrs: Any) -> Value:
    return CONCAT(*pixels_by_tap(images, Window.pooling(images.shape, ksizes, dilations=rates, **attrs)), axis=3)


@PATCHES_GRAD.decomposition
def _(grad: Value, shape: Ints, ksizes: Ints, rates: Ints, **attrs: Any) -> Value:
    window = Window.pooling(shape, ksizes, dilations=rates, **attrs)
    return sum_over_taps(pieces(grad, [window.channels] * (ksizes[1] * ksizes[2]), 3), window)
