"""Refuses a run in which the driver has ended a loop early."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tensor_stream.backend import Array, Segment, Value, dtypes, errors

from ..codegen.schedule import Schedule
from ..runtime.driver import Driver
from ..runtime.replay import Replay


class Watched:
    """Each kernel ends by checking that loops still work. Nothing is updated in place, so a refusal loses nothing."""

    def __init__(self, segment: Segment, driver: Driver, schedule: Schedule) -> None:
        report, self._driver = Value(dtypes.int32, (2,)), driver
        watched = replace(segment, inputs=[*segment.inputs, report], replaces={}, may_return_early=False)
        self._replay = Replay(watched, driver, [schedule], report)
        self.launches, self.transfers = self._replay.launches, self._replay.transfers + 2

    def __call__(self, feeds: Sequence[Array], inputs: Sequence[Any]) -> tuple[Sequence[Array], Sequence[Any]]:
        report = self._driver.upload(np.array([0, 3], np.int32))
        results = self._replay(feeds, [*inputs, report])
        if launch := self._driver.download(report)[0]:
            compiled = self._replay.compiled
            task = compiled.launches[launch - 1].tasks[0]
            problem = (
                f"{self._driver.device.name.strip()} ends long loops early, and this needs one;"
                " build it under tf.device('/ts:reference:0'), or use another driver, such as PoCL"
            )
            raise errors.UnimplementedError._at(compiled.origin(task.gemm or task.stores[0]), problem)
        return results
