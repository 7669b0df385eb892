import numpy as np
import pytest

import tensor_stream as tf
from support import assert_all_close, assert_close, integers, normal

EXPLICIT = [[0, 0], [2, 0], [1, 3], [0, 0]]


def by_group(convolve, x, filter, groups, axis=-1):
    return tf.concat(list(map(convolve, tf.split(x, groups, axis), tf.split(filter, groups, -1))), axis)


def assert_same_with_gradients(session, convolve, x, filter, groups, axis=-1):
    results = convolve(x, filter), by_group(convolve, x, filter, groups, axis)
    assert_all_close(*session.run([[y, *tf.gradients(tf.sin(y), [x, filter])] for y in results]))


@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize(
    ("taps", "strides", "padding", "dilations"),
    [((3, 2), (2, 1), "SAME", 1), ((1, 1), 1, "VALID", 1), ((2, 3), 1, EXPLICIT, (2, 1)), ((2, 2), 3, "VALID", 2)],
)
def test_each_run_of_filters_sees_its_run_of_channels(reference, channels, taps, strides, padding, dilations):
    x, filter = reference.feed(normal(2, 7, 6, 3 * channels)), reference.feed(normal(*taps, channels, 6))
    assert_same_with_gradients(
        reference, lambda x, w: tf.nn.conv2d(x, w, strides, padding, dilations=dilations), x, filter, 3
    )


def test_a_device_takes_one_product_for_any_number_of_groups(opencl, planned):
    x, filter = opencl.feed(normal(2, 5, 4, 16)), tf.constant(normal(3, 2, 2, 24))
    y = tf.nn.conv2d(x, filter, [1, 2], "SAME")
    fetches = [y, *tf.gradients(y, [x, filter], y)]
    assert_all_close(opencl.run(fetches), tf.Session(evaluator="reference").run(fetches, opencl.feeds))
    assert [node.type for node, _ in planned[0].work.segments[0].steps].count("MatMul") == 3


def test_channels_first_sequences_and_integers(reference):
    x, filter = reference.feed(normal(2, 4, 9)), reference.feed(normal(3, 2, 6))
    assert_same_with_gradients(
        reference, lambda x, w: tf.nn.conv1d(x, w, 2, "SAME", data_format="NCW"), x, filter, 2, 1
    )
    x, filter = reference.feed(integers(-9, 9, 1, 4, 4, 2)), reference.feed(integers(-9, 9, 2, 2, 1, 4))
    convolve = lambda x, w: tf.nn.conv2d(x, w, 1, "SAME")  # noqa: E731
    assert_close(*reference.run([convolve(x, filter), by_group(convolve, x, filter, 2)]))


def test_volumes_whose_channels_are_known_only_in_the_run(reference):
    x, filter = tf.placeholder_with_default(normal(2, 4, 3, 3, 6), [None] * 5), tf.constant(normal(2, 2, 1, 2, 9))
    assert_same_with_gradients(reference, lambda x, w: tf.nn.conv3d(x, w, [2, 1, 1], "SAME"), x, filter, 3)


@pytest.mark.parametrize("axes", [1, 2, 3])
def test_a_transposed_convolution_has_groups_too(reference, axes):
    x, filter = reference.feed(normal(2, *[5] * axes, 4)), normal(*[3] * axes, 2, 6)
    y = tf.nn.convolution(x, filter, "SAME", 2)
    transposed = getattr(tf.nn, f"conv{axes}d_transpose")(y, filter, tf.shape(x), 2)
    assert_close(*reference.run([transposed, *tf.gradients(y, x, y)]))


def test_a_transposed_convolution_of_unknown_shape_has_its_filters_channels(reference):
    sizes = tf.placeholder(tf.int32, [4])
    y = tf.nn.conv2d_transpose(normal(1, 2, 2, 6), normal(1, 1, 2, 6), sizes, 1)
    assert y.shape.as_list() == [1, None, None, 2]
    with pytest.raises(tf.errors.InvalidArgumentError):
        reference.run(y, {sizes: [1, 2, 2, 4]})


def test_what_cannot_be_grouped_is_refused():
    with pytest.raises(ValueError, match=r"has 5 channels, but the filter .* takes 2"):
        tf.nn.conv2d(np.zeros([1, 3, 3, 5]), np.zeros([1, 1, 2, 4]), 1, "SAME")
    with pytest.raises(ValueError, match="3 groups cannot share its 4 filters"):
        tf.nn.conv2d(np.zeros([1, 3, 3, 6]), np.zeros([1, 1, 2, 4]), 1, "SAME")
    layer = tf.layers.Conv2D(4, 1)
    layer(tf.zeros([1, 3, 3, 2]))
    with pytest.raises(ValueError, match="built for 2 channels"):
        layer(tf.zeros([1, 3, 3, 4]))
