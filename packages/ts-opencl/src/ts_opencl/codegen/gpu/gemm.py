"""A GEMM, tiled for a GPU's work-groups."""

from dataclasses import dataclass
from typing import Self

from tensor_stream.backend import DType, dtypes, nominal

from ...ir.sizes import ceil_div, is_open, multiples_of_four, power_of_two
from ...ir.terms import Gemm, Layout
from ..function import Function, fill
from ..schedule import Limits, gemm_fields, uniform_scope
from ..scope import Place, Scope
from ..type_names import register_type

GROUP = 256
_PADDING = 4  # on each line of local memory, against bank conflicts
_WORTH_TENSOR_CORES = 128  # in depth


@dataclass(frozen=True)
class GpuTiles:
    """A group computes `height` x `width` results, taking the depth `step` at a time.

    Each work-item holds `item_rows` x `item_columns` sums. Where that leaves work-items over, they share out the step
    in `slices`. The sums leave through local memory, `round_rows` of each work-item's rows at a time. Tensor cores
    take only the largest tiles: in smaller ones, splitting the factors costs what they save.
    """

    height: int
    width: int
    step: int
    item_rows: int
    item_columns: int
    slices: int
    round_rows: int
    local_bytes: int
    on_tensor_cores: bool

    @classmethod
    def choose(cls, layout: Layout, dtype: DType, stores: int, limits: Limits) -> Self:
        item, depth = dtype.size, nominal(layout.chunk or layout.depth)
        is_shallow = depth < 1024
        # A core hides a group's epilogue behind the sums of its other groups, and small tiles give it more of them.
        height, width = _shape(layout, limits, largest=64 if item > 4 or (is_shallow and stores > 2) else 128)
        item_rows = 8 if height * width > 4096 and height >= width else 4
        item_columns = 8 if height * width > 1024 * item_rows else 4
        slices = GROUP * item_rows * item_columns // (height * width)
        budget = min(limits.local_bytes, 36 * 1024) // item
        line = 2 * (height + width + 2 * _PADDING)
        step = int(max(min(16 * slices, 64, power_of_two(layout.depth)), slices, 8))
        if height * width > 8192 and is_shallow and _count(layout, height, width) > limits.cores:
            step = 8  # which leaves the registers for a second group
        while step * line > budget and step > slices:
            step //= 2
        suits_tensor_cores = dtype is dtypes.float32 and height == width == 128 and 16 * line <= budget
        on_tensor_cores = limits.has_tensor_cores and suits_tensor_cores and depth >= _WORTH_TENSOR_CORES
        if on_tensor_cores:
            step = 16
        round_rows = item_rows
        while GROUP * round_rows * item_columns > min(budget, 4096):
            round_rows //= 2
        size = max(step * line, GROUP * round_rows * item_columns) * item
        return cls(height, width, step, item_rows, item_columns, slices, round_rows, size, on_tensor_cores)

    @staticmethod
    def depth_chunk(layout: Layout, limits: Limits) -> int | None:
        """Cut a deep product until there are groups for every core. A shallow one makes do with smaller tiles."""
        height, width = _widest(layout, 128)
        tiles, depth = _count(layout, height, width), nominal(layout.depth)
        if depth < 2048 or tiles >= limits.cores // 2:
            return None
        groups = (
            2 if tiles >= limits.cores // 4 else 4
        ) * limits.cores  # large partial results are expensive to add up
        return int(max(power_of_two(depth * tiles // groups + 1), 128))


def _widest(layout: Layout, largest: int) -> tuple[int, int]:
    width = int(min(max(power_of_two(layout.columns), 8), largest))
    return int(min(max(power_of_two(layout.rows), 16, 256 // width), largest)), width


def _count(layout: Layout, height: int, width: int) -> int:
    return nominal(layout.batches) * ceil_div(nominal(layout.rows), height) * ceil_div(nominal(layout.columns), width)


def _shape(layout: Layout, limits: Limits, largest: int) -> tuple[int, int]:
    """The largest tile that still gives nearly every core a group."""
    height, width = _widest(layout, largest)
    while height * width > 256 and _count(layout, height, width) < 0.9 * limits.cores:
        height, width = (height // 2, width) if height > width else (height, width // 2)
    return height, width


def write_gemm(function: Function, gemm: Gemm, limits: Limits) -> None:
    layout, uniform = gemm.layout, uniform_scope(function, gemm.size)
    tiles = GpuTiles.choose(layout, gemm.dtype, len(function.task.stores), limits)
    fields = gemm_fields(function, gemm)
    # Four results at a time keep more of a long epilogue's loads in flight.
    lanes = 4 if multiples_of_four(layout.columns) and tiles.slices == 1 else 1
    place = Place("result_row", "column", layout.columns)
    scope = Scope(function, gemm.size, place, uniform, lanes, is_aligned=True)
    scope.names[gemm] = "total"
    epilogue = scope.finished(function.task.stores)
    function.tiles = layout.batches * ceil_div(layout.rows, tiles.height) * ceil_div(layout.columns, tiles.width)
    function.local_bytes = tiles.local_bytes
    constants = {name: int(value) for name, value in vars(tiles).items()}
    if tiles.on_tensor_cores:
        function.support[fill("tensor_support")] = None
    function.body = fill(
        "gpu_gemm",
        **fields,
        **constants,
        **_factor_code(gemm, tiles, fields, is_left=True),
        **_factor_code(gemm, tiles, fields, is_left=False),
        multiply=fill("tensor_multiply" if tiles.on_tensor_cores else "gpu_multiply", **fields, **constants),
        repair=_repair(fields, lanes) if tiles.on_tensor_cores else "",
        lanes=lanes,
        V=register_type(gemm.dtype, lanes),
        uniform=uniform or "",
        epilogue=epilogue,
    )


def _repair(fields: dict[str, str], lanes: int) -> str:
    right_lanes = ", ".join(f"from[{lane} * {fields['right_step']}]" for lane in range(lanes))
    return fill("tensor_repair", **fields, V=register_type(dtypes.float32, lanes), right_lanes=right_lanes)


def _factor_code(gemm: Gemm, tiles: GpuTiles, fields: dict[str, str], is_left: bool) -> dict[str, str]:
    """The code that brings one step of a factor into local memory."""
    layout = gemm.layout
    if is_left:
        size, along_k = tiles.height, layout.left_is_row_major
        address = f"({fields['left_row']}) + ({fields['left_depth']})"
        names = {"name": "left", "index": "row", "limit": fields["rows"], "exists": fields["left_exists"], "start": "0"}
    else:
        size, along_k = tiles.width, layout.right_step != 1
        address = f"({fields['right_depth']}) + column * {fields['right_step']}"
        names = {"name": "right", "index": "column", "limit": fields["columns"], "exists": "true"}
        names["start"] = f"{tiles.step} * LEFT_LINE"
    lanes = 4 if layout.in_fours[not is_left] and size * tiles.step >= 2 * GROUP else 1
    per_line = (tiles.step if along_k else size) // lanes
    fast, slow = f"item % {per_line} * {lanes}", f"item / {per_line} + n * {GROUP // per_line}"
    shared = {"across": slow if along_k else fast, "down": fast if along_k else slow, "along_k": int(along_k)}
    shared |= {"size": size, "step": tiles.step, "lanes": lanes, "loads": ceil_div(size * tiles.step, GROUP * lanes)}
    shared |= {"T": fields["T"], "V": register_type(gemm.dtype, lanes), "pointer": fields[names["name"]], **names}
    length = layout.rows if is_left else layout.columns
    may_overhang = is_open(length) or length % size or size * tiles.step < GROUP * lanes  # or has work-items to spare
    shared["is_inside"] = "{index} < {limit}".format_map(names) if may_overhang else "true"
    return {f"{part}_{names['name']}": fill(f"gpu_{part}", **shared, address=address) for part in ("fetch", "stash")}
