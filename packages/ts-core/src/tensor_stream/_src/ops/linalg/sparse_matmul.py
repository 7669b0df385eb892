"""The product of a sparse matrix and a dense one."""

from typing import Any

from ...graph import dtypes
from ...graph.operation import Operation
from ...graph.shapes import merge
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm, Unshared
from ...ir.nodes import Value, planner
from ...ir.op_def import OpDef
from ..array.gathering import dense_gather
from ..array.row_primitives import SEGMENT_SUMS, TAKE, checked
from ..array.slice_primitives import CROP, along, zeros
from ..basic.reductions import reduce_sum
from ..basic.shape_rules import as_sizes, common_dtype, with_rank
from ..basic.shapes import RESHAPE, TRANSPOSE, transpose

SPARSE_MATMUL = OpDef(
    "SparseTensorDenseMatMul",
    dtypes=dtypes.INTEGERS,
    known={2: "a_shape"},
    file_form=FileForm("Tindices T int64 T", adjoint_a=False, adjoint_b=False),
)

# `count` rows, of which row `r` is the sum, in order, of `weights[i] * dense[columns[i]]` where `rows[i]` is `r`.
WEIGHTED_ROW_SUMS = OpDef(
    "WeightedRowSums", lambda dense, *_, count: Spec(dense.dtype, (count, dense.shape[1])), file_form=Unshared.PLAN_ONLY
)


@WEIGHTED_ROW_SUMS.decomposition
def _decompose_weighted_row_sums(dense: Value, rows: Value, columns: Value, weights: Value, count: int) -> Value:
    return SEGMENT_SUMS(TAKE(dense, columns, axis=0) * RESHAPE(weights, shape=(weights.size, 1)), rows, count=count)


@SPARSE_MATMUL.shape_rule
def _product_shape(indices: Spec, values: Spec, b: Spec, a_shape: Any, adjoint_a: bool, adjoint_b: bool) -> Spec:
    merge(indices.shape, (*with_rank(values, 1, "the values"), 2))
    rows, inner = with_rank(Spec(values.dtype, as_sizes(a_shape)), 2, "the sparse matrix")[:: -1 if adjoint_a else 1]
    depth, columns = with_rank(b, 2, "the dense matrix")[:: -1 if adjoint_b else 1]
    if inner is not None and depth is not None and inner != depth:
        raise ValueError(f"the inner sizes differ: they are {inner} and {depth}")
    return Spec(common_dtype(values, b), (rows, columns))


@SPARSE_MATMUL.rewrite
def _rewrite_product(indices: Value, values: Value, b: Value, a_shape: Any, adjoint_a: bool, adjoint_b: bool) -> Value:
    dense, count = TRANSPOSE(b, perm=(1, 0)) if adjoint_b else b, a_shape[adjoint_a]
    if not values.size:
        return zeros(b, (count, dense.shape[1]))
    rows, columns = (_coordinates(indices, axis, a_shape[axis]) for axis in ((1, 0) if adjoint_a else (0, 1)))
    return WEIGHTED_ROW_SUMS(dense, rows, columns, values, count=count)


def _coordinates(indices: Value, axis: int, size: int) -> Value:
    """Those of a constant matrix are checked once, and not in every run."""
    if indices.constant is not None and 0 <= (known := indices.constant[:, axis]).min() <= known.max() < size:
        return planner().constant(known.copy(), dtypes.int32)
    return checked(CROP(indices, **along(indices.shape, 1, 1, axis)), size)


@SPARSE_MATMUL.gradient
def _product_gradient(op: Operation, grad: Tensor) -> list[Tensor | None]:
    (indices, values, a_shape, b), adjoint_a, adjoint_b = op.inputs, op.get_attr("adjoint_a"), op.get_attr("adjoint_b")
    for_b = SPARSE_MATMUL.build(indices, values, a_shape, grad, adjoint_a=not adjoint_a, adjoint_b=False)
    rows, columns = indices[:, int(adjoint_a)], indices[:, int(not adjoint_a)]
    for_values = reduce_sum(dense_gather(grad, rows) * dense_gather(transpose(b) if adjoint_b else b, columns), 1)
    return [None, for_values, None, transpose(for_b) if adjoint_b else for_b]
