import numpy as np
import pytest

import tensor_stream as tf

DENSE = np.array([[0, 1], [0, 0], [2, 3]], "float32")
PARTS = [[2, 1], [0, 1], [2, 0]], [3.0, 1.0, 2.0], [3, 2]
OTHER = np.arange(6, dtype="float32").reshape(2, 3)


def test_products_and_their_gradients_are_those_of_the_dense_matrix(reference):
    sparse, other = tf.SparseTensor(*PARTS), tf.constant(OTHER)
    product = tf.sparse_tensor_dense_matmul(sparse, other)
    of_values, of_other = tf.gradients(product, [sparse.values, other])
    assert product.shape == [3, 3]
    assert isinstance(of_other, tf.Tensor)  # or an optimizer would skip the rows that are not used
    results = reference.run([product, tf.sparse.matmul(sparse, other, True, True), of_values, of_other])
    for result, expected in zip(results, [DENSE @ OTHER, DENSE.T @ OTHER.T, [12, 12, 3], DENSE.T @ np.ones((3, 3))]):
        np.testing.assert_array_equal(result, expected)


def test_feeding_and_fetching(reference):
    sparse = tf.sparse_placeholder(tf.float32)
    kept = tf.sparse_retain(sparse * [2.0, 4.0] / 2, [True, False, True])
    value, dense = reference.run([kept, tf.sparse_tensor_to_dense(sparse)], {sparse: PARTS})
    assert isinstance(value, tf.SparseTensorValue)
    assert [part.tolist() for part in value] == [[[2, 1], [2, 0]], [6, 2], [3, 2]]
    np.testing.assert_array_equal(dense, DENSE)
    assert reference.run(sparse.values, {sparse: value}).tolist() == [6, 2]


def test_sizes_that_do_not_match(reference):
    with pytest.raises(ValueError, match="inner sizes differ"):
        tf.sparse_tensor_dense_matmul(tf.SparseTensor(*PARTS), OTHER.T)
    sparse = tf.sparse_placeholder(tf.float32)
    with pytest.raises(tf.errors.InvalidArgumentError, match="inner sizes differ"):
        reference.run(tf.sparse_tensor_dense_matmul(sparse, OTHER.T), {sparse: PARTS})
    with pytest.raises(TypeError, match="expected a SparseTensor"):
        tf.sparse_tensor_dense_matmul(DENSE, OTHER)


def test_sparse_indices_are_validated(session):
    repeated, unsorted = session.feed([[0, 1], [0, 1]]), session.feed([[1, 0], [0, 1]])
    for dense, problem in [
        (tf.sparse_to_dense(repeated, [2, 2], [1, 2]), "repeated"),
        (tf.sparse_to_dense(unsorted, [2, 2], [1, 2]), "out of order"),
        (tf.sparse_to_dense(unsorted, [2, 2], [1], validate_indices=False), "a value"),
        (tf.sparse.to_dense(tf.SparseTensor(tf.concat([unsorted, unsorted], 0), [1] * 4, [2, 2])), "repeated"),
    ]:
        with pytest.raises(tf.errors.InvalidArgumentError, match=problem):
            session.run(dense)
    last = tf.sparse_to_dense(repeated, [2, 2], [1, 2], validate_indices=False)
    any_order = tf.sparse.to_dense(tf.SparseTensor(unsorted, [1, 2], [2, 2]))
    assert [each.tolist() for each in session.run([last, any_order])] == [[[0, 2], [0, 0]], [[0, 2], [1, 0]]]


def test_dense_functions_that_take_a_sparse_tensor(reference):
    value = tf.SparseTensorValue([[0, 1]], [-2.5], [3, 4])
    x = tf.SparseTensor(*value)
    for each in (x, value):
        shape, size, rank = reference.run([tf.shape(each), tf.size(each), tf.rank(each)])
        assert (shape.tolist(), size, rank) == ([3, 4], 12, 2)
    results = [tf.abs(x), tf.negative(x=x), tf.square(x), tf.sign(x), tf.cast(x, tf.int32), tf.identity(x)]
    assert [each.values.item() for each in reference.run(results)] == [2.5, 2.5, 6.25, -1, -2, -2.5]
    with pytest.raises(TypeError):
        tf.exp(x)  # which would change the zeros
