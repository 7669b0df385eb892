"""The two factors of a product, in the same terms, for the code that brings them into local memory."""

from collections.abc import Mapping
from typing import NamedTuple

from tensor_stream.backend import DType

from ...ir.sizes import is_open
from ...ir.terms import Gemm
from ..function import Function


class Factor(NamedTuple):
    name: str
    dtype: DType
    pointers: list[str]  # to its planes
    index: str  # type: ignore[assignment]  # the variable for its row, or its column
    length: int  # how many of those it has
    limit: str  # the same, in C
    size: int  # and how many a tile has
    along_k: bool  # whether neighbours in memory differ in k
    piece: int
    address: str
    exists: str = "true"

    def fields(self, has_spare_items: bool = False) -> dict[str, object]:
        may_overhang = has_spare_items or is_open(self.length) or self.length % self.size
        is_inside = f"{self.index} < {self.limit}" if may_overhang else "true"
        return self._asdict() | {"along_k": int(self.along_k), "is_inside": is_inside}


def factors_of(
    function: Function, gemm: Gemm, fields: Mapping[str, str], height: int, width: int
) -> tuple[Factor, Factor]:
    layout, (left, right) = gemm.layout, gemm.factors
    pointers = list(map(function.pointer, gemm.operands))
    in_left = f"({fields['left_row']}) + ({fields['left_depth']})"
    in_right = f"({fields['right_depth']}) + column * {fields['right_step']}"
    rows = ("row", layout.rows, fields["rows"], height, layout.left_is_row_major, layout.pieces[0])
    columns = ("column", layout.columns, fields["columns"], width, layout.right_step != 1, layout.pieces[1])
    return (
        Factor("left", left.dtype, pointers[: gemm.planes], *rows, in_left, fields["left_exists"]),
        Factor("right", right.dtype, pointers[gemm.planes :], *columns, in_right),
    )
