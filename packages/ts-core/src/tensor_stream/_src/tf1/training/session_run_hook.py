"""The interface between a monitored session and its hooks."""

from typing import Any, NamedTuple

from ...runtime.session import Session


class SessionRunArgs(NamedTuple):
    """What a hook adds to a run."""

    fetches: Any
    feed_dict: Any = None
    options: Any = None


class SessionRunValues(NamedTuple):
    """What a run gave for a hook's fetches. `run_metadata` is None unless the run was traced."""

    results: Any
    options: Any
    run_metadata: Any


class SessionRunContext:
    """One run, as its hooks see it. `session` is the plain session, whose runs call no hooks."""

    def __init__(self, original_args: SessionRunArgs, session: Session) -> None:
        self.original_args, self.session = original_args, session
        self.stop_requested = False

    def request_stop(self) -> None:
        """Make the monitored session's `should_stop` true once this run is over."""
        self.stop_requested = True


class SessionRunHook:
    """Subclass this to act around the runs of a monitored session."""

    def begin(self) -> None:
        """Called before the session is made. It is the last chance to add operations."""

    def after_create_session(self, session: Session, coord: Any) -> None:
        """Called once the variables have values."""

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        """Called before each run, to which it may add fetches and feeds."""
        return None

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        """Called after each run that succeeds."""

    def end(self, session: Session) -> None:
        """Called before the session closes, unless an error other than the end of the input closes it."""


def checked_hooks(hooks: Any) -> list[SessionRunHook]:
    listed = list(hooks or ())
    for hook in listed:
        if not isinstance(hook, SessionRunHook):
            raise TypeError(f"All hooks must be SessionRunHook instances, but one is {hook!r}")
    return listed
