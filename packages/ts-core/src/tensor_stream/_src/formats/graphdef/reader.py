"""Builds an operation for each node of a GraphDef."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext, suppress
from functools import cached_property
from typing import Any

from ...autodiff.custom_gradients import refusing
from ...graph import dtypes, errors
from ...graph.dtypes import DType
from ...graph.graph import Graph
from ...graph.operation import Operation
from ...graph.shapes import Dims
from ...graph.tensor import Spec, Tensor
from ...ir.op_def import GradientRule
from ...namespaces import upper_layer
from ...ops.basic.control import IDENTITY
from ...ops.basic.stand_ins import IDENTITY_N, UNSUPPORTED
from ..building import as_one_operation, rename_newest
from ..introspection import written_by
from . import nodes
from .attributes import decode, dtype_of
from .cycles import fold_loops
from .functions import CALLERS, as_graph_def, functions_with_gradients, has_unnamed_outputs, with_effects
from .limits import MAX_COUNT, Budget
from .messages import DataType, GraphDef, NodeDef
from .nodes import Source, source_of
from .ordering import by_name, in_building_order, is_ordered
from .signatures import Signature, fixed_dtype
from .switches import SWITCHES, Sides, Switches, conditional, is_pivot
from .tensor_arrays import with_arrays_described
from .translation import definition_of, translate

# Up to this `versions.producer`, a placeholder's empty shape means an unknown one.
_LAST_WITHOUT_SCALAR_PLACEHOLDERS = 21
_READS_INPUT = re.compile("Queue|Reader|Dataset|Iterator")


class Reader:
    """`replacements` stand in for outputs, or for whole nodes as control inputs."""

    def __init__(self, graph: Graph, graph_def: GraphDef, prefix: str, caller: "Reader | None" = None) -> None:
        self.nodes, self._loops = fold_loops(with_arrays_described(by_name(nodes.our_nodes(graph_def.node))))
        self.operations: dict[str, Operation] = {}
        self.replacements: dict[Source, Tensor] = {}
        self.graph, self._prefix, self._producer = graph, prefix, graph_def.versions.producer
        self._order, self._is_ours = in_building_order(self.nodes), is_ordered(self.nodes)
        self._switches = Switches(graph, self.nodes, by_pivots=self._is_ours)
        # Nodes that become no operation: the tensors that they pass on, and the operations that those must wait for.
        self._passed: dict[str, tuple[Sequence[Tensor], list[Operation]]] = {}
        # We write a conditional as a Merge for each result, and one node that gathers them.
        self._gathered = {name for node in self.nodes.values() if nodes.LAZY in node.attr for name in node.input}
        self._choices: dict[str, Sides] = {}
        self._last_writes: dict[Tensor, Operation] = {}
        self._library: dict[str, Any] = (
            caller._library if caller else {x.signature.name: x for x in graph_def.library.function}
        )
        self._have_gradients: set[str] = (
            caller._have_gradients if caller else set(functions_with_gradients(graph_def.library))
        )
        self._depth: int = caller._depth + 1 if caller else 0
        self._budget: Budget = caller._budget if caller else Budget()
        self._budget.declare(self.nodes.values())

    def read(self) -> None:
        for name in self.nodes:  # so that no part of one node takes the name of another
            self.graph._scope_for(f"{name}/")  # which refuses a name that is not valid
            self.graph._name_uses.setdefault((self._prefix + name).lower(), 1)
        for name in self._order:
            if name not in self._passed:
                self._read(self.nodes[name])

    def tensor(self, name: str, index: int) -> Tensor:
        if (name, index) in self.replacements:
            return self.replacements[name, index]
        outputs = self._passed[name][0] if name in self._passed else self.operations[name].outputs
        if index >= len(outputs):
            raise ValueError(f"there is no tensor '{name}:{index}': the node has {len(outputs)} outputs")
        return outputs[index]

    def _find(self, reference: str) -> Tensor:
        name, index = source_of(reference)
        return self.tensor(name, index or 0)

    def _read(self, node: NodeDef) -> None:
        # The input that closes a loop is not there yet.
        sources = [x for x in map(source_of, node.input) if x[0] in self.operations or x[0] in self._passed]
        inputs = [self.tensor(name, index) for name, index in sources if index is not None]
        after = [op for source in sources for op in self._awaited(*source)]
        choice = self._switches.choice(node)
        with self._switches.inside(node, choice and choice.predicate):
            if node.op in SWITCHES and len(inputs) == 2 and self.nodes[source_of(node.input[1])[0]].op != "LoopCond":
                self._switches.add_switch(node, inputs[1])
                self._passed[node.name] = [inputs[0]] * 2, after
            elif choice and node.name in self._gathered:
                self._choices[node.name], self._passed[node.name] = choice, (inputs, [])
            elif node.op == "RefIdentity" or (node.op == "Identity" and _takes(node, "DT_RESOURCE")):
                self._passed[node.name] = inputs, after
            else:
                self._build(node, inputs, after, choice)

    def _awaited(self, name: str, index: int | None) -> list[Operation]:
        if (name, index) in self.replacements:
            return [self.replacements[name, None].op] if index is None else []
        if name in self._passed:
            return self._passed[name][1]
        return [self.operations[name]] if index is None and not (self._is_ours and is_pivot(name, self.nodes)) else []

    def _build(self, node: NodeDef, inputs: list[Tensor], after: list[Operation], choice: Sides | None) -> None:
        graph, name = self.graph, self._prefix + node.name
        name = graph._unused(name) if name in graph._operations else name
        placed = graph.device(node.device) if node.device else nullcontext()
        with graph.name_scope(f"{name}/"), graph.control_dependencies(after), placed:
            inputs, first = list(map(self._current, inputs)), len(graph._operations)
            try:
                op = as_one_operation(self._results(node, inputs, choice), first)
                for output, shape in zip(op.outputs, self._noted_shapes(node)):
                    with suppress(ValueError):  # some reserve outputs differ
                        output.set_shape(shape)
            except (TypeError, ValueError, LookupError, AttributeError, NotImplementedError) as error:
                is_mapped = not self._depth and any(source_of(x) in self.replacements for x in node.input)
                if is_mapped and isinstance(error, ValueError):
                    raise ValueError(f"the node '{node.name}' cannot take what input_map gives it: {error}") from None
                op = self._stand_in(node, inputs, reason=str(error).partition("\n")[0])
            except MemoryError:
                raise errors.ResourceExhaustedError(None, None, f"out of memory for the node '{node.name}'") from None
        rename_newest(op, name)
        op._own_gradient = op._own_gradient or self._gradient_of(node, op, inputs)
        self.operations[node.name] = op
        if node.name in self._loops and op.type == IDENTITY_N.type:  # which would make each result need all the others
            self._passed[node.name] = op.inputs, []
        self._last_writes |= dict.fromkeys(written_by(op), op)

    def _gradient_of(self, node: NodeDef, op: Operation, inputs: Sequence[Tensor]) -> GradientRule | str | None:
        """The name of the gradient that a node has in place of its type's, or a rule that refuses to guess it."""
        name = str(decode(node.attr[nodes.GRADIENT])) if nodes.GRADIENT in node.attr else ""
        called = {decode(attr) for attr in node.attr.values() if attr.HasField("func")} if node.op in CALLERS else set()
        if name.startswith("CustomGradient") or called & self._have_gradients:
            return refusing("it had a custom gradient, which its graph file does not hold")
        if not name or name.startswith("PartitionedCall"):  # TensorFlow's own, which differentiates the function
            return None
        if op.inputs == tuple(inputs) and node.op not in CALLERS:
            return name
        return refusing(f"its graph file gives it the gradient '{name}', which cannot apply to the ops that it became")

    def _noted_shapes(self, node: NodeDef) -> Sequence[Dims | None]:
        """They may not hold for the inputs of `input_map`. Those of handles are not those of the values behind them."""
        is_opaque = node.op in ("VarHandleOp", *CALLERS) or node.op.startswith("Optional") or _takes(node, "DT_VARIANT")
        is_noted = nodes.SHAPES in node.attr and not (self.replacements or is_opaque)
        return decode(node.attr[nodes.SHAPES]) or () if is_noted else ()

    def _results(self, node: NodeDef, inputs: list[Tensor], choice: Sides | None) -> Any:
        if choice:
            sides = [[inputs[at], at] for at in (choice.if_true, choice.if_false)]
            return conditional(choice.predicate, sides, (False, False))
        if nodes.LAZY in node.attr:
            merges = [(name, self._choices[name]) for name in node.input if not name.startswith("^")]
            pairs = [(self.tensor(name, x.if_true), self.tensor(name, x.if_false)) for name, x in merges]
            return conditional(merges[0][1].predicate, list(zip(*pairs)), decode(node.attr[nodes.LAZY]))
        if node.name in self._loops:
            return self._loops[node.name].build(self._loop_part, inputs)
        if node.op in CALLERS:
            return CALLERS[node.op](self._call, node, inputs)
        if nodes.UNUSABLE in node.attr:
            raise TypeError(decode(node.attr[nodes.UNUSABLE]))
        if _READS_INPUT.search(node.op) and (form := upper_layer("_src.tf1.imported_inputs:FORMS").get(node.op)):
            return self._input_op(form, node, inputs)
        if node.op == "Placeholder" and self._producer <= _LAST_WITHOUT_SCALAR_PLACEHOLDERS:
            shape = decode(node.attr["shape"]) if "shape" in node.attr else None
            return translate(node, inputs, self._find, shape=shape or None)
        return translate(node, inputs, self._find)

    def _input_op(self, form: Callable[..., Any], node: NodeDef, inputs: list[Tensor]) -> Operation:
        """TensorFlow could not load our own queue or dataset, so the operation keeps the node that it came from."""
        attrs = {key: decode(node.attr[key]) for key in node.attr if key[0] not in "T_" and key != "metadata"}
        op: Operation = getattr(built := form(self._call, *inputs, **attrs), "op", built)
        op._read_from = _bare(node), inputs
        return op

    def _call(self, name: str, arguments: Sequence[Tensor]) -> list[Any]:
        self._budget.call(self._depth)
        if name not in self._library:
            raise ValueError(f"the graph's library lacks its function {name}")
        graph_def, names, results = as_graph_def(self._library[name])
        with self.graph.name_scope("call") as prefix:
            reader = Reader(self.graph, graph_def, prefix, self)
            reader.replacements = {(argument, 0): tensor for argument, tensor in zip(names, arguments, strict=True)}
            reader.read()
        for node, op in reader.operations.items():
            if len(op.outputs) > 1 and op.type != UNSUPPORTED.type and has_unnamed_outputs(reader.nodes[node].op):
                raise ValueError(f"its function has a {op.type}, which is only supported outside functions")
        effects = [op for node in self._library[name].control_ret.values() for op in reader._awaited(node, None)]
        return with_effects([None if result is None else reader._find(result) for result in results], effects)

    def _loop_part(self, part: Sequence[NodeDef], given: Mapping[str, Tensor], results: Sequence[str]) -> list[Tensor]:
        self._budget.call(self._depth)
        reader = Reader(self.graph, GraphDef(node=part, versions={"producer": self._producer}), self._prefix, self)
        reader.replacements = {(name, index): tensor for name, tensor in given.items() for index in (0, 1)}
        reader._passed = dict.fromkeys(given, ((), []))
        reader.read()
        return list(map(reader._find, results))

    def _current(self, tensor: Tensor) -> Tensor:
        """All the users of a variable of TensorFlow's share one `read`. After a write, a user needs its own."""
        op = tensor.op
        if self._is_ours or op.type != IDENTITY.type or op.name != f"{op.inputs[0].op.name}/read":
            return tensor
        is_stale = self._last_writes.get(op.inputs[0], op)._index > op._index
        if not is_stale:
            return tensor
        read = IDENTITY.build(op.inputs[0], name="read")
        read.op._own_gradient = op._own_gradient
        return read

    def _stand_in(self, node: NodeDef, inputs: list[Tensor], reason: str) -> Operation:
        uses = self._uses.get(node.name, {})
        shapes = self._noted_shapes(node)
        count = min(max(len(shapes), max(uses, default=0) + 1), MAX_COUNT)
        results = [
            Spec(_dtype_at(node, at, uses.get(at)), shapes[at] if at < len(shapes) else None) for at in range(count)
        ]
        return UNSUPPORTED.build_operation(*inputs, node=_bare(node), reason=reason, results=results)

    @cached_property
    def _uses(self) -> Mapping[str, dict[int, DType | None]]:
        """The outputs of each node that others take, with the dtype that they expect, if they say."""
        uses: dict[str, dict[int, DType | None]] = {}
        for node in self.nodes.values():
            data = [(name, index) for name, index in map(source_of, node.input) if index is not None]
            definition = definition_of(node.op)
            words = Signature(definition).words(len(data)) if definition else {0: "T"}
            for at, (name, index) in enumerate(data):
                known, word = uses.setdefault(name, {}), words.get(at, "")
                known[index] = known.get(index) or fixed_dtype(word) or _dtype_in(node, word, None)
        return uses


def _bare(node: NodeDef) -> NodeDef:
    return NodeDef(op=node.op, attr={key: node.attr[key] for key in node.attr if key != nodes.ORDER})


def _takes(node: NodeDef, kind: str) -> bool:
    return "T" in node.attr and DataType.Value(kind) in (node.attr["T"].type, *node.attr["T"].list.type)


def _dtype_at(node: NodeDef, index: int, expected: DType | None) -> DType:
    """The best guess at the dtype of an output of a node whose type is not known."""
    listed = (_dtype_in(node, key, index) for key in ("output_types", "component_types", "Tout", "dtypes"))
    single = (_dtype_in(node, key, None) for key in ("dtype", "out_type", "T"))
    return next(filter(None, (*listed, expected, *single)), dtypes.float32)


def _dtype_in(node: NodeDef, key: str, index: int | None) -> DType | None:
    with suppress(TypeError, IndexError):
        if key in node.attr:
            return dtype_of(node.attr[key].type if index is None else node.attr[key].list.type[index])
    return None
