"""Runs the stages of a plan."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..backend import Array, Value, errors
from ..planning.builder import SESSION_STATE
from ..planning.stages import Stage
from .cache import Cache
from .store import Store

_BRANCHES_KEPT = 16


class Executable:
    """A stage with its segments compiled, and the stages that have followed it."""

    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self.programs = [segment.device.evaluator.compile(segment) for segment in stage.segments]
        self._branches: Cache[Executable] = Cache(_BRANCHES_KEPT)

    def following(self, answer: Array) -> "Executable":
        return self._branches.get(
            repr(answer.tolist()) if answer.dtype == object else answer.tobytes(),
            lambda: Executable(self.stage.following(answer.copy())),
        )

    def run(self, feeds: Sequence[Array], store: Store) -> list[Array]:
        """Run the plan that starts here. No variable changes unless all of it succeeds."""
        fed = self.stage.lowering.feeds
        host: dict[Value, Array] = {SESSION_STATE: store.state} | dict(zip(fed, feeds))
        resident: dict[Value, Any] = {}
        current = self
        current._run_segments(host, resident, store)
        while current.stage.decider is not None:
            current = current.following(host[current.stage.decider])
            current._run_segments(host, resident, store)
        for variable, value, device in current.stage.writes:
            store.write(variable, resident[value] if device else value.constant, device)
        results, shared = [], set(fed)
        for value in current.stage.fetches:
            array = host[value] if value.constant is None else value.constant
            results.append(array.copy() if value in shared or value.constant is not None else array)
            shared.add(value)
        return results

    def _run_segments(self, host: dict[Value, Array], resident: dict[Value, Any], store: Store) -> None:
        stage = self.stage
        for variable, value, home in stage.reads:
            (resident if home else host)[value] = store.read(variable, home)
        for value, draw in stage.draws:
            if value not in host:
                host[value] = store.next_draw(draw.origin, draw.seeded)
        for value, variable in stage.probes:
            host[value] = np.array(store.holds(variable))
        for value, device in stage.downloads:
            if value not in host:
                host[value] = device.evaluator.to_host(resident[value], device)
        for segment, program in zip(stage.segments, self.programs):
            fetches, outputs = program([host[v] for v in segment.feeds], [resident[v] for v in segment.inputs])
            host.update(zip(segment.fetches, fetches))
            resident.update(zip(segment.outputs, outputs))
        for condition, origin, problem in stage.checks:
            if not host[condition]:
                raise errors.InvalidArgumentError._at(origin, problem)
