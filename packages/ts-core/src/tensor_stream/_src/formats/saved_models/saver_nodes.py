"""TensorFlow's Saver is part of its graph. These are its nodes, which we add for TensorFlow and skip when reading."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...graph import dtypes
from ..graphdef.attributes import dtype_of, shape_proto
from ..graphdef.messages import MetaGraphDef
from ..graphdef.steps import Additions


def add_saver_nodes(meta_graph: MetaGraphDef, saved: Mapping[str, tuple[str, str]]) -> None:
    """`saved` has for each variable's node its name in the checkpoint and, if it is a part, the slice that it is."""
    if not saved:
        return
    nodes = {node.name: node for node in meta_graph.graph_def.node}
    taken = {name.partition("/")[0] for name in nodes}
    scope = next(x for x in ("save" + f"_{number}" * bool(number) for number in itertools.count()) if x not in taken)
    additions = Additions(lambda name: f"{scope}/{name}")

    def add(op_type: str, name: str, inputs: list[str], **attrs: Any) -> str:
        return str(additions.add(op_type, name, inputs, **attrs).name)

    def strings(name: str, value: Any) -> str:
        return add("Const", name, [], value=np.array(value, object), dtype=dtypes.string)

    default = strings("filename", b"model")
    file = add("PlaceholderWithDefault", "Const", [default], dtype=dtypes.string, shape=shape_proto(()))
    names, slices = ([part[at].encode() for part in saved.values()] for at in (0, 1))
    operands = [file, strings("tensor_names", names), strings("shape_and_slices", slices)]
    types = [dtype_of(nodes[variable].attr["dtype"].type) for variable in saved]
    save, values = (
        add("SaveV2", "SaveV2", [*operands, *saved], dtypes=types),
        add("RestoreV2", "RestoreV2", operands, dtypes=types),
    )
    assignments = [
        add("Assign", f"Assign_{at}", [variable, f"{values}:{at}"], T=types[at]) for at, variable in enumerate(saved)
    ]
    saver_def = meta_graph.saver_def
    saver_def.filename_tensor_name, saver_def.version, saver_def.max_to_keep = f"{file}:0", saver_def.V2, 5
    saver_def.save_tensor_name = add("Identity", "control_dependency", [file, f"^{save}"], T=dtypes.string) + ":0"
    saver_def.restore_op_name = add("NoOp", "restore_all", [f"^{name}" for name in assignments])
    meta_graph.graph_def.node.extend(additions.nodes)
