"""A GEMM on a GPU, with its sums in each work-item's registers."""

from ...ir.sizes import ceil_div
from ...ir.terms import Gemm
from ..function import Function, fill
from ..schedule import Limits, gemm_fields
from ..type_names import memory_type, register_type
from .epilogues import write_epilogue
from .factors import Factor, factors_of
from .tiles import GpuTiles

_LEAST_ROOM = 80  # bytes of local memory for each work-item, in which the epilogue may stage its sums


def write_gemm(function: Function, gemm: Gemm, tiles: GpuTiles, limits: Limits) -> None:
    layout, fields = gemm.layout, gemm_fields(function, gemm)
    function.tiles = layout.batches * ceil_div(layout.rows, tiles.height) * ceil_div(layout.columns, tiles.width)
    function.local_bytes, function.group_size = tiles.local_bytes, tiles.group
    constants = fields | vars(tiles)
    for factor in factors_of(function, gemm, fields, tiles.height, tiles.width):
        constants |= _factor_code(function, factor, tiles, gemm)
    room = min(max(tiles.local_bytes, _LEAST_ROOM * tiles.group * gemm.dtype.size // 4), limits.local_bytes)
    epilogue = write_epilogue(function, gemm, constants, limits, room, "gpu_stage", tiles.slices)
    function.body = fill("gpu_gemm", **constants, multiply=fill("gpu_multiply", **constants), epilogue=epilogue)


def _factor_code(function: Function, factor: Factor, tiles: GpuTiles, gemm: Gemm) -> dict[str, str]:
    """The code that brings one step of a factor into local memory."""
    size, group = factor.size, tiles.group
    lanes = min(factor.piece, 4) if size * tiles.step >= 2 * group else 1
    per_line = (tiles.step if factor.along_k else size) // lanes
    fast, slow = f"(item + n * {group}) % {per_line} * {lanes}", f"item / {per_line} + n * {group} / {per_line}"
    if per_line <= group:
        fast = f"item % {per_line} * {lanes}"
    fields = factor.fields(size * tiles.step < group * lanes) | {
        "across": slow if factor.along_k else fast,
        "down": fast if factor.along_k else slow,
        "start": "0" if factor.name == "left" else f"{tiles.step} * LEFT_LINE",
        "group": group,
        "step": tiles.step,
        "lanes": lanes,
        "loads": ceil_div(size * tiles.step, group * lanes),
        "pointer": factor.pointers[0],
        "T": register_type(gemm.dtype),
        "V": register_type(gemm.dtype, lanes),
        "Stored": memory_type(factor.dtype, lanes),
        "widened": function.conversion("from", factor.dtype, lanes),
    }
    return {f"{part}_{factor.name}": fill(f"gpu_{part}", **fields) for part in ("fetch", "stash")}
