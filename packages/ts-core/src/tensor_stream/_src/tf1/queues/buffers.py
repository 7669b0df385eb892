"""A queue as a session keeps it. Those who wait for it are served in the order in which they came."""

import bisect
import random
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from ...graph import errors
from ...graph.dtypes import Array, DType, as_dtype
from ...graph.shapes import Dims, compatible, describe
from ...ops.basic.undo import on_interrupt
from .waiting import Monitor

Element: TypeAlias = Sequence[Array]

FIFO, SHUFFLED, PRIORITY = "fifo", "shuffled", "priority"


@dataclass(eq=False)
class _Request:
    elements: deque[Element] = field(default_factory=deque)  # still to be put, or taken so far
    count: int = 0  # to take
    takes_fewer: bool = False
    is_done: bool = False
    error: errors.OpError | None = None


class Buffer(Monitor):
    def __init__(
        self,
        name: str,
        order: str,
        capacity: int,
        types: Sequence[DType],
        shapes: Sequence[Dims | None],
        min_after_dequeue: int = 0,
        seed: int = 0,
        seed2: int = 0,
    ) -> None:
        super().__init__()
        self.name, self.types, self.shapes, self.is_closed = name, tuple(types), shapes, False
        self._order, self._capacity, self._reserve = order, capacity, min_after_dequeue
        self._random = random.Random(seed << 32 | seed2 or None)
        self._elements: deque[Element] = deque()
        self._putters: deque[_Request] = deque()
        self._takers: deque[_Request] = deque()

    def size(self) -> int:
        return len(self._elements)

    def check(self, dtypes: Iterable[object], shapes: Iterable[Dims]) -> None:
        if (given := tuple(map(as_dtype, dtypes))) != self.types:
            raise ValueError(f"the queue '{self.name}' holds {self.types}, not {given}")
        for number, (shape, own) in enumerate(zip(shapes, self.shapes)):
            if not compatible(shape, own):
                raise ValueError(f"component {number} must have the shape {describe(own)}, not {describe(shape)}")

    def put(self, elements: Iterable[Element], waits: bool = True) -> None:
        """Unless it `waits`, what does not fit stays in line."""
        with self._changed:
            if self.is_closed:
                raise errors.CancelledError(None, None, f"the queue '{self.name}' is closed")
            if waits:
                self._await(_Request(deque(elements)), self._putters)
            else:
                self._putters.append(_Request(deque(elements)))
                self._serve()

    def take(self, count: int, takes_fewer: bool = False, is_final: bool = False) -> list[Element]:
        """Unless it `is_final`, the elements go back if Ctrl-C ends the run that has taken them."""
        request = _Request(count=count, takes_fewer=takes_fewer)
        on_interrupt(lambda: None if is_final and request.is_done else self._give_back(request.elements))
        try:
            with self._changed:
                self._await(request, self._takers)
        except errors.OpError:
            self._give_back(request.elements)
            raise
        return list(request.elements)

    def _give_back(self, elements: deque[Element]) -> None:
        with self._changed:
            while elements:
                self._elements.appendleft(elements.pop())
            if self._order == PRIORITY:
                self._elements = deque(sorted(self._elements, key=_priority))
            self._serve()

    def close(self, cancel_pending_enqueues: bool) -> None:
        with self._changed:
            self.is_closed = True
            while cancel_pending_enqueues and self._putters:
                self._finish(self._putters, errors.CancelledError(None, None, "the enqueue was cancelled"))
            self._serve()

    def _await(self, request: _Request, line: deque[_Request]) -> None:
        try:
            line.append(request)
            self._serve()
            self._wait_until(lambda: request.is_done)
        finally:
            if not request.is_done and request in line:
                line.remove(request)
        if request.error:
            raise request.error

    def _finish(self, line: deque[_Request], error: errors.OpError | None = None) -> bool:
        request = line.popleft()
        request.is_done, request.error = True, error
        self._changed.notify_all()
        return True

    def _serve(self) -> None:
        while (self._putters and self._serve_putter()) or (self._takers and self._serve_taker()):
            pass

    def _serve_putter(self) -> bool:
        """One step for the first in line. It says whether anything has changed."""
        if not (waiting := self._putters[0].elements):
            return self._finish(self._putters)
        if 0 <= self._capacity <= len(self._elements):
            return False
        if self._order == PRIORITY:
            bisect.insort(self._elements, waiting.popleft(), key=_priority)
        else:
            self._elements.append(waiting.popleft())
        return True

    def _serve_taker(self) -> bool:
        request, elements = self._takers[0], self._elements
        missing = request.count - len(request.elements)
        is_all = self.is_closed and not self._putters
        if not missing or (is_all and request.takes_fewer and request.elements and not elements):
            return self._finish(self._takers)
        if is_all and len(elements) < (1 if request.takes_fewer else missing):
            while request.elements:
                elements.appendleft(request.elements.pop())
            problem = (
                f"is closed and has insufficient elements (requested {request.count}, current size {len(elements)})"
            )
            return self._finish(self._takers, errors.OutOfRangeError(None, None, f"the queue '{self.name}' {problem}"))
        if len(elements) <= (0 if self.is_closed else self._reserve):
            return False
        if self._order == SHUFFLED:
            at = self._random.randrange(len(elements))
            elements[0], elements[at] = elements[at], elements[0]
        request.elements.append(elements.popleft())
        return True


def _priority(element: Element) -> int:
    return int(element[0])
