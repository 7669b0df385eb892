import numpy as np
import pytest

import tensor_stream as tf
from support import assert_all_close, normal
from ts_opencl.runtime.driver import Driver


def dense(x):
    return tf.layers.dense(tf.layers.dense(x, 6, tf.nn.gelu), 4) + x


def dropped(x):
    return tf.tanh(tf.nn.dropout(dense(x), rate=0.5))


def normalized(x):
    return tf.sin(tf.layers.batch_normalization(dense(x), training=True))


def branching(x):
    y = tf.sin(dense(x))
    return y * tf.cond(y[0, 0] > 0, lambda: dense(y), lambda: tf.cos(y))


def looping(x):
    y = tf.sin(x)
    return tf.tanh(tf.while_loop(lambda i, z: i < 2, lambda i, z: (i + 1, tf.sin(z) * y), (0, y))[1]) * y


def embedding(x):
    return tf.tanh(tf.gather(tf.get_variable(tf.get_default_graph().unique_name("table"), [4, 4]), tf.argmax(x, 1)) * x)


def straight_through(x):
    return tf.sin(tf.custom_gradient(lambda y: (tf.round(y), lambda grad: grad * tf.cos(y)))(dense(x)))


def gradients_of(model):
    with tf.Graph().as_default(), tf.Session(evaluator="reference") as session:
        tf.set_random_seed(1)
        x = tf.placeholder(tf.float32, [None, 4])
        loss = tf.reduce_sum(tf.sin(model(x)))
        grads = tf.gradients(loss, [x, *tf.trainable_variables()])
        session.run(tf.global_variables_initializer())
        results = session.run([loss, *map(tf.convert_to_tensor, grads)], {x: normal(5, 4)})
        return results, [type(grad) for grad in grads], len(tf.get_collection(tf.GraphKeys.UPDATE_OPS))


def assert_same_gradients(model):
    got, expected = gradients_of(lambda x: model(tf.recompute_grad, x)), gradients_of(lambda x: model(lambda f: f, x))
    assert_all_close(got[0], expected[0])
    assert got[1:] == expected[1:]


@pytest.mark.parametrize("block", [dense, dropped, normalized, branching, looping, embedding, straight_through])
def test_the_gradients_are_unchanged(block):
    assert_same_gradients(lambda wrap, x: wrap(block)(wrap(block)(x)))


def nested(wrap, x):
    def outer(x):
        weights = tf.sin(tf.Variable(normal(4, 4)))
        return tf.tanh(wrap(lambda y: tf.sin(y @ tf.cos(weights)))(dense(x)))

    return wrap(outer)(x)


def structured(wrap, x):
    captured = tf.cos(x)
    result = wrap(lambda pair, scale: {"y": tf.sin(pair[0] * captured) * scale, "same": pair[1], "rest": (3, None)})(
        (x, x), scale=2.0
    )
    assert result["rest"] == (3, None)
    return result["y"] * result["same"]


def in_a_loop(wrap, x):
    weights = tf.Variable(normal(4, 4))
    step = wrap(lambda y: tf.tanh(tf.sin(y) @ weights))
    return tf.while_loop(lambda i, y: i < 3, lambda i, y: (i + 1, step(y)), (0, x))[1]


def in_a_branch(wrap, x):
    return tf.cond(x[0, 0] < 9, lambda: wrap(dense)(x), lambda: x)


@pytest.mark.parametrize("model", [nested, structured, in_a_loop, in_a_branch])
def test_it_works_wherever_it_is_called(model):
    assert_same_gradients(model)


def test_a_variable_is_recomputed_with_the_value_that_was_read(reference):
    weight, x = tf.Variable(2.0), tf.constant(3.0)
    y = tf.recompute_grad(lambda x: tf.square(x * weight))(x)
    write = weight.assign(100.0)
    reference.initialize()
    assert reference.run([tf.gradients(y, [x, weight]), write])[0] == [24, 36]


def test_it_is_the_function_itself_when_eager():
    tf.enable_eager_execution()
    x = tf.constant(3.0)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.recompute_grad(lambda x: x * x * x)(x)
    assert tape.gradient(y, x).numpy() == 27


def test_a_device_keeps_only_the_inputs_of_the_blocks(opencl, monkeypatch):
    def block(x):
        for _ in range(8):
            x = tf.tanh(x @ weights)
        return x

    def activations_kept(wrap):
        y, blocks = x, set()
        monkeypatch.setattr(Driver, "scratch", lambda self, *which: blocks.add(which) or scratch(self, *which))
        for _ in range(8):
            y = wrap(block)(y)
        [grad] = opencl.run(tf.gradients(tf.square(y), x), {x: normal(256, 16)})
        return grad, sum(size for size, _ in blocks) / grad.nbytes

    x, weights, scratch = tf.placeholder(tf.float32, [256, 16]), tf.constant(normal(16, 16) / 4), Driver.scratch
    (expected, plain), (got, recomputed) = activations_kept(lambda f: f), activations_kept(tf.recompute_grad)
    np.testing.assert_allclose(got, expected, atol=1e-6)
    assert plain >= 64
    assert recomputed <= 8 + 8 + 4
