"""Writing a model's file."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

import tensor_stream as tf
from tensor_stream import extend

from ..graphs import all_nodes, refusal_lines
from .building import IR_VERSION, OPSET, REFUSAL, Builder, Value, constant
from .pruning import prune
from .translation import Translator, declared

# A file cannot pass 2 GiB, so larger weights go in one beside it.
_MOST_BYTES_INSIDE = 2**31 - 2**26


def export(
    session: tf.Session, inputs: Any, outputs: Any, path: str | os.PathLike[str], fixed: Mapping[Any, Any] | None = None
) -> None:
    """Write the graph from `inputs` to `outputs` as an ONNX model, with the values that its variables have now.

    Each of the two is a tensor, a name, a list of those, or a dict whose keys are the names for the file. `fixed` is a
    `feed_dict` of other tensors that become constants, such as a dropout rate; a `placeholder_with_default` needs none.

    Raises `tf.errors.UnimplementedError` with all that cannot be written, and then leaves the path as it was.
    """
    graph, builder = session.graph, Builder()
    sources, results = _by_name(graph, inputs), _by_name(graph, outputs)
    if not results:
        raise ValueError("there must be at least one output")
    if len(set(sources.values())) < len(sources):
        raise ValueError("a tensor occurs twice among the inputs")
    given = {x: Value(builder.unique(name), x.dtype) for name, x in sources.items()}
    names = list(map(builder.unique, results))
    constants = {_tensor(graph, key): value for key, value in (fixed or {}).items()}
    translator = Translator(session, given, {x: _fixed(x, value) for x, value in constants.items() if x not in given})
    with builder.as_current():
        values = translator.subgraph(extend.subgraph(results.values(), [*given, *constants]))
        ends = [helper.make_node("Identity", [builder.name_of(x)], [name]) for x, name in zip(values, names)]
    described = [_input(name, x) for name, x in sources.items()], list(map(declared, names, values))
    model = helper.make_model(
        helper.make_graph([*builder.nodes, *ends], Path(path).stem or "graph", *described),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="TensorStream",
        producer_version=tf.__version__,
    )
    used = prune(model.graph)
    _refuse(model.graph, translator.writes, path)
    for name, array in builder.constants.items():
        if name in used:
            model.graph.initializer.append(numpy_helper.from_array(array, name))
    _save(model, Path(path), sum(array.nbytes for name, array in builder.constants.items() if name in used))


def _tensor(graph: tf.Graph, element: Any) -> tf.Tensor:
    found = graph.as_graph_element(element)
    if isinstance(found, tf.Operation) and len(found.outputs) != 1:
        raise ValueError(f"'{found.name}' is an operation with {len(found.outputs)} outputs; name one tensor")
    return found.outputs[0] if isinstance(found, tf.Operation) else found


def _by_name(graph: tf.Graph, given: Any) -> dict[str, tf.Tensor]:
    if isinstance(given, Mapping):
        return {name: _tensor(graph, each) for name, each in given.items()}
    tensors = [_tensor(graph, each) for each in ([given] if tf.is_tensor(given) or isinstance(given, str) else given)]
    return {x.name.removesuffix(":0"): x for x in tensors}


def _fixed(tensor: tf.Tensor, value: Any) -> Value:
    with tf.Graph().as_default():
        array = np.asarray(tf.get_static_value(tf.constant(value, tensor.dtype)))
    if not tensor.shape.is_compatible_with(array.shape):
        raise ValueError(f"'{tensor.name}' has the shape {tensor.shape}, and its fixed value has {array.shape}")
    return constant(array)


def _input(name: str, tensor: tf.Tensor) -> onnx.ValueInfoProto:
    """Open sizes get names of their own, since runtimes take those of one name to be equal."""
    dims = None if tensor.shape.ndims is None else tensor.shape.as_list()
    named = None if dims is None else [f"{name}_{axis}" if n is None else n for axis, n in enumerate(dims)]
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(tensor.dtype.numpy), named)


def _refuse(graph: onnx.GraphProto, writes: Iterable[tf.Operation], path: str | os.PathLike[str]) -> None:
    places: dict[str, list[str]] = defaultdict(list)
    for op in writes:
        places[f"{op.type}: an ONNX model cannot change a variable"].append(op.name)
    for node in reversed(list(all_nodes(graph.node))):
        if node.op_type == REFUSAL:
            about = {each.name: each.s.decode() for each in node.attribute}
            if all(op.name != about["place"] for op in writes):
                places[about["reason"]].append(about["place"])
    if places:
        raise tf.errors.UnimplementedError(None, None, f"cannot write {os.fsdecode(path)}:{refusal_lines(places)}")


def _save(model: onnx.ModelProto, path: Path, size: int) -> None:
    """The files are made in a folder of their own, so a failure leaves an earlier model whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        is_large, data = size > _MOST_BYTES_INSIDE, f"{path.name}.data"
        onnx.save(model, Path(folder, path.name), "protobuf", save_as_external_data=is_large, location=data)
        for name in [data] * is_large + [path.name]:
            Path(folder, name).replace(path.with_name(name))
