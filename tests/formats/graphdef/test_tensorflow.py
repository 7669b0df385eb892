"""Graphs that TensorFlow wrote run here, and ours run there.

The second needs TensorFlow: installed here, or in the Python that TS_TENSORFLOW_PYTHON names.
"""

import importlib.util
import os
import random
import subprocess
import sys

import numpy as np
import pytest

import tensor_stream as tf
from formats.graphdef import models, training
from support import ROOT

FIXTURES = ROOT / "tests/fixtures/tensorflow_graphs"
with np.load(FIXTURES / "results.npz") as recorded:
    RESULTS = dict(recorded)
PYTHON = os.environ.get("TS_TENSORFLOW_PYTHON") or (importlib.util.find_spec("tensorflow") and sys.executable)


def assert_like(got, expected):
    np.testing.assert_allclose(np.ravel(got), np.ravel(expected), rtol=1e-4, atol=1e-5)


def in_tensorflow(task, folder):
    command = [PYTHON, ROOT / "tests/formats/graphdef/in_tensorflow.py", task, folder]
    finished = subprocess.run(command, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    assert "not in the op definition" not in finished.stderr
    with np.load(folder / "results.npz") as results:
        return dict(results)


def result_of(session):
    return session.run("result:0", {"x:0": models.X})


@pytest.mark.parametrize("name", sorted(RESULTS))
def test_its_graphs_run_and_train_with_their_nodes_in_any_order(name):
    graph_def = tf.GraphDef.FromString((FIXTURES / f"{name}.pb").read_bytes())
    for seed in range(2):
        with tf.Session(graph=tf.Graph(), evaluator="reference") as session:
            tf.import_graph_def(graph_def, name="")
            assert_like(models.observe(session, name[:-2]), RESULTS[name])
        places = random.Random(seed).sample(range(len(graph_def.node)), len(graph_def.node))
        shuffled = [graph_def.node[at] for at in places]
        graph_def = tf.GraphDef(node=shuffled, versions=graph_def.versions, library=graph_def.library)


def test_the_result_of_an_old_loop_can_be_fed():
    session = tf.Session(graph=tf.load_graph(FIXTURES / "counted-1.pb"))
    assert session.run("result:0", {"while/Exit_1:0": np.ones((8, 2))}).sum() == 16


@pytest.mark.parametrize(("version", "evaluator"), [(1, "reference"), (2, "reference"), (2, "opencl")])
def test_a_cnn_that_it_froze_gives_its_logits(version, evaluator):
    session = tf.Session(graph=tf.load_graph(FIXTURES / f"frozen-{version}.pb"), evaluator=evaluator)
    assert_like(result_of(session), RESULTS[f"cnn-{version}"][:20])


@pytest.mark.parametrize("version", [1, 2])
def test_its_meta_graph_gives_variables_and_a_saver_with_its_names(reference, version):
    saver = tf.train.import_meta_graph(FIXTURES / f"trained-{version}.meta")
    saver.restore(reference, FIXTURES / f"trained-{version}")
    assert_like(result_of(reference), RESULTS[f"cnn-{version}"][-20:])
    assert saver.saver_def.max_to_keep == 2
    assert [v.op.name for v in tf.trainable_variables()] == [
        "filter",
        "b",
        "scale",
        "offset",
        "second",
        "dense",
        "bias",
    ]
    assert all(isinstance(variable, tf.Variable) for variable in tf.global_variables())
    assert [op.name for op in tf.get_collection("train_op")] == ["Adam"]


def test_its_resource_variables_freeze_here(reference):
    graph_def = tf.GraphDef.FromString((FIXTURES / "cnn-2.pb").read_bytes())
    tf.import_graph_def(graph_def, name="")
    reference.run("init")
    frozen = tf.graph_util.convert_variables_to_constants(reference, graph_def, ["result"])
    assert not {"VarHandleOp", "ReadVariableOp"} & {node.op for node in frozen.node}
    (again,) = tf.import_graph_def(frozen, {"x": models.X}, ["result:0"])
    assert_like(reference.run(again), RESULTS["cnn-2"][:20])


@pytest.mark.skipif(not PYTHON, reason="needs TensorFlow")
def test_it_runs_our_frozen_graphs_and_meta_graphs(tmp_path):
    expected = {}
    for name in models.MODELS:
        with tf.Session(graph=tf.Graph(), evaluator="reference") as session:
            models.build(tf, name)
            tf.train.write_graph(models.frozen(tf, session), tmp_path, f"{name}.pb", as_text=False)
            tf.train.export_meta_graph(tmp_path / f"{name}.meta")
            expected[f"{name}.pb"] = expected[f"{name}.meta"] = result_of(session)
    results = in_tensorflow("run", tmp_path)
    for name, result in expected.items():
        assert_like(results[name], result)


TRAINING = training.PROGRAMS | {f"random_{seed}": training.random_program(seed) for seed in range(25)}


@pytest.fixture(scope="module")
def steps_taken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    for name, program in TRAINING.items():
        tf.train.write_graph(training.build(program), folder, f"{name}.pb", as_text=False)
    return in_tensorflow("train", folder)


@pytest.mark.skipif(not PYTHON, reason="needs TensorFlow")
@pytest.mark.parametrize("name", TRAINING)
def test_it_takes_our_ten_steps(steps_taken, name):
    with tf.Session(graph=training.build(TRAINING[name]), evaluator="reference") as session:
        expected = models.ten_steps(session.run, session.graph_def)
    for got in steps_taken[name]:
        assert_like(got, expected)
