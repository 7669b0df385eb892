"""Cutting placed nodes into segments, and working out what crosses their edges."""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Mapping
from typing import NamedTuple

from ..ir.nodes import Node, Value
from ..plugins.evaluator import Device, Segment
from .builder import Placed


class Visit(NamedTuple):
    """A copy of a value on a device that is not its own."""

    value: Value
    device: Device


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


def cut(nodes: Iterable[Node], placed: Mapping[Node, Placed], effects: Container[Node]) -> list[list[Segment]]:
    """Waves of independent segments, one a device. A node joins the earliest that it can. Effects keep their order."""
    waves: list[dict[Device, Segment]] = []
    wave_of: dict[Node, int] = {}
    last_effect: Node | None = None
    for node in nodes:
        _, device, kernel, _ = placed[node]
        before = [value.node for value in node.inputs] + [last_effect] * (node in effects)
        here = (other for other in before if other is not None and other in wave_of)
        wave = wave_of[node] = max((wave_of[x] + (placed[x].device is not device) for x in here), default=0)
        waves += [{}] * (wave == len(waves))
        if device not in waves[wave]:
            waves[wave][device] = Segment(device)
        waves[wave][device].steps.append((node, kernel))
        last_effect = node if node in effects else last_effect
    return [list(wave.values()) for wave in waves]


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


def share_uploads(
    segments: list[Segment], earlier: Container[Visit], later: Container[Value]
) -> dict[Segment, list[Value]]:
    """Turn a feed that a device needs more than once in a run into its last inputs, so that it is copied once."""
    uses = Counter(Visit(value, each.device) for each in segments for value in each.feeds)
    visitors: dict[Segment, list[Value]] = {}
    for segment in segments:
        visits = (Visit(value, segment.device) for value in segment.feeds if value.size > 1)
        shared = [visit.value for visit in visits if uses[visit] > 1 or visit in earlier or visit.value in later]
        visitors[segment] = [] if segment.device.evaluator.is_host else shared
        segment.feeds = [value for value in segment.feeds if value not in visitors[segment]]
        segment.inputs += visitors[segment]
    return visitors
