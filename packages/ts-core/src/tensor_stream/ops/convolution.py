"""Convolution and its two gradients. Each of the three is a gradient of the other two."""

import functools
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..graph import dtypes
from ..graph.operation import Operation
from ..graph.shapes import compatible, describe
from ..graph.tensor import Spec, Tensor
from .definition import OpDef
from .grids import CROP, EMBED, zeros
from .joining import CONCAT, pieces, stack, unstack
from .matmul import MAT_MUL
from .rules import as_sizes, common_dtype, either, with_rank
from .shapes import RESHAPE, shape, transpose
from .sources import as_indices, as_operands
from .values import Value
from .windows import Sweep, Window, padding_along

CONV_2D = OpDef("Conv2D", dtypes=dtypes.FLOATS | {dtypes.int32})
BACKPROP_INPUT = OpDef("Conv2DBackpropInput", dtypes=CONV_2D.dtypes, known={0: "input_sizes"})
BACKPROP_FILTER = OpDef("Conv2DBackpropFilter", dtypes=CONV_2D.dtypes, known={1: "filter_sizes"})

_CHANNELS_LAST = (0, 2, 3, 1)
_CHANNELS_FIRST = (0, 3, 1, 2)


def conv2d(
    input: Any,
    filter: Any = None,
    strides: Any = None,
    padding: Any = None,
    use_cudnn_on_gpu: bool = True,
    data_format: str = "NHWC",
    dilations: Any = 1,
    name: str | None = None,
    filters: Any = None,
) -> Tensor:
    """Slide a filter [rows, columns, channels, filters] over images [batch, rows, columns, channels].

    `padding` is "SAME", "VALID", or a [before, after] pair for each dimension. `strides` and `dilations` are one
    number, two, or one for each dimension.
    """
    images, weights = as_operands(input, either(filter=filter, filters=filters))
    attrs = _attributes(strides, padding, dilations, data_format)
    if data_format == "NHWC":
        return CONV_2D.build(images, weights, name=name, **attrs)
    return transpose(CONV_2D.build(transpose(images, _CHANNELS_LAST), weights, **attrs), _CHANNELS_FIRST, name)


def conv2d_backprop_input(
    input_sizes: Any,
    filter: Any = None,
    out_backprop: Any = None,
    strides: Any = None,
    padding: Any = None,
    use_cudnn_on_gpu: bool = True,
    data_format: str = "NHWC",
    dilations: Any = 1,
    name: str | None = None,
    filters: Any = None,
) -> Tensor:
    """The gradient of `conv2d` for images of shape `input_sizes`, from the gradient for its result.

    `input_sizes` may give the rows and columns alone.
    """
    weights, grad = as_operands(either(filter=filter, filters=filters), out_backprop)
    sizes, attrs = as_indices(input_sizes, [grad]), _attributes(strides, padding, dilations, data_format)
    if sizes.shape.num_elements() == 2:
        batch, channels = shape(grad, out_type=sizes.dtype)[0], shape(weights, out_type=sizes.dtype)[2]
        pixels = unstack(sizes)
        sizes = stack([batch, *pixels, channels] if data_format == "NHWC" else [batch, channels, *pixels])
    if data_format == "NHWC":
        return BACKPROP_INPUT.build(sizes, weights, grad, name=name, **attrs)
    sizes, grad = stack([sizes[axis] for axis in _CHANNELS_LAST]), transpose(grad, _CHANNELS_LAST)
    return transpose(BACKPROP_INPUT.build(sizes, weights, grad, **attrs), _CHANNELS_FIRST, name)


def conv2d_backprop_filter(
    input: Any,
    filter_sizes: Any,
    out_backprop: Any,
    strides: Any,
    padding: Any,
    use_cudnn_on_gpu: bool = True,
    data_format: str = "NHWC",
    dilations: Any = 1,
    name: str | None = None,
) -> Tensor:
    """The gradient of `conv2d` for a filter of shape `filter_sizes`, from the gradient for its result."""
    images, grad = as_operands(input, out_backprop)
    attrs = _attributes(strides, padding, dilations, data_format)
    if data_format == "NCHW":
        images, grad = transpose(images, _CHANNELS_LAST), transpose(grad, _CHANNELS_LAST)
    return BACKPROP_FILTER.build(images, as_indices(filter_sizes, [grad]), grad, name=name, **attrs)


def _attributes(strides: Any, padding: Any, dilations: Any, data_format: str) -> dict[str, Any]:
    """The attributes that the three ops share, for channels last."""
    if data_format not in ("NHWC", "NCHW"):
        raise ValueError(f"data_format must be 'NHWC' or 'NCHW', not {data_format!r}")
    order = list(range(4) if data_format == "NHWC" else _CHANNELS_LAST)

    def per_dimension(what: str, value: Any) -> tuple[int, ...]:
        given = np.ravel(1 if value is None else value)
        full = given[order] if len(given) == 4 else np.array([1, *given[:1], *given[-1:], 1])
        if len(given) not in (1, 2, 4) or full[0] != 1 or full[3] != 1 or (full < 1).any():
            raise ValueError(f"{what} must be positive, for rows and columns alone, but are {value}")
        return tuple(map(int, full))

    explicit: tuple[int, ...] = ()
    if np.shape(padding) == (4, 2):
        padding, explicit = "EXPLICIT", tuple(np.array(padding)[order].ravel().tolist())
        if any(explicit[:2] + explicit[6:]) or min(explicit) < 0:
            raise ValueError(f"padding must not be negative, and applies to rows and columns alone: {explicit}")
    elif not isinstance(padding, str) or padding not in ("SAME", "VALID"):
        raise ValueError(f"padding must be 'SAME', 'VALID' or four [before, after] pairs, not {padding!r}")
    steps = {"strides": per_dimension("strides", strides), "dilations": per_dimension("dilations", dilations)}
    return {**steps, "padding": padding, "explicit_paddings": explicit}


@CONV_2D.shape_rule
def _convolved(images: Spec, filter: Spec, **attrs: Any) -> Spec:
    dtype, x, w = common_dtype(images, filter), with_rank(images, 4, "the input"), with_rank(filter, 4, "the filter")
    if not compatible(x[3:], w[2:3]):
        raise ValueError(f"the input {describe(x)} has {x[3]} channels, but the filter {describe(w)} takes {w[2]}")
    if 0 in w[:2]:
        raise ValueError(f"the filter {describe(w)} has no taps")

    def outputs(axis: int) -> int | None:
        size, taps = x[axis], w[axis - 1] or (1 if attrs["padding"] == "SAME" else None)
        if size is None or taps is None:
            return None
        padding = padding_along(axis, attrs["padding"], attrs["explicit_paddings"])
        return Sweep.of(size, taps, attrs["strides"][axis], attrs["dilations"][axis], padding).outputs

    return Spec(dtype, (x[0], outputs(1), outputs(2), w[3]))


def _check_gradient(images: Spec, filter: Spec, grad: Spec, attrs: dict[str, Any]) -> None:
    expected = _convolved(images, filter, **attrs)
    common_dtype(expected, grad)
    if not compatible(expected.shape, grad.shape):
        raise ValueError(
            f"the convolution has shape {describe(expected.shape)}, but out_backprop {describe(grad.shape)}"
        )


@BACKPROP_INPUT.shape_rule
def _(filter: Spec, grad: Spec, input_sizes: Any, **attrs: Any) -> Spec:
    images = Spec(filter.dtype, as_sizes(input_sizes) or (None,) * 4)
    _check_gradient(images, filter, grad, attrs)
    return images


@BACKPROP_FILTER.shape_rule
def _(images: Spec, grad: Spec, filter_sizes: Any, **attrs: Any) -> Spec:
    filter = Spec(images.dtype, as_sizes(filter_sizes) or (None,) * 4)
    _check_gradient(images, filter, grad, attrs)
    return filter


@CONV_2D.gradient
def _(op: Operation, grad: Tensor) -> list[Tensor]:
    images, filter = op.inputs
    return [
        BACKPROP_INPUT.build(shape(images), filter, grad, **op._attrs),
        BACKPROP_FILTER.build(images, shape(filter), grad, **op._attrs),
    ]


@BACKPROP_INPUT.gradient
def _(op: Operation, grad: Tensor) -> list[Tensor | None]:
    _, filter, outer = op.inputs
    return [
        None,
        BACKPROP_FILTER.build(grad, shape(filter), outer, **op._attrs),
        CONV_2D.build(grad, filter, **op._attrs),
    ]


@BACKPROP_FILTER.gradient
def _(op: Operation, grad: Tensor) -> list[Tensor | None]:
    images, _, outer = op.inputs
    return [
        BACKPROP_INPUT.build(shape(images), grad, outer, **op._attrs),
        None,
        CONV_2D.build(images, grad, **op._attrs),
    ]


def _zero_if_empty(definition: OpDef) -> None:
    @definition.rewrite
    def _(a: Value, b: Value, **attrs: Any) -> Value | None:
        return None if a.size and b.size else zeros(a, definition._outputs([a, b], attrs)[0].shape)


for _definition in (CONV_2D, BACKPROP_INPUT, BACKPROP_FILTER):
    _zero_if_empty(_definition)


# The decompositions take one matrix product for each tap of the filter.


def _grids(window: Window) -> Iterator[dict[str, tuple[int, ...]]]:
    """For each tap, the positions that it reads in the padded images."""
    rows, columns = window.rows, window.columns
    for y, x in np.ndindex(rows.taps, columns.taps):
        yield {"starts": (0, y * rows.dilation, x * columns.dilation, 0), "steps": (1, rows.stride, columns.stride, 1)}


def _interior(window: Window) -> dict[str, tuple[int, ...]]:
    return {"starts": (0, window.rows.before, window.columns.before, 0), "steps": (1, 1, 1, 1)}


def _pixels_by_tap(images: Value, window: Window) -> Iterator[Value]:
    padded = EMBED(images, shape=window.padded_shape, **_interior(window))
    for grid in _grids(window):
        yield _matrix(CROP(padded, shape=(*window.output_shape[:3], window.channels), **grid))


def _weights_by_tap(filter: Value, window: Window) -> list[Value]:
    return pieces(_matrix(filter), [window.channels] * (window.rows.taps * window.columns.taps), 0)


def _matrix(x: Value) -> Value:
    return RESHAPE(x, shape=(-1, x.shape[-1]))


@CONV_2D.decomposition
def _(images: Value, filter: Value, **attrs: Any) -> Value:
    window = Window.of(images.shape, filter.shape, **attrs)
    pairs = zip(_pixels_by_tap(images, window), _weights_by_tap(filter, window))
    products = (MAT_MUL(pixels, weights, transpose_a=False, transpose_b=False) for pixels, weights in pairs)
    return RESHAPE(functools.reduce(operator.add, products), shape=window.output_shape)


@BACKPROP_INPUT.decomposition
def _(filter: Value, grad: Value, input_sizes: tuple[int, ...], **attrs: Any) -> Value:
    window, shares = Window.of(input_sizes, filter.shape, **attrs), []
    for weights, grid in zip(_weights_by_tap(filter, window), _grids(window)):
        share = MAT_MUL(_matrix(grad), weights, transpose_a=False, transpose_b=True)
        shares.append(EMBED(RESHAPE(share, shape=(*grad.shape[:3], -1)), shape=window.padded_shape, **grid))
    return CROP(functools.reduce(operator.add, shares), shape=input_sizes, **_interior(window))


@BACKPROP_FILTER.decomposition
def _(images: Value, grad: Value, filter_sizes: tuple[int, ...], **attrs: Any) -> Value:
    by_tap = _pixels_by_tap(images, Window.of(images.shape, filter_sizes, **attrs))
    products = (MAT_MUL(pixels, _matrix(grad), transpose_a=True, transpose_b=False) for pixels in by_tap)
    return RESHAPE(CONCAT(*products, axis=0), shape=filter_sizes)
