"""The summary that ends a run of the suite."""

import textwrap
from collections import Counter, defaultdict
from typing import Any

import pytest

from ...backend import Device
from .inputs import EVERY_DTYPE
from .trial import DECOMPOSED, FELL_BACK, NATIVE

_HEADINGS = {NATIVE: "Ran natively", DECOMPOSED: "Decomposed", FELL_BACK: "Fell back to the host"}


class Report:
    """A pytest plugin. It learns everything from the tests' reports, so that it works with several processes too."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._dtypes: dict[str, dict[str, set[str]]] = {way: defaultdict(set) for way in _HEADINGS}
        self._skipped: Counter[str] = Counter()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        routes: Any = dict(report.user_properties).get("routes", ())
        for way, op_type, dtype in routes:
            self._dtypes[way][op_type].add(dtype)
        if report.skipped and isinstance(report.longrepr, tuple):
            self._skipped[report.longrepr[2].removeprefix("Skipped: ")] += 1

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        terminalreporter.section(f"conformance of {self._device}")
        lines = [f"{heading}: {self._listed(way)}" for way, heading in _HEADINGS.items()]
        if lacking := [dtype.name for dtype in EVERY_DTYPE if dtype not in self._device.dtypes]:
            lines.append(f"Dtypes that it lacks: {', '.join(sorted(lacking))}")
        lines += [f"Skipped {count}, {reason}" for reason, count in self._skipped.items()]
        for line in lines:
            terminalreporter.line(textwrap.fill(line, 120, subsequent_indent="    "))

    def _listed(self, way: str) -> str:
        """An op's dtypes are named only if they did not all go the same way."""
        names = []
        for op_type, dtypes in sorted(self._dtypes[way].items()):
            is_mixed = sum(op_type in ops for ops in self._dtypes.values()) > 1
            names.append(f"{op_type} ({' '.join(sorted(dtypes))})" if is_mixed else op_type)
        return ", ".join(names) or "none"
