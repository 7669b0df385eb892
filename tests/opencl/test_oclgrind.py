"""Both schedules on a simulated device that reports races and accesses out of bounds. CI has no GPU to run them on."""

import pytest

from opencl_support import CONFORMANCE, finish, start_tests

pytestmark = pytest.mark.slow

# The check of uninitialised memory cannot follow optimised code, and takes minutes for all of the GPU schedule.
UNINITIALISED = ["--uninitialized", "--build-options", "-cl-opt-disable"]
FRESH = [*CONFORMANCE, "-p", "fresh_buffers"]
FOLDERS = ["tests/ops", "tests/autodiff", "tests/runtime", "tests/library", "tests/planning/test_attention.py"]
FOLDERS += [f"tests/opencl/test_{name}.py" for name in ("tiling", "winograd", "memory_traffic")]
ON_DEVICE = [*FOLDERS, "--slow", "-m", "on_device and not large"]
EMULATED = ["tests/opencl/test_tensor_cores.py", "tests/opencl/test_matrix_instructions.py"]
RUNS = {
    "evaluator tests-gpu": ("gpu", [], ON_DEVICE),
    "evaluator tests-cpu": ("cpu", [], ON_DEVICE),
    "conformance-gpu": ("gpu", [], CONFORMANCE),
    "conformance-cpu": ("cpu", UNINITIALISED, FRESH),
    "tensor cores-gpu": ("gpu", ["--local-mem-size", "240000"], EMULATED),
    "local memory-gpu": ("gpu", UNINITIALISED, [*FRESH, "-k", "[MatMul-float32] or [Max-int32]"]),
}


@pytest.mark.parametrize(("schedule", "checks", "tests"), RUNS.values(), ids=RUNS)
def test_the_small_cases_pass_cleanly(tmp_path, schedule, checks, tests):
    log = tmp_path / "oclgrind.log"
    oclgrind = ["oclgrind", "--data-races", *checks, "--log", str(log)]
    finish(start_tests("-m", "not large", *tests, under=oclgrind, TS_OPENCL_SCHEDULE=schedule))
    assert log.read_text()[:4000] == ""  # it exists only if Oclgrind was the driver, and Oclgrind always exits with 0
