"""The geometry of a filter that slides over images."""

from dataclasses import dataclass
from typing import Any, Self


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
    def of(cls, size: int, taps: int, stride: int, dilation: int, padding: str | tuple[int, ...]) -> Self:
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


def padding_along(axis: int, padding: str, explicit_paddings: tuple[int, ...]) -> str | tuple[int, ...]:
    return explicit_paddings[2 * axis : 2 * axis + 2] if padding == "EXPLICIT" else padding


@dataclass(frozen=True)
class Window:
    """A convolution of images [batch, rows, columns, channels] with a filter [rows, columns, channels, filters]."""

    batch: int
    rows: Sweep
    columns: Sweep
    channels: int
    filters: int

    @classmethod
    def of(cls, images: tuple[int, ...], filter: tuple[int, ...], **attrs: Any) -> Self:
        """From the two shapes, and the attributes of Conv2D or of either of its gradients."""
        rows, columns = (
            Sweep.of(
                images[axis],
                filter[axis - 1],
                attrs["strides"][axis],
                attrs["dilations"][axis],
                padding_along(axis, attrs["padding"], attrs["explicit_paddings"]),
            )
            for axis in (1, 2)
        )
        return cls(images[0], rows, columns, filter[2], filter[3])

    @property
    def output_shape(self) -> tuple[int, int, int, int]:
        return self.batch, self.rows.outputs, self.columns.outputs, self.filters

    @property
    def padded_shape(self) -> tuple[int, int, int, int]:
        return self.batch, self.rows.padded, self.columns.padded, self.channels
