"""Feeding what is no placeholder takes effect everywhere, or is refused."""

import pytest

import tensor_stream as tf


@pytest.mark.parametrize(
    "use",
    [
        lambda n: tf.zeros([n]),
        lambda n: tf.zeros([tf.cast(n, tf.int64) * 2 + 1]),
        lambda n: tf.ones([4, 5])[: tf.identity(n)],
        lambda n: tf.range(tf.unstack(tf.stack([n, n]))[1]),
    ],
)
def test_a_constant_that_decided_a_shape_keeps_its_value(reference, use):
    count = tf.constant(3, name="count")
    size = tf.size(use(count))
    assert reference.run(size, {count: 3}) == reference.run(size)
    with pytest.raises(ValueError, match="'count:0': the graph was built for its own value"):
        reference.run(size, {count: 2})


def test_any_other_constant_can_be_fed(session):
    count, rate = tf.constant(3), tf.constant(0.5)
    assert session.run([tf.cast(tf.stack([count * 2]), tf.int64)[0], rate * 2], {count: 4, rate: 2}) == [8, 4]


def test_a_fed_variable_cannot_be_written(session):
    v = tf.Variable(1.0)
    looped = tf.while_loop(lambda x: x < 20, lambda x: x + v, [0.0])
    session.initialize()
    assert session.run([v * 2, looped], {v: 7}) == [14, 21]
    with pytest.raises(tf.errors.InvalidArgumentError, match="writes a variable that this run feeds"):
        session.run(v.assign_add(1), {v: 7})
    assert session.run(v) == 1


def test_a_variables_value_is_fed_to_all_its_readers(session):
    v = tf.Variable(1.0)
    train, once = tf.train.GradientDescentOptimizer(1.0).minimize(v * v), v.read_value()
    session.initialize()
    assert session.run([once, v * 2], {once: 5}) == [5, 2]
    session.run(train, {v.value(): 3})
    assert session.run(v) == 1 - 2 * 3
    assert session.run(tf.gradients(v * v, v.value())) == [-10]


def test_a_tensor_inside_a_loop_cannot_be_fed(reference):
    inside = []
    result = tf.while_loop(lambda x: x < 9, lambda x: inside.append(x * 2) or inside[0], [1])
    with pytest.raises(tf.errors.InvalidArgumentError, match="inside the body of a loop cannot be fed"):
        reference.run(result, {inside[0]: 10})


def test_a_tensor_of_a_branch_has_a_value_only_if_that_is_taken(session):
    taken, x, inside = tf.placeholder(tf.bool, []), session.feed(2.0, "float32"), []
    outer = tf.cond(taken, lambda: tf.cond(x > 0, lambda: inside.append(x * 3) or inside[0], lambda: x), lambda: -x)
    used_by_another = tf.cond(x > 1, lambda: inside[0] + 1, lambda: x)
    assert session.run([outer, inside[0] * 2, used_by_another], {taken: True}) == [6, 12, 7]
    for fetch in (inside[0], inside[0] * 2, [outer, used_by_another]):
        with pytest.raises(tf.errors.InvalidArgumentError, match="its branch of a cond was not taken"):
            session.run(fetch, {taken: False})
