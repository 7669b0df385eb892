import gc
import json
import re

import numpy as np
import onnxruntime
import pytest

import keras_tensorstream
import tensor_stream as tf
from keras_support import keras, layers, ops
from support import ROOT, normal

FIXTURES = ROOT / "tests" / "fixtures" / "keras"
MODELS = ["convolutional", "recurrent", "transformer"]


def recorded(name):
    with np.load(FIXTURES / "recorded.npz") as arrays:
        results = {key.split("/")[1]: arrays[key] for key in arrays if key.startswith(name)}
    return keras.saving.load_model(FIXTURES / f"{name}.keras"), results


def check_training_follows_jax(name):
    model, expected = recorded(name)
    x, y, weights = expected["x"], expected["y"], {0: 1.0, 1: 2.0, 2: 0.5}
    history = model.fit(x, y, 8, 3, shuffle=False, verbose=0, class_weight=weights, validation_data=(x, y)).history
    for key in ("loss", "val_loss"):
        np.testing.assert_allclose(history[key], expected[key], rtol=1e-4)
    np.testing.assert_allclose(model.predict(x, verbose=0), expected["predictions"], atol=1e-4)
    return model


@pytest.mark.parametrize("name", MODELS)
def test_a_model_saved_by_jax_goes_on_training_as_it_does_there(name):
    check_training_follows_jax(name)


@pytest.mark.on_device
@pytest.mark.large
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name != "recurrent")) for name in MODELS]
)
def test_it_does_so_on_opencl_where_the_weights_stay(name, monkeypatch):
    monkeypatch.setenv("TS_EVALUATOR", "opencl")
    model = check_training_follows_jax(name)
    assert all("opencl" in weight.value.array.device for weight in model.trainable_weights)


@pytest.mark.on_device
def test_a_step_of_a_recurrent_model_is_one_stage(monkeypatch, planned):
    """A loop that the host had to drive would end a stage."""
    monkeypatch.setenv("TS_EVALUATOR", "opencl")
    model = keras.Sequential([keras.Input([None, 2]), layers.Masking(), layers.SimpleRNN(2)])
    model.compile("sgd", "mse")
    model.train_on_batch(normal(2, 3, 2), normal(2, 2))
    planned.clear()
    model.make_train_function(force=True)([(normal(2, 3, 2), normal(2, 2))])
    assert len(planned) == 1


@pytest.mark.parametrize("name", MODELS)
def test_onnxruntime_predicts_the_same_from_an_export(name, tmp_path):
    model, expected = recorded(name)
    model.export(path := tmp_path / "model.onnx", format="onnx", verbose=False)
    session, x = onnxruntime.InferenceSession(path), expected["x"].astype(model.inputs[0].dtype)
    [outputs] = session.run(None, {session.get_inputs()[0].name: x})
    np.testing.assert_allclose(outputs, model.predict_on_batch(x), atol=1e-5)


def test_each_epoch_is_validated_on_the_same_batches():
    model, data = keras.Sequential([layers.Dense(1, kernel_initializer="zeros")]), (np.ones((6, 1)), np.arange(6.0))
    model.compile(keras.optimizers.SGD(0.0), "mae")
    history = model.fit(*data, 2, 3, verbose=0, validation_data=data, validation_steps=1).history
    assert history["val_loss"] == [0.5] * 3


def test_a_stateful_layer_keeps_its_state_from_batch_to_batch():
    layer, x = layers.GRU(2, stateful=True), normal(3, 4, 2)
    predictions = keras.Sequential([keras.Input([4, 2], batch_size=1), layer]).predict(x, 1, verbose=0)
    layer.reset_state()
    np.testing.assert_allclose(predictions, [np.asarray(layer(row[None]))[0] for row in x], atol=1e-6)


def test_python_may_branch_on_a_value_only_when_running_eagerly():
    model = keras.Sequential([keras.Input([1]), layers.Dense(1, use_bias=False, kernel_initializer="ones")])
    options = {"optimizer": keras.optimizers.SGD(0.25), "loss": lambda y, z: z if ops.sum(z) > 0 else -z}
    model.compile(**options, run_eagerly=True)
    model.train_on_batch(np.ones((1, 1)), np.ones((1, 1)))
    assert model.get_weights()[0] == 0.75
    model.compile(**options)
    with pytest.raises(TypeError, match="run_eagerly=True"):
        model.train_on_batch(np.ones((1, 1)), np.ones((1, 1)))


def test_a_step_that_fails_changes_no_variable():
    model = keras.Sequential([keras.Input([2], dtype="int32"), layers.Embedding(3, 1)])
    model.compile("adam", "mse")
    before = model.get_weights()[0]
    with pytest.raises(tf.errors.InvalidArgumentError, match="7"):
        model.train_on_batch(np.array([[1, 7]]), np.ones((1, 2, 1)))
    assert int(model.optimizer.iterations) == 0
    np.testing.assert_array_equal(model.get_weights()[0], before)


@pytest.mark.parametrize("run_eagerly", [False, True])
def test_a_train_step_of_ones_own_with_accumulated_gradients(run_eagerly):
    class Line(keras.Model):
        def __init__(self):
            super().__init__()
            self.slope, self.unused = self.add_weight((), "ones"), self.add_weight((), "ones")

        def train_step(self, x):
            gradient, nothing = keras_tensorstream.gradients(loss := ops.sum(self.slope * x), [self.slope, self.unused])
            assert nothing is None
            self.optimizer.apply([gradient], [self.slope])
            return {"total": loss}

    model = Line()
    model.compile(keras.optimizers.SGD(1.0, gradient_accumulation_steps=2), run_eagerly=run_eagerly)
    history = model.fit(np.array([2.0, 4.0, 10.0]), batch_size=1, shuffle=False, verbose=0).history
    assert (float(model.slope), history["total"]) == (-2, [-20])


def test_mixed_float16_trains_and_skips_a_step_that_overflows():
    model = keras.Sequential([keras.Input([2]), layers.Dense(1, dtype="mixed_float16")])
    model.compile(keras.optimizers.LossScaleOptimizer(keras.optimizers.SGD(0.1), initial_scale=2.0**20), "mse")
    x = normal(32, 2)
    model.fit(x, x @ [[1], [2]], epochs=60, verbose=0)
    assert model(x).dtype == "float16"
    assert float(model.optimizer.dynamic_scale) < 2**20
    np.testing.assert_allclose(model.get_weights()[0], [[1], [2]], atol=0.02)


@pytest.mark.parametrize("policy", ["mixed_bfloat16", "mixed_float16"])
@pytest.mark.parametrize("name", MODELS)
def test_mixed_precision_follows_float32_from_float32_weights(name, policy):
    model, expected = recorded(name)
    config = json.loads(re.sub(r'"config": {"name": "float32"}', f'"config": {{"name": "{policy}"}}', model.to_json()))
    mixed = keras.saving.deserialize_keras_object(config)
    mixed.set_weights(model.get_weights())
    mixed.compile(keras.optimizers.LossScaleOptimizer(keras.optimizers.SGD(0.02), 256.0), model.loss)
    model.compile(keras.optimizers.SGD(0.02), model.loss)
    x, y = expected["x"], expected["y"]
    losses = [each.fit(x, y, len(x), 3, shuffle=False, verbose=0).history["loss"] for each in (mixed, model)]
    np.testing.assert_allclose(*losses, rtol=0.01)
    assert losses[0][-1] < losses[0][0]
    assert mixed(x).dtype == policy.removeprefix("mixed_")
    assert {weight.dtype for weight in mixed.trainable_weights} == {"float32"}


def test_rematerialized_layers_are_computed_again_and_train_alike(monkeypatch):
    def losses(mode):
        keras.utils.set_random_seed(0)
        with keras.RematScope(mode):
            stack = [
                layers.Embedding(3, 2, mask_zero=True),
                layers.Dense(2, "tanh"),
                layers.Dropout(0.5),
                layers.GRU(1),
            ]
        model = keras.Sequential([keras.Input([3], dtype="int32"), *stack])
        model.compile("adam", "mse")
        return model.fit(np.array([[1, 2, 0]]), np.ones(1), epochs=3, verbose=0).history["loss"]

    plain, graphs, run = losses(None), set(), tf.Session.run
    monkeypatch.setattr(tf.Session, "run", lambda self, *a, **k: graphs.add(self.graph) or run(self, *a, **k))
    np.testing.assert_allclose(losses("full"), plain, rtol=1e-6)
    assert any(op.type == "RecomputeGrad" for graph in graphs for op in graph.get_operations())


def test_the_host_reads_a_steps_logs_only_for_a_callback_that_looks(monkeypatch):
    model, reads, read = keras.Sequential([keras.Input([1]), layers.Dense(1)]), [], tf.DeviceArray.numpy
    model.compile("sgd", "mse")
    model.fit(np.ones(1), np.ones(1), verbose=0)
    monkeypatch.setattr(tf.DeviceArray, "numpy", lambda self: reads.append(self) or read(self))
    model.fit(np.ones(20), np.ones(20), 1, verbose=0, callbacks=[keras.callbacks.EarlyStopping("loss")])
    assert len(reads) < 5
    losses = []
    record = keras.callbacks.LambdaCallback(on_train_batch_end=lambda _, logs: losses.append(logs["loss"]))
    model.fit(np.ones(20), np.ones(20), 1, verbose=0, callbacks=[record])
    assert len(set(losses)) == 20


def test_dropout_draws_anew_in_each_step():
    model = keras.Sequential([keras.Input([1000]), layers.Dropout(0.25), layers.Dense(1)])
    model.compile(keras.optimizers.SGD(0.0), "mse")
    assert len({model.train_on_batch(np.ones((1, 1000)), np.ones(1)) for _ in range(4)}) == 4


def test_epochs_and_eager_ops_leave_nothing_behind():
    model = keras.Sequential([keras.Input([2]), layers.Dense(1, activity_regularizer="l2")])
    model.compile("adam", "mse", metrics=["mae"])

    def alive_after(sizes):
        model.fit(normal(9, 2), normal(9, 1), 4, len(sizes), verbose=0, validation_split=0.3)
        for size in sizes:
            ops.sum(ops.ones([size]) * (size + 0.5))
        gc.collect()
        return sum(type(each) in (tf.Operation, tf.DeviceArray) for each in gc.get_objects())

    assert alive_after(range(2, 5)) >= alive_after(range(5, 25))
