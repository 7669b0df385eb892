"""Tensors filled with one value, or with their own positions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...graph import dtypes
from ...graph.dtypes import DType, as_dtype
from ...graph.scopes import name_scope
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm, Unshared
from ...ir.op_def import OpDef
from .reductions import reduce_sum
from .shape_rules import as_sizes, with_rank
from .shapes import BROADCAST_TO, reshape
from .shapes import shape as shape_of
from .sources import as_shape, constant, convert_to_tensor
from .static_rules import static_rearrangement

# 0, 1, ..., size - 1. It appears in plans only.
IOTA = OpDef("Iota", lambda size, dtype: Spec(dtype, (size,)), file_form=Unshared.PLAN_ONLY)

FILL = OpDef("Fill", known={0: "dims"}, file_form=FileForm("index_type T"))
FILL.gradient(lambda op, grad: [None, reduce_sum(grad)])
FILL.rewrite(lambda value, dims: BROADCAST_TO(value, shape=dims))
FILL.static_value(static_rearrangement(np.full, data=1))


def fill(dims: Any, value: Any, name: str | None = None) -> Tensor:
    """A tensor of shape `dims` whose every element is the scalar `value`."""
    with name_scope(name, "Fill", [dims, value]) as scope:
        return FILL.build(as_shape(dims), convert_to_tensor(value), name=scope)


@FILL.shape_rule
def _fill_shape(value: Spec, dims: Any) -> Spec:
    with_rank(value, 0, "the value")
    return Spec(value.dtype, as_sizes(dims))


def _filled(shape: Any, number: int, dtype: DType, name: str) -> Tensor:
    with name_scope(name, values=[shape]) as scope:
        dims = as_shape(shape)
        if not dims.shape.ndims:  # one size stands for a vector
            dims = reshape(dims, [-1])
        element = "" if dtype is dtypes.string and not number else dtype.as_numpy_dtype(number)
        return FILL.build(dims, constant(element, dtype), name=scope)


def zeros(shape: Any, dtype: Any = dtypes.float32, name: str | None = None) -> Tensor:
    """A tensor of zeros."""
    return _filled(shape, 0, as_dtype(dtype), name or "zeros")


def ones(shape: Any, dtype: Any = dtypes.float32, name: str | None = None) -> Tensor:
    """A tensor of ones."""
    return _filled(shape, 1, as_dtype(dtype), name or "ones")


def _filled_like(value: Any, number: int, dtype: Any, name: str) -> Tensor:
    tensor = convert_to_tensor(value)
    with tensor.graph.as_default():
        # A static shape spares the run from needing `tensor`, which may be a placeholder that is not fed.
        dims = tensor.shape if tensor.shape.is_fully_defined() else shape_of(tensor)
        return _filled(dims, number, tensor.dtype if dtype is None else as_dtype(dtype), name)


def zeros_like(tensor: Any, dtype: Any = None, name: str | None = None, optimize: bool = True) -> Tensor:
    """Zeros in the shape of `tensor`, and by default of its dtype."""
    return _filled_like(tensor, 0, dtype, name or "zeros_like")


def ones_like(tensor: Any, dtype: Any = None, name: str | None = None, optimize: bool = True) -> Tensor:
    """Ones in the shape of `tensor`, and by default of its dtype."""
    return _filled_like(tensor, 1, dtype, name or "ones_like")


class Zero:
    """What a gradient rule gives for an input that the output depends on with a slope of zero, as a step does.

    Unlike None, it makes `gradients` give zeros. Unlike a tensor of zeros, it costs nothing on the way there.
    """


def with_zeros(grads: Sequence[Tensor | None], outputs: Sequence[Tensor]) -> list[Tensor]:
    """The gradients for an op's outputs, with zeros for those that have none."""
    return [zeros_like(output) if grad is None else grad for grad, output in zip(grads, outputs)]
