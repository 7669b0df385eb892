"""`tensor-stream check`, on evaluators with and without planted faults, and with pytest out of reach."""

import re

import pytest

from tensor_stream._src import cli
from tensor_stream._src.plugins.registry import installed
from tensor_stream.testing.conformance.cases import by_family
from tensor_stream.testing.conformance.cross_section import batches_for
from tensor_stream.testing.conformance.rates import measured, rates_for

PROGRAM = """
import sys
sys.modules["pytest"] = None
import planted
from tensor_stream._src import cli
sys.exit(cli.main(sys.argv[1:]))
"""


def check(stranger, *arguments, **variables):
    return stranger.python("-c", PROGRAM, "check", *arguments, **variables)


def wrong_ops(finished):
    assert finished.returncode == 1, finished.stdout + finished.stderr
    return set(re.findall(r"\w+", finished.stdout.rpartition("FAILED")[2]))


def test_the_cross_section_has_every_op_and_dtype_and_all_large_cases():
    every = [case for family in by_family().values() for case in family]
    chosen = [case for _, batch in batches_for(installed().host) for case in batch]
    for aspect in (lambda case: case.op, lambda case: case.dtype, lambda case: case.large and case):
        assert set(map(aspect, chosen)) == set(map(aspect, every))
    assert len(chosen) < 600, "a driver would need over a minute to compile them"


def test_a_sound_device_passes_and_is_measured(stranger):
    finished = check(stranger, "/ts:partial:1", TS_FIND_NANS="1", TS_PRECISION="bfloat16")
    assert finished.returncode == 0, finished.stdout + finished.stderr
    rates = [r"memory bandwidth +[\d,.]+ GB/s", r"float32 matmul +[\d,.]+ GFLOP/s", r"convolution +[\d,.]+ GFLOP/s"]
    for line in [r"ts-core \d.*Python 3", r"float64 +no", *rates, r"ops on the host +Exp\n", r"PASSED: /ts:partial:1"]:
        assert re.search(line, finished.stdout), finished.stdout
    assert "float64 matmul" not in finished.stdout
    assert finished.stderr == f"[{'#' * 40}] 100%\n"


@pytest.mark.slow
def test_wrong_kernels_are_named(stranger):
    finished = check(stranger, "wrong")
    assert wrong_ops(finished) >= {"Round", "Log1p", "Minimum", "Acos", "Put", "RandomBits", "Iota"}
    assert not wrong_ops(finished) & {"Asin", "Take", "MatMul"}
    assert "3.0 instead of 2.0 (inputs there: 2.5)" in finished.stdout
    assert "Acos(float32[3, 37]): RuntimeError: out of order" in finished.stdout


@pytest.mark.slow
def test_a_product_that_is_wrong_only_when_large_is_named(stranger):
    assert "MatMul" in wrong_ops(check(stranger, "wrong_at_length"))


@pytest.mark.slow
def test_a_device_that_runs_nothing_fails(stranger):
    finished = check(stranger, "empty")
    assert (finished.returncode, finished.stdout.splitlines()[-1]) == (1, "FAILED: /ts:empty:0 ran no op.")


@pytest.mark.large
def test_the_opencl_evaluator_passes_at_the_sizes_that_are_measured(opencl):
    device = installed().best_device("opencl")
    for rate in rates_for(device):
        assert rate.unit in measured(rate, device)


def test_a_missing_device_lists_those_present(capsys):
    assert cli.main(["check", "/gpu:7"]) == 1
    assert "there is no device '/gpu:7'; there are /ts:reference:0" in capsys.readouterr().err
