"""Tensors, as a signature names them."""

from typing import Any

from ...formats.graphdef.attributes import shape_proto
from ...formats.graphdef.messages import TensorInfo
from ...graph.graph import Graph, get_default_graph
from ...graph.sparse_tensor import Sparse
from ...ops.linalg.sparse import SparseTensor

__all__ = ["build_tensor_info", "get_tensor_from_tensor_info"]

_SPARSE_PARTS = ("indices_tensor_name", "values_tensor_name", "dense_shape_tensor_name")


def build_tensor_info(tensor: Any) -> TensorInfo:
    """The name, dtype and shape of a tensor, which may be sparse."""
    shape = None if tensor.shape.ndims is None else tuple(tensor.shape.as_list())
    described = {"dtype": tensor.dtype.as_datatype_enum, "tensor_shape": shape_proto(shape)}
    if isinstance(tensor, Sparse):
        return TensorInfo(coo_sparse={key: x.name for key, x in zip(_SPARSE_PARTS, tensor.parts)}, **described)
    return TensorInfo(name=tensor.name, **described)


def get_tensor_from_tensor_info(
    tensor_info: TensorInfo, graph: Graph | None = None, import_scope: str | None = None
) -> Any:
    """The tensor that a signature's input or output names."""
    find, prefix = (graph or get_default_graph()).get_tensor_by_name, f"{import_scope}/" if import_scope else ""
    if tensor_info.HasField("coo_sparse"):
        return SparseTensor(*(find(prefix + getattr(tensor_info.coo_sparse, key)) for key in _SPARSE_PARTS))
    if not tensor_info.name:
        raise ValueError(f"a signature's tensor must be dense or sparse, not {tensor_info.WhichOneof('encoding')}")
    return find(prefix + tensor_info.name)
