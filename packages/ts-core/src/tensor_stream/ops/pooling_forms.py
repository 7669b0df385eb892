"""Pooling of sequences, and of inputs of either rank, in terms of that of images."""

from collections.abc import Callable
from typing import Any

from ..graph.scopes import name_scope
from ..graph.tensor import Tensor
from .image_layouts import Sequences, channels_last, in_layout, per_axis
from .patches import extract_image_patches
from .pooling import avg_pool, max_pool
from .rules import either
from .shapes import reshape, shape
from .sources import convert_to_tensor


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
    if axes not in (1, 2):
        raise ValueError(f"pooling is over one or two spatial axes, but the window is {window_shape}")
    rates = per_axis("dilations", either(dilation_rate=dilation_rate, dilations=dilations), axes)
    if max(rates) > 1:
        function = _dilated(function, (1, *rates)[-2:])
    with name_scope(name, f"{pooling_type.lower()}_pool", [input]) as scope:
        if axes == 1:
            return _pool1d(function, input, window_shape, strides, padding, data_format)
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
