"""Graphs as GraphML, with the shapes and labels that the editor yEd draws."""

from collections.abc import Mapping
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from ...graph.graph import Graph
from ...graph.operation import Operation
from ...graph.tensor import Tensor
from ...ops.basic.sources import CONST
from ...planning.subgraph import Subgraph
from ...runtime.arguments import fed_arrays, fetched_elements
from ...runtime.session import Session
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

_NAMESPACES = {"xmlns": "http://graphml.graphdrawing.org/xmlns", "xmlns:y": "http://www.yworks.com/xml/graphml"}
_FIELDS = ("name", "type", "outputs", "device", "value")  # plain data, for programs that know nothing of yEd
_LETTER_WIDTH, _LINE_HEIGHT = 8, 16  # pixels


def to_graphml(fetches: Any = None, session: Session | None = None, feed_dict: Mapping[Any, Any] | None = None) -> str:
    """A GraphML document of a graph, or of what some fetches depend on, with a group for each scope.

    With a `session`, the fetches are run once, with all their effects, and the values on the way are shown.
    """
    if session is None and feed_dict:
        raise ValueError("feed_dict needs a session to run in")
    if session is not None and (fetches is None or isinstance(fetches, Graph)):
        raise ValueError("to show values, give the fetches to run, since a whole graph holds initializers too")
    fetches = fetches if session is None else fetched_elements(session.graph, fetches)
    ops = operations_of(fetches)
    values = {op.outputs[0]: op.get_attr("value") for op in ops if op.type == CONST.type}
    values |= {} if session is None else _values(session, fetches, feed_dict)

    root = Element("graphml", _NAMESPACES)
    for field in _FIELDS:
        SubElement(root, "key", {"id": field, "for": "node", "attr.name": field, "attr.type": "string"})
    for kind in ("node", "edge"):
        SubElement(root, "key", {"id": f"{kind}graphics", "for": kind, "yfiles.type": f"{kind}graphics"})
    scopes, colours = scopes_of(list(map(path_of, ops))), colours_of(op.device for op in ops)
    groups: dict[Path, Element] = {(): SubElement(root, "graph", id="G", edgedefault="directed")}
    for at, scope in enumerate(prefixes(scopes.values())):
        groups[scope] = _add_group(groups[scope[:-1]], f"g{at}", scope)
    for op in ops:
        _add_node(groups[scopes[path_of(op)]], op, values, colours.get(op.device, NO_DEVICE))
    for op in ops:
        for edge in edges_into(op):
            _add_edge(groups[()], edge)
    for row, geometry in enumerate(root.iter("y:Geometry")):  # in a column, until the editor lays them out
        geometry.attrib.update(x="0", y=str(row * 7 * _LINE_HEIGHT))
    indent(root)
    return str(tostring(root, "us-ascii", xml_declaration=True), "ascii")  # so that any text encoding saves it alike


def _values(session: Session, elements: Any, feed_dict: Mapping[Any, Any] | None) -> dict[Tensor, Any]:
    """The values of the tensors that the run is sure to compute, which leaves out the insides of branches."""
    feeds = fed_arrays(session.graph, feed_dict)
    tensors, targets = [x for x in elements if isinstance(x, Tensor)], [x for x in elements if isinstance(x, Operation)]
    certain = [y for op in Subgraph(tensors, targets, list(feeds)).operations if not op._branch for y in op.outputs]
    found = zip(certain, session.run([certain, elements], feeds)[0])
    return feeds | {tensor: value for tensor, value in found if _is_data(value)}


def _is_data(value: object) -> bool:
    """A dataset's handle and a loop's tape are Python objects that pass for strings."""
    return isinstance(value, np.ndarray | np.generic) or type(value) is bytes


def _add_data(parent: Element, key: str, text: str | None = None) -> Element:
    data = SubElement(parent, "data", key=key)
    data.text = text
    return data


def _add_group(parent: Element, identifier: str, scope: Path) -> Element:
    node = SubElement(parent, "node", {"id": identifier, "yfiles.foldertype": "group"})
    _add_data(node, "name", printable("/".join(scope)) + "/")
    proxy = SubElement(_add_data(node, "nodegraphics"), "y:ProxyAutoBoundsNode")
    group = SubElement(SubElement(proxy, "y:Realizers", active="0"), "y:GroupNode")
    SubElement(group, "y:Fill", color="#fafafa")
    SubElement(group, "y:NodeLabel", modelName="internal", modelPosition="t").text = printable(scope[-1])
    SubElement(group, "y:State", closed="false")
    return SubElement(node, "graph", id=f"{identifier}:", edgedefault="directed")


def _add_node(parent: Element, op: Operation, values: Mapping[Tensor, Any], colour: str) -> None:
    shown = ", ".join(value_text(values[tensor]) for tensor in op.outputs if tensor in values)
    texts = map(printable, (op.name, op.type, signature(op), op.device, shown))
    fields = {field: text for field, text in zip(_FIELDS, texts) if text}
    node = SubElement(parent, "node", id=f"n{op._index}")
    for field, text in fields.items():
        _add_data(node, field, text)
    lines = list((fields | {"name": printable(path_of(op)[-1])}).values())
    shape = SubElement(_add_data(node, "nodegraphics"), "y:ShapeNode")
    width, height = (max(map(len, lines)) + 2) * _LETTER_WIDTH, (len(lines) + 1) * _LINE_HEIGHT
    SubElement(shape, "y:Geometry", width=str(width), height=str(height))
    SubElement(shape, "y:Fill", color=colour)
    SubElement(shape, "y:NodeLabel").text = "\n".join(lines)
    SubElement(shape, "y:Shape", type="roundrectangle")


def _add_edge(parent: Element, edge: Edge) -> None:
    element = SubElement(parent, "edge", source=f"n{edge.source._index}", target=f"n{edge.target._index}")
    line = SubElement(_add_data(element, "edgegraphics"), "y:PolyLineEdge")
    SubElement(line, "y:LineStyle", type="dashed" if edge.tensor is None else "line")
    SubElement(line, "y:Arrows", source="none", target="standard")
