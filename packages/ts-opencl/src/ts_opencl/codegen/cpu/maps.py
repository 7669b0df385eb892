"""Elementwise work on a CPU."""

from ...ir.sizes import ceil_div, is_large
from ...ir.views import View
from ..function import Function, fill
from ..lookups import view_address
from ..schedule import Limits, row_length, uniform_scope
from ..scope import Place, Scope
from ..type_names import memory_type
from .loops import BEYOND_CACHES, along_row, prefetches, stream_stores, transposed_fours, width_for

_PIECE = 1024  # elements of a row that make one tile
_AHEAD = 256  # in elements
_TILE_WIDTH, _TILE_HEIGHT = 128, 256  # of what is transposed at once
_LINE = _TILE_WIDTH + 16  # so that a column's elements fall in different sets of the cache


def write(function: Function, widest: int) -> None:
    task, length = function.task, row_length(function)
    uniform, place = uniform_scope(function, task.size), Place("row", "column", length)
    stream_stores(function, task.stores, length, widest)

    def body(width: int, lanes: int) -> str:
        scope = Scope(function, task.size, place, uniform, width, lanes)
        if lanes == widest and is_large(task.size, BEYOND_CACHES):
            scope.lines += prefetches(scope, str(_AHEAD))
        return scope.finished(task.stores)

    pieces = ceil_div(length, _PIECE)
    loops = along_row(length, width_for(length, widest), "begin", "end", body)
    sizes = {"pieces": function.size(pieces), "piece": _PIECE, "length": function.size(length)}
    function.tiles = task.size // length * pieces
    function.body = fill("cpu_map", uniform=uniform or "", loops=loops, **sizes)


def write_transposing(function: Function, view: View, run: int, columns: int, limits: Limits) -> None:
    task, uniform, widest = function.task, uniform_scope(function, function.task.size), 16
    height = min(_TILE_HEIGHT, limits.local_bytes // (512 * view.dtype.size))
    stream_stores(function, task.stores, columns, widest)

    def body(width: int, lanes: int) -> str:
        scope = Scope(function, task.size, Place("row", "column", columns), uniform, width, lanes)
        c_type, staged = memory_type(view.dtype, width), f"staged + (row - first_row) * {_LINE} + column - begin"
        # What lies beyond a short row was never written.
        some = ", ".join(f"({staged})[{min(lane, lanes - 1)}]" for lane in range(width))
        bits = f"*(local {c_type} *)({staged})" if lanes == width else f"({c_type})({some})"
        scope.names[view] = scope.let(
            scope.type(view.dtype), f"{function.conversion('from', view.dtype, width)}({bits})"
        )
        return scope.finished(task.stores)

    loops = along_row(columns, width_for(columns, widest), "begin", "end", body)
    function.tiles = task.size // (run * columns) * ceil_div(run, height) * ceil_div(columns, _TILE_WIDTH)
    function.local_bytes = height * _LINE * view.dtype.size
    function.body = fill(
        "cpu_transposing_map",
        T=memory_type(view.dtype),
        width=_TILE_WIDTH,
        height=height,
        line=_LINE,
        run=function.size(run),
        columns=function.size(columns),
        source=function.pointer(view.source),
        address=view_address(view, Scope(function), f"first_row * {function.size(columns)} + column"),
        transposed_fours=transposed_fours(memory_type(view.dtype), 8, lambda lane: f"from[{lane}] + row"),
        uniform=uniform or "",
        loops=loops,
    )
