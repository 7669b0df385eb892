"""Graph files of every kind, by path."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..graph import errors
from ..graph.graph import Graph
from .checkpoints import checkpoint_exists, latest_checkpoint
from .files import PathName, write_atomically
from .graphdef.messages import DecodeError, GraphDef, MetaGraphDef, text_format
from .graphdef.meta_graphs import read_meta_graph

MAX_BINARY_BYTES = 2**31 - 1  # protocol buffers hold no more
MAX_TEXT_BYTES = 2**28
MAX_NESTING = 64

_BOM = b"\xef\xbb\xbf"


def load_graph(path: PathName) -> Graph:
    """A new graph from a file, with the file's own names, and with its variables in the usual collections.

    The file is a GraphDef or a MetaGraphDef, as text or binary, or the Ruby gem's YAML. For a checkpoint's prefix or
    folder, it is the graph that was saved there.
    """
    meta_graph = read_graph_file(path)
    with Graph().as_default() as graph, _blaming(path):
        read_meta_graph(meta_graph, "", {})
    return graph


def read_graph_file(path: PathName) -> MetaGraphDef:
    """What a graph file holds. Its contents decide what kind it is, since ".pb" and ".meta" each have two meanings."""
    file = _located(Path(os.fsdecode(path)))
    if file.suffix.lower() in (".yaml", ".yml") or _head(file) == b"-":
        from .ruby.graphs import read_ruby_graph

        return read_ruby_graph(file)
    with _blaming(file):
        return _parsed(file)


@contextmanager
def _blaming(path: PathName) -> Iterator[None]:
    try:
        yield
    except (ValueError, DecodeError, text_format.ParseError) as error:
        raise errors.DataLossError(None, None, f"cannot read {os.fsdecode(path)} as a graph: {error}") from error


def _located(path: Path) -> Path:
    """A checkpoint stands for the graph that was saved with it. In the gem's, `model.meta` is JSON and no graph."""
    if path.is_file():
        return path.with_suffix(".yaml") if path.name == "model.meta" and _head(path) == b"{" else path
    prefix = latest_checkpoint(path) if path.is_dir() else path
    if prefix and checkpoint_exists(prefix):  # a model.yaml beside it is the user's own file
        return Path(f"{prefix}.meta")
    return path / "model.yaml" if (path / "model.yaml").is_file() else path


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
