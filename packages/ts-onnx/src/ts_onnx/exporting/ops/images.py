"""Convolution, pooling and resizing, for which ONNX has the channels first."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

import tensor_stream as tf

from ..building import Value, as_vector, cast, constant, node, shape_of, vector
from ..writers import writes

Ints = Sequence[int]


def channels_first(images: Value) -> Value:
    return images.transposed([0, 3, 1, 2])


def channels_last(images: Value) -> Value:
    return replace(images.transposed([0, 2, 3, 1]), convolved=True)


def _sizes(x: Value) -> Sequence[Any]:
    return x.shape or (None,) * 4


def _spans(taps: Sequence[Any], dilations: Ints) -> list[int]:
    if None in taps:
        raise NotImplementedError("the size of the filter must be known")
    return [(count - 1) * dilation + 1 for count, dilation in zip(taps, dilations[1:3])]


def _margins(pixels: Sequence[Any], spans: Ints, strides: Ints, padding: str, explicit: Ints) -> list[int] | None:
    """ONNX's `pads`, or None if they depend on sizes that are open."""
    if padding != "SAME":
        return [*explicit[2:6:2], *explicit[3:6:2]] if explicit else [0] * 4
    totals = []
    for size, span, stride in zip(pixels, spans, strides[1:3]):
        if size is None and min(span, stride) > 1:
            return None
        totals.append(max(span - 1 - ((size or 1) - 1) % stride, 0))
    return [total // 2 for total in totals] + [total - total // 2 for total in totals]


def _swept(
    op_type: str,
    x: Value,
    *weights: Value,
    taps: Sequence[Any],
    strides: Ints,
    padding: str,
    dilations: Ints = (1, 1, 1, 1),
    explicit_paddings: Ints = (),
    group: int | None = None,
) -> Value:
    images, spans, steps = channels_first(x), _spans(taps, dilations), strides[1:3]
    pads = _margins(_sizes(x)[1:3], spans, strides, padding, explicit_paddings)
    if pads is None and any(span < step for span, step in zip(spans, steps)):
        # Runtimes would take the pixels after the last window for negative padding.
        last = node("Sub", shape_of(images, 2), 1)
        images = node("Slice", images, [0, 0], node("Add", node("Sub", last, node("Mod", last, steps)), spans), [2, 3])
    how: dict[str, Any] = {"kernel_shape": taps, "strides": steps, "pads": pads, "group": group}
    how |= {"auto_pad": None if pads else "SAME_UPPER", "dilations": dilations[1:3] if max(dilations) > 1 else None}
    return channels_last(node(op_type, images, *weights, **how))


@writes("Conv2D")
def conv(x: Value, filter: Value, **how: Any) -> Value:
    channels, inner = _sizes(x)[3], _sizes(filter)[2]
    group = channels // inner if channels and inner else 1
    return _swept("Conv", x, filter.transposed([3, 2, 0, 1]), taps=_sizes(filter)[:2], group=group, **how)


@writes("ExtractImagePatches")
def patches(x: Value, *, ksizes: Ints, rates: Ints, **how: Any) -> Value:
    """A convolution in which each filter picks out one element."""
    return cast(conv(cast(x, tf.float32), _picks(ksizes, _sizes(x)[3]), dilations=rates, **how), x.dtype)


@writes("ExtractImagePatchesGrad")
def patches_gradient(x: Value, shape: Value, *, ksizes: Ints, rates: Ints, op: tf.Operation, **how: Any) -> Value:
    """`conv3d_transpose` is built on it."""
    picks = _picks(ksizes, (depth := _sizes(x)[3]) and depth // (ksizes[1] * ksizes[2]))
    how = {"explicit_paddings": (), "op": op, **how}
    return cast(conv_transpose(shape, picks, cast(x, tf.float32), dilations=rates, **how), x.dtype)


def _picks(ksizes: Ints, channels: int | None) -> Value:
    if channels is None:
        raise NotImplementedError("the number of channels must be known")
    return constant(np.eye(ksizes[1] * ksizes[2] * channels, dtype=np.float32).reshape(*ksizes[1:3], channels, -1))


def _depthwise_filter(filter: Value) -> tuple[Value, int]:
    """As ONNX has it, and the number of groups."""
    *taps, channels, multiplier = _sizes(filter)
    if None in _sizes(filter):
        raise NotImplementedError("the shape of the filter must be known")
    weights, shape = filter.transposed([2, 3, 0, 1]), [channels * multiplier, 1, *taps]
    if weights.array is None:
        return node("Reshape", weights, shape), channels
    return constant(weights.array.reshape(shape), weights.source), channels


@writes("DepthwiseConv2dNative")
def depthwise_conv(x: Value, filter: Value, **how: Any) -> Value:
    weights, group = _depthwise_filter(filter)
    return _swept("Conv", x, weights, taps=_sizes(filter)[:2], group=group, **how)


@writes("Conv2DBackpropInput", "DepthwiseConv2dNativeBackpropInput")
def conv_transpose(
    shape: Value,
    filter: Value,
    x: Value,
    *,
    strides: Ints,
    padding: str,
    dilations: Ints,
    explicit_paddings: Ints,
    op: tf.Operation,
) -> Value:
    weights, group = _depthwise_filter(filter) if "Depthwise" in op.type else (filter.transposed([3, 2, 0, 1]), 1)
    if op.type.startswith("Conv") and (channels := op.outputs[0].shape.as_list()[3]) and (inner := _sizes(filter)[2]):
        group = channels // inner
    spans, sources, pixels = _spans(_sizes(filter)[:2], dilations), _sizes(x)[1:3], op.outputs[0].shape.as_list()[1:3]
    how: dict[str, Any] = {"strides": strides[1:3], "dilations": dilations[1:3], "group": group}
    pads = _margins(pixels, spans, strides, padding, explicit_paddings)
    if pads is not None and None not in (*sources, *pixels):
        axes = zip(sources, strides[1:3], spans, pads, pixels)
        excess = [(n - 1) * stride + span - before - size for n, stride, span, before, size in axes]
        how |= {"pads": pads[:2] + [max(n, 0) for n in excess], "output_padding": [max(-n, 0) for n in excess]}
        return channels_last(node("ConvTranspose", channels_first(x), weights, **how))
    # The whole result is cropped or padded to the sizes that the run asks for.
    whole = node("ConvTranspose", channels_first(x), weights, **how)
    surplus = node("Sub", shape_of(whole, 2), node("Slice", as_vector(shape), [1], [3]))
    before = vector(pads[:2]) if pads else node("Div", node("Max", surplus, 0), 2)
    amounts = node("Neg", vector([before, node("Sub", surplus, before)]))
    return channels_last(node("Pad", whole, amounts, None, [2, 3]))


@writes("MaxPool", "AvgPool")
def pool(x: Value, *, ksize: Ints, op: tf.Operation, **how: Any) -> Value:
    return _swept("MaxPool" if op.type == "MaxPool" else "AveragePool", x, taps=ksize[1:3], **how)


@writes("DepthToSpace", "SpaceToDepth")
def rearrange_blocks(x: Value, *, block_size: int, data_format: str, op: tf.Operation) -> Value:
    if data_format == "NCHW":
        return node(op.type, x, blocksize=block_size)
    return channels_last(node(op.type, channels_first(x), blocksize=block_size))


@writes("ResizeNearestNeighbor", "ResizeBilinear", "ResizeBicubic")
def resize(x: Value, size: Value, *, align_corners: bool, half_pixel_centers: bool, op: tf.Operation) -> Value:
    mode = {"ResizeNearestNeighbor": "nearest", "ResizeBilinear": "linear", "ResizeBicubic": "cubic"}[op.type]
    coordinates = "align_corners" if align_corners else "half_pixel" if half_pixel_centers else "asymmetric"
    how: dict[str, Any] = {"mode": mode, "coordinate_transformation_mode": coordinates}
    if mode == "nearest":
        how["nearest_mode"] = "floor" if coordinates == "asymmetric" else "round_prefer_ceil"
    elif mode == "cubic" and half_pixel_centers:
        how |= {"cubic_coeff_a": -0.5, "exclude_outside": 1}
    images = cast(channels_first(x), op.outputs[0].dtype)
    return channels_last(node("Resize", images, None, None, vector([shape_of(images, 0, 2), size]), **how))
