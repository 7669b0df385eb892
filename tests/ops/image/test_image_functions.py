"""Resizing, framing and recolouring images."""

import colorsys

import numpy as np
import pytest

import tensor_stream as tf
from support import assert_all_close, assert_close, normal

pytestmark = pytest.mark.large  # Oclgrind meets the primitives beneath these composites in other tests

IMAGE = (0.5 + 0.5 * np.tanh(normal(3, 4, 3))).astype("float32")
RESIZES = [tf.image.resize_bilinear, tf.image.resize_nearest_neighbor, tf.image.resize_bicubic, tf.image.resize_area]


def test_resizing_a_row(session):
    row = session.feed(np.reshape([0, 4, 12], (1, 1, 3, 1)), "uint8")
    cases = [
        (tf.image.resize_bilinear(row, [1, 6]), [0, 2, 4, 8, 12, 12]),
        (tf.image.resize_bilinear(row, [1, 5], align_corners=True), [0, 2, 4, 8, 12]),
        (tf.image.resize_bilinear(row, [1, 6], half_pixel_centers=True), [0, 1, 3, 6, 10, 12]),
        (tf.image.resize_nearest_neighbor(row, [1, 5]), [0, 0, 4, 4, 12]),
        (tf.image.resize_bicubic(row, [1, 6]), [0, 1.25, 4, 8.375, 12, 12.75]),
        (tf.image.resize_area(row, [1, 2]), [4 / 3, 28 / 3]),
    ]
    for got, (tensor, expected) in zip(session.run([tensor for tensor, _ in cases]), cases):
        assert_close(got.ravel(), expected, "uint8" if "Nearest" in tensor.op.type else "float32")


@pytest.mark.parametrize("resize", RESIZES)
def test_a_resize_s_gradient_is_its_transpose(reference, resize):
    """Each image of the batch has one pixel lit, so that the results are the rows of a matrix."""
    x = reference.feed(np.eye(15).reshape(15, 5, 3, 1), "float32")
    y, weights = resize(x, [2, 7]), reference.feed(np.eye(15, 14).reshape(15, 2, 7, 1), "float32")
    (backward,) = tf.gradients(y, x, weights)
    forward, transposed, again = reference.run([y, backward, tf.gradients(backward, weights, x)[0]])
    assert_close(transposed[:14].reshape(14, 15), forward.reshape(15, 14).T)
    assert_close(again, forward)


def test_resize_images_keeps_the_rank_and_knows_the_size():
    image = tf.zeros([4, 6, 3], tf.uint8)
    assert tf.image.resize_images(image, [4, 6]) is image
    assert tf.image.resize_images(image, [9, 9], preserve_aspect_ratio=True).shape == [6, 9, 3]
    assert tf.image.resize_images(tf.placeholder(tf.uint8, [None, None, None, 1]), (2, 3)).shape == [None, 2, 3, 1]


def test_framing(session):
    x, padded = session.feed(IMAGE), np.pad(IMAGE, [(1, 1), (0, 0), (0, 0)])
    got = [
        tf.image.flip_left_right(x),
        tf.image.flip_up_down(x[None]),
        *(tf.image.rot90(x, k) for k in (1, 2, session.feed(3, "int32"))),
        tf.image.crop_to_bounding_box(x, 1, 2, 2, 1),
        tf.image.resize_image_with_crop_or_pad(x, 5, 2),
        tf.image.central_crop(x, 0.5),
    ]
    turned = (np.rot90(IMAGE, k) for k in (1, 2, 3))
    expected = [IMAGE[:, ::-1], IMAGE[None, ::-1], *turned, IMAGE[1:3, 2:3], padded[:, 1:3], IMAGE[:, 1:3]]
    assert_all_close(session.run(got), expected)
    assert got[-2].shape == [5, 2, 3]


def test_each_image_of_a_batch_has_its_own_coin(reference):
    flipped = reference.run(tf.image.random_flip_left_right(np.tile([[[0], [1]]], (40, 1, 1, 1)), seed=1))
    assert {tuple(image.flat) for image in flipped} == {(0, 1), (1, 0)}


def test_colors(session):
    x, hsv = session.feed(IMAGE), np.apply_along_axis(lambda pixel: colorsys.rgb_to_hsv(*pixel), -1, IMAGE)
    got = [
        tf.image.rgb_to_hsv(x),
        tf.image.hsv_to_rgb(session.feed(hsv)),
        tf.image.adjust_hue(x, 1 / 3),
        tf.image.adjust_saturation(x, 0),
        tf.image.adjust_contrast(x, 2),
        tf.image.grayscale_to_rgb(tf.image.rgb_to_grayscale(x)),
        tf.image.per_image_standardization(tf.stack([x, x * 0 + 1])),
        tf.image.total_variation(x),
        tf.image.psnr(x, x + 0.1, 1),
    ]
    expected = [
        hsv,
        IMAGE,
        np.roll(IMAGE, 1, -1),
        IMAGE.max(-1, keepdims=True).repeat(3, -1),
        2 * IMAGE - IMAGE.mean((0, 1)),
        IMAGE @ np.tile([[0.2989], [0.587], [0.114]], 3),
        [(IMAGE - IMAGE.mean()) / IMAGE.std(), IMAGE * 0],
        sum(abs(np.diff(IMAGE, axis=axis)).sum() for axis in (0, 1)),
        20.0,
    ]
    assert_all_close(session.run(got), expected, "float32")


def test_pixels_keep_their_meaning_across_dtypes(session):
    values = np.arange(256, dtype="uint8")
    x, convert = session.feed(values), tf.image.convert_image_dtype
    trips = [convert(convert(x, dtype), tf.uint8) for dtype in (tf.float32, tf.uint16, tf.int32)]
    *back, brighter = session.run([*trips, tf.image.adjust_brightness(x, 0.5)])
    assert_all_close(back, [values] * 3)
    assert brighter[[0, 200]].tolist() == [127, 255]


@pytest.mark.parametrize(
    ("build", "good", "bad", "message"),
    [
        (lambda x, n: tf.image.crop_to_bounding_box(x, 1, 1, n, 2), 2, -1, "target_height must be positive"),
        (lambda x, n: tf.image.crop_to_bounding_box(x, 1, 1, 2, n), 2, 0, "target_width must be positive"),
        (lambda x, n: tf.image.resize_image_with_crop_or_pad(x, n, 2), 5, 0, "target_height must be positive"),
        (lambda x, n: tf.image.pad_to_bounding_box(x[:n], 0, 0, 5, 5), 1, 0, "pixels|height must be positive"),
        (lambda x, n: tf.random_crop(x, [n, 2, 3]), 2, -1, "negative"),
        (tf.image.adjust_contrast, 2.0, [1.0, 2.0, 3.0], "must be a scalar"),
        (tf.image.adjust_hue, 0.1, [0.1] * 4, "must be a scalar"),
        (tf.image.adjust_saturation, 0.5, [0.5] * 4, "must be a scalar"),
        (tf.image.adjust_gamma, 2.0, -1.0, "negative"),
        (lambda x, n: tf.image.rgb_to_grayscale(x[..., :n]), 3, 1, "must have size 3"),
        (lambda x, n: tf.image.psnr(x, x[:n], 1.0), 4, 1, "must be equal|differ in shape"),
    ],
)
def test_a_bad_argument_is_refused_whether_it_is_known_or_fed(reference, build, good, bad, message):
    x, fed = tf.fill([4, 4, 3], 0.5), tf.placeholder(tf.constant(good).dtype)
    result = build(x, fed)
    assert np.shape(reference.run(result, {fed: good})) == np.shape(reference.run(build(x, good)))
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        reference.run(result, {fed: bad})
    with pytest.raises((ValueError, tf.errors.InvalidArgumentError), match=message):
        reference.run(build(x, bad))
