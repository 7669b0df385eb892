"""The forms that are built from convolution and pooling of images, and the arguments that all of them refuse."""

import itertools

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import tensor_stream as tf
from support import assert_all_close, assert_close, normal


def test_sequences_in_both_layouts(reference):
    values, filter = normal(2, 9, 3), normal(3, 3, 2)
    seen = sliding_window_view(values, 3, 1)[:, ::2]
    expected = [np.einsum("bxct,tcf->bxf", seen, filter), seen.max(3), seen.mean(3)]
    for layout, order in [("NWC", (0, 1, 2)), ("NCW", (0, 2, 1))]:
        x = reference.feed(values.transpose(order))
        pooled = [pool(x, 3, 2, "VALID", layout) for pool in (tf.nn.max_pool1d, tf.nn.avg_pool1d)]
        got = reference.run([tf.nn.conv1d(x, filter, 2, "VALID", data_format=layout), *pooled])
        assert_all_close([each.transpose(order) for each in got], expected)


def test_volumes_in_both_layouts(reference):
    values, filter = normal(2, 5, 4, 6, 3), normal(2, 3, 2, 3, 2)
    seen = sliding_window_view(values, (2, 3, 2), (1, 2, 3))[:, ::2, :, ::3]
    expected = [np.einsum("bzyxcijk,ijkcf->bzyxf", seen, filter), seen.max((5, 6, 7)), seen.mean((5, 6, 7))]
    for layout, order in [("NDHWC", (0, 1, 2, 3, 4)), ("NCDHW", (0, 4, 1, 2, 3))]:
        x = reference.feed(values.transpose(order))
        pooled = [tf.nn.pool(x, [2, 3, 2], kind, "VALID", None, [2, 1, 3], None, layout) for kind in ("MAX", "AVG")]
        got = [tf.nn.convolution(x, filter, "VALID", [2, 1, 3], data_format=layout), *pooled]
        assert [y.shape.as_list()[1:] for y in got] == [list(each.transpose(order).shape[1:]) for each in expected]
        assert_all_close(reference.run(got), [each.transpose(order) for each in expected])


@pytest.mark.parametrize("axes", [1, 2, 3])
def test_a_transposed_convolution_is_the_gradient(reference, axes):
    x, filter = reference.feed(normal(2, *[5] * axes, 2)), normal(*[3] * axes, 2, 4)
    y = tf.nn.convolution(x, filter, "SAME", 2)
    transposed = getattr(tf.nn, f"conv{axes}d_transpose")(y, filter, tf.shape(x), 2)
    assert_close(*reference.run([transposed, *tf.gradients(y, x, y)]))


def test_dilated_pooling(reference):
    values = normal(2, 7, 6, 2)
    seen = sliding_window_view(values, (5, 4), (1, 2))[..., ::2, ::3]
    assert_close(reference.run(tf.nn.pool(reference.feed(values), [3, 2], "MAX", "VALID", [2, 3])), seen.max((4, 5)))


def test_the_positions_of_maxima(reference):
    values = normal(2, 5, 4, 3)
    x = reference.feed(values)
    both = [tf.nn.max_pool_with_argmax(x, 3, 2, "SAME", include_batch_in_index=whole) for whole in (False, True)]
    plain, ((maxima, in_image), (_, in_batch)) = reference.run([tf.nn.max_pool(x, 3, 2, "SAME"), both])
    by_image = np.array([image.ravel()[at] for image, at in zip(values, in_image)])
    assert_all_close([maxima, by_image, values.ravel()[in_batch]], [plain] * 3)


def test_weighted_moments_count_repeats(reference):
    values, counts = normal(4, 3), np.array([2, 0, 1, 3])
    got = reference.run(tf.nn.weighted_moments(reference.feed(values), [0], counts[:, None]))
    assert_all_close(got, [values.repeat(counts, 0).mean(0), values.repeat(counts, 0).var(0)])


def test_the_poisson_loss_is_the_likelihood(reference):
    counts, rates = map(np.ravel, np.meshgrid([0.0, 1, 50], [0.5, 40]))
    factorials = np.array([0, *itertools.accumulate(np.log(range(1, 51)))])[counts.astype(int)]
    got = reference.run(tf.nn.log_poisson_loss(counts, np.log(rates), compute_full_loss=True))
    np.testing.assert_allclose(got, rates - counts * np.log(rates) + factorials, atol=1 / (12 * 50))  # Stirling's error


def test_moments_have_the_names_that_checkpoints_use():
    assert [each.op.name for each in tf.nn.moments(normal(2, 3), [0])] == ["moments/Squeeze", "moments/Squeeze_1"]


IMAGES, FILTER = normal(2, 4, 4, 3), normal(2, 2, 3, 3)
REFUSED = {
    "does not fit": lambda: tf.nn.max_pool(IMAGES, 5, 1, "VALID"),
    "spatial axes alone": lambda: tf.nn.avg_pool(IMAGES, [1, 1, 1, 3], 1, "VALID"),
    "must be positive": lambda: tf.nn.avg_pool(IMAGES, 2, 0, "VALID"),
    "smaller than the window": lambda: tf.nn.max_pool(IMAGES, 2, 1, [[0, 0], [2, 0], [0, 0], [0, 0]]),
    "'SAME' or 'VALID', not 'same'": lambda: tf.nn.avg_pool(IMAGES, 2, 1, "same"),
    "data_format must be": lambda: tf.nn.avg_pool(IMAGES, 2, 1, "SAME", "channels_last"),
    "must have rank 4": lambda: tf.nn.max_pool(IMAGES[0], 2, 1, "SAME"),
    "dilated window needs": lambda: tf.nn.pool(IMAGES, [2, 2], "MAX", "SAME", [2, 2]),
    "has 3 channels": lambda: tf.nn.depthwise_conv2d(IMAGES, FILTER[:, :, :2], 1, "SAME"),
    "pointwise filter": lambda: tf.nn.separable_conv2d(IMAGES, FILTER, FILTER, 1, "SAME"),
    "but out_backprop": lambda: tf.nn.conv2d_transpose(IMAGES, FILTER, [2, 9, 9, 3], 2),
    "needs a mean": lambda: tf.nn.fused_batch_norm(IMAGES, [1] * 3, [0] * 3, is_training=False),
    "must be equal": lambda: tf.nn.fused_batch_norm(IMAGES, [1] * 2, [0] * 2),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_bad_window_names_its_cause(cause):
    with pytest.raises(ValueError, match=cause):
        REFUSED[cause]()


def test_max_pooling_over_channels(session):
    x = session.feed(images := normal(2, 6, 3, 6))
    last, first = [1, 1, 1, 3], [1, 2, 1, 1]
    pooled = session.run([tf.nn.max_pool(x, last, last, "VALID"), tf.nn.max_pool(x, first, first, "SAME", "NCHW")])
    np.testing.assert_array_equal(pooled[0], images.reshape(2, 6, 3, 2, 3).max(4))
    np.testing.assert_array_equal(pooled[1], images.reshape(2, 3, 2, 3, 6).max(2))
    for ksize, strides in [([1, 1, 1, 4], [1, 1, 1, 4]), (last, 1), ([1, 2, 1, 3], [1, 2, 1, 3])]:
        with pytest.raises(ValueError, match="channels"):
            tf.nn.max_pool(x, ksize, strides, "VALID")
