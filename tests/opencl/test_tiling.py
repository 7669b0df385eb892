"""Shapes that are large enough for the schedules that only large work gets."""

import numpy as np
import pytest

import tensor_stream as tf
from support import assert_all_close, integers, normal

pytestmark = pytest.mark.slow


def test_transposing_in_tiles(session):
    matrix, stack, small = normal(131, 127), integers(0, 99, 3, 70, 2, 41, dtype="int8"), normal(131)
    x, y = session.feed(matrix), session.feed(stack)
    got = session.run([tf.transpose(x) * 2 + session.feed(small), tf.transpose(y, [0, 3, 2, 1])])
    assert_all_close(got, [matrix.T * 2 + small, stack.transpose(0, 3, 2, 1)])


def test_long_rows_are_reduced_by_vectors(session):
    rows = normal(2, 4100)
    x, exponentials = session.feed(rows), np.exp(rows.astype(float))
    got = session.run([tf.nn.softmax(x), tf.reduce_min(x, 1), tf.reduce_sum(x * x[:1], 1)])
    assert_all_close(got, [exponentials / exponentials.sum(1, keepdims=True), rows.min(1), rows @ rows[0]], "float32")


@pytest.mark.large
@pytest.mark.parametrize("rows", [140, 141])
def test_a_transposed_left_factor_is_packed_for_several_sweeps(session, rows):
    a, b, c = normal(150, rows), normal(150, 72), normal(150, 64)
    x, y, z = map(tf.Variable, (a, b, c))
    session.initialize()
    assert_all_close(session.run([tf.matmul(x, y, True), tf.matmul(x, z, True)]), [a.T @ b, a.T @ c])


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32"])
@pytest.mark.parametrize("columns", [2, 3, 7, 37])
def test_a_transposed_right_factor_is_packed_four_steps_at_a_time(session, dtype, columns):
    a, b = integers(-9, 9, 5, 12, dtype=dtype), integers(-9, 9, columns, 12, dtype=dtype)
    x, y = tf.Variable(a), tf.Variable(b)
    session.initialize()
    got = session.run([tf.matmul(x, right, transpose_b=True) for right in (y, session.feed(b))])
    np.testing.assert_array_equal(got, [a @ b.T] * 2)


def test_products_of_one_row(session):
    row, matrix, rows, matrices = normal(1, 37), normal(37, 21), normal(3, 1, 9), normal(3, 9, 5)
    x, y, xs, ys = map(tf.Variable, (row, matrix, rows, matrices))
    session.initialize()
    got = session.run(
        [x @ y, tf.matmul(x[:, :21], y, transpose_b=True), xs @ ys, tf.matmul(y[:, :1], y, True), x[:, :1] @ x]
    )
    assert_all_close(
        got, [row @ matrix, row[:, :21] @ matrix.T, rows @ matrices, matrix[:, :1].T @ matrix, row[:, :1] @ row]
    )


@pytest.mark.large
@pytest.mark.parametrize(("batch", "depth"), [((), 401), ((2,), 40)])
def test_a_transposed_left_factor_is_turned_for_a_wide_result(session, batch, depth):
    a, b = normal(*batch, depth, 131), normal(*batch, depth, 530)
    x, y = tf.Variable(a), session.feed(b)
    session.initialize()
    got = session.run([tf.matmul(x, y, True), tf.matmul(x[..., 2:], y, True)])
    assert_all_close(got, [a.swapaxes(-1, -2) @ b, a.swapaxes(-1, -2)[..., 2:, :] @ b])


@pytest.mark.large
@pytest.mark.parametrize("batch", [(), (1,)])
def test_a_turned_left_factor_is_cut_into_chunks_of_depth(session, batch):
    a, b = normal(*batch, 8195, 128), normal(*batch, 8195, 512)
    assert_all_close([session.run(tf.matmul(session.feed(a), session.feed(b), True))], [a.swapaxes(-1, -2) @ b])


@pytest.mark.large
def test_a_long_product_updates_a_variable_in_its_epilogue(session):
    a, b, start = normal(521, 801), normal(801, 650), normal(521, 650)
    variable = tf.Variable(start)
    session.initialize()
    assert_all_close(session.run([variable.assign_sub(session.feed(a) @ session.feed(b))]), [start - a @ b])


@pytest.mark.parametrize("shape", [(3, 5), (3, 16), (2, 300), (300,)])
def test_a_dear_function_serves_several_sweeps_of_a_row(session, shape):
    rows = normal(*shape)
    x, exponentials = session.feed(rows), np.exp(rows.astype(float))

    def shares(powers, total):
        waves = powers - total(powers) / shape[-1]
        return [powers / total(powers), waves * powers / total(waves * waves), total(powers * waves)]

    got = session.run(shares(tf.exp(x), lambda each: tf.reduce_sum(each, -1, keepdims=True)))
    assert_all_close(got, shares(exponentials, lambda each: each.sum(-1, keepdims=True)), "float32")


@pytest.mark.large
@pytest.mark.parametrize("shape", [(2**11, 2**12), (2**11 + 1, 2**12 + 3)])
def test_results_larger_than_the_caches(session, shape):
    rows = normal(*shape)
    x, exponentials = session.feed(rows), np.exp(rows)
    assert_all_close(session.run([x * 2, tf.transpose(x), x + x[0]]), [rows * 2, rows.T, rows + rows[0]])
    assert_all_close([session.run(tf.nn.softmax(x))], [exponentials / exponentials.sum(1, keepdims=True)])
