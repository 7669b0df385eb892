"""What importing and exporting share."""

from collections.abc import Iterable, Iterator, Mapping

import onnx


def all_nodes(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    """The nodes, and those of their branches and bodies."""
    pending = list(nodes)
    while pending:
        yield (node := pending.pop())
        pending += (inner for each in node.attribute if each.HasField("g") for inner in each.g.node)


def refusal_lines(places_by_reason: Mapping[str, Iterable[str]]) -> str:
    return "".join(
        f"\n  {reason} ('{first}'" + f", and {len(others):,} more" * bool(others) + ")"
        for reason, (first, *others) in places_by_reason.items()
    )
