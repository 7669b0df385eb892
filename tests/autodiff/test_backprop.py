import numpy as np
import pytest

import tensor_stream as tf
from support import assert_close


def test_gradients_nest(reference):
    x = reference.feed(0.5)
    derivative = tf.sin(x) * tf.exp(x)
    for _ in range(4):
        (derivative,) = tf.gradients(derivative, x)
    assert_close(reference.run(derivative), -4 * np.sin(0.5) * np.exp(0.5))


def test_grad_ys_weights_each_output(reference):
    x = reference.feed([1.0, 2.0])
    (grad,) = tf.gradients([x * x, tf.reduce_sum(x)], x, grad_ys=[[10.0, 100.0], None])
    assert reference.run(grad).tolist() == [21, 401]


def test_stop_gradients_give_partial_derivatives(reference):
    a = reference.feed(3.0)
    b = 2 * a
    assert reference.run(tf.gradients(a + b, [a, b])) == [3, 1]
    assert reference.run(tf.gradients(a + b, [a, b], stop_gradients=[b])) == [1, 1]
    assert reference.run(tf.gradients(a * tf.stop_gradient(a), a)) == [3]


def test_unconnected_gradients(reference):
    x, y = reference.feed([1.0, 2.0]), reference.feed(1.0)
    assert tf.gradients([y, tf.cast(tf.argmax(x), tf.float32), tf.floor(x)], x) == [None]
    assert reference.run(tf.gradients(y, x, unconnected_gradients="zero"))[0].tolist() == [0, 0]


def test_a_variable_collects_the_gradients_of_all_its_reads(reference):
    v = tf.Variable(3.0)
    grads = tf.gradients(v * v + v, v)
    reference.initialize()
    assert reference.run(grads) == [7]


def test_a_long_chain_needs_no_recursion(reference):
    y = x = reference.feed(1.0)
    for _ in range(3000):
        y = y + x
    assert reference.run([y, *tf.gradients(y, x)]) == [3001, 3001]


def test_minimizing_an_unrelated_loss_is_an_error():
    tf.Variable(1.0, name="w")
    with pytest.raises(ValueError, match=r"no gradient for any of the variables \['w:0'\]"):
        tf.train.AdamOptimizer().minimize(tf.constant(1.0))


def test_static_shapes_need_no_feed(reference):
    x = tf.placeholder(tf.float32, [2])
    got = reference.run([tf.shape(x), *tf.gradients(tf.reduce_sum(x * 3), x), *tf.gradients(x * 3, x, 2.0)])
    assert [array.tolist() for array in got] == [[2], [3, 3], [6, 6]]
