"""Non-max suppression, which runs on the host."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...graph import dtypes
from ...graph.dtypes import Array
from ...graph.errors import InvalidArgumentError
from ...graph.scopes import name_scope
from ...graph.shapes import merge
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm
from ...ir.nodes import Value, planner
from ...ir.op_def import OpDef, no_gradient
from ..array.padding import pad
from ..basic.callbacks import outputs_from_host
from ..basic.casts import cast
from ..basic.shape_rules import with_rank
from ..basic.shapes import size
from ..basic.sources import convert_to_tensor
from ..basic.static_values import get_static_value

SUPPRESSION = OpDef(
    "NonMaxSuppressionV3",
    dtypes=dtypes.HALVES | {dtypes.float32},
    file_form=FileForm("T T int32 T_threshold T_threshold"),
)
SUPPRESSION.gradient(no_gradient)


@SUPPRESSION.shape_rule
def _selection(boxes: Spec, scores: Spec, *limits: Spec) -> Spec:
    merge(with_rank(boxes, 2, "the boxes"), (with_rank(scores, 1, "the scores")[0], 4))
    for limit, what in zip(limits, ("max_output_size", "iou_threshold", "score_threshold")):
        with_rank(limit, 0, what)
    return Spec(dtypes.int32, (None,))


@SUPPRESSION.rewrite
def _rewrite_suppression(*inputs: Value) -> Sequence[Value]:
    op = planner().origin

    def select(boxes: Array, scores: Array, limit: Array, overlap: Array, least: Array) -> list[Array]:
        if limit < 0 or not 0 <= overlap <= 1:
            problem = (
                f"max_output_size must not be negative and iou_threshold must be in [0, 1], not {limit} and {overlap}"
            )
            raise InvalidArgumentError._at(op, problem)
        corners, scores = boxes.astype(np.float32).reshape(-1, 2, 2), scores.astype(np.float32)
        low, high = corners.min(1), corners.max(1)
        areas, order, kept = (high - low).prod(1), np.argsort(-scores, kind="stable"), list[int]()
        order = order[scores[order] > least]
        while order.size and len(kept) < limit:
            best, order = order[0], order[1:]
            kept.append(best)
            shared = (np.minimum(high[best], high[order]) - np.maximum(low[best], low[order])).clip(0).prod(1)
            union = areas[best] + areas[order] - shared
            order = order[~(np.divide(shared, union, out=np.zeros_like(shared), where=shared > 0) > overlap)]
        return [np.array(kept, np.int32)]

    return outputs_from_host(select, inputs)


def non_max_suppression(
    boxes: Any,
    scores: Any,
    max_output_size: Any,
    iou_threshold: Any = 0.5,
    score_threshold: Any = -np.inf,
    name: str | None = None,
) -> Tensor:
    """The indices of the best boxes [y1, x1, y2, x2], without those that overlap a better one by over the threshold."""
    with name_scope(name, "non_max_suppression", [boxes, scores]):
        boxes = convert_to_tensor(boxes, dtype_hint=dtypes.float32)
        limits = (
            cast(max_output_size, dtypes.int32),
            *(cast(x, dtypes.float32) for x in (iou_threshold, score_threshold)),
        )
        return SUPPRESSION.build(boxes, convert_to_tensor(scores, boxes.dtype), *limits)


def non_max_suppression_padded(
    boxes: Any,
    scores: Any,
    max_output_size: Any,
    iou_threshold: Any = 0.5,
    score_threshold: Any = -np.inf,
    pad_to_max_output_size: bool = False,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """The indices of `non_max_suppression`, which may be padded with zeros, and the number of real ones."""
    kept = non_max_suppression(boxes, scores, max_output_size, iou_threshold, score_threshold, name)
    if not pad_to_max_output_size:
        return kept, size(kept)
    limit = cast(max_output_size, dtypes.int32)
    padded = pad(kept, [[0, limit - size(kept)]])
    padded.set_shape([get_static_value(limit)])
    return padded, size(kept)
