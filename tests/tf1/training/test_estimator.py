"""Estimators, on a line whose training can be followed by hand."""

import os
from pathlib import Path

import numpy as np
import pytest

import tensor_stream as tf

X = np.linspace(-1, 1, 10, dtype="float32")
Y = 3 * X


def model_fn(features, labels, mode, params):
    y = tf.get_variable("w", initializer=0.0) * features["x"]
    if mode == tf.estimator.ModeKeys.PREDICT:
        return tf.estimator.EstimatorSpec(mode, {"y": y, "x": features["x"]})
    loss = tf.reduce_mean(tf.square(y - labels))
    train = tf.train.MomentumOptimizer(params.get("rate", 0.1), 0.5).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train, eval_metric_ops={"y": tf.metrics.mean(abs(y))})


def weight_after(steps, w=0.0):
    speed = 0
    for _ in range(steps):
        speed = 0.5 * speed + 2 * np.mean((w * X - Y) * X)
        w -= 0.1 * speed
    return pytest.approx(w, rel=1e-5)


def data(batch_size=10, num_epochs=None, shuffle=False):
    return tf.estimator.inputs.numpy_input_fn({"x": X}, Y, batch_size, num_epochs, shuffle)


def new_estimator(folder, params=None, warm_start_from=None, **settings):
    return tf.estimator.Estimator(model_fn, folder, tf.estimator.RunConfig(**settings), params, warm_start_from)


def receiver():
    return tf.estimator.export.build_raw_serving_input_receiver_fn({"x": tf.placeholder(tf.float32, [None], "x")})


@pytest.mark.parametrize("evaluator", ["reference", pytest.param("opencl", marks=pytest.mark.on_device)])
def test_it_trains_evaluates_and_predicts(tmp_path, monkeypatch, graph, evaluator):
    monkeypatch.setenv("TS_EVALUATOR", evaluator)
    estimator = new_estimator(tmp_path).train(data(), steps=3).train(data(num_epochs=2))
    w = estimator.get_variable_value("w")
    assert w == weight_after(5)
    expected = {"loss": np.mean((w * X - Y) ** 2), "y": np.mean(abs(w * X)), "global_step": 5}
    assert estimator.evaluate(data(5, 1)) == pytest.approx(expected, rel=1e-5)
    predictions = estimator.predict(data(5, 1), "y")
    first = next(predictions)
    assert tf.get_default_graph() is graph
    assert [first, *predictions] == [{"y": pytest.approx(w * x)} for x in X]


def test_a_stopped_job_resumes_from_its_last_checkpoint(tmp_path):
    class Interrupt(tf.train.SessionRunHook):
        def after_run(self, run_context, run_values):
            if run_context.session.run(tf.train.get_global_step()) == 5:
                raise KeyboardInterrupt

    settings = {"save_checkpoints_steps": 2, "keep_checkpoint_max": 2}
    with pytest.raises(KeyboardInterrupt):
        new_estimator(tmp_path, **settings).train(data(), [Interrupt()], max_steps=9)
    estimator = new_estimator(tmp_path, **settings)
    assert estimator.get_variable_value("global_step") == 4
    assert estimator.train(data(), max_steps=9).train(data(), max_steps=9).get_variable_value("w") == weight_after(9)
    assert sorted(file.stem for file in tmp_path.glob("*.safetensors")) == ["model.ckpt-8", "model.ckpt-9"]


def test_a_warm_start_holds_only_until_there_is_a_checkpoint(tmp_path):
    start = new_estimator(tmp_path / "a").train(data(), steps=2).get_variable_value("w")
    estimator = new_estimator(tmp_path / "b", warm_start_from=tmp_path / "a").train(data(), steps=1)
    assert estimator.train(data(), steps=2).get_variable_value("w") == weight_after(3, start)
    assert estimator.get_variable_value("global_step") == 3


def test_training_evaluates_and_exports_as_it_goes(tmp_path):
    estimator = new_estimator(tmp_path, save_checkpoints_steps=2)
    exporters = [
        tf.estimator.LatestExporter("latest", receiver(), exports_to_keep=2),
        tf.estimator.FinalExporter("final", receiver(), {"notes/a.py": __file__}),
        tf.estimator.BestExporter("worst", receiver(), compare_fn=lambda best_eval_result, current_eval_result: False),
    ]
    spec = tf.estimator.EvalSpec(data(), steps=1, exporters=exporters, throttle_secs=0)
    results, exports = tf.estimator.train_and_evaluate(estimator, tf.estimator.TrainSpec(data(), 6), spec)
    assert results["global_step"] == 6
    assert list(tf.contrib.estimator.read_eval_metrics(estimator.eval_dir())) == [2, 4, 6]
    assert [len(list((tmp_path / "export" / each.name).iterdir())) for each in exporters] == [2, 1, 1]
    assert Path(os.fsdecode(exports[1]), "assets.extra/notes/a.py").is_file()
    for folder, steps in [(exports[0], 6), (exports[1], 6), (next((tmp_path / "export/worst").iterdir()), 2)]:
        assert tf.contrib.predictor.from_saved_model(folder)({"x": [1]})["y"][0] == weight_after(steps)


def test_an_export_may_take_serialized_examples(tmp_path):
    parsing = tf.estimator.export.build_parsing_serving_input_receiver_fn({"x": tf.FixedLenFeature([], tf.float32)})
    folder = new_estimator(tmp_path).train(data(), steps=1).export_saved_model(tmp_path / "export", parsing)
    features = {"x": tf.train.Feature(float_list={"value": [1]})}
    example = tf.train.Example(features={"feature": features}).SerializeToString()
    assert tf.contrib.predictor.from_saved_model(folder)({"examples": [example]})["y"][0] == weight_after(1)


def test_training_stops_early_without_progress(tmp_path):
    estimator = new_estimator(tmp_path, {"rate": 0.0}, save_checkpoints_steps=2)
    hook = tf.estimator.experimental.stop_if_no_decrease_hook(estimator, "loss", 3, None, 0, None, 1)
    specs = tf.estimator.TrainSpec(data(), 100, [hook]), tf.estimator.EvalSpec(data(), 1, throttle_secs=0)
    assert tf.estimator.train_and_evaluate(estimator, *specs)[0]["global_step"] == 7


def test_a_tpu_estimator_runs_without_a_tpu(tmp_path):
    def input_fn(params):
        return tf.data.Dataset.from_tensor_slices(({"x": X}, Y)).batch(params["batch_size"]).repeat()

    def tpu_model_fn(features, labels, mode, params):
        spec = model_fn(features, labels, mode, params)
        metrics = (lambda x: {"size": tf.metrics.mean(tf.size(x))}, [labels])
        return tf.contrib.tpu.TPUEstimatorSpec(mode, loss=spec.loss, train_op=spec.train_op, eval_metrics=metrics)

    config = tf.contrib.tpu.RunConfig(model_dir=tmp_path, tpu_config=tf.contrib.tpu.TPUConfig(num_shards=8))
    estimator = tf.contrib.tpu.TPUEstimator(tpu_model_fn, None, config, None, False, 10, 2).train(input_fn, steps=2)
    assert estimator.get_variable_value("w") == weight_after(2)
    assert estimator.evaluate(input_fn, steps=3)["size"] == 2
    with pytest.raises(NotImplementedError, match="use_tpu=False"):
        tf.contrib.tpu.TPUEstimator(tpu_model_fn, config=config)


def test_numpy_batches_cross_epochs_and_keep_rows_together():
    tf.set_random_seed(1)
    batch, batches = tf.estimator.inputs.numpy_input_fn(X, {"text": X.astype(str)}, 8, 2, shuffle=True)(), []
    with tf.train.MonitoredSession() as session:
        while True:
            batches.append(session.run(batch))
    assert [len(x) for x, _ in batches] == [8, 8, 4]
    xs = np.concatenate([x for x, _ in batches])
    assert [np.float32(text.decode()) for _, y in batches for text in y["text"]] == list(xs)
    assert sorted(xs[:10]) == sorted(xs[10:]) == list(X) != list(xs[:10])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda folder: tf.estimator.Estimator(lambda x: None, folder), "must include features"),
        (lambda folder: tf.estimator.Estimator(lambda features: None, folder).train(data()), "does not take labels"),
        (lambda folder: new_estimator(folder).train(data(), steps=0), "steps > 0"),
        (lambda folder: new_estimator(folder).export_saved_model(folder, receiver()), "Couldn't find trained model"),
        (lambda folder: new_estimator(folder, save_checkpoints_steps=1, save_checkpoints_secs=1), "both set"),
        (lambda folder: tf.estimator.EstimatorSpec("train", loss=tf.zeros([])), "Missing train_op"),
        (lambda folder: tf.estimator.EstimatorSpec("eval", loss=tf.zeros([2])), "must be scalar"),
        (lambda folder: tf.estimator.inputs.numpy_input_fn(X, Y[1:], shuffle=False)(), "mismatched"),
    ],
)
def test_misuse_is_named(tmp_path, call, message):
    with pytest.raises(ValueError, match=message):
        call(tmp_path)
