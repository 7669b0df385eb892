"""The rest of `tf`'s own functions. Every name here is public, and the first use of one loads them all."""

# ruff: noqa: F401

from ._src.autodiff.custom_gradients import RegisterGradient, custom_gradient
from ._src.autodiff.recomputation import recompute_grad
from ._src.graph import dtypes as _dtypes
from ._src.ops.array.densifying import sparse_to_dense
from ._src.ops.array.gather_nd import (
    batch_gather,
    gather_nd,
    scatter_nd,
    tensor_scatter_nd_add,
    tensor_scatter_nd_sub,
    tensor_scatter_nd_update,
)
from ._src.ops.array.masks import boolean_mask, one_hot, sequence_mask
from ._src.ops.array.meshgrid import linspace, meshgrid
from ._src.ops.array.repeat import repeat
from ._src.ops.array.reversing import reverse, reverse_sequence, roll
from ._src.ops.array.searching import searchsorted
from ._src.ops.array.selecting import where_v2
from ._src.ops.array.sorting import argsort, sort
from ._src.ops.array.space_to_depth import depth_to_space, space_to_depth
from ._src.ops.basic.arithmetic import accumulate_n
from ._src.ops.basic.arithmetic import round_ as rint
from ._src.ops.basic.casts import to_bfloat16, to_double, to_float, to_int32, to_int64
from ._src.ops.basic.checks import (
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
from ._src.ops.basic.control import tuple_ as tuple
from ._src.ops.basic.reductions import reduce_all, reduce_any
from ._src.ops.basic.sources import placeholder_with_default
from ._src.ops.basic.static_values import dimension_value, get_static_value, is_tensor
from ._src.ops.convolution.patches import extract_image_patches
from ._src.ops.flow.hessians import hessians
from ._src.ops.io.files import matching_files, write_file
from ._src.ops.io.hashing import string_to_hash_bucket, string_to_hash_bucket_fast, string_to_hash_bucket_strong
from ._src.ops.io.parsing import decode_csv, decode_raw, read_file, string_to_number
from ._src.ops.io.regexes import regex_replace
from ._src.ops.io.strings import (
    as_string,
    decode_base64,
    encode_base64,
    reduce_join,
    string_join,
    string_split,
    string_strip,
    substr,
)
from ._src.ops.linalg.diagonals import band_part as matrix_band_part
from ._src.ops.linalg.diagonals import (
    diag,
    diag_part,
    matrix_diag,
    matrix_diag_part,
    matrix_set_diag,
    matrix_transpose,
    trace,
)
from ._src.ops.linalg.einsum import einsum
from ._src.ops.linalg.linear_systems import (
    cholesky,
    cholesky_solve,
    matrix_determinant,
    matrix_inverse,
    matrix_solve,
    matrix_triangular_solve,
)
from ._src.ops.linalg.sparse import (
    SparseTensor,
    sparse_placeholder,
    sparse_retain,
    sparse_tensor_dense_matmul,
    sparse_tensor_to_dense,
)
from ._src.ops.linalg.svd import svd
from ._src.ops.linalg.tensordot import tensordot
from ._src.ops.math.argmax import arg_max, arg_min
from ._src.ops.math.clipping import clip_by_global_norm, clip_by_value, global_norm, saturate_cast, scalar_mul
from ._src.ops.math.counting import bincount, confusion_matrix, histogram_fixed_width, unique, unique_with_counts
from ._src.ops.math.error_function import erf, erfc
from ._src.ops.math.gamma import digamma, lgamma
from ._src.ops.math.hyperbolic import acosh, asinh, atanh, cosh, expm1, sinh
from ._src.ops.math.nonfinite import div_no_nan, is_finite, is_inf, is_nan
from ._src.ops.math.norms import norm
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
from ._src.ops.math.statistics import count_nonzero, reduce_logsumexp
from ._src.ops.math.trigonometry import atan2
from ._src.ops.math.truncation import truncatediv, truncatemod
from ._src.ops.nn.activations import log_sigmoid
from ._src.ops.random.sampling import multinomial, random_crop, random_shuffle
from ._src.ops.state.scattering import scatter_nd_add, scatter_nd_sub, scatter_nd_update
from ._src.ops.state.variable_queries import (
    assert_variables_initialized,
    model_variables,
    moving_average_variables,
    report_uninitialized_variables,
)
from ._src.ops.state.variables import global_variables as all_variables
from ._src.ops.state.variables import global_variables_initializer as initialize_all_variables
from ._src.ops.state.variables import local_variables_initializer as initialize_local_variables
from ._src.ops.state.variables import variables_initializer as initialize_variables

newaxis = None
double, half = _dtypes.float64, _dtypes.float16
lin_space = linspace
reverse_v2 = reverse
tensor_scatter_add = tensor_scatter_nd_add
tensor_scatter_sub = tensor_scatter_nd_sub
tensor_scatter_update = tensor_scatter_nd_update
