"""What the graph knows of sizes before it runs."""

import numpy as np
import pytest

import tensor_stream as tf


def shapeless(value):
    return tf.placeholder_with_default(value, None)


def sizes():
    """The shape (2, 6, 4), of which the first size is known only in the run."""
    return tf.shape(tf.placeholder_with_default(np.zeros((2, 6, 4)), [None, 6, 4]))


@pytest.mark.parametrize(
    ("build", "expected"),
    [
        (lambda: sizes() * 2 + 1, [None, 13, 9]),
        (lambda: [sizes()[1] // 4, sizes()[1] % 4, abs(-sizes()[2]) - 1], [1, 2, 3]),
        (lambda: tf.minimum(tf.maximum(sizes(), 5), 5), [None, 5, 5]),
        (lambda: [tf.reduce_prod(sizes()[1:]), tf.reduce_sum(sizes())], [24, None]),
        (lambda: [tf.reduce_max([[1, 3]]), tf.reduce_min([2, 5])], [3, 2]),
        (lambda: tf.gather(sizes(), [2, 0]), [4, None]),
        (lambda: tf.reverse(sizes(), [0]), [4, 6, None]),
        (lambda: tf.tile(tf.slice(sizes(), [2], [-1]), [2]), [4, 4]),
        (lambda: tf.split(tf.stop_gradient(sizes()), [1, 2])[1], [6, 4]),
        (lambda: tf.squeeze(tf.fill([1, 2], 3)), [3, 3]),
        (lambda: [shapeless(3), 5], [None, 5]),
        (lambda: [shapeless(3), shapeless(5)], [None, None]),
        (lambda: tf.concat([[shapeless(3)], [5]], 0), [None, 5]),
    ],
)
def test_a_computed_shape_is_static_where_it_can_be(reference, build, expected):
    zeros = tf.zeros(build())
    assert zeros.shape.as_list() == expected
    assert zeros.shape.is_compatible_with(reference.run(zeros).shape)


@pytest.mark.parametrize(
    ("build", "expected"),
    [
        (lambda n: tf.reshape(tf.ones([6]), [n, 3]), [2, 3]),
        (lambda n: tf.tile(tf.ones([1, 2]), [n, 2]), [None, 4]),
        (lambda n: tf.random_normal([n, 2]), [None, 2]),
        (lambda n: tf.pad(tf.ones([2, 2]), [[n, n], [1, 1]]), [None, 4]),
        (lambda n: tf.ones([3, 4])[n], [4]),
        (lambda n: tf.ones([3, 4])[:n], [None, 4]),
        (lambda n: tf.zeros(n), [None]),
        (lambda n: tf.sequence_mask([1, 3, 2]), [3, 3]),
    ],
)
def test_one_shapeless_size_leaves_the_others_known(reference, build, expected):
    x = build(shapeless(2))
    assert x.shape.with_rank(len(expected)).as_list() == expected
    assert x.shape.is_compatible_with(reference.run(x).shape)


def test_what_would_fail_or_overflow_is_left_to_the_run(reference):
    assert tf.get_static_value(tf.constant(2**30) * 4) is None
    for bad in (tf.constant(1) // 0, tf.gather([1, 2], -1)):
        with pytest.raises(tf.errors.InvalidArgumentError):
            reference.run(bad)


def test_a_size_may_exceed_int32(reference):
    shape = tf.TensorShape([3 * 2**30, 2])
    assert reference.run(tf.convert_to_tensor(shape)).tolist() == [3 * 2**30, 2]
    assert tf.zeros_like(tf.placeholder(tf.float32, shape)).shape == shape
    assert tf.convert_to_tensor(tf.TensorShape([])).dtype == tf.convert_to_tensor(shape[1:]).dtype == tf.int32
    with pytest.raises(ValueError, match="too large for int32"):
        tf.convert_to_tensor(shape, tf.int32)
