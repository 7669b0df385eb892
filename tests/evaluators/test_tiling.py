"""Shapes that are large enough for the schedules that only large work gets."""

import numpy as np
import pytest

import tensor_stream as tf
from support import assert_all_close, integers, normal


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
