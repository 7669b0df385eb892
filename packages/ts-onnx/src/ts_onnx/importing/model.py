"""Loading a model into the default graph."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import onnx

import tensor_stream as tf
from tensor_stream import extend

from ..graphs import refusal_lines
from . import protos
from .packing import as_value
from .translation import Scope, Translator
from .values import Value
from .weights import weights_of

Source: TypeAlias = onnx.ModelProto | str | os.PathLike[str]


class Model:
    """A model in a graph. `inputs`, `outputs` and `variables` are dicts by ONNX's names, in the file's order.

    `model[name]` is the tensor of any other value, such as the features before a classifier.
    """

    def __init__(self, source: str, opsets: Mapping[str, int]) -> None:
        self.source, self.graph = source, tf.get_default_graph()
        self.inputs: dict[str, tf.Tensor] = {}
        self.outputs: dict[str, tf.Tensor] = {}
        self.variables: dict[str, tf.Variable] = {}
        self._scope = Scope(opsets)

    def __getitem__(self, name: str) -> tf.Tensor:
        if name not in self._scope.values:
            raise KeyError(f"{self.source} has no value named {name!r}")
        with self.graph.as_default():
            return as_value(self._scope[name]).copy().tensor

    def _build(self, model: onnx.ModelProto, given: Mapping[str, Any], trainable: Callable[[str], bool]) -> None:
        translator, graph, values = Translator(model), model.graph, self._scope.values
        initializers = protos.initializers_of(graph)
        for declared in graph.input:
            if declared.name in given or declared.name not in initializers:
                values[declared.name] = None
                with translator.noting_refusals("input", declared.name):
                    self.inputs[declared.name] = _input(declared, given.get(declared.name))
                    values[declared.name] = Value(self.inputs[declared.name])
        for weight in weights_of(graph):
            if trainable(weight.name) and weight.name not in values:
                self.variables[weight.name] = tf.Variable(protos.array_of(weight), name=extend.as_op_name(weight.name))
                values[weight.name] = Value(self.variables[weight.name].read_value())
        translator.graph(graph, self._scope)
        for name in (each.name for each in graph.output):
            with translator.noting_refusals("output", name):
                self.outputs[name] = _named(name, as_value(self._scope[name]))
        if translator.refusals:
            raise NotImplementedError(refusal_lines(translator.refusals))
        if missing := [each.name for each in graph.output if each.name not in self.outputs]:
            raise ValueError(f"no node gives its output '{missing[0]}'")


def load(
    model: Source, inputs: Mapping[str, Any] | None = None, trainable: bool | Callable[[str], bool] = False
) -> Model:
    """Build an ONNX model, or the one in a file, in the default graph.

    `inputs` has tensors to use for some of the model's inputs, by name; the rest become placeholders. The weights are
    constants, unless `trainable` is true or is a function that accepts their name. Then they are variables.

    Raises `tf.errors.UnimplementedError` with all that cannot run, and `tf.errors.DataLossError` for a damaged model.
    """
    source = "the model" if isinstance(model, onnx.ModelProto) else os.fsdecode(model)
    try:
        proto = model if isinstance(model, onnx.ModelProto) else _read(Path(source))
        protos.check_outline(proto)
        proto = protos.in_a_known_opset(proto)
        _check_inputs(proto.graph, inputs or {}, source)
        loaded = Model(source, protos.opsets_of(proto))
        loaded._build(proto, inputs or {}, trainable if callable(trainable) else lambda _: bool(trainable))
    except NotImplementedError as error:
        raise tf.errors.UnimplementedError(None, None, f"cannot run {source}: {error}".replace(" \n", "\n")) from None
    except ValueError as error:
        raise tf.errors.DataLossError(None, None, f"cannot read {source} as an ONNX model: {error}") from error
    return loaded


def _read(file: Path) -> onnx.ModelProto:
    if not file.is_file():
        raise tf.errors.NotFoundError(None, None, f"there is no file {file}")
    return protos.read_model(file)


def _check_inputs(graph: onnx.GraphProto, given: Mapping[str, Any], source: str) -> None:
    declared = {each.name: each.type for each in graph.input}
    for name, value in given.items():
        if name not in declared:
            raise KeyError(f"{source} has no input {name!r}; its inputs are {list(declared)}")
        dtype, dims = protos.dtype_of(declared[name].tensor_type.elem_type), protos.shape_of(declared[name])
        if tf.is_tensor(value) and (value.dtype is not dtype or not value.shape.is_compatible_with(dims)):
            wanted = extend.Spec(dtype, None if dims is None else tuple(dims))
            raise TypeError(f"the input {name!r} of {source} is {wanted}, but was given {value}")


def _input(declared: onnx.ValueInfoProto, given: Any) -> tf.Tensor:
    if not declared.type.HasField("tensor_type"):
        raise NotImplementedError("only tensors can be fed")
    dtype, dims = protos.dtype_of(declared.type.tensor_type.elem_type), protos.shape_of(declared.type)
    if given is None:
        return tf.placeholder(dtype, dims, extend.as_op_name(declared.name))
    tensor: tf.Tensor = tf.ensure_shape(tf.convert_to_tensor(given, dtype), dims)
    return tensor


def _named(name: str, value: Value) -> tf.Tensor:
    prefix = tf.get_default_graph().get_name_scope()
    return extend.build_named(extend.as_op_name(f"{prefix}/{name}"), lambda: tf.identity(value.tensor)).outputs[0]
