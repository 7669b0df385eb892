"""Errors name the op, the user's line and the values at fault, and the step changes no variable."""

import numpy as np
import pytest

import tensor_stream as tf
from support import assert_close, normal


def test_a_bad_label_is_shown(session):
    weights, labels = tf.Variable(normal(3, 4)), tf.placeholder(tf.int32, [None])
    loss = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels + 1, logits=weights, name="loss")
    train = tf.train.AdamOptimizer().minimize(loss)
    session.initialize()
    before = session.run(tf.global_variables())
    with pytest.raises(tf.errors.InvalidArgumentError, match=rf"'loss.*found 9 at \[1\], and 1 more\n.*{__file__}"):
        session.run(train, {labels: [0, 8, -3]})
    np.testing.assert_equal(session.run(tf.global_variables()), before)


def test_what_is_shown_is_what_the_run_had(session):
    """Neither an update, a random draw nor a function is repeated to find it."""
    session.on_host, calls, steps = {"PyFunc"}, [], tf.Variable(5)
    called = tf.py_func(lambda: calls.append(1) or np.int32([[0, 10 * len(calls)]]), [], tf.int32)
    called.set_shape([1, 2])
    found = tf.gather(tf.range(9), called + steps.assign_add(1))
    session.initialize()
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"\[0, 9\); found 16 at \[0, 1\]\n"):
        session.run(found)
    assert (calls, session.run(steps)) == ([1], 5)


def test_constants_at_fault_are_shown(reference):
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"negative power; found -2 at \[1\]"):
        reference.run(tf.pow(2, [1, -2]))


@pytest.mark.parametrize("evaluator", ["reference", "opencl"])
def test_the_first_nan_that_matters_is_found(evaluator):
    x, weights = tf.placeholder(tf.float32, [None]), tf.Variable([1.0, 1, 1])
    masked = tf.where(x > 9, tf.log(-x), x)
    loss = tf.reduce_sum(tf.sqrt(masked * weights, name="root"))
    train, session = (
        tf.train.GradientDescentOptimizer(0.5).minimize(loss),
        tf.Session(evaluator=evaluator, find_nans=True),
    )
    session.run(weights.initializer)
    with pytest.raises(
        tf.errors.InvalidArgumentError, match=r"Sqrt 'root'.*1 of 3 elements, from \[2\]\n.*\[-4.0, 4.0\]"
    ):
        session.run(train, {x: [1, 4, -4]})
    with pytest.raises(tf.errors.InvalidArgumentError, match="Placeholder 'Placeholder'"):
        session.run(train, {x: [1, np.nan, 1]})
    with pytest.raises(tf.errors.InvalidArgumentError, match="'gradients/"):
        session.run(train, {x: [1, 0, 1]})
    session.run(train, {x: [1, 4, 4]})
    assert_close(session.run(weights), [0.75, 0.5, 0.5], "float32")


def test_nans_are_found_inside_loops_and_branches(monkeypatch):
    monkeypatch.setenv("TS_FIND_NANS", "1")

    def body(x):
        return tf.cond(x < 5, lambda: tf.log(x, name="inner"), lambda: x - 4) + 0

    with pytest.raises(tf.errors.InvalidArgumentError, match="Log 'while/cond/inner'"):
        tf.Session().run(tf.while_loop(lambda x: True, body, [6.0], maximum_iterations=9))


def test_nothing_hides_a_nan(session):
    images = normal(1, 4, 4, 5)
    images[0, 1, 1, 2] = np.nan
    x, window = session.feed(images), ([1, 2, 2, 1], [1, 2, 2, 1], "VALID")
    results = [
        *(f(x) for f in (tf.nn.relu, tf.nn.relu6, tf.nn.leaky_relu, tf.nn.elu, tf.reduce_max, tf.reduce_min)),
        *(f(*pair) for f in (tf.maximum, tf.minimum) for pair in ((x, 0.0), (0.0, x))),
        *(f(x, *window) for f in (tf.nn.max_pool, tf.nn.avg_pool)),
        tf.clip_by_value(x, -1, 1),
    ]
    assert [np.isnan(result).sum() for result in session.run(results)] == [1] * len(results)


def test_any_array_feeds_like_a_plain_one(session, tmp_path):
    plain, x, kept = normal(6, 4), tf.placeholder(tf.float32, [None, 4]), tf.Variable(tf.zeros([6, 4]))
    np.save(tmp_path / "x.npy", plain)
    misaligned = np.frombuffer(b" " + plain.tobytes(), np.float32, offset=1).reshape(6, 4)
    forms = [plain.T.copy().T, plain.repeat(2, 1)[:, ::2], plain[::-1].copy()[::-1], plain.astype(">f4"), misaligned]
    fetches = [x, tf.transpose(x) @ x, kept.assign(x)]
    for form in (*forms, np.load(tmp_path / "x.npy", mmap_mode="r"), plain.copy()):
        same, product, stored = session.run(fetches, {x: form})
        np.testing.assert_array_equal([same, stored], [plain, plain])
        assert_close(product, plain.T @ plain)
        assert type(same) is np.ndarray
        same[:] = stored[:] = 7
        np.testing.assert_array_equal(form, plain)
    form[:] = 8
    np.testing.assert_array_equal(session.run(kept), plain)
