"""A graph with its collections and variables, as a MetaGraphDef."""

import logging
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from ...graph.graph import Graph, GraphKeys, get_default_graph
from ...graph.operation import Operation
from ...graph.tensor import Tensor, TensorLike
from ...namespaces import upper_layer
from ...ops.basic.control import IDENTITY
from ...ops.basic.stand_ins import UNSUPPORTED, describe_unsupported
from ...ops.flow.loop_bodies import used_by
from ...ops.state.variables import ASSIGN, VARIABLE, Variable
from ..introspection import written_by
from .attributes import dims_of
from .exporting import graph_def_of
from .importing import element, read_graph_def
from .messages import GraphDef, MetaGraphDef, QueueRunnerDef, VariableDef
from .nodes import CONSTRAINED, VARIABLE_TYPES
from .reader import Reader

_log = logging.getLogger("tensor_stream")

# TensorFlow expects these to hold VariableDefs. In any other collection, a variable is its tensor's name.
_OF_VARIABLES = {
    *(GraphKeys.GLOBAL_VARIABLES, GraphKeys.LOCAL_VARIABLES, GraphKeys.TRAINABLE_VARIABLES, GraphKeys.GLOBAL_STEP),
    *(GraphKeys.MODEL_VARIABLES, GraphKeys.METRIC_VARIABLES, GraphKeys.MOVING_AVERAGE_VARIABLES),
}
# These describe TensorFlow's own Python objects.
_log = logging.getLogger("tensor_stream")

_IGNORED = {"cond_context", "while_context", "queue_runners", GraphKeys.SAVERS}
_RESTORES = ("RestoreV2", "RestoreSlice", "Restore")

# The collection in which we record a Saver: a name in the checkpoint, that of its variable, and so on.
SAVED_NAMES = "tensor_stream_saved_names"


def meta_graph_of(
    graph: Graph, keys: Iterable[Any] | None = None, stub_callbacks: bool = False, without_values: Container[str] = ()
) -> MetaGraphDef:
    """A graph with the collections of these keys, or with all."""
    graph_def = graph_def_of(graph, add_shapes=True, stub_callbacks=stub_callbacks, without_values=without_values)
    meta_graph = MetaGraphDef(graph_def=graph_def)
    for key in graph.get_all_collection_keys() if keys is None else keys:
        if isinstance(key, str) and key not in _IGNORED and (items := graph.get_collection(key)):
            if listed := _listed(key, items):
                getattr(meta_graph.collection_def[key], listed[0]).value.extend(listed[1])
            else:
                _log.warning("the collection '%s' is left out of the meta graph, which cannot hold its items", key)
    return meta_graph


def _listed(key: str, items: list[Any]) -> tuple[str, list[Any]] | None:
    """The field of a CollectionDef that can hold these items, and what goes in it."""

    def are_all(kind: Any) -> bool:
        return all(isinstance(item, kind) for item in items)

    if key in _OF_VARIABLES and are_all(Variable):
        return "bytes_list", [_variable_def(variable).SerializeToString() for variable in items]
    if are_all(TensorLike | Operation):
        return "node_list", [item.name for item in items]
    if are_all(str | bytes):
        return "bytes_list", [item.encode() if isinstance(item, str) else item for item in items]
    return ("int64_list", items) if are_all(int) else ("float_list", items) if are_all(int | float) else None


def _variable_def(variable: Variable) -> VariableDef:
    return VariableDef(
        variable_name=variable.name,
        snapshot_name=variable.name,
        initial_value_name=variable.initial_value.name,
        initializer_name=variable.initializer.name,
        trainable=variable.trainable,
    )


def read_meta_graph(meta_graph: MetaGraphDef, scope: str, input_map: Mapping[str, Any]) -> dict[str, Tensor]:
    """Add a meta graph to the default graph. The result has its variables, by their names in a checkpoint."""
    shared = {} if scope else _already_built(meta_graph.graph_def)
    reader = read_graph_def(meta_graph.graph_def, {**shared, **input_map}, scope)
    variables = _Variables(reader, meta_graph)
    for key, collection in sorted(meta_graph.collection_def.items()):
        field = collection.WhichOneof("kind")
        if key == GraphKeys.QUEUE_RUNNERS:
            _add_queue_runners(reader, collection.bytes_list.value)
        if key in _IGNORED or key == SAVED_NAMES or field in (None, "any_list"):
            continue
        items = list(getattr(collection, field).value)
        if key in _OF_VARIABLES and field == "bytes_list":
            _collect(key, variables.described_by(items))
            continue
        if field == "node_list":
            items = [variables.standing_for(found) for found in _elements(reader, items)]
        reader.graph.get_collection_ref(key).extend(items)
    if not meta_graph.collection_def.keys() & _OF_VARIABLES:
        variables.collect_all()
    local = {variable.op for variable in reader.graph.get_collection(GraphKeys.LOCAL_VARIABLES)}
    named = {name: op.outputs[0] for name, op in reader.operations.items() if op.type == VARIABLE.type} | shared
    return _saved_variables(reader, meta_graph) or {name: x for name, x in named.items() if x.op not in local}


def _add_queue_runners(reader: Reader, serialized: Iterable[bytes]) -> None:
    """Those that can run. The others' threads would only fail, in a program that feeds the queue's outputs instead."""
    for described in map(QueueRunnerDef.FromString, serialized):
        names = [described.queue_name, described.close_op_name, described.cancel_op_name, *described.enqueue_op_name]
        needed = used_by(found := list(_elements(reader, names)))
        if lines := describe_unsupported(x for x in needed if isinstance(x, Operation)):
            _log.warning("nothing will fill the queue '%s', for lack of %s", described.queue_name, "; ".join(lines))
        elif len(found) == len(names):
            upper_layer("_src.tf1.imported_inputs:add_queue_runner")(described, partial(element, reader))


def _already_built(graph_def: GraphDef) -> dict[str, Tensor]:
    """The default graph's variables, if it has all of the file's.

    Programs often import the model that they have just built, restore it, and go on with the first copy.
    """
    built = {}
    for node in graph_def.node:
        if node.op in VARIABLE_TYPES:
            op = get_default_graph()._operations.get(node.name)
            if op is None or op.type != VARIABLE.type:
                return {}
            [x] = op.outputs
            if x.dtype.as_datatype_enum != node.attr["dtype"].type or x.shape != dims_of(node.attr["shape"].shape):
                return {}
            built[node.name] = x
    return built


def _collect(key: str, variables: Iterable[Variable]) -> None:
    """Add to a collection those that it does not have yet."""
    collection = get_default_graph().get_collection_ref(key)
    present = {item.op for item in collection if isinstance(item, Variable)}
    collection.extend(variable for variable in variables if variable.op not in present)


def _elements(reader: Reader, names: Iterable[str]) -> Iterator[Tensor | Operation]:
    """Those that are still there: tools that prune a graph leave its collections as they were."""
    for name in names:
        with suppress(KeyError, ValueError):
            yield element(reader, name)


class _ImportedVariable(Variable):
    """A variable whose operations are already in the graph."""

    def __init__(self, reference: Tensor, initializer: Operation, trainable: bool) -> None:
        self._reference, self.initializer, self.initial_value = reference, initializer, initializer.inputs[-1]
        self.trainable, self.constraint = trainable, None

    def lost_constraint(self, value: Tensor) -> Tensor:
        """Stands for a constraint that the file could not hold, so that a new optimizer does not ignore it."""
        raise ValueError(
            f"the variable '{self.op.name}' had a constraint, which its graph file does not hold; "
            "set its `constraint` to that function, or to None"
        )


class _Variables:
    """One Variable for each of the file's, however many collections it is in."""

    def __init__(self, reader: Reader, meta_graph: MetaGraphDef) -> None:
        self._reader = reader
        self._made: dict[Tensor | Operation, Variable] = {}
        self._constrained = {op for name, op in reader.operations.items() if CONSTRAINED in reader.nodes[name].attr}
        listed = meta_graph.collection_def
        for key in sorted(listed.keys() & _OF_VARIABLES, key=lambda key: key != GraphKeys.TRAINABLE_VARIABLES):
            for described in map(VariableDef.FromString, listed[key].bytes_list.value):
                found = list(_elements(reader, [described.variable_name, described.initializer_name]))
                if len(found) == 2 and isinstance(found[0], Tensor) and isinstance(found[1], Operation):
                    self._make(found[0], found[1], described.trainable or key == GraphKeys.TRAINABLE_VARIABLES)

    def _make(self, reference: Tensor, initializer: Operation, trainable: bool) -> None:
        if reference.op.type == VARIABLE.type and initializer.inputs and reference not in self._made:
            variable = self._made[reference] = _ImportedVariable(reference, initializer, trainable)
            variable.constraint = variable.lost_constraint if reference.op in self._constrained else None

    def described_by(self, serialized: Iterable[bytes]) -> Iterator[Variable]:
        names = (VariableDef.FromString(each).variable_name for each in serialized)
        return (self._made[found] for found in _elements(self._reader, names) if found in self._made)

    def standing_for(self, found: Tensor | Operation) -> Any:
        return self._made.get(found, found)

    def collect_all(self) -> None:
        """Without collections, a variable's first Assign is its initializer, and it is trainable if a float.

        If there are optimizers, only what they update is trainable.
        """
        writes = [(op, written[0]) for op in self._reader.operations.values() if (written := written_by(op))]
        trained = {reference for op, reference in writes if "Apply" in op.type}
        for op, reference in writes:
            if op.type == ASSIGN.type:
                self._make(reference, op, reference in trained if trained else reference.dtype.is_floating)
        _collect(GraphKeys.GLOBAL_VARIABLES, self._made.values())
        _collect(GraphKeys.TRAINABLE_VARIABLES, (variable for variable in self._made.values() if variable.trainable))


def _saved_variables(reader: Reader, meta_graph: MetaGraphDef) -> dict[str, Tensor]:
    """TensorFlow's Saver is part of the graph, and if TensorFlow has written the file, it has the last word."""
    if meta_graph.saver_def.restore_op_name in reader.operations:
        return dict(_restored_by(reader.operations[meta_graph.saver_def.restore_op_name]))
    listed = meta_graph.collection_def[SAVED_NAMES].bytes_list.value if SAVED_NAMES in meta_graph.collection_def else []
    names = [name.decode() for name in listed]
    return {saved: reader.tensor(name, 0) for saved, name in zip(names[::2], names[1::2])}


def _restored_by(restore: Operation) -> Iterator[tuple[str, Tensor]]:
    """Each value comes from a node that takes a file, the names, and the slice of each if it is a part."""
    needed = (item for item in used_by([restore]) if isinstance(item, Operation) and item.type == ASSIGN.type)
    for assignment in sorted(needed, key=lambda op: op._index):
        variable, value = assignment.inputs[0], _source(assignment.inputs[1])
        if value.op.type == UNSUPPORTED.type and value.op.get_attr("node").op in _RESTORES:
            texts = [x._static_value for x in value.op.inputs[1:3]]
            if known := [text.ravel()[value.value_index].decode() for text in texts if text is not None]:
                yield _key(*known), variable


def _key(name: str, part: str = "") -> str:
    """A part is the whole's shape and then its extent on each axis. Our Saver takes no "-" for a whole axis."""
    *sizes, extents = part.split() or [""]
    spelt = ":".join(f"0,{size}" if extent == "-" else extent for size, extent in zip(sizes, extents.split(":")))
    return " ".join([name, *sizes, spelt]) if part else name


def _source(tensor: Tensor) -> Tensor:
    while tensor.op.type == IDENTITY.type:
        tensor = tensor.op.inputs[0]
    return tensor
