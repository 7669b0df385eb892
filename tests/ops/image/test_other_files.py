import io

import numpy as np
import pytest
from PIL import Image

import tensor_stream as tf
from support import integers

PIXELS = integers(0, 256, 4, 5, 3, dtype="uint8")


def file_of(kind, mode="RGB", **options):
    Image.fromarray(PIXELS).convert(mode).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def test_one_graph_decodes_every_kind_of_file(reference):
    contents = tf.placeholder(tf.string, [])
    still, moving = tf.image.decode_image(contents, 3, expand_animations=False), tf.image.decode_image(contents)
    assert still.shape.as_list() == [None, None, 3]
    animation = file_of("GIF", save_all=True, append_images=[Image.fromarray(255 - PIXELS)])
    for data in (file_of("BMP"), file_of("PNG"), animation):
        np.testing.assert_array_equal(reference.run(still, {contents: data}), PIXELS)
    np.testing.assert_array_equal(reference.run(moving, {contents: animation}), [PIXELS, 255 - PIXELS])
    for data in (b"", b"BM", animation[:30]):
        with pytest.raises(tf.errors.InvalidArgumentError, match="file"):
            reference.run(still, {contents: data})


@pytest.mark.parametrize("dtype", [tf.uint16, tf.float32])
def test_a_jpeg_file_is_converted_from_its_eight_bits(reference, dtype):
    converted = tf.image.convert_image_dtype(tf.image.decode_jpeg(data := file_of("JPEG")), dtype)
    np.testing.assert_array_equal(*reference.run([tf.image.decode_image(data, dtype=dtype), converted]))


@pytest.mark.parametrize(("mode", "channels"), [("L", 1), ("RGB", 3), ("CMYK", 4)])
def test_a_jpeg_files_shape_is_its_headers(reference, mode, channels):
    assert reference.run(tf.image.extract_jpeg_shape(file_of("JPEG", mode))).tolist() == [4, 5, channels]


def test_a_crop_window_needs_a_positive_size(reference):
    with pytest.raises(tf.errors.InvalidArgumentError, match="height and width"):
        reference.run(tf.image.decode_and_crop_jpeg(file_of("JPEG"), [0, 0, -1, 2]))
