"""Reductions along axes, and the sums that undo broadcasting in gradients."""

import math
from collections.abc import Callable, Set
from itertools import zip_longest
from typing import Any, Protocol

import numpy as np

from ...graph import dtypes
from ...graph.dtypes import Array, DType
from ...graph.operation import Operation
from ...graph.scopes import name_scope
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm
from ...ir.nodes import Diagnostic, Problem, Value, planner
from ...ir.op_def import OpDef
from ...ir.sizes import equal_shapes
from .casts import CAST, cast
from .shape_rules import axis_of, broadcast, either
from .shapes import BROADCAST_TO, RESHAPE, broadcast_to, rank, reshape, shape, size
from .sources import as_indices, convert_to_tensor
from .static_rules import static_reduction


def axes_of(axes: Any, rank: int) -> tuple[int, ...]:
    found = sorted(axis_of(axis, rank) for axis in (axes if isinstance(axes, tuple) else (axes,)))
    if len(set(found)) < len(found):
        raise ValueError(f"the axes {axes} name one dimension twice")
    return tuple(found)


def reduced(x: Spec, axes: Any, keep_dims: bool) -> Spec:
    """The shape rule of a reduction."""
    if x.shape is None:
        return Spec(x.dtype, None)
    if axes is None or (isinstance(axes, tuple) and None in axes):
        count = len(x.shape) if keep_dims else None if axes is None else len(x.shape) - len(axes)
        return Spec(x.dtype, None if count is None else (None,) * count)
    gone = axes_of(axes, len(x.shape))
    return Spec(x.dtype, tuple(1 if at in gone else n for at, n in enumerate(x.shape) if keep_dims or at not in gone))


def reduction_primitive(op_type: str, identity: Callable[[DType], Any], accepted: Set[DType] = dtypes.NUMBERS) -> OpDef:
    """A reduction whose kernels see sorted axes that hold at least two elements between them."""
    definition = OpDef(op_type, reduced, dtypes=accepted, known={1: "axes"}, file_form=FileForm(keep_dims=False))

    @definition.rewrite
    def rewrite(x: Value, axes: Any, keep_dims: bool) -> Value | None:
        plain = axes_of(axes, len(x.shape))
        count = math.prod(x.shape[axis] for axis in plain)
        if count < 2:
            result = reduced(x, axes, keep_dims).shape
            return RESHAPE(x, shape=result) if count else BROADCAST_TO(x.like(identity(x.dtype)), shape=result)
        return None if axes == plain else definition(x, axes=plain, keep_dims=keep_dims)

    return definition


class Reducer(Protocol):
    def __call__(
        self,
        input_tensor: Any,
        axis: Any = None,
        keepdims: bool | None = None,
        name: str | None = None,
        reduction_indices: Any = None,
        keep_dims: bool | None = None,
    ) -> Tensor: ...


_ALL_AXES = OpDef("AllAxes", lambda rank: Spec(dtypes.int32, (rank,)), known={0: "rank"})
_ALL_AXES.rewrite(lambda rank: planner().constant(tuple(range(rank)), dtypes.int32))


def reducer(definition: OpDef, public_name: str, what: str) -> Reducer:
    def function(
        input_tensor: Any,
        axis: Any = None,
        keepdims: bool | None = None,
        name: str | None = None,
        reduction_indices: Any = None,
        keep_dims: bool | None = None,
    ) -> Tensor:
        x = convert_to_tensor(input_tensor, dtype_hint=dtypes.bool_ if definition.dtypes == {dtypes.bool_} else None)
        axis = either(axis=axis, reduction_indices=reduction_indices)
        keep = bool(either(keepdims=keepdims, keep_dims=keep_dims))
        axes = axis
        if axis is None:
            axes = _ALL_AXES.build(rank(x)) if x.shape.ndims is None else range(x.shape.ndims)
        result = definition.build(x, as_indices(axes, [x]), keep_dims=keep, name=name)
        if axis is None and not keep:
            result.set_shape(())
        return result

    function.__name__ = function.__qualname__ = public_name
    function.__doc__ = f"{what} along `axis` (one, several, or all by default). `keepdims` leaves them with size 1."
    return function


def spread(op: Operation, result: Tensor) -> Tensor:
    """Something shaped like a reduction's output, repeated over the shape of its input."""
    x, axes = op.inputs
    if not op.get_attr("keep_dims") and result.shape.ndims != 0:
        # Only the shape of this reduction is used, so it never runs.
        result = reshape(result, shape(SUM.build(x, axes, keep_dims=True)))
    return broadcast_to(result, shape(x))


SUM = reduction_primitive("Sum", lambda dtype: 0)
SUM.gradient(spread)
SUM.static_value(static_reduction(np.sum))
reduce_sum = reducer(SUM, "reduce_sum", "The sum")

MEAN = OpDef("Mean", reduced, dtypes=dtypes.NUMBERS, known={1: "axes"}, file_form=FileForm(keep_dims=False))
reduce_mean = reducer(MEAN, "reduce_mean", "The mean, which for integers is rounded towards zero,")


@MEAN.gradient
def _mean_gradient(op: Operation, grad: Tensor) -> Tensor:
    wide = dtypes.at_least_float32(grad.dtype)
    count = cast(size(op.inputs[0]), wide) / cast(size(op.outputs[0]), wide)
    return spread(op, cast(cast(grad, wide) / count, grad.dtype))


@MEAN.decomposition
def _decompose_mean(x: Value, axes: Any, keep_dims: bool) -> Value:
    count = math.prod(x.shape[axis] for axis in axes_of(axes, len(x.shape)))
    if x.dtype.is_integer:
        wide = dtypes.uint64 if x.dtype in dtypes.UNSIGNED else dtypes.int64
    else:
        wide = dtypes.at_least_float32(x.dtype)
    total = SUM(CAST(x, DstT=wide), axes=axes, keep_dims=keep_dims)
    if x.dtype.is_floating:
        return CAST(total / count, DstT=x.dtype)
    count = max(count, 1)
    return CAST((total + CAST(total < 0, DstT=wide) * (count - 1)) // count, DstT=x.dtype)


def _extreme_gradient(op: Operation, grad: Tensor) -> Tensor:
    """Elements that tie share the gradient."""
    x, axes = op.inputs
    extreme = spread(op, op.outputs[0])
    winners = cast((x <= extreme) & (x >= extreme), x.dtype)
    return winners / SUM.build(winners, axes, keep_dims=True) * spread(op, grad)


MAX = reduction_primitive("Max", lambda dtype: -np.inf if dtype.is_floating else dtype.min)
MAX.gradient(_extreme_gradient)
MAX.static_value(static_reduction(np.max))
reduce_max = reducer(MAX, "reduce_max", "The greatest element, or NaN if there is one,")

MIN = reduction_primitive("Min", lambda dtype: np.inf if dtype.is_floating else dtype.max)
MIN.gradient(_extreme_gradient)
MIN.static_value(static_reduction(np.min))
reduce_min = reducer(MIN, "reduce_min", "The least element, or NaN if there is one,")


ALL = OpDef("All", reduced, dtypes={dtypes.bool_}, known={1: "axes"}, file_form=FileForm(keep_dims=False))
ALL.decomposition(lambda x, **attrs: MIN(CAST(x, DstT=dtypes.int32), **attrs) > 0)
reduce_all = reducer(ALL, "reduce_all", "Whether every element is true")

ANY = OpDef("Any", reduced, dtypes={dtypes.bool_}, known={1: "axes"}, file_form=FileForm(keep_dims=False))
ANY.decomposition(lambda x, **attrs: MAX(CAST(x, DstT=dtypes.int32), **attrs) > 0)
reduce_any = reducer(ANY, "reduce_any", "Whether any element is true")


def require(condition: Value, problem: Problem, *shown: Value) -> None:
    """Refuse the run with InvalidArgumentError, changing no variable, unless every element of `condition` holds.

    The error gives the elements of `shown` at the first place where it does not.
    """
    holds = ALL(condition, axes=tuple(range(len(condition.shape))), keep_dims=False)
    planner().require(holds, problem, Diagnostic((condition, *shown), _first_failure) if shown else None)


def _first_failure(condition: Array, *shown: Array) -> str:
    failures = np.argwhere(~condition)
    first = tuple(failures[0].tolist())
    found = " and ".join(str(np.broadcast_to(array, condition.shape)[first]) for array in shown)
    return (
        f"; found {found}"
        + f" at {list(first)}" * bool(first)
        + f", and {len(failures) - 1:,} more" * (len(failures) > 1)
    )


BROADCAST_GRADIENT_ARGS = OpDef(
    "BroadcastGradientArgs",
    lambda s0, s1: [Spec(dtypes.int32, (None,))] * 2,
    known={0: "s0", 1: "s1"},
    file_form=FileForm("int32"),
)


def broadcast_gradient_args(s0: Any, s1: Any, name: str | None = None) -> list[Tensor]:
    """For each of two shapes, the axes of their broadcast along which it was repeated."""
    with name_scope(name, "BroadcastGradientArgs", [s0, s1]) as scope:
        return BROADCAST_GRADIENT_ARGS.build_operation(as_indices(s0), as_indices(s1), name=scope).outputs


@BROADCAST_GRADIENT_ARGS.rewrite
def _rewrite_broadcast_gradient_args(s0: tuple[int, ...], s1: tuple[int, ...]) -> list[Value]:
    broadcast(s0, s1)
    pairs = [] if equal_shapes(s0, s1) else list(zip_longest(reversed(s0), reversed(s1), fillvalue=1))[::-1]
    axes = (tuple(axis for axis, pair in enumerate(pairs) if pair[side] == 1) for side in (0, 1))
    return [planner().constant(repeated, dtypes.int32) for repeated in axes]


def sum_to_shape_of(x: Tensor, grad: Tensor) -> Tensor:
    """The gradient for `x`, from the gradient for something that `x` was broadcast to."""
    if x.shape.is_fully_defined() and x.shape == grad.shape:
        return grad
    wanted = shape(x)
    axes = BROADCAST_GRADIENT_ARGS.build(wanted, shape(grad))
    return reshape(SUM.build(grad, axes, keep_dims=False), wanted)


BROADCAST_TO.gradient(lambda op, grad: sum_to_shape_of(op.inputs[0], grad))
