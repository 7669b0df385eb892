"""All that an evaluator needs from core, and the way to define an op."""

from .._src.graph import dtypes, errors
from .._src.graph.deadlines import seconds_left
from .._src.graph.dtypes import Array, DType
from .._src.graph.tensor import Spec
from .._src.ir import sizes
from .._src.ir.nodes import Node, Value, planner
from .._src.ir.op_def import OpDef
from .._src.ir.size_classes import OpenSize, nominal
from .._src.ops.basic.callbacks import on_host, outputs_from_host
from .._src.ops.convolution.windows import Sweep, Window
from .._src.plugins.evaluator import API_VERSION, Device, Evaluator, Kernel, Program, Scan, Segment, Timing
from .._src.plugins.hooks import hookimpl
from .._src.plugins.op_types import OP_TYPES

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
    "Scan",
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
    "seconds_left",
    "sizes",
]
