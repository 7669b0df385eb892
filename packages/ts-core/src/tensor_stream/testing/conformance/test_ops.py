"""A test for each op and dtype. The cases of a family share a run, so that a compiler builds few programs."""

from collections import defaultdict
from collections.abc import Iterable

import pytest

from ..._src.plugins.registry import installed
from ...backend import Device
from .case import Case
from .cases import by_family
from .trial import FELL_BACK, Outcome, attempt, fits

FAMILY_OF = {case: (family, case.large) for family, cases in by_family().items() for case in cases}
CASES: defaultdict[str, list[Case]] = defaultdict(list)
for each in FAMILY_OF:
    CASES[each.name].append(each)


def _fitting(name: str, device: Device) -> list[Case]:
    """A test's cases, without those whose dtypes the device lacks."""
    return [case for case in CASES[name] if fits(case, device)]


class Runner:
    """Runs the chosen cases of a family when the first of them is asked for."""

    def __init__(self, device: Device, chosen: Iterable[Case]) -> None:
        self._device, self._chosen = device, list(chosen)
        self._outcomes: dict[Case, Outcome | Exception] = {}

    def outcome(self, case: Case) -> Outcome:
        if case not in self._outcomes:
            family = [other for other in self._chosen if FAMILY_OF[other] == FAMILY_OF[case]]
            self._outcomes |= attempt(family, self._device)
        if isinstance(outcome := self._outcomes[case], Exception):
            raise outcome
        return outcome


@pytest.fixture(scope="session")
def runner(request: pytest.FixtureRequest, device: Device) -> Runner:
    tests = (item for item in request.session.items if isinstance(item, pytest.Function) and item.function is test_op)
    names = (str(test.callspec.params["name"]) for test in tests if not test.get_closest_marker("skip"))
    return Runner(device, (case for name in names for case in _fitting(name, device)))


@pytest.mark.filterwarnings("ignore:.* and its like run on:RuntimeWarning")  # the report lists fallbacks
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.large] * CASES[name][0].large) for name in CASES]
)
def test_op(name: str, device: Device, runner: Runner, request: pytest.FixtureRequest) -> None:
    outcomes = {case: runner.outcome(case) for case in _fitting(name, device)}
    if not outcomes:
        pytest.skip("the device lacks a dtype")
    routes = sorted({route for outcome in outcomes.values() for route in outcome.routes})
    request.node.user_properties.append(("routes", list(map(tuple, routes))))
    problems = [problem for case, outcome in outcomes.items() if (problem := case.problem(outcome.results))]
    if request.config.getoption("no_fallback"):
        problems += [f"{op_type} of {dtype} left {device.name}" for way, op_type, dtype in routes if way == FELL_BACK]
    if problems:
        pytest.fail("\n".join(problems), pytrace=False)


def test_the_evaluator_has_kernels(device: Device) -> None:
    """Otherwise everything would fall back, and pass."""
    assert installed()._load_kernels(device.evaluator.name), "no plugin's ts_kernels gave a kernel for this evaluator"
