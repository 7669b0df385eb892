import numpy as np
import pytest

import tensor_stream as tf
from support import assert_close, normal


@pytest.mark.parametrize(
    "layer",
    [
        lambda x, **options: tf.layers.conv2d(x, 2, 3, 2, "same", name="shared", reuse=tf.AUTO_REUSE, **options),
        lambda x, **options: tf.layers.conv2d_transpose(x, 2, 3, (2, 1), name="shared", reuse=tf.AUTO_REUSE, **options),
        lambda x, **options: tf.layers.separable_conv2d(x, 2, 2, name="shared", reuse=tf.AUTO_REUSE, **options),
        lambda x, **options: tf.layers.max_pooling2d(x, (2, 3), 2, **options),
    ],
)
def test_channels_may_come_first(reference, layer):
    x = reference.feed(normal(2, 5, 6, 3))
    with tf.variable_scope("", initializer=tf.random_normal_initializer()):
        last, first = layer(x), layer(tf.transpose(x, [0, 3, 1, 2]), data_format="channels_first")
    assert first.shape[1:].is_fully_defined()
    reference.run([variable.assign(normal(*variable.shape.as_list())) for variable in tf.global_variables()])
    assert_close(*reference.run([tf.transpose(first, [0, 2, 3, 1]), last]))


def test_dropout_follows_a_fed_flag(reference):
    training = tf.placeholder(tf.bool)
    y = tf.layers.dropout(tf.ones([50, 40]), 0.75, seed=1, training=training)
    assert y.shape == [50, 40]
    assert (reference.run(y, {training: False}) == 1).all()
    dropped = reference.run(y, {training: True})
    assert set(dropped.flat) == {0, 4}
    assert 0.7 < (dropped == 0).mean() < 0.8


def test_a_fed_flag_adds_no_branch(graph):
    training = tf.placeholder(tf.bool)
    tf.layers.dropout(tf.layers.batch_normalization(tf.ones([2, 2, 2, 2]), training=training), training=training)
    assert "If" not in {op.type for op in graph.get_operations()}


def test_a_subclass_builds_once_and_lists_its_variables(reference):
    class ScaledDense(tf.layers.Layer):
        def build(self, input_shape):
            self.scale = self.add_weight("scale", input_shape[1:], None, tf.constant_initializer(3), tf.reduce_sum)

        def call(self, inputs, offset):
            return tf.layers.dense(inputs * self.scale, 1, kernel_initializer="ones", trainable=False) + offset

    layer = ScaledDense()
    outputs = [layer(np.ones((1, 2)), 1), layer.apply(np.ones((1, 2)), offset=2)]
    assert [v.op.name for v in layer.trainable_variables] == ["scaled_dense/scale"]
    assert layer.variables == tf.global_variables()
    assert layer.dtype == "float64"
    reference.initialize()
    assert reference.run([outputs, layer.losses]) == [[7, 8], [6]]


def test_a_scopes_regularizer_adds_to_a_layers(reference):
    with tf.variable_scope("a", regularizer=tf.reduce_sum):
        tf.layers.dense(tf.ones([1, 2]), 2, None, False, "ones", kernel_regularizer=tf.nn.l2_loss)
    reference.initialize()
    assert reference.run(tf.losses.get_regularization_losses()) == [4, 2]


def test_a_frozen_batch_normalization_has_no_updates():
    tf.layers.batch_normalization(tf.ones([2, 2]), training=True, trainable=False)
    assert not tf.get_collection(tf.GraphKeys.UPDATE_OPS) + tf.trainable_variables()


def test_layers_join_the_graph_of_their_inputs():
    with tf.Graph().as_default() as other:
        x = tf.ones([2, 2])
    y = tf.layers.batch_normalization(tf.layers.dense(x, 2, name="a"), name="b")
    assert tf.losses.mean_squared_error(x, y).graph is tf.metrics.mean(y)[0].graph is other
    assert not tf.get_default_graph().get_operations()


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda x: tf.layers.dense(x[0], 2), ValueError, "at least 2 axes"),
        (lambda x: tf.layers.dense(tf.transpose(x), 2), ValueError, "must have a known size"),
        (lambda x: tf.layers.dense(tf.to_int32(x), 2), TypeError, "needs floats"),
        (lambda x: tf.layers.dense(x, 2, "rleu"), ValueError, "no activation named 'rleu'"),
        (lambda x: tf.layers.dense(x, 2, reuse=True), ValueError, "'dense/kernel' does not exist"),
        (lambda x: [tf.layers.dense(x, 2, name="a") for _ in "12"], ValueError, "'a/kernel' already exists"),
        (lambda x: tf.layers.conv2d(x, 2, 1), ValueError, "need the axes NHWC"),
        (lambda x: tf.layers.conv2d(x, 2, [1, 1, 1]), ValueError, "a positive integer or 2 of them"),
        (lambda x: tf.layers.max_pooling1d(x, 2, 1, "causal"), ValueError, "'valid' or 'same'"),
        (lambda x: tf.layers.dropout(x, 1.5), ValueError, "rate must be in"),
        (lambda x: tf.layers.batch_normalization(x, renorm_clipping={"max": 1}), ValueError, "renorm_clipping"),
        (lambda x: tf.losses.mean_squared_error(x[:, 0], x[:, :1]), ValueError, "must have the same shape"),
        (lambda x: tf.losses.mean_squared_error(x, x, [1, 2, 3]), ValueError, "a scalar or have the rank"),
        (lambda x: tf.losses.mean_squared_error(x, x, reduction="mean"), ValueError, "one of tf.losses.Reduction"),
        (lambda x: tf.metrics.accuracy(x, x[:, 0]), ValueError, "must have the same shape"),
    ],
)
def test_mistakes_are_named(build, error, message):
    with pytest.raises(error, match=message):
        build(tf.placeholder(tf.float32, [None, 3]))


@pytest.mark.parametrize("sizes", [(2, 2), (2, 2, 1, 1)])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_batch_normalization_at_inference_keeps_examples_apart(session, sizes, bad):
    x = session.feed(np.reshape([1, bad, 2, 3], sizes), "float32")
    outputs = tf.layers.batch_normalization(x, epsilon=3, training=session.feed(False))
    session.initialize()
    assert_close(session.run(tf.gradients(outputs[1], x)[0]).ravel(), np.float32([0, 0, 0.5, 0.5]))


def test_output_shapes_are_found_without_making_anything(graph):
    convolution, dense = tf.layers.Conv2D(3, 2, kernel_regularizer=tf.nn.l2_loss), tf.layers.Dense(4)
    assert convolution.compute_output_shape([None, 5, 5, 1]).as_list() == [None, 4, 4, 3]
    assert dense.compute_output_shape(tf.TensorShape([7, 2])).as_list() == [7, 4]
    assert not graph.get_operations()
    dense(tf.ones([1, 6]))
    assert [(v.op.name, v.shape.as_list()) for v in dense.weights] == [("dense/kernel", [6, 4]), ("dense/bias", [4])]


def test_a_layer_checks_its_inputs_and_collects_its_losses():
    class Penalised(tf.layers.Dense):
        def call(self, inputs):
            self.add_loss(tf.reduce_sum(inputs))
            return super().call(inputs)

    layer = Penalised(3, kernel_constraint=tf.abs)
    layer.input_spec = tf.layers.InputSpec(tf.float32, min_ndim=2, axes={-1: 4})
    layer(tf.ones([2, 4]))
    assert (layer.count_params(), layer.kernel_constraint) == (15, tf.abs)
    assert layer.losses == tf.losses.get_regularization_losses() != []
    with pytest.raises(ValueError, match=r"needs InputSpec.*float32\(2, 5\)"):
        layer(tf.ones([2, 5]))
