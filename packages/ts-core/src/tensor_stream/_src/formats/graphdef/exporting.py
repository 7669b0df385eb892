"""A graph as a GraphDef that TensorFlow can read."""

from collections.abc import Callable, Container, Sequence
from itertools import islice
from typing import Any

from ...graph import dtypes
from ...graph.graph import Graph
from ...graph.operation import Operation
from ...graph.tensor import Tensor
from ...ir.file_form import Unshared
from ...ir.op_def import DEFINITIONS
from ...ops.array.ranges import RANGE
from ...ops.basic.casts import cast
from ...ops.basic.sources import PLACEHOLDER
from ...ops.basic.stand_ins import IDENTITY_N, UNSUPPORTED
from ...ops.flow.conditionals import IF
from ...ops.flow.loop_bodies import LOOP_VARIABLE, WHILE, WHILE_GRAD
from ...ops.state.variables import VARIABLE
from ..building import as_one_operation
from . import nodes
from .attributes import decode, encode, shape_proto
from .frames import Frame
from .messages import GraphDef, NodeDef
from .signatures import Signature
from .written_forms import FORMS, Form

Conditions = tuple[tuple[Tensor, bool], ...]


def graph_def_of(
    graph: Graph, add_shapes: bool = False, *, stub_callbacks: bool = False, without_values: Container[str] = ()
) -> GraphDef:
    """The operations of a graph, in the order built. `add_shapes` notes their outputs' static shapes.

    A Python callback is a ValueError. With `stub_callbacks` it is written as a node that can be shown but not run.
    The constants named in `without_values` are left for the caller to fill in.
    """
    writer = _Writer(graph, add_shapes, without_values)
    for op in graph.get_operations():
        writer.write(op)
    if writer.callbacks and not stub_callbacks:
        raise ValueError("\n  ".join(["a graph file cannot hold Python code or objects:", *writer.callbacks]))
    return writer.graph_def


class _Writer:
    """An op that takes several nodes is first built from TensorFlow's op types, in a scratch graph."""

    def __init__(self, graph: Graph, add_shapes: bool, without_values: Container[str]) -> None:
        self.graph_def = GraphDef(version=nodes.FORMAT, versions={"producer": nodes.PRODUCER})
        self.callbacks: list[str] = []
        self._add_shapes, self._without_values = add_shapes, without_values
        self._scratch = Graph()
        self._scratch._name_uses = {op.name.lower(): 1 for op in graph.get_operations()}
        self._originals: dict[Tensor, Tensor] = {}  # for the scratch graph's placeholders
        self._pivots: dict[Conditions, str] = {}
        self._written: dict[str, NodeDef] = {}
        # The control inputs and the device of the operation being written, which all its nodes get.
        self._after: list[str] = []
        self._device = ""

    def write(self, op: Operation) -> None:
        conditions = tuple(op._branch.conditions) if op._branch else ()
        self._after, self._device = [], op.device
        self._after = [f"^{other.name}" for other in op.control_inputs] + self._within(conditions)
        self._translate(op, op.name)
        node = self.graph_def.node[-1]
        if _has_a_place(op):
            node.attr[nodes.ORDER].i = op._index
        if self._add_shapes and op.outputs:
            node.attr[nodes.SHAPES].CopyFrom(encode([shape_proto(y._spec.shape) for y in op.outputs]))

    def _translate(self, op: Operation, name: str) -> None:
        if op.type in FORMS and self._expand(op, name, FORMS[op.type]):
            return
        definition, given = DEFINITIONS[op.type], [x.dtype for x in op.inputs]
        accepted = Signature(definition).accepted(given)
        if definition.file_form is Unshared.PLACEHOLDER:
            self._placeholders(op, name)
        elif accepted == given:
            _SPECIAL.get(op.type, _Writer._plain)(self, op, name)
        else:
            build = definition.build_operation
            self._expand(op, name, lambda *inputs, **attrs: build(*map(cast, inputs, accepted), **attrs))

    def _expand(self, op: Operation, name: str, form: Form) -> bool:
        scratch = self._scratch
        with scratch.as_default(), scratch.name_scope(f"{name}/"):
            inputs = list(map(self._stand_in, op.inputs))
            first = len(scratch._operations)
            if (results := form(*inputs, **op._attrs)) is None:
                return False
            last = as_one_operation(results, first)
        for part in list(islice(reversed(scratch._operations.values()), len(scratch._operations) - first))[::-1]:
            self._translate(part, name if part is last else part.name)
        return True

    def _stand_in(self, tensor: Tensor) -> Tensor:
        stand_in = PLACEHOLDER.build(dtype=tensor.dtype, shape=tensor._spec.shape, name="input")
        stand_in._static_value = tensor._static_value
        self._originals[stand_in] = self._originals.get(tensor, tensor)
        return stand_in

    def _reference(self, tensor: Tensor) -> str:
        tensor = self._originals.get(tensor, tensor)
        return nodes.reference(tensor.op.name, tensor.value_index)

    def _node(self, op_type: str, name: str, inputs: Sequence[Tensor | str], /, **attrs: Any) -> NodeDef:
        references = [self._reference(x) if isinstance(x, Tensor) else x for x in inputs]
        node = self.graph_def.node.add(name=name, op=op_type, input=references + self._after, device=self._device)
        self._written[name] = node
        for key, value in attrs.items():
            try:
                node.attr[key].CopyFrom(encode(value))
                if isinstance(value, float) and decode(node.attr[key]) != value:
                    node.attr[nodes.EXACT + key].CopyFrom(encode(str(value)))
            except TypeError as error:
                node.attr[nodes.UNUSABLE].CopyFrom(encode(f"it had {error}, which a file cannot hold"))
                self.callbacks.append(f"{op_type.removeprefix(nodes.EXTENDED)} '{name}' has {error} as its `{key}`")
        return node

    def _helper(self, op_type: str, name: str, inputs: Sequence[Tensor | str], /, **attrs: Any) -> str:
        return str(self._node(op_type, self._scratch._unused(name), inputs, **attrs).name)

    def _plain(self, op: Operation, name: str) -> None:
        definition, attrs = DEFINITIONS[op.type], dict(op._attrs)
        signature, is_namesake = Signature(definition), definition.file_form is Unshared.NAMESAKE
        is_extended = is_namesake or any(attrs[key] != value for key, value in signature.own.items())
        for key in () if is_extended else signature.own:
            del attrs[key]
        if name in self._without_values:
            del attrs["value"]
        if "shape" in signature.defaults:
            attrs["shape"] = shape_proto(attrs["shape"])
        implied = signature.implied([x.dtype for x in op.inputs], [y.dtype for y in op.outputs])
        self._node(nodes.EXTENDED * is_extended + op.type, name, op.inputs, **implied | attrs)

    def _range(self, op: Operation, name: str) -> None:
        self._node(op.type, name, op.inputs, Tidx=op.get_attr("dtype"))

    def _unsupported(self, op: Operation, name: str) -> None:
        original = op.get_attr("node")
        node = self._node(original.op, name, op.inputs)
        for key, value in original.attr.items():
            node.attr[key].CopyFrom(value)
        if reason := op.get_attr("reason"):
            node.attr[nodes.UNUSABLE].CopyFrom(encode(reason))

    def _disguised(
        self, op: Operation, name: str, op_type: str, others: Sequence[NodeDef], *inputs: str, **attrs: Any
    ) -> None:
        """Write what TensorFlow reads for an op that it lacks, with our own node inside."""
        for other in others:
            other.attr[nodes.FOR_TENSORFLOW].b = True
            self.graph_def.node.append(other)
            self._written[other.name] = other
        own = {key: encode(value) for key, value in op._attrs.items()}
        ours = NodeDef(op=nodes.EXTENDED + op.type, input=map(self._reference, op.inputs), attr=own)
        self._node(op_type, name, inputs, **attrs).attr[nodes.OURS].s = ours.SerializeToString(deterministic=True)

    def _loop(self, op: Operation, name: str) -> None:
        frame = Frame(op, self._written, self._after, self._scratch._unused)
        outputs = frame.outputs()
        self._disguised(op, name, IDENTITY_N.type, frame.nodes, *outputs, T=[y.dtype for y in op.outputs])

    def _loop_variable(self, op: Operation, name: str) -> None:
        self._disguised(op, name, "FakeParam", [], dtype=op.get_attr("dtype"), shape=shape_proto(op.get_attr("shape")))

    def _placeholders(self, op: Operation, name: str) -> None:
        """TensorFlow refuses a whole graph for one unknown type. Placeholders let it run all the rest."""
        unfed = [
            NodeDef(
                name=self._scratch._unused(f"{name}/only_in_TensorStream"),
                op="Placeholder",
                attr={"dtype": encode(y.dtype)},
            )
            for y in op.outputs
        ]
        self._disguised(op, name, IDENTITY_N.type, unfed, *(x.name for x in unfed), T=[y.dtype for y in op.outputs])

    # A conditional is written as TensorFlow 1 does. A Switch has a dead output for the side not taken, whatever depends
    # on a dead node is dead too, and a Merge passes on the input that is alive.

    def _within(self, conditions: Conditions) -> list[str]:
        """The control input that keeps a node to a branch."""
        for depth, (predicate, side) in enumerate(conditions):
            if conditions[: depth + 1] not in self._pivots:
                name = f"{predicate.op.name}/is_{str(side).lower()}"
                outer = [f"^{self._pivots[conditions[:depth]]}"] if depth else []
                switch = self._helper("Switch", f"{name}/Switch", [predicate, predicate, *outer], T=dtypes.bool_)
                pivot = self._helper("Identity", name, [nodes.reference(switch, int(side))], T=dtypes.bool_)
                self._pivots[conditions[: depth + 1]] = pivot
        return [f"^{self._pivots[conditions]}"] if conditions else []

    def _conditional(self, op: Operation, name: str) -> None:
        branches, merges = (op.get_attr("then_results"), op.get_attr("else_results")), []
        for pair in zip(*branches):
            dtype = pair[0].dtype
            then, otherwise = (self._helper("Switch", f"{name}/Switch", [y, op.inputs[0]], T=dtype) for y in pair)
            merges.append(self._helper("Merge", f"{name}/Merge", [otherwise, f"{then}:1"], T=dtype, N=2))
        lazy = set(op.inputs) - set(op._needed_inputs)
        notes = {nodes.LAZY: [not lazy.isdisjoint(results) for results in branches]}
        self._node(IDENTITY_N.type, name, merges, T=[y.dtype for y in op.outputs], **notes)


_SPECIAL: dict[str, Callable[[_Writer, Operation, str], None]] = {
    RANGE.type: _Writer._range,
    UNSUPPORTED.type: _Writer._unsupported,
    IF.type: _Writer._conditional,
    WHILE.type: _Writer._loop,
    LOOP_VARIABLE.type: _Writer._loop_variable,
    WHILE_GRAD.type: _Writer._placeholders,
}


def _has_a_place(op: Operation) -> bool:
    """Whether an operation's position in the run matters, beyond the order that its inputs imply."""
    has_effect = not DEFINITIONS[op.type].pure and op.inputs
    return bool(has_effect) or op.type == IF.type or any(x.op.type == VARIABLE.type for x in op.inputs)
