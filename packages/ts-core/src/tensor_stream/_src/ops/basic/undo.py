"""Undoing what an interrupted run has done on the host, such as taking an element from an iterator."""

from collections.abc import Callable
from contextvars import ContextVar, copy_context
from typing import TypeVar

from ...graph.errors import DeadlineExceededError

_Result = TypeVar("_Result")
_actions: ContextVar[list[Callable[[], None]]] = ContextVar("what undoes the current run")


def undone_if_interrupted(run: Callable[[], _Result]) -> _Result:
    """Call `run`, which is one run of a session."""
    actions: list[Callable[[], None]] = []
    context = copy_context()  # unlike a `with` block, this is left cleanly wherever Ctrl-C arrives
    context.run(_actions.set, actions)
    try:
        return context.run(run)
    except (KeyboardInterrupt, DeadlineExceededError):
        while actions:
            actions.pop()()
        raise


def on_interrupt(undo: Callable[[], None]) -> None:
    """Have `undo` called if Ctrl-C or a timeout ends the current run before it commits."""
    _actions.get([]).append(undo)


def commit() -> None:
    """The current run's step is applied, so what it has done stands."""
    _actions.get([]).clear()


def has_something_to_undo() -> bool:
    return bool(_actions.get(None))
