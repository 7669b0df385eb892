import numpy as np
import pytest

import tensor_stream as tf
from support import assert_all_close, assert_close, normal

scaling = tf.mixed_precision


class Handwritten(tf.train.Optimizer):
    """Writes a variable twice, and keeps a counter that it makes on the way."""

    def __init__(self):
        super().__init__(False, "Handwritten")

    def apply_gradients(self, grads_and_vars, global_step=None, name=None):
        writes = [v.assign_sub(0.1 * tf.convert_to_tensor(grad)) for grad, v in grads_and_vars * 2]
        return tf.group(writes, tf.Variable(0, trainable=False).assign_add(1), global_step.assign_add(1))


OPTIMIZERS = {
    "descent": lambda: tf.train.GradientDescentOptimizer(0.1),
    "adam": lambda: tf.train.AdamOptimizer(0.1),
    "adamw": lambda: tf.train.AdamWOptimizer(0.1),
    "centered": lambda: tf.train.RMSPropOptimizer(0.1, centered=True),
    "momentumw": lambda: tf.contrib.opt.MomentumWOptimizer(0.1, 0.1, 0.9),
    "handwritten": Handwritten,
}


def model():
    x = tf.placeholder(tf.float32, [])
    table = tf.Variable(normal(5, 2))
    weights = tf.Variable(normal(2, 3), constraint=lambda value: 0.9 * value)
    return x, tf.reduce_sum(tf.tanh(tf.gather(table, [3, 0, 3]) @ weights)) * x


def state_after(optimizer, factors, evaluator="reference"):
    with tf.Graph().as_default(), tf.Session(evaluator=evaluator) as session:
        x, loss = model()
        train = optimizer().minimize(loss, tf.train.get_or_create_global_step())
        session.run(tf.global_variables_initializer())
        for factor in factors:
            session.run(train, {x: factor})
        return session.run([v for v in tf.global_variables() if v.op.name not in ("current_loss_scale", "good_steps")])


@pytest.mark.parametrize(
    ("name", "evaluator"),
    [*((name, "reference") for name in OPTIMIZERS), pytest.param("centered", "opencl", marks=pytest.mark.on_device)],
)
def test_a_step_that_overflows_is_as_if_it_had_not_been_taken(name, evaluator):
    def scaled():
        return scaling.MixedPrecisionLossScaleOptimizer(OPTIMIZERS[name](), "dynamic")

    got = state_after(scaled, [np.nan, 1, 1e36, np.inf, 2], evaluator)
    assert_all_close(got, state_after(OPTIMIZERS[name], [1, 2]))


def test_the_device_skips_a_step_alone_and_a_sparse_update_stays_sparse(opencl, planned):
    x, loss = model()
    optimizer = scaling.MixedPrecisionLossScaleOptimizer(tf.train.MomentumOptimizer(0.1, 0.9), "dynamic")
    train = optimizer.minimize(loss, tf.train.get_or_create_global_step())
    opencl.initialize()
    planned.clear()
    opencl.run(train, {x: 1})
    opencl.run(train, {x: np.inf})
    [[segment]] = [stage.work.segments for stage in planned]
    assert not [value for value in segment.fetches if value.node.origin.name.startswith("cond/")]
    assert [node.type for node, _ in segment.steps if node.outputs[0].shape == (5, 2)] == ["FinalPut"] * 2


def test_the_names_and_the_course_of_a_dynamic_scale_are_tensorflows(reference):
    x, weights = tf.placeholder(tf.float32, []), tf.Variable([1.0, 2.0], name="w")
    scale, step = tf.train.experimental.DynamicLossScale(4, 2), tf.train.get_or_create_global_step()
    optimizer = scaling.MixedPrecisionLossScaleOptimizer(tf.train.AdamOptimizer(0.1), scale)
    train = optimizer.minimize(tf.reduce_sum(weights * weights) * x, step)
    assert (train.name, tf.get_collection(tf.GraphKeys.TRAIN_OP)) == ("Adam", [train])
    names = "cond_1/beta1_power cond_1/beta2_power w/Adam w/Adam_1 current_loss_scale good_steps"
    assert [variable.op.name for variable in optimizer.variables()] == names.split()
    assert optimizer.get_slot(weights, "v").op.name == "w/Adam_1"
    reference.initialize()
    course = [
        reference.run([train, step, *optimizer.variables()[-2:]], {x: factor})[1:]
        for factor in (1, 1, 1, np.inf, np.nan, np.inf, np.inf, 1, 1)
    ]
    assert np.transpose(course).tolist() == [
        [1, 2, 3, 3, 3, 3, 3, 4, 5],
        [4, 8, 8, 4, 2, 1, 1, 1, 2],
        [1, 0, 1, 0, 0, 0, 0, 1, 0],
    ]
    assert_close(reference.run(weights), np.float32([0.5079652, 1.5029573]))


def test_a_scale_does_not_grow_to_infinity(reference):
    scale = scaling.DynamicLossScale(2.0**127, increment_period=1)
    update, _ = scale.update([None, {"a": tf.constant(1.0)}])
    reference.initialize()
    reference.run(update)
    assert reference.run(scale()) == 2.0**127


def test_a_fixed_scale_saves_a_gradient_that_float16_would_lose(reference):
    weight = tf.Variable(1.0)
    loss = tf.cast(tf.cast(weight, tf.float16) * 2.0**-13, tf.float32) * 2.0**-13
    plain = tf.train.GradientDescentOptimizer(1)
    pairs = [
        each.compute_gradients(loss)[0] for each in (plain, scaling.MixedPrecisionLossScaleOptimizer(plain, 2**15))
    ]
    reference.initialize()
    assert reference.run([grad for grad, _ in pairs]) == [0, 2.0**-26]


def test_steps_are_skipped_in_a_loop(reference):
    factors, weight = tf.constant([1, np.inf, 2]), tf.Variable(0.0)
    optimizer = scaling.MixedPrecisionLossScaleOptimizer(tf.train.MomentumOptimizer(1, 0.5), "dynamic")

    def body(i):
        with tf.control_dependencies([optimizer.minimize(weight * factors[i])]):
            return i + 1

    loop = tf.while_loop(lambda i: i < 3, body, [0])
    reference.initialize()
    assert reference.run([loop, weight])[1] == -3.5


def test_steps_are_skipped_eagerly():
    tf.enable_eager_execution()
    weight = tf.Variable(0.0)
    optimizer = scaling.MixedPrecisionLossScaleOptimizer(tf.train.MomentumOptimizer(1, 0.5), "dynamic")
    for grad in (1.0, np.inf, 2.0):
        optimizer.apply_gradients([(tf.constant(grad), weight)])
    assert weight.numpy() == -3.5


def test_the_graph_rewrite_wraps_the_optimizer_and_marks_the_graph(graph):
    optimizer = tf.train.experimental.enable_mixed_precision_graph_rewrite(tf.train.AdamOptimizer())
    assert (type(optimizer), graph.precision) == (scaling.MixedPrecisionLossScaleOptimizer, "float16")
    scaling.disable_mixed_precision_graph_rewrite()
    for arguments, problem in [((optimizer,), "already"), ((None,), "Optimizer"), ((Handwritten(), "auto"), "dynamic")]:
        with pytest.raises(ValueError, match=problem):
            scaling.enable_mixed_precision_graph_rewrite(*arguments)
    assert graph.precision is None


def test_configurations():
    for scale in (scaling.FixedLossScale(8), scaling.experimental.DynamicLossScale(4, 3, 1.5)):
        assert repr(type(scale).from_config(scale.get_config())) == repr(scale)
    assert scale.get_config() == {"initial_loss_scale": 4, "increment_period": 3, "multiplier": 1.5}
    with pytest.raises(ValueError, match="at least 1"):
        scaling.FixedLossScale(0.5)
