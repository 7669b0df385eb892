"""Keeping nodes to the branches of conditionals, as TensorFlow 1 does.

A Switch has a dead output for the side not taken, whatever depends on a dead node is dead too, and a Merge passes on
the input that is alive. Each node of a branch depends on its pivot, which is alive only if the branch is taken.
"""

from collections.abc import Callable

from ...graph import dtypes
from ...graph.graph import Branch
from ...graph.operation import Operation
from .attributes import encode
from .nodes import reference
from .steps import Additions, Conditions, Step, Steps, stand_in


class Branches:
    """Adds nodes to `steps` as they are needed. `unused` makes a name unique."""

    def __init__(self, steps: Steps, unused: Callable[[str], str]) -> None:
        self._steps, self._unused = steps, unused
        self._pivots: dict[Conditions, str] = {}
        self._switches: dict[Conditions, str] = {}

    def control_inputs(self, op: Operation) -> list[str]:
        """Those of an operation's nodes: its own, and its branch's pivot."""
        conditions = conditions_of(op)
        for depth in range(len(conditions)):
            if conditions[: depth + 1] not in self._pivots:
                self._add_pivot(conditions[: depth + 1], op.device)
        names = [self._awaited(other, op) for other in op.control_inputs]
        return [f"^{name}" for name in names + ([self._pivots[conditions]] if conditions else [])]

    def _add_pivot(self, conditions: Conditions, device: str) -> None:
        (predicate, side), add = conditions[-1], self._steps.graph_def.node.add
        name, first = f"{predicate.op.name}/is_{str(side).lower()}", len(self._steps.graph_def.node)
        inputs = [reference(predicate.op.name, predicate.value_index)] * 2
        inputs += [f"^{self._pivots[conditions[:-1]]}"] if conditions[:-1] else []
        shared = {"attr": {"T": encode(dtypes.bool_)}, "device": device}
        switch = self._switches[conditions] = self._unused(f"{name}/Switch")
        pivot = self._pivots[conditions] = self._unused(name)
        add(name=switch, op="Switch", input=inputs, **shared)
        add(name=pivot, op="Identity", input=[reference(switch, int(side))], **shared)
        self._steps.add(first).is_pivot = True

    def _awaited(self, other: Operation, op: Operation) -> str:
        """A dependency on a node of a branch that is not taken would silently kill `op` too."""
        may_be_dead = loop_of(other) is loop_of(op) and not set(conditions_of(other)) <= set(conditions_of(op))
        return self.finished(self._steps.by_node[other.name]) if may_be_dead else other.name

    def skipped(self, conditions: Conditions) -> list[str]:
        """Outputs of Switches, of which one is alive exactly if a branch is not taken."""
        return [
            reference(self._switches[conditions[: at + 1]], int(not side)) for at, (_, side) in enumerate(conditions)
        ]

    def finished(self, step: Step) -> str:
        """A node that is alive once a step in a branch has run, or has been skipped."""
        if not step.finished:
            added, pivot = Additions(self._unused), self._pivots[step.conditions]
            ran = added.add("Identity", f"{step.name}/ran", [pivot, f"^{step.name}"], T=dtypes.bool_)
            ways = [ran.name, *self.skipped(step.conditions)]
            step.finished = stand_in(added.add("Merge", f"{step.name}/finished", ways, T=dtypes.bool_, N=len(ways)))
            self._steps.extend(step, added)
        return step.finished


def conditions_of(op: Operation) -> Conditions:
    """Those of an operation's branch, within the innermost loop."""
    return tuple(op._branch.conditions) if op._branch else ()


def loop_of(op: Operation) -> Branch | None:
    """The body of the innermost loop that holds an operation."""
    branch = op._branch
    while branch is not None and branch.conditions:
        branch = branch.outer
    return branch
