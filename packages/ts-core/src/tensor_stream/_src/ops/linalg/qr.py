"""The QR factorization, which runs on the host."""

from collections.abc import Sequence

import numpy as np

from ...graph import dtypes
from ...graph.tensor import Spec
from ...ir.file_form import FileForm
from ...ir.nodes import Value
from ...ir.op_def import OpDef
from ..basic.callbacks import on_host

# Only what the orthogonal initializer needs: one matrix, of known shape, that is at least as tall as it is wide.
QR = OpDef("Qr", dtypes={dtypes.float32, dtypes.float64}, file_form=FileForm(full_matrices=False))


@QR.shape_rule
def _factors(matrix: Spec, full_matrices: bool = False) -> list[Spec]:
    match matrix.shape:
        case (int(rows), int(columns)) if rows >= columns and not full_matrices:
            return [Spec(matrix.dtype, (rows, columns)), Spec(matrix.dtype, (columns, columns))]
    raise ValueError(f"only the reduced factors of one tall matrix are supported, and this is {matrix}")


@QR.rewrite
def _rewrite_qr(matrix: Value, full_matrices: bool = False) -> Sequence[Value]:
    return on_host(lambda array: list(np.linalg.qr(array)), [matrix], _factors(matrix))
