"""The models among the Ruby gem's own test fixtures, in the folder that TS_ORIGINAL_FILES names.

The expected values are the gem's, or those that TensorFlow 2.22 gives.
"""

import os
from pathlib import Path

import numpy as np
import pytest

import tensor_stream as tf

FOLDER = Path(os.environ.get("TS_ORIGINAL_FILES", ""))
pytestmark = pytest.mark.skipif(not FOLDER.name, reason="needs TS_ORIGINAL_FILES")

POINTS = [(3.3, 1.7), (4.4, 2.76), ([5.5, 6.71], [2.09, 3.19])] * 5


def opened(name):
    return tf.Session(graph=tf.load_graph(FOLDER / name))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("linear_regression.pbtxt", [2.4973893, -0.49026224, -0.5292051]),
        ("linear_regression.pb", [0.020186972, 0.43503943, 0.47425094]),
    ],
)
def test_training_steps(session, name, expected):
    tf.train.import_meta_graph(FOLDER / "tensorflow" / name)
    session.run("init")
    for x, y in POINTS:
        loss, _ = session.run(["truediv:0", "GradientDescent"], {"Placeholder:0": x, "Placeholder_1:0": y})
    np.testing.assert_allclose([loss, *session.run(tf.trainable_variables())], expected, rtol=2e-5)


@pytest.mark.parametrize(
    ("name", "total"), [("tensorflow/sample.pbtxt", "Sum:0"), ("ruby/ts_test_graph_simple.yaml", "sum:0")]
)
def test_the_simple_graphs(name, total):
    with opened(name) as session:
        session.run(tf.global_variables_initializer())
        np.testing.assert_allclose(session.run("add:0"), [[3, 3.2, 5.4, 7.6], [3.2, 5.4, 7.6, 9]], rtol=1e-6)
        expected = [7.6, 10.6] if total == "Sum:0" else [2.1, 3.3, 5.5, 7.3]
        np.testing.assert_allclose(session.run(total), expected, rtol=1e-6)


def test_the_frozen_ruby_graph():
    assert opened("ruby/lg_model_freezed.yaml").run("add:0", {"X:0": 0.2}) == pytest.approx(0.8514, abs=5e-5)


def test_the_ruby_checkpoint_restores_and_trains(reference):
    tf.train.import_meta_graph(FOLDER / "ruby/lg_model").restore(reference, FOLDER / "ruby/lg_model")
    line = np.array(reference.run(tf.trainable_variables()))
    np.testing.assert_array_equal(line, np.float32([0.24959365, 0.80146617]))
    for x, y in POINTS:
        reference.run("GradientDescent/flow_group", {"X:0": x, "Y:0": y})
        slope = (line[0] * np.array(x) + line[1] - y) / 17  # of the squared error over 34
        line = line - 0.01 * np.array([np.sum(slope * x), np.sum(slope)])
    np.testing.assert_allclose(reference.run(tf.trainable_variables()), line, rtol=1e-5)


def test_the_older_form():
    with opened("ruby/test.yaml") as session:
        session.run("assign")
        np.testing.assert_allclose(session.run("add:0"), [[3, 3.2, 5.4, 7.6], [3.2, 5.4, 7.6, 9]], rtol=1e-6)
        assert session.run("Const_3:0").tolist() == [1, 2, 3, 4]
        assert b"".join(session.run("Const_5:0")) == b"hello"


def test_the_ruby_network_trains():
    rng = np.random.default_rng(0)
    with opened("ruby/ts_test_graph_nn.yaml") as session:
        session.run(tf.global_variables_initializer())
        feeds = {"Placeholder:0": rng.random((10, 784)), "Placeholder_2:0": np.eye(10)}
        losses = [session.run(["mean:0", "momentum/flow_group"], feeds)[0] for _ in range(20)]
        assert losses[-1] < 0.8 * losses[0]


@pytest.mark.parametrize("name", ["saved_model", "v1_checkpoint"])
def test_half_plus_two(reference, name):
    if name == "saved_model":
        pytest.importorskip("cramjam")
        tf.saved_model.load(reference, ["serve"], FOLDER / "serving" / name)
        assert reference.run("filename_tensor:0").endswith(b"foo.txt")
    else:
        prefix = FOLDER / "serving" / name / "export"
        tf.train.import_meta_graph(f"{prefix}.meta").restore(reference, prefix)
    assert reference.run("y:0", {"x:0": [[1], [6]]}).tolist() == [[2.5], [5]]
