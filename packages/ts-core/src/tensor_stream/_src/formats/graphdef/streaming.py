"""Serialising a meta graph without copying its large constants, which are often its variables' initial values."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np

from ...graph.dtypes import Array, as_dtype
from ...graph.graph import Graph
from ...ops.basic.sources import CONST
from .attributes import shape_proto
from .files import MAX_BINARY_BYTES
from .messages import MetaGraphDef, TensorProto

Pieces: TypeAlias = list[bytes | memoryview]

_LARGE_BYTES = 2**12
# The numbers of the fields that lead from a MetaGraphDef to a constant's bytes, and that of a map entry's key.
_GRAPH_DEF, _NODE, _ATTR, _VALUE, _TENSOR, _CONTENT, _KEY = 2, 1, 5, 2, 8, 4, 1


def large_constants(graph: Graph) -> dict[str, Array]:
    """By name. Not those in loops or branches, or with control inputs, since a file may repeat their nodes."""
    constants = (op for op in graph.get_operations() if op.type == CONST.type)
    values = {op.name: op.get_attr("value") for op in constants if not (op._branch or op.control_inputs)}
    return {name: array for name, array in values.items() if array.nbytes >= _LARGE_BYTES and array.dtype != object}


def serialized(meta_graph: MetaGraphDef, constants: Mapping[str, Array]) -> Pieces:
    """The bytes of a meta graph, which this empties, with views of the values that `constants` has for its nodes."""
    nodes: Pieces = []
    for node in meta_graph.graph_def.node:
        value = _value_attribute(constants[node.name]) if node.name in constants else []
        nodes += _field(_NODE, [node.SerializeToString(), *value])
    meta_graph.graph_def.ClearField("node")
    pieces = _field(_GRAPH_DEF, [*nodes, meta_graph.graph_def.SerializeToString()])
    meta_graph.ClearField("graph_def")
    pieces.append(meta_graph.SerializeToString())
    if sum(map(len, pieces)) > MAX_BINARY_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_BINARY_BYTES:,} bytes")
    return pieces


def _value_attribute(array: Array) -> Pieces:
    described = TensorProto(dtype=as_dtype(array.dtype).as_datatype_enum, tensor_shape=shape_proto(array.shape))
    content = array.astype(array.dtype.newbyteorder("<"), copy=False).ravel().view(np.uint8).data
    tensor = _field(_TENSOR, [described.SerializeToString(), *_field(_CONTENT, [content])])
    return _field(_ATTR, [*_field(_KEY, [b"value"]), *_field(_VALUE, tensor)])


def _field(number: int, pieces: Pieces) -> Pieces:
    """A length-delimited field: its tag, its length as a varint, and its bytes."""
    head, size = bytearray([number << 3 | 2]), sum(map(len, pieces))
    while size >= 0x80:
        head.append(size & 0x7F | 0x80)
        size >>= 7
    return [bytes([*head, size]), *pieces]
