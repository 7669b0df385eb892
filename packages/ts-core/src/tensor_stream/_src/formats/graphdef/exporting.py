"""A graph as a GraphDef that TensorFlow can read."""

from collections.abc import Callable, Container, Iterable, Sequence
from itertools import islice
from typing import Any

import numpy as np

from ...autodiff.decompositions import decomposed
from ...graph import dtypes
from ...graph.arrays import as_strings
from ...graph.dtypes import string
from ...graph.graph import Graph, GraphKeys
from ...graph.operation import Operation
from ...graph.tensor import Tensor
from ...ir.file_form import Unshared
from ...ir.op_def import DEFINITIONS
from ...ops.array.concatenation import CONCAT
from ...ops.array.ranges import RANGE
from ...ops.basic.casts import cast
from ...ops.basic.control import IDENTITY, STOP_GRADIENT
from ...ops.basic.sources import PLACEHOLDER
from ...ops.basic.stand_ins import IDENTITY_N, UNSUPPORTED
from ...ops.flow.conditionals import IF
from ...ops.flow.loop_bodies import LOOP_VARIABLE, LOOPS, WHILE, WHILE_GRAD, body_of, forward_loop, used_by
from ...ops.state.variables import IS_INITIALIZED, VARIABLE
from ..building import as_one_operation
from ..introspection import written_by
from . import nodes
from .attributes import decode, encode, shape_proto
from .branches import Branches, conditions_of, loop_of
from .frames import LoopFrame, Tape, TapeColumn, taped_tensors
from .input_forms import parser_node
from .messages import GraphDef, NodeDef
from .sequencing import VariableNode, sequence
from .signatures import Signature
from .steps import Additions, Steps
from .written_forms import DECOMPOSED, FORMS, Form

# The gradient named in place of one that a file cannot hold. Differentiating fails, here and in TensorFlow.
_UNWRITABLE_GRADIENT = "CustomGradient"


def graph_def_of(
    graph: Graph, add_shapes: bool = False, *, stub_callbacks: bool = False, without_values: Container[str] = ()
) -> GraphDef:
    """The operations of a graph, in the order built. `add_shapes` notes their outputs' static shapes.

    A Python callback is a ValueError. With `stub_callbacks` it is written as a node that can be shown but not run.
    The constants named in `without_values` are left for the caller to fill in.
    """
    operations = graph.get_operations()
    writer = _Writer(operations, add_shapes, without_values)
    for op in operations:
        writer.write(op)
    if writer.callbacks and not stub_callbacks:
        raise ValueError("\n  ".join(["a graph file cannot hold Python code or objects:", *writer.callbacks]))
    graph_def = writer.finish()
    _note_constraints(graph, graph_def)
    return graph_def


def _note_constraints(graph: Graph, graph_def: GraphDef) -> None:
    variables = graph.get_collection(GraphKeys.GLOBAL_VARIABLES) + graph.get_collection(GraphKeys.TRAINABLE_VARIABLES)
    names = {variable.op.name for variable in variables if getattr(variable, "constraint", None)}
    for node in graph_def.node if names else ():
        if node.name in names:
            node.attr[nodes.CONSTRAINED].b = True


class _Writer:
    """An op that takes several nodes is first built from TensorFlow's op types, in a scratch graph."""

    def __init__(self, operations: Sequence[Operation], add_shapes: bool, without_values: Container[str]) -> None:
        self.callbacks: list[str] = []
        self._steps = Steps()
        self._graph_def = self._steps.graph_def
        self._add_shapes, self._without_values = add_shapes, without_values
        self._scratch = Graph()
        self._scratch._name_uses = {op.name.lower(): 1 for op in operations}
        self._originals: dict[Tensor, Tensor] = {}  # for the scratch graph's placeholders
        self._branches = Branches(self._steps, self._scratch._unused)
        self._variables = {x.name: VariableNode(x.outputs[0].dtype, x.device) for x in operations if _is_variable(x)}
        self._taped = taped_tensors(operations)
        self._tapes: dict[Operation, Tape] = {}
        self._exits: dict[Tensor, str] = {}  # for the results of loops that write variables
        # The control inputs and the device of the operation being written, which all its nodes get.
        self._after: list[str] = []
        self._device = ""

    def write(self, op: Operation) -> None:
        self._after, self._device = self._branches.control_inputs(op), op.device
        first = len(self._graph_def.node)
        is_whole = self._translate(op, op.name)
        node = self._graph_def.node[-1]
        if _has_a_place(op):
            node.attr[nodes.ORDER].i = op._index
        if self._add_shapes and op.outputs:
            node.attr[nodes.SHAPES].CopyFrom(encode([shape_proto(y._spec.shape) for y in op.outputs]))
        if (gradient := op._own_gradient) is not None:
            # A named rule expects the op's own inputs, which the last of several nodes lacks.
            is_kept = is_whole and isinstance(gradient, str)
            node.attr[nodes.GRADIENT].CopyFrom(encode(gradient if is_kept else _UNWRITABLE_GRADIENT))
            self._graph_def.version = nodes.FORMAT
        step = self._steps.add(first, conditions_of(op), is_in_loop=loop_of(op) is not None)
        step.in_place, step.writes = _used_in_place(op)
        if step.in_place and step.conditions:
            self._branches.finished(step)

    def finish(self) -> GraphDef:
        additions = self._additions()
        sequence(self._steps.outside_loops, self._variables, additions)
        self._steps.extend(None, additions)
        return self._graph_def

    def _translate(self, op: Operation, name: str) -> bool:
        """The result is whether the op was written as itself, and not as other ops."""
        if op.type in FORMS and self._expand(op, name, FORMS[op.type]):
            return False
        if op._read_from:
            self._copy(name, *op._read_from)
            return False
        if op.type in DECOMPOSED and self._expand(op, name, lambda *inputs, **_: decomposed(op, inputs)):
            return False
        definition, given = DEFINITIONS[op.type], [x.dtype for x in op.inputs]
        if op.type.startswith("SparseApply") or (op.type.startswith("Apply") and len(set(given)) > 1):
            self._update(op, name)
            return True
        accepted = Signature(definition).accepted(given)
        if accepted != given:
            build = definition.build_operation
            self._expand(op, name, lambda *inputs, **attrs: build(*map(cast, inputs, accepted), **attrs))
        elif definition.file_form is Unshared.PLACEHOLDER:
            self._placeholders(op, name)
        else:
            _SPECIAL.get(op.type, _Writer._plain)(self, op, name)
        return accepted == given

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
        stand_in._known_value = tensor._known_value
        self._originals[stand_in] = self._originals.get(tensor, tensor)
        return stand_in

    def _reference(self, tensor: Tensor) -> str:
        tensor = self._originals.get(tensor, tensor)
        return nodes.reference(tensor.op.name, tensor.value_index)

    def _node(self, op_type: str, name: str, inputs: Sequence[Tensor | str], /, **attrs: Any) -> NodeDef:
        references = [self._reference(x) if isinstance(x, Tensor) else x for x in inputs]
        node = self._graph_def.node.add(name=name, op=op_type, input=references + self._after, device=self._device)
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

    def _additions(self) -> Additions:
        return Additions(self._scratch._unused)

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

    def _parser(self, op: Operation, name: str) -> None:
        node = parser_node(op)
        keys = [self._helper("Const", f"{name}/key", [], dtype=string, value=as_strings(x)) for x in node.constants]
        self._node(node.type, name, [op.inputs[0], *keys, *node.defaults], **node.attrs)

    def _concat(self, op: Operation, name: str) -> None:
        """TensorFlow's optimizer breaks a ConcatV2 of three or more parts that has control inputs."""
        if not self._after or len(op.inputs) < 4:
            self._plain(op, name)
            return
        others, dtype = self._additions(), op.outputs[0].dtype
        attrs = Signature(CONCAT).implied([x.dtype for x in op.inputs], [])
        joined = others.add(op.type, f"{name}/{op.type}", list(map(self._reference, op.inputs)), self._device, **attrs)
        self._disguised(op, name, IDENTITY.type, others, joined.name, T=dtype)

    def _copy(self, name: str, original: NodeDef, inputs: Sequence[Tensor]) -> NodeDef:
        node = self._node(original.op, name, inputs)
        for key, value in original.attr.items():
            node.attr[key].CopyFrom(value)
        return node

    def _unsupported(self, op: Operation, name: str) -> None:
        node = self._copy(name, op.get_attr("node"), op.inputs)
        if reason := op.get_attr("reason"):
            node.attr[nodes.UNUSABLE].CopyFrom(encode(reason))

    def _disguised(
        self, op: Operation, name: str, op_type: str, others: Additions, *inputs: Tensor | str, **attrs: Any
    ) -> None:
        """Write what TensorFlow reads for an op that it lacks, with our own node inside."""
        self._graph_def.node.extend(others.nodes)
        own = {key: encode(value) for key, value in op._attrs.items()}
        ours = NodeDef(op=nodes.EXTENDED + op.type, input=map(self._reference, op.inputs), attr=own)
        self._node(op_type, name, inputs, **attrs).attr[nodes.OURS].s = ours.SerializeToString(deterministic=True)

    def _loop(self, op: Operation, name: str) -> None:
        others = self._additions()
        frame = LoopFrame(op, self._steps.by_node, self._after, others)
        outputs = frame.forward(self._columns(self._taped[op]) if op in self._taped else None)
        if frame.tape:
            self._tapes[op] = frame.tape
        if body_of(op).written and loop_of(op) is None:
            self._exits |= dict(zip(op.outputs, outputs))
        self._disguised(op, name, IDENTITY_N.type, others, *outputs, T=[y.dtype for y in op.outputs])

    def _identity(self, op: Operation, name: str) -> None:
        """A loop's node gathers all its results, so it would run the writes that this result does not need."""
        if loop_of(op) is None and (exit := self._exits.get(op.inputs[0])):
            self._disguised(op, name, op.type, self._additions(), exit, T=op.outputs[0].dtype)
        else:
            self._plain(op, name)

    def _columns(self, tensors: Iterable[Tensor]) -> dict[nodes.Source, TapeColumn]:
        """What a loop tapes for these tensors of its body. The tape of an inner loop has several parts."""
        columns: dict[nodes.Source, TapeColumn] = {}
        for x in tensors:
            is_tape = x.op in self._tapes and x is x.op.outputs[-1]
            parts = self._tapes[x.op].parts() if is_tape else {(x.op.name, x.value_index): x.dtype}
            columns |= {
                source: TapeColumn(kind, self._branches.skipped(conditions_of(x.op))) for source, kind in parts.items()
            }
        return columns

    def _loop_gradient(self, op: Operation, name: str) -> None:
        others = self._additions()
        outputs = LoopFrame(op, self._steps.by_node, self._after, others).backward(self._tapes[forward_loop(op)])
        self._disguised(op, name, IDENTITY_N.type, others, *outputs, T=[y.dtype for y in op.outputs])

    def _update(self, op: Operation, name: str) -> None:
        """An optimizer's op. TensorFlow's has its settings in the variable's dtype, where ours may have float32."""
        signature, others, dtype = Signature(DEFINITIONS[op.type]), self._additions(), op.inputs[0].dtype
        inputs, given = list[Tensor | str](op.inputs), [dtype if x.dtype.is_floating else x.dtype for x in op.inputs]
        for at, x in enumerate(op.inputs):
            if x.dtype is not given[at]:
                types = {"SrcT": x.dtype, "DstT": dtype}
                inputs[at] = others.add("Cast", f"{name}/Cast", [self._reference(x)], self._device, **types).name
        if op.type.startswith("Sparse"):
            at = list(signature.words(len(inputs)).values()).index("Tindices")
            inputs[at - 1 : at + 1] = self._without_repeats(op.inputs[at - 1], op.inputs[at], name, others)
        self._disguised(op, name, op.type, others, *inputs, **signature.implied(given, []) | dict(op._attrs))

    def _without_repeats(self, rows: Tensor, indices: Tensor, name: str, others: Additions) -> tuple[str, str]:
        """TensorFlow would take a step for each repeat of an index, where we take one with the sum of the rows."""
        references, device = [self._reference(indices), *self._after], self._device
        unique = others.add("Unique", f"{name}/Unique", references, device, T=indices.dtype).name
        count = others.add("Size", f"{name}/Size", [unique], device, T=indices.dtype).name
        operands, types = [self._reference(rows), f"{unique}:1", count], {"T": rows.dtype, "Tindices": dtypes.int32}
        return others.add("UnsortedSegmentSum", f"{name}/sums", operands, device, **types).name, unique

    def _loop_variable(self, op: Operation, name: str) -> None:
        attrs = {"dtype": op.get_attr("dtype"), "shape": shape_proto(op.get_attr("shape"))}
        self._disguised(op, name, "FakeParam", self._additions(), **attrs)

    def _placeholders(self, op: Operation, name: str) -> None:
        """TensorFlow refuses a whole graph for one unknown type. Placeholders let it run all the rest."""
        others = self._additions()
        unfed = [others.add("Placeholder", f"{name}/only_in_TensorStream", [], dtype=y.dtype).name for y in op.outputs]
        self._disguised(op, name, IDENTITY_N.type, others, *unfed, T=[y.dtype for y in op.outputs])

    def _conditional(self, op: Operation, name: str) -> None:
        branches, merges = (op.get_attr("then_results"), op.get_attr("else_results")), []
        for pair in zip(*branches):
            dtype = pair[0].dtype
            then, otherwise = (self._helper("Switch", f"{name}/Switch", [y, op.inputs[0]], T=dtype) for y in pair)
            merges.append(self._helper("Merge", f"{name}/Merge", [otherwise, f"{then}:1"], T=dtype, N=2))
        lazy = set(op.inputs) - set(op._needed_inputs)
        notes = {nodes.LAZY: [not lazy.isdisjoint(results) for results in branches]}
        if lazy and (writes := _writes_for(op.inputs) - _writes_for([*op._needed_inputs, *op.control_inputs])):
            merges.append(f"^{self._refusal(name, f'TensorFlow would run {min(writes)} for either branch of {name}')}")
        self._node(IDENTITY_N.type, name, merges, T=[y.dtype for y in op.outputs], **notes)

    def _refusal(self, name: str, problem: str) -> str:
        """A node that fails in TensorFlow."""
        others, name = self._additions(), f"{name}/only_in_TensorStream"
        values = [(np.array(False), dtypes.bool_), (np.array(problem.encode(), object), dtypes.string)]
        inputs = [others.add("Const", name, [], value=value, dtype=dtype).name for value, dtype in values]
        refusal = others.add("Assert", name, [*inputs, *self._after], T=[dtypes.string])
        self._steps.extend(None, others)
        return str(refusal.name)


_SPECIAL: dict[str, Callable[[_Writer, Operation, str], None]] = {
    **dict.fromkeys((IDENTITY.type, STOP_GRADIENT.type), _Writer._identity),
    CONCAT.type: _Writer._concat,
    RANGE.type: _Writer._range,
    "ParseFeatures": _Writer._parser,
    UNSUPPORTED.type: _Writer._unsupported,
    IF.type: _Writer._conditional,
    WHILE.type: _Writer._loop,
    LOOP_VARIABLE.type: _Writer._loop_variable,
    WHILE_GRAD.type: _Writer._loop_gradient,
}


def _is_variable(op: Operation) -> bool:
    return op.type == VARIABLE.type


def _used_in_place(op: Operation) -> tuple[tuple[str, ...], bool]:
    """The variables for which a snapshot cannot serve an operation, and whether it writes them."""
    if op.type in LOOPS:
        return tuple(x.op.name for x in body_of(op).written), bool(body_of(op).written)
    # `initialized_value` reads a variable only if it has a value, and a snapshot would read it regardless.
    tested = {x for test, _ in conditions_of(op) if test.op.type == IS_INITIALIZED.type for x in test.op.inputs}
    is_guarded_read = op.type == IDENTITY.type and op.inputs[0] in tested
    variables = op.inputs if is_guarded_read else op.inputs[: DEFINITIONS[op.type].variables]
    return tuple(x.op.name for x in variables), bool(written_by(op))


def _writes_for(needed: Iterable[Tensor | Operation]) -> set[str]:
    return {item.name for item in used_by(needed) if isinstance(item, Operation) and written_by(item)}


def _has_a_place(op: Operation) -> bool:
    """Whether an operation's position in the run matters, beyond the order that its inputs imply."""
    has_effect = not DEFINITIONS[op.type].pure and op.inputs
    return bool(has_effect) or op.type == IF.type or any(_is_variable(x.op) for x in op.inputs)
