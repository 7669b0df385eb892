"""`switch` and `merge`, the primitives of TensorFlow 1's conditionals, which image preprocessing calls directly."""

import functools
import operator
from collections.abc import Sequence
from typing import Any

import tensor_stream as tf

from ...graph.operation import Operation
from ...graph.tensor import Tensor


def switch(data: Any, pred: Any, dtype: Any = None, name: str | None = None) -> tuple[Tensor, Tensor]:
    """`data` twice: for a branch that `merge` takes if `pred` is false, and for one that it takes if it is true."""
    with tf.name_scope(name, "Switch", [data, pred]):
        data, pred = tf.convert_to_tensor(data, dtype), tf.convert_to_tensor(pred, tf.bool)
        outputs = tf.identity(data), tf.identity(data)
        for output, condition in zip(outputs, (~pred, pred)):
            vars(output.op)["_live_if"] = condition
        return outputs


def _is_live(x: Tensor) -> Any:
    """Whether every switch that a tensor comes from has chosen the way to it."""
    conditions, seen, pending = [], {x.op}, list[Operation]([x.op])
    while pending:
        op = pending.pop()
        if "_live_if" in vars(op):
            conditions.append(vars(op)["_live_if"])
        if "_is_merge" not in vars(op):
            sources = [source for source in (*(y.op for y in op.inputs), *op.control_inputs) if source not in seen]
            seen.update(sources)
            pending += sources
    return functools.reduce(operator.and_, conditions, tf.constant(True))


def merge(inputs: Sequence[Any], name: str | None = None) -> tuple[Tensor, Tensor]:
    """The first of some branches that its switches have chosen, and its index."""
    with tf.name_scope(name, "Merge", inputs):
        branches = [tf.convert_to_tensor(x) for x in inputs]
        are_live = [_is_live(x) for x in branches]
        value = tf.case(list(zip(are_live, branches))[:-1], branches[-1]) if branches[1:] else branches[0]
        outputs = tf.identity(value), tf.argmax(tf.cast(are_live, tf.int32), output_type=tf.int32)
        for output in outputs:
            vars(output.op).update(_is_merge=True, _live_if=tf.reduce_any(are_live))
        return outputs
