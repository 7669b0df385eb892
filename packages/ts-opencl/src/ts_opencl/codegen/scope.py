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
from .type_names import mask_type, register_type, suffix

_MOST_OPERANDS = 16
_TO_HALF = """
$T to_half_$T($T x) {
    ushort$width bits;
    vstore_half${width}_rte(x, 0, (private half *)&bits);
    return vload_half$width(0, (private half *)&bits);
}"""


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
        self._is_aligned = is_aligned and width > 1
        self.size = function.size
        row, self.column, self._row_length = place or Place()
        self.row_start = row if self._row_length == 1 or row == "0" else f"{row} * {self.size(self._row_length)}"
        self.position = f"{self.row_start} + {self.column}"
        self.names: dict[Term, str] = {}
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
            formula, support = _specialised(term.formula, term.support, term.dtype, term.operands[0].dtype, self.width)
            function.support |= support
            return formula.format(*map(self.value, term.operands))
        if isinstance(term, Scalar):
            return function.scalar(term)
        if self.outer is not None and isinstance(term, View) and term.source in members:  # a reduction's result, spread
            return self.outer.value(term.source)
        assert isinstance(term, Lookup)
        if self._row_length > 1 and divides(self._row_length, term.run):
            return lookup(term, self)
        return self.gather(term.dtype, [lookup(term, self, f"{self.position} + {lane}") for lane in range(self.lanes)])

    def load_in_row(self, term: Term, position: str) -> str:
        """The lanes of a term in memory at a position in this column, of this row or of another as long."""
        return self._aligned(term, position, "const ") or self.load(term, position)

    def _aligned(self, term: Term, position: str, qualifier: str = "") -> str | None:
        """The vector at a position, as a place to read or write in one access. vload cannot assume alignment."""
        if not self._is_aligned or isinstance(term, Position) or term.dtype is dtypes.float16:
            return None
        return f"*(global {qualifier}{self.type(term.dtype)} *)({self.function.pointer(term)} + ({position}))"

    def element(self, term: Term, address: str) -> str:
        """One element of a term in memory."""
        if isinstance(term, Position):
            return f"({register_type(term.dtype)})({address})"
        pointer = self.function.pointer(term)
        return f"vload_half({address}, {pointer})" if term.dtype is dtypes.float16 else f"{pointer}[{address}]"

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
        # PoCL's vector loads and stores of half crash unless they are aligned.
        if (
            step == 1
            and self.lanes == self.width
            and not isinstance(term, Position)
            and term.dtype is not dtypes.float16
        ):
            return f"vload{self.width}(0, {self.function.pointer(term)} + ({start}))"
        lane = self.element(term, f"{self.let('int', start)} + {{}} * {self.size(step)}")
        return self.gather(term.dtype, list(map(lane.format, range(self.lanes))))

    def stores(self, terms: Iterable[Term]) -> str:
        """Statements that store terms. They must follow this scope's own, since a store may overwrite what is read."""
        statements = []
        for term, name in [(term, self.value(term)) for term in terms]:
            if place := self._aligned(term, self.position):
                statements.append(f"{place} = {name};")
                continue
            is_half, pointer = term.dtype is dtypes.float16, self.function.pointer(term)
            if term in self.function.streamed and self.lanes == self.width > 1 and not is_half:
                address = f"(global {self.type(term.dtype)} *)({pointer} + ({self.position}))"
                statements.append(f"store_past_caches({name}, {address});")
                continue
            for first, count in [(lane, 1) for lane in range(self.lanes)] if is_half else _pieces(self.lanes):
                part = name if count == self.width else f"{name}.s{'0123456789abcdef'[first : first + count]}"
                address = f"{pointer} + ({self.position} + {first})"
                store = "vstore_half" if is_half else f"vstore{count}" if count > 1 else None
                statements.append(f"{store}({part}, 0, {address});" if store else f"*({address}) = {part};")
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
    formula, functions = formula.format(*slots, **dict(zip("xyz", slots)), **types), [support]
    if dtype is dtypes.float16:
        formula, functions = f"to_half_{c_type}({formula})", [support, _TO_HALF]
    elif dtype.is_bool:  # between vectors, true is -1
        formula = f"convert_{c_type}({formula}) & (uchar)1"
    return formula, {Template(code).substitute(T=c_type, width=suffix(width)): None for code in functions if code}


@functools.cache
def _pieces(lanes: int) -> list[tuple[int, int]]:
    """Lanes as (first, count), in the widths that OpenCL has."""
    return [(lanes & -2 * count, count) for count in (16, 8, 4, 2, 1) if lanes & count]
