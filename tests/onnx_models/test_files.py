"""Model files: through `tf.load_graph` and the command line, with external data, damaged, or with what cannot run."""

import os
import subprocess
import sys

import numpy as np
import onnx
import pytest

import tensor_stream as tf
import ts_onnx
from onnx_support import in_onnxruntime, parsed
from support import ROOT, assert_all_close, assert_close, normal
from tensor_stream._src import cli
from ts_onnx import backend

FIXTURES = ROOT / "tests" / "fixtures"


def dense():
    text = 'g (float[n, 2, 2] "x.0") => (float[n, 3] "onnx::y") { f = Reshape ("x.0", s) "onnx::y" = MatMul (f, w) }'
    return parsed(text, s=np.int64([0, -1]), w=normal(4, 3))


@pytest.fixture
def file(tmp_path):
    onnx.save(dense(), tmp_path / "model.onnx")
    return tmp_path / "model.onnx"


def command(capsys, *arguments):
    return cli.main(list(map(str, arguments))), "".join(capsys.readouterr())


def test_load_graph_and_inspect(file, capsys):
    graph = tf.load_graph(file)
    assert [y.name for y in graph.get_collection("outputs")] == ["onnx__y:0"]
    assert_close(
        tf.Session(graph=graph).run("onnx__y:0", {"x.0:0": normal(1, 2, 2)}),
        normal(1, 2, 2).reshape(1, 4) @ normal(4, 3),
    )
    status, text = command(capsys, "inspect", file)
    assert status == 0
    assert "Inputs:\n  x.0:0  float32(?, 2, 2)\nOutputs:\n  onnx__y:0  float32(?, 3)" in text


def test_a_session_does_not_import_onnx():
    program = "import sys, tensor_stream as tf; tf.Session(); print('ts_onnx' in sys.modules, 'onnx' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "True False\n"


def test_a_checkpoint_of_a_loaded_model_opens_without_the_file(file, tmp_path, capsys, reference):
    model = ts_onnx.load(file, trainable=True)
    reference.initialize()
    reference.run(model.variables["w"].assign(np.ones((4, 3))))
    tf.train.Saver().save(reference, str(tmp_path / "tuned"))
    assert command(capsys, "convert", tmp_path / "tuned", file, "--outputs", "onnx__y")[0] == 0
    assert in_onnxruntime(file, {"x.0": np.ones((1, 2, 2), np.float32)})[0].tolist() == [[4, 4, 4]]


def with_external_data(folder, location):
    model, weights = dense(), folder / "weights"
    folder.mkdir(parents=True, exist_ok=True)
    weights.write_bytes(model.graph.initializer[1].raw_data)
    onnx.external_data_helper.set_external_data(model.graph.initializer[1], location)
    model.graph.initializer[1].ClearField("raw_data")
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    return folder / "model.onnx"


def test_external_data_come_from_the_models_folder_alone(tmp_path, monkeypatch):
    x, file = normal(2, 2, 2), with_external_data(tmp_path / "first", "weights")
    monkeypatch.chdir(tmp_path / "first")
    for path in file, "model.onnx":
        assert_all_close(backend.run_model(path, x), backend.run_model(dense(), x))
    with pytest.raises(tf.errors.DataLossError, match="were not loaded; pass the model's path"):
        backend.prepare(onnx.load(file, load_external_data=False))
    (tmp_path / "second").mkdir()
    (tmp_path / "second" / "link").symlink_to(tmp_path / "first" / "weights")
    (tmp_path / "second" / "up").symlink_to(tmp_path / "first")
    (tmp_path / "second" / "loop").symlink_to("loop")
    for location in "../first/weights", str(tmp_path / "first" / "weights"), "link", "up/weights", "loop", "none", "":
        with pytest.raises(tf.errors.DataLossError, match=r"second.model.onnx.* its external data cannot be read"):
            backend.prepare(with_external_data(tmp_path / "second", location))
    (tmp_path / "first" / "weights").write_bytes(b"1234")
    with pytest.raises(tf.errors.DataLossError, match=r"the data of 'w' do not fill its shape \[4, 3\]"):
        backend.prepare(file)


def moved(file, target):
    """Leaves a relative link in its place."""
    target.parent.mkdir(parents=True, exist_ok=True)
    file.resolve().rename(target)
    file.symlink_to(os.path.relpath(target, file.parent))
    return target


@pytest.mark.parametrize("shared", [[], ["weights"], ["weights", "model.onnx"]])
def test_a_model_opens_from_hugging_faces_cache(tmp_path, shared):
    """Files are links to their repository's blobs, and large ones are linked from there to the whole cache's."""
    repository, x = tmp_path / "hub" / "models--some--model", normal(2, 2, 2)
    file = with_external_data(repository / "snapshots" / "abc" / "onnx", "weights")
    for name in "weights", "model.onnx":
        blob = moved(file.with_name(name), repository / "blobs" / name[:3])
        if name in shared:
            moved(blob, tmp_path / "hub" / "blobs" / name[:2] / name[:4])
    assert_all_close(backend.run_model(file, x), backend.run_model(dense(), x))
    moved(file.with_name("weights").resolve(), tmp_path / "hub" / "token")
    with pytest.raises(tf.errors.DataLossError, match=r"weights is a link to .*token, which is outside the model's"):
        backend.prepare(file)


def test_links_to_a_model_and_within_its_folder(tmp_path):
    x, file = normal(2, 2, 2), with_external_data(tmp_path / "real", "weights")
    moved(file.with_name("weights"), tmp_path / "real" / "data" / "first")
    (tmp_path / "folder").symlink_to(file.parent)
    (tmp_path / "latest.onnx").symlink_to(file)
    for path in file, tmp_path / "folder" / "model.onnx", tmp_path / "latest.onnx":
        assert_all_close(backend.run_model(path, x), backend.run_model(dense(), x))


def test_a_damaged_file_is_named(file):
    whole, random = file.read_bytes(), np.random.default_rng(0)
    for contents in [
        b"",
        b"<html>",
        b"version https://git-lfs.github.com/spec/v1",
        *(whole[:n] for n in range(1, 150, 7)),
    ]:
        file.write_bytes(contents)
        with pytest.raises(tf.errors.DataLossError, match=r"cannot read .*model\.onnx as an ONNX model"):
            tf.load_graph(file)
    refused = 0
    for at in range(len(whole)):
        file.write_bytes(whole[:at] + random.bytes(1) + whole[at + 1 :])
        try:
            tf.load_graph(file)
        except (tf.errors.DataLossError, tf.errors.UnimplementedError) as error:
            refused += 1
            assert str(file) in error.message
    assert refused > len(whole) / 2
    with pytest.raises(tf.errors.NotFoundError, match=r"there is no file other\.onnx"):
        backend.prepare("other.onnx")


@pytest.mark.parametrize(
    ("nodes", "problem"),
    [
        ("y = Add (x, z)", "Add 'y': no node gives the value 'z'"),
        ("z = Relu (x)", "output 'y': no node gives the value 'y'"),
        ("y = Transpose <perm = [1, 0]> (x)", r"Transpose 'y': \[1, 0\] is not an order of the axes"),
        ("z = Relu (y) y = Neg (z)", "the value '.' depends on itself"),
        ("y = Identity ()", "Identity 'y': .*missing"),
        ("y, z = Relu (x)", "Relu 'y': it has 2 outputs, and the op gives 1"),
    ],
)
def test_an_invalid_node_is_named(nodes, problem):
    with pytest.raises(tf.errors.DataLossError, match=problem):
        backend.prepare(parsed(f"g (float[2] x) => (float[2] y) {{ {nodes} }}"))


def test_all_that_cannot_run_is_in_one_message():
    model = parsed(
        """g (float[2] x, string[1] s, bool c) => (float[2] y) {
            a = com.example.Fused (x)
            b = com.example.Fused (a)
            d = Cast <to = 17> (x)
            e = Relu <leak = 1> (b)
            y = If (c) <then_branch = t () => (float[2] f) { f = Novel (e) },
                        else_branch = e () => (float[2] h) { h = StringNormalizer (s) }>
        }"""
    )
    with pytest.raises(tf.errors.UnimplementedError) as raised:
        backend.prepare(model)
    assert set(raised.value.message.splitlines()) == {
        "cannot run the model:",
        "  input: the dtype string is not supported ('s')",
        "  com.example.Fused: the op is not supported ('a', and 1 more)",
        "  Cast: the dtype float8e4m3fn is not supported ('d')",
        "  Relu: the attribute leak is not supported ('e')",
        "  Novel: the op is not supported ('f')",
        "  StringNormalizer: the op is not supported ('h')",
    }
    assert not backend.is_compatible(model)


def test_limits():
    def calling(count, body):
        header = '<domain: "local", opset_import: ["": 18, "local": 1]>'
        functions = "".join(f"{header} F{at} (a) => (b) {{ {body.format(at + 1)} }}" for at in range(count))
        return parsed(f"g (float[2] x) => (float[2] y) {{ y = local.F0 (x) }} {functions}")

    with pytest.raises(tf.errors.DataLossError, match="calls of its function F0 are recursive"):
        backend.prepare(calling(1, "b = local.F0 (a)"))
    with pytest.raises(tf.errors.UnimplementedError, match=r"2,147,483,647 nodes, .* the limit is 200,000"):
        backend.prepare(calling(30, "c = local.F{0} (a) b = local.F{0} (c)"))
    with pytest.raises(tf.errors.UnimplementedError, match="its opset is 999"):
        backend.prepare(parsed("g (float[2] x) => (float[2] y) { y = Relu (x) }", 999))
    with pytest.raises(tf.errors.UnimplementedError, match="1,000,000,000 taps, and the limit is 4,096"):
        backend.prepare(parsed("g (float[1, c, 1, 1] x) => (float[] y) { y = LRN <size = 1000000000> (x) }"))


def test_huge_constants_are_not_computed_while_loading():
    doublings = " ".join(f"x{at + 1} = Concat <axis = 0> (x{at}, x{at})" for at in range(40))
    models = [
        parsed(f"g () => (float[?] x40) {{ {doublings} }}", x0=normal(1)),
        parsed("g () => (int64[?] y) { y = Range (a, b, c) }", a=np.array(0), b=np.array(2**41), c=np.array(2)),
        parsed("g () => (float[?] y) { y = ConstantOfShape (s) }", s=np.int64([2**40])),
    ]
    for model in models:
        assert [y.shape for y in backend.prepare(model).outputs.values()] == [[2**40]]


@pytest.mark.parametrize("name", ["trained-1", "trained-2", "frozen-1.pb", "frozen-2.pb"])
def test_convert_takes_tensorflows_files(name, tmp_path, capsys):
    source, path = FIXTURES / "tensorflow_graphs" / name, tmp_path / "model.onnx"
    status, text = command(capsys, "convert", source, path, "--outputs", "result")
    assert status == 0, text
    onnx.checker.check_model(path, full_check=True)
    is_frozen = name.endswith(".pb")
    with tf.Session(graph=tf.load_graph(source) if is_frozen else None, evaluator="reference") as session:
        if not is_frozen:
            tf.train.import_meta_graph(f"{source}.meta").restore(session, str(source))
        inputs = [session.graph.get_tensor_by_name(f"{each.name}:0") for each in onnx.load(path).graph.input]
        arrays = {x.op.name: normal(*(n or 2 for n in x.shape.as_list()), dtype=x.dtype.name) for x in inputs}
        assert_all_close(in_onnxruntime(path, arrays), [session.run("result:0", dict(zip(inputs, arrays.values())))])


def test_convert_fixes_placeholders_and_refuses_mistakes(tmp_path, capsys, reference, file):
    x, keep = tf.placeholder(tf.float32, [None], "x"), tf.placeholder(tf.float32, name="keep")
    tf.multiply(tf.nn.dropout(x, keep), tf.Variable(3.0, name="w"), name="y")
    reference.initialize()
    prefix, path = tf.train.Saver().save(reference, str(tmp_path / "saved")), tmp_path / "out.onnx"
    tf.train.write_graph(reference.graph, tmp_path, "graph.pb")
    mistakes = {
        "name the outputs with --outputs": [prefix, path],
        "the graph has no tensor 'z'": [prefix, path, "--outputs", "z"],
        "the graph has no placeholder 'w'": [prefix, path, "--outputs", "y", "--fix", "w=1"],
        "--fix takes NAME=VALUE": [prefix, path, "--outputs", "y", "--fix", "keep"],
        "not among the inputs, and has no fixed value ('keep')": [prefix, path, "--outputs", "y", "--inputs", "x"],
        "the variable 'w' needs a value": [tmp_path / "graph.pb", path, "--outputs", "y"],
        "no installed plugin writes": [prefix, tmp_path / "out.tflite"],
        "there is no file or checkpoint": [FIXTURES, path],
        "name a new file": [file, file],
    }
    for problem, arguments in mistakes.items():
        status, text = command(capsys, "convert", *arguments)
        assert status == 1
        assert problem in text
        assert not path.exists()
    status, text = command(capsys, "convert", prefix, path, "--outputs", "y", "--fix", "keep=1")
    assert (status, text) == (0, f"Wrote {path}, from x:0 float32(?,) to y:0 float32(?,)\n")
    assert in_onnxruntime(path, {"x": np.float32([1, 2])})[0].tolist() == [3, 6]
    assert command(capsys, "convert", file, path)[0] == 0


def test_the_table_of_ops_is_up_to_date():
    table = subprocess.check_output([sys.executable, ROOT / "scripts" / "make_onnx_table.py"], text=True)
    assert (ROOT / "docs" / "onnx.md").read_text(encoding="utf-8").endswith(table), "run make_onnx_table.py --update"
