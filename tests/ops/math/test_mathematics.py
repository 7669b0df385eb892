import itertools

import numpy as np
import pytest

import tensor_stream as tf
from support import FLOATS, assert_all_close, assert_close, integers, normal


@pytest.mark.parametrize("dtype", FLOATS)
def test_trigonometry_and_rounding(session, dtype):
    small, halves = np.linspace(-0.9, 0.9, 11).astype(dtype), np.arange(-3, 3, 0.25).astype(dtype)
    x, y = session.feed(small), session.feed(halves)
    got = session.run([*(f(x) for f in (tf.tan, tf.sec, tf.asin, tf.acos, tf.atan, tf.log1p)), tf.round(y), tf.ceil(y)])
    functions = (np.tan, lambda x: 1 / np.cos(x), np.arcsin, np.arccos, np.arctan, np.log1p)
    assert_all_close(got, [*(f(small.astype(float)) for f in functions), np.rint(halves), np.ceil(halves)], dtype)


def test_the_remainder_has_the_sign_of_the_divisor(session):
    pairs = [(np.array([7, -7, 7, -7, 6], dtype), np.array([3, 3, -3, -3, -3], dtype)) for dtype in ("int8", *FLOATS)]
    got = session.run([(session.feed(a) % session.feed(b), tf.floor_div(session.feed(a), b)) for a, b in pairs])
    for results, (a, b) in zip(got, pairs, strict=True):
        assert_all_close(results, [a % b, a // b])


def test_the_mean_of_large_unsigned_integers(session):
    assert session.run(tf.reduce_mean(session.feed([2**63 + 2, 2], "uint64"))) == 2**62 + 2


def test_ranges_and_identity_matrices(session):
    count = session.feed(3, "int32")
    got = session.run([tf.range(count, -4, -2), tf.range(1, count, 0.25), tf.eye(count, 4, [2], tf.int8)])
    expected = [np.int32([3, 1, -1, -3]), np.arange(1, 3, 0.25, "float32"), np.int8([np.eye(3, 4)] * 2)]
    assert_all_close(got, expected)


def test_norms(session):
    value = np.float32([[3, 4], [0, 0], [0.3, -0.4]])
    x = session.feed(value)
    got = session.run([tf.nn.l2_normalize(x, 1), tf.clip_by_norm(x, 1, axes=1), tf.clip_by_norm(x, -1)])
    expected = [[[0.6, 0.8], [0, 0], [0.6, -0.8]], [[0.6, 0.8], [0, 0], [0.3, -0.4]], np.zeros((3, 2))]
    assert_all_close(got, expected, "float32")


def running(function, value, axis, exclusive, reverse):
    value = np.moveaxis(value, axis, 0)[:: -1 if reverse else 1]
    totals = [function(value[: end + (not exclusive)], 0, value.dtype) for end in range(len(value))]
    return np.moveaxis(np.array(totals[:: -1 if reverse else 1]), 0, axis)


@pytest.mark.parametrize("value", [normal(3, 5, 2), integers(-9, 9, 3, 5, 2, dtype="int8")], ids=["float32", "int8"])
def test_running_sums_and_products(session, value):
    x, options = session.feed(value), list(itertools.product([0, -2], [False, True], [False, True]))
    got = session.run([function(x, *option) for function in (tf.cumsum, tf.cumprod) for option in options])
    assert_all_close(got, [running(function, value, *option) for function in (np.sum, np.prod) for option in options])


@pytest.mark.large
def test_a_long_running_sum(session):
    value = integers(-99, 99, 2, 5000, dtype="int64")
    assert_close(session.run(tf.cumsum(session.feed(value), 1)), value.cumsum(1))


def test_a_factor_of_zero_has_a_gradient(session):
    x = session.feed([[2, 0, 3, 4], [2, 0, 3, 0]], "float32")
    products = [tf.reduce_prod(x, 1), tf.cumprod(x, 1), tf.cumprod(x, 1, exclusive=True, reverse=True)]
    got = session.run([tf.gradients(product, x)[0] for product in products])
    expected = [[[0, 24, 0, 0], [0, 0, 0, 0]], [[1, 32, 0, 0], [1, 8, 0, 0]], [[0, 12, 4, 4], [0, 0, 0, 4]]]
    assert [grad.tolist() for grad in got] == expected


@pytest.mark.parametrize("length", [1, 2, 10, pytest.param(1000, marks=pytest.mark.large)])
def test_the_gradient_of_a_running_product(session, length):
    value, weights = 1 + normal(length, 2, dtype="float64") / 50, normal(length, 2, dtype="float64", seed=1)
    x = session.feed(value)
    expected = (weights * value.cumprod(0))[::-1].cumsum(0)[::-1] / value
    assert_all_close(session.run(tf.gradients(tf.cumprod(x), x, weights)), [expected])


def log_softmax(logits, axis=-1):
    logits = logits.astype(float)
    return logits - np.logaddexp.reduce(logits, axis, keepdims=True)


@pytest.mark.parametrize("dtype", FLOATS)
def test_sparse_cross_entropy_and_its_gradient(session, dtype):
    value, labels = normal(2, 3, 5, dtype=dtype) * 5, integers(0, 5, 2, 3, dtype="int64")
    logits, at, one_hot = session.feed(value), session.feed(labels), np.eye(5)[labels]
    loss = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=at, logits=logits)
    fetches = [loss, *tf.gradients(loss, logits)]
    expected = [-(one_hot * log_softmax(value)).sum(-1), np.exp(log_softmax(value)) - one_hot]
    assert_all_close(session.run(fetches), expected, dtype)
    with pytest.raises(tf.errors.InvalidArgumentError, match="a label is outside"):
        session.run(fetches, {at: labels + 5})


def test_sigmoid_cross_entropy_survives_large_logits(session):
    value, labels = np.float32([-200, -2, 0, 0, 3, 200]), np.float32([1, 0.3, 0, 1, 0.5, 0])
    logits, wide = session.feed(value), value.astype(float)
    loss = tf.nn.sigmoid_cross_entropy_with_logits(labels=labels, logits=logits)
    expected = [np.logaddexp(0, wide) - wide * labels, 1 / (1 + np.exp(-wide)) - labels]
    assert_all_close(session.run([loss, *tf.gradients(loss, logits)]), expected, "float32")


def test_the_classes_may_lie_along_any_axis_of_an_unknown_rank(session):
    value, labels, bias = normal(2, 3, 4), np.exp(log_softmax(normal(2, 3, 4, seed=1), 1)), normal(3)
    x, axis = tf.placeholder(tf.float32), session.feed(1, "int32")
    loss = tf.nn.softmax_cross_entropy_with_logits_v2(labels, x, axis)
    got = session.run([tf.nn.log_softmax(x, -3), loss, tf.nn.bias_add(x, bias, "NCHW")], {x: value})
    expected = [log_softmax(value, 0), -(labels * log_softmax(value, 1)).sum(1), value + bias[:, None]]
    assert_all_close(got, expected, "float32")


@pytest.mark.large
def test_float16_does_not_overflow_on_the_way(session):
    classes = 2**17
    got = session.run(
        [tf.sigmoid(session.feed([-12], "float16")), tf.nn.log_softmax(session.feed([0] * classes, "f2"))]
    )
    assert_all_close(got, [np.float16([1 / (1 + np.exp(12))]), np.full(classes, -np.log(classes), "float16")])


def test_the_input_gradient_of_a_convolution_needs_only_rows_and_columns(session):
    weights, grad = normal(1, 1, 2, 3), normal(2, 4, 5, 3)
    images = tf.nn.conv2d_backprop_input([4, 5], weights, session.feed(grad), 1, "VALID")
    assert_close(session.run(images), grad @ weights[0, 0].T)
