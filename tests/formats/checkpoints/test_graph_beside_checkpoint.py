"""The .meta file that a save writes."""

from unittest import mock

import numpy as np

import tensor_stream as tf
from support import normal
from tensor_stream._src.library.train import meta_graph


def test_training_goes_on_in_an_imported_graph(reference, tmp_path):
    weights = tf.Variable([1.0] * 16, name="weights")
    tf.train.AdamOptimizer(0.1).minimize(tf.reduce_sum(tf.nn.dropout(weights, 0.5, seed=1) ** 2), name="train")
    reference.initialize()
    reference.run("train")
    path = tf.train.Saver().save(reference, tmp_path / "model")
    with tf.Graph().as_default(), tf.Session(evaluator="reference") as resumed:
        tf.train.import_meta_graph(path + ".meta").restore(resumed, path)
        assert resumed.run(["train", "weights:0"])[1].tolist() == reference.run(["train", weights])[1].tolist()


def test_a_graph_is_serialised_again_only_once_it_has_changed(reference, tmp_path):
    variable, saver = tf.Variable(1.0), tf.train.Saver()
    reference.initialize()
    with mock.patch.object(meta_graph, "serialized_meta_graph", wraps=meta_graph.serialized_meta_graph) as export:
        counts = []
        for change in (list, list, lambda: variable + 1, lambda: tf.add_to_collection("mine", variable), list):
            change()
            saver.save(reference, tmp_path / "model", len(counts))
            counts.append(export.call_count)
    assert counts == [1, 1, 2, 3, 3]
    assert len(list(tmp_path.glob("*.meta"))) == 5


def test_a_python_callback_does_not_stop_a_save(reference, tmp_path):
    tf.py_func(abs, [tf.Variable(3.0, name="v")], tf.float32)
    reference.initialize()
    tf.train.Saver().save(reference, tmp_path / "model")
    assert tf.train.load_variable(tmp_path, "v") == 3


def test_a_graph_that_cannot_be_written_is_reported_and_leaves_no_stale_one(reference, tmp_path, caplog):
    tf.Variable(3.0)
    reference.initialize()
    tf.train.Saver().save(reference, tmp_path / "model")
    with mock.patch.object(meta_graph, "serialized_meta_graph", side_effect=OverflowError("too large")):
        tf.train.Saver().save(reference, tmp_path / "model")
    assert "without their graph: too large" in caplog.text
    assert sorted(file.name for file in tmp_path.iterdir()) == ["checkpoint", "model.safetensors"]


def test_the_file_is_what_the_saver_exports_also_with_large_constants(reference, tmp_path):
    large = [normal(40, 50).T, normal(3000, dtype="float16"), normal(5000) > 0, np.array([b"ab"] * 1000, object)]
    variables = [tf.Variable(value) for value in [*large, np.zeros(600), 1.0]]
    tf.while_loop(lambda x: tf.reduce_sum(x) < 9, lambda x: x + normal(40, 50).T, [variables[0]])
    reference.initialize()
    saver = tf.train.Saver()
    saver.save(reference, tmp_path / "model")
    assert tf.MetaGraphDef.FromString((tmp_path / "model.meta").read_bytes()) == saver.export_meta_graph()
