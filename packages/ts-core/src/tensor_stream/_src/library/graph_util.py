"""Changing GraphDefs: freezing their variables, and cutting away what inference does not need."""

from collections.abc import Collection, Iterable, Mapping

import numpy as np

from ..formats.graphdef.attributes import encode
from ..formats.graphdef.messages import AttrValue, DataType, GraphDef, NodeDef
from ..formats.graphdef.nodes import (
    FOR_TENSORFLOW,
    GRADIENT,
    ORDER,
    OURS,
    STANDS_IN,
    UNUSABLE,
    VARIABLE_TYPES,
    needed_by,
    source_of,
)
from ..formats.graphdef.ordering import by_name, is_write
from ..formats.graphdef.steps import redirect
from ..formats.graphdef.switches import SWITCHES, is_pivot
from ..graph import dtypes
from ..runtime.session import Session


def extract_sub_graph(graph_def: GraphDef, dest_nodes: Iterable[str]) -> GraphDef:
    """The nodes that those named in `dest_nodes` need."""
    if not hasattr(graph_def, "node"):
        raise TypeError(f"expected a GraphDef, such as graph.as_graph_def(), not {type(graph_def).__name__}")
    if isinstance(dest_nodes, str):
        raise TypeError(f"expected a list of names, not the string {dest_nodes!r}")
    nodes, pending = by_name(graph_def.node), list(dest_nodes)
    for name in pending:
        if name not in nodes:
            advice = f"; name the node, '{source_of(name)[0]}'" if source_of(name)[0] in nodes else ""
            raise AssertionError(f"{name} is not in graph{advice}")
    needed = set()
    while pending:
        if (name := pending.pop()) not in needed:
            needed.add(name)
            pending += needed_by(nodes[name])
    return _with_nodes(graph_def, (node for name, node in nodes.items() if name in needed))


def convert_variables_to_constants(
    sess: Session,
    input_graph_def: GraphDef,
    output_node_names: Iterable[str],
    variable_names_whitelist: Collection[str] | None = None,
    variable_names_blacklist: Collection[str] | None = None,
) -> GraphDef:
    """The nodes that the outputs need, with each variable replaced by its value in `sess`.

    A variable stays one if it is in the blacklist, or if there is a whitelist without it.
    """
    outputs = output_node_names if isinstance(output_node_names, str) else list(output_node_names)
    frozen = extract_sub_graph(input_graph_def, outputs)
    variables = {
        node.name: node
        for node in frozen.node
        if node.op in VARIABLE_TYPES
        and (variable_names_whitelist is None or node.name in variable_names_whitelist)
        and node.name not in (variable_names_blacklist or ())
    }
    tensors = [sess.graph.get_tensor_by_name(f"{name}:0") for name in variables]
    for node, tensor, value in zip(variables.values(), tensors, sess.run(tensors)):
        _replace(node, "Const", dtype=encode(tensor.dtype), value=encode(np.asarray(value, tensor.dtype.numpy)))
    nodes = by_name(frozen.node)
    snapshots = {name: name.rpartition("/")[0] for name, node in nodes.items() if STANDS_IN in node.attr}
    needless = {snapshot: variable for snapshot, variable in snapshots.items() if variable in variables}
    for node in frozen.node:
        redirect(node, needless)
        if constant := variables.get(_first_input(node, nodes)):
            _take_constant(node, constant, nodes)
    return extract_sub_graph(frozen, outputs) if needless else frozen


def _first_input(node: NodeDef, nodes: Mapping[str, NodeDef]) -> str | None:
    """For a read in a branch, this is the variable itself, and not the Switches that lead it there."""
    for _ in nodes:  # a damaged graph may have a cycle
        if not node.input:
            break
        source = nodes[source_of(node.input[0])[0]]
        if source.op not in SWITCHES or is_write(node):
            return str(source.name)
        node = source
    return None


def _take_constant(node: NodeDef, constant: NodeDef, nodes: Mapping[str, NodeDef]) -> None:
    """Make a node fit an input that used to be a variable."""
    dtype, awaited = constant.attr["dtype"], [x for x in node.input if x.startswith("^")]
    if node.op == "ReadVariableOp":
        _replace(node, "Identity", T=dtype)
    elif node.op in ("IsVariableInitialized", "VarIsInitializedOp"):
        node.input[:] = awaited
        _replace(node, "Const", dtype=encode(dtypes.bool_), value=encode(np.array(True)))
    elif node.op in SWITCHES and (node.op == "RefSwitch" or node.attr["T"].type == DataType.Value("DT_RESOURCE")):
        _replace(node, "Switch", T=dtype)
    elif node.op == "ResourceGather" and not node.attr["batch_dims"].i:
        _replace(node, "Gather", Tparams=dtype, Tindices=node.attr["Tindices"])
    elif is_write(node) and any(is_pivot(x[1:], nodes) for x in awaited):  # inference may never take its branch
        node.input[:] = awaited
        reason = encode(f"it wrote the variable '{constant.name}', which is frozen")
        _replace(node, "Placeholder", dtype=dtype, **{UNUSABLE: reason})
    elif is_write(node):
        raise ValueError(
            f"the outputs need {node.op} '{node.name}', which writes the variable '{constant.name}'; "
            "freeze a graph that was built for inference, or put the variable in variable_names_blacklist"
        )


def remove_training_nodes(input_graph: GraphDef, protected_nodes: Collection[str] | None = None) -> GraphDef:
    """The graph without its Identity and CheckNumerics nodes, except `protected_nodes` and those that order work.

    A node whose gradient is overridden stays too.
    """
    nodes = by_name(input_graph.node)
    kept = {*(protected_nodes or ()), *(name for node in nodes.values() for name in _tied_to(node))}
    skipped = {
        name: node.input[0]
        for name, node in nodes.items()
        if node.op in ("Identity", "CheckNumerics") and len(node.input) == 1 and name not in kept
        if not any(note in node.attr for note in (GRADIENT, OURS, STANDS_IN))
        if ORDER not in node.attr or nodes[source_of(node.input[0])[0]].op == "Const"
    }
    slimmed = _with_nodes(input_graph, (node for name, node in nodes.items() if name not in skipped))
    for node in slimmed.node:
        for at in range(len(node.input)):
            while source_of(node.input[at])[0] in skipped:
                node.input[at] = skipped[source_of(node.input[at])[0]]
    return slimmed


def _tied_to(node: NodeDef) -> list[str]:
    """The nodes that a node refers to other than as data."""
    return [x[1:] for x in node.input if x.startswith("^")] + needed_by(node)[len(node.input) :]


def _with_nodes(original: GraphDef, nodes: Iterable[NodeDef]) -> GraphDef:
    graph_def = GraphDef(node=nodes, version=original.version, versions=original.versions)
    graph_def.library.MergeFrom(original.library)
    return graph_def


def _replace(node: NodeDef, op_type: str, **attrs: AttrValue) -> None:
    notes = {key: node.attr[key] for key in (FOR_TENSORFLOW, STANDS_IN) if key in node.attr}
    node.CopyFrom(NodeDef(name=node.name, op=op_type, input=node.input, attr=attrs | notes))
