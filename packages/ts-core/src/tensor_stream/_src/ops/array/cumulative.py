"""Running sums and products, and the product along axes, whose gradient is made of them."""

import math
from typing import Any

import numpy as np

from ...graph import dtypes
from ...graph.operation import Operation
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm, Unshared
from ...ir.nodes import Value
from ...ir.op_def import OpDef
from ..basic.reductions import axes_of, reducer, reduction_primitive, spread
from ..basic.shape_rules import axis_of
from ..basic.shapes import BROADCAST_TO, RESHAPE, TRANSPOSE, shape
from ..basic.sources import as_indices, convert_to_tensor
from ..basic.static_rules import static_reduction
from .concatenation import CONCAT
from .slice_primitives import CROP, EMBED, along


def _running(op_type: str, identity: int) -> OpDef:
    """Its kernels see an axis counted from the front, and neither `exclusive` nor `reverse`."""
    definition = OpDef(
        op_type, dtypes=dtypes.NUMBERS, known={1: "axis"}, file_form=FileForm(exclusive=False, reverse=False)
    )

    @definition.shape_rule
    def infer(x: Spec, axis: Any, **_: bool) -> Spec:
        if x.shape is not None and axis is not None:
            axis_of(axis, len(x.shape))
        return Spec(x.dtype, x.shape)

    @definition.rewrite
    def rewrite(x: Value, axis: int, **options: bool) -> Value | None:
        if not options or not x.size:
            return None
        axis = axis_of(axis, len(x.shape))
        size = x.shape[axis]
        order = along(x.shape, axis, size, size - 1, -1) if options["reverse"] else along(x.shape, axis, size, 0)
        x = CROP(x, **order)
        if options["exclusive"]:
            first = BROADCAST_TO(x.like(identity), shape=along(x.shape, axis, 1, 0)["shape"])
            x = CONCAT(first, CROP(x, **along(x.shape, axis, size - 1, 0)), axis=axis)
        return CROP(definition(x, axis=axis), **order)

    return definition


CUMSUM, CUMPROD = _running("Cumsum", 0), _running("Cumprod", 1)


def cumsum(x: Any, axis: Any = 0, exclusive: bool = False, reverse: bool = False, name: str | None = None) -> Tensor:
    """The running sum along an axis. `exclusive` leaves each element out of its own; `reverse` runs from the end."""
    x = convert_to_tensor(x)
    return CUMSUM.build(x, as_indices(axis, [x]), exclusive=bool(exclusive), reverse=bool(reverse), name=name)


def cumprod(x: Any, axis: Any = 0, exclusive: bool = False, reverse: bool = False, name: str | None = None) -> Tensor:
    """The running product along an axis, with the options of `cumsum`."""
    x = convert_to_tensor(x)
    return CUMPROD.build(x, as_indices(axis, [x]), exclusive=bool(exclusive), reverse=bool(reverse), name=name)


CUMSUM.gradient(lambda op, grad: cumsum(grad, op.inputs[1], op.get_attr("exclusive"), not op.get_attr("reverse")))

# At each position, the sum of the `terms` before it, each multiplied by the `factors` that lie in between.
_CARRIED = OpDef("CarriedSum", known={2: "axis"}, file_form=Unshared.PLACEHOLDER)


@CUMPROD.gradient
def _cumprod_gradient(op: Operation, grad: Tensor) -> Tensor:
    """The exclusive product times a reverse scan of the gradients. It never divides, so zeros do no harm."""
    (x, axis), reverse = op.inputs, op.get_attr("reverse")
    before = cumprod(x, axis, exclusive=True, reverse=reverse)
    if op.get_attr("exclusive"):
        return before * _CARRIED.build(x, grad, axis, reverse=not reverse)
    return before * (grad + _CARRIED.build(x, grad * x, axis, reverse=not reverse))


@_CARRIED.gradient
def _carried_gradient(op: Operation, grad: Tensor) -> list[Tensor]:
    factors, _, axis = op.inputs
    for_terms = _CARRIED.build(factors, grad, axis, reverse=not op.get_attr("reverse"))
    return [op.outputs[0] * for_terms, for_terms]


@_CARRIED.decomposition
def _decompose_carried(factors: Value, terms: Value, axis: int, reverse: bool) -> Value:
    """A parallel prefix scan: each step doubles the distance that the terms have been carried."""
    axis = axis_of(axis, len(terms.shape))
    size = terms.shape[axis]

    def moved(x: Value, distance: int) -> Value:
        source, target = (distance, 0) if reverse else (0, distance)
        return EMBED(CROP(x, **along(x.shape, axis, size - distance, source)), **along(x.shape, axis, size, target))

    distance = 1
    while distance < size - 1:
        terms, factors = terms + factors * moved(terms, distance), factors * moved(factors, distance)
        distance *= 2
    return moved(terms, 1)


PROD = reduction_primitive("Prod", lambda dtype: 1)
PROD.static_value(static_reduction(np.prod))
reduce_prod = reducer(PROD, "reduce_prod", "The product")

# A tensor as a matrix with a row for each result of a reduction over `axes`, and back.
_AS_ROWS = OpDef("AsRows", known={1: "axes"})
_FROM_ROWS = OpDef("FromRows", lambda x, axes, shape: Spec(x.dtype, shape), known={1: "axes", 2: "shape"})
_AS_ROWS.shape_rule(lambda x, axes: Spec(x.dtype, (None, None)))
_AS_ROWS.gradient(lambda op, grad: _FROM_ROWS.build(grad, op.inputs[1], shape(op.inputs[0])))
_FROM_ROWS.gradient(lambda op, grad: _AS_ROWS.build(grad, op.inputs[1]))


@PROD.gradient
def _prod_gradient(op: Operation, grad: Tensor) -> Tensor:
    """The product of the other elements, found without dividing, as one of them may be zero."""
    x, axes = op.inputs
    rows = _AS_ROWS.build(x, axes)
    others = cumprod(rows, 1, exclusive=True) * cumprod(rows, 1, exclusive=True, reverse=True)
    return spread(op, grad) * _FROM_ROWS.build(others, axes, shape(x))


def _kept_and_reduced(axes: Any, rank: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
    reduced = axes_of(axes, rank)
    return tuple(axis for axis in range(rank) if axis not in reduced), reduced


@_AS_ROWS.rewrite
def _rewrite_as_rows(x: Value, axes: Any) -> Value:
    kept, reduced = _kept_and_reduced(axes, len(x.shape))
    sizes = tuple(math.prod(x.shape[axis] for axis in part) for part in (kept, reduced))
    return RESHAPE(TRANSPOSE(x, perm=kept + reduced), shape=sizes)


@_FROM_ROWS.rewrite
def _rewrite_from_rows(rows: Value, axes: Any, shape: tuple[int, ...]) -> Value:
    kept, reduced = _kept_and_reduced(axes, len(shape))
    order = kept + reduced
    return TRANSPOSE(
        RESHAPE(rows, shape=tuple(shape[axis] for axis in order)), perm=tuple(map(order.index, range(len(order))))
    )
