"""What writing and reading a GraphDef share: the syntax of inputs, and the attributes that we add to nodes."""

from typing import TypeAlias

from .attributes import decode
from .messages import DecodeError, NodeDef

# Our format's number goes in GraphDef.version, which TensorFlow ignores.
FORMAT = 1
# TensorFlow reads a node by the rules of the release that `versions.producer` names. This is 1.15.
PRODUCER = 134

# TensorFlow ignores attributes that start with an underscore.
SHAPES = "_output_shapes"
ORDER = "_order"  # on a read or a write: its place in the order of building
LAZY = "_lazy_branches"  # on a conditional: whether each branch was given as tensors
EXACT = "_exact_"  # before the name of an attribute that 32 bits would round: its digits
UNUSABLE = "_unusable"  # on a node that cannot be read back, such as a Python callback: why not
# An op that TensorFlow lacks may be written as nodes that only TensorFlow reads. The last holds the node that we read.
FOR_TENSORFLOW = "_for_tensorflow"
OURS = "_ours"
OUR_NOTES = (ORDER, LAZY, OURS)

VARIABLE_TYPES = ("VariableV2", "Variable", "VarHandleOp")

# Before the type of an op that is not what TensorFlow means by that type, so that neither is taken for the other.
EXTENDED = "TensorStream"

# A node's name, and the number of an output or None for the node as a control input.
Source: TypeAlias = tuple[str, int | None]


def reference(node_name: str, index: int) -> str:
    """How a node's inputs name an output."""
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
    notes = {key: node.attr[key] for key in (ORDER, SHAPES) if key in node.attr}
    ours.MergeFrom(
        NodeDef(name=node.name, device=node.device, input=[x for x in node.input if x[:1] == "^"], attr=notes)
    )
    return ours


def needed_by(node: NodeDef) -> list[str]:
    """The nodes that a node refers to: by its inputs, and by the tensors that the attributes of our own ops hold."""
    references = list(node.input)
    if OURS in node.attr:
        node = as_ours(node)
        references += node.input
    for attr in node.attr.values() if node.op.startswith(EXTENDED) else ():
        if attr.HasField("func"):
            decode(attr, references.append)
    return [source_of(each)[0] for each in references]
