"""The YAML that the Ruby gem writes, read safely and within limits."""

import base64
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tensor_stream import DType, as_dtype, errors

try:
    import yaml
except ModuleNotFoundError as error:
    raise ImportError("the Ruby gem's files need ts-core's `exchange` extra, or just: pip install pyyaml") from error

MAX_FILE_BYTES = 2**28
MAX_NESTING = 64
MAX_ALIASED_NODES = 10**6  # how many nodes the aliases of a file may stand for, together
MAX_INFLATED_BYTES = 2**30

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)  # not every build of PyYAML has the fast one


class _RubyLoader(_Loader):  # type: ignore[misc, valid-type]
    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and not key.style:  # a quoted key is a string, colon and all
                key.value = symbol(key.value)
        mapping: dict[Any, Any] = super().construct_mapping(node, deep)
        return mapping


_RubyLoader.add_constructor("!binary", _RubyLoader.construct_yaml_binary)  # Ruby's spelling of !!binary


def load(file: Path) -> Any:
    """A file's lists, dicts and scalars. Keys that are Ruby symbols lose their colon; values are left as they are."""
    try:
        if file.stat().st_size > MAX_FILE_BYTES:
            raise ValueError(f"it is larger than the limit of {MAX_FILE_BYTES:,} bytes")
        return parse(file.read_bytes())
    except FileNotFoundError as error:
        raise errors.NotFoundError(None, None, f"there is no file {file}") from error
    except ValueError as error:
        raise errors.DataLossError(None, None, f"cannot read {file} as the Ruby gem's YAML: {error}") from error


def parse(data: bytes) -> Any:
    """Like `load`, for text in memory. Damage is a ValueError."""
    try:
        _check_limits(data)
        return yaml.load(data, _RubyLoader)
    except yaml.YAMLError as error:
        raise ValueError(str(error)) from error


@dataclass
class _Extent:
    """The size and depth of a YAML node, with its aliases expanded."""

    anchor: str | None
    nodes: int = 1
    levels: int = 0

    def include(self, child: "_Extent") -> None:
        self.nodes += child.nodes
        self.levels = max(self.levels, child.levels + 1)


def _check_limits(data: bytes) -> None:
    """Walk the parser's events, which builds nothing and expands nothing."""
    unclosed, aliased = [_Extent(None)], 0
    anchored: dict[str | None, _Extent] = {}
    for event in yaml.parse(data, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            unclosed.append(_Extent(event.anchor, levels=1))
        elif isinstance(event, yaml.ScalarEvent | yaml.CollectionEndEvent):
            node = _Extent(event.anchor) if isinstance(event, yaml.ScalarEvent) else unclosed.pop()
            anchored[node.anchor] = node
            unclosed[-1].include(node)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchored:
                raise ValueError(f"the alias *{event.anchor} refers to itself or to nothing")
            unclosed[-1].include(anchored[event.anchor])
            aliased += anchored[event.anchor].nodes
        if aliased > MAX_ALIASED_NODES:
            raise ValueError(f"its aliases expand past the limit of {MAX_ALIASED_NODES:,} nodes")
        if len(unclosed) - 2 + unclosed[-1].levels > MAX_NESTING:
            raise ValueError(f"it is nested deeper than the limit of {MAX_NESTING} levels")


def symbol(text: str) -> str:
    """A Ruby symbol's name: "float32" for ":float32"."""
    return text.removeprefix(":")


def dtype_named(name: str) -> DType:
    """The dtype that a symbol such as ":float32" or ":boolean" stands for."""
    return as_dtype(symbol(name).replace("boolean", "bool"))


def inflate(encoded: str | bytes, limit: int) -> bytes:
    """The bytes in base64 of zlib. ValueError if it is damaged, or as soon as they pass `limit` or the general one."""
    limit = min(limit, MAX_INFLATED_BYTES)
    stream = zlib.decompressobj()
    try:
        data = stream.decompress(base64.b64decode(encoded), limit + 1)
    except zlib.error as error:
        raise ValueError(f"its compressed data is damaged ({error})") from error
    if len(data) > limit:
        raise ValueError(f"its data inflates past the limit of {limit:,} bytes")
    if not stream.eof:
        raise ValueError("its compressed data is cut short")
    return data
