"""What follows a product on a GPU. The sums pass through local memory, so that work-items take whole rows of them."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from ...ir.terms import Gemm
from ..function import Function, block, fill
from ..schedule import Limits, uniform_scope
from ..scope import Place, Scope
from ..type_names import register_type
from .reductions import write_sweeps
from .vectors import lanes_for

_PADDING = 8  # on each row of sums, against bank conflicts
_WIDEST_STRIP = 64


def write_epilogue(
    function: Function,
    gemm: Gemm,
    fields: Mapping[str, Any],
    limits: Limits,
    room: int,
    stage: str,
    slices: int = 1,
    repair: Callable[[int], str] = lambda lanes: "",
) -> str:
    """The template `stage` puts a part of a tile's sums in local memory, of which there are `room` bytes."""
    task, group, columns = function.task, function.group_size, gemm.layout.columns
    height, width = int(fields["height"]), int(fields["width"])
    lanes = lanes_for(task, gemm.size, columns, limits) if slices == 1 else 1
    room -= group * lanes * 8 if task.extent else 0

    def bytes_for(staged: int) -> int:
        return slices * height * (staged + _PADDING) * gemm.dtype.size

    parts = (width // count for count in range(1, width // 8 + 1) if width % (8 * count) == 0)
    staged = next((part for part in parts if bytes_for(part) <= room), 8)
    strip = math.gcd(staged, _WIDEST_STRIP, group * lanes)
    needed, function.local_bytes = function.local_bytes, bytes_for(staged)
    sizes = {"staged": staged, "line": staged + _PADDING, "strip": strip, "lanes": lanes, "slices": slices}
    fields = {**fields, **sizes, "V": register_type(gemm.dtype, lanes), "repair": repair(lanes)}

    uniform = uniform_scope(function, gemm.size)
    kept_size = task.extent.kept_size if task.extent else 0
    kept = Scope(function, kept_size, Place("line", "column", columns), uniform, lanes, is_aligned=True)

    def full() -> Scope:
        place = Place("result_row", "column", columns)
        scope = Scope(function, gemm.size, place, kept if task.extent else uniform, lanes, is_aligned=True)
        scope.names[gemm] = "total"
        return scope

    def for_each_row(work: str) -> str:
        return fill("gpu_epilogue_rows", **fields, work=work)

    if task.extent:
        stores = write_sweeps(task.extent, kept, full, for_each_row, group * lanes // strip)
        work = f"{kept}\n{block('if (is_real && member == 0)', stores)}"
    else:
        work = for_each_row(full().finished(task.stores))
    function.local_bytes = max(function.local_bytes, needed)
    return fill("gpu_epilogue", **fields, stage=fill(stage, **fields), uniform=uniform or "", work=work)
