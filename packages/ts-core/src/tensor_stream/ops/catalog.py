"""The rest of `tf`'s own functions. Every name here is public, and the first use of one loads them all."""

# ruff: noqa: F401

from ..graph import dtypes as _dtypes
from . import resizing as _resizing  # so that importing this module defines every op type of these families
from .arithmetic import accumulate_n
from .arithmetic import round_ as rint
from .arranging import depth_to_space, linspace, meshgrid, repeat, space_to_depth
from .casts import to_double, to_float, to_int32, to_int64
from .checks import (
    Assert,
    assert_greater,
    assert_greater_equal,
    assert_less,
    assert_less_equal,
    assert_near,
    assert_negative,
    assert_non_negative,
    assert_non_positive,
    assert_none_equal,
    assert_positive,
    assert_rank,
    assert_rank_at_least,
    ensure_shape,
    verify_tensor_all_finite,
)
from .clipping import clip_by_global_norm, clip_by_value, global_norm, saturate_cast, scalar_mul
from .coordinates import (
    batch_gather,
    gather_nd,
    scatter_nd,
    scatter_nd_add,
    scatter_nd_sub,
    scatter_nd_update,
    sparse_to_dense,
    tensor_scatter_nd_add,
    tensor_scatter_nd_sub,
    tensor_scatter_nd_update,
)
from .counting import bincount, confusion_matrix, histogram_fixed_width, unique, unique_with_counts
from .custom_gradients import RegisterGradient, custom_gradient
from .diagonals import band_part as matrix_band_part
from .diagonals import (
    diag,
    diag_part,
    matrix_diag,
    matrix_diag_part,
    matrix_set_diag,
    matrix_transpose,
    trace,
)
from .einsum import einsum
from .error_function import erf, erfc
from .extremes import arg_max, arg_min
from .gamma import digamma, lgamma
from .hessians import hessians
from .housekeeping import (
    assert_variables_initialized,
    dimension_value,
    is_tensor,
    model_variables,
    moving_average_variables,
    report_uninitialized_variables,
)
from .housekeeping import tuple_ as tuple
from .hyperbolic import acosh, asinh, atanh, cosh, expm1, sinh
from .linear_systems import (
    cholesky,
    cholesky_solve,
    matrix_determinant,
    matrix_inverse,
    matrix_solve,
    matrix_triangular_solve,
)
from .logistic import log_sigmoid
from .masks import boolean_mask, one_hot, sequence_mask
from .nonfinite import div_no_nan, is_finite, is_inf, is_nan
from .norms import norm
from .parsing import decode_csv, decode_raw, read_file, string_to_number
from .patches import extract_image_patches
from .reductions import reduce_all, reduce_any
from .reversing import reverse, reverse_sequence, roll
from .sampling import multinomial, random_crop, random_shuffle
from .searching import searchsorted
from .segments import (
    segment_max,
    segment_mean,
    segment_min,
    segment_sum,
    unsorted_segment_max,
    unsorted_segment_mean,
    unsorted_segment_min,
    unsorted_segment_sqrt_n,
)
from .selecting import where_v2
from .singular_values import svd
from .sorting import argsort, sort
from .sources import placeholder_with_default
from .sparse import SparseTensor, sparse_placeholder, sparse_retain, sparse_tensor_dense_matmul, sparse_tensor_to_dense
from .static_values import get_static_value
from .statistics import count_nonzero, reduce_logsumexp
from .tensordot import tensordot
from .trigonometry import atan2
from .truncation import truncatediv, truncatemod
from .variables import global_variables as all_variables
from .variables import global_variables_initializer as initialize_all_variables
from .variables import local_variables_initializer as initialize_local_variables
from .variables import variables_initializer as initialize_variables

newaxis = None
double, half = _dtypes.float64, _dtypes.float16
lin_space = linspace
reverse_v2 = reverse
tensor_scatter_add = tensor_scatter_nd_add
tensor_scatter_sub = tensor_scatter_nd_sub
tensor_scatter_update = tensor_scatter_nd_update
