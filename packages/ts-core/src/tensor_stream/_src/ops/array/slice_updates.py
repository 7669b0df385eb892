"""Replacing a slice of a tensor."""

from typing import Any

from ...graph import dtypes
from ...graph.tensor import Tensor
from ..basic.filling import ones_like
from ..basic.shapes import broadcast_to, shape
from ..basic.sources import as_operands
from .selecting import where
from .slicing import STRIDED_SLICE_GRAD, sliced_by


def with_slice(x: Tensor, key: Any, value: Any) -> Tensor:
    """A copy of `x` after `x[key] = value`."""
    old = sliced_by(x, key if isinstance(key, tuple) else (key,), "strided_slice")

    def among_zeros(part: Tensor) -> Tensor:
        return STRIDED_SLICE_GRAD.build(shape(x), *old.op.inputs[1:], part, **old.op._attrs)

    new = broadcast_to(as_operands(x, value)[1], shape(old))
    return where(among_zeros(ones_like(old, dtypes.bool_)), among_zeros(new), x)
