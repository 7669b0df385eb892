import itertools

import numpy as np
import pytest

import tensor_stream as tf
from support import assert_all_close, assert_close, integers, normal

large = pytest.mark.large


@pytest.mark.parametrize(
    ("rows", "depth", "columns"),
    [
        (1, 1, 1),
        (1, 131, 1),
        (5, 7, 3),
        (17, 19, 33),
        (40, 3, 70),
        (36, 24, 68),
        (3, 0, 2),
        (0, 3, 2),
        (3, 2100, 2),
        pytest.param(300, 270, 140, marks=large),
        pytest.param(1601, 33, 1500, marks=large),
        pytest.param(20000, 9, 6, marks=large),
    ],
)
def test_matmul_in_every_transposition(session, rows, depth, columns):
    a, b = normal(rows, depth), normal(depth, columns, seed=1)
    products = [
        tf.matmul(session.feed(a.T if flip_a else a), session.feed(b.T if flip_b else b), flip_a, flip_b)
        for flip_a, flip_b in itertools.product([False, True], repeat=2)
    ]
    assert_all_close(session.run(products), [a.astype(float) @ b] * 4, "float32")


@pytest.mark.parametrize("dtype", ["float16", "float64", "int32", "int64", "uint8"])
def test_matmul_dtypes(session, dtype):
    a, b = integers(0, 9, 5, 9, dtype=dtype), integers(0, 9, 9, 11, dtype=dtype)
    assert_close(session.run(session.feed(a) @ tf.constant(b)), a @ b)


@pytest.mark.parametrize("shapes", [((2, 3, 4, 5), (2, 3, 5, 6)), ((2, 4, 5), (5, 3)), ((2, 1, 2, 3), (4, 3, 2))])
def test_stacks_of_matrices_broadcast(session, shapes):
    a, b = (normal(*shape) for shape in shapes)
    assert_close(session.run(session.feed(a) @ session.feed(b)), a @ b)


@pytest.mark.parametrize(
    ("rows", "depth", "columns"), [(68, 12, 72), (132, 20, 136), pytest.param(520, 2052, 260, marks=large)]
)
def test_static_sizes_and_an_update_as_the_epilogue(session, rows, depth, columns):
    a, b, bias = normal(rows, depth), normal(depth, columns), normal(columns)
    totals = [tf.Variable(normal(rows, columns)) for _ in range(2)]
    products = [tf.matmul(a, b), tf.matmul(a.T, b.T, True, True)]
    session.initialize()
    got = session.run([total.assign_add(tf.nn.relu(product + bias)) for total, product in zip(totals, products)])
    assert_all_close(got, [normal(rows, columns) + np.maximum(a.astype(float) @ b + bias, 0)] * 2, "float32")


def test_matmul_of_views(session):
    a, row = normal(6, 4), normal(5)
    product = tf.transpose(session.feed(a)) @ tf.broadcast_to(session.feed(row), [6, 5]) @ tf.ones([5, 2])
    assert_close(session.run(product), a.T @ np.broadcast_to(row, (6, 5)) @ np.ones((5, 2), "float32"))


def convolve(images, filter, weights, strides, dilations, pads):
    """The convolution and, under `weights`, both its gradients, one multiplication at a time."""
    result, for_images, for_filter = (np.zeros(array.shape) for array in (weights, images, filter))
    for (y, x), (dy, dx) in itertools.product(np.ndindex(weights.shape[1:3]), np.ndindex(filter.shape[:2])):
        row, column = np.array([y, x]) * strides + np.array([dy, dx]) * dilations - pads
        if 0 <= row < images.shape[1] and 0 <= column < images.shape[2]:
            result[:, y, x] += images[:, row, column] @ filter[dy, dx]
            for_images[:, row, column] += weights[:, y, x] @ filter[dy, dx].T
            for_filter[dy, dx] += images[:, row, column].T @ weights[:, y, x]
    return result, for_images, for_filter


@pytest.mark.parametrize(
    ("images", "filter", "strides", "dilations", "padding", "pads", "outputs"),
    [
        ((2, 6, 6, 3), (2, 2, 3, 3), (1, 1), (1, 1), "SAME", (0, 0), (6, 6)),
        ((2, 7, 6, 2), (3, 3, 2, 4), (2, 2), (1, 1), "SAME", (1, 0), (4, 3)),
        ((1, 8, 9, 1), (6, 6, 1, 5), (1, 1), (1, 1), "SAME", (2, 2), (8, 9)),
        ((2, 8, 7, 3), (3, 2, 3, 2), (2, 3), (1, 1), "VALID", (0, 0), (3, 2)),
        ((1, 7, 7, 2), (1, 1, 2, 9), (3, 3), (1, 1), "SAME", (0, 0), (3, 3)),
        ((1, 3, 3, 2), (5, 5, 2, 1), (2, 2), (1, 1), "SAME", (2, 2), (2, 2)),
        ((2, 7, 7, 2), (3, 2, 2, 2), (1, 2), (2, 1), "SAME", (2, 0), (7, 4)),
        ((1, 8, 8, 1), (2, 2, 1, 2), (2, 2), (3, 2), "VALID", (0, 0), (3, 3)),
        ((1, 4, 5, 2), (3, 3, 2, 2), (2, 1), (1, 1), [[0, 0], [5, 0], [1, 4], [0, 0]], (5, 1), (4, 8)),
        ((2, 6, 5, 8), (3, 3, 8, 12), (2, 1), (1, 1), "SAME", (0, 1), (3, 5)),
        ((0, 4, 4, 2), (3, 3, 2, 2), (1, 1), (1, 1), "SAME", (1, 1), (4, 4)),
        pytest.param((21, 28, 28, 6), (5, 5, 6, 12), (2, 2), (1, 1), "SAME", (1, 1), (14, 14), marks=large),
        pytest.param((9, 17, 15, 70), (3, 3, 70, 150), (1, 1), (1, 1), "SAME", (1, 1), (17, 15), marks=large),
    ],
)
@pytest.mark.parametrize("is_static", [True, False], ids=["static", "open"])
def test_convolution_and_its_gradients(session, images, filter, strides, dilations, padding, pads, outputs, is_static):
    values = normal(*images), normal(*filter), normal(images[0], *outputs, filter[3])
    x, w = (tf.placeholder(tf.float32, shape if is_static else [None] * 4) for shape in (images, filter))
    y = tf.nn.conv2d(x, w, strides, padding, dilations=dilations)
    got = session.run([y, *tf.gradients(y, [x, w], values[2])], {x: values[0], w: values[1]})
    assert_all_close(got, convolve(*values, strides, dilations, pads), "float32")


def test_channels_first(session):
    images, filter = normal(2, 5, 6, 3), normal(3, 3, 3, 2)
    last = tf.nn.conv2d(session.feed(images), filter, [1, 2, 1, 1], "SAME")
    first = tf.nn.conv2d(session.feed(images.transpose(0, 3, 1, 2)), filter, [1, 1, 2, 1], "SAME", data_format="NCHW")
    assert_close(*session.run([tf.transpose(first, [0, 2, 3, 1]), last]))
