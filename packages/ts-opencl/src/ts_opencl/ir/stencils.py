"""The term beneath pooling and depthwise convolution: a loop over a window's taps, in each channel alone."""

from collections.abc import Sequence
from typing import NamedTuple

from tensor_stream.backend import DType, Window

from .sizes import is_open
from .terms import Lookup, Term


class Fold(NamedTuple):
    """C statements that run before the taps and for each of them, and the expression for the result.

    `{x}` and `{y}` are the images at the tap's other end, `{weight}` is the filter's element, and `{tap}` its number.
    `{count}` is how many pixels the window holds. `{T}` is the type of `{x}`, `{S}` that of one of its lanes, and `{I}`
    that of a comparison.
    """

    start: str
    step: str
    result: str = "total"


class Stencil(Lookup):
    """A fold over the taps of each output pixel or, if `backward`, over the taps that read each input pixel.

    Both directions only gather, so neither needs atomics. Taps that fall in the padding are skipped.
    """

    def __init__(
        self,
        dtype: DType,
        fold: Fold,
        window: Window,
        images: Sequence[Term],
        filter: Term | None = None,
        backward: bool = False,
    ) -> None:
        self.fold, self.images, self.filter, self.backward = fold, images, filter, backward
        self.window, self.run = window, window.channels
        rows, columns = (sweep.size if backward else sweep.outputs for sweep in (window.rows, window.columns))
        size = window.batch * rows * columns * self.run
        super().__init__(dtype, size, [*images, *([filter] if filter else [])])
        self.cost = 12 + sum(map(is_open, [*vars(window.rows).values(), *vars(window.columns).values()]))
