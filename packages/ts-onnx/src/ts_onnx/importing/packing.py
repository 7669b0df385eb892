"""Sequences whose length only a run can tell, such as those that a loop carries. Any other is a list of values."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self, TypeAlias

import tensor_stream as tf
from tensor_stream import Tensor
from tensor_stream.extend import Spec

from .values import Size, Value, number, size_of, vector


class SequenceSpec(NamedTuple):
    item: Spec | None  # what holds for every item, or None if it is known to have none


@dataclass(frozen=True, eq=False)
class Packed:
    """All the items' `elements` in one vector, and a row of `shapes` for each. Items may differ in size, not rank."""

    elements: Value
    shapes: Value
    item: Spec

    @classmethod
    def of(cls, items: list[Value] | Self, spec: Spec | None = None) -> Self:
        """`spec` is for an empty list, which cannot tell its dtype and rank."""
        if not isinstance(items, list):
            return items
        item = _ranked(common_item(*(x.spec for x in items), spec))
        elements = [tf.reshape(x.tensor, [-1]) for x in items] or [tf.zeros([0], item.dtype)]
        shapes = tf.reshape(vector(size for x in items for size in x.sizes), [len(items), len(item.shape or ())])
        return cls(Value(tf.concat(elements, 0)), Value(shapes), item)

    @classmethod
    def joining(cls, *parts: Self) -> Self:
        item = _ranked(common_item(*(part.item for part in parts)))
        elements, shapes = (tf.concat(list(each), 0) for each in zip(*(part.tensors for part in parts)))
        return cls(Value(elements), Value(shapes), item)

    def map(self, function: Callable[[Value], Value]) -> Self:
        return type(self)(function(self.elements), function(self.shapes), self.item)

    @property
    def tensors(self) -> tuple[Tensor, Tensor]:
        return self.elements.tensor, self.shapes.tensor

    @property
    def count(self) -> Size:
        return size_of(self.shapes.tensor, 0)

    def part(self, start: Size, stop: Size) -> Self:
        elements, shapes = self.tensors
        start, stop = number(start, tf.int64), number(stop, tf.int64)
        first, last = (tf.reduce_sum(tf.reduce_prod(shapes[:end], 1)) for end in (start, stop))
        return type(self)(Value(elements[first:last]), Value(shapes[start:stop]), self.item)

    def sizes(self, position: Size) -> list[Size]:
        """Those of one item."""
        return [
            self.shapes.tensor[position][axis] if size is None else size
            for axis, size in enumerate(self.item.shape or ())
        ]


Operand: TypeAlias = Value | list[Value] | Packed
OperandSpec: TypeAlias = Spec | SequenceSpec


def _ranked(item: Spec | None) -> Spec:
    if item is None:
        raise ValueError("the sequence is empty")
    if item.shape is None:
        raise NotImplementedError("the items of a sequence must have one rank, which is known before the model runs")
    return item


def common_item(*specs: Spec | None) -> Spec | None:
    """What holds for all of them."""
    if not (given := [each for each in specs if each is not None]):
        return None
    shapes = [each.shape or () for each in given]
    if any(each.shape is None for each in given) or len(set(map(len, shapes))) > 1:
        return Spec(given[0].dtype, None)
    return Spec(given[0].dtype, tuple(sizes[0] if len(set(sizes)) == 1 else None for sizes in zip(*shapes)))


def spec_of(x: Operand) -> OperandSpec:
    if isinstance(x, Value):
        return x.spec
    return SequenceSpec(x.item if isinstance(x, Packed) else common_item(*(each.spec for each in x)))


def common_spec(a: OperandSpec, b: OperandSpec) -> OperandSpec:
    if isinstance(a, SequenceSpec) and isinstance(b, SequenceSpec):
        return SequenceSpec(common_item(a.item, b.item))
    if isinstance(a, SequenceSpec) or isinstance(b, SequenceSpec):
        raise ValueError("a value is a sequence on one path, and a tensor on another")
    return common_item(a, b) or a


def tensor_specs(spec: OperandSpec) -> list[Spec]:
    """Those of the tensors in which such an operand passes through a branch or a loop."""
    if not isinstance(spec, SequenceSpec):
        return [spec]
    if spec.item is None:
        return []
    return [Spec(spec.item.dtype, (None,)), Spec(tf.int64, (None, len(_ranked(spec.item).shape or ())))]


def as_tensors(x: Operand, spec: OperandSpec) -> list[Tensor]:
    if not isinstance(spec, SequenceSpec):
        return [as_value(x).tensor]
    return [] if spec.item is None or isinstance(x, Value) else list(Packed.of(x, spec.item).tensors)


def from_tensors(tensors: list[Tensor], spec: OperandSpec) -> Operand:
    if not isinstance(spec, SequenceSpec):
        return Value(tensors[0])
    return [] if spec.item is None else Packed(Value(tensors[0]), Value(tensors[1]), spec.item)


def as_value(operand: Operand) -> Value:
    if not isinstance(operand, Value):
        raise NotImplementedError("it must be a tensor, and is a sequence")
    return operand
