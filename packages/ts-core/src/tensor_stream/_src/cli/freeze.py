"""Make one file for inference from a checkpoint: the graph that some outputs need, with constants for its variables.

The result is a GraphDef, which TensorFlow reads too. It is text if its name ends in .pbtxt, and otherwise binary.
"""

import argparse
from pathlib import Path

from ..formats.checkpoints import FILE_SUFFIX, open_checkpoint
from ..formats.checkpoints.from_plugins import PluginCheckpoint
from ..formats.checkpoints.prefixes import saved_model_file, saved_model_prefix
from ..formats.checkpoints.reader import Checkpoint
from ..formats.checkpoints.state import STATE_FILE
from ..formats.graph_files import locate_graph, read_graph_file
from ..graph.graph import Graph
from ..library.train.saver import Saver
from ..ops.basic.stand_ins import describe_unsupported
from ..runtime.session import Session


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "checkpoint", metavar="CHECKPOINT", help="a checkpoint's prefix, one of its files, its folder, or a SavedModel"
    )
    parser.add_argument("output", metavar="OUTPUT", help="the file to write")
    parser.add_argument("--outputs", required=True, metavar="NAME,...", help="the nodes that inference will fetch")
    parser.add_argument("--graph", metavar="FILE", help="the graph (default: the one saved with the checkpoint)")


def main(arguments: argparse.Namespace) -> None:
    from ..formats.graphdef.files import write_graph_file
    from ..formats.graphdef.meta_graphs import read_meta_graph
    from ..formats.graphdef.nodes import source_of
    from ..library.graph_util import convert_variables_to_constants, extract_sub_graph

    checkpoint = open_checkpoint(arguments.checkpoint)
    beside = graph_saved_with(checkpoint)
    if not (arguments.graph or beside.is_file()):
        raise FileNotFoundError(f"the checkpoint has no graph {beside}; name one with --graph")
    refuse_to_overwrite(Path(arguments.output), Path(arguments.graph or beside))
    meta_graph = read_graph_file(arguments.graph or beside)
    outputs = [source_of(name.strip())[0] for name in arguments.outputs.split(",")]
    if missing := set(outputs) - {node.name for node in meta_graph.graph_def.node}:
        raise ValueError(f"the graph has no node '{min(missing)}'; `tensor-stream inspect` lists its outputs")
    for node in meta_graph.graph_def.node:
        node.ClearField("device")
    needed = extract_sub_graph(meta_graph.graph_def, outputs)
    names = {node.name for node in needed.node}
    with Session(graph=Graph()) as session:
        variables = {key: x for key, x in read_meta_graph(meta_graph, "", {}).items() if x.op.name in names}
        Saver(variables, allow_empty=True).restore(session, arguments.checkpoint)
        frozen = convert_variables_to_constants(session, needed, outputs)
    write_graph_file(frozen, arguments.output, as_text=arguments.output.endswith(".pbtxt"))
    print(f"Wrote {arguments.output}: {len(frozen.node):,} nodes, with {len(variables):,} variables as constants")
    for line in describe_unsupported(op for op in session.graph.get_operations() if op.name in names):
        print(f"Cannot run here: {line}")


def graph_saved_with(checkpoint: Checkpoint) -> Path:
    """A plugin's checkpoint may hold its graph too, or lie in a folder that does."""
    file = Path(checkpoint.prefix)
    for place in (file, file.parent) if isinstance(checkpoint, PluginCheckpoint) else ():
        if (found := locate_graph(place)).plugin_format:
            return found.file
    if checkpoint.prefix == saved_model_prefix(file.parent.parent) and (graphs := saved_model_file(file.parent.parent)):
        return graphs
    return Path(f"{checkpoint.prefix}.meta")


def refuse_to_overwrite(output: Path, graph: Path) -> None:
    """A frozen graph cannot be trained, so it must not take the place of what it was made from."""
    is_checkpoint_file = output.name == STATE_FILE or output.suffix == ".ckpt" or FILE_SUFFIX.search(output.name)
    if output.is_dir() or (output.exists() and (is_checkpoint_file or output.resolve() == graph.resolve())):
        raise ValueError(f"{output} is a folder, part of a checkpoint or the graph to read; name a new file")
