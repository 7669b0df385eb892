"""A test for each op and dtype. The cases of one family and dtype share a run."""

from collections import defaultdict
from typing import NamedTuple

import pytest

from ...backend import Device, DType
from ...plugins.registry import installed
from .case import Case
from .cases import by_family
from .trial import FELL_BACK, Outcome, run

Batch = tuple[str, DType, bool]


class Subject(NamedTuple):
    batch: Batch
    cases: list[Case]


def _subjects() -> dict[str, Subject]:
    subjects: dict[str, Subject] = {}
    for family, cases in by_family().items():
        for case in cases:
            subjects.setdefault(case.name, Subject((family, case.dtype, case.large), [])).cases.append(case)
    return subjects


SUBJECTS = _subjects()


def _fitting(cases: list[Case], device: Device) -> list[Case]:
    """The cases whose dtypes the device has."""
    held = {dtype.numpy for dtype in device.dtypes}
    return [case for case in cases if held.issuperset(x.dtype for x in (*case.inputs, *case.expected))]


class Runner:
    """Runs a batch when one of its cases is first asked for. If that raises, each runs alone, to find the culprit."""

    def __init__(self, device: Device, subjects: list[Subject]) -> None:
        self._device = device
        self._waiting: defaultdict[Batch, list[Case]] = defaultdict(list)
        self._outcomes: dict[Case, Outcome] = {}
        for subject in subjects:
            self._waiting[subject.batch] += subject.cases

    def outcome(self, batch: Batch, case: Case) -> Outcome:
        if cases := _fitting(self._waiting.pop(batch, []), self._device):
            self._run_together(cases)
        if case in self._outcomes:
            return self._outcomes.pop(case)
        try:
            return run([case], self._device)[0]
        except Exception as error:
            error.add_note(f"while running {case}")
            raise

    def _run_together(self, cases: list[Case]) -> None:
        try:
            self._outcomes.update(zip(cases, run(cases, self._device)))
        except Exception:
            for case in cases:
                try:
                    self._outcomes[case] = run([case], self._device)[0]
                except Exception:
                    continue  # its own test will raise this again
            if self._outcomes.keys() >= set(cases):
                raise  # they fail only together


@pytest.fixture(scope="session")
def runner(request: pytest.FixtureRequest, device: Device) -> Runner:
    chosen = (item for item in request.session.items if getattr(item, "function", None) is test_op)
    names = (item.name.removeprefix("test_op[")[:-1] for item in chosen if not item.get_closest_marker("skip"))
    return Runner(device, [SUBJECTS[name] for name in names])


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.large] * name.endswith("-large")) for name in SUBJECTS]
)
def test_op(name: str, device: Device, runner: Runner, request: pytest.FixtureRequest) -> None:
    batch, cases = SUBJECTS[name]
    if not (cases := _fitting(cases, device)):
        pytest.skip("the device lacks a dtype")
    outcomes = [runner.outcome(batch, case) for case in cases]
    routes = sorted({route for outcome in outcomes for route in outcome.routes})
    request.node.user_properties.append(("routes", list(map(tuple, routes))))
    problems = [problem for case, outcome in zip(cases, outcomes) if (problem := case.problem(outcome.results))]
    if request.config.getoption("no_fallback"):
        problems += [f"{op_type} of {dtype} left {device.name}" for way, op_type, dtype in routes if way == FELL_BACK]
    if problems:
        pytest.fail("\n".join(problems), pytrace=False)


def test_the_evaluator_has_kernels(device: Device) -> None:
    """Otherwise everything would fall back, and pass."""
    assert installed()._load_kernels(device.evaluator.name), "no plugin's ts_kernels gave a kernel for this evaluator"
