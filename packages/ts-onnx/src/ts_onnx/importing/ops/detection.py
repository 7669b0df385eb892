"""Non-maximum suppression."""

from typing import Any

import numpy as np

import tensor_stream as tf
from tensor_stream import Tensor

from ..converters import on_tensors
from ..values import positions, scalar, sizes_of, vector


@on_tensors("NonMaxSuppression")
def non_max_suppression(
    boxes: Tensor,
    scores: Tensor,
    most: Tensor | None = None,
    iou_threshold: Tensor | None = None,
    score_threshold: Tensor | None = None,
    *,
    center_point_box: int,
) -> Any:
    """Each round of the loop takes the best box that is left, for all images and classes at once."""
    first, second = boxes[:, None, :, :2], boxes[:, None, :, 2:]
    if center_point_box:
        first, second = first - second / 2, first + second / 2
    low, high = tf.minimum(first, second), tf.maximum(first, second)
    areas = tf.reduce_prod(high - low, -1)
    batch, classes, count = sizes_of(scores)
    never = tf.constant(np.iinfo(np.int32).max, tf.int64)

    def take(round: Tensor, left: Tensor, rounds: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        best = tf.argmax(tf.where_v2(left, tf.maximum(scores, scores.dtype.min), -np.inf), -1)
        is_best = left & tf.equal(positions(count), best[..., None])
        its_low, its_high = (tf.reduce_sum(tf.where_v2(is_best[..., None], x, 0), 2, True) for x in (low, high))
        shared = tf.reduce_prod(tf.maximum(tf.minimum(high, its_high) - tf.maximum(low, its_low), 0), -1)
        union = areas + tf.reduce_prod(its_high - its_low, -1) - shared
        overlaps = tf.div_no_nan(shared, union) > (0 if iou_threshold is None else scalar(iou_threshold))
        return round + 1, left & ~is_best & ~overlaps, tf.where_v2(is_best, round, rounds)

    limit = 0 if most is None else scalar(most)
    left = tf.ones_like(scores, tf.bool) if score_threshold is None else scores > scalar(score_threshold)
    start = [tf.constant(0, tf.int64), left, tf.fill(vector([batch, classes, count]), never)]
    rounds = tf.while_loop(lambda round, left, _: (round < limit) & tf.reduce_any(left), take, start)[2]
    taken = tf.where(rounds < never)
    return tf.gather(taken, tf.argsort((taken[:, 0] * classes + taken[:, 1]) * count + tf.gather_nd(rounds, taken)))
