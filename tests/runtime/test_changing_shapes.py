"""One session on a sequence of shapes. A plan that is reused under a wrong guard would give a wrong result."""

import numpy as np
import pytest

import tensor_stream as tf
from changing_shapes import episodes
from opencl_support import first_device
from support import normal
from with_graphs import Weights

# Rows and columns of x, and of y, which broadcasts to x. Sizes are equal by chance and then not, 0, 1, 2^k and 2^k + 1.
SHAPES = [
    (4, 4, 4, 4),
    (5, 3, 5, 3),
    (3, 5, 1, 5),
    (8, 9, 8, 9),
    (9, 8, 9, 1),
    (1, 3, 1, 3),
    (6, 6, 6, 6),
    (0, 3, 0, 3),
    (2, 17, 2, 17),
    (16, 2, 1, 1),
    (3, 1, 3, 1),
    (4, 0, 4, 0),
    (33, 6, 33, 6),
    (2, 2, 2, 2),
    (7, 4, 1, 4),
    (5, 3, 4, 3),  # which does not broadcast
    (4, 4, 4, 4),
]


def rows(x):
    return tf.shape(x)[0]


def columns(x):
    return tf.shape(x)[1]


def recurrent(x, y):
    """Rows are steps. The cell has the concatenated input and state of a real one."""
    weights = tf.reshape(tf.sin(tf.range(8.0)), [4, 2])
    steps = tf.stack([x, y], 2)
    return tf.scan(lambda h, row: tf.tanh(tf.concat([row, h], 1) @ weights), steps, tf.zeros([columns(x), 2]))[..., 1]


def growing(x, y):
    def body(at, seen):
        return at + 1, tf.concat([seen, tf.tanh(x[at : at + 1] + tf.reduce_sum(seen, 0) * y[at])], 0)

    shapes = [tf.TensorShape([]), tf.TensorShape([None, None])]
    return tf.while_loop(lambda at, _: at < rows(x), body, [0, x[:0]], shapes)[1]


def written(x, y):
    def body(at, array):
        return at - 1, array.write(at, x[at] * y[rows(x) - 1 - at])

    array = tf.while_loop(lambda at, _: at >= 0, body, [rows(x) - 1, tf.TensorArray(tf.float32, rows(x))])[1]
    return tf.cond(rows(x) > 0, array.stack, lambda: x)


def convolved(x, y):
    filters = tf.reshape(tf.cos(tf.range(12.0)), [3, 2, 2, 1])
    return tf.cond(
        tf.size(x) > 0, lambda: tf.nn.conv2d(tf.stack([x, y], 2)[None], filters, 1, "SAME")[0, ..., 0], lambda: x
    )


def masked(x, y):
    kept = tf.reduce_sum(tf.round(8 * y), 1) > 0.5
    return x + tf.reduce_sum(tf.boolean_mask(x, kept), 0) + tf.cast(rows(tf.where(kept)), tf.float32)


# Each takes two tensors of one shape, and gives another.
STEPS = [
    lambda x, y: tf.tanh(x) * y,
    lambda x, y: x - tf.reduce_sum(y, 0) / tf.cast(rows(y) + 1, tf.float32),
    lambda x, y: x * tf.reduce_sum(y, 1, keepdims=True) / 4,
    lambda x, y: tf.reshape(tf.transpose(x), tf.shape(y)) + y,
    lambda x, y: tf.matmul(x, y, transpose_b=True) @ x / 16,
    lambda x, y: x @ tf.matmul(x, y, transpose_a=True) / 16,
    lambda x, y: tf.concat([x[1:], y[:1]], 0),
    lambda x, y: tf.concat([x[:, : columns(x) // 2], y[:, ::-1][:, columns(x) // 2 :]], 1),
    lambda x, y: tf.pad(x[:, -3:], [[0, 0], [columns(x) - tf.minimum(columns(x), 3), 0]]) + y,
    lambda x, y: tf.tile(x[::2], [2, 1])[: rows(x)] * y,
    lambda x, y: tf.gather(x, tf.range(rows(x)) // 2) + tf.cumsum(y, 1) / 4,
    lambda x, y: tf.unsorted_segment_sum(x, tf.range(rows(x)) % 3 - 1, rows(x) + 2)[: rows(x)] * y,
    lambda x, y: tf.nn.softmax(x) + tf.sort(y + tf.cast(tf.range(columns(y)), tf.float32) / 7, 1),
    lambda x, y: tf.cond(rows(x) > columns(x), lambda: x * y, lambda: x - y),
    lambda x, y: tf.cond(tf.reduce_sum(tf.round(x)) > 0.5, lambda: tf.sin(x), lambda: x + y),
    lambda x, y: tf.reshape(tf.reshape(x, [-1])[::-1], tf.shape(x)) * tf.cast(tf.size(y) % 3, tf.float32),
    lambda x, y: tf.reshape(recurrent(x, y), tf.shape(x)),
    growing,
    written,
    convolved,
    masked,
]


def program(seed, x_shape, y_shape):
    random = np.random.default_rng(seed)
    x, y = tf.placeholder(tf.float32, x_shape), tf.placeholder(tf.float32, y_shape)
    made = [x, x * 0.5 + y]
    for at in (seed, *random.integers(len(STEPS), size=3)):
        made.append(STEPS[at % len(STEPS)](made[-1], made[random.integers(len(made))]))
        made[-1].set_shape([None, None])
    grads = tf.gradients(tf.reduce_sum(tf.sin(made[-1])), [x, y], unconnected_gradients="zero")
    return x, y, [made[-1], *map(tf.convert_to_tensor, grads)]


def expected_for(seed, fed):
    """From a fresh graph of static shapes, in a session whose search for NaNs keeps it from making scans."""
    with tf.Graph().as_default():
        x, y, fetches = program(seed, *(each.shape for each in fed))
        return tf.Session(evaluator="reference", find_nans=True).run(fetches, dict(zip((x, y), fed)))


@pytest.mark.parametrize("seed", range(len(STEPS)))
def test_one_session_agrees_with_a_fresh_one_for_each_shape(session, seed):
    if session.evaluator == "opencl" and seed not in (
        (4, 11, 16, 17, 19) if "Oclgrind" in first_device().description else (16,)
    ):
        pytest.skip("a sample is enough where kernels must be built")
    x, y, fetches = program(seed, [None, None], [None, None])
    for shape in SHAPES:
        fed = normal(*shape[:2], seed=seed), normal(*shape[2:], seed=seed + 1)
        if shape[2] not in (1, shape[0]):
            with pytest.raises(tf.errors.InvalidArgumentError, match="cannot be broadcast"):
                session.run(fetches, dict(zip((x, y), fed)))
            continue
        for got, expected in zip(session.run(fetches, dict(zip((x, y), fed))), expected_for(seed, fed)):
            np.testing.assert_allclose(
                got, expected, 2e-3, 2e-4 * np.abs(expected).max(initial=1), err_msg=str(shape), strict=True
            )


def test_slices_at_fed_or_stored_offsets_share_a_plan(session, planned):
    data, fed, stored = normal(500, 3), tf.placeholder(tf.int32, []), tf.Variable(0)
    table, advance = tf.constant(data), stored.assign_add(7)
    sums = [tf.reduce_sum(table[at : at + 128], 0) for at in (fed, stored - 7)]
    session.initialize()
    planned.clear()
    for step in range(60):
        session.run(advance.op)
        for got in session.run(sums, {fed: 7 * step}):
            np.testing.assert_allclose(got, data[7 * step : 7 * step + 128].sum(0), 1e-4, 1e-4)
    assert len(planned) <= 5


@pytest.mark.large
def test_two_hundred_lengths_need_few_plans_and_builds(opencl, planned, compiled):
    fetches, feeds = episodes(tf, Weights(tf))
    opencl.initialize()
    planned.clear()
    compiled.clear()
    random, lengths = np.random.default_rng(0), set()
    while len(lengths) < 200:
        opencl.run(fetches, fed := feeds(random))
        lengths.add(len(next(iter(fed.values()))))
    assert len(planned) <= (2 if first_device().kind == "cpu" else 8)  # a GPU's tiles follow the size class
    assert len({launch.kernel.name for each in compiled for launch in each.launches}) <= 8 * len(planned)


def steps_until_no_more_plans(session, planned, step):
    """How many stages 1,000 steps plan, of which the last 500 must plan hardly any."""
    session.run(tf.global_variables_initializer())
    for _ in range(500):
        step()
    early = len(planned)
    for _ in range(500):
        step()
    assert len(planned) - early <= early // 10
    return len(planned)


def test_random_branches_do_not_multiply_plans(planned):
    y, session = tf.ones([2, 4]), tf.Session(evaluator="reference")
    tf.set_random_seed(1)
    for _ in range(12):
        w = tf.Variable(normal(4, 4) / 4)
        y = tf.cond(tf.random_uniform([]) < 0.5, lambda y=y, w=w: y + tf.tanh(y @ w), lambda y=y: y)
    train = tf.train.GradientDescentOptimizer(1e-3).minimize(tf.reduce_mean(y * y))
    assert steps_until_no_more_plans(session, planned, lambda: session.run(train)) < 100  # of 4,096 paths


def test_a_mask_for_each_class_does_not_multiply_plans(planned):
    labels, x = tf.placeholder(tf.int32, [16]), tf.Variable(normal(16, 3))
    loss = tf.add_n([tf.reduce_sum(tf.boolean_mask(x, tf.equal(labels, label)) ** 2) for label in range(8)])
    grad, random = tf.convert_to_tensor(tf.gradients(loss, x)[0]), np.random.default_rng(0)
    session = tf.Session(evaluator="reference")

    def step():
        np.testing.assert_allclose(session.run(grad, {labels: random.integers(0, 8, 16)}), 2 * normal(16, 3))

    assert steps_until_no_more_plans(session, planned, step) < 300  # of 6,561 combinations of none, one and more


def test_a_batch_that_equals_a_width_needs_no_plan_of_its_own(opencl, planned):
    x = tf.placeholder(tf.float32, [None, 12])
    hidden = tf.layers.dense(x, 10, tf.nn.relu) + tf.Variable(tf.ones([10]))
    loss = tf.reduce_mean(tf.reshape(tf.layers.dense(hidden, 11), [-1]))
    train = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
    for batch in (13, 11, 12, 10):  # of one size class
        opencl.explain(train, {x: np.ones((batch, 12))})
    assert len(planned) == 1
