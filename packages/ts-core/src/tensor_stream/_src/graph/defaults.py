"""Each thread's default session, which `eval` and `run` reach through a protocol."""

import threading
from typing import Any, Protocol


class Runner(Protocol):
    def run(self, fetches: Any, feed_dict: Any = None) -> Any: ...


class _Sessions(threading.local):
    def __init__(self) -> None:
        self.stack: list[Runner] = []


sessions = _Sessions()


def get_default_session() -> Runner | None:
    """The session of the innermost `with session:` or `with session.as_default():` in this thread."""
    return sessions.stack[-1] if sessions.stack else None


def run_in(session: Runner | None, fetch: Any, feed_dict: Any) -> Any:
    session = session or get_default_session()
    if session is None:
        raise ValueError(f"there is no default session to run '{fetch.name}' in; pass session= or use `with session:`")
    return session.run(fetch, feed_dict)
