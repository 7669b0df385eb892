"""SavedModels written here. One test needs TensorFlow, here or in the Python that TS_TENSORFLOW_PYTHON names."""

import importlib.util
import os
import runpy
import subprocess
import sys

import numpy as np
import pytest

import tensor_stream as tf
from formats.saved_models import loop_models
from support import ROOT

PYTHON = os.environ.get("TS_TENSORFLOW_PYTHON") or (importlib.util.find_spec("tensorflow") and sys.executable)
VALUES = runpy.run_path(str(ROOT / "tests/fixtures/checkpoints/made_by_tensorflow.py"))["VALUES"]


def new_session():
    return tf.Session(graph=tf.Graph(), evaluator="reference")


def save(name, folder):
    with new_session() as session:
        x, result = loop_models.build(tf, name)
        session.run(tf.global_variables_initializer())
        session.run("train", {x: loop_models.X})
        tf.saved_model.simple_save(session, folder, {"x": x}, {"result": result})
        return loop_models.observe(session)


def observed(folder):
    with new_session() as session:
        signature = tf.saved_model.load(session, ["serve"], folder).signature_def["serving_default"]
        assert (signature.inputs["x"].name, signature.outputs["result"].name) == ("x:0", "result:0")
        return loop_models.observe(session)


@pytest.mark.parametrize("name", ["lstm", "partitioned"])
def test_a_model_comes_back(tmp_path, name):
    np.testing.assert_array_equal(save(name, tmp_path), observed(tmp_path))


@pytest.mark.skipif(not PYTHON, reason="needs TensorFlow")
def test_loops_cross_to_tensorflow_and_back(tmp_path):
    expected = {name: save(name, tmp_path / name) for name in loop_models.MODELS}
    command = [PYTHON, ROOT / "tests/formats/saved_models/by_tensorflow.py", "cross", tmp_path]
    finished = subprocess.run(command, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    with np.load(tmp_path / "results.npz") as theirs:
        for name, ours in expected.items():
            served = theirs[f"{name}-served"].ravel()
            np.testing.assert_allclose(served, ours[: served.size], rtol=1e-4, atol=1e-5)
            np.testing.assert_allclose(theirs[name], ours, rtol=1e-4, atol=1e-5)
            np.testing.assert_allclose(
                observed(tmp_path / f"{name}-back"), theirs[f"{name}-back"], rtol=1e-4, atol=1e-5
            )


def test_the_variables_have_the_bytes_that_tensorflow_writes(tmp_path, reference):
    variables = {name: tf.Variable(value, name=name) for name, value in VALUES.items()}
    reference.initialize()
    tf.saved_model.simple_save(reference, tmp_path, {"x": variables["scalar"]}, {"y": variables["word"]})
    for name, value in tf.train.load_checkpoint(tmp_path).items():
        np.testing.assert_array_equal(value, VALUES[name], strict=True)
    theirs = ROOT / "tests/fixtures/checkpoints/tensorflow/model-7.data-00000-of-00001"
    assert (tmp_path / "variables/variables.data-00000-of-00001").read_bytes() == theirs.read_bytes()


@pytest.mark.parametrize("as_text", [False, True])
def test_graphs_share_variables_and_assets_are_copied(tmp_path, as_text):
    builder, files = tf.saved_model.builder.SavedModelBuilder(tmp_path / "model"), []
    for word in ("one", "two"):
        (tmp_path / word).mkdir()
        files.append(tmp_path / word / "words.txt")
        files[-1].write_text(word)
    with new_session() as session:
        tf.Variable(3, name="v")
        paths = [tf.constant(str(file)) for file in files]
        words = tf.Variable(["", ""], name="words", collections=[tf.GraphKeys.LOCAL_VARIABLES], trainable=False)
        session.run(tf.global_variables_initializer())
        read = words.assign(tf.stack(list(map(tf.read_file, paths)))).op
        builder.add_meta_graph_and_variables(session, ["train"], assets_collection=paths, main_op=read)
    with tf.Graph().as_default():
        tf.multiply(tf.Variable(0, name="v"), 2, name="twice")
        builder.add_meta_graph(["serve", "gpu"])
    builder.save(as_text)
    for file in files:
        file.unlink()
    for tags, fetch, expected in [(["train"], "words:0", [b"one", b"two"]), (["gpu", "serve"], "twice:0", 6)]:
        with new_session() as session:
            tf.saved_model.load(session, tags, tmp_path / "model")
            assert session.run(fetch).tolist() == expected


def test_a_model_without_variables_and_a_folder_in_use(tmp_path, reference):
    x = tf.placeholder(tf.float32, [None])
    tf.saved_model.simple_save(reference, tmp_path, {"x": x}, {"y": x + 1})
    with pytest.raises(AssertionError, match="already exists"):
        tf.saved_model.simple_save(reference, tmp_path, {"x": x}, {"y": x + 2})
    assert tf.contrib.predictor.from_saved_model(tmp_path)({"x": [1]})["y"] == 2
