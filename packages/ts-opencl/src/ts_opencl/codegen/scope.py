"""Writes the statements that compute terms at one position, or at the several lanes of one vector."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from string import Template
from typing import NamedTuple

from tensor_stream.backend import DType, dtypes

from ..ir.sizes import divides
from ..ir.terms import Lookup, Map, Position, Scalar, Term
from ..ir.views import View
from .function import Function
from .lookups import lookup
from .type_names import mask_type, memory_type, register_type, suffix

_MOST_OPERANDS = 16


class Place(NamedTuple):
    """The flat position `row * row_length + column`. `row` and `column` are C expressions."""

    row: str = "0"
    column: str = "0"
    row_length: int = 1


class Scope:
    """Computes terms of `term_size` elements; terms of any other size are left to the `outer` scope.

    Values are vectors of `width`, whose first `lanes` lie along the row. `is_aligned` says that the position is a
    multiple of the width.
    """

    def __init__(
        self,
        function: Function,
        term_size: int = 1,
        place: Place | None = None,
        outer: Scope | None = None,
        width: int = 1,
        lanes: int | None = None,
        is_aligned: bool = False,
    ) -> None:
        self.function, self.term_size, self.outer = function, term_size, outer
        self.width, self.lanes = width, lanes or width
        self.is_aligned = is_aligned and width > 1
        self.size = function.size
        row, self.column, self._row_length = place or Place()
        self.row_start = row if self._row_length == 1 or row == "0" else f"{row} * {self.size(self._row_length)}"
        self.position = f"{self.row_start} + {self.column}"
        self.names: dict[Term, str] = {}
        self._bits: dict[Term, str] = {}  # of the terms that it has rounded
        self.lines: list[str] = []

    def __str__(self) -> str:
        return "\n".join(self.lines)

    def type(self, dtype: DType) -> str:
        return register_type(dtype, self.width)

    def let(self, c_type: str, expression: str) -> str:
        name = f"v{next(self.function.counter)}"
        self.lines.append(f"const {c_type} {name} = {expression};")
        return name

    def value(self, term: Term) -> str:
        """The name of a variable that holds the term."""
        name = self.names.get(term)
        if name is None:
            name = self.names[term] = self.let(register_type(term.dtype, self.width), self._expression(term))
        return name

    def _expression(self, term: Term) -> str:
        function, members = self.function, self.function.task.members
        if self.outer is not None and term.size != self.term_size:
            return self.outer.value(term)
        if isinstance(term, Position) or not function.fusion.computes(function.task, term):
            return self.load_in_row(term, self.position)
        if isinstance(term, Map):
            return self._formula(term)
        if isinstance(term, Scalar):
            return function.scalar(term)
        if self.outer is not None and isinstance(term, View) and term.source in members:  # a reduction's result, spread
            return self.outer.value(term.source)
        assert isinstance(term, Lookup)
        if self._row_length > 1 and divides(self._row_length, term.run):
            return lookup(term, self)
        if self.is_aligned and divides(self.width, term.run):
            return lookup(term, self._in_rows_of(term.run))
        return self.gather(term.dtype, [lookup(term, self, f"{self.position} + {lane}") for lane in range(self.lanes)])

    def applied(self, formula: str, support: str, operands: Sequence[str], dtype: DType, first: DType) -> str:
        text, functions = _specialised(formula, support, dtype, first, self.width)
        self.function.support |= functions
        return text.format(*operands)

    def _formula(self, term: Map) -> str:
        function, operands = self.function, list(map(self.value, term.operands))
        result = self.applied(term.formula, term.support, operands, term.dtype, term.operands[0].dtype)
        if term.dtype not in dtypes.HALVES or (term.has_excess_precision and term not in function.fusion.stored):
            return result
        self._bits[term] = self.let(memory_type(term.dtype, self.width), self._stored(term, result))
        return self._loaded(term, self._bits[term], self.width)

    def _stored(self, term: Term, value: str) -> str:
        return f"{self.function.conversion('to', term.dtype, self.width)}({value})"

    def beside(self, term_size: int, place: tuple[str, str, int], is_one_element: bool) -> Scope:
        """A scope for other terms, with the same lanes unless it is for one element."""
        vector = (1, 1) if is_one_element else (self.width, self.lanes)
        return Scope(self.function, term_size, Place(*place), self.outer, *vector, self.is_aligned)

    def _in_rows_of(self, length: int) -> Scope:
        """The same lanes, as part of a row of another length."""
        position, size = self.let("uint", self.position), self.size(length)
        place = Place(f"(int)({position} / {size})", f"(int)({position} % {size})", length)
        scope = Scope(self.function, self.term_size, place, self.outer, self.width, is_aligned=True)
        scope.lines = self.lines
        return scope

    def _loaded(self, term: Term, bits: str, width: int) -> str:
        return f"{self.function.conversion('from', term.dtype, width)}({bits})"

    def load_in_row(self, term: Term, position: str) -> str:
        """The lanes of a term in memory, at a position that is as aligned as this scope's."""
        if not self.is_aligned or isinstance(term, Position):
            return self.load(term, position)
        return self._loaded(term, self._vector_at(term, position, "const "), self.width)

    def _vector_at(self, term: Term, position: str, qualifier: str = "") -> str:
        """An aligned vector, as a place to read or write in one access. vload cannot assume alignment."""
        c_type = memory_type(term.dtype, self.width)
        return f"*(global {qualifier}{c_type} *)({self.function.pointer(term)} + ({position}))"

    def element(self, term: Term, address: str) -> str:
        """One element of a term in memory."""
        if isinstance(term, Position):
            return f"({register_type(term.dtype)})({address})"
        return self._loaded(term, f"{self.function.pointer(term)}[{address}]", 1)

    def gather(self, dtype: DType, elements: Sequence[str]) -> str:
        """A vector of these lanes. Any spare ones repeat the first, which is harmless to compute with."""
        c_type = register_type(dtype)
        if self.width == 1:
            return elements[0]
        lanes = [f"({c_type})({element})" for element in elements]
        return f"({self.type(dtype)})({', '.join(lanes + lanes[:1] * (self.width - len(lanes)))})"

    def load(self, term: Term, start: str, step: int = 1) -> str:
        """The lanes of a term in memory, from `start` and `step` apart."""
        if self.width == 1 or step == 0:
            return f"({self.type(term.dtype)})({self.element(term, start)})"
        if step == 1 and self.lanes == self.width and not isinstance(term, Position):
            return self._loaded(term, f"vload{self.width}(0, {self.function.pointer(term)} + ({start}))", self.width)
        lane = self.element(term, f"{self.let('int', start)} + {{}} * {self.size(step)}")
        return self.gather(term.dtype, list(map(lane.format, range(self.lanes))))

    def stores(self, terms: Iterable[Term]) -> str:
        """Statements that store terms. They must follow this scope's own, since a store may overwrite what is read."""
        statements = []
        for term, name in [(term, self.value(term)) for term in terms]:
            bits, pointer = self._bits.get(term) or self._stored(term, name), self.function.pointer(term)
            if self.is_aligned:
                statements.append(f"{self._vector_at(term, self.position)} = {bits};")
            elif term in self.function.streamed and self.lanes == self.width > 1:
                statements.append(f"store_past_caches({bits}, &{self._vector_at(term, self.position)});")
            else:
                for first, count in _pieces(self.lanes):
                    part = bits if count == self.width else f"{bits}.s{'0123456789abcdef'[first : first + count]}"
                    address = f"{pointer} + ({self.position} + {first})"
                    statements.append(
                        f"vstore{count}({part}, 0, {address});" if count > 1 else f"*({address}) = {part};"
                    )
        return "\n".join(statements)

    def finished(self, terms: Iterable[Term]) -> str:
        """All of this scope's code, ending with the stores of `terms`."""
        stores = self.stores(terms)
        return f"{self}\n{stores}"


@functools.cache
def _specialised(formula: str, support: str, dtype: DType, first: DType, width: int) -> tuple[str, dict[str, None]]:
    """A formula for these types, with only its operands left to fill in, and the functions that it calls."""
    c_type = register_type(dtype, width)
    slots = [f"{{{index}}}" for index in range(_MOST_OPERANDS)]
    types = {"T": c_type, "X": register_type(first, width), "I": mask_type(dtype, width)}
    formula = formula.format(*slots, **dict(zip("xyz", slots)), **types)
    if dtype.is_bool:  # between vectors, true is -1
        formula = f"convert_{c_type}({formula}) & (uchar)1"
    return formula, {Template(support).substitute(T=c_type, width=suffix(width)): None} if support else {}


@functools.cache
def _pieces(lanes: int) -> list[tuple[int, int]]:
    """Lanes as (first, count), in the widths that OpenCL has."""
    return [(lanes & -2 * count, count) for count in (16, 8, 4, 2, 1) if lanes & count]
