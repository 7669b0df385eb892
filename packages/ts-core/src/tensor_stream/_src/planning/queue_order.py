"""A run that both fills and drains a queue must not wait for itself, in whichever order the two were built."""

from collections.abc import Sequence, Set

from ..graph.operation import Operation
from ..ops.flow.loop_bodies import used_by

_ENQUEUES = {"QueueEnqueueV2", "QueueEnqueueManyV2"}
_DEQUEUES = {"QueueDequeueV2", "QueueDequeueManyV2", "ReaderReadV2"}


def dequeues_after(operations: Sequence[Operation]) -> dict[Operation, list[Operation]]:
    """For each enqueue that has any, the dequeues from its queue that it does not depend on."""
    dequeues, found = [op for op in operations if op.type in _DEQUEUES], {}
    for op in operations if dequeues else ():
        if op.type in _ENQUEUES and (same := [other for other in dequeues if op.inputs[0] in other.inputs]):
            needed = used_by([op])
            found[op] = [other for other in same if other not in needed]
    return {op: others for op, others in found.items() if others}


def enqueues_first(operations: list[Operation], written: Set[Operation]) -> list[Operation]:
    """Each enqueue, with all that it needs, moved before those dequeues.

    One that uses a variable of `written` stays, as reads and writes must keep the order in which they were built.
    """
    pairs = dequeues_after(operations)
    for op, dequeues in [*pairs.items()] * len(pairs):  # a move may take a dequeue past another queue's enqueue
        first, needed = min(map(operations.index, dequeues)), used_by([op])
        if first < operations.index(op) and written.isdisjoint(needed):
            operations = operations[:first] + sorted(operations[first:], key=lambda other: other not in needed)
    return operations
