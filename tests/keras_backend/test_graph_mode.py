"""Keras beside TensorFlow 1 graphs, and under `tensor-stream run`."""

import os
import subprocess
import sys

import numpy as np
import pytest

import tensor_stream as tf
from keras_support import keras, layers, ops
from support import normal


def test_a_graphs_optimizer_trains_the_weights_of_layers(reference):
    x, layer = tf.placeholder(tf.float32, [None, 2]), layers.Dense(1, kernel_regularizer="l2", name="line")
    y = layer(x)
    layer(x * 2)
    assert [each.op.name for each in tf.trainable_variables()] == ["line/kernel", "line/bias"]
    train = tf.train.GradientDescentOptimizer(0.2).minimize(keras.losses.MeanSquaredError()(x @ [[1.0], [2.0]], y))
    reference.run(tf.global_variables_initializer())
    for _ in range(100):
        reference.run(train, {x: normal(16, 2)})
    np.testing.assert_allclose(layer.get_weights()[0], [[1], [2]], atol=1e-3)
    assert reference.run(tf.losses.get_regularization_loss()) == pytest.approx(0.05, rel=1e-2)
    layer.set_weights([np.ones((2, 1)), np.ones(1)])
    assert reference.run(y, {x: [[1, 2]]}) == 4


def test_a_weight_in_a_graph_is_not_read_without_its_session():
    layer = layers.Dense(1)
    layer(tf.placeholder(tf.float32, [None, 2]))
    with pytest.raises(RuntimeError, match="as_default"):
        layer.get_weights()


def test_a_fed_flag_chooses_training_which_updates_averages_and_seeds(reference):
    x, training = tf.placeholder(tf.float32, [None, 50]), tf.placeholder(tf.bool)
    normalize = layers.BatchNormalization(momentum=0.5)
    normalized, dropped = normalize(x, training=training), layers.Dropout(0.5)(x, training=training)
    reference.run(tf.global_variables_initializer())
    runs = [reference.run([normalized, dropped], {x: np.full((2, 50), 4), training: flag})[1] for flag in (0, 1, 1)]
    assert (runs[0] == 4).all()
    assert (runs[1] != runs[2]).any()
    assert (normalize.moving_mean.numpy() == 3).all()


def test_a_mask_passes_from_layer_to_layer(reference):
    words = tf.placeholder(tf.int32, [None, None])
    y = layers.LSTM(2)(layers.Embedding(4, 3, mask_zero=True)(words))
    reference.run(tf.global_variables_initializer())
    np.testing.assert_allclose(*(reference.run(y, {words: [row]}) for row in ([1, 2], [1, 2, 0, 0])), atol=1e-7)


def test_the_graphs_own_layers_take_initializers_and_regularizers(reference):
    options = {"kernel_initializer": keras.initializers.Constant(2), "kernel_regularizer": keras.regularizers.l2(0.5)}
    y = tf.layers.dense(tf.ones([1, 3]), 1, **options)
    reference.run(tf.global_variables_initializer())
    assert reference.run([y, tf.losses.get_regularization_loss()]) == [6, 6]


@pytest.mark.parametrize("run_eagerly", [False, True])
def test_tf_ops_serve_in_layers_initializers_and_losses_as_kerass_own_do(graph, run_eagerly):
    def outcome(m, initializer, mean):
        options = {"kernel_initializer": initializer, "kernel_regularizer": lambda w: mean(m.square(w))}
        stack = [layers.Dense(2, m.nn.relu, **options), layers.Lambda(lambda x: m.tanh(x) + m.ones([2]))]
        model = keras.Sequential([keras.Input([3]), *stack])
        model.compile("sgd", lambda y, z: mean(m.square(y - z)), run_eagerly=run_eagerly)
        return [*model.fit(x, x[:, :2], epochs=2, shuffle=False, verbose=0).history["loss"], *np.ravel(model(x))]

    x = normal(4, 3)
    expected = outcome(ops, keras.initializers.Constant(0.5), ops.mean)
    np.testing.assert_allclose(outcome(tf, tf.constant_initializer(0.5), tf.reduce_mean), expected, rtol=1e-6)
    assert not graph.get_operations()


@pytest.fixture
def run(tmp_path):
    def run(source, **variables):
        (tmp_path / "main.py").write_text(source)
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("KERAS")}
        command = [sys.executable, "-c", "from tensor_stream._src.cli import main; exit(main())", "run", "main.py"]
        environment = inherited | {"KERAS_HOME": str(tmp_path)} | variables
        finished = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8")
        assert finished.returncode == 0, finished.stderr
        return finished.stdout

    return run


PROGRAM = """
import numpy as np
import tensorflow as tf
from tensorflow.keras.layers import Dense, Rescaling, RandomFlip
import keras

keras.utils.set_random_seed(0)
model = tf.keras.Sequential([Rescaling(0.5), RandomFlip(), tf.keras.layers.Flatten(), Dense(1)])
model.compile("sgd", "mse")
x, y = np.ones((4, 2, 2, 1), "float32"), np.ones(4, "float32")
model.fit(x, y, epochs=40, verbose=0)
model.fit(tf.data.Dataset.from_tensor_slices((x, y)).batch(2), epochs=40, shuffle=False, verbose=0)
model.save("model.keras")
loaded = keras.saving.load_model("model.keras")
print(tf.keras is keras, int(loaded.optimizer.iterations), round(loaded.predict(x, verbose=0).item(0), 1))
"""


def test_run_makes_tf_keras_this_keras(run):
    assert run(PROGRAM) == "True 120 1.0\n"


def test_run_leaves_a_backend_that_the_user_has_chosen(run, tmp_path):
    source = "import os, tensorflow as tf; print(os.environ.get('KERAS_BACKEND'), hasattr(tf.keras, 'Model'))"
    assert run(source, KERAS_BACKEND="jax") == "jax False\n"
    (tmp_path / "keras.json").write_text('{"backend": "torch"}')
    assert run(source) == "None False\n"
