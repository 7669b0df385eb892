"""A GEMM of a half type, or of planes of one, on a GPU's matrix instructions."""

import math
from functools import partial

from tensor_stream.backend import DType, dtypes

from ...ir.sizes import ceil_div
from ...ir.terms import Gemm
from ..function import Function, fill
from ..schedule import Limits, gemm_fields
from ..type_names import memory_type, register_type
from .epilogues import write_epilogue
from .factors import Factor, factors_of
from .instructions import WGMMA, MatrixInstruction
from .matrix_tiles import ALIGNMENT, MatrixTiles

_LONGEST_LINE = 64  # in elements


def write_matrix_gemm(function: Function, gemm: Gemm, tiles: MatrixTiles, limits: Limits) -> None:
    layout, fields, instruction = gemm.layout, gemm_fields(function, gemm), tiles.instruction
    function.tiles = layout.batches * ceil_div(layout.rows, tiles.height) * ceil_div(layout.columns, tiles.width)
    function.group_size, function.is_heavy = tiles.group, True
    function.local_bytes = tiles.stages * tiles.stage_bytes + ALIGNMENT * (instruction is WGMMA)
    constants = (
        fields
        | vars(tiles)
        | {"group": tiles.group, "stage_bytes": tiles.stage_bytes, "plane_bytes": tiles.plane_bytes}
    )
    constants |= use_instruction(function, instruction, gemm.factors[0].dtype, tiles.width)
    function.instruction = instruction, gemm.dtype if tiles.planes > 1 else gemm.factors[0].dtype
    constants["target"] = "step_sums" if tiles.planes > 1 else "sums"
    copies, factors = [], factors_of(function, gemm, fields, tiles.height, tiles.width)
    for factor in factors:
        line = tiles.step if factor.along_k else math.gcd(factor.size, _LONGEST_LINE)
        constants |= {f"{factor.name}_line": line, f"{factor.name}_along_k": int(factor.along_k)}
        constants[f"{factor.name}_form"] = "rows" if factor.along_k else "columns"
        copies.append(_copy(factor, line, tiles))
    room = max(function.local_bytes, 72 * 1024 if instruction is WGMMA else limits.local_bytes)
    function.body = fill(
        "matrix_gemm",
        **constants,
        copies="\n".join(copies),
        copies_async=int(instruction.copies_async),
        multiply=fill(f"{instruction.family}_multiply", **constants),
        epilogue=write_epilogue(
            function, gemm, constants, limits, room, "matrix_stage", repair=partial(_repair, function, *factors)
        ),
    )


def _repair(function: Function, left: Factor, right: Factor, lanes: int) -> str:
    if len(left.pointers) == 1:
        return ""
    widened = function.conversion("from", left.dtype)
    x, y = (
        " + ".join(f"{widened}({plane}[{each.address}])" for plane in each.pointers[::-1]) for each in (left, right)
    )
    shifted = f"({register_type(dtypes.float32, lanes)})({''.join(f'total.s{at}, ' for at in range(1, lanes))}sum)"
    is_spoilt = "any(isnan(total))" if lanes > 1 else "isnan(total)"
    return fill("matrix_repair", is_spoilt=is_spoilt, lanes=lanes, shifted=shifted, left=x, right=y, exists=left.exists)


def use_instruction(function: Function, instruction: MatrixInstruction, dtype: DType, width: int) -> dict[str, object]:
    """Gives a function the macros that spell an instruction, and gives the fields that name them."""
    kind, count = "bf16" if dtype is dtypes.bfloat16 else "f16", width // 2
    names: dict[str, object] = {"kind": kind, "depth_at_once": instruction.depth, "is_wgmma": int(instruction is WGMMA)}
    registers = {
        "registers": ",".join(f"%{at}" for at in range(count)),
        "operands": ",".join(f"%{at}" for at in range(count, count + 3)),
        "transposes": ",".join(f"%{at}" for at in range(count + 3, count + 5)),
        "sums": ",".join(f'"+f"(sums[{at}])' for at in range(count)),
    }
    function.instruction = instruction, dtype
    function.support |= dict.fromkeys(
        [fill("matrix_support"), fill(f"{instruction.family}_support", **names, **registers, width=width)]
    )
    return names


def _copy(factor: Factor, line: int, tiles: MatrixTiles) -> str:
    """The code that starts to bring one step of a factor into local memory."""
    per_line, elements = line // factor.piece, factor.size * tiles.step
    return fill(
        "matrix_copy",
        **factor.fields(),
        start=0 if factor.name == "left" else 2 * tiles.height * tiles.step,
        step=tiles.step,
        line=line,
        per_line=per_line,
        lines_at_once=tiles.group // per_line,
        copies=ceil_div(elements, tiles.group * factor.piece),
        has_spare_items=int(elements % (tiles.group * factor.piece) > 0),
        is_async=int(tiles.instruction.copies_async and factor.piece > 1),
        Piece=memory_type(factor.dtype, factor.piece),
        planes=tiles.planes,
        plane_bytes=tiles.plane_bytes,
        each_plane=", ".join(factor.pointers),
    )
