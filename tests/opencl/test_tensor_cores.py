"""Products on tensor cores keep float32's accuracy and its special values. Elsewhere the instruction is emulated."""

import numpy as np
import pytest

import tensor_stream as tf
from opencl_support import first_target
from support import assert_all_close, assert_close, integers, normal
from ts_opencl.codegen.gpu.instructions import MMA, WGMMA
from ts_opencl.codegen.schedule import Schedule
from ts_opencl.quirks import nvidia

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("not_on_pocl")]


@pytest.fixture(params=[WGMMA, pytest.param(MMA, marks=pytest.mark.large)], ids=["wgmma", "mma"])
def large_side(request, offer, monkeypatch):
    """That of a square result. Every float32 product is now split into planes."""
    offer(request.param, splits_floats=True)
    monkeypatch.setattr(Schedule, "choices_for", lambda *_: {"planes": 3})
    return 132 if request.node.get_closest_marker("large") else 36


@pytest.fixture
def side(large_side, compiled):
    """The same, for a test that fails unless it uses them."""
    yield large_side
    assert any(task.gemm and task.gemm.planes == 3 for launch in compiled[-1].launches for task in launch.tasks)


def variables(session, *arrays):
    made = [tf.Variable(array) for array in arrays]
    session.initialize()
    return made


@pytest.mark.parametrize(
    ("missing", "depth", "is_transposed"),
    [(3, 40, False), *(pytest.param(*case, marks=pytest.mark.large) for case in [(0, 1024, False), (4, 200, True)])],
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


def test_a_product_with_the_identity_is_exact(opencl, side):
    a = normal(side, 16)
    np.testing.assert_array_equal(opencl.run(tf.matmul(*variables(opencl, a, np.eye(16, dtype=np.float32)))), a)


@pytest.mark.large
@pytest.mark.parametrize("dtype", ["int8", "int32", "float64"])
def test_other_dtypes_do_without_them(opencl, large_side, dtype):
    a, b = integers(-9, 9, large_side, 160, dtype=dtype), integers(-9, 9, 160, large_side, dtype=dtype)
    np.testing.assert_array_equal(opencl.run(tf.matmul(*variables(opencl, a, b))), a @ b)


@pytest.mark.large
def test_a_convolution_and_its_gradients(opencl, reference, side):
    batch = 2
    images, weights, grad = normal(batch, 23, 23, 128), normal(3, 3, 128, 128), normal(batch, 12, 12, 128)
    images[0, 0, 0, 2] = np.inf
    x, w, dy = variables(opencl, images, weights, grad)
    reference.initialize()
    y = tf.nn.conv2d(x, w, 2, "SAME")
    results = [y, *tf.gradients(y, [x, w], dy)]
    assert_all_close(opencl.run(results), reference.run(results))


@pytest.mark.parametrize(
    ("setting", "levels"), [("", [90]), ("0", []), ("1", [80, 90, 120])], ids=["default", "off", "on"]
)
def test_which_devices_use_them(monkeypatch, setting, levels):
    monkeypatch.setenv("TS_OPENCL_TENSOR_CORES", setting)
    monkeypatch.setattr(nvidia, "capability", lambda device: device)
    assert [
        each for each in (0, 75, 80, 90, 120) if nvidia.splits_floats(each) and MMA in nvidia.instructions_of(each)
    ] == levels


def test_a_wrong_setting_is_named(monkeypatch):
    device = first_target().driver.device  # found before the setting is spoilt
    monkeypatch.setenv("TS_OPENCL_TENSOR_CORES", "yes")
    with pytest.raises(ValueError, match="TS_OPENCL_TENSOR_CORES must be 0 or 1, not 'yes'"):
        nvidia.instructions_of(device)
