"""The walk over a graph's operations, its conditionals and its loops."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import onnx
from onnx import helper

import tensor_stream as tf
from tensor_stream import extend

from . import ops  # noqa: F401 (importing it fills the table of writers)
from .building import REFUSAL, Value, current_builder, node, nodes, number_of, reshape
from .constants import Constants
from .layer_norm import layer_norm
from .patterns import Matcher
from .recurrent import RecurrentNetwork
from .writers import WRITERS


class Translator:
    def __init__(
        self, session: tf.Session, inputs: Mapping[tf.Tensor, Value], fixed: Mapping[tf.Tensor, Value]
    ) -> None:
        self._values, self._constants = dict(inputs), Constants(session, inputs, fixed)
        self._matcher, self._given = Matcher(self._constants, [*inputs, *fixed]), {*inputs, *fixed}
        self.writes: list[tf.Operation] = []  # to variables, which an ONNX model does not have

    def subgraph(self, subgraph: extend.Subgraph, arguments: Iterable[Value] = ()) -> list[Value]:
        self._values.update(zip(subgraph.parameters, arguments))
        self._constants.find(subgraph.operations)
        for op in subgraph.operations:
            if extend.written_by(op):
                self.writes.append(op)
            if any(y not in self._constants for y in op.outputs):
                current_builder().prefix = op.name
                results = zip(op.outputs, self._operation(op))
                self._values.update({y: value for y, value in results if y not in self._given})
        return list(map(self._value_of, subgraph.results))

    def _value_of(self, tensor: tf.Tensor) -> Value:
        if tensor in self._constants:
            return self._constants[tensor]
        return replace(self._values[tensor], dtype=tensor.dtype, shape=_dims(tensor))

    def _operation(self, op: tf.Operation) -> list[Value]:
        results: list[Value] = []
        try:
            results, reason = self._written(op), "one of its outputs has no counterpart in ONNX"
        except NotImplementedError as error:
            reason = str(error)
        if missing := [y.dtype for y in op.outputs[len(results) :]]:
            used = [self._value_of(x) for x in op.inputs if x not in self._constants]
            results += nodes(REFUSAL, *used, dtypes=missing, reason=f"{op.type}: {reason}", place=op.name)
        return results

    def _written(self, op: tf.Operation) -> list[Value]:
        if op.type == "Placeholder":
            raise NotImplementedError("it is not among the inputs, and has no fixed value")
        if conditional := extend.conditional_of(op):
            return self._conditional(conditional, op)
        if loop := extend.loop_of(op):
            self._find_invariants(loop)
            direct = RecurrentNetwork(loop, self._matcher, self._value_of).outputs()
            return [direct.get(at, y) for at, y in enumerate(self._loop(loop))]  # pruned, if nothing needs it
        if op.type != "IdentityN" and any(x.dtype is tf.string for x in (*op.inputs, *op.outputs)):
            raise NotImplementedError("strings are not supported")
        first = op.outputs[0]
        if (source := self._matcher.before_dropout(first)) is not None:
            return [self._value_of(source)]
        if normalized := layer_norm(first, self._matcher, self._value_of):
            return [normalized]
        inputs = list(map(self._value_of, op.inputs))
        written = WRITERS[op.type](op, inputs) if op.type in WRITERS else []
        return written or self._decomposed(op, inputs)

    def _decomposed(self, op: tf.Operation, inputs: Sequence[Value]) -> list[Value]:
        """An op without a writer, such as a plugin's, as the simpler ops that define it."""
        with tf.Graph().as_default(), tf.name_scope(op.name):
            given = [_stand_in(x, value) for x, value in zip(op.inputs, inputs)]
            outputs = extend.decomposed(op, given)
        fed = {x: value for x, value in zip(given, inputs) if value.array is None}
        parts = None if outputs is None else extend.subgraph(outputs, [x for x in fed if x.op.type == "Placeholder"])
        if parts is None or any(each.type == op.type for each in parts.operations):
            raise NotImplementedError("ONNX has no such op")
        added, before = current_builder().nodes, len(current_builder().nodes)
        results = self.subgraph(parts, [fed[x] for x in parts.parameters])
        if any(each.op_type == REFUSAL for each in added[before:]):
            raise NotImplementedError("ONNX has no such op")
        return results

    def _conditional(self, conditional: extend.Conditional, op: tf.Operation) -> list[Value]:
        predicate = self._value_of(conditional.predicate)
        if predicate.array is not None:
            return self.subgraph(conditional.then_branch if predicate.array else conditional.else_branch)
        branches = {}
        for name in ("then_branch", "else_branch"):
            with current_builder().inner().as_current():
                branches[name] = _graph([], self.subgraph(getattr(conditional, name)))
        return nodes("If", predicate, dtypes=[y.dtype for y in op.outputs], **branches)

    def _find_invariants(self, loop: extend.Loop) -> None:
        """TensorFlow passes what a loop uses from outside as variables that never change."""
        variables = zip(loop.initial, loop.body.parameters, loop.condition.parameters, loop.body.results)
        for initial, parameter, tested, result in variables:
            if self._matcher.source(result) is parameter:
                self._matcher.aliases |= {parameter: initial, tested: initial}
                if initial in self._constants:
                    self._constants.update(dict.fromkeys([parameter, tested], self._constants[initial]))
        self._constants.find([*loop.body.operations, *loop.condition.operations])

    def _loop(self, loop: extend.Loop) -> list[Value]:
        """ONNX tests the condition before the loop and at the end of its body, and stacks where core concatenates."""
        initial, count = list(map(self._value_of, loop.initial)), len(loop.initial)
        starts = self._holds(loop, initial)
        with current_builder().inner().as_current() as builder:
            specs = [(tf.int64, ()), (tf.bool, ()), *((x.dtype, _dims(x)) for x in loop.body.parameters)]
            parameters = [Value(builder.unique("variable"), dtype, shape=shape) for dtype, shape in specs]
            results = self.subgraph(loop.body, parameters[2:])
            if any(piece.shape is not None and piece.shape[0] != 1 for piece in results[count:]):
                raise NotImplementedError("its iterations must each give one row")
            rows = [replace(node("Squeeze", x, [0]), shape=x.shape and x.shape[1:]) for x in results[count:]]
            body = _graph(parameters, [self._holds(loop, results[:count]), *results[:count], *rows])
        return nodes("Loop", None, starts, *initial, dtypes=[y.dtype for y in loop.outputs], body=body)

    def _holds(self, loop: extend.Loop, variables: Sequence[Value]) -> Value:
        [predicate] = self.subgraph(loop.condition, variables)
        return predicate if predicate.shape == () else replace(reshape(predicate, []), shape=())


def _stand_in(tensor: tf.Tensor, value: Value) -> tf.Tensor:
    return tf.placeholder(tensor.dtype, tensor.shape) if value.array is None else tf.constant(value.array)


def _dims(tensor: tf.Tensor) -> tuple[int | None, ...] | None:
    return None if tensor.shape.ndims is None else tuple(tensor.shape.as_list())


def declared(name: str, value: Value) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, number_of(value.dtype), value.shape)


def _graph(parameters: Sequence[Value], results: Sequence[Value]) -> onnx.GraphProto:
    """The current builder's nodes. Each output gets one of its own, as it may be an input or a constant."""
    outputs = [declared(node("Identity", x).source, x) for x in results]
    builder = current_builder()
    return helper.make_graph(
        builder.nodes, builder.unique("graph"), [declared(x.source, x) for x in parameters], outputs
    )
