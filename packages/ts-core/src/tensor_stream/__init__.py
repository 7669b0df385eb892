"""TensorStream: dataflow graphs with automatic differentiation. Use it as `import tensor_stream as tf`."""

from typing import TYPE_CHECKING

from . import errors, nn, train
from ._namespaces import on_first_use
from .autodiff import gradients
from .formulas import to_math
from .graph.defaults import get_default_session
from .graph.dtypes import (
    DType,
    as_dtype,
    float16,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    string,
    uint8,
    uint16,
    uint32,
    uint64,
)
from .graph.dtypes import bool_ as bool
from .graph.graph import Graph, GraphKeys, get_default_graph, reset_default_graph
from .graph.indexed_slices import IndexedSlices
from .graph.operation import Operation
from .graph.scopes import (
    add_to_collection,
    add_to_collections,
    colocate_with,
    control_dependencies,
    device,
    get_collection,
    get_collection_ref,
    name_scope,
)
from .graph.shapes import Dimension, TensorShape
from .graph.tensor import Tensor
from .initializers import (
    constant_initializer,
    glorot_uniform_initializer,
    ones_initializer,
    random_normal_initializer,
    random_uniform_initializer,
    truncated_normal_initializer,
    zeros_initializer,
)
from .ops.activations import sigmoid, tanh
from .ops.arithmetic import absolute as abs
from .ops.arithmetic import (
    add,
    add_n,
    ceil,
    div,
    exp,
    floor,
    floor_div,
    log,
    log1p,
    maximum,
    minimum,
    mod,
    multiply,
    negative,
    realdiv,
    reciprocal,
    rsqrt,
    sign,
    sqrt,
    square,
    squared_difference,
    subtract,
    truediv,
)
from .ops.arithmetic import floor_div as floordiv
from .ops.arithmetic import mod as floormod
from .ops.arithmetic import power as pow
from .ops.arithmetic import round_ as round
from .ops.arithmetic import truediv as divide
from .ops.assertions import assert_equal, check_numerics
from .ops.callbacks import py_func
from .ops.casts import cast
from .ops.conditionals import case, cond
from .ops.control import group, identity, no_op, stop_gradient
from .ops.cumulative import cumprod, cumsum, reduce_prod
from .ops.debugging import Print
from .ops.debugging import print_ as print
from .ops.extremes import argmax, argmin
from .ops.filling import fill, ones, ones_like, zeros, zeros_like
from .ops.gathering import gather, unsorted_segment_sum
from .ops.joining import concat, stack, tile, unstack
from .ops.logic import (
    equal,
    greater,
    greater_equal,
    less,
    less_equal,
    logical_and,
    logical_not,
    logical_or,
    logical_xor,
    not_equal,
)
from .ops.matmul import matmul
from .ops.norms import clip_by_norm, l2_normalize
from .ops.padding import pad
from .ops.random import random_normal, random_uniform, set_random_seed, truncated_normal
from .ops.ranges import eye
from .ops.ranges import range_ as range
from .ops.reductions import broadcast_gradient_args, reduce_max, reduce_mean, reduce_min, reduce_sum
from .ops.scattering import scatter_add, scatter_sub, scatter_update
from .ops.selecting import dynamic_partition, dynamic_stitch, setdiff1d, where
from .ops.shapes import broadcast_to, expand_dims, rank, reshape, shape, shape_n, size, squeeze, transpose
from .ops.slicing import slice_ as slice
from .ops.slicing import strided_slice
from .ops.sorting import invert_permutation, top_k
from .ops.sources import constant, convert_to_tensor, placeholder
from .ops.splitting import split
from .ops.trigonometry import acos, asin, atan, cos, sec, sin, tan
from .ops.variables import (
    Variable,
    assign,
    assign_add,
    assign_sub,
    global_variables,
    global_variables_initializer,
    is_variable_initialized,
    local_variables,
    local_variables_initializer,
    trainable_variables,
    variables_initializer,
)
from .ruby import max, min, mul, negate, pack, prod, session, sub, sum, unpack, variable
from .runtime.eager import disable_eager_execution, enable_eager_execution, executing_eagerly
from .runtime.session import InteractiveSession, Session, list_local_devices
from .variable_scopes import AUTO_REUSE, VariableScope, get_variable, get_variable_scope, variable_scope

if TYPE_CHECKING:
    from .ops.catalog import *  # noqa: F403

__version__ = "0.1.0"

__getattr__ = on_first_use(
    __name__,
    "ops.catalog",
    app="app",
    compat="compat",
    contrib="contrib",
    data="data",
    datasets="datasets",
    flags="app:flags",
    gfile="gfile",
    graph_util="graph_util",
    image="image",
    layers="layers",
    linalg="linalg",
    logging="logging",
    losses="losses",
    math="math",
    metrics="metrics",
    random="random",
    summary="summary",
    testing="testing",
    disable_v2_behavior="compat.v1:disable_v2_behavior",
    disable_resource_variables="compat.v1:disable_resource_variables",
    get_logger="logging:get_logger",
    OpError="errors:OpError",
    ConfigProto="runtime.config:ConfigProto",
    GPUOptions="runtime.config:GPUOptions",
    Profile="runtime.profiling:Profile",
    RunMetadata="formats.messages:RunMetadata",
    RunOptions="formats.messages:RunOptions",
    GraphDef="formats.messages:GraphDef",
    MetaGraphDef="formats.messages:MetaGraphDef",
    NodeDef="formats.messages:NodeDef",
    Summary="formats.messages:Summary",
    Event="formats.messages:Event",
    HistogramProto="formats.messages:HistogramProto",
    load_graph="formats.graph_files:load_graph",
    import_graph_def="formats.importing:import_graph_def",
    to_graphml="drawing:to_graphml",
    to_graphviz="drawing:to_graphviz",
    while_loop="ops.loops:while_loop",
    foldl="functional:foldl",
    foldr="functional:foldr",
    map_fn="functional:map_fn",
    scan="functional:scan",
    glorot_normal_initializer="initializers:glorot_normal_initializer",
    orthogonal_initializer="initializers:orthogonal_initializer",
    uniform_unit_scaling_initializer="initializers:uniform_unit_scaling_initializer",
    variance_scaling_initializer="initializers:variance_scaling_initializer",
    initializers="initializers",
    make_template="variable_scopes:make_template",
)
__dir__ = __getattr__.listing

__all__ = [
    "AUTO_REUSE",
    "DType",
    "Dimension",
    "Graph",
    "GraphKeys",
    "IndexedSlices",
    "InteractiveSession",
    "Operation",
    "Print",
    "Session",
    "Tensor",
    "TensorShape",
    "Variable",
    "VariableScope",
    "abs",
    "acos",
    "add",
    "add_n",
    "add_to_collection",
    "add_to_collections",
    "argmax",
    "argmin",
    "as_dtype",
    "asin",
    "assert_equal",
    "assign",
    "assign_add",
    "assign_sub",
    "atan",
    "bool",
    "broadcast_gradient_args",
    "broadcast_to",
    "case",
    "cast",
    "ceil",
    "check_numerics",
    "clip_by_norm",
    "colocate_with",
    "concat",
    "cond",
    "constant",
    "constant_initializer",
    "control_dependencies",
    "convert_to_tensor",
    "cos",
    "cumprod",
    "cumsum",
    "device",
    "disable_eager_execution",
    "div",
    "divide",
    "dynamic_partition",
    "dynamic_stitch",
    "enable_eager_execution",
    "equal",
    "errors",
    "executing_eagerly",
    "exp",
    "expand_dims",
    "eye",
    "fill",
    "float16",
    "float32",
    "float64",
    "floor",
    "floor_div",
    "floordiv",
    "floormod",
    "gather",
    "get_collection",
    "get_collection_ref",
    "get_default_graph",
    "get_default_session",
    "get_variable",
    "get_variable_scope",
    "global_variables",
    "global_variables_initializer",
    "glorot_uniform_initializer",
    "gradients",
    "greater",
    "greater_equal",
    "group",
    "identity",
    "int8",
    "int16",
    "int32",
    "int64",
    "invert_permutation",
    "is_variable_initialized",
    "l2_normalize",
    "less",
    "less_equal",
    "list_local_devices",
    "local_variables",
    "local_variables_initializer",
    "log",
    "log1p",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "matmul",
    "max",
    "maximum",
    "min",
    "minimum",
    "mod",
    "mul",
    "multiply",
    "name_scope",
    "negate",
    "negative",
    "nn",
    "no_op",
    "not_equal",
    "ones",
    "ones_initializer",
    "ones_like",
    "pack",
    "pad",
    "placeholder",
    "pow",
    "print",
    "prod",
    "py_func",
    "random_normal",
    "random_normal_initializer",
    "random_uniform",
    "random_uniform_initializer",
    "range",
    "rank",
    "realdiv",
    "reciprocal",
    "reduce_max",
    "reduce_mean",
    "reduce_min",
    "reduce_prod",
    "reduce_sum",
    "reset_default_graph",
    "reshape",
    "round",
    "rsqrt",
    "scatter_add",
    "scatter_sub",
    "scatter_update",
    "sec",
    "session",
    "set_random_seed",
    "setdiff1d",
    "shape",
    "shape_n",
    "sigmoid",
    "sign",
    "sin",
    "size",
    "slice",
    "split",
    "sqrt",
    "square",
    "squared_difference",
    "squeeze",
    "stack",
    "stop_gradient",
    "strided_slice",
    "string",
    "sub",
    "subtract",
    "sum",
    "tan",
    "tanh",
    "tile",
    "to_math",
    "top_k",
    "train",
    "trainable_variables",
    "transpose",
    "truediv",
    "truncated_normal",
    "truncated_normal_initializer",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "unpack",
    "unsorted_segment_sum",
    "unstack",
    "variable",
    "variable_scope",
    "variables_initializer",
    "where",
    "zeros",
    "zeros_initializer",
    "zeros_like",
]
