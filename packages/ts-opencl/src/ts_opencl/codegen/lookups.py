"""C for the terms that read other positions of their operands."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from ..ir.sizes import contiguous_strides, lanes_within
from ..ir.stencils import Stencil
from ..ir.terms import Lookup
from ..ir.views import Concatenation, Padding, Selection, Spread, View
from .function import block
from .stencils import stencil_loops

if TYPE_CHECKING:
    from .scope import Scope


def lookup(term: Lookup, scope: Scope, position: str | None = None) -> str:
    """The element at any position; or with none, the scope's lanes, which lie within one of the term's runs."""
    return _WRITERS[type(term)](term, scope, position)


def _coordinates(scope: Scope, position: str, sizes: Sequence[int]) -> list[str]:
    """The index along each dimension of a flat position."""
    indices = []
    for axis, below in enumerate(contiguous_strides(tuple(sizes))):
        index = f"({position})" if below == 1 else f"({position}) / {scope.size(below)}"
        indices.append(f"{index} % {scope.size(sizes[axis])}" if axis else index)
    return indices


def view_address(view: View, scope: Scope, position: str) -> str:
    indices = _coordinates(scope, position, [run.size for run in view.runs])
    terms = [f"{index} * {scope.size(run.stride)}" for index, run in zip(indices, view.runs) if run.stride]
    return " + ".join([scope.size(view.offset), *terms])


def _view(view: View, scope: Scope, position: str | None) -> str:
    if position is not None:
        return scope.element(view.source, view_address(view, scope, position))
    step = view.runs[-1].stride
    start = f"{view_address(view, scope, scope.row_start)} + {scope.column} * {scope.size(step)}"
    others = (view.source.size, view.offset, *(run.stride for run in view.runs[:-1]))
    if step == 1 and lanes_within(scope.width, *others) == scope.width:
        return scope.load_in_row(view.source, start)
    return scope.load(view.source, start, step)


def _padding(term: Padding, scope: Scope, position: str | None) -> str:
    indices, tests = [], []  # for each dimension: the index in the source, and whether there is one
    coordinates = _coordinates(scope, position or scope.row_start, [axis.size for axis in term.axes])
    for axis, coordinate in zip(term.axes, coordinates):
        distance, step = scope.let("int", f"{coordinate} - {scope.size(axis.start)}"), scope.size(axis.step)
        indices.append(distance if axis.step == 1 else f"({distance} / {step})")
        on_grid = "" if axis.step == 1 else f"{distance} % {step} == 0 && "
        tests.append(f"{on_grid}(uint){indices[-1]} < {scope.size(axis.filled)}")

    def address() -> str:
        strides = contiguous_strides(tuple(axis.filled for axis in term.axes))
        return " + ".join(f"{index} * {scope.size(stride)}" for index, stride in zip(indices, strides))

    if position is not None:
        return f"{' && '.join(tests)} ? {scope.element(term.source, address())} : 0"
    indices[-1] = first = scope.let("int", f"{indices[-1]} + {scope.column}")
    start, filled = scope.let("int", address()), scope.size(term.axes[-1].filled)
    row_exists = scope.let("int", " && ".join(["1", *tests[:-1]]))
    if scope.is_aligned and lanes_within(scope.width, *term.axes[-1][:3]) == scope.width:
        whole = scope.load_in_row(term.source, start)
        return f"{row_exists} && (uint){first} < {filled} ? {whole} : ({scope.type(term.dtype)})0"
    inside = [f"(uint)({first} + {lane}) < {filled}" for lane in range(scope.lanes)]
    edge = [f"{test} ? {scope.element(term.source, f'{start} + {lane}')} : 0" for lane, test in enumerate(inside)]
    whole, part = scope.load(term.source, start), scope.gather(term.dtype, edge)
    return f"!{row_exists} ? ({scope.type(term.dtype)})0 : {inside[0]} && {inside[-1]} ? {whole} : {part}"


def _concatenation(term: Concatenation, scope: Scope, position: str | None) -> str:
    ends, at = list(itertools.accumulate(term.widths)), position or scope.row_start
    row = scope.let("int", f"({at}) / {scope.size(ends[-1])}")
    column = scope.let("int", f"({at}) % {scope.size(ends[-1])}" + f" + {scope.column}" * (position is None))
    if not scope.function.task.members.isdisjoint(term.operands):
        return _computed_parts(term, scope, row, column, is_one_element=position is not None)
    choices = []
    for part, width, start, end in zip(term.operands, term.widths, [0, *ends], ends):
        address = f"{row} * {scope.size(width)} + {column} - {scope.size(start)}"
        test = f"{column} < {scope.size(end)} ? " if end is not ends[-1] else ""
        choices.append(test + (scope.load_in_row(part, address) if position is None else scope.element(part, address)))
    return " : ".join(choices)


def _computed_parts(term: Concatenation, scope: Scope, row: str, column: str, is_one_element: bool) -> str:
    """Each part has a branch, with a scope of its own."""
    result, branches, start = f"v{next(scope.function.counter)}", [], 0
    for part, width in zip(term.operands, term.widths):
        inner = scope.beside(part.size, (row, f"({column} - {scope.size(start)})", width), is_one_element)
        is_computed = part in scope.function.task.members
        value, start = inner.value(part) if is_computed else inner.load_in_row(part, inner.position), start + width
        branches.append(block(f"if ({column} < {scope.size(start)})", f"{inner}\n{result} = {value};"))
    scope.lines += [f"{inner.type(term.dtype)} {result} = 0;", " else ".join(branches)]
    return result


def _selection(term: Selection, scope: Scope, position: str | None) -> str:
    source, indices = term.operands
    outer, at, inner = _coordinates(scope, position or scope.row_start, (term.outer, indices.size, term.run))
    address = f"({outer} * {scope.size(term.count)} + {scope.element(indices, at)}) * {scope.size(term.run)} + {inner}"
    return scope.element(source, address) if position else scope.load_in_row(source, f"{address} + {scope.column}")


def _stencil(term: Stencil, scope: Scope, position: str | None) -> str:
    if position is not None:
        return stencil_loops(term, scope, position, "0", 1, scope.element)
    return stencil_loops(term, scope, scope.row_start, scope.column, scope.width, scope.load_in_row)


_WRITERS: dict[type, Callable[[Any, Scope, str | None], str]] = {
    View: _view,
    Spread: _view,
    Padding: _padding,
    Concatenation: _concatenation,
    Selection: _selection,
    Stencil: _stencil,
}
