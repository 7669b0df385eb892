"""Stopping a program's threads together."""

import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from ...graph.errors import OutOfRangeError

_POLL_SECONDS = 0.1


class Coordinator:
    """Lets any thread ask all to stop, and raises the first one's exception in the thread that joins them.

    An exception of `clean_stop_exception_types`, by default OutOfRangeError, is a normal end.
    """

    def __init__(self, clean_stop_exception_types: Iterable[type[BaseException]] | None = None) -> None:
        self._clean = (OutOfRangeError,) if clean_stop_exception_types is None else tuple(clean_stop_exception_types)
        self._stop, self._lock = threading.Event(), threading.Lock()
        self._threads: list[threading.Thread] = []
        self._error: BaseException | None = None
        self.joined = False

    def request_stop(self, ex: Any = None) -> None:
        """Make `should_stop` true. `ex` is the cause: an exception, or what `sys.exc_info()` gave."""
        error = ex[1] if isinstance(ex, tuple) else ex
        with self._lock:
            if not self._stop.is_set() and not isinstance(error, self._clean):
                self._error = error
            self._stop.set()

    def should_stop(self) -> bool:
        """Whether a stop has been requested."""
        return self._stop.is_set()

    def wait_for_stop(self, timeout: float | None = None) -> bool:
        """Wait for a request to stop, and say whether one came in time."""
        return self._stop.wait(timeout)

    def clear_stop(self) -> None:
        """Forget the request to stop, and its cause."""
        with self._lock:
            self._error, self.joined = None, False
            self._stop.clear()

    @contextmanager
    def stop_on_exception(self) -> Iterator[None]:
        """Turn an exception into a request to stop."""
        try:
            yield
        except BaseException:
            self.request_stop(sys.exc_info())

    def register_thread(self, thread: threading.Thread) -> None:
        """Have `join` wait for this thread too."""
        self._threads.append(thread)

    def raise_requested_exception(self) -> None:
        """Raise the cause of the request to stop, if it had one."""
        if self._error is not None:
            raise self._error

    def join(
        self,
        threads: Iterable[threading.Thread] | None = None,
        stop_grace_period_secs: float = 120,
        ignore_live_threads: bool = False,
    ) -> None:
        """Wait for the threads. One that outlives a request to stop by the grace period is a RuntimeError."""
        awaited = [*self._threads, *(threads or ())]
        for thread in awaited:
            while thread.is_alive() and not self.should_stop():
                thread.join(_POLL_SECONDS)
        deadline = time.monotonic() + stop_grace_period_secs
        for thread in filter(threading.Thread.is_alive, awaited):
            thread.join(max(deadline - time.monotonic(), 0))
        self._threads, self.joined = [], True
        self.raise_requested_exception()
        if (alive := [thread.name for thread in awaited if thread.is_alive()]) and not ignore_live_threads:
            raise RuntimeError(f"these threads were asked to stop, and are still running: {', '.join(alive)}")
