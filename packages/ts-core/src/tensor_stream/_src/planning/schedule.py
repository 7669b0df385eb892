"""The part of planning that does not depend on shapes: which operations run, and in what order."""

import functools
from collections.abc import Collection, Container, Iterable, Sequence

from ..graph.operation import Operation
from ..graph.tensor import Tensor
from ..ir.op_def import DEFINITIONS
from ..ops.basic.stand_ins import refuse_unsupported
from ..ops.flow.loop_bodies import LOOPS, used_by


def conditions_of(op: Operation) -> Sequence[tuple[Tensor, bool]]:
    """The predicates on which an effect depends. One that was built in a branch keeps to it, however it is reached."""
    return op._branch.conditions if op._branch and (DEFINITIONS[op.type].variables or not op.outputs) else ()


class Schedule:
    """The operations that some fetches need, in the order in which they were built.

    That order is valid for the data, and it is the order in which reads and writes of variables take effect.
    """

    def __init__(
        self,
        fetches: Sequence[Tensor],
        targets: Sequence[Operation],
        feeds: Sequence[Tensor],
        done: Collection[Operation] = (),
        used: set[Tensor | Operation] | None = None,
    ) -> None:
        self.fetches, self.targets, self.feeds, self.done = fetches, targets, feeds, done
        self._fed, self._used = set(feeds), used
        self.operations = self.needed_for(fetches, targets, done)

    @functools.cached_property
    def used(self) -> set[Tensor | Operation]:
        """All that the run may need. A loop's body is given that of the whole run."""
        return self._used or used_by((*self.fetches, *self.targets))

    def needed_for(
        self, tensors: Iterable[Tensor], targets: Iterable[Operation] = (), done: Container[Operation] = ()
    ) -> list[Operation]:
        needed: set[Operation] = set()
        pending = [*targets, *(tensor.op for tensor in tensors if tensor not in self._fed)]
        while pending:
            op = pending.pop()
            replaced = op.outputs and not op.inputs and self._fed.issuperset(op.outputs)
            if op not in needed and op not in done and not replaced:
                needed.add(op)
                pending += op.control_inputs
                inputs = [x for x in op._needed_inputs if op.type not in LOOPS or x in self.used]
                inputs += (predicate for predicate, _ in conditions_of(op))
                pending += (tensor.op for tensor in inputs if tensor not in self._fed)
        operations = sorted(needed, key=lambda op: op._index)
        refuse_unsupported(operations)
        return operations
