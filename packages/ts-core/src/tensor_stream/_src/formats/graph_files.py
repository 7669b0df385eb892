"""Graph files of every kind, by path. Only TensorFlow's kinds need the `exchange` extra, so they are imported late."""

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..graph import errors
from ..graph.graph import Graph
from ..plugins.file_formats import GraphFormat
from ..plugins.registry import installed
from .checkpoints import checkpoint_exists, latest_checkpoint
from .checkpoints.prefixes import saved_model_file
from .files import PathName

if TYPE_CHECKING:
    from .graphdef.messages import MetaGraphDef


OUTPUTS = "outputs"  # the collection of the outputs that a file declares


class GraphFile(NamedTuple):
    plugin_format: GraphFormat | None  # None for a GraphDef or a MetaGraphDef
    file: Path


def locate_graph(path: PathName) -> GraphFile:
    """The file that a path stands for. A checkpoint stands for the graph that was saved with it."""
    place = Path(os.fsdecode(path))
    if saved_model := saved_model_file(place):
        return GraphFile(None, saved_model)
    if not place.is_file():
        prefix = latest_checkpoint(place) if place.is_dir() else place
        if prefix and checkpoint_exists(prefix):
            return GraphFile(None, Path(f"{prefix}.meta"))
    return GraphFile(*installed().locate(GraphFormat, place) or (None, place))


def load_graph(path: PathName) -> Graph:
    """A new graph from a file, with the file's own names, and with its variables in the usual collections.

    The file is a GraphDef or a MetaGraphDef, as text or binary, the Ruby gem's YAML, or in a format that a plugin adds.
    For a checkpoint's prefix or folder, it is the graph that was saved there, and for a SavedModel the one for serving.
    """
    plugin_format, file = locate_graph(path)
    if plugin_format:
        return _read_with(plugin_format, file)
    from .graphdef.files import naming_the_file
    from .graphdef.meta_graphs import read_meta_graph

    with Graph().as_default() as graph, naming_the_file(file):
        read_meta_graph(read_graph_file(file), "", {})
    return graph


def _read_with(plugin_format: GraphFormat, file: Path) -> Graph:
    with Graph().as_default() as graph:
        try:
            for output in plugin_format.read(file) or ():
                graph.add_to_collection(OUTPUTS, output)
        except ValueError as error:
            problem = f"cannot read {file} as a graph in the {plugin_format.name} format: {error}"
            raise errors.DataLossError(None, None, problem) from error
    return graph


def read_graph_file(path: PathName) -> "MetaGraphDef":
    """What a graph file of any kind holds, as a MetaGraphDef."""
    from .graphdef.files import naming_the_file, parse_graph_file
    from .graphdef.meta_graphs import meta_graph_of
    from .saved_models import read_meta_graph_with

    plugin_format, file = locate_graph(path)
    if plugin_format:
        return meta_graph_of(_read_with(plugin_format, file))
    with naming_the_file(file):
        if file == saved_model_file(file.parent):
            with suppress(errors.DataLossError):  # programs also give this name to a plain GraphDef
                return read_meta_graph_with(file.parent, None)
        return parse_graph_file(file)
