"""The order in which to build a GraphDef's nodes, which is the order in which their reads and writes take effect."""

import heapq
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from itertools import pairwise
from typing import Any

from .messages import NodeDef
from .nodes import ORDER, needed_by

_WRITE = re.compile(r"(Resource)?(Assign|Apply|SparseApply|Scatter(?!Nd$)).*")
_OVERWRITES = ("Assign", "AssignVariableOp")


def by_name(nodes: Iterable[NodeDef]) -> dict[str, NodeDef]:
    """The nodes of a graph. ValueError unless each has a name of its own, and inputs that are there."""
    listed = list(nodes)
    named = {node.name: node for node in listed}
    if len(named) < len(listed):
        raise ValueError(f"several nodes are named '{Counter(node.name for node in listed).most_common(1)[0][0]}'")
    for node in listed:
        for source in needed_by(node):
            if source not in named:
                raise ValueError(f"the node '{node.name}' has the input '{source}', which is not in the graph")
    return named


def is_write(node: NodeDef) -> bool:
    """Whether a node writes the variable that is its first input."""
    return bool(node.input and _WRITE.fullmatch(node.op))


def is_ordered(nodes: Mapping[str, NodeDef]) -> bool:
    """Whether the reads and writes say in which order they were built, as ours do."""
    return any(ORDER in node.attr for node in nodes.values())


def in_building_order(nodes: Mapping[str, NodeDef]) -> list[str]:
    """Inputs first. Where the file does not order them, writes come after all the reads that do not depend on them."""
    position = {name: at for at, name in enumerate(nodes)}
    sources = {
        name: {source for source in needed_by(node) if not nodes[source].op.endswith("NextIteration")}
        for name, node in nodes.items()
    }
    if is_ordered(nodes):
        placed = sorted((name for name in nodes if ORDER in nodes[name].attr), key=lambda x: nodes[x].attr[ORDER].i)
        for earlier, later in pairwise(placed):
            sources[later].add(earlier)
        return in_topological_order(sources, position.get)
    late = _late(nodes, sources, in_topological_order(sources, position.get))
    return in_topological_order(sources, lambda name: (name in late, position[late.get(name, name)]))


def _late(nodes: Mapping[str, NodeDef], sources: Mapping[str, set[str]], order: list[str]) -> dict[str, str]:
    """The nodes that wait for as long as they can, each with the write whose place it takes.

    An initializer does not wait, since other initial values may read its variable. A read waits if it only serves to
    overwrite its own variable, so that `run([train, clip_weights])` loses no update.
    """
    late: dict[str, str] = {}
    serves: dict[str, set[str | None]] = {}  # for each node, the overwrites that it leads to; None for anything else
    for name in reversed(order):
        node, ends = nodes[name], serves.get(name, {None})
        if is_write(node):
            is_initializer = name == f"{node.input[0]}/Assign"
            late |= {} if is_initializer else {name: name}
            ends = {name if node.op in _OVERWRITES and not is_initializer else None}
        elif len(ends) > 1:
            ends = {None}
        elif write := next(iter(ends)):
            variable = nodes[write].input[0]
            late |= {name: write} if sources[name] & {variable, f"{variable}/read"} else {}
        for source in sources[name]:
            serves.setdefault(source, set()).update(ends)
    return late


def in_topological_order(sources: Mapping[str, set[str]], rank: Callable[[str], Any]) -> list[str]:
    """A topological order that always goes on with the ready node of least rank."""
    waiting = {name: len(inputs) for name, inputs in sources.items()}
    users: dict[str, list[str]] = {name: [] for name in sources}
    for name, inputs in sources.items():
        for source in inputs:
            users[source].append(name)
    ready, order = sorted((rank(name), name) for name, count in waiting.items() if not count), []
    while ready:
        order.append(heapq.heappop(ready)[1])
        for user in users[order[-1]]:
            waiting[user] -= 1
            if not waiting[user]:
                heapq.heappush(ready, (rank(user), user))
    if len(order) < len(sources):
        raise ValueError(f"the graph has a cycle, on which '{next(name for name in waiting if waiting[name])}' depends")
    return order
