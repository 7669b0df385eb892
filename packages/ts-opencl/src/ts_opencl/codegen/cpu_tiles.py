"""How a product is blocked for a CPU's registers and caches."""

from dataclasses import dataclass
from typing import Self

from tensor_stream.backend import nominal

from ..sizes import ceil_div, is_open, power_of_two
from ..terms import Product
from .schedule import Limits

TILES_PER_CORE = 4
_WORTH_A_TILE = 2**16  # in multiplications


@dataclass(frozen=True)
class CpuTiles:
    """Registers hold `lines` rows of `vectors` vectors of `width` columns: one panel's width of the result.

    A tile has at most `max_rows` rows and `max_panels` panels, and takes the depth `max_depth` at a time. These are
    fixed in the source. The numbers of blocks are arguments, so that they can follow the batch size.
    """

    width: int
    vectors: int
    lines: int
    max_rows: int
    max_panels: int
    max_depth: int
    packs_left: bool
    row_blocks: int
    column_blocks: int
    local_bytes: int

    @classmethod
    def choose(cls, product: Product, limits: Limits) -> Self:
        layout, item = product.layout, product.dtype.size
        width, vectors, lines = _registers(layout.columns, item, limits)
        if not is_open(layout.rows):
            lines = ceil_div(layout.rows, ceil_div(layout.rows, lines))
        panels = int(ceil_div(layout.columns, width * vectors))
        max_panels = max(512 // (item * width * vectors), 1)
        if not is_open(layout.columns):
            max_panels = min(max_panels, panels)
        max_rows, max_depth = 256 // lines * lines, 256

        def local_bytes() -> int:
            return ((max_rows + max_depth) * max_panels * vectors * width + max_depth * lines) * item + max_depth * 4

        while local_bytes() > limits.local_bytes - 64:
            max_panels, max_rows = max(max_panels // 2, 1), max(max_rows // lines // 2, 1) * lines
            max_depth //= 2

        rows = int(layout.rows)
        row_blocks, column_blocks = ceil_div(rows, max_rows), ceil_div(panels, max_panels)
        work = int(layout.batches) * rows * int(layout.columns) * int(layout.chunk or layout.depth)
        wanted = min(TILES_PER_CORE * limits.cores, ceil_div(work, _WORTH_A_TILE)) / int(layout.batches)
        while row_blocks * column_blocks < wanted:
            # Each block of rows packs the right factor again, which costs more than reading the left one again.
            if column_blocks < panels and rows / row_blocks < 4 * layout.columns / column_blocks:
                column_blocks += 1
            elif row_blocks < ceil_div(rows, lines):
                row_blocks += 1
            else:
                break
        packs_left = not layout.left_is_row_major and nominal(layout.columns) > 4 * width
        return cls(
            width, vectors, lines, max_rows, max_panels, max_depth, packs_left, row_blocks, column_blocks, local_bytes()
        )

    def constants(self) -> dict[str, int]:
        names = ("width", "vectors", "lines", "max_rows", "max_panels", "max_depth", "packs_left")
        return {name: int(getattr(self, name)) for name in names}


def _registers(columns: int, item: int, limits: Limits) -> tuple[int, int, int]:
    """The vector width, and the block of vectors that does the most useful work for each load."""
    width, registers = min(limits.vector_bytes // item, 16), 32 if limits.vector_bytes >= 64 else 16
    if is_open(columns):
        return width, 2, min((registers - 3) // 2, 8)
    width = min(width, max(power_of_two(columns), 2))

    def lines(vectors: int) -> int:
        return min((registers - vectors - 1) // vectors, 8)  # each row's address takes a general register

    def cost(vectors: int) -> float:
        return ceil_div(columns, width * vectors) * (vectors + 0.5 * (vectors + lines(vectors)) / lines(vectors))

    vectors = min(range(1, registers // 8 + 2), key=cost)
    return width, vectors, lines(vectors)
