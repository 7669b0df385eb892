"""One op of a program, run alone on random numbers under any schedule."""

import math
import statistics
import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tensor_stream.backend import Array, Device, Kernel, Node, Segment, Timing, dtypes, errors, sizes

from ..codegen.schedule import Schedule
from ..ir.terms import Gemm
from ..runtime.driver import Driver
from ..runtime.replay import Replay

_SECONDS_A_TIMING, _MOST_RUNS = 0.05, 9


class Trial:
    def __init__(self, node: Node, kernel: Kernel, device: Device, driver: Driver) -> None:
        self.node, self._driver = node, driver
        inputs = [value for value in dict.fromkeys(node.inputs) if value.constant is None]
        self._segment = Segment(device, [(node, kernel)], inputs=inputs, outputs=list(node.outputs))
        self._inputs: Sequence[object] = ()
        self._expected: list[Array] = []

    def program(self, schedule: Schedule) -> "Candidate":
        """Those that are made together are built together."""
        timings: list[Timing] = []
        return Candidate(Replay(replace(self._segment, timings=timings), self._driver, [schedule]), timings)

    def begin(self, usual: "Candidate") -> None:
        """Draws the inputs, and takes the results of the usual schedule for right."""
        random = np.random.default_rng(0)
        arrays = (
            random.random(sizes.map_sizes(sizes.current, x.shape), np.float32) - 0.5 for x in self._segment.inputs
        )
        self._inputs = [
            self._driver.upload(np.array(x, each.dtype.numpy)) for x, each in zip(arrays, self._segment.inputs)
        ]
        self._expected = self._results(usual)

    def end(self) -> None:
        self._inputs, self._expected = (), []

    def _results(self, candidate: "Candidate") -> list[Array]:
        return [self._driver.download(each).astype(np.float32) for each in candidate.replay((), self._inputs)[1]]

    def is_right(self, candidate: "Candidate") -> bool:
        """Another order of summing may change the last few bits, or the last one of a half type."""
        tolerance = max(2 * float(dtypes.finfo(self.node.outputs[0].dtype).eps), 1e-4)
        try:
            pairs = list(zip(self._results(candidate), self._expected))
        except errors.OpError:
            return False
        return all(np.abs(got - expected).max() <= tolerance * np.abs(expected).max() for got, expected in pairs)

    def seconds(self, candidate: "Candidate") -> float:
        """On the device's own clock. A candidate that the device refuses takes for ever."""
        times, start = list[float](), time.monotonic()
        try:
            while len(times) < 2 or (len(times) < _MOST_RUNS and time.monotonic() - start < _SECONDS_A_TIMING):
                candidate.timings.clear()
                candidate.replay((), self._inputs)
                times.append(sum(timing.seconds for timing in candidate.timings))
        except errors.OpError:
            return math.inf
        return statistics.median_low(times)


class Candidate:
    def __init__(self, replay: Replay, timings: list[Timing]) -> None:
        self.replay, self.timings = replay, timings
        launches = replay.compiled.launches
        self.gemm: Gemm | None = next((task.gemm for launch in launches for task in launch.tasks if task.gemm), None)
        # Two candidates that have the same are the same.
        self.identity = tuple((launch.kernel.name, sizes.current(launch.groups)) for launch in launches)
