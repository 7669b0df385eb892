"""A GEMM, blocked for a CPU's registers and caches."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Self

from tensor_stream.backend import dtypes, sizes

from ...ir.sizes import ceil_div, is_large, is_open, lanes_within, power_of_two
from ...ir.terms import Gemm, Layout
from ..function import Function, fill
from ..schedule import Choices, Limits, gemm_fields, uniform_scope
from ..scope import Place, Scope
from ..type_names import memory_type, register_type
from .loops import along_row, prefetches, transposed_fours
from .reductions import reduce_down

TILES_PER_CORE = 4
CHUNK_ROWS = 48  # that an epilogue reduces at once
_WORTH_A_TILE = 2**16  # in multiplications
_WORTH_PACKING = 64  # in rows
_UNROLLING = {0: 1, 2**24: 2, 2**28: 8}  # steps of depth, by the multiplications that repay the longer build
_WORTH_FETCHING = 2**16  # in elements


@dataclass(frozen=True)
class CpuTiles:
    """Registers hold `lines` rows of `vectors` vectors of `width` columns: one panel's width of the result.

    A tile has at most `max_rows` rows, in whole `unit`s, and `max_panels` panels. It takes the depth `max_depth` at a
    time. These are fixed in the source. The numbers of blocks are arguments, which follow the batch size.
    """

    width: int
    vectors: int
    lines: int
    unit: int
    max_rows: int
    max_panels: int
    max_depth: int
    packs_left: bool
    packed_sweeps: int
    row_blocks: int
    column_blocks: int
    local_bytes: int

    @classmethod
    def choose(cls, gemm: Gemm, limits: Limits, tuned: Choices) -> Self:
        layout, item = gemm.layout, gemm.dtype.size
        width, vectors, lines = _registers(layout.columns, item, limits, tuned.get("vectors"))
        if gemm.extent:
            lines = max(count for count in range(1, lines + 1) if CHUNK_ROWS % count == 0)
        elif not is_open(layout.rows):
            lines = ceil_div(layout.rows, ceil_div(layout.rows, lines))
        panels = ceil_div(layout.columns, width * vectors)
        is_half = gemm.factors[0].dtype in dtypes.HALVES
        packs_left = not layout.left_is_row_major and (is_half or is_large(layout.columns, 4 * width + 1))
        # Packing the left factor is expensive, so a tile that must is wider and shallower, and packs whole cache lines.
        row_bytes, max_depth, max_rows, packed_sweeps = 512, 256, 256, 1
        if layout.left_is_linear and limits.local_bytes >= 2**19:
            row_bytes, max_depth, max_rows, packed_sweeps = (1024, 128, 256, 16) if packs_left else (384, 384, 512, 1)
        row_bytes, max_depth = tuned.get("row_bytes", row_bytes), tuned.get("depth", max_depth)
        max_rows, max_panels = tuned.get("rows", max_rows), max(row_bytes // (item * width * vectors), 1)
        if not is_open(layout.columns):
            max_panels = min(max_panels, panels)
        unit = CHUNK_ROWS if gemm.extent else lines  # blocks have whole numbers of these rows
        max_rows = max_rows // unit * unit

        def local_bytes() -> int:
            return (
                (max_rows + max_depth) * max_panels * vectors * width + max_depth * lines * packed_sweeps
            ) * item + max_depth * 4

        while local_bytes() > limits.local_bytes - 64:
            max_panels, max_rows = max(max_panels // 2, 1), max(max_rows // unit // 2, 1) * unit
            max_depth //= 2

        blocks = lru_cache(1)(partial(_blocks, limits.cores, unit, max_rows, max_panels))
        shape = (layout.batches, layout.rows, layout.columns, layout.chunk or layout.depth, panels)
        row_blocks, column_blocks = (sizes.computed(partial(_one_of, blocks, at), *shape) for at in (0, 1))
        return cls(
            width,
            vectors,
            lines,
            unit,
            max_rows,
            max_panels,
            max_depth,
            packs_left,
            packed_sweeps,
            row_blocks,
            column_blocks,
            local_bytes(),
        )

    def constants(self) -> dict[str, int]:
        varying = ("row_blocks", "column_blocks", "local_bytes")
        return {name: int(value) for name, value in vars(self).items() if name not in varying}


def _blocks(
    cores: int,
    unit: int,
    max_rows: int,
    max_panels: int,
    batches: int,
    rows: int,
    columns: int,
    depth: int,
    panels: int,
) -> tuple[int, int]:
    """How many blocks of rows and of columns give every core some tiles."""
    row_blocks, column_blocks = ceil_div(rows, max_rows), ceil_div(panels, max_panels)
    wanted = min(TILES_PER_CORE * cores, ceil_div(batches * rows * columns * depth, _WORTH_A_TILE)) / batches
    while row_blocks * column_blocks < wanted:
        # Each block of rows packs the right factor again, which costs more than reading the left one again.
        if column_blocks < panels and rows / row_blocks < 4 * columns / column_blocks:
            column_blocks += 1
        elif row_blocks < ceil_div(rows, unit if row_blocks * column_blocks < wanted / 2 else _WORTH_PACKING):
            row_blocks += 1
        else:
            break
    return row_blocks, column_blocks


def _one_of(function: Callable[..., tuple[int, ...]], at: int, *operands: int) -> int:
    return function(*operands)[at]


def _registers(columns: int, item: int, limits: Limits, tuned: int | None) -> tuple[int, int, int]:
    """The vector width, and the block of vectors that does the most useful work for each load."""
    width, registers = min(limits.vector_bytes // item, 16), 32 if limits.vector_bytes >= 64 else 16
    if is_open(columns):
        return width, 2, min((registers - 3) // 2, 8)
    width = min(width, max(power_of_two(columns), 2))

    def lines(vectors: int) -> int:
        return min((registers - vectors - 1) // vectors, 8)  # each row's address takes a general register

    def cost(vectors: int) -> float:
        return ceil_div(columns, width * vectors) * (vectors + 0.5 * (vectors + lines(vectors)) / lines(vectors))

    vectors = tuned or min(range(1, 4 if registers == 16 else 5), key=cost)
    return width, vectors, lines(vectors)


def write_gemm(function: Function, gemm: Gemm, limits: Limits, tuned: Choices) -> None:
    layout, tiles = gemm.layout, CpuTiles.choose(gemm, limits, tuned)
    uniform, fields = uniform_scope(function, gemm.size), gemm_fields(function, gemm)
    at_result = Place("result_row", "column", layout.columns)

    def epilogue(width: int, lanes: int) -> str:
        c_type, extent = register_type(gemm.dtype, width), function.task.extent
        place = Place("line", "column", layout.columns)
        kept = extent and Scope(function, extent.kept_size, place, uniform, width, lanes)

        def full() -> Scope:
            scope = Scope(function, gemm.size, at_result, kept or uniform, width, lanes)
            scope.names[gemm] = scope.let(
                c_type, f"((local const {c_type} *)totals)[(column - first_column) / {width}]"
            )
            return scope

        if not (extent and kept):
            return full().finished(function.task.stores)
        return reduce_down(extent, [kept], lambda _: full(), lambda work: fill("cpu_epilogue_rows", work=work))

    loops = along_row(layout.columns, tiles.width, "first_column", "last_column", epilogue)
    is_one_panel = not is_open(layout.columns) and layout.columns <= tiles.width * tiles.vectors
    left, right = (factor.dtype for factor in gemm.factors)
    in_steps = (tiles.max_depth, layout.chunk or 0)
    # The elements of the left factor that are packed at once: of neighbouring rows, or else of one row.
    piece = lanes_within(layout.pieces[0], *((tiles.lines, 4) if tiles.packs_left else in_steps))
    work = gemm.size * (layout.chunk or layout.depth)
    is_fetched = is_large(gemm.size, _WORTH_FETCHING)
    fetches = prefetches(Scope(function, gemm.size, at_result), stores=function.task.stores) if is_fetched else []
    function.tiles = layout.batches * tiles.row_blocks * tiles.column_blocks
    function.local_bytes = tiles.local_bytes
    function.body = fill(
        "cpu_gemm",
        **fields,
        **tiles.constants(),
        V=register_type(gemm.dtype, tiles.width),
        piece=piece,
        Piece=register_type(gemm.dtype, piece),
        LeftPiece=memory_type(left, piece),
        widens_left=int(left in dtypes.HALVES),
        from_left=function.conversion("from", left, piece),
        from_right=function.conversion("from", right, tiles.width),
        row_blocks=function.number(tiles.row_blocks),
        column_blocks=1 if is_one_panel else function.number(tiles.column_blocks),
        right_is_row_major=int(layout.right_step == 1),
        right_in_fours=int(lanes_within(4, layout.pieces[1], tiles.width, *in_steps) == 4),
        right_fours=_right_fours(fields, tiles.width),
        left_is_linear=int(layout.left_is_linear),
        right_vector=_right_vector(layout, fields, tiles.width),
        unrolled=max(steps for least, steps in _UNROLLING.items() if is_large(work, least)),
        fetches_right=int(is_large(layout.depth * layout.columns, _WORTH_FETCHING) and not is_one_panel),
        fetches_epilogue=int(bool(fetches)),
        epilogue_fetches="\n".join(fetches),
        uniform=uniform or "",
        reduces=int(bool(function.task.extent)),
        epilogue=loops,
    )


def _right_vector(layout: Layout, fields: dict[str, str], width: int) -> str:
    """A vector of the right factor's columns. The last one may be short, and those after it are zeros."""
    step, columns = fields["right_step"], fields["columns"]

    def gathered(positions: list[str]) -> str:
        lanes = [f"from[({position}) * {step}]" for position in positions]
        return f"({fields['Right']}{width})({', '.join(lanes + ['0'] * (width - len(lanes)))})"

    if is_open(layout.columns):
        last = gathered([f"min(column + {lane}, {columns} - 1)" for lane in range(width)])
    else:
        last = gathered(list(map(str, range(layout.columns // width * width, layout.columns))))
    whole = (
        f"vload{width}(0, from + column)"
        if layout.right_step == 1
        else gathered([f"column + {n}" for n in range(width)])
    )
    return f"column + {width} <= {columns} ? {whole} : column < {columns} ? {last} : ({fields['Right']}{width})0"


def _right_fours(fields: dict[str, str], width: int) -> str:
    """A vector of the right factor's columns for each of four steps. Beyond the last column, that one is repeated."""
    last, step = f"{fields['columns']} - 1", fields["right_step"]
    return transposed_fours(fields["Right"], width, lambda lane: f"from + min(column + {lane}, {last}) * {step}")
