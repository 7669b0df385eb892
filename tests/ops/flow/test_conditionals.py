import numpy as np
import pytest

import tensor_stream as tf
from support import assert_all_close, normal


def test_only_the_branch_taken_runs(session):
    a, b, flag = tf.Variable(0), tf.Variable(0), tf.placeholder(tf.bool, [])
    result = tf.cond(flag, lambda: a.assign_add(1), lambda: b.assign_add(10))
    session.initialize()
    assert [session.run(result, {flag: value}) for value in (True, False, True)] == [1, 10, 2]
    assert session.run([a, b]) == [2, 10]


def test_branches_may_be_tensors(session):
    v, x, flag = tf.Variable(0.0), session.feed(2.0, "float32"), tf.placeholder(tf.bool, [])
    result = tf.cond(flag, x * 3, tf.check_numerics(x / 0, "untaken") + v.assign(9.0) + tf.placeholder(tf.float32))
    session.initialize()
    assert session.run([result, v], {flag: True}) == [6, 0]


def test_what_a_function_uses_from_outside_runs_either_way(session):
    v = tf.Variable(0)
    outside = v.assign_add(1)
    result = tf.cond(session.feed(False), lambda: outside * 2, lambda: 7)
    session.initialize()
    assert session.run([result, v]) == [7, 1]


def test_results_may_be_nested_or_be_operations(session):
    v, x = tf.Variable(1.0), session.feed(3.0, "float32")
    nested = tf.cond(x > 0, lambda: {"a": [x, 1], "b": None}, lambda: {"b": None, "a": (-x, 2)})
    step = tf.cond(x > 0, lambda: tf.train.AdamOptimizer(0.5).minimize(v * x), tf.no_op)
    session.initialize()
    session.run(step, {x: -1})
    assert session.run([nested["a"], v], {x: -4}) == [[4, 2], 1]
    assert session.run([step, v])[1] == pytest.approx(0.5)
    with pytest.raises(ValueError, match="same nesting"):
        tf.cond(x > 0, lambda: [x, x], lambda: x)


@pytest.mark.parametrize(("value", "expected"), [(4.0, [64, 48, 24]), (0.25, [0.5, 1, -2]), (-1.0, [-2, 2, 0])])
def test_gradients_of_nested_conditionals_nest(session, value, expected):
    x = session.feed(value, "float32")

    def positive():
        square = x * x
        return tf.cond(x > 1, lambda: square * x, lambda: tf.sqrt(x))

    y = tf.cond(x > 0, positive, lambda: 2 * x)
    (first,) = tf.gradients(y, x)
    assert session.run([y, first, *tf.gradients(first, x)]) == pytest.approx(expected)


def test_a_gradient_reuses_the_branchs_random_draw(session):
    x = session.feed(np.ones(40, "float32"))
    y = tf.cond(tf.reduce_sum(x) > 0, lambda: tf.nn.dropout(x, 0.5), lambda: x)
    value, grad = session.run([y, *tf.gradients(y, x)])
    assert set(value) == {0, 2}
    np.testing.assert_array_equal(value, grad)


def test_variables_train_through_a_conditional(session):
    a, b, flag = tf.Variable(normal(3)), tf.Variable(normal(3)), tf.placeholder(tf.bool, [])
    train = tf.train.GradientDescentOptimizer(0.25).minimize(tf.reduce_sum(tf.cond(flag, lambda: a * a, lambda: b + 0)))
    session.initialize()
    assert_all_close(session.run([train, a, b], {flag: True})[1:], [normal(3) / 2, normal(3)])
    assert_all_close(session.run([train, a, b], {flag: False})[1:], [normal(3) / 2, normal(3) - 0.25])


def test_case(session):
    x = tf.placeholder(tf.float32, [])
    pairs = [(x < 0, lambda: -x), (x < 5, x * 10), (x < 9, tf.check_numerics(1 / (x - 2), "untaken"))]
    first = tf.case(pairs, lambda: x)
    assert [session.run(first, {x: value}) for value in (-1, 2, 6, 10)] == [1, 20, 0.25, 10]
    with pytest.raises(tf.errors.InvalidArgumentError, match="several predicates hold"):
        session.run(tf.case(pairs, lambda: x, exclusive=True), {x: 3})
    with pytest.raises(tf.errors.InvalidArgumentError, match="no predicate holds"):
        session.run(tf.case(pairs), {x: 10})


def test_initialized_value(session):
    v = tf.Variable([1.0, 2.0])
    w = tf.Variable(v.initialized_value() * 2)
    assert session.run([w.initializer, w, tf.is_variable_initialized(v)])[1].tolist() == [2, 4]
    session.run(v.assign([5.0, 5.0]))
    assert session.run([w.initializer, w])[1].tolist() == [10, 10]
    session.initialize()
    assert session.run(w).tolist() == [2, 4]


def test_a_gradient_sees_the_variable_that_the_branch_saw(session):
    v = tf.Variable(3.0)
    y = tf.cond(session.feed(True), lambda: v * v, lambda: 0.0)
    overwrite = v.assign(100.0)
    session.initialize()
    assert session.run([*tf.gradients(y, v), overwrite]) == [6, 100]


def test_what_neither_branch_depends_on_has_no_gradient(session):
    v, w = tf.Variable(1.0), tf.Variable(2.0)
    a, _ = tf.cond(session.feed(True), lambda: [v * v, w * w], lambda: [v + 1, w + 1])
    assert [grad is None for grad in tf.gradients(a, [v, w])] == [False, True]


def test_a_write_keeps_to_its_branch_when_reached_from_outside(session):
    v, flag, updates = tf.Variable(0), tf.placeholder(tf.bool, []), []
    tf.cond(flag, lambda: updates.append(v.assign_add(1)) or 1, lambda: 0)
    step = tf.group(updates)
    session.initialize()
    assert [session.run([step, v], {flag: value})[1] for value in (False, True, False)] == [0, 1, 1]
    with pytest.raises(tf.errors.InvalidArgumentError, match="was not taken"):
        session.run(updates, {flag: False})


def test_a_tensor_branch_reads_in_the_order_built(session):
    v = tf.Variable(1.0)
    doubled, overwrite = v * 2, v.assign(5.0)
    session.initialize()
    assert session.run([tf.cond(session.feed(True), doubled, 0.0), overwrite]) == [2, 5]


def test_a_variable_made_in_a_branch_belongs_to_the_graph(session):
    y = tf.cond(
        session.feed(True), lambda: tf.Variable(tf.ones([])) + tf.get_variable("w", initializer=2.0), lambda: 0.0
    )
    session.initialize()
    assert session.run(y) == 3


def test_a_case_of_many_branches_takes_the_first_that_holds(reference):
    at, x = tf.placeholder(tf.int32, []), tf.constant(2.0)
    y = tf.case([(at <= limit, lambda limit=limit: x * limit) for limit in range(400)], lambda: -x)
    (slope,) = tf.gradients(y, x)
    for fed in (-1, 0, 1, 199, 200, 201, 399, 400):
        factor = max(fed, 0) if fed < 400 else -1
        assert reference.run([y, slope], {at: fed}) == [2 * factor, factor]


@pytest.mark.parametrize("other", ["nothing", "rows", "dense"])
def test_a_sparse_gradient_stays_sparse_through_a_cond(session, other):
    table, taken = tf.Variable(tf.ones([4, 2])), tf.placeholder(tf.bool, [])
    others = {"nothing": lambda: 0.0, "rows": lambda: tf.gather(table, [3])[0, 0], "dense": lambda: table[3, 0]}
    (grad,) = tf.gradients(tf.cond(taken, lambda: tf.reduce_sum(tf.gather(table, [1, 1])), others[other]), table)
    session.initialize()
    assert session.run(grad, {taken: True}).indices.tolist() == [1, 1]
    assert session.run(tf.reshape(grad, [-1]), {taken: False}).tolist() == [0] * 6 + [other != "nothing", 0]
