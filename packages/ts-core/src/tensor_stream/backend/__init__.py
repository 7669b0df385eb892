"""All that an evaluator needs from core, and the way to define an op."""

from types import MappingProxyType

import pluggy

from ..graph import dtypes, errors
from ..graph.dtypes import Array, DType
from ..graph.tensor import Spec
from ..ops.callbacks import on_host, outputs_from_host
from ..ops.definition import DEFINITIONS, OpDef
from ..ops.sizes import OpenSize, nominal
from ..ops.values import Node, Value, planner
from ..ops.windows import Sweep, Window
from .evaluator import API_VERSION, Device, Evaluator, Kernel, Program, Segment, Timing

hookimpl = pluggy.HookimplMarker("tensor_stream")

# The definitions by op type, for a decomposition to call: `OP_TYPES["Exp"](x)`.
OP_TYPES = MappingProxyType(DEFINITIONS)

__all__ = [
    "API_VERSION",
    "OP_TYPES",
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
    "on_host",
    "outputs_from_host",
    "planner",
]
