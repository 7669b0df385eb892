"""Tests that need AMD's and Intel's compilers, and Intel's CPU runtime as the driver. Run scripts/test-vendors."""

import runpy

import pytest

from opencl_support import CONFORMANCE, finish, first_device, start, start_tests
from support import ROOT

OFFLINE = runpy.run_path(str(ROOT / "scripts" / "compile_offline.py"))

PRODUCT = """
kernel __attribute__((reqd_work_group_size(256, 1, 1))) void product(global float *data, int depth) {
    local float factors[1024];
    float sums[SUMS] = {0};
    const int item = get_local_id(0);
    for (int k = 0; k < depth; k++) {
        factors[item] = data[k * 256 + item];
        barrier(CLK_LOCAL_MEM_FENCE);
        _Pragma("unroll") for (int at = 0; at < SUMS; at++) sums[at] += factors[at + item % 64] * factors[item];
    }
    _Pragma("unroll") for (int at = 0; at < SUMS; at++) data[at * 256 + item] = sums[at];
}"""

FIRST_STEP = """
    import sys; sys.path.append("benchmarks")
    import with_graphs, workloads
    from ts_opencl.runtime.building import KernelBuilder

    build_all = KernelBuilder.build_all
    KernelBuilder.build_all = lambda builder, kernels: print("building") or build_all(builder, kernels)
    images, labels, step = with_graphs.build(tf, cnn := workloads.WORKLOADS["cnn"])
    session.run(tf.global_variables_initializer())
    print(session.run(step, {images: np.ones((8, *cnn.input_shape)), labels: np.eye(8, 10)})[0])
"""

CASES = [
    *("MatMul-float32", "Conv2D-gradient-float32", "MaxPool-gradient-float32", "AvgPool-float32", "Sum-float32-large"),
    *("Softmax-float32", "RealDiv-float32", "Tanh-float32", "Exp-float16", "FloorMod-float64", "FloorDiv-int64"),
    *("Transpose-float32", "SortOrder-int32", "Cumsum-float32", "RandomBits-uint64"),
]


@pytest.mark.parametrize("target", OFFLINE["TARGETS"])
def test_spills_in_a_products_loop_are_found(target):
    few, many = (OFFLINE["spills_of"](PRODUCT.replace("SUMS", count), target) for count in ("32", "300"))
    assert few == (0, 0, 1)
    assert many.anywhere > many.in_products > 0


def test_intels_runtime_is_the_driver():
    assert "Intel(R) OpenCL" in first_device().description


@pytest.mark.parametrize("schedule", ["cpu", "gpu"])
def test_a_selection_of_conformance_cases_passes(schedule):
    chosen = " or ".join([*(f"[{name}]" for name in CASES), "test_sparse_writes"])
    assert f"{len(CASES) + 1} passed" in finish(start_tests(*CONFORMANCE, "-k", chosen, TS_OPENCL_SCHEDULE=schedule))


def test_quotients_are_exact_there():
    finish(start_tests("tests/opencl/test_exact_arithmetic.py", "-m", "not slow"))


def test_a_second_process_builds_nothing(tmp_path):
    """This driver has no cache of its own."""
    first, second = (finish(start(FIRST_STEP, TS_OPENCL_CACHE=tmp_path)).splitlines() for _ in range(2))
    assert first[0] == "building"
    assert second == first[-1:]
