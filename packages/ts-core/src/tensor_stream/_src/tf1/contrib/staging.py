"""Holding tensors from one run to a later one."""

from collections.abc import Sequence
from typing import Any

from ...graph.nesting import flatten
from ..queues.classes import FIFOQueue

__all__ = ["StagingArea"]


class StagingArea:
    """A queue on the host, which has no limit if `capacity` is 0."""

    def __init__(
        self,
        dtypes: Sequence[Any],
        shapes: Any = None,
        names: Sequence[str] | None = None,
        shared_name: str | None = None,
        capacity: int = 0,
    ) -> None:
        self._queue, self._shapes = FIFOQueue(capacity or -1, dtypes, None, names, shared_name), shapes
        self._names = names

    def put(self, values: Any, name: str | None = None) -> Any:
        """An operation that adds a list or a dict of tensors."""
        return self._queue.enqueue(values, name)

    def get(self, name: str | None = None) -> Any:
        """The oldest tensors, which it removes. A run waits until there are some."""
        taken = self._queue.dequeue(name)
        tensors = [taken[key] for key in self._names] if self._names else flatten(taken)
        for x, shape in zip(tensors, self._shapes or ()):
            x.set_shape(shape)
        return taken if self._names else tensors

    def size(self, name: str | None = None) -> Any:
        """How many lists it holds."""
        return self._queue.size(name)
