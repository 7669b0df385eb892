"""The values that pass between a model's nodes, and the layouts in which they are computed.

ONNX puts channels first, and core's convolutions put them last. So a transposition is only recorded, and is built when
an op needs another order of axes than the one at hand. Ops that work in any order keep a convolution's.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

import tensor_stream as tf
from tensor_stream import extend
from tensor_stream.extend import Array

_MOST_ITEMS = 4096

Order: TypeAlias = tuple[int, ...]
Size: TypeAlias = Any  # an int, or an int64 scalar tensor if only a run can tell


class Origin(NamedTuple):
    """The node that gave a value."""

    op_type: str
    inputs: Sequence[Any]
    attributes: Mapping[str, Any]


class Value:
    """`source` transposed by `perm`. A constant also has its `array`, and enters the graph only if a node needs it.

    `convolved` says that it comes from a convolution, through ops that keep its axes, so another is likely to follow.
    """

    def __init__(self, source: Any, perm: Order | None = None, convolved: bool = False) -> None:
        is_constant = not isinstance(source, tf.Tensor)
        self.array: Array | None = np.asarray(source) if is_constant else None
        self._source: Any = self.array if is_constant else source
        self.perm, self.convolved = (None if perm is None or list(perm) == sorted(perm) else perm), convolved
        self.origin: Origin | None = None
        self._built: dict[Order | None, tf.Tensor] = {}

    def copy(self) -> "Value":
        """The same value for another graph, branch or loop, whose tensors this one must not reuse."""
        return Value(self._source, self.perm, self.convolved)

    @property
    def dtype(self) -> tf.DType:
        return tf.as_dtype(self._source.dtype)

    @property
    def shape(self) -> list[int | None] | None:
        dims = list(self.array.shape) if self.array is not None else static_shape(self._source)
        return dims if dims is None or self.perm is None else [dims[axis] for axis in self.perm]

    @property
    def spec(self) -> extend.Spec:
        return extend.Spec(self.dtype, None if self.shape is None else tuple(self.shape))

    @property
    def rank(self) -> int:
        return len(self.array.shape) if self.array is not None else rank_of(self._source)

    def size(self, axis: int) -> Size:
        axis = axis_of(axis, self.rank)
        if self.array is not None:
            return self.array.shape[axis]
        return size_of(self._source, self.perm[axis] if self.perm else axis)

    @property
    def sizes(self) -> list[Size]:
        return [self.size(axis) for axis in range(self.rank)]

    @property
    def tensor(self) -> tf.Tensor:
        """With its axes in ONNX's order."""
        return self._transposed(self.perm)

    def transposed(self, order: Iterable[int]) -> tf.Tensor:
        return self._transposed(self._composed(order))

    def lazily_transposed(self, order: Iterable[int]) -> "Value":
        if self.array is not None:
            return Value(self.array.transpose(tuple(order)))
        return Value(self._source, self._composed(order), self.convolved)

    def _composed(self, order: Iterable[int]) -> Order:
        order = tuple(order)
        if sorted(order) != list(range(len(order) if self.shape is None else self.rank)):
            raise ValueError(f"{list(order)} is not an order of the axes of a tensor of shape {self.shape}")
        return tuple(self.perm[axis] for axis in order) if self.perm else order

    def _transposed(self, perm: Order | None) -> tf.Tensor:
        perm = None if perm is None or list(perm) == sorted(perm) else perm
        if perm not in self._built:
            if self.array is not None:
                self._built[perm] = tf.constant(
                    np.asarray(self.array.transpose(perm) if perm else self.array, order="C")
                )
            else:
                self._built[perm] = tf.transpose(self._source, perm) if perm else self._source
        return self._built[perm]

    def ints(self) -> list[int] | None:
        return None if self.array is None else [int(each) for each in self.array.ravel()]

    def known(self, what: str) -> Array:
        if self.array is None:
            raise NotImplementedError(f"{what} must be a constant")
        return self.array

    def items(self) -> list[Size]:
        """The elements of a short vector of integers, such as a shape. Those that are known stay so."""
        if (known := self.ints()) is not None:
            return known
        flat = tf.cast(self.tensor if self.rank == 1 else tf.reshape(self.tensor, [-1]), tf.int64)
        if (count := flat.shape.num_elements()) is None:
            raise NotImplementedError("the number of sizes or axes must be known before the model runs")
        if count > _MOST_ITEMS:
            raise NotImplementedError(f"it has {count:,} sizes or axes, and the limit is {_MOST_ITEMS:,}")
        partial = extend.static_value(flat)
        return [flat[at] if partial is None or partial[at] is None else int(partial[at]) for at in range(count)]

    def item(self) -> Size:
        [only] = (self if self.shape is not None and None not in self.shape else Value(self.scalar)).items()
        return only

    @property
    def scalar(self) -> tf.Tensor:
        """Where ONNX asks for a scalar, models also give a vector of one element."""
        return tf.constant(self.array.reshape(())) if self.array is not None else scalar(self.tensor)


class Layout(NamedTuple):
    """The order of axes in which a node is computed: ONNX's own, or with the channels last."""

    order: Order | None = None
    convolved: bool = False

    @classmethod
    def channels_last(cls, rank: int) -> Self:
        return cls((0, *range(2, rank), 1), convolved=True)

    @classmethod
    def of(cls, *values: Value) -> Self:
        """The layout in which these operands, which may broadcast, need no transposition around a convolution."""
        if not any(x.convolved for x in values) or any(x.shape is None for x in values):
            return cls()
        rank = max(x.rank for x in values)
        is_last = any(x.convolved and x.perm == (0, rank - 1, *range(1, rank - 1)) for x in values)
        return cls.channels_last(rank) if is_last else cls(None, convolved=True)

    def tensor(self, value: Value) -> tf.Tensor:
        if self.order is None or value.rank == 0:
            return value.tensor
        if missing := len(self.order) - value.rank:
            value = reshaped(value, [1] * missing + value.sizes)
        return value.transposed(self.order)

    def axis(self, axis: int) -> int:
        return axis if self.order is None else self.order.index(axis_of(axis, len(self.order)))

    def arranged(self, by_axis: Sequence[Any]) -> list[Any]:
        return list(by_axis) if self.order is None else [by_axis[axis] for axis in self.order]

    def value(self, tensor: tf.Tensor) -> Value:
        return Value(tensor, self.order and tuple(map(self.axis, range(len(self.order)))), self.convolved)


def reshaped(value: Value, sizes: Sequence[Size]) -> Value:
    return Value(value.array.reshape(sizes) if value.array is not None else tf.reshape(value.tensor, vector(sizes)))


def along(value: Value, axis: int, rank: int) -> Value:
    """A vector, shaped to broadcast along one axis."""
    return reshaped(value, [-1] + [1] * (rank - 1 - axis_of(axis, rank)))


def axis_of(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise ValueError(f"a tensor of rank {rank} has no axis {axis}")
    return axis % rank


def static_shape(x: tf.Tensor) -> list[int | None] | None:
    return None if x.shape.ndims is None else x.shape.as_list()


def rank_of(x: tf.Tensor) -> int:
    if x.shape.ndims is None:
        raise NotImplementedError("the rank of its input must be known before the model runs")
    return x.shape.ndims


def size_of(x: tf.Tensor, axis: int) -> Size:
    size = None if x.shape.ndims is None else x.shape.as_list()[axis]
    return tf.shape(x, out_type=tf.int64)[axis] if size is None else size


def sizes_of(x: tf.Tensor) -> list[Size]:
    return [size_of(x, axis) for axis in range(rank_of(x))]


def vector(sizes: Iterable[Size]) -> tf.Tensor:
    sizes = list(sizes)
    return tf.stack(sizes) if any(map(tf.is_tensor, sizes)) else tf.constant(np.array(sizes, np.int64))


def scalar(x: tf.Tensor) -> tf.Tensor:
    return x if x.shape.ndims == 0 else tf.reshape(x, [])


def number(size: Size, dtype: tf.DType) -> tf.Tensor:
    return tf.cast(size, dtype) if tf.is_tensor(size) else tf.constant(np.array(size, dtype.as_numpy_dtype))


def larger(a: Size, b: Size) -> Size:
    return tf.maximum(a, b) if tf.is_tensor(a) or tf.is_tensor(b) else max(a, b)


def smaller(a: Size, b: Size) -> Size:
    return tf.minimum(a, b) if tf.is_tensor(a) or tf.is_tensor(b) else min(a, b)


def positions(count: Size, dtype: tf.DType = tf.int64) -> tf.Tensor:
    return tf.cast(tf.range(number(count, tf.int64)), dtype)


def at_least_single(x: tf.Tensor) -> tf.Tensor:
    """The half types are too coarse for the steps in between."""
    return tf.cast(x, extend.dtypes.at_least_float32(x.dtype))
