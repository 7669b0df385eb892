"""The terms that rearrange elements: strided views, padding, concatenation and gathering."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from tensor_stream.backend import dtypes

from .sizes import common_run, contiguous_strides, divides, is_open
from .terms import Extent, Lookup, Position, Term


class AxisRun(NamedTuple):
    size: int
    stride: int


def merged_runs(shape: Sequence[int], strides: Sequence[int]) -> list[AxisRun]:
    """A strided layout in as few dimensions as can describe it."""
    runs: list[AxisRun] = []
    for size, stride in zip(shape, strides):
        if runs and size != 1 and runs[-1].stride == size * stride:
            runs[-1] = AxisRun(runs[-1].size * size, stride)
        elif size != 1:
            runs.append(AxisRun(size, stride))
    return runs


class View(Lookup):
    """A transposition, broadcast or slice."""

    def __init__(self, source: Term, runs: Sequence[AxisRun], offset: int) -> None:
        super().__init__(source.dtype, math.prod(run.size for run in runs), [source])
        self.source, self.runs, self.offset = source, runs, offset
        self.run = runs[-1].size if runs else 1
        self.cost = 1 + sum(map(is_open, itertools.chain(*runs)))

    @property
    def sources(self) -> Sequence[Term]:
        return () if isinstance(self.source, Position) else self.operands

    def repeats_along(self, extent: Extent) -> bool:
        """Whether this spreads a reduction's result back over the shape that was reduced."""
        layout = merged_runs((extent.outer, extent.count, extent.inner), (extent.inner, 0, 1))
        return self.source.size == extent.kept_size and self.offset == 0 and self.runs == layout


class Spread(View):
    """A reduction's results, each repeated over the elements that it covers. `extent.outer` is 1."""

    def __init__(self, source: Term, extent: Extent) -> None:
        shape = (extent.chunks, extent.chunk or extent.count, extent.inner)
        super().__init__(source, merged_runs(shape, (extent.inner, 0, 1)), 0)
        self.size, self._extent = extent.full_size, extent  # the last chunk may be short

    def repeats_along(self, extent: Extent) -> bool:
        return extent == self._extent


def strided(term: Term, shape: tuple[int, ...]) -> tuple[Term, list[int], int]:
    """A term, as a source with a stride for each dimension of `shape` and an offset. Views are seen through."""
    if isinstance(term, View) and (strides := _split_runs(term.runs, shape)) is not None:
        return term.source, strides, term.offset
    return term, [0] * len(shape) if term.size == 1 else contiguous_strides(shape), 0


def _split_runs(runs: Sequence[AxisRun], shape: tuple[int, ...]) -> list[int] | None:
    """The strides of `shape`, unless one of its dimensions straddles two runs."""
    remaining, strides, covered = list(runs), [], 1
    for size in reversed(shape):
        if size == 1 or not remaining:
            strides.append(0)
            continue
        strides.append(remaining[-1].stride * covered if remaining[-1].stride else 0)
        covered *= size
        if not divides(covered, remaining[-1].size):
            return None
        if remaining[-1].size == covered:
            remaining, covered = remaining[:-1], 1
    return strides[::-1]


def view(source: Term, shape: Sequence[int], strides: Sequence[int], offset: int) -> Term:
    runs = merged_runs(shape, strides)
    return source if source.size == 1 or runs == [(source.size, 1)] else View(source, runs, offset)


class PaddedAxis(NamedTuple):
    """Along one dimension of `size`, `filled` elements stand at `start`, `start + step`, ..."""

    size: int
    filled: int
    start: int
    step: int


class Padding(Lookup):
    """The source's elements on a grid, among zeros."""

    def __init__(self, source: Term, axes: Sequence[PaddedAxis]) -> None:
        super().__init__(source.dtype, math.prod(axis.size for axis in axes), [source])
        self.source = source
        self.axes = [axes[0]]
        for axis in axes[1:]:
            outer, size = self.axes[-1], axis.size
            if axis == (size, size, 0, 1) and outer.step == 1:
                self.axes[-1] = PaddedAxis(outer.size * size, outer.filled * size, outer.start * size, 1)
            else:
                self.axes.append(axis)
        self.run = self.axes[-1].size if self.axes[-1].step == 1 else 1
        self.cost = 2 + sum(map(is_open, itertools.chain(*self.axes)))


class Concatenation(Lookup):
    """Each row is a row of every part, one after another."""

    def __init__(self, parts: Sequence[Term], widths: Sequence[int], size: int) -> None:
        super().__init__(parts[0].dtype if len({part.dtype for part in parts}) == 1 else dtypes.float32, size, parts)
        self.widths = widths
        self.run = common_run(widths)
        self.cost = sum(3 if is_open(width) else 1 for width in widths)


class Selection(Lookup):
    """From a source seen as [outer, count, inner], the slices along `count` that `indices` name."""

    def __init__(self, source: Term, indices: Term, outer: int, count: int, inner: int) -> None:
        super().__init__(source.dtype, outer * indices.size * inner, [source, indices])
        self.outer, self.count, self.run = outer, count, inner
        self.cost = 2 + sum(map(is_open, (count, inner, indices.size)))
