"""Copies a session's state out and back in, without running or planning anything."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ..graph.dtypes import Array
from ..graph.graph import Graph
from ..graph.operation import Operation
from .eager import _Executor
from .session import Session


class Snapshot(NamedTuple):
    values: Mapping[Operation, Array]
    draws: Mapping[str, int] | None  # by op name; None leaves the random state as it is


def eager_session(graph: Graph) -> Session | None:
    """The session that holds a graph's variables under eager execution."""
    return graph._eager._session if isinstance(graph._eager, _Executor) else None


def take_snapshot(session: Session, variables: Iterable[Operation]) -> Snapshot:
    """Copies of these variables and of the random state, all from between the same two runs."""
    with session._lock:
        store = session._open_store()
        values = {variable: store.read(variable, None) for variable in variables}
        return Snapshot(values, {op.name: count for op, count in store.draws.items()})


def apply_snapshot(session: Session, snapshot: Snapshot) -> None:
    """The session keeps the arrays, and moves each to a device when a run first needs it there."""
    with session._lock:
        store, ops = session._open_store(), session.graph._operations
        for variable, array in snapshot.values.items():
            store.write(variable, array, None)
        if snapshot.draws is not None:
            store.draws = {ops[name]: count for name, count in snapshot.draws.items() if name in ops}
