"""TensorStream: dataflow graphs with automatic differentiation. Use it as `import tensor_stream as tf`."""

from . import errors, nn, train
from .autodiff import gradients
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
from .graph.operation import Operation
from .graph.scopes import add_to_collection, control_dependencies, device, get_collection, name_scope
from .graph.shapes import Dimension, TensorShape
from .graph.tensor import Tensor
from .ops.activations import sigmoid, tanh
from .ops.arithmetic import absolute as abs
from .ops.arithmetic import (
    add,
    add_n,
    cos,
    exp,
    floor,
    floor_div,
    log,
    maximum,
    minimum,
    multiply,
    negative,
    realdiv,
    sign,
    sin,
    sqrt,
    square,
    subtract,
    truediv,
)
from .ops.arithmetic import power as pow
from .ops.casts import cast
from .ops.control import group, identity, no_op, stop_gradient
from .ops.extremes import argmax, argmin
from .ops.filling import fill, ones, ones_like, zeros, zeros_like
from .ops.joining import concat, stack, tile, unstack
from .ops.logic import equal, greater, greater_equal, less, less_equal, logical_and, logical_not, logical_or, not_equal
from .ops.matmul import matmul
from .ops.random import random_normal, random_uniform, set_random_seed, truncated_normal
from .ops.reductions import reduce_max, reduce_mean, reduce_min, reduce_sum
from .ops.shapes import broadcast_to, expand_dims, invert_permutation, rank, reshape, shape, size, squeeze, transpose
from .ops.sources import constant, convert_to_tensor, placeholder
from .ops.variables import (
    Variable,
    assign,
    assign_add,
    assign_sub,
    global_variables,
    global_variables_initializer,
    local_variables,
    local_variables_initializer,
    trainable_variables,
    variables_initializer,
)
from .runtime.session import Session, list_local_devices

__version__ = "0.1.0"
