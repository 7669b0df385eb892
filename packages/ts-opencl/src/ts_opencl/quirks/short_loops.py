"""The schedule for a driver that silently ends a work-item's loops after so many rounds, as Mesa's llvmpipe does."""

from collections.abc import Sequence
from dataclasses import replace

from tensor_stream.backend import nominal

from ..codegen.cpu.schedule import CpuSchedule
from ..codegen.function import Function
from ..codegen.schedule import Limits
from ..ir.terms import Extent, Layout

_LONGEST_SUM = 512
_LOCAL_BYTES = 2048  # which keeps a product's tiles small

# Once the rounds are used up, every loop ends after its first. `report` holds 0 and 3; see `watch.py`.
CHECK = """
uint power = 1;
for (int left = report[1]; left; left--)
    power *= 3;
if (power != 27 && !report[0])
    report[0] = launch + 1;"""


class ShortLoopSchedule(CpuSchedule):
    """Each work-item does one small tile. Tasks do not share kernels, as llvmpipe takes minutes to build a long one."""

    has_own_functions = False
    lanes = 4

    def __init__(self, limits: Limits) -> None:
        super().__init__(replace(limits, vector_bytes=16, local_bytes=_LOCAL_BYTES, argument_bytes=0))

    def reduction_chunk(self, extent: Extent) -> int | None:
        return _LONGEST_SUM if nominal(extent.count) > _LONGEST_SUM else None

    def depth_chunk(self, layout: Layout) -> int | None:
        return _LONGEST_SUM if nominal(layout.depth) > _LONGEST_SUM else None

    def groups(self, functions: Sequence[Function]) -> int:
        return max(int(function.tiles) for function in functions)
