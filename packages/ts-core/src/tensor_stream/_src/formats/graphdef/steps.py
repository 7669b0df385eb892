"""The nodes that stand for one operation, and the nodes that are added around them for TensorFlow alone."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from ...graph.tensor import Tensor
from . import nodes
from .attributes import encode
from .messages import AttrValue, GraphDef, NodeDef

Conditions: TypeAlias = tuple[tuple[Tensor, bool], ...]


@dataclass(eq=False)
class Step:
    """The nodes of one operation. The one called `name` has its outputs, and runs after the others."""

    index: int  # its place in the order built
    name: str
    nodes: dict[str, NodeDef]
    conditions: Conditions = ()  # those of its branch
    in_place: tuple[str, ...] = ()  # the variables whose own memory it uses; a snapshot serves for any other
    writes: bool = False
    finished: str = ""  # in a branch: a node that runs after it, and also runs if the branch is not taken
    is_pivot: bool = False


class Additions:
    """New nodes that only TensorFlow reads. `unused` makes a name unique."""

    def __init__(self, unused: Callable[[str], str]) -> None:
        self.nodes: list[NodeDef] = []
        self.unused = unused

    def add(self, op_type: str, name: str, inputs: Sequence[str], device: str = "", /, **attrs: Any) -> NodeDef:
        encoded = {key: value if isinstance(value, AttrValue) else encode(value) for key, value in attrs.items()}
        return self._keep(NodeDef(name=self.unused(name), op=op_type, input=inputs, attr=encoded, device=device))

    def copy(self, node: NodeDef, name: str, frame_prefix: str) -> NodeDef:
        """The copy of a node of a loop goes in another frame, whose name starts with `frame_prefix`."""
        attrs = {key: value for key, value in node.attr.items() if key not in nodes.OUR_NOTES}
        if "frame_name" in attrs:
            attrs["frame_name"] = encode(frame_prefix + attrs["frame_name"].s.decode())
        return self._keep(NodeDef(name=name, op=node.op, input=node.input, attr=attrs, device=node.device))

    def _keep(self, node: NodeDef) -> NodeDef:
        node.attr[nodes.FOR_TENSORFLOW].b = True
        self.nodes.append(node)
        return node


class Steps:
    """A GraphDef as it is being written, and the step of each of its nodes."""

    def __init__(self) -> None:
        self.graph_def = GraphDef(version=nodes.FIRST_FORMAT, versions={"producer": nodes.PRODUCER})
        self.by_node: dict[str, Step] = {}
        self.outside_loops: list[Step] = []

    def add(self, first: int, conditions: Conditions = (), is_in_loop: bool = False) -> Step:
        """Make a step of the nodes from the position `first` on."""
        written = self.graph_def.node[first:]
        step = Step(first, written[-1].name, {node.name: node for node in written}, conditions)
        self.by_node |= dict.fromkeys(step.nodes, step)
        self.outside_loops += [] if is_in_loop else [step]
        return step

    def extend(self, step: Step | None, added: Additions) -> None:
        """Write nodes that our own nodes name as inputs, which the first format did not allow."""
        for node in added.nodes:
            self.graph_def.node.append(node)
            self.graph_def.version = nodes.FORMAT
            if step:
                step.nodes[node.name], self.by_node[node.name] = self.graph_def.node[-1], step


def stand_in(node: NodeDef) -> str:
    """Note that our reader takes the node "a/b" to mean the node "a". The result is its name."""
    node.attr[nodes.STANDS_IN].b = True
    return str(node.name)


def redirect(node: NodeDef, names: Mapping[str, str], *, controls: bool = True) -> None:
    """Make a node's inputs name other nodes."""
    for at, (name, index) in enumerate(map(nodes.source_of, node.input)):
        if name in names and (controls or index is not None):
            node.input[at] = nodes.reference(names[name], index)
