"""Attention that is spelt out runs as one op, with its gradient, and gives what its separate steps give."""

import numpy as np
import pytest

import tensor_stream as tf
from support import assert_all_close, normal
from ts_opencl.codegen.gpu import schedule
from ts_opencl.lowering import attention

BATCH, HEADS, QUERIES, KEYS, DEPTH = 2, 2, 18, 21, 8


@pytest.fixture(autouse=True)
def fuses_any_size(monkeypatch):
    monkeypatch.setattr(attention, "_WORTH_FUSING", 0)
    monkeypatch.setattr(schedule, "_WORTH_SAVING_SCORES", 0)


def by_head(x):
    return tf.transpose(x, [0, 2, 1, 3])


def plain(q, k, v, scoring=lambda s: s / 3, weighting=lambda p: p):
    return by_head(weighting(tf.nn.softmax(scoring(tf.matmul(by_head(q), by_head(k), transpose_b=True)))) @ by_head(v))


def padding():
    return (normal(BATCH, 1, 1, KEYS) > -0.5).astype(np.float32)


def lower_triangle():
    return tf.matrix_band_part(tf.ones([QUERIES, KEYS]), -1, 0)


def old_dropout(p):
    return p / 0.7 * tf.floor(0.7 + tf.random_uniform(tf.shape(p), seed=1))


def with_einsum(q, k, v):
    return tf.einsum("bhqk,bkhd->bqhd", tf.nn.softmax(tf.einsum("bqhd,bkhd->bhqk", q, k) * 0.3), v)


def keys_first(q, k, v):
    return tf.einsum("acbe,aecd->abcd", tf.nn.softmax(tf.einsum("aecd,abcd->acbe", k, q * 0.3)), v)


def one_matrix(q, k, v):
    return tf.nn.softmax(q[0, :, 0] @ tf.transpose(k[0, :, 0])) @ v[0, :, 0, :5]


FORMS = {
    "plain": plain,
    "added mask": lambda *x: plain(
        *x, lambda s: s * 0.3 + (1 - padding()) * -1e4, lambda p: tf.nn.dropout(p, 0.8, seed=1)
    ),
    "multiplied mask": lambda *x: plain(
        *x, lambda s: s * lower_triangle() - 1e10 * (1 - lower_triangle()), old_dropout
    ),
    "infinite mask": lambda *x: plain(
        *x, lambda s: tf.where_v2(lower_triangle() < 1, -np.inf, s) + normal(HEADS, QUERIES, 1)
    ),
    "public": lambda q, k, v: tf.nn.dot_product_attention(
        q,
        k[:, :, :1],
        v[:, :, :1],
        normal(HEADS, QUERIES, KEYS),
        padding() > 0,
        is_causal=True,
        dropout_rate=0.1,
        seed=2,
    ),
    "einsum": with_einsum,
    "keys first": keys_first,
    "one matrix": one_matrix,
}


def operands(session, queries=QUERIES, keys=KEYS, depth=DEPTH):
    return [session.feed(normal(BATCH, rows, HEADS, depth, seed=at)) for at, rows in enumerate((queries, keys, keys))]


def fused(planned):
    nodes = (node for stage in planned for segment in stage.work.segments for node, _ in segment.steps)
    return {node.type for node in nodes if node.type.startswith("Attention")}


def results(session, form, inputs=None):
    inputs = inputs or operands(session)
    y = form(*inputs)
    return [y, *tf.gradients(tf.sin(y), inputs)]


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_each_form_is_fused_with_its_gradient(opencl, reference, planned, form):
    fetches = results(opencl, form)
    expected = reference.run(fetches, opencl.feeds)
    assert not fused(planned)
    assert_all_close(opencl.run(fetches), expected)
    assert fused(planned) == {"Attention", "AttentionGrad"}


@pytest.mark.parametrize(
    "sizes", [(70, 40, 3), *(pytest.param(x, marks=pytest.mark.large) for x in [(400, 300, 64), (256, 256, 128)])]
)
def test_several_blocks(opencl, reference, sizes):
    fetches = results(opencl, lambda *x: tf.nn.dot_product_attention(*x, is_causal=True), operands(opencl, *sizes))
    assert_all_close(opencl.run(fetches), reference.run(fetches, opencl.feeds))


@pytest.mark.large
def test_lengths_that_change_share_a_plan(opencl, reference, planned):
    inputs = [tf.placeholder(tf.float32, [None, None, HEADS, DEPTH]) for _ in range(3)]
    fetches = results(opencl, lambda *x: tf.nn.dot_product_attention(*x, is_causal=True), inputs)
    for queries, keys in [(140, 200), (133, 250), (255, 170)]:
        feeds = {
            x: normal(3, rows, HEADS, DEPTH, seed=at) for at, (x, rows) in enumerate(zip(inputs, (queries, keys, keys)))
        }
        assert_all_close(opencl.run(fetches, feeds), reference.run(fetches, feeds))
    assert len([stage for stage in planned if fused([stage])]) == 1


@pytest.mark.parametrize("wanted", [[], [0], [2]])
def test_only_some_gradients(opencl, reference, planned, wanted):
    inputs = operands(opencl)
    fetches = [y := plain(*inputs), *(tf.gradients(y * y, inputs[at])[0] for at in wanted)]
    assert_all_close(opencl.run(fetches), reference.run(fetches, opencl.feeds))
    assert len(fused(planned)) == 1 + len(wanted)


def test_scores_that_something_else_needs_are_stored(opencl, reference, planned):
    inputs, bias, seen = operands(opencl), opencl.feed(normal(QUERIES, KEYS)), []
    y = plain(*inputs, lambda s: s + bias, lambda p: seen.append(p) or p)
    halved = plain(*inputs, weighting=lambda p: p / 2 + tf.stop_gradient(p) / 2)
    for fetches in ([y, seen[0]], tf.gradients(y * y, [*inputs, bias]), tf.gradients(halved * halved, inputs)):
        assert_all_close(opencl.run(fetches), reference.run(fetches, opencl.feeds))
    assert not fused(planned)


def test_a_product_by_the_transposed_weights_need_be_no_gradient(opencl, reference):
    x, centres = opencl.feed(normal(2, QUERIES, DEPTH)), opencl.feed(normal(2, KEYS, DEPTH, seed=1))
    shares = tf.nn.softmax(tf.matmul(x, centres, transpose_b=True))
    clustered = shares @ tf.matmul(shares, x, transpose_a=True)
    for fetches in ([clustered], [shares @ centres, tf.matmul(shares, x[..., :3], transpose_a=True)]):
        assert_all_close(opencl.run(fetches), reference.run(fetches, opencl.feeds))


def test_the_composites_decompose(opencl, reference, monkeypatch):
    from tensor_stream._src.planning import attention as pattern

    monkeypatch.setattr(pattern, "_takes", lambda *_: True)
    fetches = results(opencl, FORMS["public"])
    assert_all_close(reference.run(fetches, opencl.feeds), opencl.run(fetches))


@pytest.mark.large
def test_memory_is_linear_in_the_length(opencl, compiled):
    length, depth = 8192, 64
    inputs = [tf.placeholder(tf.float32, [None, length, 12, depth]) for _ in range(3)]
    fetches = results(opencl, lambda *x: tf.nn.dot_product_attention(*x, is_causal=True, dropout_rate=0.1), inputs)
    explanation = opencl.explain(fetches, dict.fromkeys(inputs, np.zeros((1, length, 12, depth), np.float32)))
    stored = [term for launch in compiled[0].launches for task in launch.tasks for term in task.stores]
    assert max(int(term.size) for term in stored) == length * 12 * depth
    assert 0 < explanation.scratch_bytes < 2**28
