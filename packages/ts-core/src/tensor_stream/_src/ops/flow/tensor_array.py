"""Arrays of tensors, for loops to fill. One is a single tensor whose first axis is the index."""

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
from ..array.cumulative import reduce_prod
from ..array.gathering import gather
from ..array.masks import boolean_mask
from ..array.ranges import range_
from ..array.row_primitives import PUT, checked
from ..array.slice_primitives import EMBED
from ..array.slice_primitives import zeros as zero_value
from ..basic.arithmetic import maximum
from ..basic.assertions import ASSERT
from ..basic.casts import cast
from ..basic.control import identity, no_op
from ..basic.filling import zeros, zeros_like
from ..basic.logic import equal
from ..basic.reductions import reduce_all, reduce_max, reduce_sum
from ..basic.shapes import broadcast_to, expand_dims, reshape, shape
from ..basic.shapes import size as size_of
from ..basic.sources import as_indices, convert_to_tensor

# The array with `length` elements, some of them replaced. Until the first write it is empty, and has no element shape.
_WRITE = OpDef("TensorArrayPut", known={3: "length"})


@_WRITE.shape_rule
def _write_shape(array: Spec, indices: Spec, rows: Spec, length: int | None) -> Spec:
    return Spec(array.dtype, (length, *rows.shape[1:]) if isinstance(rows, Value) else None)


@_WRITE.rewrite
def _rewrite_write(array: Value, indices: Value, rows: Value, length: int) -> Value:
    whole = (length, *rows.shape[1:])
    if not array.size:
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

    With `infer_shape=False` they need only have one rank. An element that has not been written is zeros. A write
    copies the array, so `tf.scan` suits long sequences better.
    """

    def __new__(cls, *_: Any, infer_shape: bool = True, element_shape: Any = None, **__: Any) -> "TensorArray":
        return super().__new__(cls if infer_shape or TensorShape(element_shape).is_fully_defined() else _Ragged)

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
            sizes = self.element_shape.as_list() if self.element_shape.is_fully_defined() else [0]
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
        return self._shaped(gather(self.flow, index, name=name), [])

    def gather(self, indices: Any, name: str | None = None) -> Tensor:
        """Some elements, stacked."""
        indices = as_indices(indices, [self.flow])
        return self._shaped(gather(self.flow, indices, name=name), indices.shape.with_rank(1))

    def stack(self, name: str | None = None) -> Tensor:
        """All the elements, stacked."""
        return self._shaped(identity(self._whole(), name), [self._length])

    def concat(self, name: str | None = None) -> Tensor:
        """All the elements, joined along their first axis."""
        sizes = shape(whole := self._whole())
        joined = reshape(whole, concat([[sizes[0] * sizes[1]], sizes[2:]], 0), name)
        joined.set_shape(TensorShape([None]).concatenate(self.element_shape[1:]))
        return joined

    def write(self, index: Any, value: Any, name: str | None = None) -> Self:
        """The array with one element set."""
        return self.scatter(reshape(index, [1]), expand_dims(convert_to_tensor(value, self.dtype), 0), name)

    def unstack(self, value: Any, name: str | None = None) -> Self:
        """The array with its first elements set to the slices of `value`."""
        return self.scatter(range_(shape(value)[0]), value, name)

    def scatter(self, indices: Any, value: Any, name: str | None = None) -> Self:
        """The array with some elements set to the slices of `value`."""
        rows = convert_to_tensor(value, self.dtype)
        self._element_shape[0] = self.element_shape.merge_with(rows.shape[1:])
        return self._put(indices, rows, name)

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
        """A loop that never ran has not given the array the shape of its elements."""
        if not self.element_shape.is_fully_defined():
            return identity(self.flow)
        nothing = zeros([0, *self.element_shape.as_list()], self.dtype)
        return _WRITE.build(self.flow, zeros([0], dtypes.int32), nothing, self.size())

    def _shaped(self, tensor: Tensor, leading: Any) -> Tensor:
        tensor.set_shape(TensorShape(leading).concatenate(self.element_shape))
        return tensor


class _Ragged(TensorArray):
    """Two plain arrays: of the elements, flattened and padded to the longest, and of their shapes."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        size = self.size() if self._length is None else self._length
        self.flow = tuple(TensorArray(dtype, size, self.dynamic_size) for dtype in (self.dtype, dtypes.int32))

    def size(self, name: str | None = None) -> Tensor:
        return identity(shape(flatten(self.flow)[0])[0], name)

    def read(self, index: Any, name: str | None = None) -> Tensor:
        row, sizes = (gather(part.flow, index) for part in self.flow)
        return self._shaped(reshape(row[: reduce_prod(sizes)], sizes, name), [])

    def gather(self, indices: Any, name: str | None = None) -> Tensor:
        rows, shapes = (gather(part.flow, indices) for part in self.flow)
        sizes = _common(shapes)
        return self._shaped(reshape(rows[:, : reduce_prod(sizes)], concat([shape(rows)[:1], sizes], 0), name), [None])

    def stack(self, name: str | None = None) -> Tensor:
        return self._shaped(self.gather(range_(self.size()), name), [self._length])

    def concat(self, name: str | None = None) -> Tensor:
        rows, shapes = flatten(self.flow)
        kept = boolean_mask(reshape(rows, [-1]), reshape(range_(shape(rows)[1]) < reduce_prod(shapes, 1, True), [-1]))
        joined = reshape(kept, concat([[reduce_sum(shapes[:, :1])], _common(shapes[:, 1:])], 0), name)
        joined.set_shape(TensorShape([None]).concatenate(self.element_shape[1:]))
        return joined

    def scatter(self, indices: Any, value: Any, name: str | None = None) -> Self:
        (rows, shapes), value = self.flow, convert_to_tensor(value, self.dtype)
        self.element_shape.assert_is_compatible_with(value.shape[1:])
        count, sizes = shape(value)[0], shape(value)[1:]
        new = reshape(value, [count, reduce_prod(sizes)])
        width = maximum(shape(rows.flow)[1], shape(new)[1])
        old, new = (concat([x, zeros([shape(x)[0], width - shape(x)[1]], self.dtype)], 1) for x in (rows.flow, new))
        rows = rows._with_flow(old)._put(indices, new, name)
        return self._with_flow((rows, shapes._put(indices, broadcast_to(sizes, [count, size_of(sizes)]), None)))


def _common(shapes: Tensor) -> Tensor:
    """The row that all of these repeat."""
    largest = maximum(reduce_max(shapes, 0), 0)
    check = ASSERT.build_operation(reduce_all(equal(shapes, largest)), problem="the array's elements differ in shape")
    with shapes.graph.control_dependencies([check]):
        return identity(largest)
