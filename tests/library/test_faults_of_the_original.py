"""What the Ruby gem gets wrong. `test_optimizers.py` follows its faulty optimizers' slots in full."""

import numpy as np
import pytest

import tensor_stream as tf
from support import assert_close, normal


def after_steps(session, optimizer, steps):
    """A variable that starts at zero, under a gradient that is always 1."""
    v = tf.Variable(0.0)
    train = optimizer.minimize(v)
    session.initialize()
    return [session.run([train, v])[1] for _ in range(steps)]


def test_adagrad_updates_its_accumulator(session):
    assert after_steps(session, tf.train.AdagradOptimizer(1.0, 3.0), 2) == pytest.approx([-0.5, -0.5 - 5**-0.5])


def test_momentum_uses_its_new_slot(session):
    assert after_steps(session, tf.train.MomentumOptimizer(1.0, 0.5), 2) == [-1, -2.5]


def test_centered_rms_prop_uses_its_new_slots(session):
    optimizer = tf.train.RMSPropOptimizer(1.0, decay=0.5, centered=True)
    assert after_steps(session, optimizer, 1) == pytest.approx([-(0.75**-0.5)])


def test_same_padding_when_the_stride_does_not_divide_the_size(session):
    y = tf.nn.conv2d(session.feed(np.arange(1, 6).reshape(1, 1, 5, 1), "float32"), tf.ones([1, 3, 1, 1]), 2, "SAME")
    assert session.run(y).ravel().tolist() == [3, 9, 9]


def test_floor_div_rounds_down(session):
    assert session.run([tf.floor_div(session.feed(-7, dtype), 2) for dtype in ("int32", "float32")]) == [-4, -4]


def test_broadcasting_neither_wraps_nor_stops_at_rank_two(session):
    a, b = normal(2, 1, 3, 1), normal(4, 1, 5)
    assert_close(session.run(session.feed(a) + session.feed(b)), a + b)
    with pytest.raises(tf.errors.InvalidArgumentError, match="cannot be broadcast"):
        session.run(session.feed(normal(4)) + session.feed(normal(2)))


def test_case_takes_the_first_true_branch(session):
    x = session.feed(1)
    assert session.run(tf.case([(x > 5, lambda: 0), (x > 0, lambda: 1), (x > -5, lambda: 2)], lambda: 3)) == 1


def test_a_device_index_that_is_too_large_is_not_clamped(session):
    with tf.device(f"/ts:{session.evaluator}:99"):
        y = session.feed(1.0) + 1
    with pytest.raises(tf.errors.InvalidArgumentError, match="there is no device"):
        session.run(y)


def test_restore_does_not_skip_a_missing_variable(session, tmp_path):
    tf.Variable(1.0, name="saved")
    session.initialize()
    path = tf.train.Saver().save(session, tmp_path / "model", write_meta_graph=False)
    tf.Variable(2.0, name="added")
    with pytest.raises(tf.errors.NotFoundError, match="Key added not found"):
        tf.train.Saver().restore(session, path)
