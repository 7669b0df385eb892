"""The GPU schedule: groups of 32 to 256 work-items that read neighbouring addresses and share local memory."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

from tensor_stream.backend import DType, dtypes, nominal

from ...ir.attention import AttentionPass
from ...ir.sizes import ceil_div
from ...ir.terms import Extent, Gemm, Routine
from ..function import Function, block, fill
from ..schedule import Choices, Limits, Schedule, routine_code, stores_of
from . import maps, matrix_tiles, reductions, tiles
from .attention import write_attention
from .gemm import write_gemm
from .instructions import WGMMA, MatrixInstruction
from .matrix_gemm import write_matrix_gemm
from .matrix_tiles import MatrixTiles, instruction_for
from .tiles import GpuTiles

_WORTH_SAVING_A_PASS = 4096  # elements for each core
_DEEPEST = 2**16  # so that one group's sums end long before a display's watchdog would stop them
_WORTH_SAVING_SCORES = 2**26
_WORTH_SPLITTING = 96  # products for each element of the factors


class GpuSchedule(Schedule):
    pads_images = False
    has_own_functions = False
    merge_ways = 16
    lanes = 4
    item_steps = 64
    can_split_launches = True
    tile_parameters = "int tile"

    @property
    def group_size(self) -> int:
        return self.limits.group_size

    @property
    def preamble(self) -> str:
        return fill("round_pair") if self.has_instructions_for(dtypes.bfloat16) else ""

    def reduction_chunk(self, extent: Extent) -> int | None:
        return reductions.chunk(extent, self.limits)

    def scores_worth_fusing(self, dtype: DType, depths: int) -> int | None:
        """Without matrix instructions, fused attention takes longer than stored scores, and only saves memory."""
        if 96 * (depths + 32) + 2048 > self.limits.local_bytes:
            return None
        return 0 if dtype in dtypes.HALVES and self.has_instructions_for(dtype) else _WORTH_SAVING_SCORES

    def has_instructions_for(self, dtype: DType) -> bool:
        is_split = dtype is dtypes.float32 and self.limits.splits_floats
        return instruction_for(dtypes.bfloat16 if is_split else dtype, self.limits) is not None

    def splits_floats(self, gemm: Gemm) -> bool:
        """The planes cost a pass over each factor, which only many uses of each element repay."""
        layout = gemm.layout
        if not all(each.dtype is dtypes.float32 for each in gemm.factors) or not self.has_instructions_for(
            dtypes.float32
        ):
            return False
        if (tuned := self.choices_for(gemm).get("planes")) is not None:
            return tuned > 1
        work = nominal(gemm.size * layout.depth)
        is_reused = work >= _WORTH_SPLITTING * nominal(sum(each.size for each in gemm.factors))
        return min(layout.pieces) > 1 and work >= 2**22 * self.limits.cores and is_reused

    def _instruction(self, gemm: Gemm) -> MatrixInstruction | None:
        left, right = (factor.dtype for factor in gemm.factors)
        return instruction_for(left, self.limits) if left is right else None

    def depth_chunk(self, gemm: Gemm) -> int | None:
        if parts := self.choices_for(gemm).get("parts"):
            return int(ceil_div(nominal(gemm.layout.depth), 64 * parts) * 64)
        chunk = (matrix_tiles if self._instruction(gemm) else tiles).depth_chunk(gemm.layout, self.limits)
        return min(chunk or _DEEPEST, _DEEPEST) if nominal(gemm.layout.depth) > 2 * _DEEPEST else chunk

    def alternatives(self, gemm: Gemm) -> list[list[Choices]]:
        layout = gemm.layout
        can_split = gemm.dtype is dtypes.float32 and (gemm.planes > 1 or gemm.factors[0].dtype is gemm.dtype)
        planes = (1, 3) if can_split and self.has_instructions_for(dtypes.float32) else ()
        details: list[Choices] = [{"step": step} for step in (8, 16, 32, 64)]
        details += [{"group": size} for size in (64, 128, 256)]
        if self._instruction(gemm):
            details = [{"stages": count} for count in (2, 3, 4, 6)]
        fitting = (
            (h, w)
            for h, w in self._tile_shapes(gemm)
            if h < max(2 * nominal(layout.rows), 65) and w < max(2 * nominal(layout.columns), 17)
        )
        parts = [
            count for count in (1, 2, 3, 4, 8, 16, 32, 64, 128) if count == 1 or 128 * count <= nominal(layout.depth)
        ]
        return [
            [{"planes": count} for count in planes],
            [{"height": height, "width": width} for height, width in fitting],
            [{"parts": count} for count in parts if count * nominal(layout.rows * layout.columns) <= 2**24],
            details,
        ]

    def _tile_shapes(self, gemm: Gemm) -> list[tuple[int, int]]:
        if instruction := self._instruction(gemm):
            widths = (16, 32, 64, 96, 128, 192, 256) if instruction is WGMMA else (16, 32, 64, 128)
            return list(itertools.product((64, 128), widths))
        shapes = itertools.product((16, 32, 64, 128), repeat=2)
        return [(h, w) for h, w in shapes if h * w <= 64 * self.limits.group_size and h <= 4 * w <= 16 * h]

    def other_limits(self, most: Limits) -> list[Limits]:
        limits = self.limits
        return [
            *(replace(limits, group_size=size) for size in (32, 64, 128, 256) if size <= most.group_size),
            *(replace(limits, vector_bytes=size) for size in (4, 8, 16, 32)),
            *(replace(limits, cores=ceil_div(limits.cores * n, 2)) for n in (1, 4, 8) if limits.cores < 1024),
        ]

    def epilogue_chunk(self, gemm: Gemm) -> int | None:
        is_large = nominal(gemm.size) >= _WORTH_SAVING_A_PASS * self.limits.cores
        return self._tiles(gemm).height if is_large else None

    def _tiles(self, gemm: Gemm, stores: int = 1, weight: int = 0) -> GpuTiles | MatrixTiles:
        tuned = self.choices_for(gemm)
        if "height" in tuned and (tuned["height"], tuned["width"]) not in self._tile_shapes(gemm):
            tuned = {}  # they were meant for instructions that have since been refused
        if instruction := self._instruction(gemm):
            return MatrixTiles.choose(gemm, weight, instruction, self.limits, tuned)
        return GpuTiles.choose(gemm, stores, self.limits, tuned)

    def write_map(self, function: Function) -> None:
        maps.write(function, self.limits)

    def write_reductions(self, function: Function, extent: Extent) -> None:
        reductions.write(function, extent, self.limits)

    def write_gemm(self, function: Function, gemm: Gemm) -> None:
        chosen = self._tiles(gemm, len(stores_of(function, gemm.size)), len(function.task.members))
        if isinstance(chosen, MatrixTiles):
            write_matrix_gemm(function, gemm, chosen, self.limits)
        else:
            write_gemm(function, gemm, chosen, self.limits)

    def write_routine(self, function: Function, routine: Routine) -> None:
        function.tiles = ceil_div(routine.items, self.group_size)
        work = block(f"if (item < {function.number(routine.items)})", routine_code(function, routine))
        function.body = f"const int item = tile * {self.group_size} + get_local_id(0);\n{work}"

    def write_attention(self, function: Function, attention: AttentionPass) -> None:
        write_attention(function, attention, self.limits)

    def dispatch(self, calls: Sequence[tuple[str, str]]) -> str:
        """Each group does one tile of one task. A long launch comes in pieces, each with an offset."""
        steps = (f"if (tile < {count}) {{ {call.format('tile')} return; }}\ntile -= {count};" for count, call in calls)
        return "\n".join(
            ["int tile = get_group_id(0) + (uint)(get_global_offset(0) / 32) / (uint)(get_local_size(0) / 32);", *steps]
        )

    def groups(self, functions: Sequence[Function]) -> int:
        return sum(function.tiles for function in functions)
