"""The terms that rearrange elements: strided views, padding, concatenation and gathering."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from .sizes import common_run, contiguous_strides, is_open
from .terms import Extent, Lookup, Position, Term

if TYPE_CHECKING:
    from ..codegen.scope import Scope


class Run(NamedTuple):
    size: int
    stride: int


def merged_runs(shape: Sequence[int], strides: Sequence[int]) -> list[Run]:
    """A strided layout in as few dimensions as can describe it."""
    runs: list[Run] = []
    for size, stride in zip(shape, strides):
        if runs and size != 1 and runs[-1].stride == size * stride:
            runs[-1] = Run(runs[-1].size * size, stride)
        elif size != 1:
            runs.append(Run(size, stride))
    return runs


def _coordinates(scope: Scope, position: str, sizes: Sequence[int]) -> list[str]:
    """C for the index along each dimension of a flat position."""
    indices = []
    for axis, below in enumerate(contiguous_strides(tuple(sizes))):
        index = f"({position})" if below == 1 else f"({position}) / {scope.size(below)}"
        indices.append(f"{index} % {scope.size(sizes[axis])}" if axis else index)
    return indices


class View(Lookup):
    """A transposition, broadcast or slice."""

    def __init__(self, source: Term, runs: Sequence[Run], offset: int) -> None:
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

    def address(self, scope: Scope, position: str) -> str:
        indices = _coordinates(scope, position, [run.size for run in self.runs])
        terms = [f"{index} * {scope.size(run.stride)}" for index, run in zip(indices, self.runs) if run.stride]
        return " + ".join([scope.size(self.offset), *terms])

    def element(self, scope: Scope, position: str) -> str:
        return scope.element(self.source, self.address(scope, position))

    def vector(self, scope: Scope) -> str:
        step = self.runs[-1].stride
        start = f"{self.address(scope, scope.row_start)} + {scope.column} * {scope.size(step)}"
        return scope.load(self.source, start, step)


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


def _split_runs(runs: Sequence[Run], shape: tuple[int, ...]) -> list[int] | None:
    """The strides of `shape`, unless one of its dimensions straddles two runs."""
    remaining, strides, covered = list(runs), [], 1
    for size in reversed(shape):
        if size == 1 or not remaining:
            strides.append(0)
            continue
        strides.append(remaining[-1].stride * covered if remaining[-1].stride else 0)
        covered *= size
        if remaining[-1].size % covered:
            return None
        if remaining[-1].size == covered:
            remaining, covered = remaining[:-1], 1
    return strides[::-1]


def view(source: Term, shape: Sequence[int], strides: Sequence[int], offset: int) -> Term:
    runs = merged_runs(shape, strides)
    return source if source.size == 1 or runs == [(source.size, 1)] else View(source, runs, offset)


class Placement(NamedTuple):
    """Along one dimension of `size`, `filled` elements stand at `start`, `start + step`, ..."""

    size: int
    filled: int
    start: int
    step: int


class Embedding(Lookup):
    """The source's elements on a grid, among zeros."""

    def __init__(self, source: Term, placements: Sequence[Placement]) -> None:
        super().__init__(source.dtype, math.prod(placement.size for placement in placements), [source])
        self.source = source
        self.axes = [placements[0]]
        for axis in placements[1:]:
            outer, size = self.axes[-1], axis.size
            if axis == (size, size, 0, 1) and outer.step == 1:
                self.axes[-1] = Placement(outer.size * size, outer.filled * size, outer.start * size, 1)
            else:
                self.axes.append(axis)
        self.run = self.axes[-1].size if self.axes[-1].step == 1 else 1
        self.cost = 2 + sum(map(is_open, itertools.chain(*self.axes)))

    def _indices(self, scope: Scope, position: str) -> tuple[list[str], list[str]]:
        """For each dimension, C for the index in the source, and for whether there is one."""
        indices, tests = [], []
        for axis, coordinate in zip(self.axes, _coordinates(scope, position, [axis.size for axis in self.axes])):
            distance, step = scope.let("int", f"{coordinate} - {scope.size(axis.start)}"), scope.size(axis.step)
            indices.append(distance if axis.step == 1 else f"({distance} / {step})")
            on_grid = "" if axis.step == 1 else f"{distance} % {step} == 0 && "
            tests.append(f"{on_grid}(uint){indices[-1]} < {scope.size(axis.filled)}")
        return indices, tests

    def address(self, scope: Scope, indices: list[str]) -> str:
        strides = contiguous_strides(tuple(axis.filled for axis in self.axes))
        return " + ".join(f"{index} * {scope.size(stride)}" for index, stride in zip(indices, strides))

    def element(self, scope: Scope, position: str) -> str:
        indices, tests = self._indices(scope, position)
        return f"{' && '.join(tests)} ? {scope.element(self.source, self.address(scope, indices))} : 0"

    def vector(self, scope: Scope) -> str:
        indices, tests = self._indices(scope, scope.row_start)
        first = scope.let("int", f"{indices[-1]} + {scope.column}")
        start = scope.let("int", self.address(scope, [*indices[:-1], first]))
        row_exists = scope.let("int", " && ".join(["1", *tests[:-1]]))
        inside = [f"(uint)({first} + {lane}) < {scope.size(self.axes[-1].filled)}" for lane in range(scope.lanes)]
        edge = [f"{test} ? {scope.element(self.source, f'{start} + {lane}')} : 0" for lane, test in enumerate(inside)]
        whole, part = scope.load(self.source, start), scope.gather(self.dtype, edge)
        return f"!{row_exists} ? ({scope.type(self.dtype)})0 : {inside[0]} && {inside[-1]} ? {whole} : {part}"


class Concatenation(Lookup):
    """Each row is a row of every part, one after another."""

    def __init__(self, parts: Sequence[Term], widths: Sequence[int], size: int) -> None:
        super().__init__(parts[0].dtype, size, parts)
        self.widths = widths
        self.run = common_run(widths)
        self.cost = sum(3 if is_open(width) else 1 for width in widths)

    def _choose(self, scope: Scope, position: str, is_vector: bool) -> str:
        ends = list(itertools.accumulate(self.widths))
        row = scope.let("int", f"({position}) / {scope.size(ends[-1])}")
        column = scope.let("int", f"({position}) % {scope.size(ends[-1])}" + f" + {scope.column}" * is_vector)
        choices = []
        for part, width, start, end in zip(self.operands, self.widths, [0, *ends], ends):
            address = f"{row} * {scope.size(width)} + {column} - {scope.size(start)}"
            test = f"{column} < {scope.size(end)} ? " if end != ends[-1] else ""
            choices.append(test + (scope.load(part, address) if is_vector else scope.element(part, address)))
        return " : ".join(choices)

    def element(self, scope: Scope, position: str) -> str:
        return self._choose(scope, position, is_vector=False)

    def vector(self, scope: Scope) -> str:
        return self._choose(scope, scope.row_start, is_vector=True)


class Selection(Lookup):
    """From a source seen as [outer, count, inner], the slices along `count` that `indices` name."""

    def __init__(self, source: Term, indices: Term, outer: int, count: int, inner: int) -> None:
        super().__init__(source.dtype, outer * indices.size * inner, [source, indices])
        self.outer, self.count, self.run = outer, count, inner
        self.cost = 2 + sum(map(is_open, (count, inner, indices.size)))

    def address(self, scope: Scope, position: str) -> str:
        indices = self.operands[1]
        outer, at, inner = _coordinates(scope, position, (self.outer, indices.size, self.run))
        return f"({outer} * {scope.size(self.count)} + {scope.element(indices, at)}) * {scope.size(self.run)} + {inner}"

    def element(self, scope: Scope, position: str) -> str:
        return scope.element(self.operands[0], self.address(scope, position))

    def vector(self, scope: Scope) -> str:
        return scope.load(self.operands[0], f"{self.address(scope, scope.row_start)} + {scope.column}")
