"""The geometry of a filter that slides over images."""

from dataclasses import dataclass
from typing import Any, Self

from ...graph.shapes import Dims

Ints = tuple[int, ...]


@dataclass(frozen=True)
class Sweep:
    """How a filter moves along one axis. Tap `t` of output `o` reads at `o * stride + t * dilation - before`."""

    size: int
    taps: int
    stride: int
    dilation: int
    before: int
    outputs: int

    @classmethod
    def of(cls, size: int, taps: int, stride: int, dilation: int, padding: str | Ints) -> Self:
        span = (taps - 1) * dilation + 1
        if padding == "SAME":
            outputs = (size + stride - 1) // stride
            return cls(size, taps, stride, dilation, max((outputs - 1) * stride + span - size, 0) // 2, outputs)
        before, after = (0, 0) if isinstance(padding, str) else padding
        if before + size + after < span:
            raise ValueError(f"a filter that spans {span} does not fit an input of size {before + size + after}")
        return cls(size, taps, stride, dilation, before, (before + size + after - span) // stride + 1)

    @property
    def padded(self) -> int:
        """The size of the input with all the zeros that the filter reads on either side."""
        return max((self.outputs - 1) * self.stride + (self.taps - 1) * self.dilation + 1, self.before + self.size)


def _sweep(
    axis: int,
    size: int,
    taps: int,
    strides: Ints,
    padding: str,
    dilations: Ints = (1, 1, 1, 1),
    explicit_paddings: Ints = (),
    **_: Any,
) -> Sweep:
    margins = explicit_paddings[2 * axis : 2 * axis + 2] if padding == "EXPLICIT" else padding
    return Sweep.of(size, taps, strides[axis], dilations[axis], margins)


def output_pixels(images: Dims, taps: Dims, **attrs: Any) -> Dims:
    """The rows and columns of the result, as far as those of the images and of the filter are known."""

    def along(axis: int) -> int | None:
        size, count = images[axis], taps[axis - 1] or (1 if attrs["padding"] == "SAME" else None)
        return None if size is None or count is None else _sweep(axis, size, count, **attrs).outputs

    return along(1), along(2)


@dataclass(frozen=True)
class Window:
    """A convolution of images [batch, rows, columns, channels] with a filter [rows, columns, channels, filters]."""

    batch: int
    rows: Sweep
    columns: Sweep
    channels: int
    filters: int

    @classmethod
    def of(cls, images: Ints, filter: Ints, **attrs: Any) -> Self:
        """From the two shapes, and the attributes of Conv2D or of either of its gradients."""
        rows, columns = (_sweep(axis, images[axis], filter[axis - 1], **attrs) for axis in (1, 2))
        return cls(images[0], rows, columns, filter[2], filter[3])

    @classmethod
    def pooling(cls, images: Ints, ksize: Ints, **attrs: Any) -> Self:
        """From the images' shape, and the attributes of a pooling op or of its gradient."""
        return cls.of(images, (ksize[1], ksize[2], images[3], images[3]), **attrs)

    @property
    def input_shape(self) -> tuple[int, int, int, int]:
        return self.batch, self.rows.size, self.columns.size, self.channels

    @property
    def output_shape(self) -> tuple[int, int, int, int]:
        return self.batch, self.rows.outputs, self.columns.outputs, self.filters

    @property
    def padded_shape(self) -> tuple[int, int, int, int]:
        return self.batch, self.rows.padded, self.columns.padded, self.channels
