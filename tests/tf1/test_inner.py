"""What research code takes from TensorFlow's inner modules and from the corners of contrib."""

import numpy as np
import pytest

import tensor_stream as tf
from tensor_stream._src.tf1.inner import control_flow_ops, freeze_graph, function, pywrap_tensorflow, rnn


def events(folder):
    found = (event for path in folder.iterdir() for event in tf.train.summary_iterator(path))
    return [(event.step, value.tag, value.simple_value) for event in found for value in event.summary.value]


def select(x, functions, choice):
    branches = [f(control_flow_ops.switch(x, tf.equal(choice, case))[1]) for case, f in enumerate(functions)]
    return control_flow_ops.merge(branches)


def test_merge_takes_the_branch_that_its_switches_chose(reference):
    x, outer, inner = tf.constant([2.0, 3.0]), tf.placeholder(tf.int32, []), tf.placeholder(tf.int32, [])
    first, index = select(x, [tf.negative, lambda x: select(x, [tf.square, tf.identity], inner)[0]], outer)
    second = control_flow_ops.merge(control_flow_ops.switch(first, outer > 0)[::-1])[0]
    fetches = [second, index, tf.gradients(second, x)[0]]
    found = [[np.ravel(y).tolist() for y in reference.run(fetches, {outer: a, inner: b})] for a, b in np.ndindex(2, 2)]
    assert found == [[[-2, -3], [0], [-1, -1]]] * 2 + [[[4, 9], [1], [4, 6]], [[2, 3], [1], [1, 1]]]


@pytest.mark.parametrize(
    ("options", "slope"),
    [
        ({}, 6),
        ({"grad_func": lambda x, grad: 10 * x * grad}, 30),
        ({"python_grad_func": lambda op, grad: op.outputs[0] + op.inputs[0]}, 12),
    ],
)
def test_a_defun_has_the_gradient_that_it_is_given(reference, options, slope):
    x = tf.constant(3.0)
    y = function.Defun(tf.float32, noinline=True, **options)(lambda x: x * x)(x)
    assert reference.run([y, *tf.gradients(y, x)]) == [9, slope]


def test_freezing_a_graph_file(reference, tmp_path, monkeypatch):
    monkeypatch.setenv("TS_EVALUATOR", "reference")
    weight = tf.Variable(1.0, name="weight")
    tf.multiply(tf.placeholder(tf.float32, name="x"), weight, name="y")
    weight.load(4, reference)
    checkpoint = tf.train.Saver().save(reference, tmp_path / "model")
    source = tf.train.write_graph(reference.graph_def, tmp_path, "graph.pbtxt")
    frozen = tmp_path / "frozen.pb"
    freeze_graph.freeze_graph(source, "", False, checkpoint, "y", "save/restore_all", "save/Const:0", frozen, True, "")
    with tf.Graph().as_default(), tf.Session() as session:
        tf.import_graph_def(tf.GraphDef.FromString(frozen.read_bytes()), name="")
        assert session.run("y:0", {"x:0": 2}) == 8


def test_an_events_writer_writes_in_its_prefixs_folder(tmp_path):
    writer = pywrap_tensorflow.EventsWriter(bytes(tmp_path / "events"))
    writer.WriteEvent(tf.Event(step=3, summary={"value": [{"tag": "reward", "simple_value": 2}]}))
    writer.Close()
    assert events(tmp_path) == [(3, "reward", 2)]


def test_contribs_summaries_write_themselves_when_they_are_due(reference, tmp_path):
    summary, step = tf.contrib.summary, tf.train.create_global_step()
    with summary.create_file_writer(tmp_path).as_default():
        summary.scalar("outside", 0)
        with summary.record_summaries_every_n_global_steps(2):
            summary.scalar("loss", 10 - step, family="train")
    for count in range(3):
        step.load(count, reference)
        assert reference.run(summary.all_summary_ops()) == [count != 1]
    assert events(tmp_path) == [(0, "train/loss", 10), (2, "train/loss", 8)]


def test_sizes_and_shapes_join_into_one_shape(reference):
    assert reference.run(rnn._concat(tf.constant(2), tf.TensorShape([3, 4]))).tolist() == [2, 3, 4]
    assert rnn._concat(tf.placeholder(tf.int32, []), 5, static=True) == [None, 5]
    assert rnn._concat(2, tf.TensorShape([None, 4]), static=True) == [2, None, 4]


def test_a_staging_area_keeps_order_and_shapes(reference):
    area, x = tf.contrib.staging.StagingArea([tf.int32], [[None]]), tf.placeholder(tf.int32, [None])
    put, (taken,) = area.put([x]), area.get()
    for values in ([1], [2, 3]):
        reference.run(put, {x: values})
    assert (taken.shape.ndims, reference.run(taken).tolist(), reference.run(area.size())) == (1, [1], 1)


def test_a_swapping_saver_restores_the_averages_as_the_weights(reference, tmp_path):
    weight = tf.Variable(1.0)
    optimizer = tf.contrib.opt.MovingAverageOptimizer(tf.train.GradientDescentOptimizer(1), 0.75)
    step = optimizer.minimize(4 * weight)
    reference.initialize()
    reference.run(step)
    tf.train.Saver().restore(reference, optimizer.swapping_saver().save(reference, tmp_path / "model"))
    assert reference.run(weight) == 0.75 * 1 + 0.25 * -3


def test_checking_every_float_names_the_bad_one(reference):
    x = tf.placeholder(tf.float32)
    tf.log(x, name="logarithm")
    check = tf.add_check_numerics_ops()
    reference.run(check, {x: 1})
    with pytest.raises(tf.errors.InvalidArgumentError, match="logarithm"):
        reference.run(check, {x: 0})


def test_a_variable_is_true_in_a_graph_and_has_its_value_eagerly():
    assert tf.Variable(0)
    with tf.Graph().as_default():
        tf.enable_eager_execution()
        assert not tf.Variable(0)


@pytest.mark.parametrize(
    ("kind", "parameters", "variance"),
    [
        ("Uniform", (1.0, 4.0), 0.75),
        ("Laplace", (1.0, 0.5), 0.5),
        ("Gamma", (3.0, 2.0), 0.75),
        ("Beta", (1.0, 3.0), 3 / 80),
        ("Dirichlet", ([1.0, 3.0],), 3 / 80),
        ("MultivariateNormalFullCovariance", ([1.0, 2.0], [[1.0, 0.8], [0.8, 2.0]]), [1, 2]),
    ],
)
def test_draws_have_their_distributions_moments(reference, kind, parameters, variance):
    distribution = getattr(tf.distributions, kind)(*parameters)
    draws = distribution.sample(20_000, seed=1)
    found, mean, entropy, log_probs = reference.run(
        [draws, distribution.mean(), distribution.entropy(), distribution.log_prob(draws)]
    )
    np.testing.assert_allclose(found.mean(0), mean, atol=0.03)
    np.testing.assert_allclose(found.var(0), variance, rtol=0.05)
    np.testing.assert_allclose(-log_probs.mean(), entropy, atol=0.03)
    assert (reference.run(draws) != found).any()
