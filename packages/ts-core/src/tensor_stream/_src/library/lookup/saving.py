"""Mutable tables in checkpoints, each as a vector of keys and an array of values."""

from collections.abc import Callable, Sequence

from ...formats.checkpoints.reader import Checkpoint
from ...graph import errors
from ...graph.dtypes import Array
from ...graph.operation import Operation
from ...runtime.session import Session
from ..data.functions import resources_of
from .definitions import MutableTable


def _keys(op: Operation) -> list[str]:
    return [op.get_attr("saved_as") + suffix for suffix in ("-keys", "-values")]


def _table(session: Session, op: Operation) -> MutableTable:
    table: MutableTable = resources_of(session)[session.run(op.outputs[0])][0]
    return table


def saved_arrays(session: Session, tables: Sequence[Operation]) -> dict[str, Array]:
    """A table that has been built and then imported again is saved from its first copy."""
    return {key: x for op in reversed(tables) for key, x in zip(_keys(op), _table(session, op).exported())}


def restorer(
    session: Session, tables: Sequence[Operation], checkpoint: Checkpoint, needs_all: bool
) -> Callable[[], None]:
    """Read and check all the tables' entries. Only the resulting function changes the session."""
    restored = []
    for op in (op for op in tables if needs_all or _keys(op)[0] in checkpoint):
        table, (keys, values) = _table(session, op), map(checkpoint.get_tensor, _keys(op))
        try:
            restored.append((table, dict(table.pairs(keys, values))))
        except ValueError as error:
            raise errors.InvalidArgumentError._at(op, f"{checkpoint.prefix} does not fit: {error}") from None

    def restore() -> None:
        for table, entries in restored:
            table.entries = entries

    return restore
