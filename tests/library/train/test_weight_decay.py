import numpy as np
import pytest

import tensor_stream as tf
from support import assert_all_close, normal

START, SLOPES = normal(4, 2), normal(3, 4, 2)


def adam(rate, decay):
    value, mean, square = START.astype(float), 0, 0
    for step, grad in enumerate(SLOPES, 1):
        mean, square = 0.9 * mean + 0.1 * grad, 0.999 * square + 0.001 * grad**2
        value = value * (1 - decay) - rate * mean / (1 - 0.9**step) / np.sqrt(square / (1 - 0.999**step))
    return value


def trained(session, minimize):
    slope = tf.placeholder(tf.float32, [4, 2])
    kernel, bias = tf.Variable(START, name="kernel"), tf.Variable(START, name="layer/bias")
    train = minimize(tf.reduce_sum((kernel + bias) * slope), kernel)
    session.initialize()
    for each in SLOPES:
        session.run(train, {slope: each})
    return session.run([kernel, bias])


def test_adamw_decays_with_the_learning_rate(session):
    optimizer = tf.train.AdamWOptimizer(tf.constant(0.1), weight_decay=0.5, exclude_from_weight_decay=["bias$"])
    got = trained(session, lambda loss, _: optimizer.minimize(loss))
    assert_all_close(got, [adam(0.1, 0.05), adam(0.1, 0)], "float32")


@pytest.mark.parametrize(
    "kind", [tf.contrib.opt.AdamWOptimizer, tf.contrib.opt.extend_with_decoupled_weight_decay(tf.train.AdamOptimizer)]
)
def test_contribs_decays_whatever_the_learning_rate(reference, kind):
    got = trained(reference, lambda loss, kernel: kind(0.5, learning_rate=0.1).minimize(loss, decay_var_list=[kernel]))
    assert_all_close(got, [adam(0.1, 0.5), adam(0.1, 0)], "float32")


def test_contribs_decays_each_row_of_a_sparse_gradient_once(reference):
    table = tf.Variable([8.0, 8.0, 8.0])
    train = tf.contrib.opt.MomentumWOptimizer(0.5, 1.0, 0.9).minimize(tf.gather(table, [2, 0, 2]))
    reference.initialize()
    assert reference.run([train, table])[1].tolist() == [3, 8, 2]
