"""Making elements on other threads, before they are asked for."""

import os
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeAlias

from ...graph import errors
from ...graph.dtypes import Array
from .streams import Element, State, Stream, element_of

_Outcome: TypeAlias = Element | BaseException | None  # None is the end
_Function: TypeAlias = Callable[[Element], Element]


def prefetched(source: Stream, count: int) -> Stream:
    return lambda state: _Ahead(source(state), [lambda element: element], count)


def mapped_in_parallel(source: Stream, function: Callable[[State, Element], list[Array]], threads: int) -> Stream:
    """Each thread has its own state, and so its own session. The elements keep their order."""

    def applied(state: State, element: Element) -> Element:
        return element_of(function(state, element))

    def start(state: State) -> Iterator[Element]:
        functions = [partial(applied, state.inner(("thread", number))) for number in range(threads)]
        return _Ahead(source(state), functions, 2 * threads)

    return start


def _attempt(function: Callable[..., Element | None], *arguments: Any) -> _Outcome:
    try:
        return function(*arguments)
    except BaseException as error:
        return error


class _Buffer:
    """What the threads share with their consumer: a slot for each element that has been started, in order."""

    def __init__(self, elements: Iterator[Element], capacity: int) -> None:
        self._elements, self._capacity, self._is_over = elements, capacity, False
        self._slots: deque[list[_Outcome]] = deque()
        self._reading, self._changed = threading.Lock(), threading.Condition()

    def fill(self, function: _Function) -> None:
        while True:
            slot: list[_Outcome] = []
            with self._reading:
                with self._changed:
                    self._changed.wait_for(lambda: self._is_over or len(self._slots) < self._capacity)
                    if self._is_over:
                        return
                    self._slots.append(slot)
                if (outcome := _attempt(next, self._elements, None)) is None:
                    self._is_over = True
            if isinstance(outcome, tuple):
                outcome = _attempt(function, outcome)
            with self._changed:
                slot.append(outcome)
                self._changed.notify_all()

    def take(self) -> _Outcome:
        with self._changed:
            self._changed.wait_for(lambda: self._slots and self._slots[0])
            if self._slots[0][0] is None:
                return None
            self._changed.notify_all()
            return self._slots.popleft().pop()

    def stop(self) -> None:
        with self._changed:
            self._is_over = True
            self._changed.notify_all()


class _Ahead(Iterator[Element]):
    """A thread for each function, which starts at the first element and ends with this object."""

    def __init__(self, elements: Iterator[Element], functions: Sequence[_Function], capacity: int) -> None:
        self._buffer, self._unstarted, self._process = _Buffer(elements, capacity), list(functions), os.getpid()
        weakref.finalize(self, _stop, self._buffer, self._process)

    def __next__(self) -> Element:
        if os.getpid() != self._process:
            problem = "this process is a fork, which lacks the threads that prefetch; initialise the iterator again"
            raise errors.FailedPreconditionError(None, None, problem)
        while self._unstarted:
            function = self._unstarted.pop()
            threading.Thread(target=self._buffer.fill, args=[function], name="tf.data prefetch", daemon=True).start()
        if isinstance(outcome := self._buffer.take(), BaseException):
            raise outcome
        if outcome is None:
            raise StopIteration
        return outcome


def _stop(buffer: _Buffer, process: int) -> None:
    if os.getpid() == process:  # a fork may have inherited a lock that is held
        buffer.stop()
