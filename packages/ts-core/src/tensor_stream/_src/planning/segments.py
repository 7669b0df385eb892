"""Cutting placed nodes into segments, and working out what crosses their edges."""

from collections import Counter
from collections.abc import Callable, Collection, Container, Iterable, Mapping, Sequence

from ..ir.nodes import Node, Value
from ..ir.sizes import current
from ..plugins.evaluator import Device, Kernel, Segment
from .builder import Builder, Placed
from .slots import FINAL_PUT

SCAN = "Scan"  # a node whose attribute `segment` gives the segment for those of its outputs that are needed

Wave = list[Segment]  # independent segments, one a device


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


def waves_for(
    builder: Builder, wanted: Sequence[Value], effects: Sequence[Node], done: Collection[Value] = ()
) -> list[Wave]:
    """A scan is a wave of its own. Only what it needs comes before it, so that the rest can fuse."""
    placed, ready, waves = builder.nodes, set(done), list[Wave]()
    nodes = needed_nodes([*(value.node for value in wanted if value not in ready), *effects], ready, placed)
    used = {*wanted, *(value for node in nodes for value in node.inputs)}
    remaining = set(nodes)
    for scan in (node for node in nodes if node.type == SCAN):
        roots = [value.node for value in scan.inputs if value not in ready]
        roots += (node for node in effects if node in remaining and placed[node].order < placed[scan].order)
        before = needed_nodes(roots, ready, placed)
        waves += [*_cut(before, placed, set(effects)), [scan.attrs["segment"](used)]]
        remaining -= {*before, scan}
        ready.update(value for node in (*before, scan) for value in node.outputs)
    return waves + _cut([node for node in nodes if node in remaining], placed, set(effects))


def _cut(nodes: Iterable[Node], placed: Mapping[Node, Placed], effects: Container[Node]) -> list[Wave]:
    """A node joins the earliest wave that it can. Effects keep their order."""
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


def postpone_row_writes(waves: list[Wave]) -> list[Wave]:
    """Writing a few rows in place is worth a last wave of its own, as a copy would cost all the other rows."""
    segments = [segment for wave in waves for segment in wave if not segment.scan]
    writing = [segment for segment in segments if any(map(_writes_rows, segment.steps))]
    if not writing or (len(writing) == 1 and writing == waves[-1]):
        return waves
    last: dict[Device, Segment] = {}
    for segment in writing:
        last.setdefault(segment.device, Segment(segment.device)).steps += filter(_writes_rows, segment.steps)
        segment.steps = [step for step in segment.steps if not _writes_rows(step)]
    waves = [[segment for segment in wave if segment.steps or segment.scan] for wave in waves]
    return [*filter(None, waves), list(last.values())]


def _writes_rows(step: tuple[Node, Kernel]) -> bool:
    return step[0].type == FINAL_PUT.type


def allow_overwriting(waves: Sequence[Wave], old_values: Mapping[Value, Value]) -> None:
    """Memory may be overwritten only once nothing else can fail or read it: by the one last segment, or by last
    segments that do nothing else.
    """
    last = waves[-1] if waves else []
    if len(last) == 1 or all(all(map(_writes_rows, segment.steps)) for segment in last):
        for segment in (segment for segment in last if not segment.scan):
            segment.replaces = {x: old_values[x] for x in segment.outputs if old_values.get(x) in segment.inputs}


def connect(
    waves: Sequence[Wave], is_fed: Callable[[Value, Device], bool], fetched: Iterable[Value], kept: Iterable[Value]
) -> list[Value]:
    """Fill in the segments' edges, and give the values that they need from outside."""
    segments = [segment for wave in waves for segment in wave]
    on_host, on_device = dict.fromkeys(fetched), dict.fromkeys(kept)
    reads = {segment: _reads(segment) for segment in segments}
    makers = {value: segment for segment in segments for value in _made(segment)}
    uses = Counter((value, segment.device) for segment in segments for value in reads[segment])
    for segment in reversed(segments):
        if not segment.scan:
            segment.fetches = [value for value in _made(segment) if value in on_host]
            segment.outputs = [value for value in _made(segment) if value in on_device]
        for value in reads[segment]:
            device = segment.device
            arrives = makers[value].device is not device if value in makers else is_fed(value, device)
            # An array that a device needs again is copied once, and stays there.
            is_shared = uses[value, device] > 1 or (value in on_device and value not in makers)
            stays = is_shared and current(value.size) > 1 and not device.evaluator.is_host
            is_feed = arrives and not stays and not (segment.scan and value in segment.scan.resident)
            (segment.feeds if is_feed else segment.inputs).append(value)
            (on_host if arrives else on_device)[value] = None
    return [value for value in on_host | on_device if value not in makers]


def _made(segment: Segment) -> list[Value]:
    return segment.outputs if segment.scan else [value for node, _ in segment.steps for value in node.outputs]


def _reads(segment: Segment) -> list[Value]:
    scan = segment.scan
    own = {*(value for node, _ in segment.steps for value in node.outputs), *(scan.rows if scan else ())}
    values = [*(value for node, _ in segment.steps for value in node.inputs), *(scan.stacks.values() if scan else ())]
    operands = (value for value in values if value.constant is None and value not in own)
    return list(dict.fromkeys((*operands, *(scan.resident if scan else ()))))
