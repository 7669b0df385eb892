"""Results that must be exact although OpenCL C does not promise it. The last test runs the others on a poor device."""

import os
import sys
from dataclasses import replace

import numpy as np
import pytest

import tensor_stream as tf
from opencl_support import finish, first_target, start_tests
from support import normal

K = np.arange(1, 1001, dtype=np.float32)


def test_whole_quotients_and_roots_are_exact(opencl):
    k, product = opencl.feed(K), opencl.feed(K[:, None] * K)
    whole = [
        product / k,
        product // k,
        tf.ceil(product / k),
        tf.cast(product / k, tf.int32),
        tf.truncatediv(product, k),
    ]
    *quotients, rest, roots = opencl.run([*whole, product % k, tf.sqrt(k * k)])
    for each in quotients:
        np.testing.assert_array_equal(each, np.broadcast_to(K[:, None], each.shape))
    assert not rest.any()
    np.testing.assert_array_equal(roots, K)


def test_other_quotients_and_roots_are_the_nearest_floats(opencl):
    special = np.meshgrid(*[np.float32([0, -0.0, 1, -3, 1e30, 3e38, np.inf, -np.inf, np.nan])] * 2)
    x, y = (np.append(normal(20_000, seed=seed), special[seed]) for seed in (0, 1))
    quotients, roots = opencl.run([opencl.feed(x) / opencl.feed(y), tf.sqrt(opencl.feed(x))])
    with np.errstate(all="ignore"):
        for got, expected in [(quotients, x / y), (roots, np.sqrt(x))]:
            is_small = np.abs(expected) < 1e-30  # where the correction may be flushed
            np.testing.assert_array_equal(got[~is_small], expected[~is_small])
            np.testing.assert_allclose(got[is_small], expected[is_small], rtol=4e-7, atol=np.finfo("float32").tiny)
            np.testing.assert_array_equal(np.signbit(got[is_small]), np.signbit(expected[is_small]))


def test_schedules_change_at_the_very_step(opencl):
    steps = opencl.feed(K)
    rates = [
        tf.train.inverse_time_decay(1.0, 3 * steps, steps, 1.0, staircase=True),
        tf.train.inverse_time_decay(1.0, 2 * steps - 1, steps, 1.0, staircase=True),
        tf.train.polynomial_decay(1.0, 2 * steps, steps, 0.125, cycle=True),
    ]
    assert [set(each) for each in opencl.run(rates)] == [{0.25}, {0.5}, {0.125}]


def test_means_of_equal_numbers_are_exact(opencl):
    images = opencl.feed(np.broadcast_to(K, (1, 5, 5, K.size)))
    for means in opencl.run([tf.nn.avg_pool(images, 3, 1, "SAME"), tf.reduce_mean(images, [1, 2])]):
        np.testing.assert_array_equal(means, np.broadcast_to(K, means.shape))


def test_no_probability_exceeds_one(opencl):
    logits = opencl.feed(np.stack([K + 30, -K], 1))
    assert [each.max() for each in opencl.run([tf.sigmoid(logits), tf.nn.softmax(logits)])] == [1, 1]


@pytest.mark.parametrize("dtype", ["int8", "int32", "int64"])
def test_the_compiler_cannot_assume_that_integers_do_not_wrap(opencl, dtype):
    least, most, two = (opencl.feed(n, dtype) for n in (np.iinfo(dtype).min, np.iinfo(dtype).max, 2))
    wrapped = [most + two < most, least - two > least, tf.equal(-least, least), tf.not_equal(most * two // two, most)]
    assert (
        opencl.run([*wrapped, tf.equal(least // (1 - two), least), (most // two + 1) ** (two - 1) * two < 0])
        == [True] * 6
    )


@pytest.mark.skipif("poor_arithmetic" not in sys.modules, reason="it tests that plugin")
def test_the_poor_device_is_poor(opencl, follow):
    follow(*(type(each)(replace(each.limits, rounds_correctly=True)) for each in first_target().schedules))
    k = opencl.feed(K)
    ones, roots, subnormals = opencl.run([k / opencl.feed(K), tf.sqrt(k * k), k * 1e-21 * 1e-21])
    assert set(ones.view(np.int32) - np.float32(1).view(np.int32)) == {-2, 2}
    assert set(roots.view(np.int32) - K.view(np.int32)) == {-3, 3}
    assert not subnormals.any()


@pytest.mark.slow
@pytest.mark.parametrize("schedule", ["cpu", "gpu"])
def test_on_a_device_as_poor_as_opencl_allows(schedule):
    poor = {"OCL_ICD_VENDORS": "pocl.icd", "TS_OPENCL_SCHEDULE": schedule, "PYTHONPATH": os.pathsep.join(sys.path)}
    assert "9 passed" in finish(start_tests("-p", "poor_arithmetic", __file__, "-m", "not slow", **poor))
