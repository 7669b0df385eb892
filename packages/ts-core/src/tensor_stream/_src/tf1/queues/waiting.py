"""Waits that end with the run's timeout, with Ctrl-C, and with the session."""

import threading
from collections.abc import Callable

from ...graph import errors
from ...graph.deadlines import seconds_left
from ...library.data.functions import HostSession, resources_of
from ...runtime.session import _SESSIONS

_POLL_SECONDS = 0.1


def wait_until(is_done: Callable[[], object], changed: threading.Condition, resource: object) -> None:
    """Wait, with the condition's lock held, for a change in one of a session's resources."""
    while not is_done():
        if not changed.wait(min(seconds_left() or _POLL_SECONDS, _POLL_SECONDS)) and _is_orphan(resource):
            raise errors.CancelledError(None, None, "the session has been closed")


def _is_orphan(resource: object) -> bool:
    try:
        owners = [each for each in _SESSIONS if each._store and not isinstance(each, HostSession)]
        return not any(resource is each for session in owners for each, _ in resources_of(session).values())
    except RuntimeError:  # another thread has just opened or closed a session; the next poll will tell
        return False
