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


@pytest.mark.parametrize("is_known", [True, False])
@pytest.mark.parametrize(("sizes", "seed"), [((), (1,)), ((2, 3), (1, 1, 2, 3)), ((2, 3), (3,)), ((3,), (1, 1))])
def test_a_seed_broadcasts_and_may_have_leading_ones(reference, sizes, seed, is_known):
    x, weights = tf.ones(sizes), np.arange(1, np.prod(seed) + 1, dtype="float32").reshape(seed)
    (grad,) = tf.gradients(x * 2, x, tf.placeholder_with_default(weights, seed if is_known else None))
    assert_close(reference.run(grad), (2 * weights * np.ones(sizes, "float32")).reshape(sizes))


def test_a_seed_with_more_elements_is_refused():
    x = tf.ones([3])
    with pytest.raises(ValueError, match="BroadcastTo"):
        tf.gradients(x * 2, x, tf.ones([2, 3]))


@pytest.mark.parametrize(("factor", "expected"), [(None, 4), (3.0, 24)])
def test_feeding_one_gradient_leaves_the_others_alone(reference, factor, expected):
    a, b = tf.constant(1.0), tf.constant(1.0)
    for_a, for_b = tf.gradients(tf.square(a + (b if factor is None else b * factor)), [a, b])
    assert reference.run([for_a, for_b], {for_a: 9}) == [9, expected]


def test_a_fed_gradient_reaches_what_is_before_it(reference):
    x = tf.constant(1.0)
    hidden = x * 3
    for_hidden, for_x = tf.gradients(tf.square(hidden), [hidden, x])
    assert reference.run(for_x, {for_hidden: 5}) == 15


@pytest.mark.parametrize(
    "step", [tf.nn.relu, tf.nn.relu6, tf.nn.leaky_relu, lambda x: tf.nn.max_pool(x, 2, 2, "VALID")]
)
def test_the_slope_of_a_slope_that_is_flat_is_zero_and_not_none(reference, step):
    x, frozen = reference.feed(np.ones((1, 2, 2, 1))), reference.feed(1.0)
    hidden = tf.sin(x) + tf.stop_gradient(frozen)
    for_x, for_frozen = tf.gradients(tf.gradients(step(hidden), hidden), [x, frozen])
    assert for_frozen is None
    assert_close(reference.run(for_x), np.zeros((1, 2, 2, 1)))


@pytest.mark.parametrize(("function", "slope"), [(tf.sqrt, 1 / 4), (tf.rsqrt, -1 / 16), (tf.reciprocal, -1 / 16)])
def test_a_zero_gradient_stays_zero_where_the_slope_is_infinite(session, function, slope):
    x, seed = session.feed([0, -1, np.nan, 4], "float32"), session.feed([0, 0, 0, 1], "float32")
    (grad,) = tf.gradients(function(x), x, seed)
    assert_close(session.run(grad), np.float32([0, 0, 0, slope]))
    (for_seed,) = tf.gradients(grad, seed)
    assert_close(session.run(for_seed, {x: [4] * 4}), np.float32([slope] * 4))


@pytest.mark.parametrize(
    ("norm", "slope"),
    [
        (lambda x: tf.norm(x, axis=1), [0.6, -0.8]),
        (lambda x: tf.norm(x[:, None], "fro", (1, 2)), [0.6, -0.8]),
        (lambda x: tf.math.reduce_euclidean_norm(x, 1), [0.6, -0.8]),
        (lambda x: tf.norm(x, 3, 1), np.array([9, -16]) / 91 ** (2 / 3)),
    ],
)
def test_the_gradient_of_a_norm_is_zero_at_the_origin(reference, norm, slope):
    x = reference.feed([[0.0, 0], [3, -4]])
    assert reference.run(norm(x))[0] == 0
    assert_close(reference.run(tf.gradients(norm(x), x)[0]), [[0, 0], slope])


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
