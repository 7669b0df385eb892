"""Pooling of sequences and of volumes, in terms of that of images."""

from collections.abc import Callable
from typing import Any

from ...graph.scopes import name_scope
from ...graph.tensor import Tensor
from ..basic.control import identity
from ..basic.shape_rules import either
from ..basic.shapes import reshape, shape
from ..basic.sources import convert_to_tensor
from .conv3d import Volumes, as_slices, as_stacks, from_slices, from_stacks
from .data_formats import Sequences, channels_last, in_layout, per_axis
from .patches import extract_image_patches
from .pooling import avg_pool, max_pool


def _pool1d(
    function: Callable[..., Tensor], input: Any, ksize: Any, strides: Any, padding: Any, data_format: str | None
) -> Tensor:
    layout = Sequences(data_format)
    window = layout.steps("ksize", ksize), layout.steps("strides", strides), layout.padding(padding)
    return layout.from_images(function(layout.as_images(input), *window, layout.data_format))


def max_pool1d(
    input: Any, ksize: Any, strides: Any, padding: Any, data_format: str = "NWC", name: str | None = None
) -> Tensor:
    """`max_pool` for sequences [batch, width, channels]."""
    with name_scope(name, "MaxPool1d", [input]):
        return _pool1d(max_pool, input, ksize, strides, padding, data_format)


def avg_pool1d(
    input: Any, ksize: Any, strides: Any, padding: Any, data_format: str = "NWC", name: str | None = None
) -> Tensor:
    """`avg_pool` for sequences [batch, width, channels]."""
    with name_scope(name, "AvgPool1D", [input]):
        return _pool1d(avg_pool, input, ksize, strides, padding, data_format)


def _pool3d(
    function: Callable[..., Tensor], input: Any, ksize: Any, strides: Any, padding: Any, data_format: str | None
) -> Tensor:
    """Each slice is pooled, and then the results along the depth."""
    layout = Volumes(data_format)
    x, ksize, strides = layout.channels_last(input), layout.steps("ksize", ksize), layout.steps("strides", strides)
    x = from_slices(function(as_slices(x), ksize[1:], strides[1:], padding), x)
    return layout.in_layout(from_stacks(function(as_stacks(x), (ksize[0], 1), (strides[0], 1), padding), x))


def max_pool3d(
    input: Any, ksize: Any, strides: Any, padding: str, data_format: str = "NDHWC", name: str | None = None
) -> Tensor:
    """`max_pool` for volumes [batch, depth, rows, columns, channels]."""
    with name_scope(name, "MaxPool3D", [input]) as scope:
        return identity(_pool3d(max_pool, input, ksize, strides, padding, data_format), scope)


def avg_pool3d(
    input: Any, ksize: Any, strides: Any, padding: str, data_format: str = "NDHWC", name: str | None = None
) -> Tensor:
    """`avg_pool` for volumes [batch, depth, rows, columns, channels]."""
    with name_scope(name, "AvgPool3D", [input]) as scope:
        return identity(_pool3d(avg_pool, input, ksize, strides, padding, data_format), scope)


def pool(
    input: Any,
    window_shape: Any,
    pooling_type: str,
    padding: str,
    dilation_rate: Any = None,
    strides: Any = None,
    name: str | None = None,
    data_format: str | None = None,
    dilations: Any = None,
) -> Tensor:
    """Pool by "MAX" or "AVG" over as many spatial axes as `window_shape` has. A dilated window must be "VALID"."""
    if pooling_type not in ("MAX", "AVG"):
        raise ValueError(f"pooling_type must be 'MAX' or 'AVG', not {pooling_type!r}")
    function, axes = max_pool if pooling_type == "MAX" else avg_pool, len(window_shape)
    rates = per_axis("dilations", either(dilation_rate=dilation_rate, dilations=dilations), axes)
    if axes not in (1, 2, 3) or (axes == 3 and max(rates) > 1):
        raise ValueError(f"pooling is over 1 to 3 spatial axes, and 1 or 2 if dilated; the window is {window_shape}")
    if max(rates) > 1:
        function = _dilated(function, (1, *rates)[-2:])
    with name_scope(name, f"{pooling_type.lower()}_pool", [input]) as scope:
        if axes != 2:
            pooled = (_pool1d if axes == 1 else _pool3d)(function, input, window_shape, strides, padding, data_format)
            return identity(pooled, scope)
        return function(input, window_shape, strides, padding, data_format or "NHWC", scope)


def _dilated(function: Callable[..., Tensor], rates: tuple[int, ...]) -> Callable[..., Tensor]:
    """Each patch is pooled as an image of its own."""

    def pooled(input: Any, ksize: Any, strides: Any, padding: Any, data_format: str, name: str | None = None) -> Tensor:
        if padding != "VALID":
            raise ValueError(f"a dilated window needs the padding 'VALID', not {padding!r}")
        images = channels_last(convert_to_tensor(input), data_format)
        patches = extract_image_patches(images, ksize, strides, rates, padding)
        sizes, channels = shape(patches), shape(images)[3]
        each = function(reshape(patches, [sizes[0] * sizes[1] * sizes[2], *ksize, channels]), ksize, 1, padding)
        return in_layout(reshape(each, [sizes[0], sizes[1], sizes[2], channels]), data_format, name)

    return pooled
