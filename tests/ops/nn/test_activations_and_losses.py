import numpy as np

import tensor_stream as tf
from support import assert_all_close, normal


def test_rectifiers_and_their_slopes(session):
    x = np.array([-200, -3, -1e-6, 0, 1e-6, 2, 200])
    below, logistic = np.minimum(x, 0), np.exp(-np.logaddexp(0, -x))
    expected = {
        tf.nn.elu: (np.expm1(below) + x - below, np.exp(below)),
        tf.nn.selu: (
            1.7580993 * np.expm1(below) + 1.050701 * (x - below),
            np.where(x < 0, 1.7580993 * np.exp(below), 1.050701),
        ),
        tf.nn.leaky_relu: (x - 0.8 * below, np.where(x > 0, 1, 0.2)),
        tf.nn.softplus: (np.logaddexp(0, x), logistic),
        tf.nn.softsign: (x / (1 + abs(x)), (1 + abs(x)) ** -2),
        tf.nn.swish: (x * logistic, logistic * (1 + x * (1 - logistic))),
    }
    fed = session.feed(x, "float32")
    got = session.run([(function(fed), *tf.gradients(function(fed), fed)) for function in expected])
    for (value, slope), (right_value, right_slope) in zip(got, expected.values()):
        np.testing.assert_allclose(value, right_value, rtol=1e-5, atol=1e-30)
        np.testing.assert_allclose(slope, right_slope, rtol=1e-5, atol=1e-7)


def test_measures_and_losses(session):
    rows = [[1, np.nan, 0], [1, 1, 1], [1, 2, 3], [1, 2, 3], [1, 2, 3], [1, 2, 3]]
    hits = tf.nn.in_top_k(session.feed(rows, "float32"), session.feed([0, 2, 1, 0, 3, -1]), 2)
    logits, labels = 30 * normal(3, 4), np.abs(np.tanh(normal(3, 4, seed=1)))
    x = session.feed(logits)
    weighted = tf.nn.weighted_cross_entropy_with_logits(labels, x, 3)
    got = session.run([hits, tf.nn.zero_fraction(tf.nn.crelu(x)), tf.nn.l2_loss(x), weighted])
    assert got[0].tolist() == [False, True, True, False, False, False]
    expected = [
        0.5,
        (logits**2).sum() / 2,
        3 * labels * np.logaddexp(0, -logits) + (1 - labels) * np.logaddexp(0, logits),
    ]
    assert_all_close(got[1:], expected, "float32")


def test_sampled_losses(session):
    weights, biases, inputs, labels, sampled = normal(9, 4), normal(9), normal(3, 4), [[4], [0], [8]], [1, 4, 7]
    counts = np.linspace(0.1, 0.9, 9, dtype="float32")
    table, candidates = tf.constant(weights), (sampled, counts[labels], counts[sampled])
    arguments = table, biases, session.feed(labels), session.feed(inputs), 3, 9, 1, candidates
    losses = [tf.nn.nce_loss(*arguments), tf.nn.sampled_softmax_loss(*arguments)]
    assert isinstance(tf.gradients(losses[0], table)[0], tf.IndexedSlices)

    logits = inputs @ weights.T + biases - np.log(counts)
    true, others = np.take_along_axis(logits, np.array(labels), 1)[:, 0], logits[:, sampled]
    misses = np.exp(others) * np.not_equal(labels, sampled)
    expected = [np.logaddexp(0, -true) + np.logaddexp(0, others).sum(1), np.log(np.exp(true) + misses.sum(1)) - true]
    assert_all_close(session.run(losses), expected)
