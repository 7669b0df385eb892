"""The part of planning that does not depend on shapes: which operations run, in what order, and what they read."""

import functools
from collections import defaultdict
from collections.abc import Collection, Container, Hashable, Iterable, Iterator, Sequence
from typing import Any

from ..graph import errors
from ..graph.differentiation import Differentiation
from ..graph.graph import Branch
from ..graph.operation import Operation
from ..graph.tensor import Tensor
from ..ir.op_def import DEFINITIONS
from ..ops.basic.stand_ins import refuse_unsupported
from ..ops.flow.loop_bodies import LOOPS, branch_results, used_by
from .queue_order import dequeues_after, enqueues_first


class Subgraph:
    """The operations that some fetches need, in the order in which they were built.

    That order is valid for the data, and it is the order in which reads and writes of variables take effect. The
    operations of a conditional's branch are left out, until planning has chosen that branch.
    """

    is_outermost = True
    keeps_results = False  # on their devices
    resident: Collection[Hashable] = ()  # feeds that are to stay on a device
    counters: Collection[Tensor] = ()  # loop variables that the host counts
    kept: Collection[Hashable] = ()  # what must outlast it, if it has been computed
    measured: Collection[Tensor] = ()  # and the tensors whose shapes must

    def __init__(self, fetches: Sequence[Tensor], targets: Sequence[Operation], feeds: Iterable[Tensor]) -> None:
        self.fetches, self.targets, self.wanted = fetches, targets, set(fetches)
        self.given = self.fed = set(feeds)  # by the caller, which for a loop's body is the loop; and by the user
        self.done: Collection[Operation] = ()  # before it starts
        self.root = self  # the whole run's subgraph
        self.scaled: set[Differentiation] | None = None  # by the session's loss scale, once that has been worked out
        self.loops: dict[Operation, Any] = {}
        for tensor in self.fed:
            if tensor.op._branch and tensor.op._branch.is_in_loop:
                raise errors.InvalidArgumentError._at(tensor.op, "a tensor inside the body of a loop cannot be fed")

    @functools.cached_property
    def operations(self) -> list[Operation]:
        operations = self.needed_for(self.fetches, self.targets)
        return enqueues_first(operations, self.written) if dequeues_after(operations) else operations

    @functools.cached_property
    def drained(self) -> Container[Operation]:
        """The enqueues that must not wait for room, as the run itself makes some later."""
        pairs = dequeues_after(self.operations).items()
        return {op for op, others in pairs if any(self.position[op] < self.position[other] for other in others)}

    @functools.cached_property
    def position(self) -> dict[Operation, int]:
        return {op: at for at, op in enumerate(self.operations)}

    @functools.cached_property
    def used(self) -> set[Tensor | Operation]:
        """All that the run may need, inside branches and loops too."""
        return used_by((*self.fetches, *self.targets))

    @functools.cached_property
    def written(self) -> set[Operation]:
        """The variables that the run may write."""
        operations = (op for op in self.used if isinstance(op, Operation))
        return {tensor.op for op in operations for tensor in op.inputs[: DEFINITIONS[op.type].variables]}

    @functools.cached_property
    def stand_ins(self) -> dict[Tensor, Tensor]:
        """For a variable, the fed tensor that all its reads give."""
        return {tensor._stands_for: tensor for tensor in self.fed if tensor._stands_for is not None}

    def needed_for(
        self, tensors: Iterable[Tensor], targets: Iterable[Operation] = (), done: Sequence[Container[Operation]] = ()
    ) -> list[Operation]:
        needed: set[Operation] = set()
        branches: set[Branch] = set()
        pending, done = [*targets, *(tensor.op for tensor in tensors if tensor not in self.given)], [self.done, *done]
        while pending:
            op = pending.pop()
            replaced = op.outputs and not op.inputs and self.given.issuperset(op.outputs)
            if op not in needed and not replaced and not any(op in each for each in done):
                needed.add(op)
                pending += op.control_inputs
                inputs = [x for x in op._needed_inputs if op.type not in LOOPS or x in self.used]
                pending += (x.op for x in (*inputs, *_new_predicates(op, branches)) if x not in self.given)
        operations = sorted(needed, key=lambda op: op._index)
        refuse_unsupported(op for op in operations if self.is_outermost or op in self.used)
        return operations

    @functools.cached_property
    def readers(self) -> dict[Tensor, list[tuple[Operation, int]]]:
        """The operations that may read each tensor, each with the latest position at which it may run."""
        readers = defaultdict(list)
        seen, branches = {*self.operations, *self.done}, set[Branch]()
        for position, outermost in reversed(list(enumerate(self.operations))):
            pending = [outermost]
            while pending:
                op = pending.pop()
                predicates, is_conditional = list(_new_predicates(op, branches)), DEFINITIONS[op.type]._choice
                for predicate in predicates:
                    readers[predicate].append((outermost, position))
                for tensor in (op.inputs[0], *branch_results(op)) if is_conditional else op.inputs:
                    if op.type not in LOOPS or tensor in self.used:
                        readers[tensor].append((op, position))
                tensors = (*op._needed_inputs, *branch_results(op), *predicates)
                for other in (*op.control_inputs, *(x.op for x in tensors if x not in self.given)):
                    if other not in seen:
                        seen.add(other)
                        pending.append(other)
        return dict(readers)


def _new_predicates(op: Operation, seen: set[Branch]) -> Iterator[Tensor]:
    """Those of the branches around an operation that are not yet `seen`."""
    branch = op._branch
    while branch is not None and branch.predicate is not None and branch not in seen:
        seen.add(branch)
        yield branch.predicate
        branch = branch.outer
