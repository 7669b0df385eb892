"""The search: first the limits that steer all of a schedule, and then each product's own choices, the slowest first."""

import itertools
import math
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from tensor_stream.backend import Segment, sizes

from ..codegen.schedule import ANY_PRODUCT, Choices, Limits, Schedule, signature
from ..runtime.driver import Driver
from .trials import Candidate, Trial

_TIMED = {"MatMul", "Sum", "Max", "ColumnMoments", "CentredProduct", "AddV2", "MaxPool", "AvgPool"}  # and convolutions
_WORTH_TIMING = 2**14  # elements
_GAIN = 0.95  # less is within the noise
_AT_ONCE = 6  # trials, whose candidates are built together
_TELLING = 12  # trials that judge the limits


def trials_of(segments: Iterable[Segment], driver: Driver) -> list[Trial]:
    """One for each kind of op and shape."""
    found: dict[object, Trial] = {}
    for segment in segments:
        for node, kernel in segment.steps:
            shapes = sizes.map_sizes(sizes.current, tuple(value.shape for value in node.inputs))
            is_timed = (node.type in _TIMED or "Conv2" in node.type) and node.dtype.is_floating
            if is_timed and max(map(math.prod, shapes)) >= _WORTH_TIMING:
                key = node.type, node.dtype, shapes, repr(sizes.map_sizes(sizes.current, tuple(node.attrs.values())))
                found.setdefault(key, Trial(node, kernel, segment.device, driver))
    return list(found.values())


class Search:
    """`schedule` is the best so far. `usual` and `best` have each trial's seconds at first, and under that."""

    def __init__(self, schedule: Schedule, most: Limits, seconds: float) -> None:
        self.schedule, self._first, self._most = schedule, schedule, most
        self._deadline = time.monotonic() + seconds
        self.usual: dict[Trial, float] = {}
        self.best: dict[Trial, float] = {}
        self.wrong = 0  # candidates

    @property
    def _seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def run(self, trials: Sequence[Trial]) -> Iterator[str]:
        """Gives a line for each gain."""
        survey_ends = self._seconds_left * 3 / 4
        for some in itertools.takewhile(lambda _: self._seconds_left > survey_ends, _batches(trials, 4 * _AT_ONCE)):
            for trial, candidate in [(trial, trial.program(self._first)) for trial in some]:
                trial.begin(candidate)
                self.usual[trial] = self.best[trial] = trial.seconds(candidate)
                trial.end()
        slowest = sorted(self.usual, key=lambda trial: -self.usual[trial])
        yield from self._tune_limits(slowest[:: max(len(slowest) // _TELLING, 1)])
        products = [trial for trial in slowest if trial.program(self.schedule).gemm]
        for some in itertools.takewhile(lambda _: self._seconds_left > 0, _batches(products, _AT_ONCE)):
            yield from self._tune_products(some)

    @contextmanager
    def _running(self, trials: Sequence[Trial]) -> Iterator[None]:
        for trial in trials:
            trial.begin(trial.program(self._first))
        yield
        for trial in trials:
            trial.end()

    def _are_right(self, candidates: Mapping[Trial, Candidate]) -> bool:
        are_right = all(trial.is_right(candidate) for trial, candidate in candidates.items())
        self.wrong += not are_right
        return are_right

    def _tune_limits(self, trials: Sequence[Trial]) -> Iterator[str]:
        """It takes the best single change, for as long as one helps, and for at most half of the time."""
        ends, tried = self._seconds_left / 2, {self.schedule.limits}
        with self._running(trials):
            while self._seconds_left > ends:
                others = [each for each in self.schedule.other_limits(self._most) if each not in tried]
                tried.update(others)
                schedules = [self.schedule, *(self.schedule.changed(**vars(each)) for each in others)]
                programs = {each: {trial: trial.program(each) for trial in trials} for each in schedules}
                totals = {
                    each: sum(trial.seconds(candidate) for trial, candidate in programs[each].items())
                    for each in schedules
                    if each is self.schedule or self._seconds_left > ends
                }
                faster = (
                    each
                    for each in sorted(totals, key=totals.__getitem__)
                    if totals[each] < _GAIN * totals[self.schedule]
                )
                if (best := next((each for each in faster if self._are_right(programs[each])), None)) is None:
                    return
                changes = vars(best.limits).items() - vars(self.schedule.limits).items()
                yield _gain("all ops", dict(changes), totals[self.schedule], totals[best])
                self.schedule = best

    def _tune_products(self, trials: Sequence[Trial]) -> Iterator[str]:
        with self._running(trials):
            current = {trial: trial.program(self.schedule) for trial in trials}
            before = {trial: trial.seconds(candidate) for trial, candidate in current.items()}
            choices: dict[Trial, Choices] = {}
            self.best |= before
            for round_number in itertools.takewhile(lambda _: self._seconds_left > 0, itertools.count()):
                rounds = {
                    trial: self._round(trial, each, choices.get(trial), round_number) for trial, each in current.items()
                }
                if all(each is None for each in rounds.values()):
                    break
                for trial, candidates in rounds.items():
                    if winner := self._winner(trial, current[trial], candidates or []):
                        choices[trial], current[trial] = winner
        for trial, chosen in choices.items():
            gemm = current[trial].gemm
            assert gemm
            self.schedule = self.schedule.changed({**self.schedule.tuned, signature(gemm): chosen})
            yield _gain(signature(gemm), chosen, before[trial], self.best[trial])

    def _round(
        self, trial: Trial, current: Candidate, chosen: Choices | None, number: int
    ) -> list[tuple[Choices, Candidate]] | None:
        if current.gemm is None or number >= len(rounds := self.schedule.alternatives(current.gemm)):
            return None
        distinct: dict[object, tuple[Choices, Candidate]] = {}
        for change in rounds[number]:
            choices = {"planes": current.gemm.planes, **(chosen or {}), **change}
            candidate = trial.program(self.schedule.changed({ANY_PRODUCT: choices}))
            if candidate.identity != current.identity:
                distinct.setdefault(candidate.identity, (choices, candidate))
        return list(distinct.values())

    def _winner(
        self, trial: Trial, current: Candidate, others: Sequence[tuple[Choices, Candidate]]
    ) -> tuple[Choices, Candidate] | None:
        """The fastest is timed again beside the one that it would replace, as the least of many times is lucky."""
        timed = [(trial.seconds(each[1]), at) for at, each in enumerate(others) if self._seconds_left > 0]
        for _, at in sorted(timed)[:2]:
            candidate = others[at][1]
            old, new = (
                min(times) for times in zip(*[(trial.seconds(current), trial.seconds(candidate)) for _ in range(2)])
            )
            if new < _GAIN * old and self._are_right({trial: candidate}):
                self.best[trial] *= new / old
                return others[at]
        return None


def _batches(trials: Sequence[Trial], size: int) -> Iterator[Sequence[Trial]]:
    return (trials[start : start + size] for start in range(0, len(trials), size))


def _gain(subject: str, choices: Mapping[str, object], before: float, after: float) -> str:
    settings = ", ".join(f"{name} {value}" for name, value in choices.items())
    return f"{subject}: {before * 1e6:,.0f} to {after * 1e6:,.0f} µs, with {settings}"
