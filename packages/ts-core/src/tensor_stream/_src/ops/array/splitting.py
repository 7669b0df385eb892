"""Cutting a tensor into pieces along an axis."""

from typing import Any

import numpy as np

from ...graph.operation import Operation
from ...graph.scopes import name_scope
from ...graph.shapes import Dimension, describe
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm
from ...ir.nodes import Value
from ...ir.op_def import OpDef
from ..basic.filling import with_zeros
from ..basic.shape_rules import axis_of
from ..basic.sources import as_indices, as_shape, convert_to_tensor
from ..basic.static_rules import could_be_sizes
from .concatenation import CONCAT, pieces

SPLIT = OpDef("Split", known={0: "axis"}, file_form=FileForm("int32 T"))
SPLIT_V = OpDef("SplitV", known={1: "sizes", 2: "axis"}, file_form=FileForm("T Tlen int32"))
SPLIT.gradient(lambda op, *grads: [None, CONCAT.build(*with_zeros(grads, op.outputs), op.inputs[0])])
SPLIT_V.gradient(lambda op, *grads: CONCAT.build(*with_zeros(grads, op.outputs), op.inputs[2]))


def split(
    value: Any, num_or_size_splits: Any, axis: Any = 0, num: int | None = None, name: str | None = "split"
) -> list[Tensor]:
    """Cut into a number of equal pieces, or into pieces of the given sizes, of which one may be -1."""
    with name_scope(name, "split", [value]) as scope:
        x, axis = convert_to_tensor(value), as_indices(axis)
        if isinstance(num_or_size_splits, int | np.integer | Dimension):
            return _parts(x, SPLIT.build_operation(axis, x, num_split=int(num_or_size_splits), name=scope))
        sizes = as_shape(num_or_size_splits)
        num = sizes.shape[0].value if num is None and sizes.shape.ndims == 1 else num
        if num is None:
            raise ValueError(f"split needs an integer, a vector of known length, or `num`; the sizes are {sizes.shape}")
        return _parts(x, SPLIT_V.build_operation(x, sizes, axis, num_split=num, name=scope))


def _parts(x: Tensor, op: Operation) -> list[Tensor]:
    """The sizes in a shape stay known when it is split."""
    if x._known_value is not None and x.shape.ndims == 1 and all(map(could_be_sizes, op.outputs)):
        ends = np.cumsum([int(part.shape[0]) for part in op.outputs])
        for part, value in zip(op.outputs, np.split(x._known_value, ends)):
            part._known_value = value
    return list(op.outputs)


def _lengths(whole: int | None, count: int, sizes: Any) -> list[Any]:
    if count < 1:
        raise ValueError(f"cannot make {count} pieces")
    if sizes is ...:
        if whole is not None and whole % count:
            raise ValueError(f"a dimension of size {whole} cannot be cut into {count} equal pieces")
        return [None if whole is None else whole // count] * count
    lengths = list(sizes or [None] * count)
    given = [length for length in lengths if length not in (None, -1)]
    rest = None if whole is None or None in lengths else whole - sum(given)
    if len(lengths) != count or lengths.count(-1) > 1 or min([rest or 0, *given]) < 0 or (rest and -1 not in lengths):
        raise ValueError(f"the sizes {describe(sizes)} do not make up a dimension of size {whole}")
    return [rest if length == -1 else length for length in lengths]


@SPLIT.shape_rule
@SPLIT_V.shape_rule
def _split_shape(x: Spec, axis: Any, num_split: int, sizes: Any = ...) -> list[Spec]:
    if x.shape is None or axis is None:
        return [Spec(x.dtype, x.shape and (None,) * len(x.shape))] * num_split
    at = axis_of(axis, len(x.shape))
    return [Spec(x.dtype, (*x.shape[:at], n, *x.shape[at + 1 :])) for n in _lengths(x.shape[at], num_split, sizes)]


@SPLIT.rewrite
@SPLIT_V.rewrite
def _rewrite_split(x: Value, axis: int, num_split: int, sizes: Any = ...) -> list[Value]:
    return pieces(x, _lengths(x.shape[axis], num_split, sizes), axis)
