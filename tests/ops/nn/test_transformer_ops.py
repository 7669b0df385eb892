import math

import numpy as np
import pytest

import tensor_stream as tf
from support import assert_all_close, assert_close, normal


def test_gelu_in_both_forms(session):
    x = np.append(np.linspace(-12, 12, 97), [-1e30, 1e30])
    exact = x * np.vectorize(math.erfc)(-x / 2**0.5) / 2
    approximate = x * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3))) / 2
    features = session.feed(x, "float32")
    results = [tf.nn.gelu(features), tf.nn.gelu(features, approximate=True)]
    got, slopes = session.run([results, [tf.gradients(y, features)[0][-2:] for y in results]])
    np.testing.assert_allclose(got[0], exact, rtol=1e-4, atol=1e-30)  # in the tail too
    np.testing.assert_allclose(got[1], approximate, rtol=1e-6, atol=1e-6)
    assert np.array(slopes).tolist() == [[0, 1]] * 2


def standardized(x, axes, epsilon=1e-5):
    x = x.astype(float)
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + epsilon)


def test_layer_norm(session):
    values, scale, offset = normal(2, 3, 8) + 10, normal(8), normal(3, 1)
    x = session.feed(values)
    got = session.run([tf.nn.layer_norm(x, scale, offset), tf.nn.layer_norm(x, axis=[0, -1], epsilon=0.5)])
    assert_all_close(got, [standardized(values, 2) * scale + offset, standardized(values, (0, 2), 0.5)], "float32")


@pytest.mark.parametrize("dtype", [tf.float16, tf.bfloat16])
def test_layer_norm_of_a_half_type_works_in_float32(reference, dtype):
    values = (normal(3, 64) * 1000).astype(dtype.numpy)
    x, scale, offset = reference.feed(values), tf.ones([64]), tf.zeros([64], dtype)
    y = tf.nn.layer_norm(x, scale, offset)
    got, grads = reference.run([y, tf.gradients(y, [x, scale, offset])])
    assert_close(got, standardized(values, 1), dtype.numpy)
    assert [grad.dtype for grad in grads] == [dtype.numpy, np.float32, dtype.numpy]


def test_layer_norm_of_unknown_rank_and_of_nothing(reference):
    x, scale = tf.placeholder(tf.float32), tf.ones([4])
    y = tf.nn.layer_norm(x, scale)
    assert_close(reference.run(y, {x: normal(4)}), standardized(normal(4), 0), "float32")
    assert reference.run(tf.gradients(y, scale)[0], {x: normal(0, 4)}).tolist() == [0] * 4


def test_what_layer_norm_refuses():
    for options, problem in [
        ({"scale": np.ones(3)}, "scale .* does not broadcast"),
        ({"offset": np.ones([2, 1, 1])}, "offset .* does not broadcast"),
        ({"axis": 2}, "axis"),
        ({"scale": tf.ones([4], tf.float64)}, "its scale is float64"),
    ]:
        with pytest.raises((ValueError, TypeError), match=problem):
            tf.nn.layer_norm(tf.zeros([3, 4]), **options)
