"""The Ruby gem's graphs: YAML lists of nodes."""

import heapq
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path
from typing import Any

import tensor_stream as tf
from tensor_stream import DType, Operation, Tensor, Variable, errors
from tensor_stream.extend import Spec, as_op_name, build_named, dtypes, unsupported

from . import safe_yaml
from .checkpoints import RubyValues
from .ops import RUBY_OPS

_VARIABLE = "variable_v2"


@dataclass
class _Node:
    op: str
    name: str
    inputs: list[str | None]
    attrs: dict[str, Any]
    dtype: DType  # the gem's guess, used only if the dtype cannot be inferred

    @property
    def variable_name(self) -> str | None:
        """The variable that it is, or that it assigns to."""
        return None if self.attrs.get("var_name") is None else str(self.attrs["var_name"])


def build_graph(file: Path) -> None:
    """Add a graph of the gem's to the default graph, as it would have been built here."""
    document = safe_yaml.load(file)
    if not isinstance(document, list):
        raise ValueError("it is not a list of nodes")
    _Builder(_in_newer_form(list(map(_node, document))), _saved_shapes(file)).build()


def _node(record: Any) -> _Node:
    match record:
        case {"op": str(op), "name": name, "inputs": [*inputs], "attrs": dict(given)}:
            attrs = {str(key): value for key, value in given.items() if value is not None}
            attrs |= {key: _dtype(attrs[key]) for key in attrs if key.endswith("type")}
            dtype = attrs.pop("dtype", None) or attrs.get("data_type") or _dtype(record.get("data_type"))
            names = [None if x is None else str(x) for x in inputs]
            return _Node(safe_yaml.symbol(op), str(name), names, attrs, dtype or dtypes.float32)
    raise ValueError("each node needs `:op`, `:name`, `:inputs` and `:attrs`")


def _in_newer_form(nodes: list[_Node]) -> list[_Node]:
    """Before version 1.0, a variable was described by its `container`, and a write took it as its first input."""
    described = {node.name: node for node in nodes if "container" in node.attrs}
    for node in described.values():
        match node.attrs.pop("container"):
            case {"name": name, **others}:
                node.attrs |= {"var_name": name} | ({} if others.get("shape") is None else {"shape": others["shape"]})
            case _:
                raise ValueError(f"the `container` of '{node.name}' has no name")
    for node in nodes:
        if node.op.startswith("assign") and not node.variable_name and node.inputs and node.inputs[0] in described:
            node.attrs["var_name"] = described[str(node.inputs.pop(0))].variable_name
    return nodes


def _dtype(symbol: Any) -> DType | None:
    with suppress(TypeError):
        return safe_yaml.dtype_named(str(symbol))
    return None


def _saved_shapes(file: Path) -> dict[str, tuple[int, ...]]:
    """The variables' shapes from the checkpoint that a graph belongs to, if any."""
    with suppress(errors.OpError, OSError, ValueError):
        if file.name == "model.yaml":
            return {name: value.shape for name, value in RubyValues(file.parent).items()}
    return {}


class _Builder:
    def __init__(self, listed: list[_Node], shapes: dict[str, tuple[int, ...]]) -> None:
        self._shapes = shapes
        self._nodes = {node.name: node for node in listed}
        self._variables = {node.variable_name: node.name for node in listed if node.op == _VARIABLE}
        self._built: dict[str | None, Any] = {None: None}
        if len(self._nodes) < len(listed):
            raise ValueError("several nodes have the same name")
        for node in listed:
            if missing := [x for x in node.inputs if x is not None and x not in self._nodes]:
                raise ValueError(f"the node '{node.name}' has the input '{missing[0]}', which is not in the graph")
        self._initial = self._initial_values(listed)
        self._initialized = {value: variable for variable, value in self._initial.items()}
        self._slots = {x: node.inputs[0] for node in listed if node.op.startswith("apply_") for x in node.inputs[1:4]}

    def _initial_values(self, listed: list[_Node]) -> dict[str, str]:
        """For each variable, what is first assigned to it. Failing that, the gem lists its value just before it."""
        used = {x for node in listed for x in node.inputs}
        found = {b.name: a.name for a, b in pairwise(listed) if b.op == _VARIABLE and a.name not in used}
        found = {variable: value for variable, value in found.items() if self._nodes[value].op != "placeholder"}
        assigned: set[str] = set()
        for node in listed:
            variable = self._variables.get(node.variable_name)
            if node.op == "assign" and variable and variable not in assigned and node.inputs[-1:] not in ([], [None]):
                assigned.add(variable)
                if not self._depends_on(str(node.inputs[-1]), variable):
                    found[variable] = str(node.inputs[-1])
        return found

    def _depends_on(self, name: str, other: str) -> bool:
        seen, pending = set(), [name]
        while pending and other not in seen:
            if (name := pending.pop()) not in seen:
                seen.add(name)
                pending += self._sources(self._nodes[name])
        return other in seen

    def _sources(self, node: _Node) -> list[str]:
        """A write takes its variable first."""
        target = self._variables.get(node.variable_name) if node.op != _VARIABLE else None
        return [x for x in (target, *node.inputs) if x is not None]

    def build(self) -> None:
        for name in dict.fromkeys(map(_op_name, self._nodes.values())):
            tf.get_default_graph().unique_name(name)  # so that no helper op takes a name of the file's
        sources = {name: set(self._sources(node)) for name, node in self._nodes.items()}
        for variable, value in self._initial.items():
            sources[variable].add(value)
        for name in _in_topological_order(sources):
            self._built[name] = self._build(self._nodes[name])

    def _build(self, node: _Node) -> Any:
        inputs = [self._built[x] for x in (self._sources(node) if node.variable_name else node.inputs)]
        try:
            if node.op == _VARIABLE:
                return self._variable(node)
            op = build_named(_op_name(node), lambda: self._results(node, inputs))
        except (TypeError, ValueError, LookupError, AttributeError, NotImplementedError, errors.OpError) as error:
            op = _stand_in(_op_name(node), node, inputs, str(error).partition("\n")[0])
        return op.outputs[0] if len(op.outputs) == 1 and node.op not in _OF_LISTS else op.outputs or op

    def _results(self, node: _Node, inputs: list[Any]) -> Any:
        if node.op not in RUBY_OPS:
            raise NotImplementedError
        if not (node.variable_name or node.op.startswith("apply_")):
            inputs = [x.read_value() if isinstance(x, Variable) else x for x in inputs]
        shape = self._shape_of(self._nodes[self._initialized[node.name]]) if node.name in self._initialized else None
        return RUBY_OPS[node.op](*inputs, **{"shape": shape, **node.attrs, "dtype": node.dtype})

    def _shape_of(self, variable: _Node) -> Any:
        """A variable's shape, if that is known without its initial value. An optimizer's slot is like its variable."""
        shape = variable.attrs.get("shape", self._shapes.get(str(variable.variable_name)))
        like = self._built.get(self._slots.get(variable.name))
        return like.shape.as_list() if shape is None and isinstance(like, Variable) else shape

    def _variable(self, node: _Node) -> Variable:
        name, value = _op_name(node), self._built.get(self._initial.get(node.name))
        if not isinstance(value, Tensor | Variable):
            reason = "the file has no initial value for it, so restore it from a checkpoint"
            value = _stand_in(f"{name}/initial_value", node, [], reason).outputs[0]
        with tf.name_scope(f"{name}/"):
            # The gem makes every slot float32, and then computes in its variable's dtype.
            value = tf.cast(value, self._nodes[self._slots.get(node.name) or node.name].dtype)
        if not value.shape.is_fully_defined():
            value.set_shape(self._shape_of(node))
        if not value.shape.is_fully_defined():
            raise ValueError("the file does not record its shape")
        return Variable(value, trainable=node.name not in self._slots and node.dtype.is_floating, name=f"{name}/")


_OF_LISTS = ("split", "unstack", "shape_n", "dynamic_partition")


def _op_name(node: _Node) -> str:
    return as_op_name((node.op == _VARIABLE and node.variable_name) or node.name)


def _stand_in(name: str, node: _Node, inputs: list[Any], reason: str) -> Operation:
    tensors = [x for x in inputs if isinstance(x, Tensor | Variable)]
    return build_named(name, lambda: unsupported(node.op, tensors, [Spec(node.dtype, None)], reason))


def _in_topological_order(sources: Mapping[str, set[str]]) -> Iterator[str]:
    """As near to the file's order as can be, since that is the order of its reads and writes."""
    sorter, position = TopologicalSorter(sources), {name: at for at, name in enumerate(sources)}
    try:
        sorter.prepare()
    except CycleError as error:
        raise ValueError(f"the graph has a cycle through '{error.args[1][0]}'") from None
    ready: list[tuple[int, str]] = []
    while sorter.is_active():
        for name in sorter.get_ready():
            heapq.heappush(ready, (position[name], name))
        _, name = heapq.heappop(ready)
        yield name
        sorter.done(name)
