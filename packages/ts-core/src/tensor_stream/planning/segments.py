"""Cutting placed nodes into segments, and working out what crosses their edges."""

from collections.abc import Callable, Container, Iterable, Mapping

from ..backend import Device, Node, Segment, Value
from .builder import Placed


def needed_nodes(roots: Iterable[Node | None], done: Container[Value], placed: Mapping[Node, Placed]) -> list[Node]:
    """The roots and all that they need, apart from values already computed, in the order planned."""
    found: set[Node] = set()
    pending = list(roots)
    while pending:
        node = pending.pop()
        if node is not None and node not in found:
            found.add(node)
            pending += [value.node for value in node.inputs if value not in done]
    return sorted(found, key=lambda node: placed[node].order)


def cut(nodes: Iterable[Node], placed: Mapping[Node, Placed], effects: Container[Node]) -> list[Segment]:
    """Few segments: a node joins the latest one on its device, unless that runs too early. Effects keep their order."""
    segments: list[Segment] = []
    latest: dict[Device, int] = {}
    made_in: dict[Value, int] = {}
    last_effect = 0
    for node in nodes:
        _, device, kernel, _ = placed[node]
        earliest = max([made_in.get(value, 0) for value in node.inputs] + [last_effect if node in effects else 0])
        if latest.get(device, -1) < earliest:
            latest[device] = len(segments)
            segments.append(Segment(device))
        segments[latest[device]].steps.append((node, kernel))
        made_in.update(dict.fromkeys(node.outputs, latest[device]))
        last_effect = latest[device] if node in effects else last_effect
    return segments


def connect(
    segments: list[Segment],
    location: Callable[[Value], Device | None],
    fetched: Iterable[Value],
    kept: Iterable[Value],
) -> tuple[list[Value], list[Value]]:
    """Fill in the segments' edges. Returns what they need from outside: on the host, and where it lives."""
    on_host, in_place = dict.fromkeys(fetched), dict.fromkeys(kept)
    for segment in reversed(segments):
        made = dict.fromkeys(value for node, _ in segment.steps for value in node.outputs)
        segment.fetches = [value for value in made if value in on_host]
        segment.outputs = [value for value in made if value in in_place]
        for value in segment.fetches:
            del on_host[value]
        for value in segment.outputs:
            del in_place[value]
        for value in dict.fromkeys(value for node, _ in segment.steps for value in node.inputs):
            if value.constant is None and value not in made:
                is_here = location(value) is segment.device
                (segment.inputs if is_here else segment.feeds).append(value)
                (in_place if is_here else on_host)[value] = None
    return list(on_host), list(in_place)
