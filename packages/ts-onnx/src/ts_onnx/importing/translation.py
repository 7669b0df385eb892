"""The walk over a model's nodes, which builds each with its converter or from its function's body."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import onnx
from onnx import helper

import tensor_stream as tf
from tensor_stream import extend

from ..graphs import all_nodes
from . import ops, protos  # noqa: F401 (importing `ops` fills the table of converters)
from .converters import Converter, Node, converter_for
from .folding import folded, settled
from .fusions import fused, with_projections_merged
from .packing import Operand, OperandSpec, Packed, SequenceSpec, from_tensors, spec_of, tensor_specs
from .values import Origin, Value


class Unavailable(Exception):
    """A value that was not built, for a reason that has been recorded."""


@dataclass
class Scope:
    """What the nodes of a graph or of a function's body can refer to. A value is None if its node was refused."""

    opsets: Mapping[str, int]
    values: dict[str, Operand | None] = field(default_factory=dict)
    arguments: Mapping[str, onnx.AttributeProto] = field(default_factory=dict)  # the attributes of the call
    declared: Mapping[str, onnx.TypeProto] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Operand:
        if name not in self.values:
            raise ValueError(f"no node gives the value '{name}'")
        if (value := self.values[name]) is None:
            raise Unavailable
        return value


class Translator:
    """It goes on past what cannot run, so that `refusals` names all of it: for each reason, the places."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self._functions = protos.functions_of(model)
        self.refusals: dict[str, dict[str, None]] = defaultdict(dict)

    @contextmanager
    def noting_refusals(self, kind: str, name: str) -> Iterator[None]:
        try:
            yield
        except NotImplementedError as reason:
            self.refusals[f"{kind}: {reason}"][name] = None
        except Unavailable:
            pass
        except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, tf.errors.OpError) as error:
            raise ValueError(f"{kind} '{name}': {error}") from error

    def graph(self, graph: onnx.GraphProto, scope: Scope) -> None:
        """Build the nodes, and the initializers that the scope has no value for."""
        scope.declared = {each.name: each.type for each in (*graph.value_info, *graph.output)}
        for name, tensor in protos.initializers_of(graph).items():
            if name not in scope.values:
                scope.values[name] = None
                with self.noting_refusals("initializer", name):
                    scope.values[name] = Value(protos.array_of(tensor))
        self._nodes(with_projections_merged(graph.node, scope.values), scope)

    def _nodes(self, nodes: Sequence[onnx.NodeProto], scope: Scope) -> None:
        for node in protos.in_order(nodes):
            results: Sequence[Operand | None] = [None] * len(node.output)
            with self._noting(node), tf.name_scope(extend.as_op_name(node.name or node.op_type)):
                try:
                    results = self._node(node, scope)
                except Unavailable:
                    self._check_insides(node, scope.opsets)
                if any(node.output[len(results) :]):
                    raise ValueError(f"it has {len(node.output)} outputs, and the op gives {len(results)}")
            for name, value in zip(node.output, results):
                scope.values[name] = settled(value, scope.declared.get(name)) if isinstance(value, Value) else value

    def _noting(self, node: onnx.NodeProto) -> Any:
        return self.noting_refusals(protos.full_type_of(node), node.name or next(iter(node.output), ""))

    def _node(self, node: onnx.NodeProto, scope: Scope) -> Sequence[Operand | None]:
        how, schema = self._definition(node, scope.opsets)
        inputs = [scope[name] if name else None for name in node.input]
        attributes = _attributes(node, scope, schema)
        if isinstance(how, Converter):
            about = Node(schema.since_version if schema else 1, node.output, functools.partial(_Subgraph, self, scope))
            keywords = {name: _attribute_value(each) for name, each in attributes.items()}
            return _converted(how, about, Origin(protos.full_type_of(node), inputs, keywords))
        body = how if isinstance(how, onnx.FunctionProto) else _body_of(schema, scope.opsets, node, attributes, inputs)
        return self._call(body, inputs, attributes, scope.opsets)

    def _definition(
        self, node: onnx.NodeProto, opsets: Mapping[str, int]
    ) -> tuple[Converter | onnx.FunctionProto | None, onnx.defs.OpSchema | None]:
        """How to build a node: with a converter, one of the model's functions, or else the body in its schema."""
        if function := self._functions.get(protos.key_of(node)):
            return function, None
        domain = protos.domain_of(node.domain)
        schema = _schema(node.op_type, opsets.get(domain, 0), domain)
        if (schema or domain) and (converter := converter_for(protos.full_type_of(node), opsets.get(domain, 1))):
            converter.check([each.name for each in node.attribute])
            return converter, schema
        if schema and has_body(schema):
            return None, schema
        raise NotImplementedError("the op is not supported")

    def _check_insides(self, node: onnx.NodeProto, opsets: Mapping[str, int]) -> None:
        """Without its inputs a node cannot be built, but what it holds or calls can still be looked up."""
        insides = list(all_nodes([node]))[1:]
        if function := self._functions.get(protos.key_of(node)):
            insides, opsets = list(all_nodes(function.node)), {**opsets, **protos.opsets_of(function)}
        for inner in insides:
            with self._noting(inner):
                if isinstance(self._definition(inner, opsets)[0], onnx.FunctionProto):
                    self._check_insides(inner, opsets)

    def _call(
        self,
        function: onnx.FunctionProto,
        inputs: Sequence[Operand | None],
        attributes: Mapping[str, onnx.AttributeProto],
        opsets: Mapping[str, int],
    ) -> list[Operand | None]:
        given = {name: value for name, value in zip(function.input, inputs) if value is not None}
        arguments = {each.name: each for each in function.attribute_proto} | dict(attributes)
        scope = Scope({**opsets, **protos.opsets_of(function)}, dict(given), arguments)
        self._nodes(_without_inputs(function, set(function.input) - set(given)), scope)
        return [scope.values.get(name) for name in function.output]


def _converted(converter: Converter, node: Node, call: Origin) -> list[Operand]:
    if whole := fused(call):
        return [whole]
    results = folded(lambda operands: converter(node, operands, call.attributes), call.inputs, converter.is_pure)
    for x in results[:1]:
        if isinstance(x, Value) and x.array is None and x not in call.inputs:
            x.origin = x.origin or call
    return results


class _Subgraph:
    def __init__(self, translator: Translator, outer: Scope, graph: onnx.GraphProto) -> None:
        self._translator, self._outer, self._graph = translator, outer, graph
        self._captured = protos.captured_by(graph).intersection(outer.values)

    def __call__(self, inputs: Sequence[Operand]) -> list[Operand]:
        return self._build(inputs, Value.copy)

    def result_specs(self, inputs: Sequence[OperandSpec]) -> list[OperandSpec]:
        def stand_in(x: Value) -> Value:
            return x.copy() if x.array is not None else Value(tf.placeholder(x.dtype, x.shape))

        with tf.Graph().as_default():
            given = [from_tensors([tf.placeholder(x.dtype, x.shape) for x in tensor_specs(y)], y) for y in inputs]
            return list(map(spec_of, self._build(given, stand_in)))

    def _build(self, inputs: Sequence[Operand], capture: Callable[[Value], Value]) -> list[Operand]:
        if len(inputs) != len(self._graph.input):
            raise ValueError(f"its graph takes {len(self._graph.input)} inputs, and is given {len(inputs)}")
        scope = replace(self._outer, values={})
        for name in sorted(self._captured):
            outer = self._outer.values[name]
            if isinstance(outer, list):
                scope.values[name] = list(map(capture, outer))
            else:
                scope.values[name] = outer.map(capture) if isinstance(outer, Packed) else outer and capture(outer)
        scope.values.update(zip((x.name for x in self._graph.input), inputs))
        self._translator.graph(self._graph, scope)
        return [scope[each.name] for each in self._graph.output]


@functools.cache
def _schema(op_type: str, opset: int, domain: str) -> onnx.defs.OpSchema | None:
    return onnx.defs.get_schema(op_type, opset, domain) if onnx.defs.has(op_type, opset, domain) else None


def has_body(schema: Any) -> bool:
    return bool(schema.has_function or schema.has_context_dependent_function)


def _attributes(node: onnx.NodeProto, scope: Scope, schema: Any) -> dict[str, onnx.AttributeProto]:
    defaults = {name: each.default_value for name, each in (schema.attributes if schema else {}).items()}
    given = {x.name: scope.arguments.get(x.ref_attr_name) if x.ref_attr_name else x for x in node.attribute}
    return {name: x for source in (defaults, given) for name, x in source.items() if x is not None and x.type}


def _attribute_value(attribute: onnx.AttributeProto) -> Any:
    value = helper.get_attribute_value(attribute)
    if attribute.type == attribute.STRINGS:
        return [each.decode() for each in value]
    if isinstance(value, onnx.TensorProto | onnx.SparseTensorProto):
        return protos.array_of(value)
    return value.decode() if isinstance(value, bytes) else value


def _body_of(
    schema: Any,
    opsets: Mapping[str, int],
    node: onnx.NodeProto,
    attributes: Mapping[str, onnx.AttributeProto],
    inputs: Sequence[Operand | None],
) -> onnx.FunctionProto:
    """ONNX's own definition of an op in terms of others, which may depend on its attributes and its inputs' types."""
    versions = schema.context_dependent_function_opset_versions or schema.function_opset_versions
    version = max((each for each in versions if each <= opsets[schema.domain]), default=min(versions))
    if not schema.has_context_dependent_function:
        return onnx.FunctionProto.FromString(schema.get_function_with_opset_version(version))
    call = onnx.NodeProto(op_type=node.op_type, input=node.input, output=node.output, attribute=attributes.values())
    for name, attribute in zip(attributes, call.attribute):
        attribute.name = name
    types = [b"" if x is None else _type_of(spec_of(x)).SerializeToString() for x in inputs]
    body = schema.get_context_dependent_function_with_opset_version(version, call.SerializeToString(), types)
    if not (function := onnx.FunctionProto.FromString(body)).node:
        raise NotImplementedError("ONNX has no definition of it for these attributes and inputs")
    return function


def _type_of(spec: OperandSpec) -> onnx.TypeProto:
    if isinstance(spec, SequenceSpec):
        return helper.make_sequence_type_proto(_type_of(spec.item or extend.Spec(tf.float32, None)))
    return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(spec.dtype.numpy), spec.shape)


def _without_inputs(function: onnx.FunctionProto, absent: set[str]) -> Sequence[onnx.NodeProto]:
    """The body's nodes, leaving out the optional inputs that the call leaves out."""
    if not absent:
        return function.node
    body = onnx.FunctionProto(node=function.node).node
    for node in all_nodes(body):
        node.input[:] = ["" if name in absent else name for name in node.input]
    return body
