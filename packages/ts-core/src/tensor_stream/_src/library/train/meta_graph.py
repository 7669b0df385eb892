"""Writing graphs to files, and reading them back with their variables."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from ...formats.files import PathName
from ...formats.graph_files import read_graph_file
from ...formats.graphdef.exporting import graph_def_of
from ...formats.graphdef.files import write_graph_file
from ...formats.graphdef.messages import GraphDef, MetaGraphDef
from ...formats.graphdef.meta_graphs import SAVED_NAMES, meta_graph_of, read_meta_graph
from ...formats.graphdef.streaming import Pieces, large_constants, serialized
from ...graph.graph import Graph, get_default_graph
from .saver import Saver, SaverDef, saved_tables

# A MetaGraphDef has a field for these, but TensorFlow would then look for a Saver's operations.
_SAVER_LIMITS = "tensor_stream_saver_limits"


def write_graph(graph_or_graph_def: Graph | GraphDef, logdir: PathName, name: PathName, as_text: bool = True) -> str:
    """Write a graph to the file `name` in the folder `logdir`, which is made if need be. The result is the path."""
    given = graph_or_graph_def
    path = os.path.join(os.fsdecode(logdir), os.fsdecode(name))  # noqa: PTH118 (a Path would respell it)
    write_graph_file(graph_def_of(given) if isinstance(given, Graph) else given, path, as_text)
    return path


def export_meta_graph(
    filename: PathName | None = None,
    meta_info_def: Any = None,
    graph_def: GraphDef | None = None,
    saver_def: SaverDef | None = None,
    collection_list: Iterable[str] | None = None,
    as_text: bool = False,
    graph: Graph | None = None,
    export_scope: str | None = None,
    clear_devices: bool = False,
    clear_extraneous_savers: bool = False,
    strip_default_attrs: bool = False,
    save_debug_info: bool = False,
) -> MetaGraphDef:
    """A graph and its collections, or those in `collection_list`. It is also written to `filename` if given.

    A Python callback is a ValueError, unless there is a `saver_def`: the rest of a checkpoint's graph is still of use.
    """
    if export_scope:
        raise ValueError("export_scope is not supported; for part of a graph, use tf.graph_util.extract_sub_graph")
    meta_graph = meta_graph_of(graph or get_default_graph(), collection_list, stub_callbacks=saver_def is not None)
    if meta_info_def is not None:
        meta_graph.meta_info_def.MergeFrom(meta_info_def)
    if graph_def is not None:
        meta_graph.graph_def.CopyFrom(graph_def)
    if saver_def is not None:
        _add_saver(meta_graph, saver_def)
    if clear_devices:
        _clear_devices(meta_graph)
    if filename is not None:
        write_graph_file(meta_graph, filename, as_text)
    return meta_graph


def serialized_meta_graph(graph: Graph, saver_def: SaverDef) -> Pieces:
    """The file that a Saver writes beside a checkpoint."""
    constants = large_constants(graph)
    meta_graph = meta_graph_of(graph, stub_callbacks=True, without_values=constants)
    _add_saver(meta_graph, saver_def)
    return serialized(meta_graph, constants)


def _add_saver(meta_graph: MetaGraphDef, saver_def: SaverDef) -> None:
    names = (name.encode() for pair in saver_def.variables.items() for name in pair)
    meta_graph.collection_def[SAVED_NAMES].bytes_list.value.extend(names)
    meta_graph.collection_def[_SAVER_LIMITS].float_list.value.extend(
        [saver_def.max_to_keep or 0, saver_def.keep_checkpoint_every_n_hours]
    )


def import_meta_graph(
    meta_graph_or_file: MetaGraphDef | PathName,
    clear_devices: bool = False,
    import_scope: str | None = None,
    input_map: Mapping[str, Any] | None = None,
) -> Saver | None:
    """Add a saved graph and its collections to the default graph. It takes any file that `tf.load_graph` does.

    The result restores the variables from a checkpoint, and is None if there are none.
    """
    given = meta_graph_or_file
    is_path = isinstance(given, str | bytes | os.PathLike)
    meta_graph = read_graph_file(given) if is_path else MetaGraphDef.FromString(given.SerializeToString())  # type: ignore[union-attr]
    if clear_devices:
        _clear_devices(meta_graph)
    limits = _saver_limits(meta_graph)
    first = len(get_default_graph().get_operations()) if import_scope else 0
    variables = read_meta_graph(meta_graph, import_scope or "", input_map or {})
    if not (tables := saved_tables(get_default_graph().get_operations()[first:])) and not variables:
        return None
    saver = Saver(variables, allow_empty=True, **limits)
    saver._tables, saver._needs_tables = tables, False  # the Saver that wrote the file may have left them out
    return saver


def _saver_limits(meta_graph: MetaGraphDef) -> dict[str, Any]:
    if _SAVER_LIMITS in meta_graph.collection_def:
        kept, hours = meta_graph.collection_def[_SAVER_LIMITS].float_list.value
        del meta_graph.collection_def[_SAVER_LIMITS]
    elif meta_graph.HasField("saver_def"):
        kept, hours = meta_graph.saver_def.max_to_keep, meta_graph.saver_def.keep_checkpoint_every_n_hours
    else:
        return {}
    return {"max_to_keep": int(kept), "keep_checkpoint_every_n_hours": hours}


def _clear_devices(meta_graph: MetaGraphDef) -> None:
    for node in meta_graph.graph_def.node:
        node.ClearField("device")
