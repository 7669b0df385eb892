"""The GPU schedule: groups of 256 work-items that read neighbouring addresses and share local memory."""

from collections.abc import Sequence
from functools import partial

from tensor_stream.backend import nominal

from ...ir.sizes import ceil_div, multiples_of_four, power_of_two
from ...ir.terms import Extent, Gemm, Layout, Routine
from ..function import Function, block, fill
from ..schedule import (
    Schedule,
    accumulation,
    accumulator,
    chunk_bounds,
    combine,
    fold,
    routine_code,
    row_length,
    stores_of,
    sweeps_of,
    transposed_view,
    uniform_scope,
)
from ..scope import Place, Scope
from ..type_names import register_type
from .gemm import GROUP, GpuTiles, write_gemm


class GpuSchedule(Schedule):
    group_size = GROUP
    pads_images = False
    has_own_functions = False
    merge_ways = 16
    lanes = 4
    item_steps = 64
    tile_parameters = "int tile"

    def _team(self, extent: Extent) -> int:
        """How many work-items share one reduction."""
        count = power_of_two(extent.chunk or extent.count)
        if extent.inner == 1:
            return min(count, 32) if count <= 256 else min(count // 8, GROUP)
        is_scarce = nominal(extent.outer * extent.chunks * extent.inner) < 32 * self.limits.cores
        return min(max(count // 4, 1), GROUP // min(power_of_two(extent.inner), 8 if is_scarce else 32))

    def reduction_chunk(self, extent: Extent) -> int | None:
        team = int(self._team(extent))
        steps, groups = nominal(extent.count) // team, ceil_div(nominal(extent.outer * extent.inner) * team, GROUP)
        if steps <= 32 or (steps <= 2048 and groups >= 4 * self.limits.cores):
            return None
        return int(team * min(max(power_of_two(steps * groups // (8 * self.limits.cores) + 1), 16), 1024, steps // 2))

    def depth_chunk(self, layout: Layout) -> int | None:
        return GpuTiles.depth_chunk(layout, self.limits)

    def write_map(self, function: Function) -> None:
        task, length = function.task, row_length(function)
        uniform, place, lanes = uniform_scope(function, task.size), Place("at"), 1
        if transposed := transposed_view(function):
            rows, columns = task.size // transposed[2], transposed[2]
            sizes = {"rows": function.size(rows), "columns": function.size(columns)}
            work = Scope(function, task.size, place, uniform).finished(task.stores)
            function.tiles = ceil_div(rows, 32) * ceil_div(columns, 32)
            function.body = fill("gpu_transposing_map", **sizes, uniform=uniform or "", work=work)
            return
        if task.has_stencil and multiples_of_four(length):  # four channels share the work of finding the taps
            lanes = self.lanes
            place = Place(f"(at / {length // lanes})", f"(at % {length // lanes} * {lanes})", length)
        elif not task.lookups and multiples_of_four(task.size) and task.size >= 32 * GROUP * self.limits.cores:
            lanes, place = self.lanes, Place(f"(at * {self.lanes})")
        size = task.size // lanes
        repeats = 4 if nominal(size) >= 32 * GROUP * self.limits.cores and lanes == 1 and not task.has_stencil else 1
        work = Scope(function, task.size, place, uniform, lanes, is_aligned=True).finished(task.stores)
        function.tiles = ceil_div(size, GROUP * repeats)
        function.body = fill("gpu_map", repeats=repeats, size=function.size(size), uniform=uniform or "", work=work)

    def write_reductions(self, function: Function, extent: Extent) -> None:
        team, uniform = int(self._team(extent)), uniform_scope(function, extent.kept_size)
        kept = Scope(function, extent.kept_size, Place("line", "column", extent.inner), uniform)
        place = Place(f"(outer * {function.size(extent.count)} + at)", "column", extent.inner)
        lanes = 1
        if extent.inner == 1:
            place, length = Place("outer", "at", extent.count), extent.chunk or extent.count
            lanes = self.lanes if multiples_of_four(extent.count, length) and length >= 16 * team else 1
        full = partial(Scope, function, extent.full_size, place, kept, lanes, is_aligned=True)
        loop = _member_loop(extent, team, lanes)
        for totals in sweeps_of(function):
            vectors = {reduction: f"{total}_lanes" for reduction, total in totals.items()}
            step = accumulation(full(), vectors)
            kept.lines += [*(accumulator(each, name, lanes) for each, name in vectors.items()), block(loop, step)]
            for reduction, total in totals.items():
                kept.lines += [
                    accumulator(reduction, total, 1),
                    fold(reduction, total, vectors[reduction], lanes, lanes),
                ]
                if team > 1:
                    c_type, pair = register_type(reduction.dtype), combine(reduction, total, "other")
                    kept.lines.append(fill("gpu_combine", T=c_type, total=total, team=team, combine=pair))
                kept.names[reduction] = total
        if stores := stores_of(function, extent.full_size):
            kept.lines.append(block(loop, full().finished(stores)))
        kept_stores = kept.stores(stores_of(function, extent.kept_size))
        function.tiles = ceil_div(extent.kept_size, GROUP // team)
        function.local_bytes = GROUP * 8
        function.body = fill(
            "gpu_reduce",
            team=team,
            members_are_neighbours=int(extent.inner == 1),
            kept_size=function.size(extent.kept_size),
            inner=function.size(extent.inner),
            bounds=chunk_bounds(function, extent),
            uniform=uniform or "",
            work=kept,
            stores=kept_stores,
        )

    def write_gemm(self, function: Function, gemm: Gemm) -> None:
        write_gemm(function, gemm, self.limits)

    def write_routine(self, function: Function, routine: Routine) -> None:
        function.tiles = ceil_div(routine.items, GROUP)
        work = block(f"if (item < {function.number(routine.items)})", routine_code(function, routine))
        function.body = f"const int item = tile * {GROUP} + get_local_id(0);\n{work}"

    def dispatch(self, calls: Sequence[tuple[str, str]]) -> str:
        """Each group does one tile of one task."""
        steps = (f"if (tile < {tiles}) {{ {call.format('tile')} return; }}\ntile -= {tiles};" for tiles, call in calls)
        return "\n".join(["int tile = get_group_id(0);", *steps])

    def groups(self, functions: Sequence[Function]) -> int:
        return sum(function.tiles for function in functions)


def _member_loop(extent: Extent, team: int, lanes: int) -> str:
    """Over a member's share of a line. A few vectors are unrolled, so that several sweeps read them only once."""
    first, stride = f"at = begin + member * {lanes}", team * lanes
    if lanes == 1 or extent.chunk or extent.count > 8 * stride:
        return f"for (int {first}; is_real && at < end; at += {stride})"
    loop = f"#pragma unroll\nfor (int n = 0, {first}; n < {ceil_div(extent.count, stride)}; n++, at += {stride})"
    return loop if team == GROUP and extent.count % stride == 0 else f"{loop} if (is_real && at < end)"
