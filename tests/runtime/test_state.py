"""The reads and writes in a run take effect in the order in which they were built."""

import numpy as np
import pytest

import tensor_stream as tf
from support import assert_all_close, assert_close, normal


def test_the_loss_is_the_one_before_the_update_and_the_step_the_one_after(session):
    v, step = tf.Variable([1.0, 2.0]), tf.Variable(0, trainable=False)
    loss = tf.reduce_sum(v * v)
    train = tf.train.GradientDescentOptimizer(0.25).minimize(loss, step)
    session.initialize()
    assert session.run([train, loss, step])[1:] == [5, 1]
    assert session.run([step, loss, train])[:2] == [2, 1.25]


def test_clipping_after_training_loses_no_update(session):
    v = tf.Variable([1.0, 8.0])
    train = tf.train.GradientDescentOptimizer(0.25).minimize(tf.reduce_sum(v * v))
    clip = v.assign(tf.minimum(v, 3.0))
    session.initialize()
    session.run([clip, train])
    assert session.run(v).tolist() == [0.5, 3]


def test_a_variable_made_from_another_initialises_in_one_run(session):
    doubled = tf.Variable(tf.Variable([1.0, 2.0]) * 2)
    session.initialize()
    assert session.run(doubled).tolist() == [2, 4]


def test_each_read_sees_the_writes_built_before_it(session):
    v = tf.Variable(1.0)
    before, write, after = v + 0, v.assign_add(1), v + 0
    session.initialize()
    assert session.run([after, write, before, v]) == [2, 2, 1, 2]
    assert session.run([after, before]) == [2, 2]


def test_control_dependencies_pull_writes_in(session):
    v = tf.Variable(0)
    with tf.control_dependencies([v.assign_add(5)]):
        read = v * 2
    session.initialize()
    assert [session.run(read) for _ in range(2)] == [10, 20]


def test_writes_that_read_their_own_variable_elsewhere(session):
    value = normal(9, 9) / 3
    a, b, c, d = (tf.Variable(value * n) for n in range(1, 5))
    old_c, old_d = c.read_value(), d.read_value()
    step = tf.group(a.assign(tf.transpose(a) + a), b.assign(b @ b), c.assign(old_d), d.assign(old_c))
    session.initialize()
    session.run(step)
    assert_all_close(session.run([a, b, c, d]), [value.T + value, 4 * value @ value, value * 4, value * 3])


def test_variables_never_share_memory(session):
    fed, a, b = np.ones(4, "float32"), tf.Variable(tf.zeros([4])), tf.Variable(tf.zeros([4]))
    x = tf.placeholder(tf.float32, [4])
    results = session.run([a.assign(x), b.assign(a), x, x], {x: fed})
    fed += 1
    for result in results:
        result += 1
    session.run(a.assign_add(tf.ones([4])))
    assert [array.tolist() for array in (*results, *session.run([a, b]))] == [[2] * 4] * 5 + [[1] * 4]


def test_a_refused_step_changes_no_variable(session):
    v, count, divisor = tf.Variable([1.0, 2.0]), tf.Variable(7), tf.placeholder(tf.int32, [])
    step = [v.assign_add([1.0, 1.0]), count.assign(8 // divisor)]
    session.initialize()
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"(?s)FloorDiv 'floordiv'.*by zero.*test_state\.py"):
        session.run(step, {divisor: 0})
    assert_all_close(session.run([v, count]), [np.float32([1, 2]), np.int32(7)])
    session.run(step, {divisor: 2})
    assert_all_close(session.run([v, count]), [np.float32([2, 3]), np.int32(4)])


def test_reading_before_initialising(session):
    v = tf.Variable(1.0, name="weight")
    with pytest.raises(tf.errors.FailedPreconditionError, match=r"'weight'.*global_variables_initializer"):
        session.run(v + 1)


def test_sessions_keep_their_own_values(session):
    v = tf.Variable([0.0, 0.0])
    step = v.assign_add([1.0, 2.0])
    with type(session)(session.evaluator) as other:
        session.initialize()
        other.initialize()
        got = [each.run(step)[1] for each in (session, other, session, session, other)]
    assert got == [2, 2, 4, 6, 4]


def test_an_empty_variable(session):
    v = tf.Variable(tf.zeros([0, 3]))
    session.initialize()
    assert_close(session.run([v.assign_add(v * 2), v])[1], np.zeros((0, 3), "float32"))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_adam(session, dtype):
    expected, mean, square = normal(3, 5, dtype=dtype).astype(float), 0, 0
    v = tf.Variable(expected.astype(dtype))
    optimizer = tf.train.AdamOptimizer(0.125, beta1=0.5, beta2=0.75, epsilon=0.25)
    train = optimizer.minimize(tf.reduce_sum(v**3))
    session.initialize()
    for t in range(1, 5):
        session.run(train)
        grad = 3 * expected**2
        mean, square = 0.5 * mean + 0.5 * grad, 0.75 * square + 0.25 * grad**2
        expected = expected - 0.125 * np.sqrt(1 - 0.75**t) / (1 - 0.5**t) * mean / (np.sqrt(square) + 0.25)
    assert_all_close(session.run([v, optimizer.get_slot(v, "m")]), [expected, mean], dtype)
    names = ["Variable/Adam:0", "Variable/Adam_1:0", "beta1_power:0", "beta2_power:0"]
    assert [slot.name for slot in optimizer.variables()] == names
