"""Making one tensor out of several, or out of copies of one."""

import functools
import math
from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np

from ...graph.operation import Operation
from ...graph.scopes import name_scope
from ...graph.shapes import describe, merge
from ...graph.tensor import OPERATOR_FUNCTIONS, Spec, Tensor, TensorLike
from ...ir.file_form import FileForm, Unshared
from ...ir.nodes import Value
from ...ir.op_def import OpDef
from ..basic.control import identity
from ..basic.filling import with_zeros
from ..basic.reductions import SUM
from ..basic.shape_rules import as_sizes, axis_of, common_dtype, element_count
from ..basic.shapes import BROADCAST_TO, EXPAND_DIMS, RESHAPE, SQUEEZE, shape
from ..basic.sources import as_indices, as_operands, as_shape, convert_to_tensor, settle_stacked_rank
from ..basic.static_rules import could_be_sizes, known_elements, static_rearrangement
from .slice_primitives import CROP, along

# Its kernels see at least two parts, none of them empty, and an axis counted from the front.
CONCAT = OpDef("ConcatV2", known={-1: "axis"}, file_form=FileForm("T*N Tidx"))


def concat(values: Any, axis: Any, name: str | None = "concat") -> Tensor:
    """Join tensors along an existing axis."""
    parts = list(values) if isinstance(values, list | tuple) else [values]
    if not parts:
        raise ValueError("concat needs at least one tensor")
    with name_scope(name, "concat", parts) as scope:
        tensors = as_operands(*parts)
        if len(tensors) == 1:
            return identity(tensors[0], scope)
        rank = max(tensor.shape.ndims or 0 for tensor in tensors)
        tensors = [settle_stacked_rank(tensor, rank) for tensor in tensors]
        return CONCAT.build(*tensors, as_indices(axis, tensors), name=scope)


@CONCAT.shape_rule
def _concat_shape(*parts: Spec, axis: Any) -> Spec:
    dtype, shapes = common_dtype(*parts), [part.shape for part in parts if part.shape is not None]
    if not shapes or axis is None:
        return Spec(dtype, (None,) * len(shapes[0]) if shapes else None)
    at = axis_of(axis, len(shapes[0]))
    try:
        common = functools.reduce(merge, ((*dims[:at], None, *dims[at + 1 :]) for dims in shapes), None) or ()
        lengths = [length for dims in shapes if (length := dims[at]) is not None]
    except (ValueError, IndexError):
        raise ValueError(f"the shapes {', '.join(map(describe, shapes))} may differ only along axis {axis}") from None
    return Spec(dtype, (*common[:at], sum(lengths) if len(lengths) == len(parts) else None, *common[at + 1 :]))


@CONCAT.static_value
def _concat_static_value(op: Operation) -> Any:
    parts = op.inputs[:-1]
    is_sizes = op.outputs[0].shape.ndims == 1 and all(map(could_be_sizes, parts))
    return np.concatenate(list(map(known_elements, parts))) if is_sizes else None


@CONCAT.rewrite
def _rewrite_concat(*parts: Value, axis: int) -> Value | None:
    filled, at = [part for part in parts if part.size], axis_of(axis, len(parts[0].shape))
    if len(filled) == 1:
        return filled[0]
    return CONCAT(*filled, axis=at) if filled and (len(filled) < len(parts) or axis < 0) else None


# The inverse of concat: `x` cut along the axis into pieces shaped like the parts.
UNCONCAT = OpDef("Unconcat", lambda x, *parts, axis: [Spec(x.dtype, part.shape) for part in parts], known={-1: "axis"})
CONCAT.gradient(lambda op, grad: UNCONCAT.build_operation(grad, *op.inputs).outputs)
UNCONCAT.gradient(lambda op, *grads: CONCAT.build(*with_zeros(grads, op.outputs), op.inputs[-1]))
UNCONCAT.rewrite(lambda x, *parts, axis: pieces(x, [part.shape[axis] for part in parts], axis))


def pieces(x: Value, lengths: Iterable[int], axis: int) -> list[Value]:
    """`x` cut along an axis into consecutive pieces of these lengths."""
    at, found, start = axis_of(axis, len(x.shape)), [], 0
    for length in lengths:
        found.append(CROP(x, **along(x.shape, at, length, start)))
        start += length
    return found


PACK = OpDef("Pack", file_form=FileForm("T*N", axis=0))
UNPACK = OpDef("Unpack", file_form=FileForm(axis=0))
PACK.gradient(lambda op, grad: unstack(grad, len(op.inputs), op.get_attr("axis")))
UNPACK.gradient(lambda op, *grads: stack(with_zeros(grads, op.outputs), op.get_attr("axis")))
PACK.rewrite(lambda *parts, axis: CONCAT(*(EXPAND_DIMS(part, axis=axis) for part in parts), axis=axis))
UNPACK.rewrite(lambda x, num, axis: [SQUEEZE(part, squeeze_dims=(axis,)) for part in pieces(x, [1] * num, axis)])


def stack(values: Iterable[Any], axis: int = 0, name: str | None = "stack") -> Tensor:
    """Join tensors of one shape along a new axis."""
    if isinstance(values, TensorLike) and axis == 0:
        return convert_to_tensor(values)
    parts = list(values)
    with name_scope(name, "stack", parts) as scope:
        if all(isinstance(part, int | float) for part in parts) and axis == 0:
            return convert_to_tensor(parts, name=scope)  # all the numbers decide the dtype, not only the first
        if not parts:
            raise ValueError(f"stack needs at least one tensor to make axis {axis}")
        return PACK.build(*as_operands(*parts), axis=int(axis), name=scope)


OPERATOR_FUNCTIONS["Pack"] = stack


@PACK.shape_rule
def _pack_shape(*parts: Spec, axis: int) -> Spec:
    dtype, common = common_dtype(*parts), functools.reduce(merge, (part.shape for part in parts))
    if common is None:
        return Spec(dtype, None)
    at = axis_of(axis, len(common) + 1)
    return Spec(dtype, (*common[:at], len(parts), *common[at:]))


@PACK.static_value
def _pack_static_value(op: Operation) -> Any:
    """A part whose own shape is unknown must have that of the others."""
    model = next((part for part in op.inputs if could_be_sizes(part)), None)
    if model is None:
        return None
    unknown = np.full(list(map(int, model.shape)), None)
    return np.stack([unknown if x._static_value is None else x._static_value for x in op.inputs], op.get_attr("axis"))


def unstack(value: Any, num: int | None = None, axis: int = 0, name: str | None = "unstack") -> list[Tensor]:
    """The slices of a tensor along an axis, as a list. Give `num` if the axis has no static size."""
    tensor = convert_to_tensor(value)
    if num is None and tensor.shape.ndims is not None:
        num = tensor.shape[axis_of(axis, tensor.shape.ndims)].value
    if num is None:
        raise ValueError(f"unstack needs `num`, because axis {axis} of the shape {tensor.shape} is unknown")
    parts = list(UNPACK.build_operation(tensor, num=int(num), axis=int(axis), name=name).outputs)
    if tensor.shape.ndims == 1 and tensor._known_value is not None:  # the sizes in a shape stay known
        for part, element in zip(parts, tensor._known_value):
            part._known_value = None if element is None else np.asarray(element)
    return parts


@UNPACK.shape_rule
def _unpack_shape(x: Spec, num: int, axis: int) -> list[Spec]:
    if x.shape is None:
        return [Spec(x.dtype, None)] * num
    at = axis_of(axis, len(x.shape))
    if x.shape[at] not in (None, num):
        raise ValueError(f"axis {axis} of the shape {describe(x.shape)} does not have size {num}")
    return [Spec(x.dtype, x.shape[:at] + x.shape[at + 1 :])] * num


TILE = OpDef("Tile", known={1: "multiples"})
# The sum of the tiles of a tensor.
TILE_GRAD = OpDef(
    "TileGrad",
    lambda x, multiples, shape: Spec(x.dtype, shape),
    known={1: "multiples", 2: "shape"},
    file_form=Unshared.NAMESAKE,
)
TILE.gradient(lambda op, grad: TILE_GRAD.build(grad, op.inputs[1], shape(op.inputs[0])))
TILE_GRAD.gradient(lambda op, grad: TILE.build(grad, op.inputs[1]))
TILE.static_value(static_rearrangement(np.tile))


def tile(input: Any, multiples: Any, name: str | None = None) -> Tensor:
    """Repeat a tensor `multiples[axis]` times along each axis."""
    input = convert_to_tensor(input)
    return TILE.build(input, as_shape(multiples, [input]), name=name)


@TILE.shape_rule
def _tile_shape(x: Spec, multiples: Any) -> Spec:
    if as_sizes(multiples) is None or x.shape is None:
        ranked = multiples if x.shape is None else x.shape
        return Spec(x.dtype, None if ranked is None else (None,) * len(ranked))
    if len(multiples) != len(x.shape):
        raise ValueError(f"the shape {describe(x.shape)} needs {len(x.shape)} multiples, not {multiples}")
    return Spec(x.dtype, tuple(0 if 0 in pair else element_count(pair) for pair in zip(x.shape, multiples)))


@TILE.decomposition
def _decompose_tile(x: Value, multiples: tuple[int, ...]) -> Value:
    pairs = list(zip(multiples, x.shape))
    single = RESHAPE(x, shape=tuple(chain(*((1, size) for size in x.shape))))
    return RESHAPE(BROADCAST_TO(single, shape=tuple(chain(*pairs))), shape=tuple(map(math.prod, pairs)))


@TILE_GRAD.decomposition
def _decompose_tile_grad(x: Value, multiples: tuple[int, ...], shape: tuple[int, ...]) -> Value:
    tiles = RESHAPE(x, shape=tuple(chain(*zip(multiples, shape))))
    return SUM(tiles, axes=tuple(range(0, len(tiles.shape), 2)), keep_dims=False)
