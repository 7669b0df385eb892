"""What TensorFlow 1 programs commonly do with their files, mistakes included."""

from pathlib import Path

import numpy as np
import pytest

import tensor_stream as tf
from support import ROOT
from tensor_stream._src.cli import main

FIXTURES = ROOT / "tests/fixtures/tensorflow_graphs"


@pytest.fixture
def w(reference, tmp_path, monkeypatch):
    """The variable of a model that has been saved as "model.ckpt"."""
    monkeypatch.chdir(tmp_path)
    variable = tf.Variable([1.0, 2.0], name="w")
    tf.multiply(variable, tf.Variable(2.0, name="scale"), name="y")
    reference.initialize()
    tf.train.Saver().save(reference, "model.ckpt")
    return variable


@pytest.mark.parametrize("file", ["model.ckpt.meta", "graph.pbtxt"])
def test_a_model_imported_over_itself_shares_its_variables(w, file):
    tf.train.write_graph(w.graph, ".", "graph.pbtxt")
    with tf.Session(evaluator="reference") as session:
        tf.train.import_meta_graph(file).restore(session, "model.ckpt")
        np.testing.assert_equal(session.run(["y:0", "y_1:0"]), [[2, 4], [2, 4]])
        assert [v.name for v in tf.trainable_variables()] == ["w:0", "scale:0"]
        assert tf.train.list_variables(tf.train.Saver().save(session, "again")) == [("scale", []), ("w", [2])]


@pytest.mark.parametrize(("scale", "scope"), [([3.0], None), (3, None), (3.0, "copy")])
def test_another_model_or_scope_keeps_its_own_variables(w, scale, scope):
    with tf.Session(graph=tf.Graph(), evaluator="reference") as session:
        mine = [tf.Variable([7.0, 8.0], name="w"), tf.Variable(scale, name="scale")]
        session.run(tf.global_variables_initializer())
        tf.train.import_meta_graph("model.ckpt.meta", import_scope=scope).restore(session, "model.ckpt")
        assert [x.tolist() for x in session.run(tf.global_variables())] == [[7, 8], scale, [1, 2], 2]
        assert tf.global_variables()[:2] == mine


def test_a_frozen_constant_can_be_read_and_changed(w, reference):
    frozen = tf.graph_util.convert_variables_to_constants(reference, reference.graph_def, ["y"])
    [node] = [node for node in frozen.node if node.name == "w"]
    value = tf.make_ndarray(node.attr["value"].tensor)
    value += 1
    node.attr["value"].CopyFrom(tf.AttrValue(tensor=tf.make_tensor_proto(value)))
    assert reference.run(tf.import_graph_def(frozen, return_elements=["y:0"])[0]).tolist() == [4, 6]
    assert tf.make_ndarray(tf.constant([[1.5, 2.0]]).op.get_attr("value")).tolist() == [[1.5, 2.0]]
    assert tf.make_ndarray(tf.make_tensor_proto("é", tf.string, [2])).tolist() == ["é".encode()] * 2


def test_freezing_leaves_no_resource_behind_switches(w, reference):
    def node(name, op, *inputs, **dtypes):
        return tf.NodeDef(name=name, op=op, input=inputs, attr={key: tf.AttrValue(type=x) for key, x in dtypes.items()})

    nodes = [
        node("w", "VarHandleOp", dtype="DT_FLOAT"),
        node("p", "Placeholder", dtype="DT_BOOL"),
        node("outer", "Switch", "w", "p", T="DT_RESOURCE"),
        node("inner", "Switch", "outer:1", "p", T="DT_RESOURCE"),
        node("read", "ReadVariableOp", "inner:1", dtype="DT_FLOAT"),
    ]
    frozen = tf.graph_util.convert_variables_to_constants(reference, tf.GraphDef(node=nodes), ["read"])
    assert frozen.node[2:] == [
        node("outer", "Switch", "w", "p", T="DT_FLOAT"),
        node("inner", "Switch", "outer:1", "p", T="DT_FLOAT"),
        node("read", "Identity", "inner:1", T="DT_FLOAT"),
    ]


def test_mistaken_arguments_are_named(w, reference):
    with pytest.raises(TypeError, match="expected a GraphDef"):
        tf.graph_util.convert_variables_to_constants(reference, reference.graph, ["y"])
    with pytest.raises(TypeError, match="a list or a dict"):
        tf.train.Saver(w)
    with pytest.raises(ValueError, match="max_to_keep is -1"):
        tf.train.Saver(max_to_keep=-1)


def test_a_saver_takes_over_earlier_checkpoints(w, reference):
    saver = tf.train.Saver(max_to_keep=1)
    saver.set_last_checkpoints(["model.ckpt"])
    later = saver.save(reference, "later")
    saver = tf.train.Saver(max_to_keep=1)
    saver.set_last_checkpoints_with_time([(later, 0.0)])
    saver.save(reference, "last")
    assert [file.stem for file in Path().glob("*.safetensors")] == ["last"]


def test_the_state_file_stands_for_the_latest_checkpoint(w):
    scale = tf.train.NewCheckpointReader("checkpoint").get_tensor("scale")
    assert (type(scale), scale) == (np.float32, 2)


@pytest.mark.parametrize("output", ["model.ckpt.safetensors", "model.ckpt.meta", "checkpoint", "graph.pb", "."])
def test_freeze_does_not_overwrite_what_it_reads(w, capsys, output):
    tf.train.write_graph(w.graph, ".", "graph.pb", as_text=False)
    before = {file: file.read_bytes() for file in Path().iterdir()}
    assert main(["freeze", "model.ckpt", output, "--outputs", "y", "--graph", "graph.pb"]) == 1
    assert "name a new file" in capsys.readouterr().err
    assert {file: file.read_bytes() for file in Path().iterdir()} == before


def test_a_graph_named_after_its_checkpoint_is_a_graph(w, capsys):
    assert main(["freeze", "model.ckpt", "model.ckpt.pb", "--outputs", "y"]) == 0
    assert main(["inspect", "model.ckpt.pb"]) == 0
    assert "Outputs:\n  y:0" in capsys.readouterr().out


def test_inspect_refuses_a_folder_without_a_model(tmp_path, capsys):
    assert main(["inspect", str(tmp_path)]) == 1
    assert "there is no file or checkpoint" in capsys.readouterr().err


def test_inspect_leaves_out_what_nobody_feeds_or_fetches(capsys):
    for file in ("trained-2.meta", "branches-1.pb"):
        assert main(["inspect", str(FIXTURES / file)]) == 0
        ends = capsys.readouterr().out.partition("Op types:")[0]
        assert "Outputs:" in ends
        assert [word for word in ("save/", "switch_", "VarIsInitializedOp") if word in ends] == []


@pytest.mark.parametrize("dims", [None, [], [None, 3]])
def test_a_nodes_shape_is_a_tensor_shape(graph, dims):
    tf.placeholder(tf.float32, dims)
    stored = graph.as_graph_def().node[0].attr["shape"].shape
    assert tf.TensorShape(stored) == tf.TensorShape(dims)
    assert tf.TensorShape(dims).as_proto() == stored
