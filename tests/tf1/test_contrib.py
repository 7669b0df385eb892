import numpy as np
import pytest

import tensor_stream as tf
from support import assert_close, normal
from tensor_stream._src.tf1.contrib import layers, legacy_seq2seq, opt, rnn, seq2seq, training
from tensor_stream._src.tf1.contrib.framework import nest


def test_the_modules_are_also_attributes():
    assert tf.contrib.rnn.GRUCell is rnn.GRUCell is tf.nn.rnn_cell.GRUCell
    with pytest.raises(AttributeError, match=r"no tf\.contrib\.absent"):
        _ = tf.contrib.absent


def test_layers_have_their_own_names_and_collections():
    for reuse in (False, True):
        with tf.variable_scope("", reuse=reuse):
            x = layers.conv2d(tf.ones([1, 4, 4, 2]), 3, 2, normalizer_fn=layers.batch_norm, scope="c")
    x = layers.fully_connected(layers.flatten(layers.max_pool2d(x, 2)), 2, variables_collections={"weights": ["mine"]})
    layers.layer_norm(x, outputs_collections="outputs")
    assert [variable.op.name for variable in tf.get_collection(tf.GraphKeys.MODEL_VARIABLES)] == [
        *("c/weights", "c/BatchNorm/beta", "c/BatchNorm/moving_mean", "c/BatchNorm/moving_variance"),
        *("fully_connected/weights", "fully_connected/biases", "LayerNorm/beta", "LayerNorm/gamma"),
    ]
    assert [variable.shape for variable in tf.get_collection("mine")] == [[12, 2]]
    assert len(tf.get_collection("outputs")) == 1


def test_fully_connected_rectifies_and_layer_norm_standardises(reference):
    x = normal(3, 4)
    y = layers.fully_connected(x, 4, weights_initializer=tf.initializers.identity())
    z = layers.layer_norm(x)
    reference.initialize()
    assert_close(reference.run(y), np.maximum(x, 0))
    assert_close(reference.run(z), (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True))


def test_batch_norm_can_move_its_averages_by_itself(reference):
    x, is_training = normal(4, 3), tf.placeholder(tf.bool)
    y = layers.batch_norm(x, 0.5, updates_collections=None, is_training=is_training)
    assert not tf.get_collection(tf.GraphKeys.UPDATE_OPS)
    reference.initialize()
    reference.run(y, {is_training: True})
    expected = (x - x.mean(0) / 2) / np.sqrt((1 + x.var(0, ddof=1)) / 2 + 0.001)
    for _ in range(2):
        assert_close(reference.run(y, {is_training: False}), expected)


def test_regularizers(reference):
    weights = tf.constant([3.0, -4.0])
    for regularizer in (layers.l1_regularizer(2.0), layers.l2_regularizer(2.0), layers.l2_regularizer(0.0)):
        layers.apply_regularization(regularizer, [weights, weights])
    assert reference.run(tf.losses.get_regularization_losses()) == [28, 50, 0]
    with pytest.raises(ValueError, match="not negative"):
        layers.l2_regularizer(-1.0)


def test_sequence_losses_average_by_weight(reference):
    logits, targets, weights = normal(2, 3, 4), np.int32([[0, 1, 2], [3, 2, 1]]), np.float32([[1, 1, 0], [2, 0, 0]])
    each = weights * (np.log(np.exp(logits).sum(-1)) - np.take_along_axis(logits, targets[..., None], -1)[..., 0])
    steps = [list(array.swapaxes(0, 1)) for array in (logits, targets, weights)]
    for loss, expected in [
        (seq2seq.sequence_loss(logits, targets, weights), each.sum() / 4),
        (seq2seq.sequence_loss(logits, targets, weights, False, True), each.sum(0) / np.float32([3, 1, 1])),
        (seq2seq.sequence_loss(logits, targets, weights, True, False), each.sum(1) / 2),
        (seq2seq.sequence_loss(logits, targets, weights, False, False), each),
        (legacy_seq2seq.sequence_loss_by_example(*steps), each.sum(1) / 2),
        (legacy_seq2seq.sequence_loss(*steps, average_across_timesteps=False), each.sum() / 2),
    ]:
        assert_close(reference.run(loss), expected)


def test_a_decoder_can_read_its_own_outputs(reference):
    cell, x = rnn.BasicRNNCell(2), tf.constant(normal(1, 2))
    outputs, _ = legacy_seq2seq.rnn_decoder([x, None], x, cell, loop_function=lambda previous, i: previous + i)
    assert cell.scope_name == "rnn_decoder/basic_rnn_cell"
    reference.initialize()
    assert_close(*reference.run([outputs[1], cell(outputs[0] + 1, outputs[0])[0]]))


def test_scipy_minimises_within_bounds_and_reports(reference):
    a, b, unused = tf.Variable([[7.0, 7.0]]), tf.Variable(np.float64(3)), tf.Variable(5.0)
    target = tf.placeholder(tf.float32, [])
    loss = tf.reduce_sum(tf.square(a)) + tf.square(tf.to_float(b) - target)
    optimizer = opt.ScipyOptimizerInterface(loss, var_to_bounds={a: ([1, -1], None)}, options={"maxiter": 50})
    reference.initialize()
    losses, points = [], []
    optimizer.minimize(reference, {target: -2}, [loss], points.append, losses.append)
    assert losses[0] == 123
    for found in (points[-1], np.concatenate(reference.run([a, b, unused]), axis=None)):
        np.testing.assert_allclose(found, [1, 0, -2, 5], atol=1e-3)


def test_scipy_keeps_to_constraints(reference):
    v = tf.Variable([7.0, 7.0])
    optimizer = opt.ScipyOptimizerInterface(tf.reduce_sum(v * v), None, [v[1] - 2], [v[0] - 1], method="SLSQP")
    reference.initialize()
    optimizer.minimize()
    np.testing.assert_allclose(reference.run(v), [1, 2], atol=1e-4)


@pytest.fixture
def settings():
    return training.HParams(rate=0.1, sizes=[1], cell="gru", is_deep=False, steps=3)


def test_hparams_keep_their_types(settings):
    settings.parse("rate=1, sizes=[64,32],cell=007,is_deep=true").override_from_dict({"steps": 4})
    expected = {"rate": 1.0, "sizes": [64, 32], "cell": "007", "is_deep": True, "steps": 4}
    assert repr(settings.values()) == repr(expected)
    assert settings.parse_json(settings.to_json()).rate == settings.get("rate") == 1
    settings.del_hparam("rate")
    assert "rate" not in settings


@pytest.mark.parametrize("text", ["steps=1.5", "sizes=2", "rate=[1]", "is_deep=yes", "other=1", "cell", "cell=b"])
def test_a_bad_hparam_changes_nothing(settings, text):
    before = settings.values()
    with pytest.raises(ValueError, match=text.partition("=")[0]):
        settings.parse(f"cell=lstm,{text}")
    assert settings.values() == before


def test_nest():
    structure = {"b": (1, [2]), "a": rnn.LSTMStateTuple(3, 4)}
    assert nest.flatten(structure) == [3, 4, 1, 2]
    assert nest.map_structure(int.__add__, structure, structure) == nest.pack_sequence_as(structure, [6, 8, 2, 4])
    with pytest.raises(ValueError, match="not nested alike"):
        nest.map_structure(max, [1, [2]], [[1], 2])
    with pytest.raises(ValueError, match="4 places"):
        nest.pack_sequence_as(structure, [1])


def test_arg_scopes_nest_and_yield_to_given_arguments():
    @tf.contrib.framework.add_arg_scope
    def given(**kwargs):
        return kwargs

    arg_scope = tf.contrib.framework.arg_scope
    with arg_scope([given], a=1, b=2), arg_scope([given], b=3) as inner:
        assert given(a=0) == {"a": 0, "b": 3}
    assert given() == {}
    with arg_scope(inner), arg_scope([layers.fully_connected], biases_initializer=None):
        assert given() == {"a": 1, "b": 3}
        assert layers.linear(tf.ones([1, 2]), 3).op.type == "MatMul"
    with pytest.raises(ValueError, match="add_arg_scope"), arg_scope([tf.matmul]):
        pass


def test_variables_are_chosen_by_name():
    layers.fully_connected(layers.embed_sequence([[1]], 3, 2), 2, scope="top")
    table, weights, biases = tf.global_variables()
    assert table.name == "EmbedSequence/embeddings:0"
    assert tf.contrib.framework.get_variables_to_restore(exclude=["top/b"]) == [table, weights]
    assert tf.contrib.framework.get_trainable_variables("top", suffix="biases") == [biases]


@pytest.mark.parametrize(("layout", "axes"), [("NHWC", (1, 2)), ("NCHW", (2, 3))])
def test_instance_norm(reference, layout, axes):
    x = normal(2, 3, 4, 5)
    y = layers.instance_norm(x, param_initializers={"beta": tf.ones_initializer()}, data_format=layout)
    reference.initialize()
    assert_close(reference.run(y), (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-6) + 1)


def test_penalties_and_the_accuracy_of_a_batch(reference):
    weights, keras = tf.constant([1.0, -2.0]), tf.keras.regularizers
    penalties = [each(weights) for each in (layers.l1_l2_regularizer(0.1, 1.0), keras.l2(0.1), keras.l1_l2())]
    accuracy = tf.contrib.metrics.accuracy([1, 2, 3], [1, 0, 3], [1.0, 2.0, 5.0])
    assert reference.run([*penalties, accuracy]) == pytest.approx([2.8, 0.5, 0.08, 0.75])


def test_a_projection_of_a_cell(reference):
    cell = rnn.OutputProjectionWrapper(rnn.BasicRNNCell(3), 2)
    outputs, state = rnn.static_rnn(cell, [tf.ones([1, 4])] * 2, dtype=tf.float32)
    *_, kernel, bias = variables = tf.global_variables()
    names = [variable.op.name.removeprefix("rnn/output_projection_wrapper/") for variable in variables]
    assert names == ["basic_rnn_cell/kernel", "basic_rnn_cell/bias", "kernel", "bias"]
    reference.initialize()
    assert_close(*reference.run([outputs[-1], state @ kernel + bias]))


def test_a_bidirectional_stack(reference):
    cells = [[rnn.GRUCell(2), rnn.GRUCell(3)] for _ in range(2)]
    stack = rnn.stack_bidirectional_dynamic_rnn(*cells, normal(1, 4, 5).astype("float32"), dtype=tf.float32)
    assert tf.global_variables()[-1].op.name.startswith("stack_bidirectional_rnn/cell_1/bidirectional_rnn/bw/")
    reference.initialize()
    outputs, forwards, backwards = reference.run(stack)
    assert_close(outputs[:, -1, :3], forwards[-1])
    assert_close(outputs[:, 0, 3:], backwards[-1])


def test_a_multivariate_normal_sums_over_its_components(reference):
    one, other = (tf.contrib.distributions.MultivariateNormalDiag([[0.0, mean]] * 3, [1.0, 2.0]) for mean in (0, 2))
    draws, density, divergence = reference.run([one.sample(5), one.prob([0.0, 0.0]), one.kl_divergence(other)])
    assert draws.shape == (5, 3, 2)
    assert [*density, *divergence] == pytest.approx([1 / (4 * np.pi)] * 3 + [0.5] * 3)


def test_a_causal_mask(reference):
    mask = tf.linalg.LinearOperatorLowerTriangular(tf.ones([2, 2])).to_dense()
    assert reference.run(mask).tolist() == [[1, 0], [1, 1]]


@pytest.mark.parametrize("is_fed", [False, True])
def test_a_debiased_moving_mean_starts_at_the_first_batch(reference, is_fed):
    fed = tf.placeholder(tf.bool)
    layers.batch_norm([[1.0], [5.0]], 0.5, is_training=fed if is_fed else True, zero_debias_moving_mean=True)
    (mean,) = tf.contrib.framework.get_variables(suffix="moving_mean")
    reference.initialize()
    for flag, expected in [(False, 0 if is_fed else 3), (True, 3)]:
        reference.run(tf.get_collection(tf.GraphKeys.UPDATE_OPS), {fed: flag})
        assert reference.run(mean) == pytest.approx([expected])


def test_biases_alone(reference):
    y = layers.bias_add(tf.zeros([1, 2, 1]), tf.nn.relu, tf.constant_initializer([-1, 2]), data_format="NCHW")
    reference.initialize()
    assert reference.run(y).tolist() == [[[0], [2]]]


def test_unique_embedding_lookups_give_each_row_one_gradient(reference):
    rows = tf.contrib.layers.embed_sequence([[2, 0, 2]], 3, 1, unique=True, initializer=tf.ones_initializer())
    reference.initialize()
    values, grad = reference.run([rows, *tf.gradients(rows, tf.trainable_variables())])
    assert (values.shape, grad.indices.tolist(), grad.values.tolist()) == ((1, 3, 1), [2, 0], [[2], [1]])


@pytest.mark.parametrize("fused", [True, False])
def test_a_fused_batch_norm_gives_its_moving_moments_no_gradient(fused):
    y = tf.contrib.layers.batch_norm(tf.ones([2, 3, 3, 1]), is_training=tf.placeholder(tf.bool, []), fused=fused)
    assert [grad is None for grad in tf.gradients(y, tf.global_variables())] == [False, fused, fused]
