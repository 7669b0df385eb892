"""Making a dense tensor out of values and their coordinates."""

from typing import Any

from ...graph import dtypes
from ...graph.operation import Operation
from ...graph.scopes import control_dependencies, name_scope
from ...graph.tensor import Tensor
from ..basic.assertions import ASSERT
from ..basic.casts import cast
from ..basic.filling import fill
from ..basic.logic import equal
from ..basic.reductions import reduce_sum
from ..basic.shapes import broadcast_to, rank, reshape, shape, size
from ..basic.sources import as_indices, as_operands, as_shape
from .concatenation import concat
from .cumulative import cumprod
from .gather_nd import tensor_scatter_nd_update


def sparse_to_dense(
    sparse_indices: Any,
    output_shape: Any,
    sparse_values: Any,
    default_value: Any = 0,
    validate_indices: bool = True,
    name: str | None = None,
) -> Tensor:
    """`default_value` in this shape, with `sparse_values`, or one value for all, at the coordinates.

    The coordinates must be distinct and in row-major order. Without `validate_indices` they need be neither, and the
    last value for a place wins.
    """
    with name_scope(name, "SparseToDense", [sparse_indices, output_shape, sparse_values, default_value]) as scope:
        values, default = as_operands(sparse_values, default_value)
        given, dims = as_indices(sparse_indices), as_shape(output_shape)
        sizes = concat([shape(given), [1, 1]], 0)  # a vector is a column, and a scalar is one row of one
        fits = (rank(given) <= 2) & equal(sizes[1], size(dims))
        fits &= equal(rank(values), 0) | (equal(rank(values), 1) & equal(size(values), sizes[0]))
        problem = "each index needs a coordinate for each axis, and a value unless one serves for all"
        with control_dependencies([ASSERT.build_operation(fits, problem=problem)]):
            indices = reshape(given, sizes[:2])
            values = broadcast_to(values, sizes[:1])
        with control_dependencies([assert_increasing(flat_positions(indices, dims))] if validate_indices else []):
            return tensor_scatter_nd_update(fill(dims, default), indices, values, scope)


def flat_positions(indices: Tensor, dims: Tensor) -> Tensor:
    """The place of each row of coordinates, in row-major order."""
    strides = cumprod(cast(dims, dtypes.int64), exclusive=True, reverse=True)
    return reduce_sum(cast(indices, dtypes.int64) * strides, 1)


def assert_increasing(positions: Tensor) -> Operation:
    earlier, later = positions[:-1], positions[1:]
    distinct = ASSERT.build_operation(~equal(earlier, later), problem="a sparse index is repeated")
    with positions.graph.control_dependencies([distinct]):
        problem = "the sparse indices are out of order; sort them, or pass validate_indices=False"
        return ASSERT.build_operation(earlier <= later, problem=problem)
