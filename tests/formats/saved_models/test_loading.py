"""SavedModels and graphs with loops that TensorFlow wrote. `by_tensorflow.py` made them, and recorded the results."""

import shutil

import numpy as np
import pytest

import tensor_stream as tf
from formats.saved_models.loop_models import X, observe
from support import ROOT
from tensor_stream._src.cli import main
from tensor_stream._src.formats.saved_models import read_meta_graph_with

FIXTURES = ROOT / "tests/fixtures/saved_models"
with np.load(FIXTURES / "results.npz") as recorded:
    RESULTS = dict(recorded)


def assert_like(got, expected):
    np.testing.assert_allclose(np.ravel(got), np.ravel(expected), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", ["lstm-1", "scanned-1", "nested-1", "scanned-2", "nested-2"])
def test_loops_run_and_train(name):
    with tf.Session(evaluator="reference") as session:
        tf.saved_model.load(session, ["serve"], FIXTURES / name)
        assert_like(observe(session), RESULTS[name])


@pytest.mark.parametrize("evaluator", ["reference", pytest.param("opencl", marks=pytest.mark.on_device)])
def test_a_frozen_lstm_runs_on_mapped_input_and_has_a_gradient(evaluator):
    x = tf.placeholder_with_default(X, X.shape)
    graph_def = tf.GraphDef.FromString((FIXTURES / "frozen-lstm.pb").read_bytes())
    [y] = tf.import_graph_def(graph_def, {"x:0": x}, ["result:0"])
    session = tf.Session(evaluator=evaluator)
    assert_like(session.run(y), RESULTS["lstm-1"][:18])
    if evaluator == "reference":
        above, below = (session.run(y, {x: X + step}).sum() for step in (0.01, -0.01))
        assert session.run(tf.gradients(y, x))[0].sum() == pytest.approx((above - below) / 0.02, rel=1e-2)


def test_inference_needs_nothing_that_only_the_gradient_does():
    meta_graph = read_meta_graph_with(FIXTURES / "lstm-1", None)
    pushed = [node.input[1] for node in meta_graph.graph_def.node if node.op == "StackPushV2"]
    saved = next(node for node in meta_graph.graph_def.node if node.name in pushed and node.op == "Shape")
    shrinking = [f"rnn/while/{name}" for name in ("Identity", "Less/Enter", "add/y")]
    saved.CopyFrom(tf.NodeDef(name=saved.name, op="Range", input=shrinking))
    with tf.Session(evaluator="reference") as session:
        tf.train.import_meta_graph(meta_graph).restore(session, FIXTURES / "lstm-1")
        assert_like(session.run("result:0", {"x:0": X}), RESULTS["lstm-1"][:18])
        with pytest.raises(tf.errors.InvalidArgumentError, match="same shape"):
            session.run("train", {"x:0": X})


def test_an_imported_loop_can_be_written_again(tmp_path):
    tf.train.write_graph(tf.load_graph(FIXTURES / "frozen-lstm.pb"), tmp_path, "again.pb", as_text=False)
    session = tf.Session(graph=tf.load_graph(tmp_path / "again.pb"), evaluator="reference")
    assert_like(session.run("result:0", {"x:0": X}), RESULTS["lstm-1"][:18])


def test_a_frame_that_is_no_loop_fails_only_where_needed():
    graph_def = tf.GraphDef.FromString((FIXTURES / "frozen-lstm.pb").read_bytes())
    next(node for node in graph_def.node if node.op == "NextIteration").op = "RefNextIteration"
    tf.import_graph_def(graph_def, name="")
    session = tf.Session(evaluator="reference")
    assert session.run("rnn/lstm_cell/bias:0").shape == (24,)
    with pytest.raises(tf.errors.UnimplementedError, match="LoopCond"):
        session.run("result:0", {"x:0": X})


def test_a_serving_signature_of_tensorflow_2():
    predict = tf.contrib.predictor.from_saved_model(FIXTURES / "keras")
    assert_like(predict({"x": X})["result"], RESULTS["keras"])
    assert_like(predict({"x": X[:1, :2]})["result"], RESULTS["keras"][:1, :2])


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_text_with_a_partitioned_variable_and_an_asset(tmp_path, newline):
    folder = shutil.copytree(FIXTURES / "parts", tmp_path / "modèle")
    (folder / "saved_model.pbtxt").write_text((FIXTURES / "parts/saved_model.pbtxt").read_text(), newline=newline)
    with tf.Session(evaluator="reference") as session:
        tf.saved_model.loader.load(session, [tf.saved_model.tag_constants.SERVING], bytes(folder), import_scope="a")
        assert session.run("a/result:0").ravel().tolist() == list(range(0, 24, 2))
        assert session.run("a/word:0") == b"asset"


def test_the_folder_serves_as_a_graph_and_as_a_checkpoint(tmp_path):
    folder = FIXTURES / "lstm-1"
    assert dict(tf.train.list_variables(folder))["rnn/lstm_cell/kernel"] == [10, 24]
    assert main(["freeze", str(folder), str(tmp_path / "frozen.pb"), "--outputs", "result"]) == 0
    session = tf.Session(graph=tf.load_graph(tmp_path / "frozen.pb"), evaluator="reference")
    assert_like(session.run("result:0", {"x:0": X}), RESULTS["lstm-1"][:18])


def test_the_command_line_shows_the_signatures(capsys):
    assert main(["inspect", str(FIXTURES / "lstm-1")]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert "Signature 'serving_default': input x x:0 output result result:0 " in printed
    assert "a TensorFlow checkpoint of 264 values" in printed
    assert "Stack" not in printed.partition("Cannot run here")[2]


def test_faults_are_named(tmp_path, reference):
    with pytest.raises(RuntimeError, match=r"tags \['train'\] could not be found.*\[\['serve'\]\]"):
        tf.saved_model.load(reference, ["train"], FIXTURES / "nested-1")
    with pytest.raises(OSError, match="SavedModel file does not exist"):
        tf.saved_model.load(reference, ["serve"], tmp_path)
    whole = (FIXTURES / "nested-1/saved_model.pb").read_bytes()
    for damaged in (b"", whole[:-100]):
        (tmp_path / "saved_model.pb").write_bytes(damaged)
        with pytest.raises(tf.errors.DataLossError, match=r"saved_model\.pb"):
            tf.saved_model.load(reference, ["serve"], tmp_path)
    (tmp_path / "saved_model.pb").write_bytes(whole)
    with pytest.raises(tf.errors.NotFoundError, match="variables"):
        tf.saved_model.load(reference, ["serve"], tmp_path)
