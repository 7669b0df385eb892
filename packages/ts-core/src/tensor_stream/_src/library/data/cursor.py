"""A session's place in a pipeline. Threads can share it, and Ctrl-C loses none of its elements."""

from __future__ import annotations

import queue
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress

from ...graph.deadlines import seconds_left
from ...ops.basic.undo import on_interrupt
from ...runtime.interrupts import interrupts_held
from .streams import Element

_POLL_SECONDS = 0.1  # on Windows, Ctrl-C does not end a wait for a lock


class Cursor:
    """Gives each element of `start()` to exactly one caller.

    A KeyboardInterrupt inside the pipeline would end a generator for good. So if an element `may_take_long`, it is made
    on a thread of its own, where no signal arrives: Ctrl-C ends only the wait, and the next caller gets the element.
    Any other element is made by the caller, which is quicker, and Ctrl-C takes effect afterwards.
    """

    def __init__(self, start: Callable[[], Iterator[Element]], may_take_long: bool) -> None:
        self._start = start
        self._elements: Iterator[Element] | None = None
        self._ready: deque[Element | BaseException | None] = deque()  # made, but not yet taken
        self._lock = threading.Lock()  # only for a pipeline with no worker, so no function of the program runs under it
        self._worker = _Worker() if may_take_long else None

    def take(self) -> Element | None:
        """The next element, or None at the end."""
        taken: list[Element | BaseException | None] = []
        on_interrupt(lambda: self._ready.extendleft(taken))
        while not taken:
            self._wait_until_ready()
            with suppress(IndexError):  # another caller was first
                taken.extend(map(deque.popleft, [self._ready]))  # one act in C, which Ctrl-C cannot split
        if isinstance(outcome := taken[0], BaseException):
            taken.clear()
            raise outcome
        return outcome

    def _wait_until_ready(self) -> None:
        if self._worker is None:
            with interrupts_held(), self._lock:
                self._make_ready()
        elif not self._ready:
            if not self._worker.thread.is_alive():  # this process is a fork
                self._worker = _Worker()
            self._worker.call(self._make_ready)

    def _make_ready(self) -> None:
        if not self._ready:
            try:
                if self._elements is None:
                    self._elements = self._start()
                self._ready.append(next(self._elements, None))
            except BaseException as error:
                self._ready.append(error)


class _Worker:
    """A thread that ends with this object. Unlike an executor's, it lets the program exit while a generator waits."""

    def __init__(self) -> None:
        self._jobs: queue.SimpleQueue[tuple[Callable[[], None], threading.Lock] | None] = queue.SimpleQueue()
        weakref.finalize(self, self._jobs.put, None).atexit = False
        self.thread = threading.Thread(target=self._serve, args=[self._jobs], name="tf.data", daemon=True)
        self.thread.start()

    def call(self, function: Callable[[], None]) -> None:
        if threading.current_thread() is self.thread:
            raise ValueError("a pipeline cannot read its own iterator")
        unfinished = threading.Lock()
        unfinished.acquire()
        self._jobs.put((function, unfinished))
        while not unfinished.acquire(timeout=_POLL_SECONDS):
            seconds_left()

    @staticmethod
    def _serve(jobs: queue.SimpleQueue[tuple[Callable[[], None], threading.Lock] | None]) -> None:
        while job := jobs.get():
            function, unfinished = job
            function()
            del job, function  # or an idle thread would keep its own pipeline alive
            unfinished.release()
