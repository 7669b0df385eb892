"""Graph files of every kind, by path."""

import os
from contextlib import suppress
from pathlib import Path

from ..graph import errors
from ..graph.graph import Graph
from .files import PathName, write_atomically
from .messages import DecodeError, GraphDef, MetaGraphDef, text_format
from .meta_graphs import read_meta_graph

MAX_BINARY_BYTES = 2**31 - 1  # protocol buffers hold no more
MAX_TEXT_BYTES = 2**28
MAX_NESTING = 64

_BOM = b"\xef\xbb\xbf"


def load_graph(path: PathName) -> Graph:
    """A new graph from a file, with the file's own names, and with its variables in the usual collections.

    The file is a GraphDef or a MetaGraphDef, as text or binary, or the Ruby gem's YAML or checkpoint folder.
    """
    meta_graph = read_graph_file(path)
    with Graph().as_default() as graph:
        read_meta_graph(meta_graph, "", {})
    return graph


def read_graph_file(path: PathName) -> MetaGraphDef:
    """What a graph file holds. Its contents decide what kind it is, since ".pb" and ".meta" each have two meanings."""
    file = Path(os.fsdecode(path))
    if file.is_dir() or (file.name == "model.meta" and file.with_suffix(".yaml").is_file() and _head(file) == b"{"):
        file = (file if file.is_dir() else file.parent) / "model.yaml"
    if file.suffix.lower() in (".yaml", ".yml") or _head(file) == b"-":
        from .ruby_graphs import read_ruby_graph

        return read_ruby_graph(file)
    try:
        return _parsed(file)
    except (ValueError, text_format.ParseError) as error:
        raise errors.DataLossError(None, None, f"cannot read {file} as a graph: {error}") from error


def _head(file: Path) -> bytes:
    with file.open("rb") as opened:
        return opened.read(4).removeprefix(_BOM)[:1]


def _parsed(file: Path) -> MetaGraphDef:
    if file.stat().st_size > MAX_BINARY_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_BINARY_BYTES:,} bytes")
    data = file.read_bytes()
    with suppress(DecodeError):
        if (graph_def := GraphDef.FromString(data)).node and all(node.name and node.op for node in graph_def.node):
            return MetaGraphDef(graph_def=graph_def)
    with suppress(DecodeError):
        if (meta_graph := MetaGraphDef.FromString(data)).graph_def.node:
            return meta_graph
    if len(data) > MAX_TEXT_BYTES:
        raise ValueError(f"it is not binary, and is larger than the limit of {MAX_TEXT_BYTES:,} bytes for text")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError("it is neither a whole binary GraphDef or MetaGraphDef, nor text in UTF-8") from None
    is_meta = any(line.lstrip().startswith("graph_def") for line in text.splitlines())
    message = MetaGraphDef() if is_meta else GraphDef()
    text_format.Parse(text, message, max_recursion_depth=MAX_NESTING)
    meta_graph = message if is_meta else MetaGraphDef(graph_def=message)
    if not meta_graph.graph_def.node:
        raise ValueError("it has no nodes")
    return meta_graph


def write_graph_file(message: GraphDef | MetaGraphDef, path: PathName, as_text: bool) -> None:
    data = text_format.MessageToBytes(message) if as_text else message.SerializeToString(deterministic=True)
    Path(os.fsdecode(path)).parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, data)
