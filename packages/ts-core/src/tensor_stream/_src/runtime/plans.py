"""A session's compiled stages."""

from collections import OrderedDict
from collections.abc import Hashable

from ..planning.data import Frame
from ..planning.lowering import Point
from ..planning.placement import Policy
from ..planning.stages import plan_stage
from ..planning.subgraph import Subgraph
from .compiler import Compiler
from .execution import Executable

# One bound covers all that a session has planned. Those used least recently go first.
_MOST_NODES, _NODES_FOR_A_STAGE, _FEWEST_STAGES = 100_000, 100, 16
_MOST_AT_ONE_POINT = 64  # a run tests their guards in turn


class Plans:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._at: dict[Hashable, list[Executable]] = {}
        self._by_use: OrderedDict[Executable, tuple[Hashable, int]] = OrderedDict()
        self._nodes = 0

    def __len__(self) -> int:
        return len(self._by_use)

    def find(self, subgraph: Subgraph, point: Point, frame: Frame, is_waiting: bool, compiler: Compiler) -> Executable:
        """The stage that goes on from a point. `is_waiting` says that no stage so far was worth a device."""
        key = subgraph, point, is_waiting, compiler
        for at, executable in enumerate(candidates := self._at.get(key, [])):
            if executable.matches(frame):
                if at:
                    candidates.insert(0, candidates.pop(at))
                self._by_use.move_to_end(executable)
                return executable
        placer = self._policy.placer()
        executable = Executable(
            plan_stage(subgraph, point, frame, placer if is_waiting else placer.for_large_work()), compiler
        )
        self._keep(key, executable)
        return executable

    def _keep(self, key: Hashable, executable: Executable) -> None:
        candidates, nodes = self._at.setdefault(key, []), len(executable.stage.builder.nodes) + _NODES_FOR_A_STAGE
        candidates.insert(0, executable)
        self._by_use[executable] = key, nodes
        self._nodes += nodes
        if len(candidates) > _MOST_AT_ONE_POINT:
            self._drop(candidates[-1])
        while self._nodes > _MOST_NODES and len(self._by_use) > _FEWEST_STAGES:
            self._drop(next(iter(self._by_use)))

    def _drop(self, executable: Executable) -> None:
        key, nodes = self._by_use.pop(executable)
        self._nodes -= nodes
        self._at[key].remove(executable)
        if not self._at[key]:
            del self._at[key]
