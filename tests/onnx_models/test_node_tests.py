"""ONNX's own node tests: those of the standard domain whose tensors are plain numbers or bools, and are not random.

Making them takes `onnx` ten seconds, so each function here goes through many.
"""

import functools
import os
import re
import warnings

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx.backend.test.loader import load_model_tests
from onnx.backend.test.runner import Runner

import tensor_stream as tf
from tensor_stream.extend import dtypes
from ts_onnx import backend

pytestmark = pytest.mark.slow

PLAIN = {helper.np_dtype_to_tensor_dtype(dtype.numpy) for dtype in dtypes.NUMBERS | {tf.bool}}
RANDOM = re.compile(r"test_(bernoulli|training_dropout(?!_zero_ratio))")
REFUSED = re.compile(
    r"test_(bitcast|dequantizepacked|image_decoder|tfidfvectorizer|averagepool_3d.*is_1_ceil_mode_is_True)"
)
# What these expect is itself wrong by more than the tolerance: NumPy's float32 FFT gives 1.9e-7 for an exact zero.
MISRECORDED = ("test_dft_inverse", "test_dft_inverse_opset19")
ON_OPENCL = """
    attention_4d_gqa averagepool_2d_pads batchnorm_example conv_with_strides_padding convtranspose_pads gelu_default_2
    gather_elements_0 gemm_all_attributes gru_batchwise layer_normalization_default_axis loop11 lstm_with_peepholes
    maxpool_2d_ceil nonzero_example qlinearconv resize_upsample_scales_linear scatternd_add top_k if
"""


@functools.cache
def all_cases():
    def counts(case):
        graph = case.model.graph
        is_plain = all(x.type.tensor_type.elem_type in PLAIN for x in (*graph.input, *graph.output))
        return is_plain and not any(node.domain for node in graph.node) and not RANDOM.match(case.name)

    with warnings.catch_warnings(action="ignore"):
        return {case.name: case for case in load_model_tests(kind="node") if counts(case)}


def as_arrays(values):
    return [numpy_helper.to_array(x) if isinstance(x, onnx.TensorProto) else np.asarray(x) for x in values]


def as_given(model, inputs):
    return model, inputs


def as_in_a_network(model, inputs):
    """The first input has open sizes and comes with its channels last, and the others are constants."""
    model = onnx.ModelProto.FromString(model.SerializeToString())
    graph = model.graph
    if not inputs:
        return model, inputs
    graph.initializer.extend(numpy_helper.from_array(x, each.name) for each, x in zip(graph.input[1:], inputs[1:]))
    del graph.input[1:]
    first = graph.input[0]
    if inputs[0].dtype.kind == "f":
        for axis, dim in enumerate(first.type.tensor_type.shape.dim):
            dim.dim_param = f"size {axis}"
        if inputs[0].ndim > 2 and inputs[0].size:
            pool = helper.make_node("MaxPool", ["fed"], [first.name], kernel_shape=[1] * (inputs[0].ndim - 2))
            graph.node.insert(0, pool)
            first.name = "fed"
    return model, inputs[:1]


def exact_inverse_dft(x, axis=1):
    y = np.fft.ifft(x.astype(np.float64) @ [1, 1j], axis=int(axis))
    return [np.stack([y.real, y.imag], -1).astype(x.dtype)]


def check(case, evaluator, form=as_given):
    for inputs, outputs in case.data_sets:
        model, arrays = form(case.model, as_arrays(inputs))
        expected = exact_inverse_dft(*as_arrays(inputs)) if case.name in MISRECORDED else as_arrays(outputs)
        got = backend.run_model(model, arrays, evaluator=evaluator)
        Runner.assert_similar_outputs(expected, got, case.rtol, case.atol)


def failures_of(names, evaluator, form=as_given):
    for name in names:
        try:
            if REFUSED.match(name):
                with pytest.raises(tf.errors.UnimplementedError):
                    backend.prepare(all_cases()[name].model)
            else:
                check(all_cases()[name], evaluator, form)
        except (Exception, pytest.fail.Exception) as error:
            yield f"{name}: {' '.join(str(error).split())[:300]}"


def test_on_the_reference_evaluator():
    names = list(all_cases())
    assert sum(not REFUSED.match(name) for name in names) > 0.98 * len(names) > 1800
    failures = list(failures_of(names, "reference"))
    failures += failures_of([name for name in names if "_expanded" not in name], "reference", as_in_a_network)
    assert not failures, "\n".join(failures)


@pytest.mark.on_device
def test_on_opencl():
    """With TS_ALL_NODE_TESTS=1 it runs them all, which builds a kernel for nearly each."""
    names = [f"test_{name}" for name in ON_OPENCL.split()]
    failures = list(failures_of(all_cases() if os.environ.get("TS_ALL_NODE_TESTS") == "1" else names, "opencl"))
    assert not failures, "\n".join(failures)
