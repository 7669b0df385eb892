"""What the tests of ts-onnx share. onnxruntime is their oracle."""

import onnx
import onnxruntime
from onnx import numpy_helper

import tensor_stream as tf
from support import assert_all_close
from tensor_stream import extend
from ts_onnx import backend


def parsed(text, opset=18, **initializers):
    """A model from ONNX's textual syntax, which may use functions of the domain `local`."""
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": {opset}, "local": 1]> {text}')
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in initializers.items())
    return model


def in_onnxruntime(model, inputs):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
    return onnxruntime.InferenceSession(source, options).run(None, inputs)


def agree(model, *feeds, evaluator="reference"):
    prepared = backend.prepare(model, evaluator=evaluator)
    for inputs in feeds:
        assert_all_close(prepared.run(inputs), in_onnxruntime(model, inputs))
    return prepared


def op_types(outputs):
    return [op.type for op in extend.subgraph(map(tf.convert_to_tensor, outputs)).operations]
