"""GraphDefs and MetaGraphDefs as files, in text or binary."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ...graph import errors
from ..checkpoints.other_formats import refuse_other_format
from ..files import PathName, write_atomically
from .messages import DecodeError, GraphDef, MetaGraphDef, text_format

MAX_BINARY_BYTES = 2**31 - 1  # protocol buffers hold no more
MAX_TEXT_BYTES = 2**28
MAX_NESTING = 64

_NO_GRAPHS = {
    r"\.(safetensors|index|ckpt)$|-\d{5}-of-\d{5}$|^checkpoint$": "a checkpoint's file; give its prefix or folder",
    r"\.tfevents\.": "an event file; tf.summary.summary_iterator reads those",
}
_BRACKET_OR_QUOTED = re.compile(r"""[{<>}]|"(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?|#.*""")


class _TensorFlowsNames:
    """Text names the message that an `Any` holds, such as an asset's, by TensorFlow's package and not TensorBoard's."""

    def FindMessageTypeByName(self, name: str) -> Any:
        return GraphDef.DESCRIPTOR.file.pool.FindMessageTypeByName(re.sub(r"^tensorflow\.", "tensorboard.", name))


_POOL: Any = _TensorFlowsNames()


@contextmanager
def naming_the_file(path: PathName) -> Iterator[None]:
    try:
        yield
    except (ValueError, DecodeError, text_format.ParseError) as error:
        raise errors.DataLossError(None, None, f"cannot read {os.fsdecode(path)} as a graph: {error}") from error


def parse_graph_file(file: Path) -> MetaGraphDef:
    """Its contents decide what kind it is, since ".pb" and ".meta" each have two meanings."""
    try:
        return _parsed(file)
    except (ValueError, OSError, text_format.ParseError):
        refuse_other_format(file, "a graph")
        for pattern, described in _NO_GRAPHS.items():
            if re.search(pattern, file.name) and file.is_file():
                problem = f"cannot read {file} as a graph: it is {described}"
                raise errors.UnimplementedError(None, None, problem) from None
        raise


def check_size(file: Path) -> None:
    if file.stat().st_size > MAX_BINARY_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_BINARY_BYTES:,} bytes")


def _parsed(file: Path) -> MetaGraphDef:
    check_size(file)
    data = file.read_bytes()
    with suppress(DecodeError):
        if _is_graph(graph_def := GraphDef.FromString(data)):
            return MetaGraphDef(graph_def=graph_def)
    with suppress(DecodeError):
        if _is_graph((meta_graph := MetaGraphDef.FromString(data)).graph_def):
            return meta_graph
    fields = MetaGraphDef.DESCRIPTOR.fields_by_name
    message = parse_text(data, lambda first: MetaGraphDef() if first in fields else GraphDef())
    meta_graph = message if isinstance(message, MetaGraphDef) else MetaGraphDef(graph_def=message)
    if not (meta_graph.graph_def.node or meta_graph.graph_def.versions.producer):
        raise ValueError("it has no nodes")
    return meta_graph


def parse_text(data: bytes, message_for: Callable[[str], Any]) -> Any:
    """`message_for` gives the message to fill in, from the name of the text's first field."""
    if len(data) > MAX_TEXT_BYTES:
        raise ValueError(f"it is not binary, and is larger than the limit of {MAX_TEXT_BYTES:,} bytes for text")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError("it is neither a whole binary GraphDef or MetaGraphDef, nor text in UTF-8") from None
    _check_nesting(text)
    return text_format.Parse(text, message_for(_first_field(text)), descriptor_pool=_POOL)


def _is_graph(graph_def: GraphDef) -> bool:
    """Other messages may parse as one too. An empty graph still says what wrote it, which an empty file does not."""
    return all(x.name and x.op for x in graph_def.node) and bool(graph_def.node or graph_def.versions.producer)


def _first_field(text: str) -> str:
    found = re.match(r"(?:\s++|#.*+)*+(\w+)", text)
    return found[1] if found else ""


def _check_nesting(text: str) -> None:
    """The parser recurses, and has a limit of its own only from protobuf 7.35 on."""
    depth = 0
    for token in _BRACKET_OR_QUOTED.finditer(text):
        first = text[token.start()]
        depth += (first in "{<") - (first in ">}")
        if depth > MAX_NESTING:
            raise ValueError(f"its messages are nested too deeply; the limit is {MAX_NESTING} levels")


def write_graph_file(message: GraphDef | MetaGraphDef, path: PathName, as_text: bool) -> None:
    data = (
        text_format.MessageToBytes(message, descriptor_pool=_POOL)
        if as_text
        else message.SerializeToString(deterministic=True)
    )
    Path(os.fsdecode(path)).parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, data)
