"""Our files make TensorFlow's executor read and write variables in the order built. None of this needs TensorFlow."""

import random

import numpy as np
import pytest

import tensor_stream as tf
from formats.graphdef import models, training
from formats.graphdef.dataflow import Executor
from support import ROOT


def here(graph):
    with tf.Session(graph=graph, evaluator="reference") as session:
        return models.ten_steps(session.run, graph.as_graph_def())


def executors(graph, count=20):
    graph_def = graph.as_graph_def()
    return [Executor(graph_def, random.Random(seed)) for seed in range(count)]


def imported(graph_def):
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(graph_def, name="")
    return graph


def assert_takes_our_steps(graph):
    [executor] = executors(graph, 1)
    np.testing.assert_allclose(models.ten_steps(executor.run, graph.as_graph_def()), here(graph), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(
    "name",
    [
        *("dense_sgd", "decay", "clipped", "overwritten", "writes_in_branches", "averages_after", "shared_batch_norm"),
        *("loop_that_writes", "loop_that_trains", "loop_with_an_unused_write", "nested_loops"),
    ],
)
def test_training_takes_our_steps_in_any_schedule(name):
    assert_takes_our_steps(training.build(training.PROGRAMS[name]))


@pytest.mark.parametrize("seed", range(25))
def test_random_programs_take_our_steps_in_any_schedule_and_read_back(seed):
    graph = training.build(training.random_program(seed))
    assert_takes_our_steps(graph)
    np.testing.assert_array_equal(here(imported(graph.as_graph_def())), here(graph))


@pytest.mark.parametrize("name", training.PROGRAMS)
def test_we_read_none_of_what_was_added_for_tensorflow(name):
    graph = training.build(training.PROGRAMS[name])
    read = imported(graph.as_graph_def())
    for op in graph.get_operations():
        assert {x.name for x in read.get_operation_by_name(op.name).control_inputs} <= set(graph._operations)
    assert not [op.name for op in read.get_operations() if "snapshot" in op.name or "ordered" in op.name]
    np.testing.assert_allclose(here(read), here(graph), rtol=1e-5, atol=1e-6)


def test_each_part_of_a_group_still_runs_alone(graph):
    v, total = tf.Variable(1.0, name="v"), tf.Variable(0.0, name="total")
    tf.group(v.assign_add(1.0, name="step"), total.assign_add(v, name="track"), name="both")
    tf.global_variables_initializer()
    for executor in executors(graph):
        seen = []
        for name in ("init", "track", "step", "both"):
            executor.run(name)
            seen.append(executor.run(["v:0", "total:0"]))
        assert seen == [[1, 0], [1, 1], [2, 1], [3, 4]]
        with pytest.raises(tf.errors.AlreadyExistsError, match="'track' would run twice"):
            executor.run(["both", "track"])


def test_a_write_needs_no_feed_or_value_for_the_reads_before_it(graph):
    v = tf.Variable(1.0, name="v")
    tf.multiply(v, tf.placeholder(tf.float32, name="x"), name="y")
    v.assign(5.0, name="load")
    for executor in executors(graph):
        with pytest.raises(tf.errors.InvalidArgumentError):
            executor.run(["y:0"], {"x:0": np.float32(1)})
        executor.run("load")
        assert executor.run(["y:0"], {"x:0": np.float32(2)}) == [10]


def test_a_variable_is_initialized_after_those_that_it_reads(graph):
    first = tf.Variable(3.0)
    tf.Variable(tf.Variable(first * 2).initialized_value() + 1, name="last")
    tf.global_variables_initializer()
    for executor in executors(graph):
        executor.run("init")
        assert executor.run(["last:0"]) == [7]


def test_tensorflow_refuses_a_write_in_a_branch_that_is_a_tensor(graph):
    v = tf.Variable(0.0)
    tf.identity(tf.cond(tf.constant(True), v.assign_add(1.0), v.assign_add(2.0)), name="y")
    [executor] = executors(graph, 1)
    executor.run(v.initializer.name)
    with pytest.raises(tf.errors.InvalidArgumentError, match="only_in_TensorStream"):
        executor.run("y")
    with tf.Session(graph=imported(graph.as_graph_def()), evaluator="reference") as session:
        assert session.run([v.initializer.name, "y:0"]) == [None, 1]


def test_a_graph_for_inference_has_no_additions(reference):
    models.build(tf, "cnn")
    assert reference.graph_def.version == 2
    frozen = models.frozen(tf, reference)
    assert not [node.name for node in frozen.node if "_for_tensorflow" in node.attr]
    assert training.build(lambda x: (training.layers(x), [])).as_graph_def().version == 1


@pytest.mark.parametrize("name", ["overwritten", "averages_in_a_group", "conditional", "loop"])
def test_the_loss_of_a_training_graph_freezes(name):
    with tf.Session(graph=training.build(training.PROGRAMS[name]), evaluator="reference") as session:
        session.run("init")
        frozen = tf.graph_util.convert_variables_to_constants(session, session.graph_def, ["loss"])
        expected = session.run("loss:0", {"x:0": models.BATCHES[0]})
    assert not [node.name for node in frozen.node if "snapshot" in node.name]
    assert Executor(frozen, random.Random(0)).run(["loss:0"], {"x:0": models.BATCHES[0]}) == pytest.approx([expected])


def test_format_2_opens():
    """This file must never be written again."""
    with tf.Session(graph=tf.load_graph(ROOT / "tests/fixtures/graph-format-2/graph.pbtxt")) as session:
        session.run(tf.global_variables_initializer())
        assert session.run(["loss:0", "train"])[0] == 4
        assert session.run(["w:0", "total:0"]) == [1, 1]
        tensor = session.graph.get_tensor_by_name
        assert session.run(tf.gradients(tensor("sign:0"), tensor("w:0"))) == [1]
