"""Whether each target is among the highest predictions."""

from typing import Any

import numpy as np

from ...graph import dtypes
from ...graph.scopes import name_scope
from ...graph.shapes import merge
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm
from ...ir.nodes import Value
from ...ir.op_def import OpDef
from ..basic.casts import CAST
from ..basic.filling import IOTA
from ..basic.logic import EQUAL, SELECT
from ..basic.reductions import SUM
from ..basic.shape_rules import with_rank
from ..basic.shapes import EXPAND_DIMS
from ..basic.sources import as_indices, convert_to_tensor

IN_TOP_K = OpDef("InTopKV2", dtypes=dtypes.FLOATS, file_form=FileForm("float32 T"))


def in_top_k(predictions: Any, targets: Any, k: Any, name: str | None = None) -> Tensor:
    """For each row, whether fewer than `k` classes score more than its target.

    It is false if the target is out of range, or if a score is not finite.
    """
    with name_scope(name, "in_top_k", [predictions, targets, k]):
        return IN_TOP_K.build(convert_to_tensor(predictions), as_indices(targets), as_indices(k), name=name)


@IN_TOP_K.shape_rule
def _in_top_k_shape(predictions: Spec, targets: Spec, k: Spec) -> Spec:
    with_rank(k, 0, "k")
    return Spec(dtypes.bool_, merge(with_rank(predictions, 2, "predictions")[:1], with_rank(targets, 1, "targets")))


@IN_TOP_K.decomposition
def _decompose_in_top_k(scores: Value, targets: Value, k: Value) -> Value:
    def count(condition: Value) -> Value:
        return SUM(CAST(condition, DstT=k.dtype), axes=1, keep_dims=False)

    classes = IOTA(size=scores.shape[1], dtype=dtypes.int64)
    is_target = EQUAL(EXPAND_DIMS(CAST(targets, DstT=dtypes.int64), axis=1), classes)
    target = SUM(SELECT(is_target, scores, scores.like(0)), axes=1, keep_dims=True)
    return (count(scores > target) < k) & (count(is_target) > 0) & (count(~(abs(scores) < np.inf)) < 1)
