"""Check that a device gives right results, and measure its speed.

It runs a cross-section of the conformance suite, which takes about a minute if no kernel is cached. The report suits
a bug report. The exit status is 1 if any result is wrong.
"""

import argparse
import os
import platform
import sys
import textwrap
import time
import warnings
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ... import __version__
from ..plugins.evaluator import Device
from ..plugins.registry import installed
from .devices import described, device_named

if TYPE_CHECKING:
    from ...testing.conformance.case import Case
    from ...testing.conformance.rates import Rate

_MOST_SHOWN, _BAR_WIDTH = 8, 40


def add_arguments(parser: argparse.ArgumentParser) -> None:
    hint = "a name such as /gpu:0, or an evaluator's (default: the device that takes large work)"
    parser.add_argument("device", nargs="?", metavar="DEVICE", help=hint)


def main(arguments: argparse.Namespace) -> int:
    from ...testing.conformance.cross_section import batches_for
    from ...testing.conformance.rates import rates_for

    device, start = device_named(arguments.device), time.monotonic()
    print(_setting(device), flush=True)  # first, in case a driver crashes
    check, batches, rates = _Check(device), list(batches_for(device)), list(rates_for(device))
    bar = _ProgressBar(len(batches) + len(rates))
    with warnings.catch_warnings(action="always", category=RuntimeWarning, record=True) as warned:
        for family, cases in batches:
            bar.begin(family)
            check.run(cases)
        for rate in rates:
            bar.begin(rate.name)
            check.measure(rate)
    bar.finish()
    # The report lists the ops that fell back.
    remarks = dict.fromkeys(text for each in warned if " and its like run on " not in (text := str(each.message)))
    print(check.report(remarks, time.monotonic() - start))
    return int(not check.has_passed)


def _setting(device: Device) -> str:
    registry, evaluator = installed(), device.evaluator.name
    settings = [f"{name}={value}" for name, value in sorted(os.environ.items()) if name.startswith("TS_")]
    lines = [
        f"ts-core {__version__}, Python {platform.python_version()}, NumPy {np.__version__}, {platform.platform()}",
        f"evaluator {evaluator}, from the plugin {registry.plugin_of[evaluator]}",
        *[" ".join(settings)] * bool(settings),
        "",
        described(device, registry.devices()),
        "",
    ]
    return "\n".join(lines)


class _Check:
    """What has been found of a device so far."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._cases: list[Case] = []
        self._problems: list[tuple[str, str]] = []  # each with its op
        self._rates: dict[str, str] = {}
        self._on_device: set[str] = set()
        self._on_host: set[str] = set()

    @property
    def has_passed(self) -> bool:
        return bool(self._on_device) and not self._problems

    def run(self, cases: Sequence["Case"]) -> None:
        from ...testing.conformance.trial import FELL_BACK, NATIVE, attempt

        self._cases += cases
        for case, outcome in attempt(cases, self._device).items():
            if isinstance(outcome, Exception):
                self._problems.append((case.op, f"{case}: {type(outcome).__name__}: {outcome}"))
                continue
            if problem := case.problem(outcome.results):
                self._problems.append((case.op, problem))
            self._on_device |= {route.op_type for route in outcome.routes if route.way == NATIVE}
            self._on_host |= {route.op_type for route in outcome.routes if route.way == FELL_BACK}

    def measure(self, rate: "Rate") -> None:
        from ...testing.conformance.rates import measured

        try:
            self._rates[rate.name] = "left to the host" if rate.op in self._on_host else measured(rate, self._device)
        except Exception as error:
            self._rates[rate.name] = "failed"
            self._problems.append((rate.op, f"{rate.op}, in measuring the {rate.name}: {error}"))

    def report(self, warned: Iterable[str], seconds: float) -> str:
        ops, dtypes = {case.op for case in self._cases}, {case.dtype for case in self._cases}
        rows = {"cases": f"{len(self._cases)}, of {len(ops)} ops in {len(dtypes)} dtypes", **self._rates}
        rows |= {"ops on the host": ", ".join(sorted(self._on_host))} if self._on_host else {}
        rows |= {"time": f"{seconds:.0f} s"}
        lines = [_wrapped(f"  {label:<20}{value}", 22) for label, value in rows.items()]
        lines += [f"  {'warning':<20}{text}" for text in warned]
        first_of_each = dict(reversed(self._problems))
        failing = list(dict.fromkeys(op for op, _ in self._problems))
        lines += [f"\n{_shortened(first_of_each[op])}" for op in failing[:_MOST_SHOWN]]
        if failing:
            verdict = f"FAILED: {self._device.name} is wrong in {', '.join(failing)}."
        elif not self._on_device:
            verdict = f"FAILED: {self._device.name} ran no op."
        else:
            verdict = f"PASSED: {self._device.name} gave the right result in every case."
        return "\n".join([*lines, "", _wrapped(verdict, 2)])


def _wrapped(line: str, indent: int) -> str:
    return textwrap.fill(line, 120, subsequent_indent=" " * indent)


def _shortened(problem: str) -> str:
    """Without the arrays of its inputs, or the bulk of a compiler's log."""
    return "\n".join(problem.partition("\n  input 0:")[0].splitlines()[:20])


class _ProgressBar:
    """On standard error. Where that is no terminal, it only grows."""

    def __init__(self, steps: int) -> None:
        self._steps, self._begun, self._drawn = steps, 0, 0

    def begin(self, label: str) -> None:
        filled = _BAR_WIDTH * self._begun // self._steps
        if sys.stderr.isatty():
            self._write(f"\r[{'#' * filled:<{_BAR_WIDTH}}] {100 * self._begun // self._steps:3}% {label:<24}")
        else:
            self._write("[" * (not self._begun) + "#" * (filled - self._drawn))
        self._begun, self._drawn = self._begun + 1, filled

    def finish(self) -> None:
        self.begin("")
        self._write(f"\r{'':{_BAR_WIDTH + 32}}\r" if sys.stderr.isatty() else "] 100%\n")

    def _write(self, text: str) -> None:
        print(text, end="", file=sys.stderr, flush=True)
