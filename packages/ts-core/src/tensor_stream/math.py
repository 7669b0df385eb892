"""Elementwise functions and reductions. Most of them are also in `tf` itself."""

# ruff: noqa: F401

from . import _namespaces
from .ops.activations import sigmoid, tanh
from .ops.arithmetic import absolute as abs
from .ops.arithmetic import (
    accumulate_n,
    add,
    add_n,
    ceil,
    exp,
    floor,
    log,
    log1p,
    maximum,
    minimum,
    mod,
    multiply,
    negative,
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
from .ops.arithmetic import power as pow
from .ops.arithmetic import round_ as round
from .ops.clipping import scalar_mul
from .ops.counting import bincount, confusion_matrix
from .ops.cumulative import cumprod, cumsum, reduce_prod
from .ops.error_function import erf, erfc
from .ops.extremes import argmax, argmin
from .ops.gamma import digamma, lgamma
from .ops.gathering import unsorted_segment_sum
from .ops.hyperbolic import acosh, asinh, atanh, cosh, expm1, sinh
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
from .ops.logistic import log_sigmoid
from .ops.network_parts import in_top_k, zero_fraction
from .ops.nonfinite import div_no_nan as divide_no_nan
from .ops.nonfinite import (
    is_finite,
    is_inf,
    is_nan,
    multiply_no_nan,
    reciprocal_no_nan,
    xdivy,
    xlogy,
)
from .ops.norms import l2_normalize
from .ops.rectifiers import softplus, softsign
from .ops.reductions import reduce_all, reduce_any, reduce_max, reduce_mean, reduce_min, reduce_sum
from .ops.segments import (
    segment_max,
    segment_mean,
    segment_min,
    segment_sum,
    unsorted_segment_max,
    unsorted_segment_mean,
    unsorted_segment_min,
    unsorted_segment_sqrt_n,
)
from .ops.softmax import log_softmax, softmax
from .ops.sorting import invert_permutation, top_k
from .ops.statistics import count_nonzero, reduce_euclidean_norm, reduce_logsumexp, reduce_std, reduce_variance
from .ops.trigonometry import acos, asin, atan, atan2, cos, sin, tan

divide, floormod, rint = truediv, mod, round

__all__ = _namespaces.public_names(__name__)
__getattr__ = _namespaces.on_first_use(__name__)
