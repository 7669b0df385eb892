"""Padding before a convolution, and group normalisation as PyTorch exports it."""

from typing import Any

import numpy as np

from ..ops.convolution import conv
from ..ops.normalization import group_normalization
from ..values import Value
from .origins import made_by, sizes_in, sizes_of


def padded_convolution(x: Value, *weights: Any, auto_pad: str, pads: Any = None, **attributes: Any) -> Value | None:
    pad = made_by(x, "Pad")
    if not pad or pad.attributes["mode"] != "constant" or auto_pad.startswith("SAME"):
        return None
    amounts, fill, axes = [*pad.inputs, None, None, None][1:4]
    amounts = amounts.ints() if amounts else pad.attributes["pads"]  # attributes, before opset 11
    is_zero = fill.array is not None and not fill.array.any() if fill else not pad.attributes.get("value")
    if axes or amounts is None or not is_zero:
        return None
    margins = np.reshape(amounts, (2, -1))
    if margins[:, :2].any() or margins.min() < 0:
        return None
    totals = margins[:, 2:].ravel() + (pads if pads and auto_pad == "NOTSET" else 0)
    return conv(pad.inputs[0], *weights, auto_pad="NOTSET", pads=totals.tolist(), **attributes)


def group_norm(normalized: Value, /, shape: Value, **_: Any) -> Value | None:
    """An instance normalisation between two reshapes, which would each put the channels first."""
    if not (norm := made_by(normalized, "InstanceNormalization")):
        return None
    grouped, scale, bias = norm.inputs
    if not (reshape := made_by(grouped, "Reshape")) or scale.array is None or bias.array is None:
        return None
    x, groups = reshape.inputs[0], scale.array.size
    sizes, batches = sizes_of(x), [*sizes_of(x)[:1], *[0] * (not reshape.attributes.get("allowzero"))]
    if not x.convolved or len(sizes) < 3 or not isinstance(channels := sizes[1], int) or channels % groups:
        return None
    if sizes_in(shape) != sizes or sizes_in(reshape.inputs[1]) not in [[batch, groups, -1] for batch in batches]:
        return None
    by_channel = (Value(np.repeat(each.array, channels // groups)) for each in (scale, bias))
    return group_normalization(x, *by_channel, epsilon=norm.attributes["epsilon"], num_groups=groups, stash_type=1)
