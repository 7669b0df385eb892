"""Both schedules on a simulated device that reports races and accesses out of bounds. CI has no GPU to run them on."""

import os
import subprocess
import sys

import pytest

from support import ROOT

SUITES = {
    "evaluator tests": ["tests/evaluators"],
    "conformance": ["--pyargs", "tensor_stream.testing", "--evaluator", "opencl", "--no-fallback"],
}


@pytest.mark.parametrize("schedule", ["gpu", "cpu"])
@pytest.mark.parametrize("suite", SUITES)
def test_the_small_cases_pass_cleanly(tmp_path, suite, schedule):
    log = tmp_path / "oclgrind.log"
    options = ["-q", "--tb=short", "-m", "not large", "-p", "no:cacheprovider"]
    tests = [sys.executable, "-m", "pytest", *options, *SUITES[suite]]
    environment = os.environ | {"TS_OPENCL_SCHEDULE": schedule, "PYOPENCL_NO_CACHE": "1"}
    command = ["oclgrind", "--data-races", "--log", str(log), *tests]
    finished = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout[-4000:] + finished.stderr[-2000:]
    assert log.read_text()[:4000] == ""  # it exists only if Oclgrind was the driver, and Oclgrind always exits with 0
