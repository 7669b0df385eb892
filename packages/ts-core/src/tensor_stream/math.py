"""Elementwise functions and reductions. Most of them are also in `tf` itself."""

# ruff: noqa: F401

from ._src import namespaces as _namespaces
from ._src.ops.array.cumulative import cumprod, cumsum, reduce_prod
from ._src.ops.array.gathering import unsorted_segment_sum
from ._src.ops.array.sorting import invert_permutation, top_k
from ._src.ops.basic.arithmetic import absolute as abs
from ._src.ops.basic.arithmetic import (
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
from ._src.ops.basic.arithmetic import floor_div as floordiv
from ._src.ops.basic.arithmetic import power as pow
from ._src.ops.basic.arithmetic import round_ as round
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
from ._src.ops.basic.reductions import reduce_all, reduce_any, reduce_max, reduce_mean, reduce_min, reduce_sum
from ._src.ops.math.argmax import argmax, argmin
from ._src.ops.math.clipping import scalar_mul
from ._src.ops.math.counting import bincount, confusion_matrix
from ._src.ops.math.error_function import erf, erfc
from ._src.ops.math.gamma import digamma, lgamma
from ._src.ops.math.hyperbolic import acosh, asinh, atanh, cosh, expm1, sinh
from ._src.ops.math.nonfinite import div_no_nan as divide_no_nan
from ._src.ops.math.nonfinite import is_finite, is_inf, is_nan, multiply_no_nan, reciprocal_no_nan, xdivy, xlogy
from ._src.ops.math.norms import l2_normalize
from ._src.ops.math.segments import (
    segment_max,
    segment_mean,
    segment_min,
    segment_sum,
    unsorted_segment_max,
    unsorted_segment_mean,
    unsorted_segment_min,
    unsorted_segment_sqrt_n,
)
from ._src.ops.math.sigmoids import sigmoid, tanh
from ._src.ops.math.statistics import (
    count_nonzero,
    reduce_euclidean_norm,
    reduce_logsumexp,
    reduce_std,
    reduce_variance,
    zero_fraction,
)
from ._src.ops.math.trigonometry import acos, asin, atan, atan2, cos, sin, tan
from ._src.ops.nn.activations import log_sigmoid, softplus, softsign
from ._src.ops.nn.in_top_k import in_top_k
from ._src.ops.nn.softmax import log_softmax, softmax

divide, floormod, rint = truediv, mod, round

__all__ = _namespaces.public_names(__name__)
__getattr__ = _namespaces.on_first_use(
    __name__,
    **_namespaces.names_in("_src.tf1.ops.segments", "segment_prod unsorted_segment_prod"),
    **_namespaces.names_in("_src.tf1.debugging", "is_non_decreasing is_strictly_increasing"),
    **_namespaces.names_in("_src.tf1.ops.mathematics", "cumulative_logsumexp polyval"),
    **_namespaces.names_in("_src.tf1.ops.singles", "lbeta"),
)
