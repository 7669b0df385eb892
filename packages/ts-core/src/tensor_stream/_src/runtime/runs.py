"""One call of `Session.run`: it goes from stage to stage, and stores the variables once all of them have succeeded."""

from collections.abc import Callable, Collection, Hashable
from typing import Any

from ..graph.deadlines import seconds_left
from ..graph.dtypes import Array
from ..graph.operation import Operation
from ..ops.basic.undo import undone_if_interrupted
from ..planning.data import Datum, Frame
from ..planning.lowering import START, Point
from ..planning.subgraph import Subgraph
from .compiler import Compiler
from .execution import Executable
from .loops import run_loop
from .plans import Plans
from .store import Store
from .turns import Turns


class Run:
    """Its thread holds the session's lock."""

    def __init__(self, subgraph: Subgraph, store: Store, plans: Plans, compiler: Compiler, turns: Turns) -> None:
        self.store, self.session_state, self.draw = store, store.state, store.draw
        self.written: dict[Operation, Datum] = {}  # by the stages so far
        self._subgraph, self._plans, self._compiler, self._turns = subgraph, plans, compiler, turns
        self._read: set[Datum] = set()  # the stored values, that is
        self._is_waiting = True
        if turns.paused:
            turns.wait_to_write(subgraph.written)

    def stage_at(self, subgraph: Subgraph, point: Point, frame: Frame) -> Executable:
        self._current = executable = self._plans.find(subgraph, point, frame, self._is_waiting, self._compiler)
        self._is_waiting = executable.is_waiting
        return executable

    def results(self, feeds: dict[Hashable, Any]) -> list[Array | Datum]:
        try:
            return undone_if_interrupted(lambda: self.through(self._subgraph, feeds))
        except BaseException:
            self._turns.resume(self)
            raise

    def through(self, subgraph: Subgraph, data: dict[Hashable, Any]) -> list[Array | Datum]:
        """Run the whole run's subgraph, which gives its fetches; or a loop's, which leaves them in `data`."""
        frame, point = Frame(data, self), START
        while True:
            seconds_left()
            executable = self.stage_at(subgraph, point, frame)
            if (stage := executable.stage).ends_run:
                return executable.end_run(frame, self.written, self.store, self._read_by_others())
            executable.hand_on(frame, self.written)
            if stage.loop:
                run_loop(stage.loop, data, self)
            if stage.next is None:
                return []
            point = stage.next

    def variable(self, op: Operation) -> Datum:
        return self.written[op] if op in self.written else self.stored(op)

    def stored(self, op: Operation) -> Datum:
        self._read.add(datum := self.store.value_of(op))
        return datum

    def variables(self, ops: Collection[Operation]) -> list[Datum]:
        stored: list[Any] = list(map(self.store.variables.get, ops))
        if self.written or not all(stored):
            return list(map(self.variable, ops))
        self._read.update(stored)
        return stored

    def restore_point(self) -> Callable[[], None]:
        states: list[dict[Operation, Any]] = [self.written, self.store.draws, self.store.unseeded_draws]
        copies = [state.copy() for state in states]

        def take_back() -> None:
            for state, copy in zip(states, copies):
                state.clear()
                state.update(copy)

        return take_back

    def _read_by_others(self) -> list[Datum]:
        return [datum for paused in self._turns.paused.values() for datum in paused.read]

    def pausing(self, function: Callable[..., Any], *arguments: Any) -> Any:
        stage = self._current.stage
        guards, written = stage.builder.observer.guards, {*self.written, *stage.writes}
        observed = guards.observed
        self._turns.give_way(self, self._read, written)
        result = function(*arguments)
        self._turns.resume(self)
        if not written:
            self._turns.wait_to_write(self._subgraph.written)
        guards.bind(observed)  # another thread may have run the same stage
        return result
