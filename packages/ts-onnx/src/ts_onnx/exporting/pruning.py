"""Dropping the nodes and the loop variables that no output needs."""

from collections.abc import Iterable
from typing import Any

import onnx


def prune(graph: onnx.GraphProto) -> set[str]:
    """The result is the names that the remaining nodes use."""
    used, kept = {each.name for each in graph.output}, []
    for node in reversed(graph.node):
        if used.intersection(node.output):
            if node.op_type == "Loop":
                _prune_loop(node, used)
            kept.append(node)
            used.update(node.input, *(prune(each.g) for each in node.attribute if each.HasField("g")))
    _keep(graph.node, reversed(kept))
    return used


def _prune_loop(loop: onnx.NodeProto, used: set[str]) -> None:
    """A training graph's loops also carry what their gradients need."""
    [body] = (each.g for each in loop.attribute)
    needed = {at for at, name in enumerate(loop.output) if name in used}
    while True:
        outputs = [body.output[0], *(body.output[1 + at] for at in sorted(needed))]
        read = prune(onnx.GraphProto(node=body.node, output=outputs))
        more = {at for at, variable in enumerate(body.input[2:]) if variable.name in read} - needed
        if not more:
            break
        needed |= more
    for items, leading in (loop.input, 2), (loop.output, 0), (body.input, 2), (body.output, 1):
        _keep(items, [item for at, item in enumerate(items, -leading) if at < 0 or at in needed])


def _keep(field: Any, items: Iterable[Any]) -> None:
    kept = list(items)
    del field[:]
    field.extend(kept)
