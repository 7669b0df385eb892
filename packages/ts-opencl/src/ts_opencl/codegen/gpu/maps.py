"""Elementwise work on a GPU."""

from tensor_stream.backend import nominal

from ...ir.sizes import ceil_div, same
from ..function import Function, fill
from ..schedule import Limits, row_length, transposed_view, uniform_scope
from ..scope import Place, Scope
from .vectors import lanes_for


def write(function: Function, limits: Limits) -> None:
    task, group = function.task, function.group_size
    uniform, resident = uniform_scope(function, task.size), 1024 * limits.cores
    if transposed := transposed_view(function):
        rows, columns = task.size // transposed[2], transposed[2]
        sizes = {"rows": function.size(rows), "columns": function.size(columns), "group": group}
        work = Scope(function, task.size, Place("at"), uniform).finished(task.stores)
        function.tiles = ceil_div(rows, 32) * ceil_div(columns, 32)
        function.body = fill("gpu_transposing_map", **sizes, uniform=uniform or "", work=work)
        return
    length = row_length(function)
    lanes = lanes_for(task, task.size, length, limits) if task.has_stencil or nominal(task.size) >= resident else 1
    if lanes == 1 or same(length, task.size):
        length = lanes
    # A work-item keeps its column, so that it reads what is broadcast down the rows only once.
    is_repeated = (lanes == 1 or length > lanes) and not task.has_stencil and nominal(task.size) >= 8 * lanes * resident
    repeats, rows, across = 4 if is_repeated else 1, task.size // length, length // lanes
    stride = ceil_div(rows, repeats)
    work = Scope(function, task.size, Place("row", "column", length), uniform, lanes, is_aligned=True).finished(
        task.stores
    )
    function.tiles = ceil_div(stride * across, group)
    sizes = {name: function.size(size) for name, size in {"rows": rows, "across": across, "stride": stride}.items()}
    function.body = fill(
        "gpu_map", **sizes, group=group, lanes=lanes, repeats=repeats, uniform=uniform or "", work=work
    )
