"""Counted loops, which run on their device with no wait and with their products hoisted."""

import numpy as np
import pytest

import tensor_stream as tf
from support import assert_all_close, assert_close, normal
from tensor_stream._src.runtime import execution
from tensor_stream.backend import sizes
from ts_opencl.runtime.driver import Driver

cells = tf.nn.rnn_cell


class OwnCell(cells.RNNCell):
    """Its state comes first in a concatenation of three parts, and one weight is used twice."""

    state_size = output_size = 4

    def __call__(self, x, state, scope=None):
        weights, gain = tf.get_variable("weights", [4 + 3 + 3, 4]), tf.get_variable("gain", [4, 4])
        new = tf.tanh(tf.concat([state, x, x * x], 1) @ weights) @ gain + tf.matmul(state, gain, transpose_b=True) / 4
        return new, new


CELLS = {
    "lstm": lambda: cells.LSTMCell(4),
    "gru": lambda: cells.GRUCell(4),
    "own": OwnCell,
    "stacked": lambda: cells.MultiRNNCell([cells.GRUCell(4), cells.BasicRNNCell(4)]),
}


def products_in_scans(stages):
    segments = [segment for stage in stages for segment in stage.work.segments if segment.scan]
    return [sum(node.type == "MatMul" for node, _ in segment.steps) for segment in segments]


@pytest.mark.parametrize(
    ("name", "products"), [("lstm", [1, 1]), ("gru", [2, 2]), ("own", [3, 3]), ("stacked", [3, 4])]
)
def test_only_the_recurrent_products_stay_in_the_loop(session, planned, name, products):
    x, lengths, cell = session.feed(normal(2, 5, 3)), session.feed([4, 2], "int32"), CELLS[name]()
    with tf.variable_scope("both", reuse=tf.AUTO_REUSE):
        looped = tf.nn.dynamic_rnn(cell, x, lengths, dtype=tf.float32)[0]
        unrolled = tf.stack(
            tf.nn.static_rnn(cell, tf.unstack(x, axis=1), dtype=tf.float32, sequence_length=lengths)[0], 1
        )
    both = [[y, *tf.gradients(tf.sin(y), [x, *tf.trainable_variables()])] for y in (looped, unrolled)]
    session.initialize()
    got = session.run(both[0])
    assert products_in_scans(planned) == products
    host = tf.Session(evaluator="reference")
    for variable in tf.trainable_variables():
        variable.load(session.run(variable), host)
    assert_all_close(got, host.run(both[1], session.feeds))


def test_a_hundred_iterations_and_their_gradient_wait_once(opencl, monkeypatch):
    x, weights = opencl.feed(normal(100, 2, 3)), tf.Variable(normal(3, 3) / 3)
    states = tf.scan(lambda state, row: tf.tanh(state @ weights + row), x, tf.zeros([2, 3]))
    loss = tf.reduce_sum(states**2)
    step = [loss, tf.train.GradientDescentOptimizer(1e-4).minimize(loss)]
    opencl.initialize()
    first, waits, wait = opencl.run(step)[0], [], Driver.wait
    monkeypatch.setattr(Driver, "wait", lambda self, reads: waits.append(reads) or wait(self, reads))
    assert opencl.run(step)[0] < first
    assert len(waits) == 1


@pytest.mark.parametrize(
    ("start", "step", "test", "values"),
    [
        (1, 3, lambda i, n: i < n, [1, 4]),
        (1, 3, lambda i, n: n >= i, [1, 4, 7]),
        (11, -2, lambda i, n: i > n, [11, 9]),
        (11, -2, lambda i, n: (i >= n) & (i > 0), [11, 9, 7]),
        (7, 1, lambda i, n: i < n, []),
    ],
)
def test_the_count_follows_from_the_bounds(session, planned, start, step, test, values):
    limit = session.feed(7, "int32")
    results = tf.while_loop(lambda i, _: test(i, limit), lambda i, digits: (i + step, digits * 100 + i), [start, 0])
    assert session.run(list(results)) == [start + step * len(values), int("0" + "".join(f"{x:02}" for x in values))]
    assert len(products_in_scans(planned)) == bool(values)


def test_a_check_names_the_first_iteration_that_fails(session):
    table, ids, total = tf.constant(normal(4, 2)), session.feed([1, 3, 9, 2, 8], "int32"), tf.Variable(0.0)
    sums = tf.foldl(
        lambda state, at: state + tf.gather(table, at + tf.cast(state[0] > 99, tf.int32)), ids, tf.zeros([2])
    )
    session.initialize()
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"outside the range \[0, 4\); found 9"):
        session.run(total.assign_add(sums[0]))
    assert session.run(total) == 0


def test_each_iteration_draws_what_it_would_in_any_loop(session):
    rows = tf.map_fn(lambda x: x + tf.random_uniform([3], seed=5), tf.zeros([4, 3]))
    host = tf.Session(evaluator="reference", find_nans=True)  # which makes no scans
    for _ in range(2):
        assert_close(session.run(rows), host.run(rows))


def test_a_gradient_finds_its_tape_in_a_later_stage(session):
    x = session.feed(normal(6, 3))
    states = tf.scan(lambda state, row: tf.sin(state * row + 1), x)
    loss = tf.reduce_sum(tf.boolean_mask(states, states > 0.5))
    (grad,) = tf.gradients(loss, x)
    assert_close(session.run(grad), tf.Session(evaluator="reference", find_nans=True).run(grad, session.feeds))


@pytest.mark.large
@pytest.mark.parametrize("dynamic_size", [False, True])
@pytest.mark.parametrize("is_counted", [True, False])
def test_a_tensor_array_is_not_copied_for_each_write(session, monkeypatch, is_counted, dynamic_size):
    count = session.feed(300, "int32")
    array = tf.TensorArray(tf.float32, 0 if dynamic_size else count, dynamic_size)
    test = (lambda i, _: i < count) if is_counted else (lambda i, _: tf.not_equal(i, count))
    stacked = tf.while_loop(
        test, lambda i, rows: (i + 1, rows.write(i, tf.fill([50], tf.cast(i, tf.float32)))), [0, array]
    )[1].stack()
    copies, run = [], execution.Job.run

    def counted(job, data):
        run(job, data)
        segment = job.segment
        large = [
            x
            for node, _ in segment.steps
            for x in node.outputs
            if sizes.current(x.size) > 500 and x not in segment.replaces
        ]
        copies.extend(large * (sizes.current(segment.scan.count) if segment.scan else 1))

    monkeypatch.setattr(execution.Job, "run", counted)
    assert_close(session.run(stacked), np.arange(300, dtype="float32")[:, None] * np.ones(50, "float32"))
    assert len(copies) < 40
