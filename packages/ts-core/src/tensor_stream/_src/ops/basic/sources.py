"""Where tensors come from: constants, placeholders, and the conversion of Python values."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ...graph import dtypes
from ...graph.arrays import as_array
from ...graph.dtypes import Array, DType, as_dtype
from ...graph.graph import graph_of
from ...graph.indexed_slices import IndexedSlices
from ...graph.shapes import Dims, TensorShape, as_dims, describe, merge
from ...graph.tensor import OPERATOR_FUNCTIONS, Spec, Tensor, TensorLike, unwrapped
from ...ir.file_form import FileForm
from ...ir.nodes import Value, planner
from ...ir.op_def import OpDef
from .shape_rules import either

CONST = OpDef("Const", lambda value: Spec(as_dtype(value.dtype), value.shape), file_form=FileForm("-> dtype"))
CONST.static_value(lambda op: op.get_attr("value"))
CONST.rewrite(lambda value: planner().constant(value, as_dtype(value.dtype)))


def constant(
    value: Any, dtype: Any = None, shape: Any = None, name: str | None = "Const", verify_shape: bool = False
) -> Tensor:
    """A tensor that always has this value. If `shape` holds more elements than `value`, the last one is repeated."""
    array = as_array(value, None if dtype is None else as_dtype(dtype))
    if shape is not None:
        array = _fitted(array, tuple(map(int, TensorShape(shape))), verify_shape)
    array.flags.writeable = False
    return CONST.build(value=array, name=name)


def _fitted(array: Array, shape: tuple[int, ...], exactly: bool) -> Array:
    missing = int(np.prod(shape)) - array.size
    if exactly and array.shape != shape:
        raise TypeError(f"Const: expected a value of shape {describe(shape)}, but got {describe(array.shape)}")
    if array.size == 1:
        return np.full(shape, array.ravel()[0], array.dtype)
    if not array.size:
        return np.full(shape, b"" if array.dtype == object else 0, array.dtype)
    if missing < 0:
        raise ValueError(f"Const: {array.size} values do not fit the shape {describe(shape)}")
    return np.pad(array.ravel(), (0, missing), "edge").reshape(shape) if missing else array.reshape(shape)


PLACEHOLDER = OpDef("Placeholder", Spec, pure=False, file_form=FileForm(shape=None))


def placeholder(dtype: Any, shape: Any = None, name: str | None = None) -> Tensor:
    """A tensor whose value is fed to each run. A size of None, or a shape of None, accepts anything."""
    return PLACEHOLDER.build(dtype=as_dtype(dtype), shape=as_dims(shape), name=name)


@PLACEHOLDER.rewrite
def _rewrite_placeholder(dtype: DType, shape: Dims | None) -> Value:
    raise ValueError(f"this placeholder needs a value in feed_dict, of dtype {dtype.name} and shape {describe(shape)}")


PLACEHOLDER_WITH_DEFAULT = OpDef("PlaceholderWithDefault", file_form=FileForm("dtype", shape=None))
PLACEHOLDER_WITH_DEFAULT.gradient(lambda op, grad: grad)
PLACEHOLDER_WITH_DEFAULT.rewrite(lambda default, shape: default)


def placeholder_with_default(input: Any, shape: Any, name: str | None = None) -> Tensor:
    """A placeholder that has the value `input` in the runs that do not feed it."""
    return PLACEHOLDER_WITH_DEFAULT.build(convert_to_tensor(input), shape=as_dims(shape), name=name)


@PLACEHOLDER_WITH_DEFAULT.shape_rule
def _placeholder_with_default_shape(default: Spec, shape: Dims | None) -> Spec:
    merge(default.shape, shape)
    return Spec(default.dtype, shape)


def convert_to_tensor(
    value: Any, dtype: Any = None, name: str | None = None, preferred_dtype: Any = None, dtype_hint: Any = None
) -> Tensor:
    """A tensor as it is, a read of a variable, a list of tensors stacked, or anything else as a constant.

    Without a `dtype`, a constant takes `preferred_dtype`, also spelled `dtype_hint`, if it can.
    """
    if isinstance(value := unwrapped(value), TensorLike):
        if dtype is not None and value.dtype is not as_dtype(dtype):
            raise ValueError(f"expected a tensor of {as_dtype(dtype).name}, but '{value.name}' is {value.dtype.name}")
        return value._read()
    if isinstance(value, IndexedSlices):
        return convert_to_tensor(OPERATOR_FUNCTIONS["densify"](value), dtype)
    if _first_tensor(value) is not None:
        return convert_to_tensor(OPERATOR_FUNCTIONS["Pack"](value, name=name or "packed"), dtype)
    name = name or "Const/implicit"  # "Const" and "Const_1" are the user's
    if dtype is None and (hint := either(preferred_dtype=preferred_dtype, dtype_hint=dtype_hint)) is not None:
        with suppress(TypeError):
            return constant(value, hint, name=name)
    return constant(value, dtype, name=name)


def _first_tensor(value: Any) -> TensorLike | None:
    if isinstance(value, list | tuple):
        found = (_first_tensor(item) for item in value if not isinstance(item, int | float))
        return next((tensor for tensor in found if tensor is not None), None)
    value = value.values if isinstance(value, IndexedSlices) else unwrapped(value)
    return value if isinstance(value, TensorLike) else None


def as_operands(*values: Any) -> list[Tensor]:
    """Tensors for the operands of one op. Python and NumPy values take the dtype and the graph of the first tensor."""
    leader = _first_tensor(values)
    if leader is None:
        first = convert_to_tensor(values[0])
        return [first, *(convert_to_tensor(value, first.dtype) for value in values[1:])]
    with leader.graph.as_default():
        return [convert_to_tensor(value, leader.dtype if _first_tensor([value]) is None else None) for value in values]


def as_indices(value: Any, beside: Sequence[Tensor] = ()) -> Tensor:
    """An integer tensor for a shape, an axis or indices, in the graph of the tensors `beside` it."""
    with graph_of(beside).as_default():
        empty = isinstance(value, list | tuple | range) and not value
        tensor = convert_to_tensor(list(value) if isinstance(value, range) else value, dtypes.int32 if empty else None)
    if not tensor.dtype.is_integer:
        raise TypeError(f"shapes, axes and indices must be integers, but '{tensor.name}' is {tensor.dtype.name}")
    return tensor


def as_shape(value: Any, beside: Sequence[Tensor] = ()) -> Tensor:
    """`as_indices`, for a vector with a number for each axis."""
    return settle_stacked_rank(as_indices(value, beside), 1)


def settle_stacked_rank(tensor: Tensor, rank: int) -> Tensor:
    """A stack of shapeless tensors has no static shape. Where it must have this rank, its length is known after all."""
    op = tensor.op
    if tensor.shape.ndims is None and op.type == "Pack" and op.get_attr("axis") == 0 and rank:
        tensor.set_shape([len(op.inputs), *[None] * (rank - 1)])
    return tensor
