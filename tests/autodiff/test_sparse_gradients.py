"""Which gradients are IndexedSlices. Norms, clipping and momentum treat those differently from tensors."""

import numpy as np
import pytest

import tensor_stream as tf
from support import assert_close, normal


def summed(term, count=3):
    return tf.while_loop(lambda i, _: i < count, lambda i, s: (i + 1, s + tf.reduce_sum(tf.sin(term(i)))), (0, 0.0))[1]


SLICES = {
    "row": lambda x, i: x[i],
    "from the end": lambda x, i: x[-1 - i],
    "same row": lambda x, i: x[i * 0],
    "part of a row": lambda x, i: x[i, 1:, None],
    "column": lambda x, i: x[:, i, :],
    "after an index": lambda x, i: x[None, 1, i],
    "after an ellipsis": lambda x, i: x[..., i, None, ::2],
    "two indices": lambda x, i: x[i, :, 2 - i],
    "two axes": lambda x, i: x[i][0] + x[:, i][1],
    "with a gather": lambda x, i: x[i] + tf.gather(x, [0, i]),
    "window": lambda x, i: tf.slice(x, [i, 0, 0], [3, -1, 2]),
    "inner window": lambda x, i: tf.slice(x, [0, i, 0], [-1, 2, -1]),
}


@pytest.mark.parametrize("count", [0, 3])
@pytest.mark.parametrize("cut", SLICES.values(), ids=SLICES)
def test_slices_in_a_loop_have_the_dense_gradient_of_the_unrolled_graph(reference, cut, count):
    x = reference.feed(normal(5, 4, 3))
    (looped,) = tf.gradients(summed(lambda i: cut(x, i), reference.feed(count, "int32")), x)
    (unrolled,) = tf.gradients([x * 0, *(tf.sin(cut(x, i)) for i in range(count))], x)
    assert isinstance(looped, tf.Tensor)
    assert looped.shape.as_list() == [None, 4, 3]
    assert_close(*reference.run([looped, unrolled]))


def test_slices_in_nested_loops(session):
    x = session.feed(values := normal(2, 4))
    (grad,) = tf.gradients(summed(lambda i: tf.asin(summed(lambda j: x[:, j], i) / 9)), x)
    assert_close(session.run(grad), np.cos(values) * np.float32([2, 1, 0, 0]) / 9)


@pytest.mark.parametrize("name", ["row", "part of a row", "column", "window", "inner window"])
def test_an_iteration_of_the_gradient_makes_nothing_as_large_as_the_whole(graph, name):
    x = tf.ones([50, 40, 3])
    tf.gradients(summed(lambda i: SLICES[name](x, i)), x)
    inside = [y for op in graph.get_operations() if op._branch for y in op.outputs]
    assert inside
    assert not [y for y in inside if y.shape == x.shape]


def test_a_slices_gradient_is_dense_after_a_graph_file(graph):
    x = tf.placeholder(tf.float32, [4, 2], "x")
    tf.identity(summed(lambda i: x[i]), "y")
    with tf.Graph().as_default():
        x, y = tf.import_graph_def(graph.as_graph_def(), return_elements=["x:0", "y:0"])
        assert isinstance(tf.gradients(y, x)[0], tf.Tensor)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: tf.repeat(x, 2, axis=0),
        lambda x: tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(2), x, time_major=True, dtype=tf.float32)[0],
        lambda x: tf.TensorArray(tf.float32, 3).unstack(x).gather([0, 0]),
        lambda x: tf.boolean_mask(x, [True, False, True]),
    ],
)
def test_functions_built_on_gather_have_dense_gradients(function):
    x = tf.ones([3, 2, 2])
    assert isinstance(tf.gradients(function(x), x)[0], tf.Tensor)


TABLES = {
    "cast": lambda a, b: tf.cast(a, tf.float64),
    "negation": lambda a, b: -a,
    "add_n": lambda a, b: tf.add_n([a, b]),
    "ensure_shape": lambda a, b: tf.ensure_shape(a, [4, 2]),
    "default": lambda a, b: tf.placeholder_with_default(a, [None, 2]),
    "first rows": lambda a, b: tf.concat([a, b], 0),
    "last rows": lambda a, b: tf.concat([b[:1], -a], -2),
    "columns": lambda a, b: tf.concat([b, a], 1),
}


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
@pytest.mark.parametrize("look_up", [tf.gather, lambda table, ids: tf.gather_nd(table, ids[:, None])])
def test_a_sparse_gradient_stays_sparse_on_its_way_to_a_table(reference, table, look_up):
    a, b, ids = tf.Variable(normal(4, 2)), tf.Variable(normal(4, 2, seed=1)), reference.feed([3, 0, 3], "int64")
    (sparse,) = tf.gradients(tf.sin(look_up(table(a, b), ids)), a)
    (dense,) = tf.gradients(tf.sin(look_up(table(a, b) * 1, ids)), a)
    reference.initialize()
    indices, got, expected = reference.run([sparse.indices, tf.convert_to_tensor(sparse), dense])
    assert_close(got, expected)
    assert set(indices) == set(np.flatnonzero(expected.any(1)))


def test_some_functions_keep_slices_sparse(reference):
    slices = tf.IndexedSlices(tf.constant([1.0, 2]), tf.constant([3, 3]), tf.constant([5]))
    got = reference.run([tf.identity(slices), -slices, tf.cast(slices, tf.float64), *tf.tuple([slices])])
    assert [each.values.tolist() for each in got] == [[1, 2], [-1, -2], [1, 2], [1, 2]]
    assert [each.indices.tolist() for each in got] == [[3, 3]] * 4
    assert got[2].values.dtype == np.float64


@pytest.mark.parametrize(("unique", "rows"), [(False, [1, 1, 2]), (True, [1, 2])])
def test_unique_embeddings_repeat_no_row(reference, unique, rows):
    embedded = tf.contrib.layers.embed_sequence(reference.feed([[1, 1, 2]]), 4, 2, unique)
    (table,) = tf.trainable_variables()
    assert embedded.shape.as_list() == [None, 3, 2]
    reference.initialize()
    assert_close(reference.run(embedded), reference.run(table)[[[1, 1, 2]]])
    assert reference.run(tf.gradients(embedded, table)[0].indices).tolist() == rows
