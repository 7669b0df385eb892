"""Random choices among classes, rows and positions."""

from typing import Any

import numpy as np

from ...graph import dtypes
from ...graph.dtypes import DType, as_dtype
from ...graph.scopes import name_scope
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm
from ...ir.nodes import Value
from ...ir.op_def import OpDef, no_gradient
from ..array.concatenation import pieces
from ..array.cumulative import CUMSUM
from ..array.row_primitives import SORT_ORDER, TAKE
from ..array.searching import SEARCH_RIGHT
from ..array.slicing import slice_
from ..basic.arithmetic import ABS, EXP, MAXIMUM, maximum
from ..basic.assertions import ASSERT
from ..basic.casts import CAST, cast
from ..basic.logic import SELECT
from ..basic.reductions import MAX
from ..basic.shape_rules import as_sizes, with_rank
from ..basic.shapes import shape
from ..basic.sources import as_indices, as_shape, convert_to_tensor
from .distributions import RANDOM_UNIFORM, random_uniform, random_words, seed_attributes

MULTINOMIAL = OpDef(
    "Multinomial",
    dtypes=dtypes.FLOATS,
    known={1: "num_samples"},
    pure=False,
    file_form=FileForm("T int32", output_dtype=dtypes.int64, seed=0, seed2=0),
)
MULTINOMIAL.gradient(no_gradient)


def multinomial(
    logits: Any, num_samples: Any, seed: int | None = None, name: str | None = None, output_dtype: Any = None
) -> Tensor:
    """For each row of `logits`, `num_samples` classes drawn with the probabilities `softmax(logits)`, as int64.

    A class whose logit is not finite is never drawn.
    """
    with name_scope(name, "multinomial", [logits, num_samples]):
        dtype = dtypes.int64 if output_dtype is None else as_dtype(output_dtype)
        inputs = convert_to_tensor(logits), as_indices(num_samples)
        return MULTINOMIAL.build(*inputs, output_dtype=dtype, **seed_attributes(seed))


def categorical(
    logits: Any, num_samples: Any, dtype: Any = None, seed: int | None = None, name: str | None = None
) -> Tensor:
    """`multinomial`, with its arguments in another order."""
    return multinomial(logits, num_samples, seed, name or "categorical", dtype)


@MULTINOMIAL.shape_rule
def _multinomial_shape(logits: Spec, num_samples: Any, output_dtype: DType, seed: int, seed2: int) -> Spec:
    rows, classes = with_rank(logits, 2, "the logits")
    if output_dtype not in (dtypes.int32, dtypes.int64):
        raise ValueError(f"classes are int32 or int64, not {output_dtype.name}")
    if classes == 0:
        raise ValueError("there are no classes to draw from")
    return Spec(output_dtype, as_sizes((rows, num_samples)))


@MULTINOMIAL.rewrite
def _rewrite_multinomial(logits: Value, num_samples: int, output_dtype: DType, seed: int, seed2: int) -> Value:
    """Inverse CDF sampling: a binary search for each uniform number in the cumulative weights."""
    logits = CAST(logits, DstT=dtypes.at_least_float32(logits.dtype))
    logits = SELECT(ABS(logits) < np.inf, logits, logits.like(-np.inf))
    totals = CUMSUM(EXP(logits - MAX(logits, axes=1, keep_dims=True)), axis=1)
    unit = RANDOM_UNIFORM(shape=(logits.shape[0], num_samples), dtype=logits.dtype, seed=seed, seed2=seed2)
    # Exactly zero would draw the first class however unlikely it is, once in 17 million draws.
    unit = MAXIMUM(unit, unit.like(np.finfo(unit.dtype.numpy).eps / 4))
    return SEARCH_RIGHT(totals, unit * MAX(totals, axes=1, keep_dims=True), out_type=output_dtype)


RANDOM_SHUFFLE = OpDef("RandomShuffle", pure=False, file_form=FileForm(seed=0, seed2=0))


def random_shuffle(value: Any, seed: int | None = None, name: str | None = None) -> Tensor:
    """The rows of a tensor in a random order."""
    with name_scope(name, "RandomShuffle", [value]) as scope:
        return RANDOM_SHUFFLE.build(convert_to_tensor(value), name=scope, **seed_attributes(seed))


@RANDOM_SHUFFLE.rewrite
def _rewrite_random_shuffle(x: Value, seed: int, seed2: int) -> Value:
    if not (x.shape and x.size):
        return x
    count = x.shape[0]
    upper, lower = pieces(CAST(random_words(seed, seed2)(2 * count), DstT=dtypes.uint64), [count, count], 0)
    return TAKE(x, SORT_ORDER(upper * 2**32 + lower, k=count, descending=False), axis=0)


def random_crop(value: Any, size: Any, seed: int | None = None, name: str | None = None) -> Tensor:
    """A box of the shape `size` from a random place in `value`."""
    with name_scope(name, "random_crop", [value, size]) as scope:
        value, size = convert_to_tensor(value), cast(as_shape(size), dtypes.int32)
        room = shape(value) - size
        starts = random_uniform(shape(size), maxval=dtypes.int32.max, dtype=dtypes.int32, seed=seed)
        with value.graph.control_dependencies([ASSERT.build_operation(size >= 0, problem="a size cannot be negative")]):
            return slice_(value, starts % maximum(room + 1, 1), size, scope)
