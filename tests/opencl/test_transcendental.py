"""The float32 functions that a CPU has its own versions of keep to the error that OpenCL allows a driver."""

import math

import numpy as np
import pytest

import tensor_stream as tf

ALLOWED_ULPS = {"exp": 3, "sin": 4, "cos": 4, "tanh": 5, "erf": 16, "erfc": 16}
TINY = np.finfo(np.float32).tiny


def arguments():
    """Of every size and sign, side by side in one vector; then where results overflow, vanish or change method."""
    random = np.random.default_rng(0)
    anything = random.integers(2**32, size=20_000, dtype=np.uint32).view(np.float32)
    usual = random.standard_normal(40_000) * 2.0 ** random.integers(-8, 16, 40_000)
    edges = np.float32([88.72284, 87.33654, 103.97, 9.01, 10, 2**15, 2**23, *np.arange(1, 21_000, 7) * np.pi / 2])
    edges = [edges, np.nextafter(edges, 0), np.nextafter(edges, np.inf), [np.inf, np.nan, 0]]
    edges = np.concatenate(edges, dtype=np.float32)
    return np.concatenate([anything[np.abs(anything) >= TINY], usual, edges, -edges], dtype=np.float32)


@pytest.mark.parametrize("name", ALLOWED_ULPS)
def test_the_error_is_a_few_ulps(opencl, name):
    x = arguments()
    got = opencl.run(getattr(tf, name)(opencl.feed(x)))
    with np.errstate(all="ignore"):
        expected = np.vectorize(getattr(np if hasattr(np, name) else math, name))(x.astype(float)).astype(np.float32)
    is_normal = np.isfinite(expected) & (np.abs(expected) >= TINY)
    np.testing.assert_array_max_ulp(got[is_normal], expected[is_normal], ALLOWED_ULPS[name])
    np.testing.assert_allclose(got[~is_normal], expected[~is_normal], atol=TINY)  # a CPU flushes subnormals
    assert name in ("exp", "erfc") or np.nanmax(np.abs(got)) == 1


def test_zeros_give_exact_results(opencl):
    x = opencl.feed([0.0, -0.0], "float32")
    exp, cos, sin, tanh = opencl.run([tf.exp(x), tf.cos(x), tf.sin(x), tf.tanh(x)])
    assert exp.tolist() == cos.tolist() == [1, 1]
    assert sin.tobytes() == tanh.tobytes() == np.float32([0.0, -0.0]).tobytes()


@pytest.mark.parametrize("name", ALLOWED_ULPS)
def test_a_result_does_not_depend_on_its_neighbours(opencl, name):
    x = arguments()[: 2**15]
    order = np.random.default_rng(1).permutation(len(x))
    first, second = opencl.run([getattr(tf, name)(opencl.feed(each)) for each in (x, x[order])])
    is_own = np.abs(x[order]) <= 2**15  # the driver takes larger angles
    np.testing.assert_array_equal(first[order][is_own], second[is_own])
