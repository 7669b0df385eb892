"""Exported models pass ONNX's checker, and give the same outputs in onnxruntime and when they are loaded again."""

from collections import Counter

import numpy as np
import onnx
import onnxruntime
import pytest

import tensor_stream as tf
import ts_onnx
from onnx_support import in_onnxruntime
from support import assert_all_close, integers, normal
from tensor_stream import extend
from ts_onnx import backend, graphs
from ts_onnx.exporting import model as exporting

cells = tf.nn.rnn_cell


@pytest.fixture
def exported(graph, tmp_path):
    """Trains a little if there are variables, exports, compares on each of the feeds, and counts the file's ops."""

    def check(outputs, *feeds, fixed=None):
        outputs, path = tf.nest.flatten(outputs), tmp_path / "model.onnx"
        graph.seed = 1
        loss = tf.reduce_mean(tf.square(outputs[0] - 1)) if tf.trainable_variables() else None
        step = [] if loss is None else tf.train.AdamOptimizer(0.02).minimize(loss)
        with tf.Session(evaluator="reference") as session:
            session.run(tf.global_variables_initializer())
            for _ in range(3):
                session.run(step, feeds[0] | (fixed or {}))
            ts_onnx.export(session, list(feeds[0]), {f"y{at}": y for at, y in enumerate(outputs)}, path, fixed)
            onnx.checker.check_model(path, full_check=True)
            for each in feeds:
                expected = session.run(outputs, each | (fixed or {}))
                named = {x.op.name: np.asarray(value, x.dtype.numpy) for x, value in each.items()}
                assert_all_close(in_onnxruntime(path, named), expected)
                assert_all_close(backend.run_model(path, named, evaluator="reference"), expected)
        return Counter(node.op_type for node in graphs.all_nodes(onnx.load(path).graph.node))

    return check


def test_a_cnn_keeps_its_channels_first_and_leaves_training_out(exported):
    x, training = tf.placeholder(tf.float32, [None, None, None, 3]), tf.placeholder_with_default(False, [])
    keep = tf.placeholder(tf.float32)
    y = tf.layers.conv2d(x, 8, 3, 2, "same", activation=tf.nn.relu)
    y = tf.nn.relu6(tf.layers.batch_normalization(y, training=training))
    y = tf.layers.separable_conv2d(y, 8, 3, padding="same", dilation_rate=2) + y
    y = tf.concat([tf.layers.max_pooling2d(y, 2, 2, "same"), tf.layers.average_pooling2d(y, 3, 2, "same")], -1)
    y = tf.layers.conv2d_transpose(tf.pad(y, [[0, 0], [1, 0], [0, 2], [0, 0]]), 4, 3, 2, "same")
    y = tf.layers.dropout(tf.nn.dropout(tf.reduce_mean(y, [1, 2]), keep), training=training)
    found = exported(tf.layers.dense(y, 5), {x: normal(2, 12, 9, 3)}, {x: normal(1, 7, 16, 3)}, fixed={keep: 1})
    assert (found["Transpose"], found["Conv"], found["ConvTranspose"]) == (1, 3, 1)
    assert not {"If", "RandomUniformLike"} & set(found)


@pytest.mark.parametrize("approximate", [False, True])
def test_a_transformer_block_of_cores_own_ops(exported, approximate, tmp_path):
    x, seen = tf.placeholder(tf.float32, [None, None, 8]), tf.placeholder(tf.bool, [None, 1, 1, None])
    y = tf.nn.layer_norm(x, tf.get_variable("scale", [8]), tf.get_variable("offset", [8]))
    heads = [tf.reshape(tf.layers.dense(y, 2 * n), [tf.shape(x)[0], -1, n, 2]) for n in (4, 2, 2)]
    y = tf.reshape(tf.nn.dot_product_attention(*heads, mask=seen, is_causal=True), tf.shape(x))
    y = tf.nn.layer_norm(tf.nn.gelu(tf.layers.dense(y, 6), approximate))
    found = exported(y, *({x: normal(n, t, 8), seen: normal(n, 1, 1, t) > -1} for n, t in [(2, 5), (1, 7)]))
    assert (found["LayerNormalization"], found["Softmax"]) == (2, 1)
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath, options.log_severity_level = str(tmp_path / "optimized.onnx"), 3
    onnxruntime.InferenceSession(tmp_path / "model.onnx", options)
    assert any("Gelu" in node.op_type for node in onnx.load(tmp_path / "optimized.onnx").graph.node)


@pytest.mark.parametrize(("axis", "is_one_op"), [([2, -1], True), ([1, 2], False), (0, False)])
def test_layer_norm_along_other_axes(exported, axis, is_one_op):
    x = tf.placeholder(tf.float32, [None, None, 3, 4])
    found = exported(tf.nn.layer_norm(x, normal(4), 0.5, axis), {x: normal(3, 2, 3, 4)})
    assert found["LayerNormalization"] == is_one_op


def test_volumes_are_convolved_and_spread(exported):
    x = tf.placeholder(tf.float32, [None, 4, 5, 3, 2])
    y = tf.layers.conv3d_transpose(tf.layers.conv3d(x, 4, 2, padding="same"), 3, 3, 2, "same")
    exported(y, {x: normal(2, 4, 5, 3, 2)}, {x: normal(1, 4, 5, 3, 2)})


def test_searching(exported):
    edges, x = tf.placeholder(tf.float32, [2, None]), tf.placeholder(tf.float32, [2, None])
    found = [tf.searchsorted(edges, x, side, dtype) for side, dtype in [("left", tf.int32), ("right", tf.int64)]]
    exported(found, {edges: [[1, 2, 2], [0, 5, 6]], x: [[2, 0, 9, 1.5], [6, 5, -1, 0]]})


def test_what_a_detector_ends_with(exported):
    boxes, scores = tf.placeholder(tf.float32, [None, 4]), tf.placeholder(tf.float32, [None])
    kept = tf.image.non_max_suppression(boxes, scores, 12, 0.2)
    classes, places = tf.unique(kept % 3)
    extremes = [f(tf.gather(boxes, kept), places - 1, 3) for f in (tf.unsorted_segment_max, tf.unsorted_segment_min)]
    feeds = [{boxes: normal(n, 4), scores: normal(n, seed=1)} for n in (30, 9)]
    assert exported([kept, classes, places, *extremes], *feeds)["NonMaxSuppression"] == 1


CELLS = {
    "LSTM": lambda: cells.LSTMCell(6),
    "GRU": lambda: cells.GRUCell(6),
    "RNN": lambda: cells.BasicRNNCell(6, tf.nn.relu),
    "GRU LSTM": lambda: cells.MultiRNNCell(
        [cells.DropoutWrapper(cells.GRUCell(5), 1.0, tf.placeholder_with_default(1.0, [])), cells.BasicLSTMCell(6)]
    ),
    "Loop": lambda: cells.LSTMCell(6, use_peepholes=True, num_proj=3),
}


@pytest.mark.parametrize("kinds", CELLS)
@pytest.mark.parametrize("has_lengths", [False, True])
def test_recurrent_networks_become_onnxs_own_ops(exported, kinds, has_lengths):
    words, lengths = tf.placeholder(tf.int32, [None, None]), tf.placeholder(tf.int32, [None])
    x, cell = tf.nn.embedding_lookup(tf.get_variable("table", [20, 4]), words), CELLS[kinds]()
    first = tf.nest.map_structure(lambda zeros: zeros + 0.5, cell.zero_state(tf.shape(x)[0], tf.float32))
    outputs = tf.nn.dynamic_rnn(cell, x, lengths if has_lengths else None, first)
    feeds = [{words: integers(0, 20, len(n), t), lengths: n} for n, t in [([4, 0, 2], 5), ([9], 7)]]
    found = exported(outputs, *feeds)
    assert {name for name in ("RNN", "GRU", "LSTM", "Loop") if found[name]} == set(kinds.split())


def test_a_bidirectional_lstm(exported):
    x, lengths = tf.placeholder(tf.float32, [None, None, 3]), tf.placeholder(tf.int64, [None])
    outputs, _ = tf.nn.bidirectional_dynamic_rnn(cells.LSTMCell(4), cells.LSTMCell(4), x, lengths, dtype=tf.float32)
    assert exported(tf.concat(outputs, 2), {x: normal(2, 5, 3), lengths: [3, 5]})["LSTM"] == 2


@pytest.mark.parametrize(("padding", "kinds"), [(0.0, {"GRU"}), (1.0, {"GRU", "Loop"})])
def test_a_recurrent_loop_as_tensorflow_builds_it(exported, padding, kinds):
    """It has two counters, variables that never change, an array for the outputs, and one that only gradients need."""

    def body(count, time, state, outputs, tape, steps, lengths):
        output, new = cell(inputs.read(time), state)
        output = tf.where(time >= lengths, tf.fill(tf.shape(state), padding), output)
        arrays = outputs.write(time, output), tape.write(time, tf.cumprod(state))
        return count + 1, time + 1, tf.where(time >= lengths, state, new), *arrays, steps, lengths

    x, lengths, cell = tf.placeholder(tf.float32, [None, 2, 3]), tf.placeholder(tf.int32, [2]), cells.GRUCell(4)
    inputs, outputs, tape = (tf.TensorArray(tf.float32, tf.shape(x)[0]) for _ in range(3))
    inputs, longest = inputs.unstack(x), tf.reduce_max(lengths)
    start = [0, 0, tf.zeros([2, 4]), outputs, tape, tf.shape(x)[0], lengths]
    ends = tf.while_loop(lambda count, time, *rest: (count < rest[-2]) & (time < longest), body, start)
    stacked = tf.ensure_shape(ends[3].stack(), [None, 2, 4])
    found = exported([ends[2], stacked, ends[1]], {x: normal(5, 2, 3), lengths: [4, 1]})
    assert {name for name in ("GRU", "Loop") if found[name]} == kinds


def test_a_transformer(exported):
    def by_hand(x):
        centred = x - tf.reduce_mean(x, -1, keepdims=True)
        standard = centred * tf.rsqrt(tf.reduce_mean(tf.square(centred), -1, keepdims=True) + 1e-5)
        return standard * tf.Variable(1 + normal(8) / 4) + tf.Variable(normal(8))

    def from_moments(x):
        moments = tf.nn.moments(x, [2], keepdims=True)
        return tf.nn.batch_normalization(x, *moments, tf.Variable(normal(8)), tf.Variable(1 + normal(8) / 4), 1e-3)

    words = tf.placeholder(tf.int64, [None, None])
    batch, length = tf.unstack(tf.shape(words))
    x = tf.gather(tf.get_variable("words", [20, 8]), words) + tf.get_variable("places", [16, 8])[:length]
    parts = tf.split(tf.layers.dense(by_hand(x), 24), 3, -1)
    q, k, v = (tf.transpose(tf.reshape(part, [batch, length, 2, 4]), [0, 2, 1, 3]) for part in parts)
    scores = tf.matmul(q, k, transpose_b=True) / 2 - 1e4 * (1 - tf.linalg.band_part(tf.ones([length, length]), -1, 0))
    x += tf.reshape(tf.einsum("bhqk,bhkd->bqhd", tf.nn.softmax(scores), v), [batch, length, 8])
    wide = tf.layers.dense(from_moments(x), 16)
    x += tf.layers.dense(0.5 * wide * (1 + tf.erf(wide / 2**0.5)), 8)
    found = exported(x[:, -1], {words: integers(0, 20, 2, 5)}, {words: integers(0, 20, 3, 9)})
    assert (found["LayerNormalization"], found["ReduceMean"]) == (2, 0)


def test_layer_norm_gelu_groups_and_recomputation(exported):
    def block(x):
        y = tf.nn.conv2d(tf.nn.gelu(tf.contrib.layers.layer_norm(x, begin_norm_axis=3)), normal(2, 2, 2, 6), 1, "SAME")
        return tf.nn.conv2d_transpose(tf.nn.gelu(y, approximate=True), normal(2, 2, 2, 6), [2, 5, 5, 4], 1)

    x = tf.placeholder(tf.float32, [2, 5, 5, 4])
    found = exported(tf.recompute_grad(block)(x), {x: normal(2, 5, 5, 4)})
    assert (found["LayerNormalization"], found["ReduceMean"]) == (1, 0)


def test_what_only_looks_like_a_layer_norm_is_left_alone(exported):
    def standard(axis, variance_axis, keepdims=True):
        centred = x - tf.reduce_mean(x, axis, keepdims)
        return centred * tf.rsqrt(tf.reduce_mean(tf.square(centred), variance_axis, keepdims) + 1e-5)

    x = tf.placeholder(tf.float32, [4, 4])
    assert not exported([standard(0, 0), standard(1, 0), standard(1, 1, False)], {x: normal(4, 4)})[
        "LayerNormalization"
    ]


def test_conditionals_and_loops(exported):
    def body(i, y, rows):
        return i + 1, tf.cond(tf.equal(i % 2, 0), lambda: tf.tanh(y @ weights), lambda: y + x), rows.write(i, y[0])

    x, n, weights = tf.placeholder(tf.float32, [None, 3]), tf.placeholder(tf.int32, []), tf.Variable(normal(3, 3))
    _, y, rows = tf.while_loop(lambda i, *_: i < n, body, [0, x, tf.TensorArray(tf.float32, 0, dynamic_size=True)])
    outputs = y, rows.stack(), tf.scan(tf.add, x), tf.map_fn(lambda row: row * weights[0], x)
    found = exported(outputs, {x: normal(2, 3), n: 3}, {x: normal(4, 3), n: 1})
    assert (found["Loop"], found["If"]) == (3, 1)


FUNCTIONS = """
    abs acos acosh asin asinh atan atanh ceil cos cosh digamma erf erfc exp expm1 floor identity is_finite is_inf is_nan
    lgamma log log1p log_sigmoid negative reciprocal round rsqrt sigmoid sign sin sinh sqrt square stop_gradient tan
    tanh nn.elu nn.l2_loss nn.l2_normalize nn.leaky_relu nn.log_softmax nn.lrn nn.selu nn.softplus nn.softsign
    argsort norm rank reduce_logsumexp reduce_max reduce_min reduce_prod shape size sort zeros_like
"""
EXPRESSIONS = """
    [x % 0.7, x // -0.3, x ** 2, abs(x) ** x, tf.atan2(x, x[::-1]), tf.div_no_nan(x, tf.round(x)), tf.add_n([x, x, x])]
    [i % 3, i // -2, tf.truncatediv(i, -2), tf.maximum(i, 1), tf.cast(i, tf.bool), tf.reduce_mean(i, 0)]
    [tf.log1p(x * 1e-9), tf.squeeze(x[:1], 0)]
    [tf.reduce_any(x > 1, 1), tf.reduce_all(x > -1, [0, 3], True), tf.not_equal(i, 2) ^ (i > 0), tf.reduce_sum(x, [])]
    [tf.where(x[:, 0, 0, 0] > 0, x, -x), tf.where_v2(x > 0, x > 1, x < -1), tf.where(x > 1), tf.boolean_mask(x, x > 1)]
    [x[1], x[-1, ..., 2], x[:, None, ::-1, 1:-1], x[..., None, -2], x[:, i[0], : i[1] : 2], x[::-2, 1, None, ..., 1, :]]
    [tf.slice(x, [0, 1, 0, 1], [-1, 2, -1, 2]), tf.slice(x, [0, i[0], 0, 0], [1, -1, i[0], 1]), tf.reverse(x, [0, -1])]
    [*tf.split(x, [1, -1], 2), *tf.unstack(x, axis=3), tf.stack([x, -x], -1), tf.tile(x, [1, 2, 1, 2])]
    [tf.pad(x, [[0, 0], [1, 2], [0, 1], [2, 0]], mode) for mode in ("CONSTANT", "REFLECT", "SYMMETRIC")]
    [tf.pad(x, [[0, i[0]], [1, 0], [0, 0], [0, 0]], constant_values=2.5), tf.broadcast_to(x[0, 0], [2, 6, 4])]
    [tf.gather(x, abs(i), axis=2), tf.gather_nd(x, [[0, 1], [1, 3]]), tf.batch_gather(x, tf.argsort(x)[..., :2])]
    [tf.one_hot(i, 3), tf.one_hot(i, 4, 5, 2, axis=0), tf.sequence_mask(abs(i)), tf.range(i[0], 9, 2), tf.eye(i[1])]
    [tf.unsorted_segment_sum(tf.cast(i, tf.float32), i, 6), tf.scatter_nd(abs(i)[:, None], i, [7]), tf.roll(x, 2, 1)]
    [tf.argmax(x, 1), tf.argmin(x, -1, output_type=tf.int32), *tf.nn.top_k(x, 2), tf.cumsum(x, 1, True, True)]
    [tf.nn.softmax(x, 1), tf.nn.sigmoid_cross_entropy_with_logits(labels=x, logits=x), tf.clip_by_value(x, -1, 0.5)]
    [tf.nn.softmax_cross_entropy_with_logits(labels=x, logits=x), tf.tensordot(x, x[0, 0], [[2], [0]])]
    tf.nn.sparse_softmax_cross_entropy_with_logits(labels=tf.argmin(x, -1), logits=x)
    [tf.depth_to_space(x, 2), tf.space_to_depth(x[:, :4], 2), tf.linalg.band_part(x, 1, 2), tf.matmul(x, x, True)]
    [tf.nn.fused_batch_norm(x, w[0, 0, 0], w[0, 1, 0], w[1, 0, 0], abs(w[1, 1, 0]), is_training=t)[0] for t in (0, 1)]
    [f(x, [8, 13], *how) for f in resizers[:2] for how in ((), (True,), (False, None, True))]
    [tf.nn.conv2d(x, w, 2, [[0, 0], [1, 0], [2, 1], [0, 0]]), tf.nn.conv2d(x, w, 3, "SAME")]
    [tf.nn.conv2d(x, w[:1, :1], 2, "SAME"), tf.nn.depthwise_conv2d(x, w, 2, "SAME")]
    [tf.nn.conv1d(tf.nn.relu(tf.nn.conv1d(x[:, 0], w[0], 1, "SAME")), w[1], 2, "VALID")]
    tf.nn.conv2d_transpose(x, w, [tf.shape(x)[0], 14, 18, 4], 3, "SAME")
    tf.nn.conv2d_transpose(x, w, [tf.shape(x)[0], 16, 19, 4], 3, "VALID")
    [tf.nn.conv2d(x, w, 1, "SAME")[:, 1:, ::2, :3] * x[0, 0, 0, :3]]
    [tf.nn.max_pool(x, 2, 3, "SAME"), tf.nn.avg_pool(x, 2, 4, "SAME")]
    tf.nn.conv3d(x[..., None], w[..., None, :], [1, 1, 2, 1, 1], "SAME")
"""
CASES = [f"tf.{name}(x)" for name in FUNCTIONS.split()] + EXPRESSIONS.strip().split("\n    ")


@pytest.mark.parametrize("dims", [[3, 5, 6, 4], [None, None, None, 4]], ids=["static", "open"])
@pytest.mark.parametrize("expression", CASES, ids=lambda text: text[:50])
def test_ops(exported, expression, dims):
    x, i = tf.placeholder(tf.float32, dims), tf.placeholder(tf.int32, [dims[0] and 5])
    resizers = tf.image.resize_nearest_neighbor, tf.image.resize_bilinear
    outputs = eval(expression, {"tf": tf, "x": x, "i": i, "w": normal(2, 3, 4, 4), "resizers": resizers})
    exported(outputs, {x: normal(3, 5, 6, 4), i: [1, 4, -3, 0, 5]})


def test_another_packages_composite_is_written_as_its_decomposition(exported):
    definition, cube = extend.unary("ExportedCube", "cube", "`x ** 3`.")
    definition.decomposition(lambda x: x * x * x)
    x = tf.placeholder(tf.float32, [None])
    assert exported(cube(x), {x: normal(3)})["Mul"] == 2


def test_all_that_cannot_be_written_is_named_and_an_earlier_file_stays(reference, tmp_path):
    x, unfed, count = tf.placeholder(tf.float32, [2, 2]), tf.placeholder(tf.float32, name="rate"), tf.Variable(0)
    with tf.control_dependencies([count.assign_add(1, name="count")]):
        y = tf.py_func(np.sin, [x], tf.float32, name="sine") + tf.cumprod(x, name="product") * unfed
    (path := tmp_path / "model.onnx").write_bytes(b"earlier")
    reference.initialize()
    with pytest.raises(tf.errors.UnimplementedError) as raised:
        ts_onnx.export(reference, x, y, path)
    assert set(raised.value.message.splitlines()) == {
        f"cannot write {path}:",
        "  AssignAdd: an ONNX model cannot change a variable ('count')",
        "  Placeholder: it is not among the inputs, and has no fixed value ('rate')",
        "  PyFunc: ONNX has no such op ('sine')",
        "  Cumprod: ONNX has no such op ('product')",
    }
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"earlier"]


def test_any_tensor_can_be_an_input_or_an_output(reference, tmp_path):
    inner = tf.nn.relu(tf.placeholder(tf.float32, [None]), name="inner")
    ts_onnx.export(
        reference, "inner", {"same": inner, "fixed": tf.ones([1]), "twice": 2 * inner}, path := tmp_path / "a"
    )
    assert [y.tolist() for y in in_onnxruntime(path, {"inner": np.float32([-1])})] == [[-1], [1], [-2]]


def test_weights_that_are_too_large_for_one_file_go_beside_it(reference, tmp_path, monkeypatch):
    monkeypatch.setattr(exporting, "_MOST_BYTES_INSIDE", 1000)
    x, path = tf.placeholder(tf.float32, [1, 40], "x"), tmp_path / "new" / "model.onnx"
    y = x @ tf.Variable(normal(40, 40))
    reference.initialize()
    for _ in range(2):
        ts_onnx.export(reference, x, y, path)
    assert path.stat().st_size < 1000
    assert path.with_name("model.onnx.data").stat().st_size == 6400
    assert_all_close(backend.run_model(path, normal(1, 40)), [normal(1, 40) @ normal(40, 40)])
