"""Walks a subgraph from where the last stage stopped, and turns the order of reads and writes into data edges."""

from collections.abc import Container, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..graph import dtypes, errors
from ..graph.dtypes import DType
from ..graph.graph import Branch
from ..graph.operation import Operation
from ..graph.tensor import Tensor
from ..ir.nodes import Value, current_planner
from ..ir.op_def import DEFINITIONS, as_attribute
from ..ops.basic.shapes import RANK, SHAPE, SIZE
from ..ops.basic.sources import CONST
from ..ops.flow.loop_bodies import LOOPS
from ..ops.io.printing import call_back
from ..ops.state.variables import VARIABLE
from .builder import Ending, Question
from .inputs import Inputs
from .subgraph import Subgraph

if TYPE_CHECKING:
    from .loss_scaling import Scaling

# Each further choice doubles a stage's plans, where a new stage starts afresh.
_MOST_CHOICES = 2
_MEASURES = (SHAPE.type, SIZE.type, RANK.type)


class Choice(NamedTuple):
    """A conditional that waits for the operations of the branch that it has chosen."""

    op: Operation
    side: bool
    results: tuple[Tensor, ...]


class Point(NamedTuple):
    """Where a stage starts. All the runs that pass it share their plans from there on, however they got there."""

    position: int = 0  # of the next operation of the subgraph
    pending: tuple[Operation | Choice, ...] = ()  # before that one, the last first
    questions: tuple[tuple[Question, DType], ...] = ()  # that earlier stages have answered for the first of those
    endings: tuple[Ending, ...] = ()


START = Point()


class Lowering:
    """The state of the walk. `values` has what it has planned; `inputs` finds what earlier stages have left."""

    def __init__(self, subgraph: Subgraph, point: Point, inputs: Inputs) -> None:
        self.subgraph, self.inputs, self.builder = subgraph, inputs, inputs.builder
        self.values: dict[Hashable, Value] = {}
        self.done: dict[Operation, None] = {}
        self._position, self._pending = point.position, list(point.pending)
        self._sides: dict[Tensor | None, bool] = {
            each.op.inputs[0]: each.side for each in point.pending if isinstance(each, Choice)
        }
        self._is_reached: dict[Branch, bool] = {}
        self.scaling: Scaling | None = None
        if self.builder.placer.policy.precision is dtypes.float16:
            from . import loss_scaling

            if subgraph.is_outermost and loss_scaling.scaled_in(subgraph):
                self.scaling = loss_scaling.Scaling(subgraph, inputs)

    @property
    def point(self) -> Point:
        questions = tuple((question, value.dtype) for question, value in self.builder.answers.items())
        return Point(self._position, tuple(self._pending), questions, tuple(self.builder.endings.items()))

    @property
    def is_finished(self) -> bool:
        return not self._pending and self._position == len(self.subgraph.operations)

    def advance(self) -> Operation | None:
        """Go on to a loop, which it gives, or until the stage should end. It raises ValueNeeded if it cannot."""
        while not self.is_finished and not (self.done and self._should_end()):
            if not self._pending:
                self._pending.append(self.subgraph.operations[self._position])
                self._position += 1
            if isinstance(item := self._pending[-1], Choice):
                self.builder.begin(item.op, None)
                self.define(item.op, list(map(self.value_of, item.results)))
            elif not self._reaches(item):
                self.define(item, ())
            elif item.type in LOOPS:
                return item
            elif DEFINITIONS[item.type]._choice:
                self._choose(item)
            else:
                self.define(item, self._lowered(item))
        return None

    def _should_end(self) -> bool:
        """After a wait, variables must be read again, as other threads may have written them."""
        return self.builder.may_block or len(self.builder.choices) > _MOST_CHOICES

    def define(self, op: Operation, outputs: Iterable[Value | None]) -> None:
        """Give the current operation its outputs, and move on."""
        for tensor, value in zip(op.outputs, outputs):
            if value is None:
                continue
            if tensor not in self.subgraph.fed:
                value = self.scaling.adjusted(tensor, value) if self.scaling else value
                self.values[tensor] = value
                self.inputs.note_cause(tensor, value)
            for callback in tensor._breakpoints:
                call_back(callback, op, list(map(self.value_of, op._needed_inputs)), value)
        self.move_on()
        self.done[op] = None

    def move_on(self) -> None:
        self._pending.pop()
        self.builder.answers.clear()

    def _lowered(self, op: Operation) -> Sequence[Value]:
        definition, inputs = DEFINITIONS[op.type], self.inputs
        if definition is VARIABLE:
            return ()
        pinned = inputs.pin(op)
        slots = [inputs.slot(tensor) for tensor in op.inputs[: definition.variables]]
        self.builder.begin(op, slots[0].home if slots else pinned)
        data, deciding = definition._split(op.inputs[definition.variables :])
        attrs = {**op._attrs, **{name: self._attribute(tensor) for name, tensor in deciding.items()}}
        if op in self.subgraph.drained:
            attrs["waits"] = False
        operands: tuple[Any, ...] = (*slots, *map(self.value_of, data))
        return self.builder.emit(op.type, operands, attrs)

    def _attribute(self, tensor: Tensor) -> Any:
        value = self.value_of(tensor)
        if not value.dtype.is_integer:
            return as_attribute(self.builder.known(value))
        return as_attribute(np.array(self.builder.sizes(value), object).reshape(value.shape))

    def _choose(self, op: Operation) -> None:
        """Put the operations of the branch that a conditional takes before it."""
        self.builder.begin(op, None)
        rule, predicate = DEFINITIONS[op.type]._choice, op.inputs[0]
        array = (
            np.array(self._sides[predicate])
            if predicate in self._sides
            else self.builder.known(self.value_of(predicate))
        )
        assert rule
        results = tuple(rule(op, array))
        self._sides[predicate] = bool(array.item())
        done: list[Container[Operation]] = [self.subgraph.position, self.done]
        needed = self.subgraph.needed_for(results, done=done)
        if earlier := self._done_earlier(needed):
            needed = self.subgraph.needed_for(results, done=[*done, earlier])
        self.move_on()
        self._pending += [Choice(op, self._sides[predicate], results), *reversed(needed)]

    def _done_earlier(self, operations: list[Operation]) -> set[Operation]:
        found: set[Operation] = self.builder.observer.assume(lambda frame: frame.data.keys() & operations)
        return found

    def _reaches(self, op: Operation) -> bool:
        """What was built in a branch runs only if that branch is taken, whatever leads to it."""
        unknown, branch = [], op._branch
        while branch is not None and branch.predicate is not None and branch not in self._is_reached:
            if self._sides.get(branch.predicate) == branch.side:
                break
            unknown.append((branch, branch.predicate))
            branch = branch.outer
        is_reached = branch is None or self._is_reached.get(branch, True)
        for branch, predicate in reversed(unknown):
            if is_reached and predicate not in self._sides:
                self.builder.begin(predicate.op, None)
                self._sides[predicate] = bool(self.builder.known(self.value_of(predicate)))
            is_reached = self._is_reached[branch] = is_reached and self._sides[predicate] == branch.side
        return is_reached

    def find(self, key: Hashable, like: Tensor) -> Value | None:
        """What this walk or an earlier stage has under a key, with the dtype of `like`."""
        return self.values.get(key) or self.inputs.find(key, like)

    def value_of(self, tensor: Tensor) -> Value:
        if tensor in self.values:
            return self.values[tensor]
        op, subgraph = tensor._op, self.subgraph
        if tensor not in subgraph.fed and op.type == VARIABLE.type:
            stand_in = subgraph.stand_ins.get(tensor)
            return self.inputs.slot(tensor).value if stand_in is None else self.value_of(stand_in)
        if tensor not in subgraph.fed and op.type == CONST.type:
            return self.values.setdefault(tensor, self.builder.constant(op._attrs["value"], tensor.dtype))
        if (value := self.find(tensor, tensor)) is None:
            raise errors.InvalidArgumentError._at(op, "it has no value, as its branch of a cond was not taken")
        return value

    def later_use(self, tensor: Tensor) -> str | None:
        """What the stages after this one may need of a tensor: its "value", its "shape", or None."""
        subgraph, now = self.subgraph, self._position - bool(self._pending)
        if tensor in subgraph.kept or tensor in subgraph.wanted or tensor in subgraph.fed:
            return "value"
        readers = [op for op, at in subgraph.readers.get(tensor, ()) if at >= now and not self._is_past(op)]
        if any(op.type not in _MEASURES for op in readers):
            return "value"
        return "shape" if readers or tensor in subgraph.measured else None

    def _is_past(self, op: Operation) -> bool:
        branch = op._branch
        return op in self.done or (branch is not None and self._sides.get(branch.predicate, branch.side) != branch.side)

    @contextmanager
    def planning(self) -> Iterator[None]:
        token = current_planner.set(self.builder)
        try:
            yield
        except (ValueError, TypeError) as error:
            raise errors.InvalidArgumentError._at(self.builder.origin, error) from error
        finally:
            current_planner.reset(token)
