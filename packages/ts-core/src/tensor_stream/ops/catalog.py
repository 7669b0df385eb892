"""The rest of `tf`'s own functions. Every name here is public, and the first use of one loads them all."""

# ruff: noqa: F401

from .casts import to_double, to_float, to_int32, to_int64
from .clipping import clip_by_global_norm, clip_by_value, global_norm, saturate_cast, scalar_mul
from .custom_gradients import RegisterGradient, custom_gradient
from .einsum import einsum
from .error_function import erf, erfc
from .hessians import hessians
from .hyperbolic import acosh, asinh, atanh, cosh, expm1, sinh
from .masks import boolean_mask, one_hot, sequence_mask
from .nonfinite import div_no_nan, is_finite, is_inf, is_nan
from .patches import extract_image_patches
from .reductions import reduce_all, reduce_any
from .reversing import reverse, reverse_sequence, roll
from .sampling import multinomial, random_crop, random_shuffle
from .searching import searchsorted
from .selecting import where_v2
from .sources import placeholder_with_default
from .static_values import get_static_value
from .statistics import count_nonzero, reduce_logsumexp
from .tensordot import tensordot

newaxis = None
reverse_v2 = reverse
