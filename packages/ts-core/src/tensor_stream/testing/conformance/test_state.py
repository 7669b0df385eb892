"""Variables: the order of reads and writes, refused steps, sparse writes, and plans that run more than once."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tensor_stream as tf

from ...backend import dtypes
from .cases.random import uniform
from .inputs import indices, ordinary

TABLE, ROWS = ordinary(dtypes.float32, 5, 3), ordinary(dtypes.float32, 4, 3)


def _variables(session: tf.Session, *values: Any) -> list[tf.Variable]:
    variables = [tf.Variable(value) for value in values]
    session.run(tf.variables_initializer(variables))
    return variables


def test_reads_and_writes_take_effect_in_the_order_built(session: tf.Session) -> None:
    (v,) = _variables(session, TABLE)
    steps = [v.read_value(), tf.assign_add(v, tf.ones_like(v)), -v, tf.assign(v, v * 2), v.read_value()]
    old = TABLE
    for _ in range(3):
        new = (old + 1) * 2
        assert_array_equal(session.run(steps[::-1])[::-1], [old, old + 1, -(old + 1), new, new])
        old = new


def test_two_variables_can_swap(session: tf.Session) -> None:
    a, b = _variables(session, TABLE, -TABLE)
    old_a, old_b = a.read_value(), b.read_value()
    swap = [tf.assign(a, old_b), tf.assign(b, old_a)]
    for sign in (-1, 1):
        session.run(swap)
        assert_array_equal(session.run([a, b]), [sign * TABLE, -sign * TABLE])


def test_a_variable_can_be_rearranged_into_itself(session: tf.Session) -> None:
    square = ordinary(dtypes.float32, 19, 19)
    a, b, c = _variables(session, square, square, square)
    session.run([tf.assign(a, tf.transpose(a)), tf.assign(b, b[::-1, ::-1]), tf.assign(c, c @ c)])
    assert_allclose(session.run([a, b, c]), [square.T, square[::-1, ::-1], square @ square], atol=1e-4)


def test_variables_share_no_memory(session: tf.Session) -> None:
    """With each other, with a constant of the graph, or between their own rows."""
    first = tf.constant(TABLE)
    a, b, repeated = _variables(session, first, first, tf.broadcast_to(first[0], [5, 3]))
    session.run(tf.assign(b, a))
    session.run([tf.scatter_update(v, [1], ROWS[:1]).op for v in (a, repeated)])
    got = session.run([b, repeated])
    assert_array_equal(got, [TABLE, [TABLE[0], ROWS[0], *[TABLE[0]] * 3]])
    session.run(tf.global_variables_initializer())
    assert_array_equal(session.run(a), TABLE)


def test_sparse_writes(session: tf.Session) -> None:
    added, replaced = _variables(session, TABLE, TABLE)
    where, rows = tf.placeholder(tf.int32, [None]), tf.placeholder(tf.float32, [None, 3])
    before = tf.reshape(added, [-1])
    writes = [tf.scatter_add(added, where, rows).op, tf.scatter_update(replaced, where, rows).op]
    sums, lasts = TABLE.copy(), TABLE.copy()
    for places in (indices(3, 0, 3, 3), indices(4, 1, 2, 0), indices()):
        got, _ = session.run([before, writes], {where: places, rows: ROWS[: places.size]})
        assert_allclose(got, sums.ravel(), atol=1e-5, err_msg="a read saw a write that was built after it")
        for place, row in zip(places, ROWS):
            sums[place], lasts[place] = sums[place] + row, row
        assert_allclose(session.run([added, replaced]), [sums, lasts], atol=1e-5)


REFUSALS: dict[str, Callable[[tf.Tensor], tf.Tensor]] = {
    "division": lambda n: tf.floor_div(7, n),
    "power": lambda n: tf.pow(3, n - 1),
    "index": lambda n: tf.gather([4, 5, 6], n - 1),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_a_refused_step_changes_no_variable(session: tf.Session, cause: str) -> None:
    """The kernels still run on the bad input, and must not trap or raise."""
    dense, sparse = _variables(session, TABLE, TABLE)
    n = tf.placeholder(tf.int32, [3])
    step = [tf.assign(dense, -dense).op, tf.scatter_update(sparse, [0, 1, 2, 3], ROWS).op, REFUSALS[cause](n)]
    with pytest.raises(tf.errors.InvalidArgumentError, match=cause):
        session.run(step, {n: [1, 0, 2]})
    assert_array_equal(session.run([dense, sparse]), [TABLE, TABLE])
    session.run(step, {n: [1, 3, 2]})
    assert_array_equal(session.run([dense, sparse]), [-TABLE, [*ROWS, TABLE[4]]])


def test_each_run_draws_the_next_random_numbers(session: tf.Session) -> None:
    numbers = tf.random_uniform([9], seed=3)
    for draw in range(3):
        assert_array_equal(session.run(numbers), uniform(draw, 9, seed=3))


def test_training_with_batches_of_several_sizes(session: tf.Session) -> None:
    weights, bias = _variables(session, TABLE, ROWS[0])
    x, rate = tf.placeholder(tf.float32, [None, 5]), tf.placeholder(tf.float32, [])
    loss = tf.reduce_mean(tf.square(tf.nn.relu(x @ weights + bias)))
    train = tf.train.GradientDescentOptimizer(rate).minimize(loss)
    w, b = TABLE.astype(float), ROWS[0].astype(float)
    for step, size in enumerate([7, 7, 5, 8, 1, 7]):
        batch, step_size = ordinary(dtypes.float32, size, 5, seed=step), 0.1 / (1 + step)
        y = np.maximum(batch @ w + b, 0)
        assert_allclose(session.run([loss, train], {x: batch, rate: step_size})[0], np.mean(y**2), rtol=1e-4)
        w, b = w - step_size * batch.T @ (2 * y / y.size), b - step_size * (2 * y / y.size).sum(0)
    assert_allclose(session.run(weights), w, atol=1e-5)
