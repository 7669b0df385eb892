"""Loops over explicit vectors, for elementwise work and reductions on a CPU."""

from collections.abc import Callable
from functools import partial

from ..sizes import ceil_div, is_open, power_of_two
from ..terms import Extent, Reduction
from .function import Function, block, fill
from .schedule import chunk_bounds, combine, reductions_of, row_length, stores_of, uniform_scope
from .scope import Place, Scope
from .type_names import register_type

_PIECE = 1024  # elements of a row that make one tile of elementwise work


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


def write_reductions(function: Function, extent: Extent, native_width: int) -> None:
    uniform = uniform_scope(function, extent.kept_size)
    if extent.inner == 1:
        blocks, work = 1, _reduce_row(function, extent, uniform, width_for(extent.count, native_width))
    else:
        width = width_for(extent.inner, min(2 * native_width, 16))  # a whole cache line of each row, if it can
        blocks = ceil_div(extent.inner, width)
        begin = f"tile % {function.size(blocks)} * {width}"
        end = f"min({begin} + {width}, {function.size(extent.inner)})"
        work = along_row(extent.inner, width, begin, end, partial(_reduce_columns, function, extent, uniform))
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
        return f"{scope}\n{_fold(reduction, total, element, scope_width, lanes)}"

    for number, reduction in enumerate(reductions_of(function)):
        total = f"total{number}"
        loops = sweep(partial(accumulate, reduction, total))
        kept.lines += [_accumulator(reduction, total, 1), _accumulator(reduction, f"{total}_lanes", width), loops]
        kept.lines.append(_fold(reduction, total, f"{total}_lanes", width, width))
        kept.names[reduction] = total
    if stores := stores_of(function, extent.full_size):
        kept.lines.append(sweep(lambda *vector: full(*vector).finished(stores)))
    return kept.finished(stores_of(function, extent.kept_size))


def _reduce_columns(function: Function, extent: Extent, uniform: Scope | None, width: int, lanes: int) -> str:
    """Each lane is a reduction of its own."""
    kept = Scope(function, extent.kept_size, Place("line", "column", extent.inner), uniform, width, lanes)
    place = Place(f"(outer * {function.size(extent.count)} + at)", "column", extent.inner)
    loop = "for (int at = begin; at < end; at++)"
    for number, reduction in enumerate(reductions_of(function)):
        full, total = Scope(function, extent.full_size, place, kept, width, lanes), f"total{number}"
        combined = combine(reduction, total, full.value(reduction.operands[0]))
        kept.lines += [_accumulator(reduction, total, width), block(loop, f"{full}\n{combined}")]
        kept.names[reduction] = total
    if stores := stores_of(function, extent.full_size):
        kept.lines.append(block(loop, Scope(function, extent.full_size, place, kept, width, lanes).finished(stores)))
    return kept.finished(stores_of(function, extent.kept_size))


def _accumulator(reduction: Reduction, name: str, width: int) -> str:
    c_type = register_type(reduction.dtype, width)
    return f"{c_type} {name} = ({c_type})({reduction.identity});"


def _fold(reduction: Reduction, total: str, vector: str, width: int, lanes: int) -> str:
    return "\n".join(combine(reduction, total, f"{vector}.s{lane:x}" if width > 1 else vector) for lane in range(lanes))
