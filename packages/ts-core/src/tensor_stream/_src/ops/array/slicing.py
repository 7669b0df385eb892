"""Slices and indexing."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...graph import dtypes
from ...graph.operation import Operation
from ...graph.scopes import name_scope
from ...graph.shapes import Dimension, Dims, describe
from ...graph.tensor import OPERATOR_FUNCTIONS, Spec, Tensor, TensorLike
from ...ir.file_form import FileForm
from ...ir.nodes import Value
from ...ir.op_def import OpDef, as_attribute
from ..basic.casts import cast
from ..basic.shapes import RESHAPE, reshape, shape
from ..basic.sources import as_indices, as_shape, convert_to_tensor
from ..basic.static_rules import static_rearrangement
from .concatenation import stack
from .gathering import dense_gather
from .masks import boolean_mask
from .slice_primitives import CROP, EMBED

SLICE = OpDef("Slice", known={1: "begin", 2: "size"}, file_form=FileForm("T Index"))
# The slice among zeros, in the shape that it was cut from.
SLICE_GRAD = OpDef("SliceGrad", lambda x, shape, **_: Spec(x.dtype, shape), known={1: "begin", 2: "shape"})
SLICE.gradient(lambda op, grad: SLICE_GRAD.build(grad, op.inputs[1], shape(op.inputs[0])))
SLICE_GRAD.gradient(lambda op, grad: SLICE.build(grad, op.inputs[1], shape(op.inputs[0])))
SLICE_GRAD.rewrite(lambda x, begin, shape: EMBED(x, shape=shape, starts=begin, steps=(1,) * len(shape)))


def slice_(input_: Any, begin: Any, size: Any, name: str | None = None) -> Tensor:
    """The box of this `size` that starts at `begin`. A size of -1 reaches the end."""
    x = convert_to_tensor(input_)
    begin, size = as_shape(begin, [x]), as_shape(size, [x])
    sizes = size._static_value
    if _moves(begin) and begin._static_value is not None and sizes is not None and sizes.shape == begin.shape:
        starts = [begin[axis] if start is None else start for axis, start in enumerate(begin._static_value.tolist())]
        for axis, length in enumerate(sizes.tolist()):
            if isinstance(starts[axis], Tensor) and (length or 0) > 0:
                x, starts[axis] = dense_gather(x, starts[axis] + np.arange(length), axis), 0
        begin = as_indices(starts, [x])
    return SLICE.build(x, begin, size, name=name)


@SLICE.shape_rule
def _sliced(x: Spec, begin: Any, size: Any) -> Spec:
    given = [part for part in (x.shape, begin, size) if part is not None]
    if not given:
        return Spec(x.dtype, None)
    if any(not isinstance(part, tuple) or len(part) != len(given[0]) for part in given):
        raise ValueError(f"begin {begin} and size {size} need an element for each axis of {describe(x.shape)}")
    sizes = []
    for whole, start, length in zip(*(part or (None,) * len(given[0]) for part in (x.shape, begin, size))):
        if length == -1:
            length = None if whole is None or start is None else whole - start
        if min(start or 0, length or 0) < 0 or (whole is not None and (start or 0) + (length or 0) > whole):
            raise ValueError(f"a slice of size {size} from {begin} does not fit in the shape {describe(x.shape)}")
        sizes.append(length)
    return Spec(x.dtype, tuple(sizes))


def _box(x: Any, begin: list[int], size: list[int]) -> Any:
    return x[tuple(slice(start, None if length == -1 else start + length) for start, length in zip(begin, size))]


SLICE.static_value(static_rearrangement(_box))
SLICE.rewrite(lambda x, begin, size: CROP(x, shape=_sliced(x, begin, size).shape, starts=begin, steps=(1,) * len(size)))

_NO_MASKS: dict[str, Any] = {f"{kind}_mask": 0 for kind in ("begin", "end", "ellipsis", "new_axis", "shrink_axis")}
STRIDED_SLICE = OpDef(
    "StridedSlice", known={1: "begin", 2: "end", 3: "strides"}, file_form=FileForm("T Index", **_NO_MASKS)
)
STRIDED_SLICE_GRAD = OpDef(
    "StridedSliceGrad",
    lambda x, shape, **_: Spec(x.dtype, shape),
    known={0: "shape", 1: "begin", 2: "end", 3: "strides"},
    file_form=FileForm("Index Index Index Index T", **_NO_MASKS),
)
STRIDED_SLICE.gradient(lambda op, g: STRIDED_SLICE_GRAD.build(shape(op.inputs[0]), *op.inputs[1:], g, **op._attrs))
STRIDED_SLICE_GRAD.gradient(lambda op, g: [*[None] * 4, STRIDED_SLICE.build(g, *op.inputs[1:4], **op._attrs)])


def strided_slice(
    input_: Any,
    begin: Any,
    end: Any,
    strides: Any = None,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
    var: Any = None,
    name: str | None = None,
) -> Tensor:
    """`input_[begin[0]:end[0]:strides[0], ...]`.

    Bit `i` of each mask changes entry `i`: to an open start, an open end, `...`, None, or the plain index `begin[i]`.
    """
    x = convert_to_tensor(input_)
    begin, end = as_indices(begin, [x]), as_indices(end, [x])
    if strides is None:
        strides = begin * 0 + 1 if begin.shape.num_elements() is None else [1] * int(begin.shape[0])
    masks = {"begin_mask": begin_mask, "end_mask": end_mask, "ellipsis_mask": ellipsis_mask}
    masks |= {"new_axis_mask": new_axis_mask, "shrink_axis_mask": shrink_axis_mask}
    return STRIDED_SLICE.build(x, begin, end, as_indices(strides, [x]), name=name, **masks)


def _index(x: Any, key: Any, name: str) -> Tensor:
    if isinstance(key, TensorLike | np.ndarray) and dtypes.bool_ == key.dtype:
        return boolean_mask(x, key)
    # A list of numbers alone is refused, as NumPy reads it as rows and TensorFlow as an index for each axis.
    is_spread = isinstance(key, list) and any(isinstance(item, slice) or item is None or item is ... for item in key)
    items = tuple(key) if is_spread or isinstance(key, tuple) else (key,)
    with name_scope(name, values=[x]) as scope:
        moving = [at for at, item in enumerate(items) if _is_index(item) and _moves(item)]
        if not moving:
            return sliced_by(x, items, scope)
        # The moving index goes first, so that an iteration and its gradient touch only the slice that it names.
        at, x = moving[0], convert_to_tensor(x)
        before, after = items[:at], items[at + 1 :]
        if any(item is ... for item in before):
            axis = -1 - sum(item is not None for item in after)
        else:
            axis = sum(item is not None for item in before)
        index, length = cast(items[at], dtypes.int32), shape(x)[axis]
        index += length * cast(index < 0, dtypes.int32)
        if not before and not after:
            return dense_gather(x, index, axis, scope)
        return _index(dense_gather(x, index, axis), before + after, scope)


def _is_index(item: Any) -> bool:
    return isinstance(item, TensorLike) and item.dtype.is_integer and item.shape.ndims == 0


def _moves(position: TensorLike) -> bool:
    """Whether an index may change between loop iterations. A slice is planned for each value, a gather once."""
    scope = position.graph._scopes.branch
    static = position._tensor._static_value
    return scope is not None and scope.is_in_loop and (static is None or None in static.ravel().tolist())


def sliced_by(x: Any, items: tuple[Any, ...], scope: str) -> Tensor:
    entries, masks = [], [0] * 5
    for position, item in enumerate(items):
        is_slice = isinstance(item, slice)
        is_index = not is_slice and item is not None and item is not ...
        parts = (item.start, item.stop, item.step) if is_slice else (item if is_index else None, None, None)
        entries.append([_bound(part, default) for part, default in zip(parts, (0, 0, 1))])
        flags = (
            is_slice and item.start is None,
            is_slice and item.stop is None,
            item is ...,
            item is None,
            is_index,
        )
        masks = [mask | flag << position for mask, flag in zip(masks, flags)]
    begin, end, strides = (stack(part) for part in zip(*entries)) if entries else ([], [], [])
    return strided_slice(x, begin, end, strides, masks[0], masks[1], masks[2], masks[3], masks[4], name=scope)


OPERATOR_FUNCTIONS["StridedSlice"] = _index


def _bound(item: Any, default: int) -> Any:
    if isinstance(item, TensorLike) and item.dtype.is_integer and item.shape.is_compatible_with(()):
        return cast(item if item.shape.ndims == 0 else reshape(item, []), dtypes.int64)
    if isinstance(item, np.ndarray) and not item.ndim:
        item = item[()]
    if item is None or (isinstance(item, int | np.integer | Dimension) and not isinstance(item, bool)):
        return np.int64(default if item is None else int(item))
    raise TypeError(f"an index must be an integer, a slice, None, ... or a scalar tensor, not {item!r}; see tf.gather")


class _Axis(NamedTuple):
    """What a slice does with one axis of its input or its output. Unknown parts are None."""

    start: int | None
    size: int | None
    step: int | None
    in_input: bool = True
    in_output: bool = True


def _axes(dims: Dims, begin: Any, end: Any, strides: Any, **masks: int) -> Iterator[_Axis]:
    if not (isinstance(begin, tuple) and isinstance(end, tuple) and isinstance(strides, tuple)) or not len(
        begin
    ) == len(end) == len(strides):
        raise ValueError(f"begin {begin}, end {end} and strides {strides} must be vectors of one length")
    flags = [{name.removesuffix("_mask") for name, mask in masks.items() if mask >> at & 1} for at in range(len(begin))]
    spare = len(dims) - sum(not flag & {"ellipsis", "new_axis"} for flag in flags)
    if spare < 0 or sum("ellipsis" in flag for flag in flags) > 1:
        raise ValueError(f"too many indices or ellipses for the shape {describe(dims)}")
    sizes = iter(dims)
    for start, stop, step, flag in zip(begin, end, strides, flags):
        if "ellipsis" in flag:
            yield from [_Axis(0, next(sizes), 1) for _ in range(spare)]
        elif "new_axis" in flag:
            yield _Axis(0, 1, 1, in_input=False)
        elif "shrink_axis" in flag:
            yield _Axis(_position(start, next(sizes)), 1, 1, in_output=False)
        else:
            yield _span(next(sizes), ... if "begin" in flag else start, ... if "end" in flag else stop, step)
    yield from (_Axis(0, size, 1) for size in sizes)


def _position(index: int | None, size: int | None) -> int | None:
    if index is None or size is None:
        return None
    if not -size <= index < size:
        raise ValueError(f"the index {index} is out of range for a dimension of size {size}")
    return index + size if index < 0 else index


def _span(size: int | None, start: Any, stop: Any, step: int | None) -> _Axis:
    """An open bound is `...`, since None means unknown."""
    if step == 0:
        raise ValueError("a stride cannot be zero")
    if size is None or step is None or None in (start, stop):
        return _Axis(None, None, None)
    if start is ... and stop is ... and step == 1:
        return _Axis(0, size, 1)
    step = int(step)
    least, greatest = (0, size) if step > 0 else (-1, size - 1)

    def clamped(bound: Any, default: int) -> Any:
        return default if bound is ... else max(bound + size, least) if bound < 0 else min(bound, greatest)

    first, end = clamped(start, least if step > 0 else greatest), clamped(stop, greatest if step > 0 else least)
    return _Axis(first, max(((end - first) * (step // abs(step)) + abs(step) - 1) // abs(step), 0), step)


@STRIDED_SLICE.shape_rule
def _strided(x: Spec, **attrs: Any) -> Spec:
    if x.shape is None or None in (attrs["begin"], attrs["end"], attrs["strides"]):
        return Spec(x.dtype, None)
    return Spec(x.dtype, tuple(axis.size for axis in _axes(x.shape, **attrs) if axis.in_output))


@STRIDED_SLICE.static_value
def _strided_slice_static_value(op: Operation) -> Any:
    """So that `tf.shape(x)[1]` is known wherever the static shape is."""
    vector, *bounds = (tensor._static_value for tensor in op.inputs)
    if vector is None or vector.ndim != 1 or any(bound is None or None in bound for bound in bounds):
        return None
    attrs = dict(zip(("begin", "end", "strides"), map(as_attribute, bounds)))  # type: ignore[arg-type]
    starts, sizes, steps = _grid(vector.shape, attrs | dict(op._attrs))
    return vector[starts[0] + steps[0] * np.arange(sizes[0])].reshape(list(map(int, op.outputs[0].shape)))


def _grid(dims: tuple[int, ...], attrs: dict[str, Any]) -> list[tuple[Any, ...]]:
    """The starts, sizes and steps along the input's axes."""
    axes = [axis for axis in _axes(dims, **attrs) if axis.in_input]
    return [tuple(axis[field] for axis in axes) for field in range(3)]


@STRIDED_SLICE.rewrite
def _rewrite_strided_slice(x: Value, **attrs: Any) -> Value:
    starts, sizes, steps = _grid(x.shape, attrs)
    return RESHAPE(CROP(x, shape=sizes, starts=starts, steps=steps), shape=_strided(x, **attrs).shape)


@STRIDED_SLICE_GRAD.rewrite
def _rewrite_strided_slice_grad(grad: Value, shape: tuple[int, ...], **attrs: Any) -> Value:
    starts, sizes, steps = _grid(shape, attrs)
    return EMBED(RESHAPE(grad, shape=sizes), shape=shape, starts=starts, steps=steps)
