"""Copies a session's state out and back in, without running or planning anything."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from ..graph.dtypes import Array
from ..graph.graph import Graph
from ..graph.operation import Operation
from .eager import _Executor
from .session import Session


class Snapshot(NamedTuple):
    read: Callable[[Operation], Array]  # a new copy of a variable's value
    draws: Mapping[str, int]  # how often each seeded random op has drawn, by its name


def eager_session(graph: Graph) -> Session | None:
    """The session that holds a graph's variables under eager execution."""
    return graph._eager._session if isinstance(graph._eager, _Executor) else None


@contextmanager
def snapshot_of(session: Session) -> Iterator[Snapshot]:
    """The state between two runs. Runs wait until the block ends, so that it can copy one variable at a time."""
    with session._turns.lock:
        store = session._open_store()
        draws = {op.name: count for op, count in store.draws.items()}
        yield Snapshot(lambda variable: store.value_of(variable).to_host(), draws)


def restore_state(session: Session, values: Mapping[Operation, Array], draws: Mapping[str, int] | None) -> None:
    """The session keeps the arrays, and moves each to a device when a run first needs it there.

    Only seeded random ops go on from `draws`, though a checkpoint may count others. None leaves them all as they are.
    """
    with session._turns.lock:
        session._turns.wait_to_write(values)
        store, ops = session._open_store(), session.graph._operations
        store.write(values)
        if draws is not None:
            store.draws = {ops[name]: n for name, n in draws.items() if name in ops and not _is_unseeded(ops[name])}


def _is_unseeded(op: Operation) -> bool:
    return op._attrs.get("seed") == 0 and not op._attrs.get("seed2")
