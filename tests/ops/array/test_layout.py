import numpy as np
import pytest

import tensor_stream as tf
from support import assert_all_close, normal


def test_views_compose(session):
    value = normal(2, 3, 4)
    x = session.feed(value)
    twisted = tf.transpose(tf.reshape(tf.transpose(x, [2, 0, 1]), [6, 4]))
    got = session.run([twisted, tf.tile(x, [2, 1, 3]), tf.squeeze(tf.expand_dims(x, 1), 1), tf.transpose(x) + 1])
    assert_all_close(got, [value.transpose(2, 0, 1).reshape(6, 4).T, np.tile(value, (2, 1, 3)), value, value.T + 1])


@pytest.mark.parametrize("widths", [(8, 16), (3, 0, 1), (1,) * 20])
def test_concat_and_its_gradient(session, widths):
    values, weights = [normal(3, width, seed=n) for n, width in enumerate(widths)], normal(3, sum(widths))
    parts = [session.feed(value) for value in values]
    joined = tf.concat(parts, -1)
    got = session.run([joined, *tf.gradients(joined, parts, weights)])
    assert_all_close(got, [np.concatenate(values, 1), *np.split(weights, np.cumsum(widths)[:-1], 1)])
