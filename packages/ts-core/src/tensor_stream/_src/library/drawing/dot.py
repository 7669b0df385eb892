"""Graphs as Graphviz drawings."""

import html
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from ...graph.operation import Operation
from ...namespaces import from_extra
from ...ops.basic.sources import CONST, PLACEHOLDER
from ...ops.state.variables import VARIABLE
from ...runtime.explanation import Explanation
from .outline import (
    NO_DEVICE,
    Edge,
    Path,
    colours_of,
    edges_into,
    operations_of,
    path_of,
    prefixes,
    printable,
    scopes_of,
    signature,
    value_text,
)

_READABLE_BOXES = 60
_SHAPES = {PLACEHOLDER.type: "ellipse", VARIABLE.type: "cylinder"}
_EDGES = {"color": "#777777", "arrowsize": "0.6"}
_FONT = {"fontname": "Helvetica", "fontsize": "11"}


def to_graphviz(
    fetches: Any = None, *, placement: Explanation | Mapping[str, str] | None = None, depth: int | None = None
) -> Any:
    """A `graphviz.Digraph` of a graph, or of what some fetches depend on, grouped by scope. It shows in a notebook.

    Colours stand for devices: those of `placement`, which `Session.explain` gives, or else those of `tf.device`.
    Operations whose names share their first `depth` parts are one box; by default, as much is shown as stays readable.
    """
    with from_extra("drawing", "graphviz"):
        from graphviz import Digraph
    if depth is not None and depth < 1:
        raise ValueError(f"depth must be at least 1, but is {depth}")
    ops = operations_of(fetches)
    edges = [edge for op in ops for edge in edges_into(op)]
    literals = {edge.source for edge in edges if edge.tensor is not None and _is_literal(edge.source)}
    boxes = _boxes([op for op in ops if op not in literals], depth)
    devices = _devices(ops, placement)
    colours = colours_of(devices.values())

    drawing = Digraph(graph_attr=_FONT | {"nodesep": "0.2", "ranksep": "0.3"}, node_attr=_FONT, edge_attr=_EDGES)
    drawing.attr(label=_legend(colours), labelloc="t")
    scopes = scopes_of(boxes)
    nested = prefixes(scopes.values())
    clusters = {scope: Digraph(f"cluster_{at}") for at, scope in enumerate(nested)}
    clusters[()] = drawing
    names = {op: f"n{at}" for at, members in enumerate(boxes.values()) for op in members}
    for path, members in boxes.items():
        fills = sorted({colours[devices[op]] for op in members if devices[op]}) or [NO_DEVICE]
        clusters[scopes[path]].node(names[members[0]], _label(path, members), **_look(path, members, fills))
    for scope in reversed(nested):  # a subgraph is copied when added, so inner ones go first
        clusters[scope].attr(label=f"<{_text(scope[-1])}>", style="rounded", color="#999999", labeljust="l")
        clusters[scope[:-1]].subgraph(clusters[scope])
    for ends, carries_data in _links(edges, names).items():
        drawing.edge(*ends, style=None if carries_data else "dashed")
    return drawing


def _links(edges: Sequence[Edge], names: Mapping[Operation, str]) -> dict[tuple[str, str], bool]:
    """The pairs of boxes that edges join, and whether any of those edges carries a tensor."""
    links: dict[tuple[str, str], bool] = defaultdict(bool)
    for source, target, tensor in edges:
        if source in names and target in names and names[source] != names[target]:
            links[names[source], names[target]] |= tensor is not None
    return links


def _is_literal(op: Operation) -> bool:
    """A Python value that was an operand. It is written in the box of the operation that takes it."""
    return op.type == CONST.type and "Const/implicit" in op.name


def _boxes(ops: Sequence[Operation], depth: int | None) -> dict[Path, list[Operation]]:
    paths = list(map(path_of, ops))
    if depth is None:
        variables = {path for op, path in zip(ops, paths) if op.type == VARIABLE.type}  # with their reads and slots
        paths = [next((prefix for prefix in prefixes([path]) if prefix in variables), path) for path in paths]
        depths = range(1, max(map(len, paths), default=0) + 1)
        depth = max((n for n in depths if len({path[:n] for path in paths}) <= _READABLE_BOXES), default=1)
    boxes: dict[Path, list[Operation]] = defaultdict(list)
    for op, path in zip(ops, paths):
        boxes[path[:depth]].append(op)
    return boxes


def _devices(ops: Sequence[Operation], placement: Explanation | Mapping[str, str] | None) -> dict[Operation, str]:
    if placement is None:
        return {op: op.device for op in ops}
    by_name = placement.placement if isinstance(placement, Explanation) else placement
    return {op: by_name.get(op.name, "") for op in ops}


def _text(text: str) -> str:
    """For an HTML-like label, in which Graphviz still expands escapes such as \\N."""
    return html.escape(printable(text)).replace("\\", "\\\\")


def _result_op(path: Path, members: Sequence[Operation]) -> Operation | None:
    """The operation that gives a box its result, if one does."""
    return members[0] if len(members) == 1 else next((op for op in members if path_of(op) == path), None)


def _label(path: Path, members: Sequence[Operation]) -> str:
    op = _result_op(path, members)
    details = [] if op is None else [f"{op.type} {signature(op)}".strip()]
    if len(members) > 1:
        details.append(f"{len(members)} operations")
    elif op is not None:
        constants = [op] if op.type == CONST.type else [x.op for x in op.inputs if _is_literal(x.op)]
        details += [value_text(constant.get_attr("value")) for constant in constants]
    rows = "".join(f'<tr><td><font point-size="9">{_text(line)}</font></td></tr>' for line in details)
    title = f"<tr><td><b>{_text(path[-1]) or ' '}</b></td></tr>"
    return f'<<table border="0" cellspacing="0" cellpadding="1">{title}{rows}</table>>'


def _look(path: Path, members: Sequence[Operation], fills: Sequence[str]) -> dict[str, str]:
    if len(fills) > 1:
        return {"shape": "box", "style": "striped", "fillcolor": ":".join(fills)}
    op = _result_op(path, members)
    shape = _SHAPES.get(op.type, "box") if op else "folder"
    return {"shape": shape, "style": "filled,rounded" if shape == "box" else "filled", "fillcolor": fills[0]}


def _legend(colours: Mapping[str, str]) -> str:
    cells = "".join(f'<td bgcolor="{colour}">{_text(device)}</td>' for device, colour in colours.items())
    return f'<<table border="0" cellpadding="4"><tr>{cells}</tr></table>>' if cells else ""
