"""Waits that end with the run's timeout, with Ctrl-C, and with the session."""

import threading
from collections.abc import Callable

from ...graph import errors
from ...graph.deadlines import seconds_left


class Monitor:
    """A resource for which threads wait. `_changed` guards its state."""

    def __init__(self) -> None:
        self._changed, self._is_released = threading.Condition(), False

    def release(self) -> None:
        """Its session calls this when it is closed or collected."""
        with self._changed:
            self._is_released = True
            self._changed.notify_all()

    def _wait_until(self, is_done: Callable[[], object]) -> None:
        """The caller holds the lock."""
        while not is_done():
            if self._is_released:
                raise errors.CancelledError(None, None, "the session has been closed")
            self._changed.wait(seconds_left())
