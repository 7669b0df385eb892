import numpy as np
import pytest

import tensor_stream as tf


def test_an_interactive_session_is_the_default_until_closed():
    v = tf.Variable(2.0)
    session = tf.InteractiveSession()
    v.initializer.run()
    assert ((v * 3).eval(), v.eval()) == (6, 2)
    session.close()
    with pytest.raises(ValueError, match="no default session"):
        v.eval()


def test_as_default_does_not_close():
    session = tf.Session()
    with session.as_default():
        assert tf.get_default_session() is session
    assert (tf.get_default_session(), session.run(tf.constant(1))) == (None, 1)


def test_eager_execution():
    tf.enable_eager_execution()
    v = tf.Variable([1.0, 2.0])
    before, step = v * 2, v.assign_add([1.0, 1.0])
    with tf.control_dependencies([step]):
        after = v * 2
    noise = tf.random_normal([3])
    assert [x.numpy().tolist() for x in (before, after, v)] == [[2, 4], [4, 6], [2, 3]]
    assert (noise - noise).eval().tolist() == [0, 0, 0]
    assert np.asarray(tf.gradients(after * after, v)[0]).tolist() == [16, 24]
    assert int(tf.cond(before[0] > 1, lambda: tf.size(tf.where(after > 5)), lambda: 1 / 0)) == 1
    assert "numpy=" in repr(before)
    with pytest.raises(RuntimeError, match="placeholder"):
        tf.placeholder(tf.float32)


def test_eager_training():
    tf.enable_eager_execution()
    v, optimizer = tf.Variable(4.0), tf.train.MomentumOptimizer(0.25, 0.5)
    for _ in range(2):
        optimizer.minimize(v * v)
    assert float(v) == 0


def test_the_ruby_gems_spellings(capsys):
    a, v = tf.constant([[1.0, 2.0], [3.0, 4.0]]), tf.variable(2.0, name="v")
    fetches = [tf.max(v, 3), tf.min(v, 3), tf.sum(a), tf.prod(a), tf.mul(v, 3), tf.sub(v, 3), tf.negate(v)]
    with tf.session("ruby_evaluator", log_device_placement=True) as session:
        session.run(v.initializer)
        assert session.run(fetches) == [3, 2, 10, 24, 6, -1, -2]
        assert session.run(tf.pack(tf.unpack(a.dot(a)), 1)).tolist() == [[7, 15], [10, 22]]
    assert "/ts:reference:0" in capsys.readouterr().err


def test_colocate_with():
    with tf.device("/ts:reference:0"):
        v = tf.Variable(1.0)
    with tf.device("/gpu:0"), tf.colocate_with(v):
        assert tf.constant(1).device == "/ts:reference:0"


def test_eager_seeds_advance_and_restart():
    tf.enable_eager_execution()
    draws = []
    for _ in range(2):
        tf.set_random_seed(1)
        draws.append([float(tf.random_normal([], seed=seed)) for seed in (5, 5, None, None)])
    assert draws[0] == draws[1]
    assert len(set(draws[0])) == 4


def test_an_eager_rate_decays():
    tf.enable_eager_execution()
    v, step = tf.Variable(0.0), tf.Variable(0, trainable=False)
    optimizer = tf.train.GradientDescentOptimizer(tf.train.exponential_decay(1.0, step, 1, 0.5))
    for _ in range(3):
        optimizer.minimize(lambda: v * 1, step, var_list=v)
    assert float(v) == -1.75
