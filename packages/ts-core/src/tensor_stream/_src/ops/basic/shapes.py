"""Asking for shapes, and the ops that rearrange elements without computing anything."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from ...graph import dtypes
from ...graph.dtypes import DType, as_dtype
from ...graph.operation import Operation
from ...graph.shapes import Dims, compatible, describe
from ...graph.sparse_tensor import Sparse, SparseTensorValue
from ...graph.tensor import Spec, Tensor, TensorLike
from ...ir.file_form import FileForm
from ...ir.nodes import Value, planner
from ...ir.op_def import OpDef
from ...ir.sizes import equal_shapes
from ...namespaces import upper_layer
from .casts import cast
from .control import identity
from .shape_rules import as_sizes, axis_of, broadcast, either, element_count
from .sources import as_indices, as_shape, constant, convert_to_tensor


def _size_type(out_type: Any) -> DType:
    dtype = as_dtype(out_type)
    if dtype not in (dtypes.int32, dtypes.int64):
        raise TypeError(f"out_type must be int32 or int64, not {dtype.name}")
    return dtype


def _dense_shape(value: Any) -> Tensor | None:
    """The sizes of a sparse tensor, or None for any other value."""
    parts = value.parts if isinstance(value, Sparse) else value
    return convert_to_tensor(parts.dense_shape, dtypes.int64) if isinstance(parts, SparseTensorValue) else None


def _static(x: Tensor, answer: Any, out_type: Any, name: str) -> Tensor:
    """What the graph already knows about `x` is a constant, which a run can fetch without computing or feeding `x`."""
    with x.graph.as_default():
        return constant(answer, _size_type(out_type), name=name)


SHAPE = OpDef(
    "Shape",
    lambda x, out_type: Spec(out_type, (None if x.shape is None else len(x.shape),)),
    file_form=FileForm(out_type=dtypes.int32),
)
SHAPE.static_value(lambda op: op.inputs[0]._spec.shape)
SHAPE.rewrite(lambda x, out_type: planner().constant(x.shape, out_type))


def shape(input: Any, name: str | None = None, out_type: Any = dtypes.int32) -> Tensor:
    """The shape that a tensor has when it runs, as a vector."""
    if (sizes := _dense_shape(input)) is not None:
        return identity(cast(sizes, _size_type(out_type)), name or "Shape")
    x = convert_to_tensor(input)
    if x.shape.is_fully_defined():
        return _static(x, x._spec.shape, out_type, name or "Shape")
    return SHAPE.build(x, out_type=_size_type(out_type), name=name)


def shape_n(input: Iterable[Any], out_type: Any = dtypes.int32, name: str | None = None) -> list[Tensor]:
    """The shape of each tensor."""
    return [shape(tensor, name, out_type) for tensor in input]


def size_along(x: Tensor, axis: int) -> Any:
    """One of the sizes of `x`: an integer if the graph knows it, and otherwise a scalar tensor."""
    static = None if x.shape.ndims is None else x.shape[axis_of(axis, x.shape.ndims)].value
    return shape(x)[axis] if static is None else static


SIZE = OpDef("Size", lambda x, out_type: Spec(out_type, ()), file_form=FileForm(out_type=dtypes.int32))
SIZE.rewrite(lambda x, out_type: planner().constant(x.size, out_type))


def size(input: Any, name: str | None = None, out_type: Any = dtypes.int32) -> Tensor:
    """The number of elements in a tensor, with the zeros of a sparse one."""
    if (sizes := _dense_shape(input)) is not None:
        count = upper_layer("_src.ops.array.cumulative:reduce_prod")(sizes)
        return identity(cast(count, _size_type(out_type)), name or "Size")
    x = convert_to_tensor(input)
    if x.shape.is_fully_defined():
        return _static(x, x.shape.num_elements(), out_type, name or "Size")
    return SIZE.build(x, out_type=_size_type(out_type), name=name)


RANK = OpDef("Rank", lambda x: Spec(dtypes.int32, ()))
RANK.rewrite(lambda x: planner().constant(len(x.shape), dtypes.int32))


def rank(input: Any, name: str | None = None) -> Tensor:
    """The number of a tensor's dimensions."""
    if (sizes := _dense_shape(input)) is not None:
        return size(sizes, name or "Rank")
    x = convert_to_tensor(input)
    return RANK.build(x, name=name) if x.shape.ndims is None else _static(x, x.shape.ndims, "int32", name or "Rank")


RESHAPE = OpDef("Reshape", known={1: "shape"})


def reshape(tensor: Any, shape: Any, name: str | None = None) -> Tensor:
    """The same elements in another shape. One size may be -1, and is then worked out."""
    tensor = convert_to_tensor(tensor)
    return RESHAPE.build(tensor, as_shape(shape, [tensor]), name=name)


def _resolved(source: Dims | None, shape: Any) -> Dims | None:
    if shape is None:
        return None
    wanted = shape if isinstance(shape, tuple) else (shape,)
    if wanted.count(-1) > 1:
        raise ValueError(f"only one size may be -1, but the shape is {wanted}")
    total, given = element_count(source), element_count(as_sizes(tuple(size for size in wanted if size != -1)))
    if total and wanted.count(None) == 1 and -1 not in wanted:  # only one size would fit
        others = math.prod(size for size in wanted if size is not None)
        if others and not total % others:
            return tuple(total // others if size is None else size for size in wanted)
    if total is None or given is None:
        return tuple(None if size == -1 else size for size in wanted)
    if -1 in wanted and not total and not given:  # with no elements, infer the size from the nonzero ones
        total, given = (element_count(tuple(abs(n or 1) for n in dims)) or 1 for dims in (source or (), wanted))
    elif total != given and (-1 not in wanted or not given or total % given):
        raise ValueError(f"the {total} elements of shape {describe(source)} do not fill the shape {describe(wanted)}")
    return tuple(total // given if size == -1 else size for size in wanted)


RESHAPE.shape_rule(lambda x, shape: Spec(x.dtype, _resolved(x.shape, shape)))


def _reshaped_back(op: Operation, grad: Tensor) -> Tensor:
    return reshape(grad, shape(op.inputs[0]))


RESHAPE.gradient(_reshaped_back)


@RESHAPE.static_value
def _same_elements(op: Operation) -> Any:
    """Propagates a static value through a reshape, so that a known size stays known."""
    value, result = op.inputs[0]._static_value, op.outputs[0]
    is_sized = result.dtype.is_integer and result.shape.is_fully_defined()
    return np.reshape(value, list(map(int, result.shape))) if is_sized and value is not None else None


@RESHAPE.rewrite
def _rewrite_reshape(x: Value, shape: Any) -> Value | None:
    if not isinstance(shape, tuple) or -1 in shape:
        return RESHAPE(x, shape=_resolved(x.shape, shape))
    return x if equal_shapes(shape, x.shape) else None


EXPAND_DIMS = OpDef("ExpandDims", known={1: "axis"}, file_form=FileForm("T Tdim"))
EXPAND_DIMS.gradient(_reshaped_back)
EXPAND_DIMS.static_value(_same_elements)


def expand_dims(input: Any, axis: Any = None, name: str | None = None, dim: Any = None) -> Tensor:
    """Insert a dimension of size 1 at `axis`."""
    input, axis = convert_to_tensor(input), either(axis=axis, dim=dim)
    if axis is None:
        raise ValueError("expand_dims needs an axis")
    return EXPAND_DIMS.build(input, as_indices(axis, [input]), name=name)


@EXPAND_DIMS.shape_rule
def _expanded(x: Spec, axis: Any) -> Spec:
    axis = axis[0] if isinstance(axis, tuple) and len(axis) == 1 else axis
    if x.shape is None or axis is None:
        return Spec(x.dtype, None if x.shape is None else (None,) * (len(x.shape) + 1))
    at = axis_of(axis, len(x.shape) + 1)
    return Spec(x.dtype, (*x.shape[:at], 1, *x.shape[at:]))


EXPAND_DIMS.rewrite(lambda x, axis: RESHAPE(x, shape=_expanded(x, axis).shape))

SQUEEZE = OpDef("Squeeze", file_form=FileForm(squeeze_dims=()))
SQUEEZE.gradient(_reshaped_back)
SQUEEZE.static_value(_same_elements)


def squeeze(input: Any, axis: Any = None, name: str | None = None, squeeze_dims: Any = None) -> Tensor:
    """Remove the given dimensions of size 1, or all of them."""
    axis = either(axis=axis, squeeze_dims=squeeze_dims)
    axes = () if axis is None else tuple(np.ravel(axis).tolist())
    return SQUEEZE.build(convert_to_tensor(input), squeeze_dims=axes, name=name)


@SQUEEZE.shape_rule
def _squeezed(x: Spec, squeeze_dims: tuple[int, ...]) -> Spec:
    if x.shape is None or (not squeeze_dims and None in x.shape):
        return Spec(x.dtype, None)
    axes = [axis_of(axis, len(x.shape)) for axis in squeeze_dims] or [at for at, n in enumerate(x.shape) if n == 1]
    if any(x.shape[axis] not in (1, None) for axis in axes):
        raise ValueError(f"the axes {squeeze_dims} of shape {describe(x.shape)} do not all have size 1")
    return Spec(x.dtype, tuple(size for axis, size in enumerate(x.shape) if axis not in axes))


SQUEEZE.rewrite(lambda x, squeeze_dims: RESHAPE(x, shape=_squeezed(x, squeeze_dims).shape))

BROADCAST_TO = OpDef("BroadcastTo", known={1: "shape"}, file_form=FileForm("T Tidx"))
BROADCAST_TO.rewrite(lambda x, shape: x if equal_shapes(shape, x.shape) else None)


def broadcast_to(input: Any, shape: Any, name: str | None = None) -> Tensor:
    """Repeat a tensor along new leading dimensions, and along those of size 1."""
    input = convert_to_tensor(input)
    return BROADCAST_TO.build(input, as_shape(shape, [input]), name=name)


@BROADCAST_TO.shape_rule
def _broadcast_to_shape(x: Spec, shape: Any) -> Spec:
    if not compatible(broadcast(as_sizes(shape), x.shape), shape):
        raise ValueError(f"the shape {describe(x.shape)} cannot be broadcast to {describe(shape)}")
    return Spec(x.dtype, shape)


TRANSPOSE = OpDef("Transpose", known={1: "perm"})

_REVERSED_AXES = OpDef("ReversedAxes", lambda x: Spec(dtypes.int32, (None if x.shape is None else len(x.shape),)))
_REVERSED_AXES.rewrite(lambda x: planner().constant(tuple(reversed(range(len(x.shape)))), dtypes.int32))


def transpose(a: Any, perm: Any = None, name: str | None = "transpose", conjugate: bool = False) -> Tensor:
    """Reorder the dimensions: dimension `i` of the result is dimension `perm[i]`. By default, reverse them."""
    a = convert_to_tensor(a)
    if perm is None:
        perm = _REVERSED_AXES.build(a) if a.shape.ndims is None else list(reversed(range(a.shape.ndims)))
    return TRANSPOSE.build(a, as_indices(perm, [a]), name=name)


def _from_front(perm: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(axis_of(axis, len(perm)) for axis in perm)


@TRANSPOSE.rewrite
def _rewrite_transpose(x: Value, perm: tuple[int, ...]) -> Value | None:
    if min(perm, default=0) < 0:
        return TRANSPOSE(x, perm=_from_front(perm))
    return x if list(perm) == sorted(perm) else None


def _is_known_permutation(perm: Any, length: int | None) -> bool:
    if perm is None or (isinstance(perm, tuple) and None in perm):
        return False
    if not isinstance(perm, tuple) or sorted(_from_front(perm)) != list(range(len(perm) if length is None else length)):
        raise ValueError(f"{perm} is not a permutation" + ("" if length is None else f" of {length} axes"))
    return True


@TRANSPOSE.shape_rule
def _transpose_shape(x: Spec, perm: Any) -> Spec:
    if _is_known_permutation(perm, None if x.shape is None else len(x.shape)) and x.shape is not None:
        return Spec(x.dtype, tuple(x.shape[axis] for axis in perm))
    ranked = perm if x.shape is None else x.shape
    return Spec(x.dtype, None if ranked is None else (None,) * len(ranked))


_INVERSE_AXES = OpDef(
    "InverseAxes", lambda perm: Spec(dtypes.int32, (None if perm is None else len(perm),)), known={0: "perm"}
)
_INVERSE_AXES.rewrite(lambda perm: planner().constant(np.argsort(_from_front(perm)), dtypes.int32))


def transposed_back(x: Tensor, perm: Tensor, name: str | None = None) -> Tensor:
    """Undo a transposition by `perm`."""
    return TRANSPOSE.build(x, _INVERSE_AXES.build(perm), name=name)


TRANSPOSE.gradient(lambda op, grad: transposed_back(grad, op.inputs[1]))


@_INVERSE_AXES.static_value
def _inverse_axes_static_value(op: Operation) -> Any:
    perm = op.inputs[0]._static_value
    return None if perm is None or None in perm else np.argsort(_from_front(tuple(perm)))


def _moved_last(rank: Any, axis: Any) -> tuple[int, ...]:
    at = axis_of(axis, rank)
    return (*range(at), *range(at + 1, rank), at)


_AXIS_LAST = OpDef("AxisLast", lambda rank, axis: Spec(dtypes.int32, (rank,)), known={0: "rank", 1: "axis"})
_AXIS_LAST.rewrite(lambda rank, axis: planner().constant(_moved_last(rank, axis), dtypes.int32))


def axis_last(x: Tensor, axis: Any) -> Tensor:
    """The permutation that moves one axis of `x` to the end. The rank and the axis may be unknown until the run."""
    if x.shape.ndims is None or isinstance(axis, TensorLike):
        return _AXIS_LAST.build(rank(x), as_indices(axis, [x]))
    return as_indices(_moved_last(x.shape.ndims, axis), [x])
