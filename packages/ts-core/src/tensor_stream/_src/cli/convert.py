"""Write a checkpoint or a graph file for inference in a format that a plugin adds, such as ts-onnx's .onnx.

The variables that the outputs need become constants. For a GraphDef, use `freeze`.
"""

import argparse
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..formats.checkpoints import open_checkpoint
from ..formats.checkpoints.reader import Checkpoint
from ..formats.graph_files import OUTPUTS, load_graph, locate_graph, read_graph_file
from ..formats.introspection import subgraph
from ..graph.errors import NotFoundError, UnimplementedError
from ..graph.graph import Graph, GraphKeys
from ..graph.operation import Operation
from ..graph.tensor import Tensor, TensorLike
from ..library.train.saver import Saver
from ..ops.basic.sources import PLACEHOLDER, constant
from ..plugins.file_formats import GraphFormat
from ..plugins.registry import installed
from ..runtime.session import Session
from .freeze import graph_saved_with, refuse_to_overwrite


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help="a checkpoint's prefix, file or folder, or a graph file")
    parser.add_argument("output", metavar="OUTPUT", help="the file to write, whose suffix decides the format")
    parser.add_argument("--outputs", metavar="NAME,...", help="what inference will fetch (default: as SOURCE declares)")
    parser.add_argument("--inputs", metavar="NAME,...", help="what it will feed (default: the placeholders needed)")
    parser.add_argument("--graph", metavar="FILE", help="the graph (default: the one saved with the checkpoint)")
    parser.add_argument(
        "--fix", action="append", default=[], metavar="NAME=VALUE", help="make a placeholder a constant: keep_prob=1"
    )


def main(arguments: argparse.Namespace) -> None:
    output, checkpoint = Path(arguments.output), _checkpoint_at(arguments.source)
    file_format = _format_for(output)
    graph_file = Path(arguments.graph or (graph_saved_with(checkpoint) if checkpoint else arguments.source))
    if not locate_graph(graph_file).file.is_file():
        missing = f"the checkpoint has no graph {graph_file}; name one with --graph"
        raise FileNotFoundError(missing if checkpoint else f"there is no file or checkpoint at {graph_file}")
    refuse_to_overwrite(output, graph_file)
    graph, variables = _read(graph_file, dict(map(_assignment, arguments.fix)))
    outputs = _tensors(graph, arguments.outputs) or graph.get_collection(OUTPUTS)
    if not outputs:
        raise ValueError("name the outputs with --outputs; `tensor-stream inspect` lists them")
    inputs = _tensors(graph, arguments.inputs)
    operations = subgraph(outputs, inputs).operations
    inputs = inputs or [op.outputs[0] for op in operations if op.type == PLACEHOLDER.type]
    needed = {key: x for key, x in variables.items() if x.op in operations}
    if needed and not checkpoint:
        raise ValueError(f"the variable '{min(needed)}' needs a value; name a checkpoint, and pass this as --graph")
    with Session(graph=graph) as session:
        if needed:
            Saver(needed).restore(session, arguments.source)
        try:
            file_format.write(session, inputs, outputs, output)
        except NotImplementedError as error:
            raise ValueError(str(error)) from error
    described = (", ".join(f"{x.name} {x._spec}" for x in tensors) or "nothing" for tensors in (inputs, outputs))
    print("Wrote {}, from {} to {}".format(output, *described))


def _checkpoint_at(source: str) -> Checkpoint | None:
    """A graph file may be no checkpoint, but a path that is not a file must be one."""
    with suppress(NotFoundError, *[UnimplementedError] * Path(source).is_file()):
        return open_checkpoint(source)
    return None


def _format_for(output: Path) -> GraphFormat:
    for file_format in installed().file_formats(GraphFormat):
        if output.name.lower().endswith(file_format.suffixes):
            return file_format
    raise ValueError(f"no installed plugin writes {output}; ts-onnx writes .onnx, and `freeze` writes a GraphDef")


def _assignment(text: str) -> tuple[str, Any]:
    name, _, value = text.partition("=")
    try:
        return name.removesuffix(":0"), json.loads(value.lower())
    except ValueError:
        raise ValueError(f"--fix takes NAME=VALUE, with a number, true, false or a list, and not '{text}'") from None


def _read(file: Path, fixed: Mapping[str, Any]) -> tuple[Graph, Mapping[str, TensorLike]]:
    """The graph, and its variables by their names in a checkpoint."""
    if locate_graph(file).plugin_format and not fixed:
        graph = load_graph(file)
        return graph, {x.op.name: x for x in graph.get_collection(GraphKeys.GLOBAL_VARIABLES)}
    from ..formats.graphdef.meta_graphs import read_meta_graph

    meta_graph = read_graph_file(file)
    dtypes = {node.name: node.attr["dtype"].type for node in meta_graph.graph_def.node if "Placeholder" in node.op}
    for node in meta_graph.graph_def.node:
        node.ClearField("device")
    with Graph().as_default() as graph:
        constants = {}
        for name, value in fixed.items():
            if name not in dtypes:
                raise ValueError(f"the graph has no placeholder '{name}'; `tensor-stream inspect` lists its inputs")
            try:
                constants[f"{name}:0"] = constant(value, dtypes[name], name=f"{name}/fixed")
            except TypeError as error:
                raise ValueError(f"cannot fix '{name}': {error}") from None
        return graph, read_meta_graph(meta_graph, "", constants)


def _tensors(graph: Graph, names: str | None) -> list[Tensor]:
    def find(name: str) -> Tensor:
        with suppress(KeyError, IndexError):
            found = graph.as_graph_element(name)
            return found.outputs[0] if isinstance(found, Operation) else found
        raise ValueError(f"the graph has no tensor '{name}'; `tensor-stream inspect` lists its inputs and outputs")

    return [find(name.strip()) for name in names.split(",")] if names else []
