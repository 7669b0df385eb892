"""The suite's options and fixtures, as a pytest plugin."""

import os
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

import tensor_stream as tf

from ..._src.planning.devices import find_device
from ..._src.plugins.registry import installed
from ...backend import Device
from .report import Report
from .trial import session_on

_DEVICE = pytest.StashKey[Device]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("tensor_stream", "TensorStream's conformance suite")
    group.addoption("--evaluator", metavar="NAME", help="the evaluator to test (default: $TS_EVALUATOR)")
    group.addoption("--device", metavar="DEVICE", help="one of its devices, by number or name (default: its best)")
    group.addoption("--exclusions", metavar="FILE", help="tests to skip: on each line, a pattern and '# a reason'")
    group.addoption("--no-fallback", action="store_true", help="fail an op of which any part leaves the device")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "large: too much work for a simulated device")
    if not config.getoption("help"):
        device = _chosen(config.getoption("evaluator") or os.environ.get("TS_EVALUATOR"), config.getoption("device"))
        config.stash[_DEVICE] = device
        config.pluginmanager.register(Report(device))


def _chosen(evaluator: str | None, name: str | None) -> Device:
    registry = installed()
    if not evaluator:
        raise pytest.UsageError(f"say which evaluator to test with --evaluator: {', '.join(registry.evaluators)}")
    try:
        best = registry.best_device(evaluator)
    except tf.errors.NotFoundError as error:
        raise pytest.UsageError(str(error)) from None
    if name is None:
        return best
    devices = registry.devices([evaluator])
    if device := find_device(f"/ts:{evaluator}:{name}" if name.isdigit() else name, devices):
        return device
    raise pytest.UsageError(f"the evaluator '{evaluator}' has no device '{name}', only {', '.join(map(repr, devices))}")


def _exclusions(path: str) -> dict[str, str]:
    """The reason for each pattern."""
    try:
        lines = Path(path).read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise pytest.UsageError(f"cannot read the exclusions in {path}: {error}") from None
    parts = (line.partition("#") for line in lines)
    return {pattern.strip(): reason.strip() or "no reason given" for pattern, _, reason in parts if pattern.strip()}


@pytest.hookimpl(tryfirst=True)  # before -k and -m, so that a pattern for a deselected test is not called a mistake
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    path = config.getoption("exclusions")
    for pattern, reason in (_exclusions(path) if path else {}).items():
        matching = [item for item in items if _matches(item.name, pattern)]
        if not matching:
            config.issue_config_time_warning(pytest.PytestConfigWarning(f"no test matches the exclusion {pattern}"), 1)
        for item in matching:
            item.add_marker(pytest.mark.skip(f"excluded: {pattern} ({reason})"))


def _matches(name: str, pattern: str) -> bool:
    """A pattern stands for a test's whole name, its function, or what is in its brackets."""
    function, _, parameters = name.removesuffix("]").partition("[")
    return pattern == name or fnmatchcase(function, pattern) or fnmatchcase(parameters, pattern)


@pytest.fixture(scope="session")
def device(pytestconfig: pytest.Config) -> Device:
    return pytestconfig.stash[_DEVICE]


@pytest.fixture
def session(device: Device) -> Iterator[tf.Session]:
    with session_on(device) as session:
        yield session
