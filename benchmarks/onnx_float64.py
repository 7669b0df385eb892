"""Runs a float32 ONNX model in float64, on ONNX's own reference evaluator, to judge two runtimes that differ."""

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun


# ONNX's own convolutions need gigabytes for a voice, and an hour when transposed. These two are for sequences.
class Conv(OpRun):
    def _run(self, x, weights, bias=None, *, strides, pads, dilations, group, **_):
        [stride], [dilation], (filters, inner, taps) = strides, dilations, weights.shape
        x = np.pad(x, [(0, 0), (0, 0), pads]).reshape(len(x), group, inner, -1)
        weights, starts = weights.reshape(group, -1, inner, taps), x.shape[3] - (taps - 1) * dilation
        sums = sum(weights[..., tap] @ x[..., tap * dilation :][..., :starts:stride] for tap in range(taps))
        return (sums.reshape(len(x), filters, -1) + (0 if bias is None else bias[:, None]),)


class ConvTranspose(OpRun):
    def _run(self, x, weights, bias, *, strides, pads, dilations, group, output_padding, **_):
        [stride], [before, after], taps = strides, pads, weights.shape[2]
        if (group, dilations, output_padding) != (1, [1], None):
            raise NotImplementedError("only plain transposed convolutions are supported")
        starts = (x.shape[2] - 1) * stride + 1
        sums = np.zeros((len(x), weights.shape[1], starts + taps - 1))
        for tap in range(taps):
            sums[:, :, tap : tap + starts : stride] += weights[:, :, tap].T @ x
        return (sums[:, :, before : sums.shape[2] - after] + bias[:, None],)


def widen(graph):
    attributes = [each for node in graph.node for each in node.attribute]
    for tensor in (*graph.initializer, *(each.t for each in attributes if each.HasField("t"))):
        if tensor.data_type == TensorProto.FLOAT:
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float64), tensor.name))
    for each in attributes:
        if each.name in ("to", "dtype") and each.i == TensorProto.FLOAT:
            each.i = TensorProto.DOUBLE
        elif each.HasField("g"):
            widen(each.g)


def first_output(file, inputs):
    model = onnx.load(file)
    widen(model.graph)
    wide = {name: x.astype(np.float64) if x.dtype == np.float32 else x for name, x in inputs.items()}
    is_of_sequences = all(x.ndim < 4 for x in inputs.values())
    return ReferenceEvaluator(model, new_ops=[Conv, ConvTranspose] * is_of_sequences).run(None, wide)[0]
