"""TensorFlow 1's conditionals, which are made of Switch and Merge nodes, as ours.

A Switch sends a value to one of two outputs and leaves the other dead. What depends on a dead node is dead too, up to
a Merge. So each node is alive under some conditions, and those are the branch that its operation is built in.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias

from ...graph.graph import Branch, Graph
from ...graph.tensor import Tensor
from ...ops.flow.conditionals import cond
from .messages import NodeDef
from .nodes import source_of

SWITCHES = ("Switch", "RefSwitch")

Conditions: TypeAlias = tuple[tuple[Tensor, bool], ...]

# TensorFlow gives each conditional's predicate a second name.
_PREDICATE_ALIAS = re.compile(r"(.*/)?pred_id(_\d+)?")


class Sides(NamedTuple):
    """What a Merge chooses between, as positions among its inputs."""

    predicate: Tensor
    if_true: int
    if_false: int


def is_pivot(name: str, nodes: Mapping[str, NodeDef]) -> bool:
    """Whether a node is there only to be alive in one branch, for others to depend on."""
    if nodes[name].op != "Identity" or not nodes[name].input:
        return False
    switch = nodes[source_of(nodes[name].input[0])[0]]
    return bool(switch.op == "Switch" and switch.input[:1] == switch.input[1:2])


class Switches:
    """The conditions of the nodes read so far. With `by_pivots`, a node inherits only those of a branch's pivot."""

    def __init__(self, graph: Graph, nodes: Mapping[str, NodeDef], by_pivots: bool) -> None:
        self._graph, self._nodes, self._by_pivots = graph, nodes, by_pivots
        self._conditions: dict[str, Conditions] = {}
        self._predicates: dict[str, Tensor] = {}  # of each Switch
        self._branches: dict[Conditions, Branch | None] = {(): graph._scopes.branch}

    def add_switch(self, node: NodeDef, predicate: Tensor) -> None:
        is_alias = _PREDICATE_ALIAS.fullmatch(source_of(node.input[1])[0]) and predicate.op.type == "Identity"
        self._predicates[node.name] = predicate.op.inputs[0] if is_alias else predicate

    def _of_input(self, reference: str) -> Conditions:
        name, index = source_of(reference)
        conditions = self._conditions.get(name, ())
        if name in self._predicates and index is not None:
            return (*conditions, (self._predicates[name], bool(index)))
        return conditions if not self._by_pivots or (conditions and is_pivot(name, self._nodes)) else ()

    def choice(self, node: NodeDef) -> Sides | None:
        """For a Merge of two branches, the predicate that tells them apart."""
        inputs = [dict(self._of_input(x)) for x in node.input if node.op == "Merge" and not x.startswith("^")]
        for predicate, side in reversed(inputs[0].items()) if len(inputs) == 2 else ():
            if inputs[1].get(predicate, side) != side:
                return Sides(predicate, int(not side), int(side))
        return None

    @contextmanager
    def inside(self, node: NodeDef, merged: Tensor | None) -> Iterator[None]:
        """Build in the branch that a node belongs to. A Merge leaves the conditional whose predicate is `merged`."""
        inherited = (pair for reference in node.input for pair in self._of_input(reference) if pair[0] is not merged)
        conditions = self._conditions[node.name] = tuple(dict.fromkeys(inherited))
        branches = [self._branch(conditions[: depth + 1]) for depth in range(len(conditions))]
        for branch in branches:
            branch.is_open = True
        with self._graph._scoped(branch=self._branches[conditions]):
            yield
        for branch in branches:
            branch.is_open = False

    def _branch(self, conditions: Conditions) -> Branch:
        branch = self._branches.get(conditions) or Branch(*conditions[-1], self._branches[conditions[:-1]])
        self._branches[conditions] = branch
        return branch


def conditional(predicate: Tensor, branches: Sequence[Sequence[Any]], are_lazy: Sequence[bool]) -> list[Tensor]:
    """A conditional over results that are already built. What a lazy branch needs from outside waits for it too."""
    then, otherwise = (list(ys) if is_lazy else list(ys).copy for ys, is_lazy in zip(branches, are_lazy))
    return list(cond(predicate, then, otherwise, strict=True))
