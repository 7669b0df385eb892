"""Loops over explicit vectors, for elementwise work and reductions on a CPU."""

from collections.abc import Callable
from functools import partial

from tensor_stream.backend import nominal

from ..lookups import View
from ..sizes import ceil_div, is_open, power_of_two
from ..terms import Extent, Reduction
from .function import Function, block, fill
from .schedule import (
    accumulation,
    accumulator,
    chunk_bounds,
    combine,
    fold,
    reductions_of,
    row_length,
    stores_of,
    sweeps_of,
    uniform_scope,
)
from .scope import Place, Scope
from .type_names import register_type

_PIECE = 1024  # elements of a row that make one tile of elementwise work
_BEYOND_CACHES = 2**20  # in elements
_MOST_ABREAST = 4
_SIDE = 64  # of a tile that is transposed


def width_for(length: int, widest: int) -> int:
    return widest if is_open(length) else min(widest, power_of_two(length))


def along_row(length: int, width: int, begin: str, end: str, body: Callable[[int, int], str]) -> str:
    """Loops `column` over a range that starts at a multiple of `width`. `body(width, lanes)` gives the code."""
    parts = [f"int column = {begin};"]
    if is_open(length) or length >= width:
        parts.append(block(f"for (; column + {width} <= {end}; column += {width})", body(width, width)))
    if is_open(length):
        parts.append(block(f"for (; column < {end}; column++)", body(1, 1)))
    elif length % width:
        parts.append(block(f"if (column < {end})", body(width, length % width)))
    return block("", "\n".join(parts))


def write_map(function: Function, native_width: int) -> None:
    task, length = function.task, row_length(function)
    uniform, place = uniform_scope(function, task.size), Place("row", "column", length)

    def body(width: int, lanes: int) -> str:
        return Scope(function, task.size, place, uniform, width, lanes).finished(task.stores)

    pieces = ceil_div(length, _PIECE)
    loops = along_row(length, width_for(length, native_width), "begin", "end", body)
    sizes = {"pieces": function.size(pieces), "piece": _PIECE, "length": function.size(length)}
    function.tiles = task.size // length * pieces
    function.body = fill("cpu_map", uniform=uniform or "", loops=loops, **sizes)


def write_transposing_map(function: Function, view: View, run: int, columns: int, native_width: int) -> None:
    task, uniform = function.task, uniform_scope(function, function.task.size)

    def body(width: int, lanes: int) -> str:
        scope = Scope(function, task.size, Place("row", "column", columns), uniform, width, lanes)
        staged = [f"staged[(column - begin + {lane}) * LINE + row - first_row]" for lane in range(lanes)]
        scope.names[view] = scope.let(scope.type(view.dtype), scope.gather(view.dtype, staged))
        return scope.finished(task.stores)

    loops = along_row(columns, width_for(columns, native_width), "begin", "end", body)
    function.tiles = task.size // (run * columns) * ceil_div(run, _SIDE) * ceil_div(columns, _SIDE)
    function.local_bytes = _SIDE * (_SIDE + 16) * view.dtype.size
    function.body = fill(
        "cpu_transposing_map",
        T=register_type(view.dtype),
        side=_SIDE,
        run=function.size(run),
        columns=function.size(columns),
        source=function.pointer(view.source),
        address=view.address(Scope(function), f"first_row * {function.size(columns)} + column"),
        uniform=uniform or "",
        loops=loops,
    )


def write_reductions(function: Function, extent: Extent, native_width: int) -> None:
    uniform = uniform_scope(function, extent.kept_size)
    if extent.inner == 1:
        blocks, work = 1, _reduce_row(function, extent, uniform, width_for(extent.count, native_width))
    else:
        width = width_for(extent.inner, min(2 * native_width, 16))  # a whole cache line of each row, if it can
        vectors = _vectors_abreast(extent, width)
        blocks = ceil_div(extent.inner, width * vectors)
        begin = f"tile % {function.size(blocks)} * {width * vectors}"
        end = f"min({begin} + {width}, {function.size(extent.inner)})"
        work = along_row(extent.inner, width, begin, end, partial(_reduce_columns, function, extent, uniform, vectors))
    bounds = chunk_bounds(function, extent)
    function.tiles = extent.outer * extent.chunks * blocks
    function.body = fill("cpu_reduce", uniform=uniform or "", blocks=function.size(blocks), bounds=bounds, work=work)


def _reduce_row(function: Function, extent: Extent, uniform: Scope | None, width: int) -> str:
    """The lanes lie along the reduced axis, and are combined at the end."""
    kept = Scope(function, extent.kept_size, Place("line"), uniform)
    full = partial(Scope, function, extent.full_size, Place("outer", "column", extent.count), kept)
    sweep = partial(along_row, extent.count, width, "begin", "end")

    def accumulate(reduction: Reduction, total: str, scope_width: int, lanes: int) -> str:
        scope = full(scope_width, lanes)
        element = scope.value(reduction.operands[0])
        if lanes == width:
            return f"{scope}\n{combine(reduction, f'{total}_lanes', element)}"
        return f"{scope}\n{fold(reduction, total, element, scope_width, lanes)}"

    for number, reduction in enumerate(reductions_of(function)):
        total = f"total{number}"
        loops = sweep(partial(accumulate, reduction, total))
        kept.lines += [accumulator(reduction, total, 1), accumulator(reduction, f"{total}_lanes", width), loops]
        kept.lines.append(fold(reduction, total, f"{total}_lanes", width, width))
        kept.names[reduction] = total
    if stores := stores_of(function, extent.full_size):
        kept.lines.append(sweep(lambda *vector: full(*vector).finished(stores)))
    return kept.finished(stores_of(function, extent.kept_size))


def _vectors_abreast(extent: Extent, width: int) -> int:
    """Memory beyond the caches is fast only in long stretches, which is worth the longer code."""
    if is_open(extent.inner) or extent.inner % width or not extent.chunk or nominal(extent.full_size) < _BEYOND_CACHES:
        return 1
    return max(count for count in range(1, _MOST_ABREAST + 1) if extent.inner // width % count == 0)


def _reduce_columns(
    function: Function, extent: Extent, uniform: Scope | None, vectors: int, width: int, lanes: int
) -> str:
    """Each lane of so many neighbouring vectors is a reduction of its own."""
    columns = ["column", *(f"(column + {width * number})" for number in range(1, vectors))]
    kept = [Scope(function, extent.kept_size, Place("line", at, extent.inner), uniform, width, lanes) for at in columns]
    row, lines = f"(outer * {function.size(extent.count)} + at)", kept[0].lines
    for scope in kept:
        scope.lines = lines  # the loops serve them all, so their statements must stay in one order

    def full(outer: Scope) -> Scope:
        return Scope(function, extent.full_size, Place(row, outer.column, extent.inner), outer, width, lanes)

    loop = "for (int at = begin; at < end; at++)"
    for sweep in sweeps_of(function):
        steps = []
        for number, scope in enumerate(kept):
            totals = {reduction: f"{total}_{number}" for reduction, total in sweep.items()}
            steps.append(accumulation(full(scope), totals))
            lines += [accumulator(reduction, total, width) for reduction, total in totals.items()]
            scope.names.update(totals.items())
        lines.append(block(loop, "\n".join(steps)))
    if stores := stores_of(function, extent.full_size):
        lines.append(block(loop, "\n".join(full(scope).finished(stores) for scope in kept)))
    kept_stores = [scope.stores(stores_of(function, extent.kept_size)) for scope in kept]
    return "\n".join(lines + kept_stores)
