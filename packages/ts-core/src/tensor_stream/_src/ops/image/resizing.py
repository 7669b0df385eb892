"""Resizing batches of images. Each method is a weighted sum of a few rows, and then of a few columns."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...graph import dtypes
from ...graph.dtypes import Array
from ...graph.operation import Operation
from ...graph.scopes import name_scope
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm, Unshared
from ...ir.nodes import Value, planner
from ...ir.op_def import OpDef
from ..array.row_primitives import TAKE
from ..basic.arithmetic import round_
from ..basic.casts import CAST, cast
from ..basic.logic import NOT_EQUAL, SELECT
from ..basic.reductions import SUM, reduce_min
from ..basic.shape_rules import with_rank
from ..basic.shapes import RESHAPE, shape
from ..basic.sources import as_shape, constant, convert_to_tensor


class _Axis(NamedTuple):
    """How one axis is resized. Positions are float32, as in TensorFlow, whose rounding decides the nearest pixel."""

    old: int
    new: int
    align_corners: bool = False
    half_pixel_centers: bool = False

    @property
    def scale(self) -> Any:
        ends = self.align_corners and self.new > 1
        return np.float32(self.old - ends) / np.float32(self.new - ends)

    def positions(self) -> Array:
        """Where each new pixel lies among the old ones, as a column."""
        offset = np.float32(0.5 * self.half_pixel_centers)
        return np.asarray((np.arange(self.new, dtype=np.float32)[:, None] + offset) * self.scale - offset)


# For each output pixel, the indices of its input pixels and their interpolation weights.
Taps = tuple[Array, Array]


def _nearest(axis: _Axis) -> Taps:
    sources = np.floor(axis.positions() + 0.5 * (axis.align_corners or axis.half_pixel_centers))
    return sources, np.ones_like(sources)


def _linear(axis: _Axis) -> Taps:
    sources = np.floor(axis.positions()) + np.arange(2)
    return sources, 1 - abs(sources - axis.positions())


def _cubic(axis: _Axis) -> Taps:
    """Keys' kernel, at distances rounded to 1/1024. With half-pixel centres it is milder, and stops at the edges."""
    sources = np.floor(axis.positions()) + np.arange(-1, 3)
    d, a = np.rint(abs(sources - axis.positions()) * 1024) / 1024, -0.5 if axis.half_pixel_centers else -0.75
    weights = np.where(d <= 1, ((a + 2) * d - (a + 3)) * d * d + 1, a * (d - 1) * (d - 2) ** 2)
    weights *= ((sources >= 0) & (sources < axis.old)) | (not axis.half_pixel_centers)
    return sources, weights / weights.sum(1, keepdims=True)


def _area(axis: _Axis) -> Taps:
    starts, width = axis.positions(), axis.scale or 1
    sources = np.floor(starts) + np.arange(np.ceil(width) + 1)
    return sources, np.maximum(np.minimum(sources + 1, starts + width) - np.maximum(sources, starts), 0) / width


def _transposed(sources: Array, weights: Array, count: int) -> Taps:
    """For each of `count` input pixels, the outputs that it feeds. Weights of zero fill the shorter rows."""
    new, tap = np.nonzero(weights)
    order = np.argsort(sources[new, tap], stable=True)
    new, tap = new[order], tap[order]
    old = sources[new, tap]
    place = np.arange(old.size) - np.searchsorted(old, old)
    targets, shares = np.zeros((2, count, place.max() + 1))
    targets[old, place], shares[old, place] = new, weights[new, tap]
    return targets, shares


def _resampled(x: Value, axis: int, sources: Array, weights: Array) -> Value:
    taken = TAKE(x, planner().constant(sources.ravel(), dtypes.int32), axis=axis)
    if weights.shape[1] == 1 and (weights == 1).all():
        return taken
    taken = RESHAPE(taken, shape=x.shape[:axis] + sources.shape + x.shape[axis + 1 :])
    factors = planner().constant(weights.reshape(weights.shape + (1,) * (3 - axis)), x.dtype)
    return SUM(SELECT(NOT_EQUAL(factors, x.like(0)), taken * factors, x.like(0)), axes=axis + 1, keep_dims=False)


def _method(op_type: str, taps: Callable[[_Axis], Taps]) -> OpDef:
    def resized(x: Spec, size: Any, align_corners: bool, half_pixel_centers: bool = False) -> Spec:
        batch, height, width, channels = with_rank(x, 4, "the images")
        size = (None, None) if size is None else size
        if (
            not isinstance(size, tuple)
            or len(size) != 2
            or any(n is not None and n < 1 for n in (*size, height, width))
        ):
            raise ValueError(f"images of {height} by {width} pixels cannot be resized to {size}")
        if align_corners and half_pixel_centers:
            raise ValueError("align_corners and half_pixel_centers cannot both be set")
        return Spec(x.dtype if taps is _nearest else dtypes.float32, (batch, *size, channels))

    def within(axis: _Axis) -> Taps:
        sources, weights = taps(axis)
        return sources.clip(0, axis.old - 1).astype(int), weights

    options: dict[str, Any] = {} if taps is _area else {"half_pixel_centers": False}
    form = FileForm("T int32", align_corners=False, **options)
    forward = OpDef(op_type, resized, dtypes=dtypes.NUMBERS, known={1: "size"}, file_form=form)
    # The transpose, which gives images of the size that they had before. TensorFlow has this form only for nearest.
    backward_form = form if taps is _nearest else Unshared.PLACEHOLDER
    backward = OpDef(f"{op_type}Grad", resized, dtypes=dtypes.FLOATS, known={1: "size"}, file_form=backward_form)

    def undone_by(other: OpDef) -> Callable[[Operation, Tensor], Tensor]:
        return lambda op, g: cast(other.build(g, shape(op.inputs[0])[1:3], **op._attrs), op.inputs[0].dtype)

    forward.gradient(undone_by(backward))
    backward.gradient(undone_by(forward))

    @forward.decomposition
    def _decompose_forward(x: Value, size: tuple[int, int], **options: bool) -> Value:
        x = x if taps is _nearest else CAST(x, DstT=dtypes.float32)
        for at, new in enumerate(size, 1):
            x = _resampled(x, at, *within(_Axis(int(x.shape[at]), int(new), **options)))
        return x

    @backward.decomposition
    def _decompose_backward(grad: Value, size: tuple[int, int], **options: bool) -> Value:
        for at, old in enumerate(map(int, size), 1):
            grad = _resampled(grad, at, *_transposed(*within(_Axis(old, int(grad.shape[at]), **options)), old))
        return grad

    return forward


RESIZE_BILINEAR = _method("ResizeBilinear", _linear)
RESIZE_NEAREST = _method("ResizeNearestNeighbor", _nearest)
RESIZE_BICUBIC = _method("ResizeBicubic", _cubic)
RESIZE_AREA = _method("ResizeArea", _area)


def _build(definition: OpDef, images: Any, size: Any, name: str | None, **options: bool) -> Tensor:
    with name_scope(name, definition.type, [images, size]) as scope:
        return definition.build(convert_to_tensor(images), as_shape(size), name=scope, **options)


def resize_bilinear(
    images: Any, size: Any, align_corners: bool = False, name: str | None = None, half_pixel_centers: bool = False
) -> Tensor:
    """A batch of images at the size `(height, width)`, interpolated linearly, as float32.

    The old and new top left pixels coincide. With `align_corners` all four corner pixels do, and with
    `half_pixel_centers` the images' edges do instead.
    """
    return _build(
        RESIZE_BILINEAR, images, size, name, align_corners=align_corners, half_pixel_centers=half_pixel_centers
    )


def resize_nearest_neighbor(
    images: Any, size: Any, align_corners: bool = False, name: str | None = None, half_pixel_centers: bool = False
) -> Tensor:
    """As `resize_bilinear`, but each pixel is a copy of an old one, and keeps its dtype."""
    return _build(
        RESIZE_NEAREST, images, size, name, align_corners=align_corners, half_pixel_centers=half_pixel_centers
    )


def resize_bicubic(
    images: Any, size: Any, align_corners: bool = False, name: str | None = None, half_pixel_centers: bool = False
) -> Tensor:
    """As `resize_bilinear`, but interpolated with cubics."""
    return _build(
        RESIZE_BICUBIC, images, size, name, align_corners=align_corners, half_pixel_centers=half_pixel_centers
    )


def resize_area(images: Any, size: Any, align_corners: bool = False, name: str | None = None) -> Tensor:
    """As `resize_bilinear`, but each pixel is the mean over the area that it covers."""
    return _build(RESIZE_AREA, images, size, name, align_corners=align_corners)


class ResizeMethod:
    """The methods of `resize_images`."""

    BILINEAR, NEAREST_NEIGHBOR, BICUBIC, AREA = range(4)


_METHODS: dict[Any, Callable[..., Tensor]] = {
    "bilinear": resize_bilinear,
    "nearest": resize_nearest_neighbor,
    "bicubic": resize_bicubic,
    "area": resize_area,
}
_METHODS |= enumerate(list(_METHODS.values()))


def resize_images(
    images: Any,
    size: Any,
    method: Any = ResizeMethod.BILINEAR,
    align_corners: bool = False,
    preserve_aspect_ratio: bool = False,
    name: str | None = None,
) -> Tensor:
    """An image or a batch at the size `(height, width)`, or with `preserve_aspect_ratio` the greatest size within it.

    Images whose static size is already that are given back as they are.
    """
    if method not in _METHODS:
        raise ValueError(f"the method must be one of ResizeMethod's, not {method!r}")
    with name_scope(name, "resize", [images, size]):
        x, size = convert_to_tensor(images), as_shape(size)
        if x.shape.ndims not in (3, 4):
            raise ValueError(f"expected an image or a batch of them, of rank 3 or 4, but the shape is {x.shape}")
        if preserve_aspect_ratio:
            size = _fitted(shape(x)[-3:-1], size)
        if x.shape[-3:-1].is_fully_defined() and x.shape[-3:-1] == size._static_value:
            return x
        resize = _METHODS[method]
        return resize(x, size, align_corners) if x.shape.ndims == 4 else resize(x[None], size, align_corners)[0]


def _fitted(old: Tensor, bounds: Tensor) -> Tensor:
    """The largest size with `old`'s aspect ratio that fits. It is a constant if possible, for the static shape."""
    if any(size._static_value is None or None in size._static_value for size in (old, bounds)):
        lengths = cast(old, dtypes.float32)
        return cast(round_(lengths * reduce_min(cast(bounds, dtypes.float32) / lengths)), dtypes.int32)
    sides, limits = (np.array(size._static_value, np.float32) for size in (old, bounds))
    return constant(np.rint(sides * np.min(limits / sides)), dtypes.int32)
