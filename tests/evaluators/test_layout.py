import numpy as np
import pytest

import tensor_stream as tf
from support import assert_all_close, assert_close, normal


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


def test_stack_and_unstack(session):
    value = normal(2, 3, 4)
    assert_close(session.run(tf.stack(tf.unstack(session.feed(value), axis=1), -1)), value.transpose(0, 2, 1))


def test_the_gradient_of_tile_adds_the_tiles(session):
    x, weights = session.feed(normal(2, 3)), normal(4, 9)
    assert_all_close(
        session.run(tf.gradients(tf.tile(x, [2, 3]), x, weights)), [weights.reshape(2, 2, 3, 3).sum((0, 2))]
    )


def test_a_computed_value_can_decide_a_shape(session):
    x = session.feed([1.0, 2.0, 3.0], "float32")
    doubled = x * 2
    count = tf.reduce_sum(tf.cast(doubled > 3, tf.int32))
    result = tf.tile(doubled, [count]) + tf.reduce_sum(tf.ones([count]))
    assert session.run(result).tolist() == [4, 6, 8] * 2
    assert session.run(result, {x: [0, 0, 5]}).tolist() == [1, 1, 11]
    assert session.run(result, {x: [0, 0, 0]}).tolist() == []
