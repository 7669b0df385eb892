import numpy as np
import pytest

import tensor_stream as tf

tfe = tf.contrib.eager


@pytest.fixture(autouse=True)
def eagerly(graph, monkeypatch):
    monkeypatch.setenv("TS_EVALUATOR", "reference")
    tf.enable_eager_execution()


def test_a_tape_sees_only_what_it_watched_while_it_was_open():
    x, y, frozen = tf.constant(3.0), tf.constant(2.0), tf.Variable(5.0, trainable=False)
    with tf.GradientTape(persistent=True) as tape:
        early = x * x
        tape.watch(x)
        z = early * x * y * frozen
    late = z * x
    found = tape.gradient(z, {"x": x, "y": y, "frozen": frozen})
    assert (float(found["x"]), found["y"], found["frozen"], tape.gradient(late, x)) == (90, None, None, None)
    assert float(tape.gradient(z, y, unconnected_gradients="zero")) == 0


def test_a_tape_gives_gradients_once_and_of_the_values_that_were_read():
    w = tf.Variable(3.0)
    with tf.GradientTape() as tape:
        loss = w * w
    w.assign(100.0)
    assert (tape.watched_variables(), float(tape.gradient(loss, w))) == ((w,), 6)
    with pytest.raises(RuntimeError, match="persistent"):
        tape.gradient(loss, w)


def test_gradients_of_functions():
    second = tfe.gradients_function(lambda x: tfe.gradients_function(lambda x: x**3)(x)[0])
    x = tf.constant(2.0)
    value, grads = tfe.value_and_gradients_function(lambda a, b: a * b * b, ["b"])(x, x)
    assert (float(second(x)[0]), float(value), list(map(float, grads))) == (12, 8, [8])


def test_training_and_saving(tmp_path):
    xs = np.linspace(-1, 1, 8, dtype="float32")[:, None]
    layer, optimizer = tf.layers.Dense(1), tf.train.GradientDescentOptimizer(0.5)
    gradients = tfe.implicit_gradients(lambda x, y: tf.losses.mean_squared_error(y, layer(x)))
    for _ in range(12):
        optimizer.apply_gradients(gradients(xs, 2 * xs + 1))
    saver = tfe.Saver(layer.weights)
    prefix = saver.save(tmp_path / "model")
    layer.kernel.assign([[0.0]])
    saver.restore(prefix)
    np.testing.assert_allclose([weight.numpy().item() for weight in layer.weights], [2, 1], atol=0.01)


def test_a_crf_runs_eagerly_even_for_one_step():
    tags, score = tf.contrib.crf.crf_decode([[[0.0, 2.0]]], tf.zeros([2, 2]), [1])
    assert (tags.numpy().tolist(), score.numpy().tolist()) == ([[1]], [2])
