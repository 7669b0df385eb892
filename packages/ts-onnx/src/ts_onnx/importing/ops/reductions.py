"""Reductions and running totals."""

from collections.abc import Callable
from typing import Any

import tensor_stream as tf
from tensor_stream import Tensor

from ..converters import elementwise, on_tensors, on_values
from ..values import Layout, Value, at_least_single, scalar

Reducer = Callable[[Tensor, Any, bool], Tensor]


def _in_floats(reduce: Reducer) -> Reducer:
    def widened(x: Tensor, axes: Any, keep: bool) -> Tensor:
        return tf.cast(
            reduce(tf.cast(x, tf.float64) if x.dtype.is_integer else at_least_single(x), axes, keep), x.dtype
        )

    return widened


def peak_and_rest(x: Tensor, axes: Any) -> tuple[Tensor, Tensor]:
    """`log(sum(exp(x)))` in two terms: the greatest element, and what the others add, however little that is."""
    peak = tf.stop_gradient(tf.reduce_max(x, axes, True))
    peak = tf.where_v2(tf.is_finite(peak), peak, 0)
    is_peak = tf.cast(tf.equal(x, peak), x.dtype)
    others = tf.reduce_sum(tf.exp(x - peak) - is_peak, axes, True)
    rest = tf.log1p(others + (tf.reduce_sum(is_peak, axes, True) - 1))
    return peak, rest


@elementwise("Log")
def log(x: Tensor) -> Tensor:
    """Older exporters spell out `log(sum(exp(x)))`, which is then taken as a whole so that it keeps its digits."""
    if x.op.type != "Sum" or x.op.inputs[0].op.type != "Exp":
        return tf.log(x)
    terms, axes = x.op.inputs
    whole = tf.add(*peak_and_rest(at_least_single(terms.op.inputs[0]), axes))
    return tf.cast(whole if x.op.get_attr("keep_dims") else tf.reduce_sum(whole, axes), x.dtype)


_REDUCERS: dict[str, Reducer] = {
    "ReduceL1": lambda x, *how: tf.reduce_sum(x if x.dtype.is_unsigned else tf.abs(x), *how),
    "ReduceL2": _in_floats(lambda x, *how: tf.sqrt(tf.reduce_sum(tf.square(x), *how))),
    "ReduceLogSum": _in_floats(lambda x, *how: tf.log(tf.reduce_sum(x, *how))),
    "ReduceLogSumExp": _in_floats(tf.reduce_logsumexp),
    "ReduceMax": lambda x, *how: (tf.reduce_any if x.dtype is tf.bool else tf.reduce_max)(x, *how),
    "ReduceMean": tf.reduce_mean,
    "ReduceMin": lambda x, *how: (tf.reduce_all if x.dtype is tf.bool else tf.reduce_min)(x, *how),
    "ReduceProd": tf.reduce_prod,
    "ReduceSum": tf.reduce_sum,
    "ReduceSumSquare": lambda x, *how: tf.reduce_sum(tf.square(x), *how),
}


def reduced(reduce: Reducer, x: Value, axes: list[int], keep: bool) -> Value:
    layout = Layout.of(x)
    result = reduce(layout.tensor(x), [layout.axis(axis) for axis in axes], keep)
    if keep or layout.order is None:
        return layout.value(result)
    left = [axis for axis in layout.order if axis not in {each % x.rank for each in axes}]
    return Value(result, tuple(left.index(axis) for axis in sorted(left)), convolved=True)


def _reduction(reduce: Reducer) -> Callable[..., Any]:
    def convert(x: Value, axes: Value | None = None, *, keepdims: int, noop_with_empty_axes: int = 0) -> Any:
        if axes is None or axes.shape == [0]:
            return reduce(x.tensor, [] if noop_with_empty_axes else None, bool(keepdims))
        if (known := axes.ints()) is not None:
            return reduced(reduce, x, known, bool(keepdims))
        named = axes.tensor
        if axes.shape in (None, [None]) and not noop_with_empty_axes:
            every = tf.range(tf.rank(x.tensor) * tf.cast(tf.equal(tf.size(named), 0), tf.int32))
            named = tf.concat([named, tf.cast(every, named.dtype)], 0)
        return reduce(x.tensor, named, bool(keepdims))

    return convert


for op_type, reducer in _REDUCERS.items():
    on_values(op_type)(_reduction(reducer))

on_values("GlobalAveragePool")(lambda x: reduced(tf.reduce_mean, x, list(range(2, x.rank)), True))
on_values("GlobalMaxPool")(lambda x: reduced(tf.reduce_max, x, list(range(2, x.rank)), True))


@on_values("GlobalLpPool")
def global_lp_pool(x: Value, *, p: int) -> Value:
    norm = _in_floats(lambda wide, *how: tf.reduce_sum(tf.abs(wide) ** p, *how) ** (1 / p))
    return reduced(norm, x, list(range(2, x.rank)), True)


@on_tensors("CumSum")
def cumsum(x: Tensor, axis: Tensor, *, exclusive: int, reverse: int) -> Tensor:
    return tf.cumsum(x, scalar(axis), bool(exclusive), bool(reverse))


@on_tensors("CumProd")
def cumprod(x: Tensor, axis: Tensor, *, exclusive: int, reverse: int) -> Tensor:
    return tf.cumprod(x, scalar(axis), bool(exclusive), bool(reverse))
