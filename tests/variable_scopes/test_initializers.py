import math

import numpy as np
import pytest

import tensor_stream as tf
from support import assert_close


def test_the_dtype_of_the_call_overrides_the_initializers(reference):
    ones = tf.ones_initializer(tf.int32)
    assert_close(reference.run(ones([2])), np.int32([1, 1]))
    assert_close(reference.run(ones([2], tf.float64)), np.float64([1, 1]))


@pytest.mark.parametrize(
    ("initializer", "op"),
    [
        (tf.random_uniform_initializer, tf.random_uniform),
        (tf.random_normal_initializer, tf.random_normal),
        (tf.truncated_normal_initializer, tf.truncated_normal),
    ],
)
def test_random_initializers_draw_what_their_ops_draw(reference, initializer, op):
    assert_close(*reference.run([initializer(2.0, 3.0, seed=1)([4, 5]), op([4, 5], 2.0, 3.0, seed=1)]))


@pytest.mark.parametrize(("shape", "fans"), [([2000], 4000), ([30, 70], 100), ([3, 3, 10, 20], 270)])
def test_floats_start_within_glorots_limit(reference, shape, fans):
    tf.set_random_seed(1)
    w = tf.get_variable("w", shape)
    reference.initialize()
    values = reference.run(w) / math.sqrt(6 / fans)
    assert -1 <= values.min() < -0.99
    assert 0.99 < values.max() <= 1


@pytest.mark.parametrize("shape", [(), (0,), (0, 0)])
def test_glorot_takes_scalars_and_empty_shapes(reference, shape):
    assert reference.run(tf.glorot_uniform_initializer()(shape)).shape == shape


def test_initializers_refuse_what_they_cannot_build():
    with pytest.raises(ValueError, match="3 values do not fit"):
        tf.constant_initializer([1, 2, 3])([2])
    with pytest.raises(TypeError, match="expected a value of shape"):
        tf.constant_initializer([1, 2], verify_shape=True)([1, 2])
    with pytest.raises(TypeError, match="make it the initializer"):
        tf.constant_initializer(tf.constant(1))
    with pytest.raises(ValueError, match="floats, not int32"):
        tf.glorot_uniform_initializer()([2], tf.int32)


@pytest.mark.parametrize(
    ("initializer", "variance", "limit"),
    [
        (tf.initializers.he_normal(), 2 / 300, 2.274),
        (tf.initializers.he_uniform(), 2 / 300, 1.732),
        (tf.initializers.lecun_normal(), 1 / 300, 2.274),
        (tf.initializers.lecun_uniform(), 1 / 300, 1.732),
        (tf.glorot_normal_initializer(), 1 / 450, 2.274),
        (tf.uniform_unit_scaling_initializer(2.0), 4 / 300, 1.732),
        (tf.variance_scaling_initializer(3.0, "fan_out", "untruncated_normal"), 3 / 600, None),
        (tf.contrib.layers.xavier_initializer(), 1 / 450, 1.732),
        (tf.contrib.layers.variance_scaling_initializer(), 2 / 300, 2.274),
    ],
)
def test_scaled_initializers_have_their_variance_and_limit(reference, initializer, variance, limit):
    tf.set_random_seed(1)
    values = reference.run(initializer([3, 100, 200])) / math.sqrt(variance)
    assert values.std() == pytest.approx(1, 0.01)
    assert abs(values).max() == pytest.approx(limit, 0.01) if limit else abs(values).max() > 3


@pytest.mark.parametrize("shape", [(5, 3), (2, 2, 6), (4, 4)])
def test_orthogonal_rows_or_columns(reference, shape):
    matrix = reference.run(tf.orthogonal_initializer(2.0)(shape)).reshape(-1, shape[-1])
    assert_close(np.linalg.svd(matrix, compute_uv=False), np.full(min(matrix.shape), 2, np.float32))


def test_keras_initializers_have_their_own_defaults(reference):
    keras = tf.keras.initializers
    draws = reference.run(
        [kind(seed=1)([100, 100]) for kind in (keras.RandomNormal, keras.TruncatedNormal, keras.RandomUniform)]
    )
    assert [each.std() for each in draws] == pytest.approx([0.05, 0.044, 0.029], rel=0.03)
