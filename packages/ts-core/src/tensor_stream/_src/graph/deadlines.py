"""The time by which the run in progress must end."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from .errors import DeadlineExceededError

_deadline: ContextVar[float | None] = ContextVar("deadline", default=None)  # on the clock of `time.monotonic`


@contextmanager
def within(seconds: float) -> Iterator[None]:
    token = _deadline.set(time.monotonic() + seconds)
    try:
        yield
    finally:
        _deadline.reset(token)


def seconds_left() -> float | None:
    """How long the run may still take, or None if it has no timeout. With no time left, it raises."""
    if (end := _deadline.get()) is None:
        return None
    if (left := end - time.monotonic()) <= 0:
        raise DeadlineExceededError(None, None, "the run has taken longer than its timeout; no variable has changed")
    return left
