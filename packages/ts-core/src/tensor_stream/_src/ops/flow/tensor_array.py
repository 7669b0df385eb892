"""Arrays of tensors, for loops to fill. One is a single tensor whose first axis is the index."""

from contextlib import AbstractContextManager
from typing import Any, Self

from ...graph import dtypes
from ...graph.dtypes import as_dtype
from ...graph.nesting import Carrier, flatten, map_nested
from ...graph.operation import Operation
from ...graph.scopes import name_scope
from ...graph.shapes import TensorShape, describe
from ...graph.tensor import Spec, Tensor
from ...ir.nodes import Value
from ...ir.op_def import OpDef
from ..array.concatenation import concat
from ..array.cumulative import cumsum, reduce_prod
from ..array.gathering import gather
from ..array.masks import boolean_mask
from ..array.ranges import range_
from ..array.row_primitives import PUT, checked
from ..array.slice_primitives import EMBED
from ..array.slice_primitives import zeros as zero_value
from ..array.sorting import sort
from ..basic.arithmetic import maximum, minimum
from ..basic.assertions import ASSERT
from ..basic.casts import cast
from ..basic.checks import ensure_shape
from ..basic.control import identity, no_op
from ..basic.filling import ones_like, zeros, zeros_like
from ..basic.logic import equal, not_equal, select
from ..basic.reductions import reduce_max, reduce_sum
from ..basic.shapes import broadcast_to, expand_dims, rank, reshape, shape
from ..basic.shapes import size as size_of
from ..basic.sources import as_indices, convert_to_tensor

# The element shape of an array whose real one is not known yet. No program's elements are both empty and of this rank,
# so planning can tell from the shape alone that nothing was written, and a run does no work to check it.
_UNKNOWN = (0,) * 8
_LEAST_ROOM = 16  # in elements
_NEVER_WRITTEN = (
    "this TensorArray was never written, so the shape of its elements is unknown; "
    "use the array that write() returns, or give an element_shape"
)

# The array with `length` elements, some of them replaced. The first write settles their shape.
_WRITE = OpDef("TensorArrayPut", known={3: "length"})


def is_unwritten(shape: tuple[int, ...]) -> bool:
    return shape[1:] == _UNKNOWN


@_WRITE.shape_rule
def _write_shape(array: Spec, indices: Spec, rows: Spec, length: int | None) -> Spec:
    return Spec(array.dtype, (length, *rows.shape[1:]) if isinstance(rows, Value) else None)


@_WRITE.rewrite
def _rewrite_write(array: Value, indices: Value, rows: Value, length: int) -> Value:
    whole = (length, *rows.shape[1:])
    if is_unwritten(array.shape):
        array = zero_value(array, whole)
    elif array.shape[1:] != whole[1:]:
        raise ValueError(f"its elements have the shape {describe(array.shape[1:])}, not {describe(whole[1:])}")
    elif array.shape != whole:
        array = EMBED(array, shape=whole, starts=(0,) * len(whole), steps=(1,) * len(whole))
    return PUT(array, checked(indices, length), rows) if indices.size else array


@_WRITE.gradient
def _write_gradient(op: Operation, grad: Tensor) -> list[Tensor | None]:
    array, indices, rows, length = op.inputs
    others = reshape(_WRITE.build(grad, indices, zeros_like(rows), length), [-1])
    return [reshape(others[: size_of(array)], shape(array)), None, gather(grad, indices)]


class TensorArray(Carrier):
    """A list of tensors of one dtype and shape, which can be a loop variable. Each write gives a new array.

    With `infer_shape=False` they need only have one rank. An element that has not been written is zeros, if
    `element_shape` or, with `infer_shape`, another write tells its shape. Otherwise reading it is an error. In a
    loop, a write costs only its own element.
    """

    def __new__(
        cls,
        dtype: Any = None,
        size: Any = None,
        dynamic_size: Any = None,
        *_: Any,
        infer_shape: bool = True,
        element_shape: Any = None,
        **__: Any,
    ) -> "TensorArray":
        if cls is TensorArray and not (infer_shape or TensorShape(element_shape).is_fully_defined()):
            return super().__new__(_Ragged)
        return super().__new__(_Growing if cls is TensorArray and dynamic_size else cls)

    def __init__(
        self,
        dtype: Any,
        size: Any = None,
        dynamic_size: bool | None = None,
        clear_after_read: bool | None = None,
        tensor_array_name: str | None = None,
        *,
        infer_shape: bool = True,
        element_shape: Any = None,
        colocate_with_first_write_call: bool = True,
        name: str | None = None,
    ) -> None:
        if size is None:
            raise ValueError("a TensorArray needs a size, which may be 0 if dynamic_size is set")
        self.dtype, self.dynamic_size = as_dtype(dtype), bool(dynamic_size)
        self._element_shape = [TensorShape(element_shape)]  # shared, so that what a loop's body learns is kept
        with name_scope(name, "TensorArray", [size]):
            size = as_indices(size)
            self._length = None if dynamic_size or size._static_value is None else size._static_value.item()
            sizes = self.element_shape.as_list() if self.element_shape.is_fully_defined() else _UNKNOWN
            self.flow = identity(zeros([size, *sizes], self.dtype))
            self.flow._spec = Spec(self.dtype, None)

    @property
    def element_shape(self) -> TensorShape:
        return self._element_shape[0]

    def size(self, name: str | None = None) -> Tensor:
        """The number of elements."""
        return identity(shape(self.flow)[0], name)

    def read(self, index: Any, name: str | None = None) -> Tensor:
        """One element."""
        with _once_written(self.flow):
            return self._shaped(gather(self.flow, _one_index(index, self.flow), name=name), [])

    def gather(self, indices: Any, name: str | None = None) -> Tensor:
        """Some elements, stacked."""
        indices = as_indices(indices, flatten(self.flow))
        with _once_written(whole := self._whole()):
            return self._shaped(gather(whole, indices, name=name), indices.shape.with_rank(1))

    def stack(self, name: str | None = None) -> Tensor:
        """All the elements, stacked."""
        with _once_written(whole := self._whole()):
            return self._shaped(identity(whole, name), [self._length])

    def concat(self, name: str | None = None) -> Tensor:
        """All the elements, joined along their first axis."""
        sizes, rest = shape(whole := self._whole()), self.element_shape[1:]
        is_known = rest.is_fully_defined()  # enough to join no elements
        with _once_written(whole, unless=equal(sizes[0], 0) if is_known else False):
            others = as_indices(rest) if is_known else sizes[2:]
            joined = reshape(whole, concat([[sizes[0] * sizes[1]], others], 0), name)
        joined.set_shape(TensorShape([None]).concatenate(self.element_shape[1:]))
        return joined

    def write(self, index: Any, value: Any, name: str | None = None) -> Self:
        """The array with one element set."""
        return self._with_rows(reshape(index, [1]), expand_dims(convert_to_tensor(value, self.dtype), 0), name)

    def unstack(self, value: Any, name: str | None = None) -> Self:
        """The array with its first elements set to the slices of `value`."""
        return self._with_rows(range_(shape(value)[0]), value, name)

    def scatter(self, indices: Any, value: Any, name: str | None = None) -> Self:
        """The array with some elements set to the slices of `value`."""
        indices, rows = as_indices(indices, flatten(self.flow)), convert_to_tensor(value, self.dtype)
        in_order = sort(indices := ensure_shape(indices, [None]))
        with (
            _requiring(equal(size_of(indices), shape(rows)[0]), "scatter needs one index for each slice"),
            _requiring(in_order[:-1] < in_order[1:], "scatter cannot write one element twice"),
        ):
            return self._with_rows(indices, rows, name)

    def split(self, value: Any, lengths: Any, name: str | None = None) -> Self:
        """The array with its elements set to pieces of `value`, which have these lengths along its first axis."""
        value = convert_to_tensor(value, self.dtype)
        known = (lengths := as_indices(lengths, [value]))._static_value
        lengths = ensure_shape(cast(lengths, dtypes.int32), [None])
        longest = maximum(reduce_max(lengths), 0) if known is None else int(known.max(initial=0))
        with (
            _requiring(
                equal(size_of(lengths), self.size()) | self.dynamic_size, "split needs a length for each element"
            ),
            _requiring(lengths >= 0, "split's lengths cannot be negative"),
            _requiring(equal(reduce_sum(lengths), shape(value)[0]), "split's lengths must add up to the value's"),
        ):
            return self._with_pieces(value, lengths, longest, name)

    def _with_pieces(self, value: Tensor, lengths: Tensor, longest: Tensor | int, name: str | None) -> Self:
        with _requiring(equal(lengths, longest), "pieces of different lengths need infer_shape=False"):
            rows = reshape(value, concat([[size_of(lengths), longest], shape(value)[1:]], 0))
        rows.set_shape(TensorShape([None, longest if isinstance(longest, int) else None]).concatenate(value.shape[1:]))
        return self._with_rows(range_(size_of(lengths)), rows, name)

    def _with_rows(self, indices: Any, value: Any, name: str | None) -> Self:
        rows = self._as_rows(value)
        self._element_shape[0] = rows.shape[1:]
        return self._put(indices, rows, name)

    def _as_rows(self, value: Any) -> Tensor:
        """Slices that have the array's element shape. What the graph cannot tell of theirs, planning checks."""
        rows = convert_to_tensor(value, self.dtype)
        wanted = rows.shape.merge_with(TensorShape([None]).concatenate(self.element_shape))
        return rows if wanted == rows.shape else ensure_shape(rows, wanted)

    def _put(self, indices: Any, rows: Tensor, name: str | None) -> Self:
        indices = cast(as_indices(indices, [self.flow]), dtypes.int32)
        length = maximum(self.size(), reduce_max(indices) + 1) if self.dynamic_size else self.size()
        return self._with_flow(_WRITE.build(self.flow, indices, rows, length, name=name))

    def identity(self) -> Self:
        """The same array, which waits for the control dependencies now in force."""
        return self._with_flow(map_nested(identity, self.flow))

    def close(self, name: str | None = None) -> Operation:
        """An operation that does nothing, as memory is freed by itself."""
        return no_op(name)

    def _whole(self) -> Tensor:
        return self._with_known_elements(self.flow)

    def _with_known_elements(self, flow: Tensor) -> Tensor:
        """A loop that never ran has not given the array the shape of its elements."""
        if not self.element_shape.is_fully_defined():
            return identity(flow)
        nothing = zeros([0, *self.element_shape.as_list()], self.dtype)
        return _WRITE.build(flow, zeros([0], dtypes.int32), nothing, self.size())

    def _shaped(self, tensor: Tensor, leading: Any) -> Tensor:
        tensor.set_shape(TensorShape(leading).concatenate(self.element_shape))
        return tensor


class _Growing(TensorArray):
    """A plain array with room to spare, which doubles when it is full; and an empty tensor whose length is the size."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.flow = self.flow, _of_length(shape(self.flow)[0])

    def size(self, name: str | None = None) -> Tensor:
        return identity(shape(self.flow[1])[0], name)

    def read(self, index: Any, name: str | None = None) -> Tensor:
        room = self.flow[0]
        with (
            _once_written(room),
            _requiring(
                cast(index := _one_index(index, room), dtypes.int32) < self.size(),
                "an index is outside the range of this TensorArray",
            ),
        ):
            return self._shaped(gather(room, index, name=name), [])

    def _put(self, indices: Any, rows: Tensor, name: str | None) -> Self:
        room = self.flow[0]
        indices, had = cast(as_indices(indices, [room]), dtypes.int32), shape(room)[0]
        length = maximum(self.size(), reduce_max(indices) + 1)
        needed = select(length > had, maximum(length, maximum(2 * had, _LEAST_ROOM)), had)
        return self._with_flow((_WRITE.build(room, indices, rows, needed, name=name), _of_length(length)))

    def _whole(self) -> Tensor:
        return self._with_known_elements(self.flow[0][: self.size()])


def _of_length(length: Tensor) -> Tensor:
    """Planning knows a shape where it would have to wait for a number."""
    marker = identity(zeros([length, 0], dtypes.bool_))
    marker._spec = Spec(dtypes.bool_, (None, 0))
    return marker


class _Plain(TensorArray):
    """One tensor, even if it grows."""


class _Ragged(TensorArray):
    """Two plain arrays: of the elements, flattened and padded to the longest, and of their shapes.

    A 1 precedes each shape, so that an element that was never written has a 0 there.
    """

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        size = self.size() if self._length is None else self._length
        rows = _Plain(self.dtype, size, self.dynamic_size, element_shape=[0])
        self.flow = rows, _Plain(dtypes.int32, size, self.dynamic_size)

    def size(self, name: str | None = None) -> Tensor:
        return identity(shape(flatten(self.flow)[0])[0], name)

    def read(self, index: Any, name: str | None = None) -> Tensor:
        row, marked = (gather(part.flow, _one_index(index, part.flow)) for part in self.flow)
        sizes = _written_shapes(expand_dims(marked, 0))[0]
        return self._shaped(reshape(row[: reduce_prod(sizes)], sizes, name), [])

    def gather(self, indices: Any, name: str | None = None) -> Tensor:
        rows, shapes = (gather(part.flow, indices) for part in self.flow)
        sizes = _common(_written_shapes(shapes))
        return self._shaped(reshape(rows[:, : reduce_prod(sizes)], concat([shape(rows)[:1], sizes], 0), name), [None])

    def stack(self, name: str | None = None) -> Tensor:
        return self._shaped(self.gather(range_(self.size()), name), [self._length])

    def concat(self, name: str | None = None) -> Tensor:
        (rows, marked), rest = flatten(self.flow), self.element_shape[1:]
        is_known = rest.is_fully_defined()
        shapes = _written_shapes(marked, may_be_none=is_known)
        others = as_indices(rest) if is_known else _common(shapes[:, 1:])
        kept = boolean_mask(reshape(rows, [-1]), reshape(range_(shape(rows)[1]) < reduce_prod(shapes, 1, True), [-1]))
        joined = reshape(kept, concat([[reduce_sum(shapes[:, :1])], others], 0), name)
        joined.set_shape(TensorShape([None]).concatenate(self.element_shape[1:]))
        return joined

    def _with_rows(self, indices: Any, value: Any, name: str | None) -> Self:
        value = self._as_rows(value)
        marked = broadcast_to(concat([[1], shape(value)[1:]], 0), [shape(value)[0], rank(value)])
        return self._with_padded(indices, value, marked, name)

    def _with_pieces(self, value: Tensor, lengths: Tensor, longest: Tensor | int, name: str | None) -> Self:
        count, column = size_of(lengths), expand_dims(lengths, 1)
        positions = minimum(cumsum(column, exclusive=True) + range_(longest), shape(value)[0] - 1)
        others = broadcast_to(shape(value)[1:], [count, rank(value) - 1])
        marked = concat([ones_like(column), column, others], 1)
        rows = reshape(value, [shape(value)[0], reduce_prod(shape(value)[1:])])
        return self._with_padded(range_(count), gather(rows, positions), marked, name)

    def _with_padded(self, indices: Any, padded: Tensor, marked: Tensor, name: str | None) -> Self:
        rows, shapes = self.flow
        new = reshape(padded, [shape(padded)[0], reduce_prod(shape(padded)[1:])])
        width = maximum(shape(rows.flow)[1], shape(new)[1])
        old, new = (concat([x, zeros([shape(x)[0], width - shape(x)[1]], self.dtype)], 1) for x in (rows.flow, new))
        return self._with_flow((rows._with_flow(old)._put(indices, new, name), shapes._put(indices, marked, None)))


def _requiring(condition: Tensor, problem: str) -> AbstractContextManager[Any]:
    """What is built in this scope runs only if the condition holds everywhere."""
    return condition.graph.control_dependencies([ASSERT.build_operation(condition, problem=problem)])


def _once_written(flow: Tensor, unless: Any = False) -> AbstractContextManager[Any]:
    if flow.op.type == _WRITE.type:
        return flow.graph.control_dependencies([])
    has_elements = not_equal(rank(flow), 1 + len(_UNKNOWN)) | (size_of(flow, out_type=dtypes.int64) > 0)
    return _requiring(has_elements | unless, _NEVER_WRITTEN)


def _one_index(index: Any, flow: Tensor) -> Tensor:
    index = as_indices(index, [flow])
    return index if index.shape.ndims == 0 else ensure_shape(index, [])


def _written_shapes(marked: Tensor, may_be_none: bool = False) -> Tensor:
    """The shapes of a ragged array's elements, which must all have been written."""
    marked = reshape(marked, shape(marked)[:2])  # before the first write, it has more axes
    count = shape(marked)[0]
    with _requiring(
        equal(reduce_sum(marked[:, :1]), count) & (count >= (0 if may_be_none else 1)),
        "an element of this TensorArray was never written, so its shape is unknown",
    ):
        return marked[:, 1:]


def _common(shapes: Tensor) -> Tensor:
    """The row that all of these repeat."""
    largest = maximum(reduce_max(shapes, 0), 0)
    with _requiring(equal(shapes, largest), "the array's elements differ in shape"):
        return identity(largest)
