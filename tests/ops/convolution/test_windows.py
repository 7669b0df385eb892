"""Pooling and depthwise convolution, against loops over each window."""

import numpy as np
import pytest

import tensor_stream as tf
from support import assert_all_close, assert_close, integers, normal
from tensor_stream._src.plugins.registry import Registry

large = pytest.mark.large


def windows(images, outputs, taps, strides, pads, dilations=(1, 1)):
    """For each output pixel, its index, and the taps that fall within the images with the pixels that they read."""
    for output in np.ndindex(outputs):
        pixels = {tap: np.multiply(output, strides) + np.multiply(tap, dilations) - pads for tap in np.ndindex(taps)}
        inside = {
            tap: (slice(None), *at) for tap, at in pixels.items() if (at >= 0).all() and (at < images.shape[1:3]).all()
        }
        yield (slice(None), *output), inside


def pooled(images, grad, *geometry):
    """The maxima and the means, each followed by its gradient."""
    maxima, for_maxima, means, for_means = (np.zeros(like.shape) for like in (grad, images) * 2)
    for output, inside in windows(images, grad.shape[1:3], *geometry):
        seen = np.array([images[pixel] for pixel in inside.values()], float)
        maxima[output], means[output] = seen.max(0), seen.mean(0)
        for number, pixel in enumerate(inside.values()):
            for_maxima[pixel] += np.where(seen.argmax(0) == number, grad[output], 0)
            for_means[pixel] += grad[output].astype(float) / len(seen)
    return [maxima, for_maxima, means, for_means]


def filtered(images, filter, grad, *geometry):
    """The depthwise convolution and both its gradients."""
    by_multiplier = grad.reshape(grad.shape[:3] + filter.shape[2:]).astype(float)
    result, for_images, for_filter = (np.zeros(like.shape) for like in (by_multiplier, images, filter))
    for output, inside in windows(images, grad.shape[1:3], filter.shape[:2], *geometry):
        for tap, pixel in inside.items():
            result[output] += images[pixel][..., None].astype(float) * filter[tap]
            for_images[pixel] += (by_multiplier[output] * filter[tap]).sum(-1)
            for_filter[tap] += (by_multiplier[output] * images[pixel][..., None]).sum(0)
    return [result.reshape(grad.shape), for_images, for_filter]


def check_all(session, shape, taps, strides, padding, pads, outputs, multiplier=1, dtype="float32", is_open=False):
    images = np.round(2 * normal(*shape, dtype=dtype))  # with many ties
    filter = normal(*taps, shape[3], multiplier, dtype=dtype)
    grad, wide_grad = (normal(shape[0], *outputs, shape[3] * n, dtype=dtype, seed=1) for n in (1, multiplier))
    x = tf.placeholder(dtype, [None] * 4 if is_open else [None, *shape[1:]])
    w = tf.placeholder(dtype, [None] * 4 if is_open else filter.shape)
    fetches = []
    for pool in (tf.nn.max_pool, tf.nn.avg_pool):
        y = pool(x, taps, strides, padding)
        fetches += [y, *tf.gradients(y, x, grad)]
    y = tf.nn.depthwise_conv2d(x, w, strides, padding)
    got = session.run([*fetches, y, *tf.gradients(y, [x, w], wide_grad)], {x: images, w: filter})
    expected = pooled(images, grad, taps, strides, pads) + filtered(images, filter, wide_grad, strides, pads)
    assert_all_close(got, expected, dtype)


CASES = {
    "halving": ((2, 4, 6, 8), (2, 2), (2, 2), "VALID", (0, 0), (2, 3)),
    "overlapping": ((2, 7, 6, 19), (3, 3), (2, 2), "SAME", (1, 0), (4, 3)),
    "gaps": ((1, 8, 7, 1), (2, 1), (3, 4), "SAME", (0, 0), (3, 2), 3),
    "window beyond both edges": ((2, 3, 2, 2), (7, 3), (1, 1), "SAME", (3, 1), (3, 2), 2, "float64"),
    "one result": ((1, 2, 3, 1), (2, 3), (1, 1), "VALID", (0, 0), (1, 1)),
    "half": ((3, 11, 9, 4), (2, 3), (1, 1), "SAME", (0, 1), (11, 9), 1, "float16"),
    "open": ((2, 5, 4, 3), (3, 2), (2, 1), "SAME", (1, 0), (3, 4), 2, "float32", True),
    "empty": ((0, 4, 4, 2), (2, 2), (2, 2), "SAME", (0, 0), (2, 2)),
}


@pytest.mark.parametrize("case", CASES)
def test_values_and_gradients(session, case):
    check_all(session, *CASES[case])


@large
def test_many_pixels_and_channels(session):
    check_all(session, (9, 28, 27, 48), (3, 3), (1, 2), "SAME", (1, 1), (28, 14))


@large
@pytest.mark.parametrize("case", CASES)
def test_an_evaluator_needs_no_kernels_for_them(reference, monkeypatch, case):
    kernel = Registry.kernel

    def without_windows(self, device, node):
        return None if "Pool" in node.type or "Depthwise" in node.type else kernel(self, device, node)

    monkeypatch.setattr(Registry, "kernel", without_windows)
    check_all(reference, *CASES[case])


def test_dilated_depthwise_convolution_with_explicit_padding(session):
    images, filter, fetches, expected = normal(2, 7, 8, 4), normal(3, 2, 4, 1), [], []
    x, w = session.feed(images), tf.constant(filter)
    for strides, outputs in [((1, 1), (9, 6)), ((2, 3), (5, 2))]:
        y, grad = (
            tf.nn.depthwise_conv2d(x, w, strides, [[0, 0], [5, 1], [0, 1], [0, 0]], [2, 3]),
            normal(2, *outputs, 4),
        )
        fetches += [y, *tf.gradients(y, [x, w], grad)]
        expected += filtered(images, filter, grad, strides, (5, 0), (2, 3))
    assert_all_close(session.run(fetches), expected, "float32")


def test_max_pooling_hides_nothing_and_never_picks_the_padding(session):
    nan, inf = np.nan, np.inf
    rows = np.array([[1, nan, 3, nan], [nan, 5, 2, 2], [-inf, -inf, -inf, inf]], "float32")
    x, whole = session.feed(rows[..., None]), session.feed(integers(-9, -1, 1, 3, 1, dtype="int8"))
    y = tf.nn.max_pool1d(x, 3, 1, "SAME")
    maxima, slope, small = session.run([y, tf.gradients(y, x)[0], tf.nn.max_pool1d(whole, 2, 2, "SAME")])
    np.testing.assert_array_equal(maxima[..., 0], [[nan] * 4, [nan, nan, 5, 2], [-inf, -inf, inf, inf]])
    np.testing.assert_array_equal(slope[..., 0], [[0, 3, 0, 1], [2, 1, 1, 0], [2, 0, 0, 2]])
    assert_close(small, np.maximum.reduceat(session.feeds[whole], [0, 2], 1))


def test_windows_fuse_with_what_follows(session):
    images, bias = normal(2, 4, 4, 8), normal(8)
    x, blocks = session.feed(images), images.reshape(2, 2, 2, 2, 2, 8)
    y = tf.nn.relu(tf.nn.max_pool(x, 2, 2, "VALID") - tf.nn.avg_pool(x, 2, 2, "VALID") + bias)
    expected = np.maximum(blocks.max((2, 4)) - blocks.mean((2, 4)) + bias, 0)
    assert_all_close(session.run([y, tf.reduce_sum(y)]), [expected, expected.sum()])
    assert session.evaluator != "opencl" or session.explain(y, session.feeds).launches == 1


@large
def test_channels_first(reference):
    last, filter = reference.feed(normal(2, 5, 6, 3)), normal(3, 3, 3, 3)
    layers = [
        lambda x, strides, layout: tf.nn.max_pool(x, [3, 2], strides, "SAME", layout),
        lambda x, strides, layout: tf.nn.avg_pool(x, [3, 2], strides, "SAME", layout),
        lambda x, strides, layout: tf.nn.pool(x, [2, 2], "MAX", "VALID", [2, 3], data_format=layout),
        lambda x, strides, layout: tf.nn.depthwise_conv2d(x, filter, strides, "SAME", data_format=layout),
        lambda x, strides, layout: tf.nn.conv2d_transpose(x, filter, tf.shape(x) * strides, strides, "SAME", layout),
        lambda x, strides, layout: tf.nn.fused_batch_norm(x, normal(3), normal(3), data_format=layout)[0],
    ]
    for layer in layers:
        first = layer(tf.transpose(last, [0, 3, 1, 2]), [1, 1, 2, 1], "NCHW")
        assert_close(*reference.run([tf.transpose(first, [0, 2, 3, 1]), layer(last, [1, 2, 1, 1], "NHWC")]))


def test_patches_and_transposed_convolution(session):
    images, filter = normal(2, 5, 4, 3), normal(2, 2, 6, 3)
    x = session.feed(images)
    patches = tf.extract_image_patches(x, [1, 2, 2, 1], [1, 2, 1, 1], [1, 2, 1, 1], "VALID")
    larger = tf.nn.conv2d_transpose(x, filter, [tf.shape(x)[0], 10, 8, 6], [1, 2, 2, 1])
    assert [patches.shape.as_list(), larger.shape.as_list()] == [[None, 2, 3, 12], [None, 10, 8, 6]]
    by_tap = [images[:, y : y + 3 : 2, x : x + 3] for y in (0, 2) for x in (0, 1)]
    stamped = np.einsum("byxc,ijoc->byixjo", images, filter).reshape(2, 10, 8, 6)
    assert_all_close(session.run([patches, larger]), [np.concatenate(by_tap, 3), stamped])
