"""The CPU schedule: groups of one work-item, each running plain loops over explicit vectors."""

from collections.abc import Sequence
from dataclasses import replace

from tensor_stream.backend import nominal, sizes

from ...ir.attention import AttentionPass
from ...ir.sizes import ceil_div, current, is_large
from ...ir.terms import Extent, Gemm, Routine
from ..function import Function, block, fill
from ..schedule import Choices, Limits, Schedule, routine_code, transposed_view
from . import loops, maps, reductions
from .attention import write_attention
from .gemm import CHUNK_ROWS, TILES_PER_CORE, write_gemm

_LONGEST_SUM = 2048  # additions into one lane, which bounds the rounding error
_STREAMS = 16  # rows that a core's prefetcher can follow at once; down a whole column, every load would wait
_WORTH_A_THREAD = 2**14  # in elements
_WORTH_SAVING_A_PASS = 2**16  # elements for each core: more than its cache holds
_WORTH_A_LAUNCH = 2**15
_WORTH_BALANCING = 2**22  # of a few groups, PoCL gives each thread its whole share at once, however slow its core


class CpuSchedule(Schedule):
    pads_images = True
    has_own_functions = True
    merge_ways = 4
    lanes = 16
    item_steps = 256
    has_serial_routines = has_cheap_launches = uses_winograd = True
    tile_parameters = "int first_tile, int last_tile"

    @property
    def preamble(self) -> str:
        return fill("cpu_hints")

    def reduction_chunk(self, extent: Extent) -> int | None:
        if nominal(extent.inner) >= 256 and nominal(extent.count) >= 256 and nominal(extent.full_size) >= 2**18:
            return _STREAMS
        longest = _LONGEST_SUM * (loops.width_for(extent.count, self.limits.floats) if extent.inner == 1 else 1)
        return longest // 2 if nominal(extent.count) > longest else None

    def depth_chunk(self, gemm: Gemm) -> int | None:
        """Tiles of a small result would each pack most of both factors. Long chunks repay a larger partial result."""
        layout, chunks = gemm.layout, TILES_PER_CORE * self.limits.cores
        if parts := self.choices_for(gemm).get("parts"):
            return ceil_div(layout.depth, 8 * parts) * 8 if parts > 1 else None
        depth = nominal(layout.depth)
        largest = max(2**13 * self.limits.cores, 2**17 if depth >= _LONGEST_SUM // 2 * chunks else 0)
        if depth <= _LONGEST_SUM or nominal(layout.rows * layout.columns) > largest:
            return None
        return ceil_div(layout.depth, 8 * chunks) * 8

    def epilogue_chunk(self, gemm: Gemm) -> int | None:
        is_large = nominal(gemm.size) >= _WORTH_SAVING_A_PASS * self.limits.cores
        return CHUNK_ROWS if is_large and self.limits.local_bytes >= 2**15 else None

    def alternatives(self, gemm: Gemm) -> list[list[Choices]]:
        layout = gemm.layout
        is_deep = nominal(layout.depth) >= 1024 and nominal(layout.rows * layout.columns) <= 2**20
        return [
            [{"vectors": count} for count in (1, 2, 3, 4)],
            [{"depth": depth} for depth in (64, 128, 256, 384, 512)],
            [{"row_bytes": size} for size in (256, 512, 1024, 2048)],
            [{"rows": count} for count in (128, 256, 512, 1024)],
            [{"parts": count} for count in (1, 2, 4, 8, 16) if is_deep],
        ]

    def other_limits(self, most: Limits) -> list[Limits]:
        limits = self.limits
        return [
            *(replace(limits, vector_bytes=size) for size in (16, 32, 64) if size == 16 or most.local_bytes >= 4096),
            *(replace(limits, cores=ceil_div(limits.cores * n, 2)) for n in (1, 4) if limits.cores < 1024),
        ]

    def transposes_left_factor(self, rows: int, columns: int) -> bool:
        """Every tile across the result would otherwise pack it again."""
        return is_large(rows, 128) and is_large(columns, 512)

    def write_map(self, function: Function) -> None:
        transposed = transposed_view(function)
        if transposed and self.limits.local_bytes >= 2**16:
            maps.write_transposing(function, *transposed, self.limits)
        else:
            task = function.task
            maps.write(function, self.lanes if task.has_stencil else loops.widest_for(task, self.limits))

    def write_reductions(self, function: Function, extent: Extent) -> None:
        reductions.write(function, extent, self.limits)

    def write_gemm(self, function: Function, gemm: Gemm) -> None:
        write_gemm(function, gemm, self.limits, self.choices_for(gemm))

    def write_routine(self, function: Function, routine: Routine) -> None:
        function.tiles = routine.items
        function.body = block("for (int item = first_tile; item < last_tile; item++)", routine_code(function, routine))

    def write_attention(self, function: Function, attention: AttentionPass) -> None:
        write_attention(function, attention, self.limits)

    def dispatch(self, calls: Sequence[tuple[str, str]]) -> str:
        """Every group does an even share of every task, however the driver deals the groups out to its threads."""
        shares = (call.format(f"share(group, groups, {n}), share(group + 1, groups, {n})") for n, call in calls)
        return "\n".join(["const int group = get_group_id(0), groups = get_num_groups(0);", *shares])

    def groups(self, functions: Sequence[Function]) -> int:
        return sizes.computed(self._groups_for, sum(function.task.work for function in functions))

    def _groups_for(self, work: int) -> int:
        return 1 if work < _WORTH_A_THREAD else (16 if work < _WORTH_BALANCING else 256) * self.limits.cores

    def is_serial(self, functions: Sequence[Function]) -> bool:
        work = sum(function.task.work for function in functions)
        return current(work) < _WORTH_A_LAUNCH and work < 4 * _WORTH_A_LAUNCH

    def shares_code(self, function: Function) -> bool:
        return True
