"""Reading ONNX's messages: files, tensors, types and nested graphs. A ValueError means that the model is damaged."""

import functools
import graphlib
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import external_data_helper, helper, numpy_helper, version_converter

import tensor_stream as tf
from tensor_stream.extend import Array, dtypes

from ..graphs import all_nodes
from .external_data import load_external_data

OLDEST_OPSET = 7
LARGEST_FILE = 2**31 - 1  # Protocol Buffers' own limit
MOST_NODES = 200_000
DEEPEST_CALL = 32
LARGEST_SPARSE_TENSOR = 2**28  # in elements, once it is dense

_DTYPES: dict[int, tf.DType] = {
    helper.np_dtype_to_tensor_dtype(dtype.numpy): dtype for dtype in dtypes.NUMBERS | {tf.bool}
}

FunctionKey = tuple[str, str, str]  # domain, name and overload


def read_model(file: Path) -> onnx.ModelProto:
    """The model with its external data."""
    if file.stat().st_size > LARGEST_FILE:
        raise ValueError("it is larger than 2 GiB, the limit for an ONNX file; larger weights go in external data")
    contents = file.read_bytes()
    if contents.startswith(b"version https://git-lfs"):
        raise ValueError("it is a Git LFS pointer, and `git lfs pull` would fetch the model")
    try:
        model = onnx.ModelProto.FromString(contents)
    except DecodeError as error:
        raise ValueError("it is cut short, or is not an ONNX file") from error
    try:
        load_external_data(model, file)
    except (onnx.checker.ValidationError, OSError, TypeError, ValueError) as error:
        raise ValueError(f"its external data cannot be read: {error}") from error
    return model


def opsets_of(owner: onnx.ModelProto | onnx.FunctionProto) -> dict[str, int]:
    return {domain_of(each.domain): each.version for each in owner.opset_import}


def domain_of(name: str) -> str:
    return "" if name == "ai.onnx" else name


def check_outline(model: onnx.ModelProto) -> None:
    """Nodes are checked as they are built. `onnx.checker` would also refuse models that other runtimes take."""
    graph = model.graph
    if not graph.output or not model.opset_import:
        raise ValueError("it has no graph with outputs, or names no opset")
    nodes = all_nodes([*graph.node, *(node for function in model.functions for node in function.node)])
    names = [name for node in nodes for name in (node.name, node.op_type, node.domain, *node.output)]
    names += [x.name for x in graph.input] + [x.name for x in graph.initializer]
    if not all(isinstance(name, str) for name in names):
        raise ValueError("a name in it is not UTF-8")


def in_a_known_opset(model: onnx.ModelProto) -> onnx.ModelProto:
    version, newest = opsets_of(model).get("", OLDEST_OPSET), onnx.defs.onnx_opset_version()
    if version > newest:
        raise NotImplementedError(f"its opset is {version}, and onnx {onnx.__version__} knows those up to {newest}")
    if version >= OLDEST_OPSET:
        return model
    try:
        return version_converter.convert_version(model, OLDEST_OPSET)
    except (RuntimeError, version_converter.ConvertError, onnx.shape_inference.InferenceError) as error:
        raise NotImplementedError(f"its opset is {version}, and cannot be raised to {OLDEST_OPSET}: {error}") from error


def functions_of(model: onnx.ModelProto) -> dict[FunctionKey, onnx.FunctionProto]:
    """The model's own functions. A few calls can stand for a vast graph, so its size is found before it is built."""
    functions = {(each.domain, each.name, each.overload): each for each in model.functions}

    @functools.cache
    def size(key: FunctionKey, depth: int) -> int:
        if key not in functions:
            return 1
        if depth > DEEPEST_CALL:
            raise ValueError(f"calls of its function {key[1]} are recursive, or nest deeper than {DEEPEST_CALL}")
        return 1 + sum(size(key_of(node), depth + 1) for node in all_nodes(functions[key].node))

    if (count := sum(size(key_of(node), 1) for node in all_nodes(model.graph.node))) > MOST_NODES:
        raise NotImplementedError(f"it has {count:,} nodes, counting those in calls, and the limit is {MOST_NODES:,}")
    return functions


def key_of(node: onnx.NodeProto) -> FunctionKey:
    return node.domain, node.op_type, node.overload


def full_type_of(node: onnx.NodeProto) -> str:
    """Such as "Add" or "com.microsoft.QLinearAdd"."""
    return ".".join(filter(None, (domain_of(node.domain), node.op_type)))


def in_order(nodes: Sequence[onnx.NodeProto]) -> Sequence[onnx.NodeProto]:
    """Each after those whose results it uses. ONNX asks for that, but tools that insert casts often append them."""
    makers = {name: at for at, node in enumerate(nodes) for name in node.output if name}
    needs = {at: sorted(makers[name] for name in _used_by(node) if name in makers) for at, node in enumerate(nodes)}
    if all(maker < at for at, its_makers in needs.items() for maker in its_makers):
        return nodes
    try:
        return [nodes[at] for at in graphlib.TopologicalSorter(needs).static_order()]
    except graphlib.CycleError as error:
        raise ValueError(f"the value '{nodes[error.args[1][0]].output[0]}' depends on itself") from error


def _used_by(node: onnx.NodeProto) -> set[str]:
    return set(node.input).union(*(captured_by(each.g) for each in node.attribute if each.HasField("g")))


def captured_by(graph: onnx.GraphProto) -> set[str]:
    """The names that a branch or a loop's body takes from the graphs around it."""
    used = {each.name for each in graph.output}.union(*map(_used_by, graph.node))
    return used.difference((x.name for x in graph.input), initializers_of(graph), *(x.output for x in graph.node))


def dtype_of(number: int) -> tf.DType:
    if number not in helper.get_all_tensor_dtypes():
        raise ValueError(f"{number} is not the number of a dtype")
    if number not in _DTYPES:
        raise NotImplementedError(f"the dtype {onnx.TensorProto.DataType.Name(number).lower()} is not supported")
    return _DTYPES[number]


def shape_of(declared: onnx.TypeProto) -> list[int | None] | None:
    """A symbolic dimension is open, as is one that an exporter wrote as -1."""
    if not declared.tensor_type.HasField("shape"):
        return None
    dims = declared.tensor_type.shape.dim
    return [dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else None for dim in dims]


def array_of(tensor: onnx.TensorProto | onnx.SparseTensorProto) -> Array:
    if min(tensor.dims, default=0) < 0:
        raise ValueError(f"a tensor has the shape {list(tensor.dims)}")
    if isinstance(tensor, onnx.SparseTensorProto):
        return _dense(tensor)
    dtype_of(tensor.data_type)
    if external_data_helper.uses_external_data(tensor):
        raise ValueError(f"the external data of '{tensor.name}' were not loaded; pass the model's path instead")
    try:
        return numpy_helper.to_array(tensor)
    except ValueError as error:
        raise ValueError(f"the data of '{tensor.name}' do not fill its shape {list(tensor.dims)}") from error


def _dense(tensor: onnx.SparseTensorProto) -> Array:
    if math.prod(tensor.dims) > LARGEST_SPARSE_TENSOR:
        raise NotImplementedError(f"a sparse tensor has more than {LARGEST_SPARSE_TENSOR:,} elements")
    values, indices = array_of(tensor.values), array_of(tensor.indices)
    dense = np.zeros(tuple(tensor.dims), values.dtype)
    coordinates = np.unravel_index(indices, dense.shape) if indices.ndim == 1 else tuple(indices.T)
    dense.flat[np.ravel_multi_index(coordinates, dense.shape)] = values
    return dense


def initializers_of(graph: onnx.GraphProto) -> dict[str, onnx.TensorProto | onnx.SparseTensorProto]:
    return {**{x.name: x for x in graph.initializer}, **{x.values.name: x for x in graph.sparse_initializer}}
