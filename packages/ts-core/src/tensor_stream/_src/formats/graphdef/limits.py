"""Limits on what a graph file may declare, since a few bytes of it could ask for any amount of memory or work."""

import math
from collections.abc import Iterable, Iterator

from ...graph import errors
from .attributes import MAX_CONSTANT_BYTES, dtype_of, listed_count
from .messages import AttrValue, NodeDef, TensorProto

# A file may list only a constant's first elements. This bounds the others, over all of a graph's constants.
MAX_UNLISTED_BYTES = 2**32
# Functions are built anew at each call.
MAX_CALL_DEPTH, MAX_CALLS = 16, 10_000
# Of a node's outputs, and of the elements of an input that decides a shape.
MAX_COUNT = 2**16


class Budget:
    """What one import has used up, over all its calls of functions."""

    def __init__(self) -> None:
        self._calls = self._unlisted_bytes = 0

    def call(self, depth: int) -> None:
        self._calls += 1
        if depth >= MAX_CALL_DEPTH or self._calls > MAX_CALLS:
            raise ValueError(f"its calls pass the limit of {MAX_CALLS:,}, or of {MAX_CALL_DEPTH} inside one another")

    def declare(self, nodes: Iterable[NodeDef]) -> None:
        """Count these nodes' constants, before any is built."""
        for node in nodes:
            self._unlisted_bytes += sum(map(_unlisted_bytes, _tensors(node.attr.values())))
            if self._unlisted_bytes > MAX_UNLISTED_BYTES:
                problem = (
                    f"with '{node.name}', the graph's constants declare {self._unlisted_bytes:,} bytes that it does "
                    f"not list, which is over the limit of {MAX_UNLISTED_BYTES:,}"
                )
                raise errors.ResourceExhaustedError(None, None, problem)


def _tensors(attrs: Iterable[AttrValue]) -> Iterator[TensorProto]:
    pending = list(attrs)
    while pending:
        field = (attr := pending.pop()).WhichOneof("value")
        if field == "func":
            pending += attr.func.attr.values()
        yield from [attr.tensor] if field == "tensor" else attr.list.tensor if field == "list" else ()


def _unlisted_bytes(proto: TensorProto) -> int:
    try:
        itemsize = dtype_of(proto.dtype).numpy.itemsize
    except TypeError:  # it is never built
        return 0
    count = math.prod(dim.size for dim in proto.tensor_shape.dim)
    return max(count - listed_count(proto), 0) * itemsize if count * itemsize <= MAX_CONSTANT_BYTES else 0
