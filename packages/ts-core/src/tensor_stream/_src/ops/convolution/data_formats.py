"""The arguments that describe a sliding window. Ops take channels last, and other layouts are transposed."""

import operator
from typing import Any

import numpy as np

from ...graph.tensor import Tensor
from ...ir.op_def import OpDef
from ..array.concatenation import stack
from ..basic.shapes import expand_dims, squeeze, transpose

_CHANNELS_LAST = (0, 2, 3, 1)
_CHANNELS_FIRST = (0, 3, 1, 2)


def _order(data_format: str | None) -> list[int]:
    if data_format not in (None, "NHWC", "NCHW"):
        raise ValueError(f"data_format must be 'NHWC' or 'NCHW', not {data_format!r}")
    return list(_CHANNELS_LAST if data_format == "NCHW" else range(4))


def channels_last(images: Tensor, data_format: str | None) -> Tensor:
    return transpose(images, _CHANNELS_LAST) if _order(data_format)[3] == 1 else images


def sizes_channels_last(sizes: Tensor, data_format: str | None) -> Tensor:
    return stack([sizes[axis] for axis in _CHANNELS_LAST]) if data_format == "NCHW" else sizes


def in_layout(images: Tensor, data_format: str | None, name: str | None = None) -> Tensor:
    """The inverse of `channels_last`."""
    return transpose(images, _CHANNELS_FIRST, name) if data_format == "NCHW" else images


def built_in(data_format: str | None, definition: OpDef, *inputs: Tensor, name: str | None, **attrs: Any) -> Tensor:
    """An op's result, in the caller's layout."""
    return in_layout(
        definition.build(*inputs, name=None if data_format == "NCHW" else name, **attrs), data_format, name
    )


def per_axis(what: str, value: Any, axes: int, channels_first: bool = False) -> tuple[int, ...]:
    """A number for each spatial axis, from one for all, one for each, or one for the batch and the channels too."""
    given = list(map(operator.index, np.ravel(np.array(1 if value is None else value, object))))
    if len(given) == axes + 2 and given[0] == given[1 if channels_first else -1] == 1:
        given = given[2:] if channels_first else given[1:-1]
    if len(given) not in (1, axes) or min(given) < 1:
        raise ValueError(f"{what} must be positive, for the {axes} spatial axes alone, but are {value}")
    return tuple(given * (axes // len(given)))


def per_dimension(what: str, value: Any, data_format: str | None) -> tuple[int, ...]:
    return 1, *per_axis(what, value, 2, data_format == "NCHW"), 1


def plain_padding(padding: Any) -> str:
    if not isinstance(padding, str) or padding not in ("SAME", "VALID"):
        raise ValueError(f"padding must be 'SAME' or 'VALID', not {padding!r}")
    return padding


def padding_attributes(padding: Any, data_format: str | None) -> dict[str, Any]:
    order = _order(data_format)
    if isinstance(padding, str) and padding in ("SAME", "VALID"):
        return {"padding": padding, "explicit_paddings": ()}
    if np.shape(padding) != (4, 2):
        raise ValueError(f"padding must be 'SAME', 'VALID' or four [before, after] pairs, not {padding!r}")
    explicit = tuple(np.array(padding)[order].ravel().tolist())
    if any(explicit[:2] + explicit[6:]) or min(explicit) < 0:
        raise ValueError(f"padding must not be negative, and applies to rows and columns alone: {explicit}")
    return {"padding": "EXPLICIT", "explicit_paddings": explicit}


def convolution_attributes(strides: Any, padding: Any, dilations: Any, data_format: str | None) -> dict[str, Any]:
    return {
        **padding_attributes(padding, data_format),
        "strides": per_dimension("strides", strides, data_format),
        "dilations": per_dimension("dilations", dilations, data_format),
    }


class Sequences:
    """Sequences [batch, width, channels], or with the channels first, seen as images of one row."""

    def __init__(self, data_format: str | None) -> None:
        if data_format not in (None, "NWC", "NCW", "NHWC", "NCHW"):
            raise ValueError(f"data_format must be 'NWC' or 'NCW', not {data_format!r}")
        self._channels_first = data_format in ("NCW", "NCHW")
        self.data_format, self.row_axis = ("NCHW", 2) if self._channels_first else ("NHWC", 1)

    def as_images(self, sequences: Any) -> Tensor:
        return expand_dims(sequences, self.row_axis)

    def from_images(self, images: Tensor) -> Tensor:
        return squeeze(images, [self.row_axis])

    def steps(self, what: str, value: Any) -> tuple[int, ...]:
        return 1, *per_axis(what, value, 1, self._channels_first)

    def padding(self, padding: Any) -> Any:
        return np.insert(padding, self.row_axis, 0, 0) if np.shape(padding) == (3, 2) else padding
