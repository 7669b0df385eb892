"""The converters, by family. An op that ONNX defines as a function of others has one only if that is faster."""

# ruff: noqa: F401

from . import (
    bits,
    control_flow,
    convolution,
    detection,
    indexing,
    linear_algebra,
    normalization,
    pointwise,
    pooling,
    quantization,
    quantized_operators,
    random,
    recurrent,
    reductions,
    resizing,
    sampling,
    searching,
    sequences,
    shapes,
    signal,
    slicing,
)
