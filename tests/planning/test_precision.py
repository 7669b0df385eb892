"""Mixed precision for a float32 graph, and the loss scale that comes with float16."""

import numpy as np
import pytest

import tensor_stream as tf
from support import CheckedSession, integers, normal

HALVES = ["bfloat16", "float16"]
ERRORS = {"bfloat16": 2**-6, "float16": 2**-9}  # a few roundings


@pytest.fixture(params=["reference", "opencl"])
def open_session(request, monkeypatch):
    def make(precision):
        monkeypatch.setenv("TS_PRECISION", precision)
        session = CheckedSession(request.param)
        session.initialize()
        return session

    return make


def distance(got, expected):
    return np.linalg.norm(np.ravel(got - expected)) / np.linalg.norm(np.ravel(expected))


def weights(*shape, seed=0):
    return tf.Variable(normal(*shape, seed=seed) / np.sqrt(np.prod(shape[:-1]), dtype=np.float32))


def convolutional():
    x = tf.nn.conv2d(normal(4, 8, 8, 3), weights(3, 3, 3, 8), 1, "SAME")
    x = tf.tanh(tf.nn.fused_batch_norm(x, tf.Variable(tf.ones([8])), tf.Variable(tf.zeros([8])))[0])
    x = tf.nn.avg_pool(tf.nn.depthwise_conv2d(x, weights(3, 3, 8, 1), [1, 1, 1, 1], "SAME"), 2, 2, "VALID")
    return tf.reshape(x, [4, -1]) @ weights(128, 5)


def transformer():
    x = tf.gather(weights(9, 16) * 3, integers(0, 9, 4, 6))
    heads = (tf.reshape(x @ weights(16, 16, seed=at), [4, 6, 2, 8]) for at in range(3))
    x += tf.reshape(tf.nn.dot_product_attention(*heads, is_causal=True), [4, 6, 16])
    x = (x - tf.reduce_mean(x, -1, keepdims=True)) * tf.rsqrt(tf.nn.moments(x, [2], keep_dims=True)[1] + 1e-5)
    return tf.nn.gelu(x @ weights(16, 16, seed=3))[:, -1] @ weights(16, 5)


def recurrent():
    cell = tf.nn.rnn_cell.LSTMCell(8, initializer=lambda shape, **_: normal(*shape) / 4)
    return tf.nn.dynamic_rnn(cell, tf.constant(normal(4, 5, 6)), dtype=tf.float32)[0][:, -1] @ weights(8, 5)


def loss_of(logits):
    return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=[0, 1, 2, 3], logits=logits))


@pytest.mark.parametrize("precision", HALVES)
@pytest.mark.parametrize("network", [convolutional, transformer, recurrent])
def test_a_step_is_near_that_of_float32(open_session, network, precision):
    loss = loss_of(network())
    train, variables = tf.train.GradientDescentOptimizer(1).minimize(loss), tf.trainable_variables()
    changes = []
    for session in map(open_session, ("float32", precision)):
        before = session.run(variables)
        session.run(train)
        changes.append(np.concatenate([(new - old).ravel() for new, old in zip(session.run(variables), before)]))
    assert 1e-5 < distance(changes[1], changes[0]) < ERRORS[precision]


@pytest.mark.parametrize("precision", HALVES)
def test_explain_shows_each_type(open_session, precision):
    hidden = tf.nn.relu(tf.matmul(normal(4, 6), weights(6, 8), name="first") + 1, name="hidden")
    loss = tf.reduce_sum(tf.nn.softmax(tf.matmul(hidden, weights(8, 5), name="second"), name="shares"), name="loss")
    explanation = open_session(precision).explain(loss)
    shown = [explanation.dtypes[name] for name in ("first", "hidden", "second", "shares", "loss", "Variable")]
    assert shown == [precision] * 3 + ["float32"] * 3
    assert precision in repr(explanation)
    assert set(open_session("float32").explain(loss).dtypes.values()) == {"float32"}


@pytest.mark.parametrize("precision", HALVES)
def test_variables_keep_small_updates(open_session, precision):
    w = tf.Variable(tf.ones([4, 4]))
    updated = w.assign_add(1e-5 * (tf.eye(4) @ w))
    session = open_session(precision)
    session.run(tf.eye(4) @ updated)
    np.testing.assert_allclose(session.run(w), 1.00001, rtol=1e-6)


def test_masks_and_logarithms_do_not_overflow_float16(open_session):
    x, w = normal(3, 4), weights(4, 4)
    masked = tf.nn.softmax(x @ w - 1e9) @ w
    surprise = tf.log(tf.nn.softmax(x @ w * 15)) @ w
    assert np.isfinite(open_session("float16").run([masked, surprise])).all()


def tiny_loss(factor=1e-8):
    w = weights(6, 8)
    return w, tf.reduce_sum(tf.tanh(tf.tanh(normal(4, 6) @ w) @ weights(8, 5))) * factor


def test_float16_scales_gradients_that_would_vanish(open_session):
    w, loss = tiny_loss()
    (grad,) = tf.gradients(loss, w)
    train = tf.train.GradientDescentOptimizer(1).apply_gradients([(grad, w)])
    expected = open_session("float32").run(grad)
    assert 1e-5 < distance(open_session("float16").run([grad, train])[0], expected) < ERRORS["float16"]
    # With no update to skip, there can be no scale, so the gradient's products stay in float32.
    assert distance(open_session("float16").run(grad), expected) < ERRORS["float16"]


def test_an_overflowing_step_changes_only_the_scale(open_session):
    factor, step = tf.placeholder(tf.float32, []), tf.train.get_or_create_global_step()
    table = weights(9, 6)
    loss = tf.reduce_sum(tf.tanh(tf.gather(table, [1, 4]) @ weights(6, 8))) * factor
    optimizer = tf.train.AdamOptimizer()
    pairs = optimizer.compute_gradients(loss)
    train, checked = optimizer.apply_gradients(pairs, step), tf.check_numerics(pairs[1][0], "gradient")
    session = open_session("float16")
    before = session.run(tf.global_variables())
    for scale in (2**14, 2**13):
        session.run([train, checked], {factor: 1000})
        assert session.loss_scale == scale
    np.testing.assert_equal(session.run(tf.global_variables()), before)
    session.run(train, {factor: 1})
    assert (session.run(step), session.loss_scale) == (1, 2**13)
    assert not session.explain(train, {factor: 1})._caveat  # one stage: the host has no part in it


def test_a_skipped_step_takes_back_earlier_stages_and_writes_that_read_nothing(open_session):
    w, loss = tiny_loss(1000)
    (grad,), count, copy = tf.gradients(loss, w), tf.Variable(0), tf.Variable(tf.zeros_like(w))

    def body(at):
        with tf.control_dependencies([w.assign_sub(grad), count.assign_add(1)]):
            return at + 1

    with tf.control_dependencies([tf.while_loop(lambda at: at < 2, body, [0])]):
        train = copy.assign(w + 1).op
    session = open_session("float16")
    before = session.run(tf.global_variables())
    session.run(train)
    np.testing.assert_equal(session.run(tf.global_variables()), before)
    for _ in range(15):
        session.run(train)
    assert session.run(count) > 0
    np.testing.assert_equal(session.run(copy), session.run(w) + 1)


def clipping(x):
    return tf.custom_gradient(lambda x: (tf.identity(x), lambda grad: tf.clip_by_value(grad, -1e4, 1e4)))(x)


UNSCALED = {
    "a rule that is not linear": lambda w, loss: w.assign_sub(tf.gradients(clipping(loss), w)[0]),
    "a checked gradient": lambda w, loss: w.assign_sub(tf.gradients(tf.check_numerics(loss, "loss"), w)[0]),
    "a gradient that is only kept": lambda w, loss: tf.Variable(tf.zeros_like(w)).assign(tf.gradients(loss, w)[0]),
    "an exchange": lambda w, loss: w.assign_sub(tf.py_func(np.copy, tf.gradients(loss, w), tf.float32)),
}


@pytest.mark.parametrize("update", UNSCALED.values(), ids=UNSCALED)
def test_what_a_scale_would_spoil_is_not_scaled(open_session, update):
    updated = update(*tiny_loss(1000))
    half, full = sessions = [open_session(precision) for precision in ("float16", "float32")]
    for session in sessions:
        session.on_host = {"PyFunc"}
    assert distance(half.run(updated), full.run(updated)) < 4 * ERRORS["float16"]


def test_a_gradient_that_is_never_finite_is_applied_in_the_end():
    w, step = tf.Variable(tf.zeros([3])), tf.train.get_or_create_global_step()
    train = tf.train.GradientDescentOptimizer(1).minimize(tf.sqrt(tf.reduce_sum(w * w)), step)
    with tf.Session(precision="float16") as session:
        session.run(tf.global_variables_initializer())
        for _ in range(32):
            session.run(train)
        assert session.run(step) == 1
        assert np.isnan(session.run(w)).all()


def test_powers_that_are_spelt_out_do_not_overflow_float16(open_session):
    logits = (normal(4, 8) + 12) @ tf.Variable(tf.eye(8))
    results = [x / tf.reduce_sum(x, 1, keepdims=True) @ weights(8, 3) for x in (tf.exp(logits), tf.square(30 * logits))]
    assert distance(*(np.array(open_session(each).run(results)) for each in ("float16", "float32"))) < 2**-7


def test_products_inside_other_ops_stay_in_float32():
    x = tf.placeholder(tf.float32, [5, 5])
    results = [
        tf.linalg.pinv(x),
        tf.linalg.lstsq(x, x),
        tf.image.rgb_to_yuv(x[:, :3]),
        tf.cholesky(x),
        tf.linalg.inv(x),
    ]
    results += tf.gradients(results, x)
    feeds = {x: normal(5, 5) @ normal(5, 5).T + np.eye(5)}
    np.testing.assert_equal(tf.Session(precision="bfloat16").run(results, feeds), tf.Session().run(results, feeds))


def test_input_pipelines_stay_in_float32(monkeypatch):
    monkeypatch.setenv("TS_PRECISION", "float16")
    dataset = tf.data.Dataset.from_tensors(np.float32([[70000.0, 1001.3]])).map(lambda x: x @ tf.eye(2))
    assert tf.Session().run(dataset.make_one_shot_iterator().get_next()).tolist() == [[70000, np.float32(1001.3)]]


def test_the_scale_grows_again(monkeypatch):
    from tensor_stream._src.planning import loss_scaling

    monkeypatch.setattr(loss_scaling, "_PERIOD", 3)
    train = tf.train.GradientDescentOptimizer(1).minimize(tiny_loss()[1])
    with tf.Session(precision="float16") as session:
        session.run(tf.global_variables_initializer())
        assert [session.run(train) or session.loss_scale for _ in range(4)] == [2**15, 2**15, 2**16, 2**16]


def test_a_penalty_on_gradients_is_scaled_once(open_session):
    x, w = tf.constant(normal(4, 6)), weights(6, 8)
    penalty = tf.reduce_mean(tf.square(tf.gradients(tf.tanh(x @ w), x)[0]))
    optimizer = tf.train.GradientDescentOptimizer(1)
    pairs = optimizer.compute_gradients(penalty)
    fetches = [penalty, pairs[0][0], optimizer.apply_gradients(pairs)]
    for got, expected in zip(open_session("float16").run(fetches)[:2], open_session("float32").run(fetches)):
        assert distance(got, expected) < ERRORS["float16"]


def test_the_graph_rewrite_sets_the_precision_and_has_its_own_scale():
    w, loss = tiny_loss()
    optimizer = tf.train.experimental.enable_mixed_precision_graph_rewrite(tf.train.GradientDescentOptimizer(1))
    pairs = optimizer.compute_gradients(loss, [w])
    fetches, grads = [pairs[0][0], optimizer.apply_gradients(pairs)], []
    for session in (tf.Session(), tf.Session(precision="float32")):
        session.run(tf.global_variables_initializer())
        grads.append(session.run(fetches)[0])
    assert 1e-5 < distance(*grads) < ERRORS["float16"]


def test_a_wrong_precision_is_named():
    with pytest.raises(ValueError, match="must be 'float32', 'bfloat16' or 'float16', not 'int8'"):
        tf.Session(precision="int8")
