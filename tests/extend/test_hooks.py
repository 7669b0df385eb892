"""The plugin of docs/extending.md, installed, with its namespace and its file formats."""

import functools
import json
import re
import subprocess
import sys

import importlib_metadata
import numpy as np
import pytest

import tensor_stream as tf
import ts_reference
from support import ROOT
from tensor_stream import extend
from tensor_stream._src import cli
from tensor_stream._src.plugins import registry

PAGE = (ROOT / "docs" / "extending.md").read_text("utf-8")
BLOCKS = re.findall(r"^```python\n(.*?)^```", PAGE, re.M | re.S)


def install(folder, name, source):
    (folder / name).mkdir()
    (folder / name / "__init__.py").write_text(source)
    (info := folder / f"{name}-1.dist-info").mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[tensor_stream]\n{name} = {name}\n")


def python(folder, program):
    """In a process of its own, which has the folder's plugins and none of the `exchange` extra."""
    hidden = "import sys; sys.modules.update(tensorboard=None, yaml=None, google=None)\nimport tensor_stream as tf\n"
    command = [sys.executable, "-W", "error", "-c", hidden + program]
    finished = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")
    assert finished.returncode == 0, finished.stderr
    return " ".join(finished.stdout.split())


def test_the_page_names_every_export():
    assert [name for name in extend.__all__ if not re.search(rf"[`@]{name}\b", PAGE)] == []


def test_the_pages_plugin_works_with_no_extra(tmp_path):
    definitions = re.sub(r"^(assert|tf\.testing).*", "", "\n".join(BLOCKS[:-1]), flags=re.M)
    install(tmp_path, "ts_sketch", definitions)
    (tmp_path / "ts_sketch/functions.py").write_text("from ts_sketch import cube")
    nodes = [["in:x", "Placeholder"], ["odd", "Blur", "in:x"], ["c", "Cube", "in:x"], ["y", "Hypot", "c", "in:x"]]
    (tmp_path / "a.sketch").write_text(json.dumps(nodes))
    np.savez(tmp_path / "saved.npz", w=np.array([1, 2], ">f4"))
    program = """
assert "ts_sketch" not in sys.modules
from tensor_stream._src.cli import main
session, w = tf.Session(evaluator="reference"), tf.Variable([0.0, 0.0], name="w")
tf.train.Saver().restore(session, "saved.npz")
print(session.run(tf.sketch.cube(w)))
session = tf.Session(graph=tf.load_graph("a.sketch"), evaluator="reference")
x, outputs = session.graph.get_tensor_by_name("in_x:0"), session.graph.get_collection("outputs")
print(*session.run(outputs, {x: 0.0}), main(["inspect", "a.sketch"]), main(["inspect", "saved.npz"]))
import pathlib, ts_sketch
ts_sketch.SketchGraphs().write(session, [x], outputs, pathlib.Path("b.sketch"))
print([op.name for op in tf.load_graph("b.sketch").get_operations()])
"""
    text = python(tmp_path, program)
    assert text.startswith("[1. 8.] a.sketch: a graph of 4 nodes Inputs: in_x:0 float32")
    assert re.search(r"Outputs: y:0 \S+( \S+)? Op types: .* Cannot run here: Blur 'odd'", text)
    assert text.endswith("a NumPy checkpoint of 2 values Variables: w float32(2,) 0.0 0 0 ['in_x', 'c', 'y']")


def test_a_plugin_replaces_keras_even_if_it_probes_tf_while_it_is_imported(tmp_path):
    source = """
import tensor_stream as tf
from tensor_stream import extend
hasattr(tf, "absent")
@extend.hookimpl
def ts_namespaces(): return {"keras": "email", "tau": "math:tau"}
"""
    install(tmp_path, "ts_probe", source)
    program = """
from tensor_stream._src.tf1.import_hook import stand_in_for_tensorflow
stand_in_for_tensorflow()
from tensorflow.keras import __name__ as name
print(name, tf.keras.__name__, tf.tau > 6)
"""
    assert {python(tmp_path, first + program) for first in ("", "import ts_probe")} == {"email email True"}


@pytest.fixture
def plugins(monkeypatch):
    """The built-in plugins and the reference evaluator, for one test to add to."""
    monkeypatch.setattr(importlib_metadata, "entry_points", lambda group: [])
    monkeypatch.setattr(registry, "_load", functools.cache(registry._load.__wrapped__))
    registry.installed().register(ts_reference, "reference")
    return registry.installed()


def plugin_with(**answers):
    hooks = {name: extend.hookimpl(lambda self, answer=answer: answer) for name, answer in answers.items()}
    return type("Plugin", (), hooks)()


class Doubler(extend.GraphFormat):
    name, suffixes = "Doubler", (".twice",)

    def read(self, file):
        w = tf.Variable(float(file.read_text()), name="w")
        tf.add(w, 1, name="undeclared")
        return [tf.while_loop(lambda y: y < 10, lambda y: y * 2, [w], name="y")]


class Weights(extend.CheckpointFormat):
    name, suffixes = "Doubler", (".twice",)

    def read(self, file):
        return {"w": np.float32(file.read_text()), "text": np.array(["é"]), "phase": np.complex64(1)}


@pytest.fixture
def doubler(plugins, tmp_path):
    plugins.register(plugin_with(ts_file_formats=[Doubler(), Weights()]), "doubler")
    (tmp_path / "model.TWICE").write_text("3")
    return tmp_path / "model.TWICE"


def test_one_file_is_a_graph_and_a_checkpoint(doubler, reference, capsys):
    tf.train.import_meta_graph(doubler, import_scope="copy").restore(reference, doubler)
    assert reference.run(tf.get_collection("outputs")) == [12]
    assert cli.main(["inspect", str(doubler)]) == 0
    assert re.search(r"Outputs:\n  y/Exit:0 .*\nVariables:(.*\n)+  w +float32\(\) = 3", capsys.readouterr().out)
    assert cli.main(["freeze", str(doubler), frozen := f"{doubler}.pb", "--outputs", "y/Exit"]) == 0
    assert tf.Session(graph=tf.load_graph(frozen)).run("y/Exit:0") == 12


def test_a_checkpoints_dtypes_are_converted_or_refused(doubler):
    assert tf.train.load_variable(doubler, "text").tolist() == ["é".encode()]
    with pytest.raises(tf.errors.UnimplementedError, match=r"'phase' in .* is complex64"):
        tf.train.load_variable(doubler, "phase")


@pytest.mark.parametrize("read", [tf.load_graph, tf.train.load_checkpoint])
def test_a_damaged_file_is_named(doubler, read):
    doubler.write_text("three")
    with pytest.raises(tf.errors.DataLossError, match=r"cannot read .*TWICE as a .* Doubler format: .*'three'"):
        read(doubler)


def test_a_format_that_fails_to_locate_is_left_out(plugins, tmp_path):
    class Broken(Doubler):
        def locate(self, path):
            raise KeyError(path.name)

    for name, file_format in {"broken": Broken(), "doubler": Doubler()}.items():
        plugins.register(plugin_with(ts_file_formats=[file_format]), name)
    (tmp_path / "a.twice").write_text("1")
    with pytest.warns(UserWarning, match="the plugin broken is ignored: KeyError") as warned:
        assert all(tf.load_graph(tmp_path / "a.twice").get_collection("outputs") for _ in range(2))
    assert len(warned) == 1


@pytest.mark.parametrize(
    ("answers", "problem"),
    [
        ({"ts_file_formats": [Doubler]}, "must give named"),
        ({"ts_namespaces": {"a.b": "math"}}, "must map public names"),
        ({"ts_namespaces": {"one_hot": "math"}}, "tf.one_hot already"),
        ({"ts_namespaces": {"nn": "math"}}, "tf.nn already"),
        ({"ts_namespaces": {"taken": "math"}}, "tf.taken already, from the plugin first"),
    ],
)
def test_a_bad_answer_adds_nothing(plugins, answers, problem):
    plugins.register(plugin_with(ts_namespaces={"taken": "json"}), "first")
    with pytest.raises((TypeError, ValueError), match=problem):
        plugins.register(plugin_with(**{"ts_namespaces": {"fresh": "math"}} | answers), "second")
    assert not hasattr(tf, "fresh")


def test_a_named_node_is_new_whatever_was_built(reference):
    x = tf.constant([1, 2], name="x")
    built = {
        "same": extend.build_named("same", lambda: x),
        "old": extend.build_named("old", lambda: x.op),
        "pair": extend.build_named("pair", lambda: [x + 1, x * 3]),
        "x_1": extend.build_named("x", lambda: -x),
    }
    assert [x.op.name, *(op.name for op in built.values())] == ["x", *built]
    assert [y[1] for y in reference.run(["same:0", "old:0", "pair:1", "x_1:0"])] == [2, 2, 6, -2]
