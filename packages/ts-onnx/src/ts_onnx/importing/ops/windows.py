"""The geometry of convolutions and pooling, on tensors whose channels are last."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import tensor_stream as tf
from tensor_stream import Tensor

from ..values import Size, larger
from .slicing import padded


@dataclass(frozen=True)
class Window:
    """For each spatial axis: the taps, the stride, the dilation, and the [before, after] margins."""

    taps: Sequence[int]
    strides: Sequence[int]
    dilations: Sequence[int]
    margins: Sequence[tuple[Size, Size]]

    @classmethod
    def of(
        cls,
        kernel_shape: Sequence[Any],
        strides: Sequence[int] = (),
        dilations: Sequence[int] = (),
        pads: Sequence[int] = (),
    ) -> Self:
        if None in kernel_shape:
            raise NotImplementedError("the size of the filter must be known before the model runs")
        count = len(kernel_shape)
        strides, dilations, pads = strides or [1] * count, dilations or [1] * count, pads or [0] * 2 * count
        if not count == len(strides) == len(dilations) == len(pads) / 2 or min(*kernel_shape, *strides, *dilations) < 1:
            raise ValueError(f"the strides {strides}, dilations {dilations} or pads {pads} do not suit {kernel_shape}")
        return cls(kernel_shape, strides, dilations, list(zip(pads[:count], pads[count:])))

    @property
    def spans(self) -> list[int]:
        return [(taps - 1) * dilation + 1 for taps, dilation in zip(self.taps, self.dilations)]

    def auto_padded(self, auto_pad: str, sizes: Sequence[Size]) -> Self:
        if not auto_pad.startswith("SAME"):
            return self.with_total_margins([0] * len(sizes), auto_pad) if auto_pad == "VALID" else self
        totals = [
            span - 1 if stride == 1 else larger((size - 1) // stride * stride + span - size, 0)
            for size, stride, span in zip(sizes, self.strides, self.spans, strict=True)
        ]
        return self.with_total_margins(totals, auto_pad)

    def with_total_margins(self, totals: Sequence[Size], auto_pad: str) -> Self:
        halves = [(total // 2, total - total // 2) for total in totals]
        return replace(self, margins=halves if auto_pad == "SAME_UPPER" else [pair[::-1] for pair in halves])

    @property
    def has_plain_margins(self) -> bool:
        """Whether core's ops take them as an attribute."""
        return not any(tf.is_tensor(margin) or margin < 0 for pair in self.margins for margin in pair)

    def pad(self, x: Tensor, fill: Any = 0) -> Tensor:
        return padded(x, [(0, 0), *self.margins, (0, 0)], fill)

    def without_margins(self) -> Self:
        return replace(self, margins=[(0, 0)] * len(self.taps))

    @property
    def padding(self) -> Any:
        """As core's functions take it."""
        return [[0, 0], *map(list, self.margins), [0, 0]] if any(map(any, self.margins)) else "VALID"

    def on_images(self, function: Callable[..., Tensor], x: Tensor) -> Tensor:
        """`function(x, window)`, with sequences seen as images of one row."""
        if len(self.taps) > 1:
            return function(x, self)
        window = Window([1, *self.taps], [1, *self.strides], [1, *self.dilations], [(0, 0), *self.margins])
        return tf.squeeze(function(tf.expand_dims(x, 1), window), [1])
