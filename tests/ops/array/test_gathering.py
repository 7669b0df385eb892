import numpy as np
import pytest

import tensor_stream as tf
from support import assert_all_close, assert_close, integers, normal


def dense_gradient(y, x, weights):
    return tf.convert_to_tensor(tf.gradients(y, x, weights)[0])


def test_repeated_indices_add_their_gradients(session):
    value, indices = normal(4, 5, 4), integers(0, 4, 2, 6, dtype="int64")
    x, at, fetches, expected = session.feed(value), session.feed(indices), [], []
    for axis in range(3):
        taken, sums = np.take(value, indices, axis), np.zeros_like(value)
        weights = normal(*taken.shape)
        np.add.at(sums, (slice(None),) * axis + (indices,), weights)
        y = tf.gather(x, at, axis=axis)
        fetches += [y, dense_gradient(y, x, weights)]
        expected += [taken, sums]
    assert_all_close(session.run(fetches), expected)


def test_each_example_can_have_its_own_indices(session):
    value, indices = normal(2, 4, 3), integers(0, 3, 2, 5)
    x, at = session.feed(value), session.feed(indices)
    rows, columns = tf.gather(x, at, batch_dims=1), tf.gather(x, at, axis=-1, batch_dims=1)
    assert (rows.shape.as_list(), columns.shape.as_list()) == ([None, 5, 3], [None, 4, 5])
    expected = [np.take_along_axis(value, indices[:, :, None], 1), np.take_along_axis(value, indices[:, None], 2)]
    assert_all_close(session.run([rows, columns]), expected)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"outside the range \[0, 4\)"):
        session.run([rows, columns], {at: np.where(np.eye(2, 5), 0, [[4], [0]])})


def test_an_index_out_of_range_is_refused(session):
    at = session.feed([0], "int64")
    taken = tf.gather(session.feed(normal(4, 3)), at)
    for index in (4, -1, 2**32):
        with pytest.raises(tf.errors.InvalidArgumentError, match=r"outside the range \[0, 4\)"):
            session.run(taken, {at: [index]})


def test_segment_sums_drop_negative_ids(session):
    value, ids, weights = normal(40, 3), integers(-1, 4, 40), normal(5, 3)
    x = session.feed(value)
    sums, nothing = tf.unsorted_segment_sum(x, session.feed(ids), 5), tf.unsorted_segment_sum(x, [-1] * 40, 0)
    got = session.run([sums, dense_gradient(sums, x, weights), dense_gradient(nothing, x, None)])
    members = (ids == np.arange(5)[:, None]).astype("float32")
    assert_all_close(got, [members @ value, members.T @ weights, np.zeros_like(value)])


@pytest.mark.parametrize(("length", "k"), [(7, 7), pytest.param(700, 300, marks=pytest.mark.large)])
def test_top_k_takes_nan_first_and_keeps_ties_in_order(session, length, k):
    floats = np.round(normal(3, length) * 2)
    floats[0, [2, -1]], floats[1, :3] = np.nan, [-np.inf, np.inf, -0.0]
    values = [floats, integers(-128, 128, 3, length, dtype="int8"), integers(0, 9, length, dtype="uint64")]
    for got, value in zip(session.run([tf.nn.top_k(session.feed(value), k) for value in values]), values, strict=True):
        keys = np.nan_to_num(value.astype(float), nan=np.inf)  # which makes the infinities finite
        order = np.argsort(-keys, kind="stable")[..., :k]
        assert_close(got.indices, order, "int32")
        np.testing.assert_array_equal(got.values, np.take_along_axis(value, order, -1), strict=True)


def test_the_gradient_of_top_k_goes_to_the_chosen(session):
    x = session.feed([[1, 5, 5, 7], [4, 3, 2, 1]], "float32")
    grad = dense_gradient(tf.nn.top_k(x, 2).values, x, np.float32([[1, 2], [3, 4]]))
    assert session.run(grad).tolist() == [[0, 2, 0, 1], [3, 4, 0, 0]]


def test_invert_permutation(session):
    order = np.random.default_rng(0).permutation(20)
    x = session.feed(order)
    inverse = tf.invert_permutation(x)
    assert_close(session.run(inverse), np.argsort(order))
    with pytest.raises(tf.errors.InvalidArgumentError, match="not a permutation"):
        session.run(inverse, {x: order // 2})


def test_where(session):
    a, b = normal(3, 2, 4), normal(3, 2, 4, seed=1)
    x, y, rows = session.feed(a), session.feed(b), np.array([True, False, True])
    got = session.run([tf.where(x > y), tf.where(x > y, x, y), tf.where(session.feed(rows), x, y)])
    assert_all_close(got, [np.argwhere(a > b), np.maximum(a, b), np.where(rows[:, None, None], a, b)])


def test_partitions_keep_their_order(session):
    value, numbers = normal(9, 2), integers(0, 3, 9)
    parts = tf.dynamic_partition(session.feed(value), session.feed(numbers), 4)
    assert_all_close(session.run(parts), [value[numbers == number] for number in range(4)])


def test_a_stitched_slice_that_is_replaced_gets_no_gradient(session):
    first, second = session.feed([1, 2, 3], "float32"), session.feed([4, 5], "float32")
    result = tf.dynamic_stitch([[0, 2, 0], [2, 1]], [first, second])
    got = session.run([result, *tf.gradients(result, [first, second], np.float32([10, 20, 30]))])
    assert [part.tolist() for part in got] == [[3, 5, 4], [0, 0, 10], [30, 20]]


def test_setdiff1d_keeps_order_and_repeats(session):
    value, unwanted = integers(0, 6, 12), np.int32([1, 4, 9])
    kept = np.flatnonzero(~np.isin(value, unwanted))
    assert_all_close(session.run(tf.setdiff1d(session.feed(value), unwanted, tf.int64)), [value[kept], kept])


def test_embeddings_in_shards_and_clipped(session):
    table, ids = normal(7, 3), integers(0, 7, 2, 4)
    at, lookup = session.feed(ids), tf.nn.embedding_lookup
    by_turns = lookup([session.feed(table[start::3]) for start in range(3)], at)
    in_order = lookup([session.feed(shard) for shard in np.array_split(table, 3)], at, "div")
    got = session.run([by_turns, in_order, lookup(session.feed(table), at, max_norm=1.5)])
    rows = table[ids]
    assert_all_close(got, [rows, rows, rows * np.minimum(1.5 / np.linalg.norm(rows, axis=-1, keepdims=True), 1)])
