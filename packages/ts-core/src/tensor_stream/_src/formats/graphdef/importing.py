"""Adding the nodes of a GraphDef to a graph."""

from collections.abc import Iterable, Mapping
from typing import Any

from ...graph import errors
from ...graph.graph import get_default_graph
from ...graph.operation import Operation
from ...graph.tensor import Tensor, TensorLike
from ...ops.basic.sources import convert_to_tensor
from ...ops.basic.stand_ins import UNSUPPORTED
from .messages import GraphDef
from .nodes import FORMAT, source_of
from .reader import Reader


def import_graph_def(
    graph_def: GraphDef,
    input_map: Mapping[str, Any] | None = None,
    return_elements: Iterable[str] | None = None,
    name: str | None = None,
    op_dict: None = None,
    producer_op_list: None = None,
) -> list[Any] | None:
    """Add the nodes of a GraphDef to the default graph, in the scope `name`: "import" by default, or "" for none.

    `input_map` gives tensors to use in place of those of some names. The result has the tensor or operation for each
    name in `return_elements`. A node that cannot run here is an error only in a run that needs it.
    """
    if isinstance(return_elements, str):
        raise TypeError(f"return_elements must be a list of names, not the string {return_elements!r}")
    wanted = None if return_elements is None else list(return_elements)
    reader = read_graph_def(graph_def, input_map or {}, "import" if name is None else name, wanted or ())
    return None if wanted is None else [element(reader, each) for each in wanted]


def read_graph_def(graph_def: GraphDef, input_map: Mapping[str, Any], scope: str, wanted: Iterable[str] = ()) -> Reader:
    """Build the nodes in the default graph, once the file and the names that it should have are found sound."""
    if getattr(getattr(graph_def, "DESCRIPTOR", None), "name", None) != "GraphDef":
        raise TypeError(f"expected a GraphDef, not {type(graph_def).__name__}; to read a file, use tf.load_graph")
    if not isinstance(graph_def, GraphDef):  # TensorFlow's own class
        graph_def = GraphDef.FromString(graph_def.SerializeToString())
    if graph_def.versions.producer and graph_def.version > FORMAT:
        problem = f"this graph has format {graph_def.version}, and this version reads up to {FORMAT}; upgrade ts-core"
        raise errors.UnimplementedError(None, None, problem)
    graph = get_default_graph()
    with graph.name_scope(scope) as prefix:
        reader = Reader(graph, graph_def, prefix)
        for what, names in (("input_map", input_map), ("return_elements", wanted)):
            if missing := [name for name in names if source_of(name)[0] not in reader.nodes]:
                raise ValueError(f"{what} names {', '.join(map(repr, missing))}, which the graph does not have")
        reader.replacements = {source_of(key): _as_input(value) for key, value in input_map.items()}
        reader.read()
    for (name, index), tensor in reader.replacements.items():
        op = reader.operations.get(name)
        if op and index is not None and op.type != UNSUPPORTED.type:
            if index >= len(op.outputs):
                raise ValueError(f"input_map names '{name}:{index}', but that node has {len(op.outputs)} outputs")
            if (dtype := op.outputs[index].dtype) is not tensor.dtype:
                raise ValueError(f"input_map gives {tensor.dtype.name} for '{name}:{index}', which is {dtype.name}")
    return reader


def _as_input(value: Any) -> Tensor:
    """A variable stays one, so that it can replace a variable of the file."""
    tensor = value._tensor if isinstance(value, TensorLike) else convert_to_tensor(value, name="input")
    get_default_graph().as_graph_element(tensor)
    return tensor


def element(reader: Reader, name: str) -> Tensor | Operation:
    """The tensor or operation that was built for a name in the file."""
    node, index = source_of(name)
    if node != name and index is not None:
        return reader.tensor(node, index)
    return reader.operations.get(node) or reader.tensor(node, 0).op
