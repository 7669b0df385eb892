"""Sparse tensors, enough for adjacency matrices and bags of features."""

from collections.abc import Callable
from typing import Any

from ...graph import dtypes
from ...graph.defaults import run_in
from ...graph.scopes import name_scope
from ...graph.shapes import TensorShape
from ...graph.sparse_tensor import Sparse, SparseTensorValue
from ...graph.tensor import Tensor, TensorLike
from ..array.densifying import assert_increasing, flat_positions, sparse_to_dense
from ..array.gather_nd import gather_nd
from ..array.masks import boolean_mask
from ..array.selecting import where
from ..array.sorting import sort
from ..basic.arithmetic import multiply, truediv
from ..basic.filling import ones_like, zeros
from ..basic.shapes import broadcast_to, reshape
from ..basic.shapes import shape as shape_of
from ..basic.sources import convert_to_tensor, placeholder
from .sparse_matmul import SPARSE_MATMUL


class SparseTensor(Sparse):
    """A tensor of `dense_shape` that is zero but for `values`, each at the coordinates in its row of `indices`."""

    def __init__(self, indices: Any, values: Any, dense_shape: Any) -> None:
        with name_scope("SparseTensor", values=[indices, values, dense_shape]):
            self.indices = convert_to_tensor(indices, dtypes.int64, "indices")
            self.values = convert_to_tensor(values, name="values")
            self.dense_shape = convert_to_tensor(dense_shape, dtypes.int64, "dense_shape")
        count, rank = self.indices.shape.with_rank(2)
        self.values.shape.assert_is_compatible_with([count])
        axes, sizes = self.dense_shape.shape.merge_with([rank])[0].value, self.dense_shape._static_value
        self.shape = TensorShape(sizes.tolist() if sizes is not None else None if axes is None else [None] * axes)
        self.parts = SparseTensorValue(self.indices, self.values, self.dense_shape)
        self.dtype, self.graph, self.name = self.values.dtype, self.values.graph, self.values.name

    @staticmethod
    def from_value(sparse_tensor_value: Any) -> "SparseTensor":
        """A SparseTensor for a SparseTensorValue."""
        return _as_sparse(sparse_tensor_value)

    def get_shape(self) -> TensorShape:
        """What is known of `dense_shape`."""
        return self.shape

    def eval(self, feed_dict: Any = None, session: Any = None) -> Any:
        """Its value, in the given session or the default one."""
        return run_in(session, self, feed_dict)

    def with_values(self, values: Any) -> "SparseTensor":
        """Other values at the same places."""
        return self._with(self.indices, values)

    def __mul__(self, dense: Any) -> "SparseTensor":
        return self._scaled(multiply, dense)

    def __truediv__(self, dense: Any) -> "SparseTensor":
        return self._scaled(truediv, dense)

    def _scaled(self, operation: Callable[[Any, Any], Tensor], dense: Any) -> "SparseTensor":
        dense = convert_to_tensor(dense, self.dtype)
        if dense.shape.ndims != 0:
            dense = gather_nd(broadcast_to(dense, self.dense_shape), self.indices)
        return self.with_values(operation(self.values, dense))

    def _with(self, indices: Tensor, values: Tensor) -> "SparseTensor":
        result = SparseTensor(indices, values, self.dense_shape)
        result.shape = self.shape
        return result


def _as_sparse(value: Any) -> SparseTensor:
    if not isinstance(value, SparseTensor | SparseTensorValue):
        raise TypeError(f"expected a SparseTensor, but got {value!r}")
    return value if isinstance(value, SparseTensor) else SparseTensor(*value)


def with_every_element(value: Any) -> SparseTensor:
    """What is sparse as it is, and a dense tensor with all of its elements, zeros too."""
    if isinstance(value, SparseTensor | SparseTensorValue):
        return _as_sparse(value)
    x = convert_to_tensor(value)
    return SparseTensor(where(ones_like(x, dtypes.bool_)), reshape(x, [-1]), shape_of(x, out_type=dtypes.int64))


def sparse_placeholder(dtype: Any, shape: Any = None, name: str | None = None) -> SparseTensor:
    """A SparseTensor to be fed with `(indices, values, dense_shape)`."""
    if isinstance(shape, TensorLike):
        shape = None if (known := convert_to_tensor(shape)._static_value) is None else known.tolist()
    static = TensorShape(shape)
    result = SparseTensor(
        placeholder(dtypes.int64, [None, static.ndims], name and f"{name}/indices"),
        placeholder(dtype, [None], name and f"{name}/values"),
        placeholder(dtypes.int64, [static.ndims], name and f"{name}/shape"),
    )
    result.shape = static
    return result


def sparse_tensor_to_dense(
    sp_input: Any, default_value: Any = None, validate_indices: bool = True, name: str | None = None
) -> Tensor:
    """The dense tensor, with `default_value` or zero where no value is given.

    Indices may be in any order. A repeated one fails the run; without `validate_indices`, its last value wins.
    """
    x = _as_sparse(sp_input)
    default = zeros([], x.dtype) if default_value is None else default_value
    checks = [assert_increasing(sort(flat_positions(x.indices, x.dense_shape)))] if validate_indices else []
    with x.graph.control_dependencies(checks):
        dense = sparse_to_dense(x.indices, x.dense_shape, x.values, default, False, name)
    dense.set_shape(x.shape)
    return dense


def sparse_retain(sp_input: Any, to_retain: Any) -> SparseTensor:
    """Only the values for which `to_retain`, a vector of bools, is true."""
    x, kept = _as_sparse(sp_input), reshape(to_retain, [-1])
    return x._with(boolean_mask(x.indices, kept), boolean_mask(x.values, kept))


def sparse_tensor_dense_matmul(
    sp_a: Any, b: Any, adjoint_a: bool = False, adjoint_b: bool = False, name: str | None = None
) -> Tensor:
    """The dense product of a sparse matrix and a dense one. Either may be transposed first."""
    a = _as_sparse(sp_a)
    with name_scope(name, "SparseTensorDenseMatMul", [a.values, b]) as scope:
        flags = {"adjoint_a": bool(adjoint_a), "adjoint_b": bool(adjoint_b)}
        product = SPARSE_MATMUL.build(*a.parts, convert_to_tensor(b, a.dtype), name=scope, **flags)
    product.set_shape([a.shape.with_rank(2)[int(adjoint_a)], None])
    return product
