"""Every graph of ours reads back to the same results."""

import functools
import importlib
import pkgutil
import random
import subprocess
import sys

import numpy as np
import pytest

import gradient_cases
import tensor_stream as tf
from formats.graphdef import models
from formats.graphdef.input_cases import CASES as INPUT_CASES
from formats.graphdef.other_cases import CASES as OTHER_CASES
from support import ROOT
from tensor_stream._src.formats.graphdef.translation import definition_of
from tensor_stream._src.ir.file_form import Unshared
from tensor_stream._src.ir.op_def import OpDef


def with_gradients(function, *arrays):
    def build():
        inputs = [tf.placeholder_with_default(array, [None] * np.ndim(array)) for array in arrays]
        for x, array in zip(inputs, arrays):
            x.set_shape(np.shape(array))
        results = function(*inputs)
        results = [tf.sin(y) for y in (results if isinstance(results, list) else [results])]
        first = [tf.convert_to_tensor(grad) for grad in tf.gradients(results, inputs) if grad is not None]
        return [results + first + [tf.convert_to_tensor(g) for g in tf.gradients(first, inputs) if g is not None]]

    return build


# Each case builds a graph, and gives the fetches of some runs.
CASES = (
    OTHER_CASES
    | INPUT_CASES
    | {
        f"gradients of {name}": with_gradients(*case)
        for family in pkgutil.iter_modules(gradient_cases.__path__)
        for name, case in importlib.import_module(f"gradient_cases.{family.name}").CASES.items()
    }
)


@functools.cache
def built(name):
    with tf.Graph().as_default() as graph:
        tf.set_random_seed(3)
        runs = CASES[name]()
        runs = [[tf.global_variables_initializer()], *runs]
    return graph, [[fetch.name for fetch in fetches] for fetches in runs]


def results_of(graph, runs):
    with tf.Session(graph=graph, evaluator="reference") as session:
        return [session.run(fetches) for fetches in runs]


def imported(graph_def):
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(graph_def, name="")
    return graph


@pytest.mark.parametrize("name", CASES)
def test_the_results_are_the_same_whatever_the_order_of_the_nodes(name):
    graph, runs = built(name)
    graph_def = graph.as_graph_def()
    nodes = list(graph_def.node)
    random.Random(0).shuffle(nodes)
    read = imported(tf.GraphDef(node=nodes, versions=graph_def.versions))
    assert "Unsupported" not in {op.type for op in read.get_operations()}
    for got, expected in zip(results_of(read, runs), results_of(graph, runs)):
        for a, b in zip(got, expected):
            assert type(a) is type(b)
            if getattr(b, "dtype", np.dtype(bool)).kind == "f":  # some gradients are written as other sums
                np.testing.assert_allclose(a, b, rtol=1e-12, atol=1e-12, strict=True)
            else:
                np.testing.assert_array_equal(a, b, strict=True)


def test_every_op_type_has_a_case():
    script = (
        "from tensor_stream._src.formats.graphdef import translation as t\n"
        "t.installed = lambda: None  # only core's op types count, whichever plugins are here\n"
        "t.define_everything(); print(*t.DEFINITIONS)"
    )
    defined = set(subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.split())
    covered = {op.type for name in CASES for op in built(name)[0].get_operations()}
    plan_only = {op_type for op_type in defined if definition_of(op_type).file_form is Unshared.PLAN_ONLY}
    assert defined - covered - plan_only == {"PyFunc", "GeneratorDataset"}  # which hold Python functions
    assert not covered & plan_only


@pytest.mark.parametrize("name", models.MODELS)
def test_a_graph_that_was_read_can_be_written_and_differentiated_again(graph, name):
    models.build(tf, name)
    seen = []
    for _ in range(3):
        with tf.Session(graph=graph, evaluator="reference") as session:
            graph_def = graph.as_graph_def()
            (slope,) = tf.gradients(tf.sin(graph.get_tensor_by_name("result:0")), graph.get_tensor_by_name("x:0"))
            seen.append([*models.observe(session, name), *session.run(slope, {"x:0": models.X}).ravel()])
        graph = imported(graph_def)
    np.testing.assert_allclose(seen[1:], [seen[0]] * 2, rtol=1e-5, atol=1e-6)


def test_names_devices_shapes_and_collections_survive_as_text(tmp_path):
    with tf.device("/cpu:0"), tf.name_scope("layer"):
        weight = tf.Variable([1.0, 2.0], name="weight")
    step, unknown = tf.train.get_or_create_global_step(), tf.placeholder(tf.float32)
    scaled = tf.multiply(unknown, weight, name="scaled")
    scaled.set_shape([None, 2])
    for key, item in {
        "outputs": scaled,
        "watched": weight,
        "ops": step.initializer,
        "n": 3,
        "r": 0.5,
        "s": "é",
    }.items():
        tf.add_to_collection(key, item)
    tf.train.export_meta_graph(tmp_path / "model.txt", as_text=True)

    with tf.Graph().as_default():
        saver = tf.train.import_meta_graph(tmp_path / "model.txt", import_scope="old")
        (weight,), (scaled,) = tf.trainable_variables(), tf.get_collection("outputs")
        assert (weight.name, weight.device, weight.trainable) == ("old/layer/weight:0", "/device:CPU:0", True)
        assert (scaled.name, scaled.shape.as_list()) == ("old/scaled:0", [None, 2])
        assert tf.get_collection("watched")[0] is weight
        assert tf.get_collection("ops") == [tf.train.get_global_step().initializer]
        assert [tf.get_collection(key) for key in "nrs"] == [[3], [0.5], ["é".encode()]]
        assert saver.saver_def.variables == {"layer/weight": "old/layer/weight", "global_step": "old/global_step"}
    with tf.Graph().as_default():
        tf.train.import_meta_graph(tmp_path / "model.txt", clear_devices=True)
        assert tf.trainable_variables()[0].device == ""


def test_training_goes_on_from_a_meta_graph_as_it_would_have(reference, tmp_path):
    tf.set_random_seed(1)
    weight = tf.Variable(tf.random_normal([20]))
    loss = tf.reduce_sum(tf.nn.dropout(weight, 0.5) ** 2, name="loss")
    train = tf.train.AdamOptimizer(0.1).minimize(loss)
    reference.initialize()
    reference.run(train)
    prefix = tf.train.Saver(max_to_keep=7).save(reference, tmp_path / "model")
    expected = [reference.run([loss, train, weight]) for _ in range(2)]
    with tf.Session(graph=tf.Graph(), evaluator="reference") as session:
        saver = tf.train.import_meta_graph(f"{prefix}.meta")
        saver.restore(session, prefix)
        fetches = ["loss:0", train.name, *tf.trainable_variables()]
        np.testing.assert_equal([session.run(fetches) for _ in range(2)], expected)
        assert saver.saver_def.max_to_keep == 7
        assert not [key for key in session.graph.get_all_collection_keys() if "save" in key]


def test_a_new_optimizer_does_not_ignore_a_constraint_that_the_file_lost(graph):
    tf.square(tf.Variable(1.0, constraint=tf.nn.relu, name="w"), name="loss")
    meta_graph, optimizer = tf.train.export_meta_graph(), tf.train.GradientDescentOptimizer(2.0)
    with tf.Session(graph=tf.Graph(), evaluator="reference") as session:
        tf.train.import_meta_graph(meta_graph)
        (w,), loss = tf.trainable_variables(), session.graph.get_tensor_by_name("loss:0")
        with pytest.raises(ValueError, match="'w' had a constraint"):
            optimizer.minimize(loss)
        w.constraint = tf.nn.relu
        assert session.run([w.initializer, optimizer.minimize(loss), w])[-1] == 0


def test_a_callback_is_refused_by_name_but_a_checkpoint_keeps_the_rest(reference, tmp_path):
    doubled = tf.multiply(tf.Variable(2.0), 2, name="doubled")
    tf.py_func(print, [doubled], [], name="report")
    for export in (reference.graph.as_graph_def, tf.train.export_meta_graph):
        with pytest.raises(ValueError, match="PyFunc 'report' has a Python callback"):
            export()
    reference.initialize()
    prefix = tf.train.Saver().save(reference, tmp_path / "model")
    with tf.Session(graph=tf.Graph()) as session:
        tf.train.import_meta_graph(f"{prefix}.meta").restore(session, prefix)
        assert session.run("doubled:0") == 4
        with pytest.raises(tf.errors.UnimplementedError, match="'report': it had a Python callback"):
            session.run("report")


def test_a_new_op_type_needs_no_declaration(monkeypatch, graph):
    monkeypatch.setattr("tensor_stream._src.ir.op_def.DEFINITIONS", {})
    definition = OpDef("Novel")
    monkeypatch.undo()
    monkeypatch.setitem(sys.modules["tensor_stream._src.ir.op_def"].DEFINITIONS, "Novel", definition)
    attrs = {"rate": 0.1, "pairs": ((1, None), ("a", True)), "nothing": (), "kind": tf.int8, "sorted": False}
    definition.build(tf.constant(1.0), name="new", **attrs)
    assert imported(graph.as_graph_def()).get_operation_by_name("new")._attrs == attrs


@pytest.mark.parametrize("name", ["graph.pbtxt", "graph.meta"])
def test_format_1_opens(name):
    """These files were written by the first release. They must never be written again."""
    with tf.Session(graph=tf.load_graph(ROOT / "tests/fixtures/graph-format-1" / name)) as session:
        session.run(tf.global_variables_initializer())
        assert session.run(["power:0", "double"], {"x:0": 1.0})[0] == 8
        assert session.run(["power:0", "w:0"], {"x:0": 1.0}) == [64, 4]
        assert session.run("power:0", {"x:0": -3.0}) == 3
