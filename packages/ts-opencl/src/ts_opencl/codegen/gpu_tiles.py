"""How a product is tiled for a GPU's work-groups."""

from dataclasses import dataclass
from typing import Self

from tensor_stream.backend import nominal

from ..sizes import ceil_div, power_of_two
from ..terms import Layout
from .schedule import Limits

GROUP = 256
_PADDING = 4  # on each line of local memory, against bank conflicts


@dataclass(frozen=True)
class GpuTiles:
    """A group computes `height` x `width` results, taking the depth `step` at a time.

    Each work-item holds `item_rows` x `item_columns` sums. Where that leaves work-items over, they share out the step
    in `slices`. The sums leave through local memory, `round_rows` of each work-item's rows at a time.
    """

    height: int
    width: int
    step: int
    item_rows: int
    item_columns: int
    slices: int
    round_rows: int
    local_bytes: int

    @classmethod
    def choose(cls, layout: Layout, item: int, limits: Limits) -> Self:
        height, width = _shape(layout, limits, largest=128 if item <= 4 else 64)
        item_rows = 8 if height * width > 4096 and height >= width else 4
        item_columns = 8 if height * width > 1024 * item_rows else 4
        slices = GROUP * item_rows * item_columns // (height * width)
        budget = min(limits.local_bytes, 32 * 1024) // item
        line = 2 * (height + width + 2 * _PADDING)
        step = 8 if height * width > 8192 else max(min(16 * slices, 64, power_of_two(layout.depth)), slices, 8)
        while step * line > budget and step > slices:
            step //= 2
        round_rows = item_rows
        while GROUP * round_rows * item_columns > min(budget, 4096):
            round_rows //= 2
        size = max(step * line, GROUP * round_rows * item_columns) * item
        return cls(height, width, step, item_rows, item_columns, slices, round_rows, size)

    @staticmethod
    def depth_chunk(layout: Layout, limits: Limits) -> int | None:
        """Cut a deep product until there are groups for every core. A shallow one makes do with smaller tiles."""
        height, width = _widest(layout, 128)
        tiles, depth = _count(layout, height, width), nominal(layout.depth)
        if depth < 2048 or tiles >= limits.cores // 2:
            return None
        groups = (2 if tiles >= limits.cores // 4 else 4) * limits.cores  # large partial results are dear to add up
        return max(power_of_two(depth * tiles // groups + 1), 128)


def _widest(layout: Layout, largest: int) -> tuple[int, int]:
    width = min(max(power_of_two(layout.columns), 8), largest)
    return min(max(power_of_two(layout.rows), 16, 256 // width), largest), width


def _count(layout: Layout, height: int, width: int) -> int:
    return nominal(layout.batches) * ceil_div(nominal(layout.rows), height) * ceil_div(nominal(layout.columns), width)


def _shape(layout: Layout, limits: Limits, largest: int) -> tuple[int, int]:
    """The largest tile that still gives nearly every core a group."""
    height, width = _widest(layout, largest)
    while height * width > 256 and _count(layout, height, width) < 0.9 * limits.cores:
        height, width = (height // 2, width) if height > width else (height, width // 2)
    return height, width
