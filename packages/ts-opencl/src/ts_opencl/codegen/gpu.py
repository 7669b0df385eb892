"""The GPU schedule: groups of 256 work-items that read neighbouring addresses and share local memory."""

from collections.abc import Sequence

from tensor_stream.backend import nominal

from ..sizes import ceil_div, multiples_of_four, power_of_two
from ..terms import Extent, Layout, Product, Routine
from .function import Function, block, fill
from .gpu_tiles import GROUP, GpuTiles
from .schedule import (
    Schedule,
    chunk_bounds,
    combine,
    product_fields,
    reductions_of,
    routine_code,
    stores_of,
    uniform_scope,
)
from .scope import Place, Scope
from .type_names import register_type


class GpuSchedule(Schedule):
    group_size = GROUP
    pads_images = False
    merge_ways = 16
    tile_parameters = "int tile"

    def _team(self, extent: Extent) -> int:
        """How many work-items share one reduction."""
        count = power_of_two(extent.chunk or extent.count)
        if extent.inner == 1:
            return min(count, 32) if count <= 256 else min(count // 8, GROUP)
        is_scarce = nominal(extent.outer * extent.chunks * extent.inner) < 32 * self.limits.cores
        return min(max(count // 4, 1), GROUP // min(power_of_two(extent.inner), 8 if is_scarce else 32))

    def reduction_chunk(self, extent: Extent) -> int | None:
        team = self._team(extent)
        steps, groups = nominal(extent.count) // team, ceil_div(nominal(extent.outer * extent.inner) * team, GROUP)
        if steps <= 32 or (steps <= 2048 and groups >= 4 * self.limits.cores):
            return None
        return team * min(max(power_of_two(steps * groups // (8 * self.limits.cores) + 1), 16), 1024, steps // 2)

    def depth_chunk(self, layout: Layout) -> int | None:
        return GpuTiles.depth_chunk(layout, self.limits)

    def write_map(self, function: Function) -> None:
        size = function.task.size
        uniform = uniform_scope(function, size)
        repeats = 4 if nominal(size) >= 32 * GROUP * self.limits.cores else 1
        work = Scope(function, size, Place("at"), uniform).finished(function.task.stores)
        function.tiles = ceil_div(size, GROUP * repeats)
        function.body = fill("gpu_map", repeats=repeats, size=function.size(size), uniform=uniform or "", work=work)

    def write_reductions(self, function: Function, extent: Extent) -> None:
        team, uniform = self._team(extent), uniform_scope(function, extent.kept_size)
        kept = Scope(function, extent.kept_size, Place("line", "column", extent.inner), uniform)
        in_row = Place("outer", "at", extent.count)
        place = (
            in_row
            if extent.inner == 1
            else Place(f"(outer * {function.size(extent.count)} + at)", "column", extent.inner)
        )
        loop = f"for (int at = begin + member; is_real && at < end; at += {team})"
        for number, reduction in enumerate(reductions_of(function)):
            full, total = Scope(function, extent.full_size, place, kept), f"total{number}"
            combined = combine(reduction, total, full.value(reduction.operands[0]))
            c_type = register_type(reduction.dtype)
            kept.lines += [f"{c_type} {total} = {reduction.identity};", block(loop, f"{full}\n{combined}")]
            if team > 1:
                pair = combine(reduction, total, "other")
                kept.lines.append(fill("gpu_combine", T=c_type, total=total, team=team, combine=pair))
            kept.names[reduction] = total
        if stores := stores_of(function, extent.full_size):
            kept.lines.append(block(loop, Scope(function, extent.full_size, place, kept).finished(stores)))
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

    def write_product(self, function: Function, product: Product) -> None:
        layout, uniform = product.layout, uniform_scope(function, product.size)
        tiles = GpuTiles.choose(layout, product.dtype.size, self.limits)
        fields = product_fields(function, product)
        # Four results at a time keep more of a long epilogue's loads in flight.
        lanes = 4 if multiples_of_four(layout.columns) and tiles.slices == 1 else 1
        place = Place("result_row", "column", layout.columns)
        scope = Scope(function, product.size, place, uniform, lanes, is_aligned=True)
        scope.names[product] = "total"
        epilogue = scope.finished(function.task.stores)
        function.tiles = layout.batches * ceil_div(layout.rows, tiles.height) * ceil_div(layout.columns, tiles.width)
        function.local_bytes = tiles.local_bytes
        function.body = fill(
            "gpu_product",
            **fields,
            **vars(tiles),
            **_factor_code(product, tiles, fields, is_left=True),
            **_factor_code(product, tiles, fields, is_left=False),
            lanes=lanes,
            V=register_type(product.dtype, lanes),
            uniform=uniform or "",
            epilogue=epilogue,
        )

    def write_routine(self, function: Function, routine: Routine) -> None:
        function.tiles = ceil_div(routine.items, GROUP)
        work = block(f"if (item < {function.size(routine.items)})", routine_code(function, routine))
        function.body = f"const int item = tile * {GROUP} + get_local_id(0);\n{work}"

    def dispatch(self, calls: Sequence[tuple[str, str]]) -> str:
        """Each group does one tile of one task."""
        lines = ["int tile = get_group_id(0);"]
        for tiles, call in calls[:-1]:
            lines += [f"if (tile < {tiles}) {{ {call.format('tile')} return; }}", f"tile -= {tiles};"]
        return "\n".join([*lines, calls[-1][1].format("tile")])

    def groups(self, functions: Sequence[Function]) -> int:
        return sum(int(function.tiles) for function in functions)


def _factor_code(product: Product, tiles: GpuTiles, fields: dict[str, str], is_left: bool) -> dict[str, str]:
    """The code that brings one step of a factor into local memory."""
    layout = product.layout
    if is_left:
        size, along_k, address = (
            tiles.height,
            layout.left_is_row_major,
            f"({fields['left_row']}) + ({fields['left_depth']})",
        )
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
    shared |= {"T": fields["T"], "V": register_type(product.dtype, lanes), "pointer": fields[names["name"]], **names}
    return {f"{part}_{names['name']}": fill(f"gpu_{part}", **shared, address=address) for part in ("fetch", "stash")}
