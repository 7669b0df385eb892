"""Products on tensor cores keep float32's accuracy and its special values. Elsewhere the instruction is emulated."""

import math
import re
from dataclasses import replace

import numpy as np
import pytest

import tensor_stream as tf
from opencl_support import first_target
from support import assert_all_close, assert_close, integers, normal
from ts_opencl import discovery
from ts_opencl.codegen.function import fill
from ts_opencl.codegen.gpu.schedule import GpuSchedule
from ts_opencl.runtime.programs import Programs

pytestmark = pytest.mark.slow

# The lanes of a warp swap their factors through 96 more vectors of local memory.
EMULATION = """
void emulated(local float *all, float *sum, uint4 a, uint2 b) {
    const int lane = get_local_id(0) % 32, g = lane / 4, t = lane % 4;
    local float *left = all + get_local_id(0) / 32 * 192, *right = left + 128;
    const float4 x = as_float4(a & 0xffffe000);
    const float2 y = as_float2(b & 0xffffe000);
    left[g * 8 + t] = x.s0, left[(g + 8) * 8 + t] = x.s1, left[g * 8 + t + 4] = x.s2, left[(g + 8) * 8 + t + 4] = x.s3;
    right[g * 8 + t] = y.s0, right[g * 8 + t + 4] = y.s1;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int at = 0; at < 4; at++) {
        const float8 products = vload8(g + at / 2 * 8, left) * vload8(2 * t + at % 2, right);
        sum[at] += dot(products.lo + products.hi, (float4)1);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}
#undef add_tile_product
#define add_tile_product(sum, a0, a1, a2, a3, b0, b1) \\
    emulated((local float *)(scratch - 96), sum, (uint4)(a0, a1, a2, a3), (uint2)(b0, b1))
"""


@pytest.fixture
def large_side(monkeypatch, follow):
    """That of a square result which is large enough for tensor cores, on a device that now has them."""
    target, support, kernels = first_target(), fill("tensor_support"), Programs.kernels

    def emulated(source):
        larger = r"local uint16 all[\1 + 96], *scratch = all + 96;"
        parts = (re.sub(r"local uint16 scratch\[(\d+)\];", larger, part) for part in source.parts)
        return source._replace(parts=tuple(part + EMULATION if part == support else part for part in parts))

    if discovery._nvidia_generation(target.driver.device) < 8:
        monkeypatch.setattr(Programs, "expect", lambda *_: None)
        monkeypatch.setattr(
            Programs, "kernels", lambda self, sources, user: kernels(self, [*map(emulated, sources)], user)
        )
    limits = replace(target.schedules[0].limits, has_tensor_cores=True)
    follow(GpuSchedule(limits))
    return 128 * math.ceil(math.sqrt(limits.cores))


@pytest.fixture
def side(large_side, compiled):
    """The same, for a test that fails unless it uses them."""
    yield large_side
    assert fill("tensor_support") in compiled[-1].source


def variables(session, *arrays):
    made = [tf.Variable(array) for array in arrays]
    session.initialize()
    return made


@pytest.mark.parametrize(
    ("missing", "depth", "is_transposed"),
    [(3, 131, False), *(pytest.param(*case, marks=pytest.mark.large) for case in [(0, 1024, False), (4, 200, True)])],
)
def test_the_error_is_that_of_float32(opencl, side, missing, depth, is_transposed):
    """Positive factors, so that a rounding that leans one way would add up."""
    a, b = np.abs(normal(side - missing, depth)), np.abs(normal(depth, side - missing))
    x, y = variables(opencl, *(each.T.copy() if is_transposed else each for each in (a, b)))
    error = opencl.run(tf.matmul(x, y, is_transposed, is_transposed)) / (a.astype(float) @ b) - 1
    assert np.abs(error).max() < 8 * np.finfo(np.float32).eps
    assert abs(error.mean()) < np.finfo(np.float32).eps


@pytest.mark.large
@pytest.mark.parametrize("missing", [0, 1])
def test_infinities_and_the_largest_numbers_pass_through(opencl, side, missing):
    a, b = normal(side, 160), np.abs(normal(160, side - missing)) / 16
    a[3, 5], a[7, 0], a[9, 9], a[20, 1], b[8, 40] = np.inf, -np.inf, np.nan, np.finfo(np.float32).max, np.inf
    got = opencl.run(tf.matmul(*variables(opencl, a, b)))
    with np.errstate(invalid="ignore"):
        expected = a @ b
    assert_close(got[20], expected[20])
    assert_close(np.delete(got, 20, 0), np.delete(expected, 20, 0))


@pytest.mark.large
@pytest.mark.parametrize("dtype", ["int8", "int32", "float64"])
def test_other_dtypes_do_without_them(opencl, large_side, dtype):
    a, b = integers(-9, 9, large_side, 160, dtype=dtype), integers(-9, 9, 160, large_side, dtype=dtype)
    np.testing.assert_array_equal(opencl.run(tf.matmul(*variables(opencl, a, b))), a @ b)


@pytest.mark.large
def test_a_convolution_and_its_gradients(opencl, reference, side):
    batch = (side // 128) ** 2
    images, weights, grad = normal(batch, 23, 23, 128), normal(3, 3, 128, 128), normal(batch, 12, 12, 128)
    images[0, 0, 0, 2] = np.inf
    x, w, dy = variables(opencl, images, weights, grad)
    reference.initialize()
    y = tf.nn.conv2d(x, w, 2, "SAME")
    results = [y, *tf.gradients(y, [x, w], dy)]
    assert_all_close(opencl.run(results), reference.run(results))


@pytest.mark.parametrize(
    ("setting", "generations"), [("", [9]), ("0", []), ("1", [8, 9, 12])], ids=["default", "off", "on"]
)
def test_which_devices_use_them(monkeypatch, setting, generations):
    monkeypatch.setenv("TS_OPENCL_TENSOR_CORES", setting)
    monkeypatch.setattr(discovery, "_nvidia_generation", lambda device: device)
    assert [each for each in (0, 7, 8, 9, 12) if discovery._uses_tensor_cores(each)] == generations


def test_a_wrong_setting_is_named(monkeypatch):
    device = first_target().driver.device  # found before the setting is spoilt
    monkeypatch.setenv("TS_OPENCL_TENSOR_CORES", "yes")
    with pytest.raises(ValueError, match="TS_OPENCL_TENSOR_CORES must be 0 or 1, not 'yes'"):
        discovery._uses_tensor_cores(device)
