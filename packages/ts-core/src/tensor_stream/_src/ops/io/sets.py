"""Sets of integers or strings, each held along the last axis of a dense or a sparse tensor."""

import operator
from collections import defaultdict
from typing import Any

import numpy as np

from ...graph import dtypes
from ...graph.dtypes import Array, as_dtype
from ...graph.scopes import name_scope
from ...graph.shapes import describe, merge
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import Unshared
from ..array.gather_nd import scatter_nd
from ..basic.filling import ones_like
from ..linalg.sparse import SparseTensor, with_every_element
from .host_ops import array_of, host_op

_OPERATIONS = {"a-b": operator.sub, "intersection": operator.and_, "union": operator.or_}


def _result(*parts: Spec, operation: str) -> list[Spec]:
    (_, a, a_shape), (_, b, b_shape) = parts[:3], parts[3:]
    if a.dtype is not b.dtype or not (a.dtype.is_integer or a.dtype is dtypes.string):
        raise TypeError(f"the sets must hold the same integers or strings, not {a.dtype.name} and {b.dtype.name}")
    (rank,) = merge(merge(a_shape.shape, b_shape.shape), (None,)) or ()
    if rank is not None and rank < 2:
        raise ValueError(f"sets need at least two axes, but have {rank}")
    return [Spec(dtypes.int64, (None, rank)), Spec(a.dtype, (None,)), Spec(dtypes.int64, (rank,))]


def _grouped(indices: Array, values: Array) -> defaultdict[tuple[int, ...], set[Any]]:
    groups = defaultdict(set)
    for index, value in zip(indices[:, :-1].tolist(), values.tolist()):
        groups[tuple(index)].add(value)
    return groups


@host_op("SetOperation", _result, Unshared.NAMESAKE, {dtypes.int64})
def SET_OPERATION(*parts: Array, operation: str) -> list[Array]:
    a, b, (outer, other) = _grouped(*parts[:2]), _grouped(*parts[3:5]), (x[:-1].tolist() for x in parts[2::3])
    if outer != other:
        raise ValueError(f"all axes but the last must agree, but are {describe(outer)} and {describe(other)}")
    results = {index: sorted(_OPERATIONS[operation](a[index], b[index])) for index in sorted({*a, *b})}
    indices = [(*index, at) for index, items in results.items() for at in range(len(items))]
    values = array_of([item for items in results.values() for item in items], as_dtype(parts[1].dtype))
    sizes = [*outer, max(map(len, results.values()), default=0)]
    return [np.array(indices, np.int64).reshape(-1, len(sizes)), values, np.array(sizes, np.int64)]


def _combined(a: Any, b: Any, operation: str) -> SparseTensor:
    with name_scope("SetOperation") as scope:
        inputs = *with_every_element(a).parts, *with_every_element(b).parts
        return SparseTensor(*SET_OPERATION.build_operation(*inputs, operation=operation, name=scope).outputs)


def set_intersection(a: Any, b: Any, validate_indices: bool = True) -> SparseTensor:
    """The elements that both sets have, sorted."""
    return _combined(a, b, "intersection")


def set_union(a: Any, b: Any, validate_indices: bool = True) -> SparseTensor:
    """The elements that either set has, sorted."""
    return _combined(a, b, "union")


def set_difference(a: Any, b: Any, aminusb: bool = True, validate_indices: bool = True) -> SparseTensor:
    """The elements that only `a` has, sorted; without `aminusb`, those that only `b` has."""
    return _combined(*((a, b) if aminusb else (b, a)), "a-b")


def set_size(a: Any, validate_indices: bool = True) -> Tensor:
    """How many different elements each set has."""
    unique = set_union(a, a)
    sizes = scatter_nd(unique.indices[:, :-1], ones_like(unique.indices[:, 0], dtypes.int32), unique.dense_shape[:-1])
    sizes.set_shape(unique.shape[:-1])
    return sizes
