"""Reductions, running totals and sorting."""

import functools
from dataclasses import replace
from typing import Any

import tensor_stream as tf

from ..building import Value, as_vector, cast, node, nodes, shape_of
from ..writers import like, writes


def _reduced(op_type: str, x: Value, axes: Value, *, keep_dims: bool) -> Value:
    def reduce(operand: Value, named: Any) -> Value:
        if operand.dtype is tf.bool:
            return cast(reduce(cast(operand, tf.int32), named), tf.bool)
        return node(op_type, operand, named, keepdims=int(keep_dims), noop_with_empty_axes=1)

    if not x.perm or axes.array is None:
        return reduce(x, as_vector(axes))
    gone = [x.perm[axis] for axis in axes.axes(x.rank)]
    if keep_dims:
        return like(x, reduce(x.stored(), gone))
    left = [axis for axis in x.perm if axis not in gone]
    return replace(reduce(x.stored(), gone).transposed(map(sorted(left).index, left)), convolved=x.convolved)


for ours, theirs in {"All": "Min", "Any": "Max", **{x: x for x in ("Max", "Mean", "Min", "Prod", "Sum")}}.items():
    writes(ours)(functools.partial(_reduced, f"Reduce{theirs}"))


@writes("ArgMax", "ArgMin")
def position(x: Value, axis: Value, *, output_type: tf.DType, op: tf.Operation) -> Value:
    return cast(node(op.type, x, gives=tf.int64, axis=axis.known("the axis").item(), keepdims=0), output_type)


@writes("Cumsum")
def cumsum(x: Value, axis: Value, *, exclusive: bool = False, reverse: bool = False) -> Value:
    return node("CumSum", x, axis, exclusive=int(exclusive), reverse=int(reverse))


@writes("TopKV2")
def top_k(x: Value, k: Value, descending: bool = True) -> tuple[Value, Value]:
    values, indices = nodes("TopK", x, as_vector(k), dtypes=[x.dtype, tf.int64], largest=int(descending))
    return values, cast(indices, tf.int32)


writes("ArgSort")(lambda x, descending: top_k(x, shape_of(x, -1), descending)[1])
