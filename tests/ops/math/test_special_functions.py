"""Functions whose obvious formulas lose digits, near zero and at the ends of each dtype's range."""

import math

import numpy as np
import pytest

import tensor_stream as tf
import ts_reference
from support import assert_all_close, assert_close, normal
from tensor_stream._src.plugins.registry import Registry

EXPECTED = {
    tf.expm1: np.expm1,
    tf.sinh: np.sinh,
    tf.cosh: np.cosh,
    tf.asinh: np.arcsinh,
    tf.acosh: np.arccosh,
    tf.atanh: np.arctanh,
    tf.erf: np.vectorize(math.erf),
    tf.erfc: np.vectorize(math.erfc),
}
SPECIAL = [0.0, -0.0, 1, -1, np.inf, -np.inf, np.nan]


def across(dtype):
    limits = np.finfo(dtype)
    top = np.log(float(limits.max))
    sizes = [*np.exp(np.linspace(np.log(limits.tiny) + 5, top - 0.1, 40)), *np.linspace(0.01, 9, 40), top + 0.5]
    sizes += [1 + side * 10.0**-power for side in (1, -1) for power in (2, 4, 6)]
    return np.array([*sizes, *np.negative(sizes), *SPECIAL], dtype)


def assert_rounded(got, expected, roundings=4):
    """Each element is right to a few of its own roundings, however small it is."""
    limits = np.finfo(got.dtype)
    np.testing.assert_allclose(got, expected.astype(got.dtype), rtol=roundings * limits.eps, atol=limits.tiny)


def check_accuracy(session, dtype):
    values = across(dtype)
    x = session.feed(values)
    results = session.run([function(x) for function in EXPECTED])
    with np.errstate(all="ignore"):
        for got, expected in zip(results, EXPECTED.values()):
            assert_rounded(got, expected(values.astype("float64")))


@pytest.mark.large
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_each_element_is_accurate(session, dtype):
    check_accuracy(session, dtype)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_an_evaluator_with_only_the_primitives_is_as_accurate(reference, dtype, monkeypatch):
    lookup = Registry.kernel
    whole = {"Expm1", "Sinh", "Cosh", "Asinh", "Acosh", "Atanh"}
    assert whole <= {kernel.op_type for kernel in ts_reference.ts_kernels()}
    monkeypatch.setattr(Registry, "kernel", lambda *given: None if given[-1].type in whole else lookup(*given))
    check_accuracy(reference, dtype)


def test_atan2_in_every_quadrant_and_at_every_edge(session):
    values = np.array([*SPECIAL, 0.3, -2.5, 1e-30, 1e30], "float32")
    got = session.run(tf.atan2(session.feed(values[:, None]), session.feed(values)))
    assert_rounded(got, np.arctan2(values[:, None], values))


@pytest.mark.large
def test_lgamma_and_digamma(session):
    values = np.array([1e-30, 0.2, 0.7, 1.4, 2.6, 9.4, 10.1, 1e4, 1e30, -0.3, -7.5])
    near_roots = np.array([1 + 2.0**-40, 2 - 2.0**-40])
    poles = np.array([0, -3, -1e306, np.inf])
    steps = np.array([1, 2, 11, 0.5, -0.5])
    results = session.run([tf.lgamma(session.feed([*values, *near_roots, *poles])), tf.digamma(session.feed(steps))])
    gamma, half = np.euler_gamma, -np.euler_gamma - 2 * math.log(2)
    slopes = [-gamma * 2.0**-40, (gamma - 1) * 2.0**-40]
    np.testing.assert_allclose(results[0], [*map(math.lgamma, values), *slopes, *[np.inf] * 4], rtol=1e-11)
    harmonic = sum(1 / k for k in range(1, 11))
    assert_close(results[1], [-gamma, 1 - gamma, harmonic - gamma, half, half + 2])


def test_gradients_stay_finite_at_extremes(session):
    x = session.feed([0, 1e-20, 30, -30, 1e30, -1e30], "float32")
    grads = session.run([tf.gradients(function(x), x)[0] for function in (tf.erf, tf.asinh, tf.log_sigmoid)])
    slope = 2 / math.sqrt(math.pi)
    expected = [[slope, slope, 0, 0, 0, 0], [1, 1, 901**-0.5, 901**-0.5, 0, 0], [0.5, 0.5, 0, 1, 0, 1]]
    assert_all_close(grads, expected, "float32")


def test_zeros_make_no_nans(session):
    x, y = session.feed([0, 1, 0, 2], "float32"), session.feed([0, 0, 3, 4], "float32")
    quotient = tf.div_no_nan(x, y)
    got = session.run([quotient, *tf.gradients(quotient, [x, y]), tf.math.xdivy(y, x + y), tf.math.xlogy(x, x)])
    expected = [[0, 0, 0, 0.5], [0, 0, 1 / 3, 0.25], [0, 0, 0, -0.125], [0, 0, 1, 2 / 3], [0, 0, 0, 2 * math.log(2)]]
    assert_all_close(got, expected, "float32")


def test_classifying_floats(session):
    x = session.feed(SPECIAL, "float32")
    got = session.run([tf.is_nan(x), tf.is_inf(x), tf.is_finite(x)])
    assert_all_close(got, [np.isnan(SPECIAL), np.isinf(SPECIAL), np.isfinite(SPECIAL)])


def test_statistics(session):
    values = normal(3, 5)
    x, extremes = session.feed(values), session.feed([[1000, 1000], [-np.inf, -np.inf]], "float32")
    got = [
        tf.reduce_logsumexp(extremes, reduction_indices=1, keep_dims=True),
        tf.math.reduce_std(x, 1),
        tf.count_nonzero(x > 0, 0),
        tf.reduce_any(x > 1, 1),
        tf.reduce_all(x > -1, 0),
        *(tf.norm(x, order, 1) for order in (1, 2, 3, np.inf)),
        *(tf.norm(x, order, (0, 1)) for order in ("fro", 1, np.inf)),
    ]
    expected = [
        np.float32([[1000 + math.log(2)], [-np.inf]]),
        values.std(1),
        np.count_nonzero(values > 0, 0),
        (values > 1).any(1),
        (values > -1).all(0),
        *(np.linalg.norm(values, order, 1) for order in (1, 2, 3, np.inf)),
        *(np.linalg.norm(values, order) for order in ("fro", 1, np.inf)),
    ]
    assert_all_close(session.run(got), expected)


def test_integer_division(session):
    x, y = session.feed([7, -7, 7, -7, 6], "int32"), session.feed([2, 2, -2, -2, -3], "int32")
    got = session.run([tf.truncatediv(x, y), tf.truncatemod(x, y), x[:0] % 0])
    assert_all_close(got, [[3, -3, -3, 3, -2], [1, -1, 1, -1, 0], []], "int32")
