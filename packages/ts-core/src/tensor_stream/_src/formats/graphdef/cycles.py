"""TensorFlow 1's loops, which are cycles of nodes in a frame, as ours.

A loop variable goes from its Enter to a Merge, then through a Switch either to an Exit or into the body, and from the
body's NextIteration back to the Merge. Each outermost frame is folded into one node, named as its LoopCond. Its Enters
and Exits stay outside, as identities. An inner frame is folded in turn when the body around it is read.

A loop's gradient pops from stacks what the loop has pushed. Here the loop collects those values, and gives them too.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from typing import TypeAlias

from ...graph.shapes import TensorShape
from ...graph.tensor import Tensor
from ...ops.array.gathering import gather
from ...ops.basic.shapes import shape
from ...ops.flow.loops import loop
from .attributes import decode
from .messages import NodeDef
from .nodes import SHAPES, reference, source_of
from .ordering import in_topological_order

_ENTERS = {"Enter": "Identity", "RefEnter": "RefIdentity"}

# Builds some nodes, of which those in the mapping only stand for its tensors. It gives the tensors that are named.
Build: TypeAlias = Callable[[Sequence[NodeDef], Mapping[str, Tensor], Sequence[str]], list[Tensor]]


class Cycle:
    """`own` are the nodes of one frame, and `inner` those of the frames in it. ValueError if they are no loop."""

    def __init__(self, own: Sequence[NodeDef], inner: Sequence[NodeDef]) -> None:
        self._nodes = {node.name: node for node in (*own, *inner)}
        [self._condition] = (node for node in own if node.op == "LoopCond")
        self.name: str = self._condition.name
        self._enters = {node.name: node for node in own if node.op in _ENTERS}
        self._merges = [x for x in own if x.op == "Merge" and any(y.op == "NextIteration" for y in self._inputs(x))]
        self._firsts = [self._input(merge, "Enter").name for merge in self._merges]
        self._nexts = [self._input(merge, "NextIteration").name for merge in self._merges]
        # The number of the loop variable that each Merge and Switch carries.
        self._places = {merge.name: at for at, merge in enumerate(self._merges)}
        switches = [node for node in own if node.op == "Switch" and self.name in node.input[1:2]]
        self._places |= {switch.name: self._places[self._input(switch, "Merge").name] for switch in switches}
        self._exits = {node.name: self._place_of(node) for node in own if node.op == "Exit"}
        self._captured = [name for name in self._enters if name not in self._firsts]
        self.pushes, self.pops = (self._by_stack(own, op_type) for op_type in ("StackPushV2", "StackPopV2"))

    def _inputs(self, node: NodeDef) -> list[NodeDef]:
        return [self._nodes[name] for name, index in map(source_of, node.input) if index is not None]

    def _input(self, node: NodeDef, op_type: str) -> NodeDef:
        [found] = (each for each in self._inputs(node) if each.op == op_type)
        return found

    def _place_of(self, exit: NodeDef) -> int:
        """An optimizer that gates its gradients puts identities between a Switch and its Exit."""
        [source] = self._inputs(exit)
        while source.op == "Identity":
            [source] = self._inputs(source)
        return self._places[source.name]

    def _by_stack(self, own: Iterable[NodeDef], op_type: str) -> dict[str, NodeDef]:
        """Those that run in every iteration: one in a branch gets its stack from a Switch."""
        users = (node for node in own if node.op == op_type and node.input[0] in self._enters)
        return {self._enters[node.input[0]].input[0]: node for node in users}

    def folded(self, stacks: Mapping[str, str]) -> list[NodeDef]:
        """The nodes that take the place of the frame's. `stacks` names the output that holds each stack's values."""
        self.pops = {stack: node for stack, node in self.pops.items() if stack in stacks}
        self._stack_users = {node.name for node in (*self.pushes.values(), *self.pops.values())}
        inputs = [*self._firsts, *self._captured, *(stacks[stack] for stack in self.pops)]
        outside = [_retyped(enter, _ENTERS[enter.op]) for enter in self._enters.values()]
        outside.append(NodeDef(name=self.name, op="While", input=inputs, device=self._condition.device))
        for name, at in self._exits.items():
            outside.append(_retyped(self._nodes[name], "Identity"))
            outside[-1].input[:] = [reference(self.name, at)]
        return outside

    def stacks(self) -> dict[str, str]:
        """The output that holds the values of each stack that the loop fills."""
        return {stack: reference(self.name, at) for at, stack in enumerate(self.pushes, len(self._merges))}

    def build(self, build: Build, inputs: Sequence[Tensor]) -> list[Tensor]:
        """The loop variables' last values, and then the stacks."""
        count = len(self._merges)
        captured, stacks = dict(zip(self._captured, inputs[count:])), inputs[count + len(self._captured) :]

        def given(values: Sequence[Tensor]) -> dict[str, Tensor]:
            return captured | {name: values[at] for name, at in self._places.items()}

        def test(*values: Tensor) -> Tensor:
            return self._build_part(build, given(values), self._condition.input[:1])[0]

        def body(*values: Tensor) -> tuple[list[Tensor], list[Tensor]]:
            tops = [height - 1 for height in values[count:]]
            popped = {pop.name: gather(stack, top) for pop, stack, top in zip(self.pops.values(), stacks, tops)}
            pushed = [push.input[1] for push in self.pushes.values()]
            results = self._build_part(build, given(values) | popped, [*self._nexts, *pushed])
            return [*results[:count], *tops], results[count:]

        # A file gives a loop variable's invariant only if it notes its nodes' shapes.
        noted = [decode(merge.attr[SHAPES]) if SHAPES in merge.attr else None for merge in self._merges]
        invariants = [TensorShape(shapes[0] if shapes else None) for shapes in noted] + [TensorShape([])] * len(stacks)
        lasts, collected = loop(test, body, [*inputs[:count], *(shape(stack)[0] for stack in stacks)], invariants)
        return [*lasts[:count], *collected]

    def _build_part(self, build: Build, given: Mapping[str, Tensor], results: Sequence[str]) -> list[Tensor]:
        needed, pending = dict[str, NodeDef](), [source_of(result)[0] for result in results]
        while pending:
            if (name := pending.pop()) not in needed:
                needed[name] = NodeDef(name=name, op="NoOp") if name in given else self._as_read(self._nodes[name])
                pending += (source_of(each)[0] for each in needed[name].input)
        return build([needed[name] for name in self._nodes if name in needed], given, results)

    def _as_read(self, node: NodeDef) -> NodeDef:
        node = _retyped(node, "Identity" if node.name in self._nexts else node.op)
        node.input[:] = [x for x in node.input if not (x.startswith("^") and self._is_bookkeeping(x[1:]))]
        return node

    def _is_bookkeeping(self, name: str) -> bool:
        """Whether to wait for this node only puts another in the frame, or keeps the stacks in step."""
        node = self._nodes[name]
        if node.op == "Identity" and len(node.input) == 1:
            node = self._nodes[source_of(node.input[0])[0]]
        return node.name in self._places or node.name in self._stack_users or node.op == "ControlTrigger"


def fold_loops(nodes: Mapping[str, NodeDef]) -> tuple[dict[str, NodeDef], dict[str, Cycle]]:
    """The nodes with each loop folded, and the loops by name. A frame that is no loop is left as it is."""
    loops: dict[str, Cycle] = {}
    owners: dict[str, str] = {}
    for own, inner in _frames(nodes) if any(node.op == "LoopCond" for node in nodes.values()) else ():
        with suppress(ValueError, LookupError):
            found = Cycle(own, inner)
            loops[found.name] = found
            owners |= {node.name: found.name for node in (*own, *inner)}
    stacks = {stack: output for found in loops.values() for stack, output in found.stacks().items()}
    folded = {node.name: node for found in loops.values() for node in found.folded(stacks)}
    folded |= {
        stack: _retyped(nodes[stack], "Identity") for stack in stacks if stack in nodes
    }  # its handle is not used
    return {name: folded.get(name, node) for name, node in nodes.items() if name in folded or name not in owners}, loops


def _frames(nodes: Mapping[str, NodeDef]) -> Iterable[tuple[list[NodeDef], list[NodeDef]]]:
    """For each outermost frame: its own nodes, and those of the frames in it."""
    sources = {
        name: {source for source, _ in map(source_of, node.input) if not nodes[source].op.endswith("NextIteration")}
        for name, node in nodes.items()
    }
    paths: dict[str, tuple[bytes, ...]] = {}
    for name in in_topological_order(sources, str):
        reached = (paths[x][:-1] if nodes[x].op in ("Exit", "RefExit") else paths[x] for x in sources[name])
        entered = (nodes[name].attr["frame_name"].s,) if nodes[name].op in _ENTERS else ()
        paths[name] = max(reached, key=len, default=()) + entered
    frames = defaultdict[bytes, tuple[list[NodeDef], list[NodeDef]]](lambda: ([], []))
    for name, node in nodes.items():
        if path := paths[name]:
            frames[path[0]][len(path) > 1].append(node)
    return frames.values()


def _retyped(node: NodeDef, op_type: str) -> NodeDef:
    if op_type == node.op:
        return copy(node)
    kept = {key: node.attr[key] for key in ("T", SHAPES) if key in node.attr}
    return NodeDef(name=node.name, op=op_type, input=node.input, device=node.device, attr=kept)
