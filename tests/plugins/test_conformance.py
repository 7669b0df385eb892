"""The conformance suite, run as an implementer would: from an empty folder."""

import re

import pytest

import ts_opencl
import ts_reference
from tensor_stream._src.ir.op_def import DEFINITIONS
from tensor_stream.testing.conformance.cases import by_family
from ts_reference.images import IMAGE_KERNELS
from ts_reference.kernels import KERNELS

PLANTED = ["-p", "planted", "--evaluator"]
CASES = [case for family in by_family().values() for case in family]


def failed(output):
    return set(re.findall(r"^FAILED \S+::(?:test_op\[)?([\w-]+)", output, re.M))


@pytest.mark.parametrize(
    ("evaluator", "plugin"),
    [("reference", ts_reference), pytest.param("opencl", ts_opencl, marks=pytest.mark.slow)],
    ids=["reference", "opencl"],
)
def test_a_bundled_evaluator_passes(stranger, evaluator, plugin):
    report = stranger.report("--evaluator", evaluator, "--no-fallback")
    untried = {kernel.op_type for kernel in plugin.ts_kernels()} - {name.split()[0] for name in report["Ran natively"]}
    assert untried <= {"Callback", *IMAGE_KERNELS}, "these kernels need a case in testing/conformance/cases"


def test_every_primitive_has_a_case_for_each_of_its_dtypes():
    primitives = {op_type for op_type in KERNELS if not DEFINITIONS[op_type]._decomposition} - {"Callback"}
    assert primitives <= {case.op for case in CASES}
    # Core rewrites these, or asks for no other dtypes.
    partly = {"FloorDiv", "FloorMod", "Round", "Iota", "RandomBits", "SortOrder", "RunSums"}
    for op_type in primitives - partly:
        untried = DEFINITIONS[op_type].dtypes - {case.dtype for case in CASES if case.op == op_type}
        assert {dtype.name for dtype in untried} <= {"string"}, op_type


@pytest.mark.slow
def test_wrong_kernels_fail_their_own_tests(stranger):
    output = stranger.conformance(*PLANTED, "wrong", "-m", "not large", "-k", "not float16", fails=True)
    assert failed(output) >= {
        *("Round-float32", "Log1p-float64", "Minimum-float32", "Atan-float64", "Acos-float32", "FloorDiv-int8"),
        *("Put-int32", "RandomBits-uint64", "Iota-int32", "Conv2D-gradient-float32"),
        "test_sparse_writes",
    }
    assert not failed(output) & {"Atan-float32", "Asin-float32", "FloorDiv-uint8", "Take-int32", "Conv2D-float32"}
    assert re.search(r"Round\(float32\[3, 37\]\): output 0 is wrong", output)
    assert "3.0 instead of 2.0 (inputs there: 2.5)" in output
    assert "in a run of Acos(float32[3, 37])" in output


def test_results_that_share_memory_fail(stranger):
    output = stranger.conformance(*PLANTED, "leaky", "-k", "test_transfers", fails=True)
    assert failed(output) == {"test_a_round_trip_keeps_every_bit", "test_fetched_arrays_belong_to_the_caller"}


def test_an_evaluator_without_kernels_fails(stranger):
    output = stranger.conformance(*PLANTED, "empty", "-k", "has_kernels or Exp-float32", fails=True)
    assert failed(output) == {"test_the_evaluator_has_kernels"}


def test_fallback_is_reported_and_can_be_forbidden(stranger):
    options = [*PLANTED, "partial", "-k", "Sigmoid-float32 or Abs-float32"]
    report = stranger.report(*options)
    assert (report["Decomposed"], report["Fell back to the host"]) == (["Sigmoid"], ["Exp"])
    assert "Abs" in report["Ran natively"]
    assert failed(stranger.conformance(*options, "--no-fallback", fails=True)) == {"Sigmoid-float32"}


def test_a_device_and_exclusions(stranger):
    text = "\ufeff# Known faults\r\nRound-*  # halves go up\r\n\r\ntest_op[Log1p-float32]\r\n"
    (stranger.folder / "known.txt").write_bytes(text.encode())
    chosen = ["-k", "Round- or Log1p-float32 or Atan-float", "--exclusions", "known.txt"]
    output = stranger.conformance(*PLANTED, "wrong", "--device", "1", *chosen)
    assert "conformance of /ts:wrong:1" in output
    assert "Skipped 4, excluded: Round-* (halves go up)" in output
    assert "Dtypes that it lacks: bfloat16, float64" in output
    assert "2 passed, 6 skipped" in output


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ([], "say which evaluator to test with --evaluator"),
        (["--evaluator", "cuda"], "there is no evaluator 'cuda'; installed: opencl, reference"),
        (["--evaluator", "reference", "--device", "/gpu:0"], "has no device '/gpu:0', only /ts:reference:0"),
        (["--evaluator", "reference", "--exclusions", "absent.txt"], "cannot read the exclusions in absent.txt"),
    ],
)
def test_a_wrong_command_is_explained(stranger, options, complaint):
    assert complaint in stranger.conformance(*options, fails=True)


def test_other_projects_are_left_alone(stranger):
    (stranger.folder / "conftest.py").write_text("def pytest_addoption(parser): parser.addoption('--device')")
    (stranger.folder / "test_it.py").write_text("import sys\ndef test_it(): assert 'tensor_stream' not in sys.modules")
    assert "1 passed" in stranger.output("-m", "pytest", "--device", "cuda")


def test_the_gradient_checker_needs_no_pytest(stranger):
    assert stranger.output("-c", "import sys, tensor_stream.testing; print('pytest' in sys.modules)") == "False\n"
