"""Matrix products."""

import math
from typing import Any

from ...graph import dtypes
from ...graph.operation import Operation
from ...graph.scopes import name_scope
from ...graph.shapes import describe
from ...graph.tensor import OPERATOR_FUNCTIONS, Spec, Tensor
from ...ir.file_form import FileForm
from ...ir.nodes import Value
from ...ir.op_def import OpDef
from ..array.slice_primitives import zeros
from ..basic.reductions import sum_to_shape_of
from ..basic.shape_rules import broadcast, common_dtype
from ..basic.shapes import BROADCAST_TO, RESHAPE, expand_dims, squeeze
from ..basic.sources import as_operands

# Its kernels see two matrices, or two stacks of equally many.
MAT_MUL = OpDef("MatMul", dtypes=dtypes.NUMBERS, file_form=FileForm(transpose_a=False, transpose_b=False))
BATCH_MAT_MUL = OpDef("BatchMatMulV2", dtypes=dtypes.NUMBERS, file_form=FileForm(adj_x=False, adj_y=False))


def matmul(
    a: Any,
    b: Any,
    transpose_a: bool = False,
    transpose_b: bool = False,
    adjoint_a: bool = False,
    adjoint_b: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    """The matrix product over the last two dimensions. Any others broadcast."""
    if (transpose_a and adjoint_a) or (transpose_b and adjoint_b):
        raise ValueError("an operand of matmul may be transposed or adjoint, but not both")
    a, b = as_operands(a, b)
    flip_a, flip_b = bool(transpose_a or adjoint_a), bool(transpose_b or adjoint_b)
    if a.shape.ndims == b.shape.ndims == 2:
        return MAT_MUL.build(a, b, transpose_a=flip_a, transpose_b=flip_b, name=name)
    return BATCH_MAT_MUL.build(a, b, adj_x=flip_a, adj_y=flip_b, name=name or "MatMul")


OPERATOR_FUNCTIONS["MatMul"] = lambda a, b, name: matmul(a, b, name=name)


def _product(a: Spec, b: Spec, transpose_a: bool, transpose_b: bool) -> Spec:
    dtype = common_dtype(a, b)
    if any(x.shape is not None and len(x.shape) < 2 for x in (a, b)):
        raise ValueError(
            f"both operands must be matrices, but the shapes are {describe(a.shape)} and {describe(b.shape)}"
        )
    if a.shape is None or b.shape is None:
        return Spec(dtype, None)
    rows, depth = a.shape[:-3:-1] if transpose_a else a.shape[-2:]
    other_depth, columns = b.shape[:-3:-1] if transpose_b else b.shape[-2:]
    if depth != other_depth and None not in (depth, other_depth):
        shapes = f"{describe(a.shape)} and {describe(b.shape)}"
        raise ValueError(f"the inner sizes {depth} and {other_depth} of the shapes {shapes} must be equal")
    return Spec(dtype, (*(broadcast(a.shape[:-2], b.shape[:-2]) or ()), rows, columns))


MAT_MUL.shape_rule(_product)
BATCH_MAT_MUL.shape_rule(lambda a, b, adj_x, adj_y: _product(a, b, adj_x, adj_y))


def _gradients(op: Operation, grad: Tensor, flip_a: bool, flip_b: bool) -> list[Tensor]:
    a, b = op.inputs
    for_a = matmul(b, grad, flip_b, True) if flip_a else matmul(grad, b, False, not flip_b)
    for_b = matmul(grad, a, True, flip_a) if flip_b else matmul(a, grad, not flip_a, False)
    return [for_a, for_b]


MAT_MUL.gradient(lambda op, grad: _gradients(op, grad, op.get_attr("transpose_a"), op.get_attr("transpose_b")))


@BATCH_MAT_MUL.gradient
def _batch_mat_mul_gradient(op: Operation, grad: Tensor) -> list[Tensor]:
    return list(map(sum_to_shape_of, op.inputs, _gradients(op, grad, op.get_attr("adj_x"), op.get_attr("adj_y"))))


@MAT_MUL.rewrite
def _rewrite_mat_mul(a: Value, b: Value, transpose_a: bool, transpose_b: bool) -> Value | None:
    return None if a.size else zeros(a, _product(a, b, transpose_a, transpose_b).shape)


@BATCH_MAT_MUL.decomposition
def _decompose_batch_mat_mul(a: Value, b: Value, adj_x: bool, adj_y: bool) -> Value:
    result = _product(a, b, adj_x, adj_y).shape
    if len(b.shape) == 2 and not adj_x:
        a = RESHAPE(a, shape=(math.prod(a.shape[:-1]), a.shape[-1]))
    else:
        stack = broadcast(a.shape[:-2], b.shape[:-2]) or ()
        a, b = (BROADCAST_TO(x, shape=stack + x.shape[-2:]) for x in (a, b))
        a, b = (RESHAPE(x, shape=(math.prod(x.shape[:-2]), *x.shape[-2:])) for x in (a, b))
    return RESHAPE(MAT_MUL(a, b, transpose_a=adj_x, transpose_b=adj_y), shape=result)


def matvec(
    a: Any,
    b: Any,
    transpose_a: bool = False,
    adjoint_a: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    """The product of each matrix in `a` with the vector along the last axis of `b`."""
    with name_scope(name, "MatVec", [a, b]):
        a, b = as_operands(a, b)
        return squeeze(matmul(a, expand_dims(b, -1), transpose_a, adjoint_a=adjoint_a), -1)
