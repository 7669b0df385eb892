"""How a product is shared out on a GPU that has matrix instructions for it."""

from dataclasses import dataclass
from typing import Self

from tensor_stream.backend import DType, nominal

from ...ir.sizes import ceil_div, power_of_two
from ...ir.terms import Gemm, Layout
from ..schedule import Choices, Limits
from .instructions import WGMMA, MatrixInstruction
from .tiles import count

ALIGNMENT = 1024  # in bytes: the pattern of a swizzle repeats after so many
_WGMMA_BYTES = 200 * 1024  # of local memory, which is more than its devices report


def instruction_for(dtype: DType, limits: Limits) -> MatrixInstruction | None:
    return next((each for each in limits.instructions if dtype in each.dtypes and limits.group_size >= 256), None)


@dataclass(frozen=True)
class MatrixTiles:
    """A group computes `height` x `width` results, with four warps for each 64 rows.

    Local memory holds so many `stages`, each a `step` of both factors' `planes`. If it `overlaps`, a step is started
    before the last one has ended, which matters where a core has only one group.
    """

    instruction: MatrixInstruction
    planes: int
    height: int
    width: int
    step: int
    stages: int
    overlaps: int
    warps_across: int

    @property
    def group(self) -> int:
        return 2 * self.height

    @property
    def plane_bytes(self) -> int:
        return ceil_div((self.height + self.width) * self.step * 2, ALIGNMENT) * ALIGNMENT

    @property
    def stage_bytes(self) -> int:
        return self.planes * self.plane_bytes

    @classmethod
    def choose(cls, gemm: Gemm, weight: int, instruction: MatrixInstruction, limits: Limits, tuned: Choices) -> Self:
        """`weight` is a rough count of the epilogue's steps."""
        layout, planes, is_wgmma = gemm.layout, gemm.planes, instruction is WGMMA
        depth, widest = nominal(layout.chunk or layout.depth), 256 if is_wgmma and planes == 1 else 128
        # A wide tile leaves a core no second group, behind whose products its epilogue could hide.
        height, width = _shape(gemm, limits, widest if depth >= max(512, 128 * weight) else 128, is_wgmma)
        height = (gemm.extent and gemm.extent.chunk) or tuned.get("height", height)
        width = min(tuned.get("width", width), widest)
        step = int(min(max(power_of_two(depth), 16), (64 if is_wgmma else 32) // min(planes, 2)))
        is_alone = width > 128 or count(layout, height, width) <= limits.cores
        overlaps, room = int(is_wgmma and is_alone and planes == 1), _WGMMA_BYTES if is_wgmma else limits.local_bytes
        stages = tuned.get("stages", (6 if height + width <= 128 else 4) if is_alone or planes > 1 else 3)
        stages = int(min(stages, ceil_div(depth, step) + 1 + overlaps, room // (planes * (height + width) * step * 2)))
        warps_across = 1 if is_wgmma or width < 32 else 2
        return cls(instruction, planes, height, width, step, max(stages, 2 + overlaps), overlaps, warps_across)


def depth_chunk(layout: Layout, limits: Limits) -> int | None:
    """Cut a deep product with few tiles, so that every core has one, or two if the parts are still long."""
    depth, tiles = nominal(layout.depth), count(layout, *_largest(layout))
    if depth < 1024 or tiles > limits.cores // 2:
        return None
    groups = limits.cores * (2 if depth * tiles >= 1536 * limits.cores else 1)
    return int(ceil_div(depth, 64 * min(groups // tiles, depth // 256)) * 64)


def _largest(layout: Layout) -> tuple[int, int]:
    return 64 if nominal(layout.rows) <= 64 else 128, int(min(max(power_of_two(layout.columns), 16), 128))


def _shape(gemm: Gemm, limits: Limits, widest: int, is_wgmma: bool) -> tuple[int, int]:
    """The tile with which the busiest core ends first. Loads set its pace, or with planes the products do."""
    tallest, natural = _largest(gemm.layout)
    widths = [natural >> shift for shift in range(3) if natural >> shift >= 16]
    widths += [each for each in (96, 192, 256) if is_wgmma and natural == 128 and each <= widest]

    def cost(tile: tuple[int, int]) -> int:
        height, width = tile
        each = height + width + 64 if gemm.planes == 1 else (height + 32) * (width + 32)
        return int(ceil_div(count(gemm.layout, height, width), limits.cores)) * each

    return min(((height, width) for height in dict.fromkeys((tallest, 64)) for width in widths), key=cost)
