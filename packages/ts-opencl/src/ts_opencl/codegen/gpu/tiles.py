"""How a product is shared out among a GPU's work-groups and their work-items, without matrix instructions."""

from dataclasses import dataclass, replace
from typing import Self

from tensor_stream.backend import nominal

from ...ir.sizes import ceil_div, power_of_two
from ...ir.terms import Gemm, Layout
from ..schedule import Choices, Limits

_PADDING = 4  # on each line of local memory, against bank conflicts
_LEAST_STAGED = 16  # columns of sums that an epilogue puts in local memory, with their padding


@dataclass(frozen=True)
class GpuTiles:
    """A `group` of work-items computes `height` x `width` results, taking the depth `step` at a time.

    Each work-item holds `item_rows` x `item_columns` sums. Where that leaves work-items over, they share out the step
    in `slices`.
    """

    group: int
    height: int
    width: int
    step: int
    item_rows: int
    item_columns: int
    slices: int
    local_bytes: int

    @classmethod
    def choose(cls, gemm: Gemm, stores: int, limits: Limits, tuned: Choices) -> Self:
        layout, item = gemm.layout, gemm.dtype.size
        group = min(tuned.get("group", limits.group_size), limits.group_size)
        depth = nominal(layout.chunk or layout.depth)
        is_shallow = depth < 1024
        # A core hides a group's epilogue behind the sums of its other groups, and small tiles give it more of them.
        height, width = _shape(layout, limits, group, largest=64 if item > 4 or (is_shallow and stores > 2) else 128)
        height, width = tuned.get("height", height), tuned.get("width", width)
        height = (gemm.extent and gemm.extent.chunk) or height
        while height * width > (64 if item <= 4 else 32) * group:
            height, width = (height // 2, width) if height > width and not gemm.extent else (height, width // 2)
        area = height * width
        item_rows = 8 if area > 32 * group or (area > 16 * group and height >= width) else 4
        item_columns = 8 if area > 4 * group * item_rows else 4
        slices = group * item_rows * item_columns // area
        staged = slices * height * _LEAST_STAGED * item + (32 * group if gemm.extent else 0)
        if staged > limits.local_bytes and group > 32:
            return cls.choose(gemm, stores, replace(limits, group_size=group // 2), tuned)
        budget = min(limits.local_bytes, max(144 * group, 16 * 1024)) // item
        line = 2 * (height + width + 2 * _PADDING)
        step = int(max(min(16 * slices, 32 if slices < 8 else 64, power_of_two(layout.depth)), slices, 8))
        if area > 32 * group and (group < 256 or (is_shallow and count(layout, height, width) > limits.cores)):
            step = 8  # which leaves the registers for another group
        step = max(tuned.get("step", step), slices)
        while step * line > budget and step > slices:
            step //= 2
        return cls(group, height, width, step, item_rows, item_columns, slices, step * line * item)


def depth_chunk(layout: Layout, limits: Limits) -> int | None:
    """Cut a deep product until there are groups for every core. A shallow one makes do with smaller tiles."""
    tiles, depth = count(layout, *_widest(layout, 256, 128)), nominal(layout.depth)
    if depth < 2048 or tiles >= limits.cores // 2:
        return None
    groups = (2 if tiles >= limits.cores // 4 else 4) * limits.cores  # large partial results are expensive to add up
    return int(max(power_of_two(depth * tiles // groups + 1), 128))


def count(layout: Layout, height: int, width: int) -> int:
    return nominal(layout.batches) * ceil_div(nominal(layout.rows), height) * ceil_div(nominal(layout.columns), width)


def _widest(layout: Layout, group: int, largest: int) -> tuple[int, int]:
    width = int(min(max(power_of_two(layout.columns), 8), largest))
    return int(min(max(power_of_two(layout.rows), 16, group // width), largest)), width


def _shape(layout: Layout, limits: Limits, group: int, largest: int) -> tuple[int, int]:
    """The largest tile that still gives most cores 256 work-items."""
    height, width = _widest(layout, group, largest)
    while height * width > 256 and count(layout, height, width) * group < 0.6 * 256 * limits.cores:
        height, width = (height // 2, width) if height > width else (height, width // 2)
    return height, width
