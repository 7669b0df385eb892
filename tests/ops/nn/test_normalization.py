import numpy as np
import pytest

import tensor_stream as tf
from support import assert_all_close, assert_close, normal

PIXELS = (0, 1, 2)


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        ((3, 2, 2, 19), "float32"),
        ((1, 1, 1, 2), "float32"),
        ((3, 27, 26, 1), "float64"),
        ((3, 27, 26, 5), "float32"),
        ((2, 3, 3, 4), "float16"),
        pytest.param((21, 29, 27, 96), "float32", marks=pytest.mark.large),
    ],
)
def test_batch_norm_in_training(session, shape, dtype):
    images, grad = (normal(*shape, dtype=dtype, seed=seed) for seed in (0, 1))
    images += np.arange(shape[0], dtype=dtype).reshape(-1, 1, 1, 1)  # so that the chunks of a long sum differ
    vector_dtype = np.promote_types(dtype, "float32")
    scale, offset, old = (normal(shape[3], dtype=vector_dtype, seed=seed) for seed in range(3))
    inputs = [session.feed(images), tf.constant(scale), tf.constant(offset)]
    y, *moved = tf.nn.fused_batch_norm(*inputs, old, old**2, epsilon=0.01, exponential_avg_factor=0.25)
    for_images, *for_vectors = tf.gradients(y, inputs, grad)
    got_images, got_vectors = session.run([[y, for_images], moved + for_vectors])

    x, g, count = images.astype(float), grad.astype(float), np.prod(shape[:3])
    mean, variance = x.mean(PIXELS), x.var(PIXELS)
    unit, factor = (x - mean) / np.sqrt(variance + 0.01), scale / np.sqrt(variance + 0.01)
    slope = factor * (g - g.mean(PIXELS) - unit * (g * unit).mean(PIXELS))
    averages = [0.75 * old + 0.25 * mean, 0.75 * old**2 + 0.25 * variance * count / max(count - 1, 1)]
    assert_all_close(got_images, [unit * scale + offset, slope], dtype)
    assert_all_close(got_vectors, [*averages, (g * unit).sum(PIXELS), g.sum(PIXELS)], vector_dtype)


def test_a_variance_survives_a_large_mean(session):
    images = normal(3, 27, 26, 2) + 3000
    x = session.feed(images)
    fused, plain = session.run([tf.nn.fused_batch_norm(x, [1, 1], [0, 0])[2], tf.nn.moments(x, PIXELS)[1]])
    np.testing.assert_allclose(fused, images.astype(float).var(PIXELS, ddof=1), rtol=1e-4)
    assert_close(plain, images.astype(float).var(PIXELS), "float32")


def test_normalising_by_given_moments_and_by_neighbours(session):
    images, (scale, offset, mean, root) = normal(2, 2, 3, 9), normal(4, 9)
    x, expected = session.feed(images), (images - mean) / np.sqrt(root**2 + 0.01) * scale + offset
    fused = tf.nn.fused_batch_norm(x, scale, offset, mean, root**2, 0.01, is_training=False)[0]
    plain = tf.nn.batch_normalization(x, mean, root**2, offset, scale, 0.01)
    near = images**2 @ (np.abs(np.subtract.outer(range(9), range(9))) <= 2)
    got = session.run([fused, plain, tf.nn.lrn(x, 2, 1.5, 0.25, 0.75), tf.nn.lrn(x, 2)])
    assert_all_close(
        got, [expected, expected, images / (1.5 + 0.25 * near) ** 0.75, images / np.sqrt(1 + near)], "float32"
    )


def test_an_empty_batch_has_no_moments_and_moves_no_weights(session):
    scale = tf.constant([1.0, 2.0])
    y, mean, _ = tf.nn.fused_batch_norm(session.feed(normal(0, 2, 2, 2)), scale, scale)
    expected = [np.zeros((0, 2, 2, 2)), [np.nan] * 2, [0.0] * 2]
    assert_all_close(session.run([y, mean, *tf.gradients(y, scale)]), expected, "float32")
