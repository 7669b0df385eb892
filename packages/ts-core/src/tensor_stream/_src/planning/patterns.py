"""Following a stage's nodes from a value to its users, for passes that look for a computation that is spelt out."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..graph import dtypes
from ..ir.nodes import Node, Value
from ..ops.basic.shapes import TRANSPOSE

_SINGLE = {dtypes.float32, *dtypes.HALVES}


class NoMatch(Exception):
    pass


def expect(condition: object) -> None:
    if not condition:
        raise NoMatch


def _is_transparent(node: Node) -> bool:
    """Whether it keeps the elements in their order, give or take a rounding."""
    return node.type == "Reshape" or (node.type == "Cast" and {node.dtype, node.outputs[0].dtype} <= _SINGLE)


def source_of(value: Value) -> Value:
    while value.node and _is_transparent(value.node):
        value = value.node.inputs[0]
    return value


def is_zero(value: Value) -> bool:
    while value.node and (value.node.type == "BroadcastTo" or _is_transparent(value.node)):
        value = value.node.inputs[0]
    return value.constant is not None and not value.constant.any()


def swaps_matrices(node: Node) -> bool:
    rank = len(node.outputs[0].shape)
    return node.type == "Transpose" and node.attrs["perm"] == (*range(rank - 2), rank - 1, rank - 2)


class Use(NamedTuple):
    node: Node
    position: int

    @property
    def output(self) -> Value:
        return self.node.outputs[0]

    @property
    def others(self) -> list[Value]:
        return [x for at, x in enumerate(self.node.inputs) if at != self.position]


class Uses:
    """It sees through reshapes and casts. A value that leaves the stage can be part of no pattern."""

    def __init__(self, nodes: Sequence[Node], leaving: Iterable[Value]) -> None:
        self._leaving = set(map(source_of, leaving))
        self._uses: dict[Value, list[Use]] = defaultdict(list)
        for node in nodes:
            for position, value in enumerate(() if _is_transparent(node) else node.inputs):
                self._uses[source_of(value)].append(Use(node, position))

    def of(self, value: Value) -> list[Use]:
        expect(value not in self._leaving)
        return self._uses[value]

    def exactly(self, value: Value, *op_types: str) -> list[Use]:
        """Its uses, which must be by these op types alone, in their order."""
        uses = sorted(self.of(value), key=lambda use: use.node.type)
        expect([use.node.type for use in uses] == sorted(op_types))
        return [uses[sorted(op_types).index(op_type)] for op_type in op_types]


class Matrices(NamedTuple):
    """A product's operand, or its result: a matrix or a stack of them, which may be meant transposed."""

    value: Value
    is_transposed: bool

    @property
    def transposed(self) -> "Matrices":
        return Matrices(self.value, not self.is_transposed)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.value.shape[:-3:-1] if self.is_transposed else self.value.shape[-2:]

    @property
    def identity(self) -> tuple[object, ...]:
        """What it shares with the same matrices, however each was arranged."""
        value, repeated = self.value, None
        if (
            (node := source_of(value).node)
            and node.type == "BroadcastTo"
            and node.inputs[0].shape[-2:] == value.shape[-2:]
        ):
            value, repeated = node.inputs[0], node.outputs[0].shape
        order: Sequence[int] = range(len(value.shape))
        if (
            (node := source_of(value).node)
            and node.type == "Transpose"
            and node.outputs[0].shape[-2:] == value.shape[-2:]
        ):
            value, order = node.inputs[0], node.attrs["perm"]
        last = order[:-3:-1] if self.is_transposed else order[-2:]
        return source_of(value), value.shape, repeated, *order[:-2], *last

    def planned(self) -> Value:
        rank = len(self.value.shape)
        return TRANSPOSE(self.value, perm=(*range(rank - 2), rank - 1, rank - 2)) if self.is_transposed else self.value


def factors_of(product: Node) -> tuple[Matrices, Matrices]:
    left, right = (Matrices(x, product.attrs[f"transpose_{name}"]) for x, name in zip(product.inputs, "ab"))
    return left, right
