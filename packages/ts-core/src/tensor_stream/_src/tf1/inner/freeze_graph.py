"""What programs import as `tensorflow.python.tools.freeze_graph`."""

from typing import Any

import tensor_stream as tf

from ...formats.graph_files import read_graph_file
from ...formats.graphdef.files import write_graph_file
from ...ops.state.variables import VARIABLE


def _names(text: str) -> list[str] | None:
    return text.replace(",", " ").split() or None


def freeze_graph_with_def_protos(
    input_graph_def: Any,
    input_saver_def: Any,
    input_checkpoint: Any,
    output_node_names: str,
    restore_op_name: Any,
    filename_tensor_name: Any,
    output_graph: Any,
    clear_devices: bool,
    initializer_nodes: str,
    variable_names_whitelist: str = "",
    variable_names_blacklist: str = "",
) -> Any:
    """What some outputs need of a graph, with a checkpoint's values for its variables; also written to a file."""
    if initializer_nodes:
        raise NotImplementedError("initializer_nodes is not supported: every variable comes from the checkpoint")
    if not (outputs := _names(output_node_names)):
        raise ValueError("output_node_names must name at least one node")
    needed, checkpoint = (
        tf.graph_util.extract_sub_graph(input_graph_def, outputs),
        tf.train.load_checkpoint(input_checkpoint),
    )
    for node in needed.node if clear_devices else ():
        node.ClearField("device")
    with tf.Graph().as_default() as graph, tf.Session() as session:
        tf.import_graph_def(needed, name="")
        for op in graph.get_operations():
            if op.type == VARIABLE.type:
                value = tf.placeholder(op.outputs[0].dtype)
                session.run(tf.assign(op.outputs[0], value).op, {value: checkpoint.get_tensor(op.name)})
        chosen = _names(variable_names_whitelist), _names(variable_names_blacklist)
        frozen = tf.graph_util.convert_variables_to_constants(session, needed, outputs, *chosen)
    if output_graph:
        write_graph_file(frozen, output_graph, as_text=False)
    return frozen


def freeze_graph(
    input_graph: Any,
    input_saver: Any,
    input_binary: bool,
    input_checkpoint: Any,
    output_node_names: str,
    restore_op_name: Any,
    filename_tensor_name: Any,
    output_graph: Any,
    clear_devices: bool,
    initializer_nodes: str,
    variable_names_whitelist: str = "",
    variable_names_blacklist: str = "",
    input_meta_graph: Any = None,
) -> Any:
    """`freeze_graph_with_def_protos`, for the file of a graph or of a meta graph."""
    graph_def = read_graph_file(input_meta_graph or input_graph).graph_def
    options = clear_devices, initializer_nodes, variable_names_whitelist, variable_names_blacklist
    return freeze_graph_with_def_protos(
        graph_def, None, input_checkpoint, output_node_names, None, None, output_graph, *options
    )
