"""Volumes [batch, depth, rows, columns, channels], and their convolution in terms of that of images.

A volume is seen as images in two ways: as its slices, or as one stack [batch, depth, rows * columns, channels].
"""

from typing import Any

from ...graph import dtypes
from ...graph.scopes import name_scope
from ...graph.tensor import Tensor
from ..array.concatenation import stack
from ..basic.arithmetic import maximum
from ..basic.casts import cast
from ..basic.shape_rules import either
from ..basic.shapes import reshape, shape, transpose
from ..basic.sources import as_indices, as_operands, convert_to_tensor
from ..basic.static_values import get_static_value
from .conv2d import BACKPROP_INPUT, conv2d
from .data_formats import convolution_attributes, per_axis
from .patches import PATCHES, PATCHES_GRAD, patch_attributes


class Volumes:
    """The layout of a caller's volumes."""

    def __init__(self, data_format: str | None) -> None:
        if data_format not in (None, "NDHWC", "NCDHW"):
            raise ValueError(f"data_format must be 'NDHWC' or 'NCDHW', not {data_format!r}")
        self._channels_first = data_format == "NCDHW"
        self.order = (0, 2, 3, 4, 1) if self._channels_first else (0, 1, 2, 3, 4)

    def channels_last(self, volumes: Any) -> Tensor:
        x = convert_to_tensor(volumes)
        if x.shape.ndims not in (None, 5):
            raise ValueError(f"volumes must have rank 5, but '{x.name}' has shape {x.shape}")
        return transpose(x, self.order)

    def in_layout(self, volumes: Tensor, name: str | None = None) -> Tensor:
        return transpose(volumes, [self.order.index(axis) for axis in range(5)], name)

    def steps(self, what: str, value: Any) -> tuple[int, ...]:
        return per_axis(what, value, 3, self._channels_first)


def _sizes(x: Tensor, rank: int) -> list[Tensor]:
    sizes = shape(x)
    return [sizes[axis] for axis in range(rank)]


def as_slices(volumes: Tensor) -> Tensor:
    batch, depth, *rest = _sizes(volumes, 5)
    return reshape(volumes, [batch * depth, *rest])


def from_slices(images: Tensor, like: Tensor) -> Tensor:
    return reshape(images, _sizes(like, 2) + _sizes(images, 4)[1:])


def as_stacks(volumes: Tensor) -> Tensor:
    batch, depth, rows, columns, channels = _sizes(volumes, 5)
    return reshape(volumes, [batch, depth, rows * columns, channels])


def from_stacks(images: Tensor, like: Tensor) -> Tensor:
    batch, depth, _, channels = _sizes(images, 4)
    return reshape(images, [batch, depth, *_sizes(like, 4)[2:], channels])


def _flat_filter(filter: Tensor) -> tuple[Tensor, int]:
    """The filter with its taps along the depth as more channels, and how many those are."""
    if filter.shape.ndims != 5 or filter.shape[0].value is None:
        raise ValueError(f"the filter must have rank 5 and a known depth, but has shape {filter.shape}")
    depth, rows, columns, channels, filters = _sizes(filter, 5)
    return reshape(transpose(filter, [1, 2, 0, 3, 4]), [rows, columns, depth * channels, filters]), int(filter.shape[0])


def _swapped(volumes: Tensor, first: Any, second: Any) -> Tensor:
    """Channels that are [first, second, the rest], as [second, first, the rest]."""
    *outer, channels = _sizes(volumes, 5)
    apart = reshape(volumes, [*outer, first, second, channels // (first * second)])
    return reshape(transpose(apart, [0, 1, 2, 3, 5, 4, 6]), [*outer, channels])


def _groups(channels: Tensor, filter: Tensor) -> Tensor | None:
    """How many groups there are, unless it is known to be one. A group's taps along the depth must lie together."""
    groups = maximum(channels // maximum(cast(shape(filter)[3], channels.dtype), 1), 1)
    return None if get_static_value(groups) == 1 else cast(groups, dtypes.int32)


def conv3d(
    input: Any,
    filter: Any = None,
    strides: Any = None,
    padding: Any = None,
    data_format: str | None = "NDHWC",
    dilations: Any = 1,
    name: str | None = None,
    filters: Any = None,
) -> Tensor:
    """Slide a filter [depth, rows, columns, channels, filters] through volumes. `padding` is "SAME" or "VALID"."""
    layout, (x, weights) = Volumes(data_format), as_operands(input, either(filter=filter, filters=filters))
    strides, dilations = layout.steps("strides", strides), layout.steps("dilations", dilations)
    with name_scope(name, "Conv3D", [x]) as scope:
        x = layout.channels_last(x)
        groups, (weights, depth) = _groups(shape(x)[4], weights), _flat_filter(weights)
        attrs = patch_attributes((depth, 1), (strides[0], 1), (dilations[0], 1), padding)
        layered = from_stacks(PATCHES.build(as_stacks(x), **attrs), x)
        layered = layered if groups is None else _swapped(layered, depth, groups)
        images = conv2d(as_slices(layered), weights, strides[1:], padding, dilations=dilations[1:])
        return layout.in_layout(from_slices(images, layered), scope)


def conv3d_transpose(
    value: Any = None,
    filter: Any = None,
    output_shape: Any = None,
    strides: Any = None,
    padding: str = "SAME",
    data_format: str = "NDHWC",
    name: str | None = None,
    input: Any = None,
    filters: Any = None,
    dilations: Any = None,
) -> Tensor:
    """The transpose of `conv3d`. The filter is [depth, rows, columns, output channels, input channels]."""
    layout = Volumes(data_format)
    x, weights = as_operands(either(value=value, input=input), either(filter=filter, filters=filters))
    strides, dilations = layout.steps("strides", strides), layout.steps("dilations", dilations)
    with name_scope(name, "conv3d_transpose", [x]) as scope:
        x, (flat, taps), given = layout.channels_last(x), _flat_filter(weights), as_indices(output_shape)
        batch, depth, rows, columns, channels = sizes = [given[axis] for axis in layout.order]
        slices, groups = as_slices(x), _groups(channels, weights)
        wanted = [cast(shape(slices)[0], given.dtype), rows, columns, taps * channels]
        attrs = convolution_attributes(strides[1:], padding, dilations[1:], "NHWC")
        layered = from_slices(BACKPROP_INPUT.build(stack(wanted), flat, slices, **attrs), x)
        layered = layered if groups is None else _swapped(layered, groups, taps)
        attrs = patch_attributes((taps, 1), (strides[0], 1), (dilations[0], 1), padding)
        stacks = stack([batch, depth, rows * columns, channels])
        return layout.in_layout(reshape(PATCHES_GRAD.build(as_stacks(layered), stacks, **attrs), sizes), scope)
