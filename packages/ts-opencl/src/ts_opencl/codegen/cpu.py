"""The CPU schedule: groups of one work-item, each running plain loops over explicit vectors."""

from collections.abc import Callable, Sequence

from tensor_stream.backend import nominal

from ..sizes import ceil_div, common_run, is_open, power_of_two
from ..terms import Extent, Layout, Product, Reduction, Routine
from .cpu_tiles import TILES_PER_CORE, CpuTiles
from .function import Function, block, fill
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

_PIECE = 1024  # elements of a row that make one tile of elementwise work
_LONGEST_SUM = 2048  # additions into one lane, which bounds the rounding error
_WORTH_A_THREAD = 2**14  # in elements


def _along_row(length: int, width: int, begin: str, end: str, body: Callable[[int, int], str]) -> str:
    """Loops `column` over a range that starts at a multiple of `width`. `body(width, lanes)` gives the code."""
    parts = [f"int column = {begin};"]
    if is_open(length) or length >= width:
        parts.append(block(f"for (; column + {width} <= {end}; column += {width})", body(width, width)))
    if is_open(length):
        parts.append(block(f"for (; column < {end}; column++)", body(1, 1)))
    elif length % width:
        parts.append(block(f"if (column < {end})", body(width, length % width)))
    return block("", "\n".join(parts))


class CpuSchedule(Schedule):
    group_size = 1
    pads_images = True
    merge_ways = 4
    tile_parameters = "int first_tile, int last_tile"

    def _width(self, length: int) -> int:
        native = self.limits.vector_bytes // 4
        return native if is_open(length) else min(native, power_of_two(length))

    def reduction_chunk(self, extent: Extent) -> int | None:
        longest = _LONGEST_SUM * (self._width(extent.count) if extent.inner == 1 else 1)
        return longest // 2 if nominal(extent.count) > longest else None

    def depth_chunk(self, layout: Layout) -> int | None:
        if nominal(layout.depth) <= _LONGEST_SUM or nominal(layout.rows * layout.columns) > 2**13 * self.limits.cores:
            return None
        return ceil_div(layout.depth, TILES_PER_CORE * self.limits.cores)

    def write_map(self, function: Function) -> None:
        task = function.task
        length = common_run([task.size, *(lookup.run for lookup in task.lookups if lookup.size > 1)])
        uniform = uniform_scope(function, task.size)

        def body(width: int, lanes: int) -> str:
            return Scope(function, task.size, Place("row", "column", length), uniform, width, lanes).finished(
                task.stores
            )

        pieces = ceil_div(length, _PIECE)
        loops = _along_row(length, self._width(length), "begin", "end", body)
        function.tiles = task.size // length * pieces
        sizes = {"pieces": function.size(pieces), "piece": _PIECE, "length": function.size(length)}
        function.body = fill("cpu_map", uniform=uniform or "", loops=loops, **sizes)

    def write_reductions(self, function: Function, extent: Extent) -> None:
        uniform = uniform_scope(function, extent.kept_size)
        if extent.inner == 1:
            blocks, work = 1, self._reduce_row(function, extent, uniform)
        else:
            width = min(
                2 * self._width(extent.inner), 16, power_of_two(extent.inner) if not is_open(extent.inner) else 16
            )
            blocks = ceil_div(extent.inner, width)
            begin = f"tile % {function.size(blocks)} * {width}"
            end = f"min({begin} + {width}, {function.size(extent.inner)})"
            work = _along_row(
                extent.inner, width, begin, end, lambda *v: _reduce_columns(function, extent, uniform, *v)
            )
        function.tiles = extent.outer * extent.chunks * blocks
        bounds = chunk_bounds(function, extent)
        function.body = fill(
            "cpu_reduce", uniform=uniform or "", blocks=function.size(blocks), bounds=bounds, work=work
        )

    def _reduce_row(self, function: Function, extent: Extent, uniform: Scope | None) -> str:
        """The lanes lie along the reduced axis, and are combined at the end."""
        kept, width = Scope(function, extent.kept_size, Place("line"), uniform), self._width(extent.count)

        def full(width: int, lanes: int) -> Scope:
            return Scope(function, extent.full_size, Place("outer", "column", extent.count), kept, width, lanes)

        for number, reduction in enumerate(reductions_of(function)):
            total, totals = f"total{number}", f"totals{number}"

            def body(
                used: int, lanes: int, reduction: Reduction = reduction, total: str = total, totals: str = totals
            ) -> str:
                scope = full(used, lanes)
                element = scope.value(reduction.operands[0])
                combined = (
                    combine(reduction, totals, element)
                    if lanes == width
                    else _fold(reduction, total, element, used, lanes)
                )
                return f"{scope}\n{combined}"

            loops = _along_row(extent.count, width, "begin", "end", body)
            start = [_accumulator(reduction, total, 1), _accumulator(reduction, totals, width)]
            kept.lines += [*start, loops, _fold(reduction, total, totals, width, width)]
            kept.names[reduction] = total
        if stores := stores_of(function, extent.full_size):
            kept.lines.append(_along_row(extent.count, width, "begin", "end", lambda *v: full(*v).finished(stores)))
        return kept.finished(stores_of(function, extent.kept_size))

    def write_product(self, function: Function, product: Product) -> None:
        layout, tiles = product.layout, CpuTiles.choose(product, self.limits)
        uniform, fields = uniform_scope(function, product.size), product_fields(function, product)

        def epilogue(width: int, lanes: int) -> str:
            scope = Scope(function, product.size, Place("result_row", "column", layout.columns), uniform, width, lanes)
            total = (
                f"totals[(column - first_column) / {width}]"
                if width > 1
                else "((local $T *)totals)[column - first_column]"
            )
            scope.names[product] = scope.let(scope.type(product.dtype), total.replace("$T", fields["T"]))
            return scope.finished(function.task.stores)

        step, last = fields["right_step"], f"{fields['columns']} - 1"
        gathered = ", ".join(f"from[min(column + {lane}, {last}) * {step}]" for lane in range(tiles.width))
        loops = _along_row(layout.columns, tiles.width, "first_column", "last_column", epilogue)
        single_panel = not is_open(layout.columns) and layout.columns <= tiles.width * tiles.vectors
        function.tiles = layout.batches * tiles.row_blocks * tiles.column_blocks
        function.local_bytes = tiles.local_bytes
        function.body = fill(
            "cpu_product",
            **fields,
            **tiles.constants(),
            V=register_type(product.dtype, tiles.width),
            row_blocks=function.number(tiles.row_blocks),
            column_blocks=1 if single_panel else function.number(tiles.column_blocks),
            right_is_row_major=int(layout.right_step == 1),
            left_is_linear=int(layout.left_is_linear),
            gathered=gathered,
            uniform=uniform or "",
            epilogue=loops,
        )

    def write_routine(self, function: Function, routine: Routine) -> None:
        function.tiles = routine.items
        function.body = block("for (int item = first_tile; item < last_tile; item++)", routine_code(function, routine))

    def dispatch(self, calls: Sequence[tuple[str, str]]) -> str:
        """Every group does an even share of every task, however the driver deals the groups out to its threads."""
        shares = (call.format(f"share(group, groups, {n}), share(group + 1, groups, {n})") for n, call in calls)
        return "\n".join(["const int group = get_group_id(0), groups = get_num_groups(0);", *shares])

    def groups(self, functions: Sequence[Function]) -> int:
        work = sum(_work(function) for function in functions)
        return 1 if work < _WORTH_A_THREAD else 16 * self.limits.cores


def _work(function: Function) -> int:
    task = function.task
    if task.product:
        return task.product.size * (1 + task.product.layout.depth // 32)
    if task.routine:
        return max(term.size for term in task.routine.arrays.values())
    return task.extent.full_size if task.extent else task.size


def _accumulator(reduction: Reduction, name: str, width: int) -> str:
    c_type = register_type(reduction.dtype, width)
    return f"{c_type} {name} = ({c_type})({reduction.identity});"


def _fold(reduction: Reduction, total: str, vector: str, width: int, lanes: int) -> str:
    return "\n".join(combine(reduction, total, f"{vector}.s{lane:x}" if width > 1 else vector) for lane in range(lanes))


def _reduce_columns(function: Function, extent: Extent, uniform: Scope | None, width: int, lanes: int) -> str:
    """Each lane is a reduction of its own."""
    kept = Scope(function, extent.kept_size, Place("line", "column", extent.inner), uniform, width, lanes)
    place = Place(f"(outer * {function.size(extent.count)} + at)", "column", extent.inner)
    loop = "for (int at = begin; at < end; at++)"
    for number, reduction in enumerate(reductions_of(function)):
        full, total = Scope(function, extent.full_size, place, kept, width, lanes), f"total{number}"
        combined = combine(reduction, total, full.value(reduction.operands[0]))
        kept.lines += [_accumulator(reduction, total, width), block(loop, f"{full}\n{combined}")]
        kept.names[reduction] = total
    if stores := stores_of(function, extent.full_size):
        kept.lines.append(block(loop, Scope(function, extent.full_size, place, kept, width, lanes).finished(stores)))
    return kept.finished(stores_of(function, extent.kept_size))
