"""Graph files by path, the Ruby gem's among them, and the commands that take them."""

import base64
import zlib

import numpy as np
import pytest
from google.protobuf import text_format

import tensor_stream as tf
from formats.ruby.nodes import ruby, ruby_const, write_ruby
from support import ROOT
from tensor_stream._src.cli import main
from tensor_stream._src.formats.graphdef import files

RUBY_MODEL = [
    ruby("placeholder", "X", data_type=":float32", shape=[None, 2]),
    ruby_const("start", [[1.0, -1.0], [2.0, 0.5]]),
    ruby("variable_v2", "variable_v2", var_name="Variable:0", data_type=":float32"),
    ruby("mat_mul", "product", "X", "variable_v2", transpose_a=False, transpose_b=True),
    *(ruby_const(name, value, "int32") for name, value in (("zero", 0), ("one", 1), ("two", 2))),
    ruby("max", "relu_", "product", "zero"),
    ruby("split", "split", "relu_", "two", "one"),
    ruby("index", "split/index:1", "split", "one"),
    ruby("index", "row", "split/index:1", "zero"),
    ruby("sum", "y", "row", "zero", keepdims=False),
    ruby("greater", "is_large?", "y", "two"),
    ruby("expand_dims", "tests", "is_large?", "zero"),
    ruby("negate", "negated", "y"),
    ruby("case", "chosen", "tests", "negated", "y"),
    ruby("variable_v2", "variable_v2_1", var_name="velocity", data_type=":float32"),
    ruby_const("half", 0.5),
    ruby("apply_momentum", "update", "variable_v2", "variable_v2_1", "half", "start", "half", use_nesterov=False),
    ruby("zeros", "zeros", data_type=":float32"),
    ruby("assign", "assign", "start", var_name="Variable:0"),
    ruby("assign", "assign_1", "zeros", var_name="velocity"),
    ruby("flow_group", "/flow_group", "assign", "assign_1"),
    ruby("save_ts", "save_ts", "variable_v2"),
]


@pytest.fixture
def ruby_folder(tmp_path):
    def packed(value):
        return {"shape": [2, 2], "data": base64.b64encode(zlib.compress(np.array(value, "<f4").tobytes())).decode()}

    write_ruby(tmp_path / "model.yaml", RUBY_MODEL)
    (tmp_path / "model.meta").write_text('{"gs":null}')
    write_ruby(
        tmp_path / "model-.ckpt", {"variables": {"Variable:0": packed([0, 0, 7, 1]), "velocity": packed([0] * 4)}}
    )
    return tmp_path


def test_a_ruby_graph_runs_and_trains(tmp_path):
    with tf.Session(graph=tf.load_graph(write_ruby(tmp_path / "graph.yaml", RUBY_MODEL))) as session:
        assert [variable.name for variable in tf.trainable_variables()] == ["Variable_0:0"]
        session.run("flow_group")
        assert [session.run("chosen:0", {"X:0": [[x, 2]]}) for x in (0, 3)] == [-1, 7]
        assert session.run(["y:0", "update"], {"X:0": [[3, 2]]})[0] == 7
        assert session.run("y:0", {"X:0": [[3, 2]]}) == 3.5
        with pytest.raises(tf.errors.UnimplementedError, match="save_ts 'save_ts'"):
            session.run("save_ts")


@pytest.mark.parametrize("name", ["", "model.meta", "model.yaml"])
def test_a_ruby_folder_restores(reference, ruby_folder, name):
    tf.train.import_meta_graph(ruby_folder / name).restore(reference, ruby_folder)
    assert reference.run("y:0", {"X:0": [[3, 2]]}) == 23


@pytest.mark.parametrize(
    ("nodes", "error", "message"),
    [
        ([ruby("variable", "v", container=1)], tf.errors.DataLossError, "`container` of 'v' has no name"),
        ([ruby("negate", "a", "b")], tf.errors.DataLossError, "'a' has the input 'b'"),
        ([ruby("negate", "a", "a")], tf.errors.DataLossError, "cycle"),
        ([{":op": ":add"}], tf.errors.DataLossError, "each node needs"),
        ({"variables": {}}, tf.errors.DataLossError, "not a list of nodes"),
    ],
)
def test_a_bad_ruby_graph_says_what_is_wrong(tmp_path, nodes, error, message):
    with pytest.raises(error, match=message):
        tf.load_graph(write_ruby(tmp_path / "graph.yaml", nodes))


@pytest.fixture
def model(graph):
    x = tf.placeholder(tf.float32, [None, 2], name="X")
    y = tf.reduce_sum(x * tf.Variable([2.0, 0.5], name="w"), name="y")
    tf.train.AdamOptimizer().minimize(y, tf.train.create_global_step(), name="train")
    return graph


def y_of(path):
    with tf.Session(graph=tf.load_graph(path)) as session:
        session.run(tf.global_variables_initializer())
        return session.run("y:0", {"X:0": [[3, 2]]})


@pytest.mark.parametrize("as_text", [True, False])
def test_the_contents_decide_what_a_file_is(model, tmp_path, as_text):
    path = tf.train.write_graph(model, tmp_path / "new" / "модель", "one.pb", as_text)
    tf.train.export_meta_graph(tmp_path / "other.pb", as_text=as_text)
    assert y_of(path) == y_of(tmp_path / "other.pb") == 7
    assert [variable.name for variable in tf.load_graph(path).get_collection("trainable_variables")] == ["w:0"]


def test_text_as_windows_saves_it_reads_the_same(model, tmp_path):
    tf.train.write_graph(model, tmp_path, "é.pbtxt")
    tf.train.export_meta_graph(tmp_path / "é.meta", as_text=True)
    write_ruby(tmp_path / "é.txt", RUBY_MODEL)
    for file in tmp_path.iterdir():
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
        assert y_of(file) == 7


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "no nodes"),
        (b"a,b\n1,2\n", "1:1"),
        (b"node { name: 'a' op: 'NoOp' inptu: 'b' }", "inptu"),
        ((ROOT / "tests/fixtures/tensorflow_graphs/frozen-1.pb").read_bytes()[:-300], "neither a whole binary"),
        (b"node { attr { key: 'a' value {" + b"func { attr { key: 'a' value {" * 5000, "too deep"),
        (b"node { name: 'a' op: 'Neg' input: 'b' }", "input 'b', which is not in the graph"),
        (b" " * 2**18, "limit of 200,000 bytes"),
    ],
    ids=["empty", "other text", "misspelt", "cut short", "nested", "incomplete", "large"],
)
def test_a_bad_file_is_named_with_the_cause(monkeypatch, tmp_path, data, message):
    monkeypatch.setattr(files, "MAX_TEXT_BYTES", 200_000)
    (tmp_path / "bad.pb").write_bytes(data)
    with pytest.raises(tf.errors.DataLossError, match=f"bad.pb as a graph: .*{message}"):
        tf.load_graph(tmp_path / "bad.pb")


@pytest.mark.parametrize("as_text", [True, False])
def test_an_empty_graph_is_no_damage(graph, tmp_path, as_text):
    tf.train.export_meta_graph(tmp_path / "empty.meta", as_text=as_text)
    for path in (tf.train.write_graph(graph, tmp_path, "empty.pb", as_text), tmp_path / "empty.meta"):
        assert tf.load_graph(path).get_operations() == []


def test_a_meta_graph_may_be_on_one_line(model, tmp_path):
    meta_graph = tf.train.export_meta_graph()
    meta_graph.meta_info_def.tags.append("train")
    (tmp_path / "one.txt").write_text("# a comment\n" + text_format.MessageToString(meta_graph, as_one_line=True))
    assert y_of(tmp_path / "one.txt") == 7


@pytest.mark.parametrize(
    ("name", "data", "kind"),
    [
        ("net.h5", b"\x89HDF\r\n\x1a\n", "an HDF5 file"),
        ("net.safetensors", b"\x02\0\0\0\0\0\0\0{}", "a checkpoint's file"),
    ],
)
def test_a_file_of_another_kind_is_named(tmp_path, name, data, kind):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(tf.errors.UnimplementedError, match=f"as a graph: it is {kind}"):
        tf.load_graph(tmp_path / name)


def command(capsys, *arguments):
    status = main(list(map(str, arguments)))
    printed = capsys.readouterr()
    return status, " ".join((printed.out + printed.err).split())


@pytest.fixture
def checkpoint(model, reference, tmp_path):
    reference.initialize()
    reference.run(tf.trainable_variables()[0].assign([5.0, 4.0]))
    return tf.train.Saver().save(reference, tmp_path / "model", global_step=3)


def test_brackets_in_strings_and_comments_are_not_nesting(tmp_path):
    tf.constant('"' + "{" * 100, name="text")
    tf.train.write_graph(tf.get_default_graph(), tmp_path, "graph")
    with (tmp_path / "graph").open("a") as file:
        file.write("# " + "<" * 100)
    assert [op.name for op in tf.load_graph(tmp_path / "graph").get_operations()] == ["text"]


def test_a_checkpoint_stands_for_its_graph(checkpoint, tmp_path):
    assert y_of(checkpoint) == y_of(tmp_path) == 7
    with pytest.raises(FileNotFoundError, match="model-4"):
        tf.load_graph(tmp_path / "model-4")


def test_a_config_named_model_yaml_does_not_hide_a_checkpoints_graph(capsys, checkpoint, tmp_path):
    (tmp_path / "model.yaml").write_text("learning_rate: 0.1\n")
    assert y_of(tmp_path) == 7
    assert command(capsys, "inspect", tmp_path)[0] == 0


def test_inspect_describes_graphs_and_checkpoints(capsys, checkpoint, tmp_path):
    status, text = command(capsys, "inspect", f"{checkpoint}.meta")
    assert status == 0
    assert "Inputs: X:0 float32(?, 2) Outputs: y:0 float32()" in text
    assert "ApplyAdam(1)" in text
    for path in (checkpoint, f"{checkpoint}.safetensors", tmp_path):
        assert "global_step int64() = 0 w float32(2,)" in command(capsys, "inspect", path)[1]
    assert command(capsys, "inspect", tmp_path / "none")[0] == 1


def test_inspect_describes_a_ruby_folder(capsys, ruby_folder):
    _, text = command(capsys, "inspect", ruby_folder)
    assert "Cannot run here: save_ts 'save_ts'" in text
    assert "a Ruby checkpoint of 8 values" in text


def test_freeze(capsys, checkpoint, tmp_path):
    assert command(capsys, "freeze", tmp_path, tmp_path / "frozen.pbtxt", "--outputs", "y:0")[0] == 0
    assert y_of(tmp_path / "frozen.pbtxt") == 23
    assert "Variable" not in (tmp_path / "frozen.pbtxt").read_text()
    for outputs, message in (("y,z", "no node 'z'"), ("train", "writes the variable")):
        status, text = command(capsys, "freeze", checkpoint, tmp_path / "no.pb", "--outputs", outputs)
        assert (status, message in text, (tmp_path / "no.pb").exists()) == (1, True, False)


def test_freeze_takes_the_checkpoints_of_tensorflow_and_ruby(capsys, ruby_folder):
    command(capsys, "freeze", ruby_folder, ruby_folder / "frozen.pb", "--outputs", "y")
    assert y_of(ruby_folder / "frozen.pb") == 23
    trained = ROOT / "tests/fixtures/tensorflow_graphs/trained-2"
    assert (
        "7 variables as constants"
        in command(capsys, "freeze", trained, ruby_folder / "cnn.pb", "--outputs", "result")[1]
    )
