"""The compiler's own form of a computation.

A term is a flat sequence of elements in C order. It has a size but no shape, so reshaping is free. Where a term of
size 1 is the operand of a larger one, it stands for that one element at every position. A term's dtype is the one that
it is stored in. Registers hold both half types as float, so a half term may stand for a float32 value.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from tensor_stream.backend import Array, DType, Value, dtypes

_serial_numbers = itertools.count()


class Term:
    cost = 1  # a rough measure of its code and of the kernel arguments that it takes
    is_expensive = False  # whether it is better kept than computed twice
    follows: Gemm | None

    def __init__(self, dtype: DType, size: int, operands: Sequence[Term] = ()) -> None:
        self.dtype, self.size, self.operands = dtype, size, operands
        self.order = next(_serial_numbers)
        # Roughly how many passes over memory must come first, and the product in whose epilogue it could be computed.
        self.depth, self.follows = 0, None
        for operand in operands:
            if operand.depth >= self.depth:
                self.depth, self.follows = operand.depth, operand.follows
        if not isinstance(self, Map):
            self.depth += bool(operands) and (self.depth > 0 or not isinstance(self, Lookup))
            self.follows = self if isinstance(self, Gemm) else None


class Memory(Term):
    """An array that the segment is given: a feed, an input or a constant."""

    def __init__(self, value: Value) -> None:
        super().__init__(value.dtype, value.size)
        self.value = value


class Scalar(Term):
    """One number, passed as a kernel argument: a constant, a size, or else a feed."""

    def __init__(self, dtype: DType, source: Array | Value | int) -> None:
        super().__init__(dtype, 1)
        self.source = source


class Position(Term):
    """0, 1, 2, ..."""


class Map(Term):
    """A formula of the operands' elements at the same position. `lowering.elementwise` describes formulas."""

    has_excess_precision = False  # whether it is rounded to its half type only if it is stored
    is_inline = False  # whether its users compute it, however costly, so that it is never stored

    def __init__(
        self, dtype: DType, formula: str, operands: Sequence[Term], support: str = "", size: int | None = None
    ) -> None:
        super().__init__(dtype, size or max([operand.size for operand in operands]), operands)
        self.formula, self.support, self.is_expensive = formula, support, bool(support)


def copy_of(term: Term, size: int, dtype: DType | None = None) -> Map:
    """`dtype` may differ from the term's among float32 and the half types."""
    return Map(dtype or term.dtype, "{x}", [term], size=size)


class Lookup(Term):
    """Elements fetched from other positions of its operands, which must therefore be in memory."""

    run: int  # it can be read a vector at a time within each stretch of this many elements

    @property
    def sources(self) -> Sequence[Term]:
        """The operands that are read from memory."""
        return self.operands


@dataclass(frozen=True)
class Extent:
    """An array seen as [outer, count, inner], to be reduced along `count`; in chunks, if `chunk` is given."""

    outer: int
    count: int
    inner: int
    chunk: int | None = None

    def __hash__(self) -> int:
        return 0  # hashing an open size would tie the plan to its value

    @property
    def chunks(self) -> int:
        return 1 if self.chunk is None else (self.count + self.chunk - 1) // self.chunk

    @property
    def full_size(self) -> int:
        return self.outer * self.count * self.inner

    @property
    def kept_size(self) -> int:
        return self.outer * self.chunks * self.inner


class Reduction(Term):
    """The operand's elements combined by a formula, into [outer, chunks, inner]."""

    def __init__(self, operand: Term, extent: Extent, formula: str, identity: str) -> None:
        super().__init__(dtypes.at_least_float32(operand.dtype), extent.kept_size, [operand])
        self.extent, self.formula, self.identity = extent, formula, identity


@dataclass(frozen=True)
class Layout:
    """Where a product finds its factors: C expressions of `batch`, `row` and `k`, with `{name}` for each of `sizes`.

    result[result_row, column] = sum over k of left[left_row + left_depth] * right[right_depth + column * right_step]
    """

    batches: int
    rows: int
    columns: int
    depth: int
    left_row: str
    left_depth: str
    right_depth: str
    right_step: int = 1
    sizes: Mapping[str, int] = field(default_factory=dict)
    left_is_row_major: bool = True  # whether neighbours in memory differ in k, rather than in row
    left_is_linear: bool = False  # whether left_depth is so cheap that it needs no table
    pieces: tuple[int, int] = (1, 1)  # each factor's neighbours come in aligned groups of so many, up to 8
    left_exists: str = "true"  # where this is false, the left factor is zero
    setup: str = ""  # statements run once for each batch
    batch_depth: str = "{depth}"
    result_row: str = "batch * {rows} + row"
    result_exists: str = "true"
    chunk: int | None = None  # if given, batch `b` sums only the b-th chunk of the depth, and {factors_batch} is 0
    is_in_order: bool = True  # whether result_row counts the rows of the batches one after another


class Gemm(Term):
    """A matrix product or a convolution. Its factors are in memory, and it sums in float32 at least.

    Each factor is the sum of its `planes`. Three of bfloat16 hold a float32 exactly, and suit matrix instructions.
    """

    cost = 16
    extent: Extent | None = None  # the reductions down its columns that its epilogue can do

    def __init__(self, lefts: Sequence[Term], rights: Sequence[Term], layout: Layout, size: int) -> None:
        super().__init__(dtypes.at_least_float32(lefts[0].dtype), size, [*lefts, *rights])
        self.layout, self.planes, self.factors = layout, len(lefts), (lefts[0], rights[0])


class Routine(Term):
    """The result of a template that runs once for each of `items`, and may read and write anywhere. It never fuses.

    The template gets `$result`, `$T`, and each of `arrays` and `sizes` by name. It writes over `base`, if there is one.
    For an array `x`, `$x_vector` is the type of `lanes` elements in memory, and `$from_x` makes registers of them.
    `work` is a rough count of its steps. If it `is_generic`, static sizes are arguments too, which saves builds.
    """

    def __init__(
        self,
        template: str,
        dtype: DType,
        size: int,
        items: int,
        arrays: Mapping[str, Term],
        sizes: Mapping[str, int],
        base: Term | None = None,
        work: int | None = None,
        is_generic: bool = False,
        lanes: int = 1,
        **text: str,
    ) -> None:
        super().__init__(dtype, size, [*arrays.values(), *([base] if base else [])])
        self.template, self.items, self.base, self.is_generic = template, items, base, is_generic
        self.arrays, self.sizes, self.text, self.lanes = arrays, sizes, text, lanes
        self.work = sum(term.size for term in arrays.values()) if work is None else work


def walk(roots: Sequence[Term], operands_of: Callable[[Term], Sequence[Term]]) -> list[Term]:
    """The roots and all that they lead to, operands first."""
    found, pending = set(roots), list(roots)
    while pending:
        for operand in operands_of(pending.pop()):
            if operand not in found:
                found.add(operand)
                pending.append(operand)
    return sorted(found, key=lambda term: term.order)
