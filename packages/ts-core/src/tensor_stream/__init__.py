"""TensorStream: dataflow graphs with automatic differentiation. Use it as `import tensor_stream as tf`."""

from typing import TYPE_CHECKING

from . import errors, nn, train
from ._src.autodiff.backprop import gradients
from ._src.graph.defaults import get_default_session
from ._src.graph.dtypes import (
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
from ._src.graph.dtypes import bool_ as bool
from ._src.graph.formulas import to_math
from ._src.graph.graph import Graph, GraphKeys, get_default_graph, reset_default_graph
from ._src.graph.indexed_slices import IndexedSlices
from ._src.graph.operation import Operation
from ._src.graph.scopes import (
    add_to_collection,
    add_to_collections,
    colocate_with,
    control_dependencies,
    device,
    get_collection,
    get_collection_ref,
    name_scope,
)
from ._src.graph.shapes import Dimension, TensorShape
from ._src.graph.tensor import Tensor
from ._src.initializers import (
    constant_initializer,
    glorot_uniform_initializer,
    ones_initializer,
    random_normal_initializer,
    random_uniform_initializer,
    truncated_normal_initializer,
    zeros_initializer,
)
from ._src.library.ruby_spellings import max, min, mul, negate, pack, prod, session, sub, sum, unpack, variable
from ._src.namespaces import names_in as _names_in
from ._src.namespaces import on_first_use
from ._src.ops.array.concatenation import concat, stack, tile, unstack
from ._src.ops.array.cumulative import cumprod, cumsum, reduce_prod
from ._src.ops.array.gathering import gather, unsorted_segment_sum
from ._src.ops.array.padding import pad
from ._src.ops.array.ranges import eye
from ._src.ops.array.ranges import range_ as range
from ._src.ops.array.selecting import dynamic_partition, dynamic_stitch, setdiff1d, where
from ._src.ops.array.slicing import slice_ as slice
from ._src.ops.array.slicing import strided_slice
from ._src.ops.array.sorting import invert_permutation, top_k
from ._src.ops.array.splitting import split
from ._src.ops.basic.arithmetic import absolute as abs
from ._src.ops.basic.arithmetic import (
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
from ._src.ops.basic.arithmetic import floor_div as floordiv
from ._src.ops.basic.arithmetic import mod as floormod
from ._src.ops.basic.arithmetic import power as pow
from ._src.ops.basic.arithmetic import round_ as round
from ._src.ops.basic.arithmetic import truediv as divide
from ._src.ops.basic.assertions import assert_equal, check_numerics
from ._src.ops.basic.callbacks import py_func
from ._src.ops.basic.casts import cast
from ._src.ops.basic.control import group, identity, no_op, stop_gradient
from ._src.ops.basic.filling import fill, ones, ones_like, zeros, zeros_like
from ._src.ops.basic.logic import (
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
from ._src.ops.basic.reductions import broadcast_gradient_args, reduce_max, reduce_mean, reduce_min, reduce_sum
from ._src.ops.basic.shapes import broadcast_to, expand_dims, rank, reshape, shape, shape_n, size, squeeze, transpose
from ._src.ops.basic.sources import constant, convert_to_tensor, placeholder
from ._src.ops.flow.conditionals import case, cond
from ._src.ops.io.printing import Print
from ._src.ops.io.printing import print_ as print
from ._src.ops.linalg.matmul import matmul
from ._src.ops.math.argmax import argmax, argmin
from ._src.ops.math.norms import clip_by_norm, l2_normalize
from ._src.ops.math.sigmoids import sigmoid, tanh
from ._src.ops.math.trigonometry import acos, asin, atan, cos, sec, sin, tan
from ._src.ops.random.distributions import random_normal, random_uniform, set_random_seed, truncated_normal
from ._src.ops.state.scattering import scatter_add, scatter_sub, scatter_update
from ._src.ops.state.variables import (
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
from ._src.plugins.registry import plugin_namespace as _plugin_namespace
from ._src.runtime.device_arrays import DeviceArray
from ._src.runtime.eager import disable_eager_execution, enable_eager_execution, executing_eagerly
from ._src.runtime.session import InteractiveSession, Session, list_local_devices
from ._src.variable_scopes import AUTO_REUSE, VariableScope, get_variable, get_variable_scope, variable_scope

if TYPE_CHECKING:
    from ._catalog import *  # noqa: F403

__version__ = "0.1.0"

__getattr__ = on_first_use(
    __name__,
    "_catalog",
    app="_src.tf1.app",
    backend="backend",
    compat="compat",
    contrib="_src.tf1.contrib",
    data="data",
    datasets="datasets",
    extend="extend",
    flags="_src.tf1.app:flags",
    gfile="_src.tf1.gfile",
    graph_util="graph_util",
    image="image",
    keras="_src.tf1.keras",
    layers="layers",
    linalg="linalg",
    logging="_src.tf1.logging",
    losses="losses",
    math="math",
    metrics="metrics",
    random="random",
    sparse="sparse",
    summary="summary",
    SparseTensorValue="_src.graph.sparse_tensor:SparseTensorValue",
    testing="testing",
    disable_v2_behavior="_src.tf1.startup:disable_v2_behavior",
    disable_resource_variables="_src.tf1.startup:disable_resource_variables",
    lookup="lookup",
    strings="strings",
    tables_initializer="_src.library.lookup.initializers:tables_initializer",
    initialize_all_tables="_src.library.lookup.initializers:tables_initializer",
    get_logger="_src.tf1.logging:get_logger",
    distributions="_src.tf1.contrib.distributions",
    io="_src.tf1.io",
    nest="_src.tf1.contrib.framework.nest",
    test="_src.tf1.test",
    OpError="errors:OpError",
    AggregationMethod="_src.autodiff.backprop:AggregationMethod",
    UnconnectedGradients="_src.autodiff.backprop:UnconnectedGradients",
    OptimizerOptions="_src.runtime.config:OptimizerOptions",
    init_scope="_src.graph.scopes:init_scope",
    op_scope="_src.graph.scopes:op_scope",
    numpy_function="_src.ops.basic.callbacks:py_func",
    ConfigProto="_src.runtime.config:ConfigProto",
    GraphOptions="_src.runtime.config:GraphOptions",
    GPUOptions="_src.runtime.config:GPUOptions",
    TensorArray="_src.ops.flow.tensor_array:TensorArray",
    Profile="_src.runtime.profiling:Profile",
    RunMetadata="_src.formats.graphdef.messages:RunMetadata",
    RunOptions="_src.formats.graphdef.messages:RunOptions",
    GraphDef="_src.formats.graphdef.messages:GraphDef",
    MetaGraphDef="_src.formats.graphdef.messages:MetaGraphDef",
    NodeDef="_src.formats.graphdef.messages:NodeDef",
    AttrValue="_src.formats.graphdef.messages:AttrValue",
    make_ndarray="_src.formats.graphdef.attributes:make_ndarray",
    make_tensor_proto="_src.formats.graphdef.attributes:make_tensor_proto",
    Summary="_src.formats.graphdef.messages:Summary",
    Event="_src.formats.graphdef.messages:Event",
    HistogramProto="_src.formats.graphdef.messages:HistogramProto",
    load_graph="_src.formats.graph_files:load_graph",
    import_graph_def="_src.formats.graphdef.importing:import_graph_def",
    to_graphml="_src.library.drawing:to_graphml",
    to_graphviz="_src.library.drawing:to_graphviz",
    while_loop="_src.ops.flow.loops:while_loop",
    foldl="_src.ops.flow.functional:foldl",
    foldr="_src.ops.flow.functional:foldr",
    map_fn="_src.ops.flow.functional:map_fn",
    scan="_src.ops.flow.functional:scan",
    glorot_normal_initializer="_src.initializers:glorot_normal_initializer",
    orthogonal_initializer="_src.initializers:orthogonal_initializer",
    uniform_unit_scaling_initializer="_src.initializers:uniform_unit_scaling_initializer",
    variance_scaling_initializer="_src.initializers:variance_scaling_initializer",
    initializers="initializers",
    get_local_variable="_src.variable_scopes:get_local_variable",
    make_template="_src.variable_scopes:make_template",
    debugging="_src.tf1.debugging",
    quantization="_src.tf1.quantization",
    **_names_in("_src.ops.linalg.factorizations", "qr self_adjoint_eig self_adjoint_eigvals"),
    **_names_in("_src.tf1.debugging", "assert_integer assert_type"),
    **_names_in("_src.tf1.eager", "GradientTape py_function"),
    **_names_in("_src.tf1.ops.control", "broadcast_dynamic_shape broadcast_static_shape container switch_case"),
    **_names_in("_src.tf1.ops.least_squares", "matrix_solve_ls"),
    **_names_in(
        "_src.tf1.ops.blocks",
        "batch_to_space batch_to_space_nd required_space_to_batch_paddings space_to_batch space_to_batch_nd",
    ),
    **_names_in(
        "_src.tf1.quantization",
        "fake_quant_with_min_max_args fake_quant_with_min_max_vars fake_quant_with_min_max_vars_per_channel",
    ),
    **_names_in(
        "_src.tf1.ops.segments",
        """scatter_div scatter_max scatter_min scatter_mul segment_prod sparse_segment_mean sparse_segment_sqrt_n
        sparse_segment_sum unsorted_segment_prod""",
    ),
    **_names_in(
        "_src.tf1.ops.sparse_layout",
        """sparse_concat sparse_fill_empty_rows sparse_merge sparse_reorder sparse_reset_shape sparse_reshape
        sparse_slice sparse_split sparse_to_indicator sparse_transpose""",
    ),
    **_names_in(
        "_src.tf1.ops.sparse_math",
        """sparse_add sparse_maximum sparse_minimum sparse_reduce_max sparse_reduce_max_sparse sparse_reduce_sum
        sparse_reduce_sum_sparse sparse_softmax""",
    ),
    **_names_in(
        "_src.variable_scopes.partitions",
        "fixed_size_partitioner min_max_variable_partitioner variable_axis_size_partitioner",
    ),
)
__getattr__.ask_plugins(_plugin_namespace)
__dir__ = __getattr__.listing

__all__ = [
    "AUTO_REUSE",
    "DType",
    "DeviceArray",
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
