"""The newer names of the sparse functions."""

# ruff: noqa: F401

from ._src import namespaces as _namespaces
from ._src.ops.linalg.sparse import SparseTensor
from ._src.ops.linalg.sparse import sparse_placeholder as placeholder
from ._src.ops.linalg.sparse import sparse_retain as retain
from ._src.ops.linalg.sparse import sparse_tensor_dense_matmul as matmul
from ._src.ops.linalg.sparse import sparse_tensor_to_dense as to_dense

sparse_dense_matmul = matmul

__all__ = _namespaces.public_names(__name__)
__getattr__ = _namespaces.on_first_use(
    __name__,
    **_namespaces.names_in(
        "_src.tf1.ops.segments",
        "segment_mean=sparse_segment_mean segment_sqrt_n=sparse_segment_sqrt_n segment_sum=sparse_segment_sum",
    ),
    **_namespaces.names_in(
        "_src.tf1.ops.sparse_layout",
        """concat=sparse_concat expand_dims=sparse_expand_dims eye=sparse_eye fill_empty_rows=sparse_fill_empty_rows
        from_dense merge=sparse_merge reorder=sparse_reorder reset_shape=sparse_reset_shape reshape=sparse_reshape
        slice=sparse_slice split=sparse_split to_indicator=sparse_to_indicator transpose=sparse_transpose""",
    ),
    **_namespaces.names_in(
        "_src.tf1.ops.sparse_math",
        """add=sparse_add maximum=sparse_maximum minimum=sparse_minimum reduce_max=sparse_reduce_max
        reduce_max_sparse=sparse_reduce_max_sparse reduce_sum=sparse_reduce_sum
        reduce_sum_sparse=sparse_reduce_sum_sparse softmax=sparse_softmax""",
    ),
    **_namespaces.names_in("_src.tf1.ops.arrays", "mask=sparse_mask"),
    **_namespaces.names_in("_src.ops.io.crossing", "cross cross_hashed"),
)
