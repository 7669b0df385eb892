"""What any picture of a graph shows: operations, the edges between them, and their captions."""

import itertools
import re
import sys
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ...graph.graph import Graph, get_default_graph, graph_of
from ...graph.nesting import flatten
from ...graph.operation import Operation
from ...graph.tensor import Tensor
from ...runtime.arguments import fetched_elements

Path: TypeAlias = tuple[str, ...]  # a name, cut at its slashes

NO_DEVICE = "#eeeeee"
_COLOURS = ("#a6cee3", "#fdbf6f", "#b2df8a", "#cab2d6", "#fb9a99", "#ffff99", "#8dd3c7", "#d9b38c")
_LONGEST_VALUE = 60  # characters


class Edge(NamedTuple):
    source: Operation
    target: Operation
    tensor: Tensor | None  # None for a control dependency


def edges_into(op: Operation) -> Iterator[Edge]:
    """Its inputs, the results of any branches or functions that it holds, and its control dependencies."""
    held = [item for item in flatten(list(op._attrs.values())) if isinstance(item, Tensor)]
    yield from (Edge(tensor.op, op, tensor) for tensor in (*op.inputs, *held))
    yield from (Edge(other, op, None) for other in op.control_inputs)


def operations_of(fetches: Any) -> list[Operation]:
    """All of a graph, or what some fetches depend on, in the order built."""
    if fetches is None or isinstance(fetches, Graph):
        return (fetches or get_default_graph()).get_operations()
    found: set[Operation] = set()
    pending = [x.op if isinstance(x, Tensor) else x for x in fetched_elements(graph_of(flatten(fetches)), fetches)]
    while pending:
        if (op := pending.pop()) not in found:
            found.add(op)
            pending += (edge.source for edge in edges_into(op))
    return sorted(found, key=lambda op: op._index)


def path_of(op: Operation) -> Path:
    return tuple(op.name.split("/"))


def scopes_of(paths: Collection[Path]) -> dict[Path, Path]:
    """The scope to draw each path in. One that is also a scope's name, as a variable's is, goes inside that scope."""
    scopes = {path[:end] for path in paths for end in range(1, len(path))}
    return {path: path if path in scopes else path[:-1] for path in paths}


def prefixes(scopes: Iterable[Path]) -> list[Path]:
    """The scopes and all that hold them, each after the one that holds it."""
    return list(dict.fromkeys(scope[:end] for scope in scopes for end in range(1, len(scope) + 1)))


def colours_of(devices: Iterable[str]) -> dict[str, str]:
    return dict(zip(sorted(set(devices) - {""}), itertools.cycle(_COLOURS)))


def signature(op: Operation) -> str:
    return ", ".join(str(tensor._spec) for tensor in op.outputs)


def value_text(value: Any) -> str:
    """A value on one short line."""
    array = np.asarray(value, object if isinstance(value, bytes) else None)
    text = np.array2string(
        array, sys.maxsize, 4, separator=", ", threshold=6, edgeitems=2, formatter={"object": _quoted}
    )
    text = re.sub(r"\s*\n\s*", " ", text)
    return text if len(text) <= _LONGEST_VALUE else text[: _LONGEST_VALUE - 1] + "…"


def _quoted(data: Any) -> str:
    return f'"{printable(data[: _LONGEST_VALUE * 4].decode(errors="backslashreplace"))}"'


def printable(text: str) -> str:
    """Neither XML nor a label can hold control characters, so they are spelled out."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
