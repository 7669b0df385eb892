import numpy as np
import pytest

import tensor_stream as tf
from support import assert_all_close, assert_close, normal

CASES = {tf.reduce_sum: np.sum, tf.reduce_mean: np.mean, tf.reduce_max: np.max, tf.reduce_min: np.min}


@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((3, 4, 5), None),
        ((3, 4, 5), (0, -1)),
        ((3, 4, 21), 1),
        ((2, 3, 1, 3, 2), (1, 2, 3)),
        ((3, 300), 1),
        ((1, 7), 0),
        ((3, 4), ()),
        ((2500, 3), 0),
        pytest.param((2, 70001), 1, marks=pytest.mark.large),
        pytest.param((700, 1500), 0, marks=pytest.mark.large),
    ],
)
def test_axes(session, shape, axis):
    value = normal(*shape) + 1
    x = session.feed(value)
    expected = [formula(value.astype(float), axis) for formula in CASES.values()]
    assert_all_close(session.run([op(x, axis) for op in CASES]), expected, "float32")


def test_reducing_nothing(session):
    x = session.feed(np.zeros((0, 2), "float32"))
    assert_all_close(session.run([op(x, 0) for op in CASES]), np.float32([[0, np.nan, -np.inf, np.inf]] * 2).T)


@pytest.mark.large
def test_a_long_sum_keeps_its_accuracy(session):
    x = session.feed(np.full((2**23 + 5, 2), 0.1, "float32"))
    assert_all_close(session.run([tf.reduce_mean(x), tf.reduce_mean(x, 0)]), [0.1, [0.1, 0.1]], "float32")


def test_tied_extremes_share_the_gradient(session):
    x = session.feed([[1, 3, 3], [2, 0, -1]], "float32")
    assert session.run(tf.gradients(tf.reduce_max(x, 1), x))[0].tolist() == [[0, 0.5, 0.5], [1, 0, 0]]


@pytest.mark.parametrize(("shape", "axis"), [((4, 10), -1), ((1, 3), -1), ((3, 5, 2), 1), ((2, 600), 1)])
def test_softmax_and_cross_entropy(session, shape, axis):
    logits, labels = normal(*shape) * 20, np.abs(normal(*shape, seed=1))
    labels /= labels.sum(axis, keepdims=True)
    x = session.feed(logits)
    loss = tf.nn.softmax_cross_entropy_with_logits(labels=labels, logits=x, dim=axis)
    shifted = logits.astype(float) - logits.max(axis, keepdims=True)
    log = shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))
    got = session.run([tf.nn.softmax(x, axis), tf.nn.log_softmax(x, axis), loss, *tf.gradients(loss, x)])
    assert_all_close(got, [np.exp(log), log, -(labels * log).sum(axis), np.exp(log) - labels], "float32")


def test_a_fed_axis(session):
    value, axis = normal(3, 4), tf.placeholder(tf.int32, [])
    total = tf.reduce_sum(session.feed(value) * 2, axis)
    for at in (0, 1, 0):
        assert_close(session.run(total, {axis: at}), value.sum(at) * 2)


def test_sizes_far_below_their_size_class(session):
    x, value = tf.placeholder(tf.float32, [None] * 7), normal(3, 3, 3, 3, 3, 3, 2)
    matrix = tf.reshape(x, [-1, 2])
    got = session.run([tf.reduce_sum(matrix, 0), tf.matmul(matrix, matrix, True)], {x: value})
    rows = value.reshape(-1, 2).astype(float)
    assert_all_close(got, [rows.sum(0), rows.T @ rows], "float32")
