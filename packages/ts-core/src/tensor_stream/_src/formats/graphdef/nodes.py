"""What writing and reading a GraphDef share: the syntax of inputs, and the attributes that we add to nodes."""

from collections.abc import Iterator, Sequence
from copy import copy
from itertools import starmap
from typing import TypeAlias

from .attributes import decode
from .messages import DecodeError, NodeDef

# Our format's number goes in GraphDef.version, which TensorFlow ignores. Format 2 orders reads and writes for
# TensorFlow and names gradients. A graph that needs neither is written in format 1.
FIRST_FORMAT, FORMAT = 1, 2
# TensorFlow reads a node by the rules of the release that `versions.producer` names. This is 1.15.
PRODUCER = 134

# TensorFlow ignores attributes that start with an underscore.
SHAPES = "_output_shapes"
ORDER = "_order"  # on a read or a write: its place in the order of building
LAZY = "_lazy_branches"  # on a conditional: whether each branch was given as tensors
EXACT = "_exact_"  # before the name of an attribute that 32 bits would round: its digits
CONSTRAINED = "_constrained"  # on a variable that had a constraint, which is Python code
UNUSABLE = "_unusable"  # on a node that cannot be read back, such as a Python callback: why not
# An op that TensorFlow lacks may be written as nodes that only TensorFlow reads. The last holds the node that we read.
FOR_TENSORFLOW = "_for_tensorflow"
OURS = "_ours"
# On a node "a/b" that only TensorFlow reads: we read the node "a" wherever it is an input.
STANDS_IN = "_stands_in"
OUR_NOTES = (ORDER, LAZY, OURS, STANDS_IN)
GRADIENT = "_gradient_op_type"  # TensorFlow's note of the gradient that a program gave a node in place of its type's

VARIABLE_TYPES = ("VariableV2", "Variable", "VarHandleOp")

# Before the type of an op that is not what TensorFlow means by that type, so that neither is taken for the other.
EXTENDED = "TensorStream"

# A node's name, and the number of an output or None for the node as a control input.
Source: TypeAlias = tuple[str, int | None]


def reference(node_name: str, index: int | None) -> str:
    """How a node's inputs name an output, or with None the node as a control input."""
    if index is None:
        return f"^{node_name}"
    return f"{node_name}:{index}" if index else node_name


def source_of(reference: str) -> Source:
    """What an input names."""
    if reference.startswith("^"):
        return reference[1:], None
    name, colon, index = reference.rpartition(":")
    return (name, int(index)) if colon and index.isdecimal() else (reference, 0)


def as_ours(node: NodeDef) -> NodeDef:
    """The node that we read in place of one."""
    if OURS not in node.attr:
        return node
    try:
        ours = NodeDef.FromString(node.attr[OURS].s)
    except DecodeError as error:
        raise ValueError(f"the node '{node.name}' is damaged") from error
    notes = {key: node.attr[key] for key in (ORDER, SHAPES, GRADIENT) if key in node.attr}
    ours.MergeFrom(
        NodeDef(name=node.name, device=node.device, input=[x for x in node.input if x[:1] == "^"], attr=notes)
    )
    return ours


def our_nodes(nodes: Sequence[NodeDef]) -> Iterator[NodeDef]:
    """The nodes that we read, without what was added to their inputs for TensorFlow."""
    added = {node.name: STANDS_IN in node.attr for node in nodes if FOR_TENSORFLOW in node.attr}

    def original(name: str, index: int | None) -> Source:
        while added.get(name) and "/" in name:
            name = name.rpartition("/")[0]
        return name, index

    for node in (as_ours(node) for node in nodes if FOR_TENSORFLOW not in node.attr):
        sources = list(map(source_of, node.input)) if added else []
        if any(name in added for name, _ in sources):
            node = copy(node)
            inputs = starmap(original, sources)
            node.input[:] = [reference(name, index) for name, index in inputs if index is not None or name not in added]
        yield node


def needed_by(node: NodeDef) -> list[str]:
    """The nodes that a node refers to: by its inputs, and by the tensors that the attributes of our own ops hold."""
    references = [*node.input, *[node.name.rpartition("/")[0]] * (STANDS_IN in node.attr)]
    if OURS in node.attr:
        node = as_ours(node)
        references += node.input
    for attr in node.attr.values() if node.op.startswith(EXTENDED) else ():
        if attr.HasField("func"):
            decode(attr, references.append)
    return [source_of(each)[0] for each in references]
