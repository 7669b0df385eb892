"""All that an evaluator needs from core."""

import pluggy

from ..graph import dtypes, errors
from ..graph.dtypes import Array, DType
from ..graph.tensor import Spec
from ..ops.definition import OpDef
from ..ops.sizes import OpenSize, nominal
from ..ops.values import Node, Value
from ..ops.windows import Sweep, Window
from .evaluator import API_VERSION, Device, Evaluator, Kernel, Program, Segment, Timing

hookimpl = pluggy.HookimplMarker("tensor_stream")

__all__ = [
    "API_VERSION",
    "Array",
    "DType",
    "Device",
    "Evaluator",
    "Kernel",
    "Node",
    "OpDef",
    "OpenSize",
    "Program",
    "Segment",
    "Spec",
    "Sweep",
    "Timing",
    "Value",
    "Window",
    "dtypes",
    "errors",
    "hookimpl",
    "nominal",
]
