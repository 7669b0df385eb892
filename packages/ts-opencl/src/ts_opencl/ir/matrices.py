"""Stacks of matrices as they lie in memory, so that products read transposed and sliced operands without a copy."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from .sizes import contiguous_strides, divides, lanes_within
from .terms import Term
from .views import AxisRun, View, merged_runs, strided, view


class Matrices(NamedTuple):
    """`batch` may have several runs, as attention's batch and heads do."""

    source: Term
    offset: int
    batch: Sequence[AxisRun]
    rows: AxisRun
    columns: AxisRun

    @classmethod
    def of(cls, term: Term, shape: tuple[int, ...]) -> Matrices:
        batch, area = [math.prod(shape[:-2])], shape[-2] * shape[-1]
        if isinstance(term, View):
            batch = _leading_sizes(term.runs, area) or batch
        source, strides, offset = strided(term, (*batch, *shape[-2:]))
        return cls(source, offset, merged_runs(batch, strides), *map(AxisRun, shape[-2:], strides[-2:]))

    @classmethod
    def packed(cls, source: Term, shape: tuple[int, ...]) -> Matrices:
        """A term that is to be stored, even if it is a view."""
        batch, rows, columns = map(AxisRun, shape, contiguous_strides(shape))
        return cls(source, 0, [batch] * (batch.size != 1), rows, columns)

    @property
    def transposed(self) -> Matrices:
        return self._replace(rows=self.columns, columns=self.rows)

    @property
    def term(self) -> Term:
        """Their elements in order."""
        shape, strides = zip(*self.batch, self.rows, self.columns)
        return view(self.source, shape, strides, self.offset)

    @property
    def heads(self) -> int:
        """How many neighbouring matrices have their rows interleaved."""
        is_interleaved = self.batch and self.columns.stride == 1 and 0 < self.batch[-1].stride < self.rows.stride
        return self.batch[-1].size if is_interleaved else 1

    @property
    def piece(self) -> int:
        """How many neighbours of a row make an aligned vector. In a scan, the source may be one row of a stack."""
        if self.columns.stride != 1:
            return 1
        strides = (run.stride for run in (*self.batch, self.rows))
        return lanes_within(8, self.source.size, self.offset, self.columns.size, *strides)

    def start(self, name: str, batch: str) -> tuple[str, dict[str, int]]:
        """An expression for where a matrix starts, with `{fields}` that begin with `name`, and their sizes."""
        parts, sizes = [f"{{{name}_offset}}"], {f"{name}_offset": self.offset}
        for at, (run, below) in enumerate(zip(self.batch, contiguous_strides(tuple(run.size for run in self.batch)))):
            index = f"{batch} / {{{name}_below{at}}}" + f" % {{{name}_count{at}}}" * (at > 0)
            parts.append(f"{index} * {{{name}_stride{at}}}")
            sizes |= {f"{name}_below{at}": below, f"{name}_count{at}": run.size, f"{name}_stride{at}": run.stride}
        return " + ".join(parts), sizes


def _leading_sizes(runs: Sequence[AxisRun], area: int) -> list[int] | None:
    """The sizes of the runs that remain when the last `area` elements are taken off."""
    sizes = [run.size for run in runs]
    while sizes and divides(sizes[-1], area):
        area //= sizes.pop()
    if sizes and divides(area, sizes[-1]):
        return [*sizes[:-1], sizes[-1] // area]
    return None


def by_head(term: Term, heads: int, rows: int, columns: int) -> Term:
    """A stack of matrices in order, from a term in which the rows of so many neighbours are interleaved."""
    shape = (term.size // (heads * rows * columns), heads, rows, columns)
    return view(term, shape, (heads * rows * columns, columns, heads * columns, 1), 0)
