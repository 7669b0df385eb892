"""The ops that every rank runs together. Each takes any number of tensors, and `labels` that name them in errors.

A graph holds neither the rank nor the number of ranks, so a saved one serves any job. Gradients are Horovod's: the
ranks' gradients are averaged, but for those of a sum, which are summed.
"""

import operator
from collections.abc import Callable, Mapping, Sequence
from enum import Enum, auto
from functools import partial
from typing import Any

import numpy as np

import tensor_stream as tf
from tensor_stream.backend import Array, OpDef, Spec, Value, dtypes, on_host, outputs_from_host, planner

from . import transport
from .calls import Call
from .job import rank, size
from .runs import COLLECTIVES, plan_exchange


class Reduction(Enum):
    Average = auto()
    Sum = auto()


Average, Sum = Reduction.Average, Reduction.Sum


def _number(op_type: str, number: Callable[[], int]) -> OpDef:
    definition = OpDef(op_type, lambda: Spec(dtypes.int32, ()))
    definition.rewrite(lambda: planner().constant(number(), dtypes.int32))
    return definition


RANK, SIZE = _number("MpiRank", rank), _number("MpiSize", size)


def _like_inputs(*inputs: Spec, **_: Any) -> list[Spec]:
    return [Spec(x.dtype, x.shape) for x in inputs]


ALLREDUCE = OpDef("MpiAllreduce", _like_inputs, dtypes=dtypes.NUMBERS, pure=False)
ALLGATHER = OpDef("MpiAllgather", pure=False)
BROADCAST = OpDef("MpiBroadcast", _like_inputs, pure=False)
COLLECTIVES.update(definition.type for definition in (ALLREDUCE, ALLGATHER, BROADCAST))


def _call(verb: str, labels: Sequence[str], specs: Sequence[Spec]) -> Call:
    shapes = ([size and int(size) for size in spec.shape or ()] for spec in specs)
    described = (f"{spec.dtype.name}{shape}" for spec, shape in zip(specs, shapes))
    return Call(f"{verb} '{planner().origin.name}'", dict(zip(labels, described)))


def _keeping_shapes(
    verb: str, exchange: Callable[[Sequence[Array]], Sequence[Array]], inputs: Sequence[Value], labels: Sequence[str]
) -> Sequence[Value]:
    if size() == 1:
        return inputs
    filled = [value for value in inputs if value.size]
    callback = partial(on_host, results=_like_inputs(*filled))
    results = iter(plan_exchange(_call(verb, labels, inputs), exchange, filled, callback))
    return [next(results) if value.size else value for value in inputs]


def _from_totals(share: Callable[[tf.Operation, tf.Tensor, tf.Tensor], tf.Tensor]) -> Callable[..., Any]:
    """A gradient rule that combines all the ranks' gradients, and gives each input `x` its `share(op, x, total)`."""

    def gradient(op: tf.Operation, *grads: tf.Tensor | None) -> list[tf.Tensor | None]:
        present = {at: grad for at, grad in enumerate(grads) if grad is not None}
        labels = tuple(op.get_attr("labels")[at] for at in present)
        average = op.type != ALLREDUCE.type or op.get_attr("average")
        totals = dict(
            zip(present, ALLREDUCE.build_operation(*present.values(), labels=labels, average=average).outputs)
        )
        return [share(op, x, totals[at]) if at in totals else None for at, x in enumerate(op.inputs)]

    return gradient


def allreduce(tensor: Any, average: bool | None = None, *, op: Reduction | None = None, name: str | None = None) -> Any:
    """The mean of the ranks' tensors, or with `op=Sum` or `average=False`, the sum. IndexedSlices stay sparse."""
    if average is not None and op is not None:
        raise ValueError("give either `average` or `op`, not both")
    return allreduce_all({"tensor": tensor}, op or (Average if average is None or average else Sum), name)["tensor"]


def allreduce_all(tensors: Mapping[str, Any], op: Reduction, name: str | None) -> dict[str, Any]:
    """One exchange for all the dense tensors, and one for all the sparse ones, in the order of their labels."""
    if not isinstance(op, Reduction):
        raise ValueError(f"`op` must be ts_mpi.Average or ts_mpi.Sum, not {op!r}")
    sparse = {label: x for label, x in sorted(tensors.items()) if isinstance(x, tf.IndexedSlices)}
    dense = {label: x for label, x in sorted(tensors.items()) if label not in sparse}
    results: dict[str, Any] = build(ALLREDUCE, dense, name, average=op is Average)
    parts = {f"{label}.{part}": getattr(x, part) for label, x in sparse.items() for part in ("values", "indices")}
    gathered = build(ALLGATHER, parts, name)
    for label, x in sparse.items():
        values = gathered[f"{label}.values"]
        if op is Average:
            with values.graph.as_default():
                count = tf.cast(SIZE.build(), values.dtype)
            values = values / count if values.dtype.is_floating else values // count
        results[label] = tf.IndexedSlices(values, gathered[f"{label}.indices"], x.dense_shape)
    return results


def build(definition: OpDef, tensors: Mapping[str, Any], name: str | None, **attrs: Any) -> dict[str, tf.Tensor]:
    """By label, the results of one op for all the tensors."""
    if not tensors:
        return {}
    inputs = map(tf.convert_to_tensor, tensors.values())
    return dict(zip(tensors, definition.build_operation(*inputs, labels=tuple(tensors), name=name, **attrs).outputs))


@ALLREDUCE.rewrite
def _rewrite_allreduce(*inputs: Value, labels: Sequence[str], average: bool) -> Sequence[Value]:
    verb = "averages" if average else "sums"
    return _keeping_shapes(verb, partial(transport.reduced, average=average), inputs, labels)


ALLREDUCE.gradient(_from_totals(lambda op, x, total: total))


def allgather(tensor: Any, name: str | None = None) -> tf.Tensor:
    """The ranks' tensors, joined in order along the first axis. They may differ in that size alone."""
    return build(ALLGATHER, {"tensor": tensor}, name)["tensor"]


@ALLGATHER.shape_rule
def _any_rows(*inputs: Spec, **_: Any) -> list[Spec]:
    if any(x.shape == () for x in inputs):
        raise ValueError("a scalar has no first axis; gather `[x]`")
    return [Spec(x.dtype, x.shape and (None, *x.shape[1:])) for x in inputs]


@ALLGATHER.rewrite
def _rewrite_allgather(*inputs: Value, labels: Sequence[str]) -> Sequence[Value]:
    if size() == 1:
        return inputs
    outputs = plan_exchange(_call("gathers", labels, _any_rows(*inputs)), transport.gathered, inputs, outputs_from_host)
    return [x if x.size else planner().constant(np.empty(x.shape), x.dtype) for x in outputs]


@ALLGATHER.gradient
@_from_totals
def _own_rows(op: tf.Operation, x: tf.Tensor, total: tf.Tensor) -> Any:
    count = tf.shape(x)[0]
    start = tf.reduce_sum(allgather([count])[: RANK.build()])
    return total[start : start + count]


def broadcast(tensor: Any, root_rank: int, name: str | None = None) -> tf.Tensor:
    """The value that a tensor has on `root_rank`. Its shape must be the same on all."""
    return build(BROADCAST, {"tensor": tensor}, name, root_rank=operator.index(root_rank))["tensor"]


@BROADCAST.rewrite
def _rewrite_broadcast(*inputs: Value, labels: Sequence[str], root_rank: int) -> Sequence[Value]:
    if not 0 <= root_rank < size():
        raise ValueError(f"root_rank is {root_rank}, but the ranks are 0 to {size() - 1}")
    exchange = partial(transport.of_root, root_rank=root_rank)
    return _keeping_shapes(f"takes rank {root_rank}'s values in", exchange, inputs, labels)


@BROADCAST.gradient
@_from_totals
def _all_for_root(op: tf.Operation, x: tf.Tensor, total: tf.Tensor) -> Any:
    return tf.where_v2(tf.equal(RANK.build(), op.get_attr("root_rank")), total, tf.zeros_like(total))
