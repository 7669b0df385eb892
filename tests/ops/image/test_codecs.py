import io
import runpy
import sys

import numpy as np
import pytest
from PIL import Image

import tensor_stream as tf
from support import ROOT, assert_close, integers
from ts_reference.jpeg import _TO_RGB


def saved(image, format="PNG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_png_keeps_every_bit(reference, dtype, channels):
    image = integers(0, np.iinfo(dtype).max + 1, 4, 5, channels, dtype=dtype)
    assert_close(reference.run(tf.image.decode_png(tf.image.encode_png(reference.feed(image)), dtype=dtype)), image)


def test_a_batch_is_encoded_image_by_image(reference):
    images = integers(0, 256, 2, 4, 5, 3, dtype="uint8")
    for file, image in zip(reference.run(tf.image.encode_png(images, compression=9)), images, strict=True):
        assert_close(np.asarray(Image.open(io.BytesIO(file))), image)


@pytest.mark.parametrize(
    ("pixel", "channels", "expected"),
    [
        (np.uint8([7]), 4, np.uint8([7, 7, 7, 255])),
        (np.uint8([7, 9]), 3, np.uint8([7, 7, 7])),
        (np.uint8([7, 9]), 4, np.uint8([7, 7, 7, 9])),
        (np.uint8([0, 255, 0, 9]), 1, np.uint8([149])),
        (np.uint8([1, 2, 255]), 0, np.uint16([257, 514, 65535])),
        (np.uint16([0x01FF, 0x0200, 0xFFFF]), 4, np.uint8([1, 2, 255, 255])),
    ],
)
def test_channels_and_depths_are_converted(reference, pixel, channels, expected):
    file = tf.image.encode_png(pixel.reshape(1, 1, -1))
    assert_close(reference.run(tf.image.decode_png(file, channels, expected.dtype))[0, 0], expected)


def test_palettes_and_transparent_colours(reference):
    def row(file, channels=0):
        return reference.run(tf.image.decode_png(file, channels))[0].tolist()

    image = Image.frombytes("P", (2, 1), b"\0\1")
    image.putpalette([1, 2, 3, 4, 5, 6])
    assert row(saved(image)) == [[1, 2, 3], [4, 5, 6]]
    assert row(saved(image, transparency=1)) == [[1, 2, 3, 255], [4, 5, 6, 0]]
    keyed = saved(image.convert("RGB"), transparency=(1, 2, 3))
    assert row(keyed) == [[1, 2, 3], [4, 5, 6]]
    assert row(keyed, 4) == [[1, 2, 3, 0], [4, 5, 6, 255]]
    assert row(saved(Image.frombytes("1", (2, 1), b"\x80"))) == [[255], [0]]


@pytest.mark.parametrize(
    ("mode", "colour", "channels", "expected"),
    [
        ("L", 90, 0, [90]),
        ("L", 90, 3, [90, 90, 90]),
        ("RGB", (200, 100, 50), 0, [200, 100, 50]),
        ("RGB", (200, 100, 50), 1, [124]),
        ("CMYK", (0, 100, 255, 55), 0, [200, 121, 0]),
    ],
)
@pytest.mark.parametrize(("ratio", "size"), [(1, (3, 9)), (2, (2, 5)), (8, (1, 2))])
def test_jpeg(reference, mode, colour, channels, expected, ratio, size):
    file = saved(Image.new(mode, (9, 3), colour), "JPEG", quality=100)
    assert_close(reference.run(tf.image.decode_jpeg(file, channels, ratio)), np.tile(np.uint8(expected), (*size, 1)))


def test_cmyk_without_adobes_marker_is_not_inverted(reference):
    file = saved(Image.new("CMYK", (1, 1), (255, 155, 0, 200)), "JPEG", quality=100)
    marker = file.index(b"\xff\xee")
    assert reference.run(tf.image.decode_jpeg(file[:marker] + file[marker + 16 :])).tolist() == [[[200, 121, 0]]]


@pytest.mark.parametrize("channels", [0, 1])
def test_new_shape_resizes(reference, channels):
    image = tf.image.decode_png(tf.image.encode_png(np.uint8([[[0], [100]]])), channels, new_shape=(2, 4))
    assert image.shape.as_list() == [2, 4, channels or None]
    assert reference.run(image)[..., 0].tolist() == [[0, 25, 75, 100]] * 2


def test_fed_files_of_any_size_reach_the_device(session):
    session.on_host |= {"DecodePng"}
    file = tf.placeholder(tf.string, [])
    total = tf.reduce_sum(tf.cast(tf.image.decode_png(file), tf.float32))
    for size, grey in [((2, 3), 1), ((2, 3), 2), ((5, 4), 3)]:
        assert session.run(total, {file: saved(Image.new("L", size, grey))}) == np.prod(size) * grey


@pytest.mark.parametrize(
    ("contents", "channels", "message"),
    [
        (b"", 0, "not a PNG or JPEG"),
        (saved(Image.new("L", (1, 1)), "BMP"), 0, "not a PNG or JPEG"),
        (saved(Image.fromarray(integers(0, 256, 20, 20, dtype="uint8")))[:200], 0, "truncated"),
        (saved(Image.new("L", (1, 1)), "JPEG"), 4, "1 or 3 channels"),
    ],
    ids=["empty", "bmp", "truncated", "jpeg with alpha"],
)
def test_a_bad_file_is_an_invalid_argument(reference, contents, channels, message):
    file = tf.placeholder(tf.string, [])
    for source in (file, contents):
        with pytest.raises(tf.errors.InvalidArgumentError, match=f"DecodePng.*{message}"):
            reference.run(tf.image.decode_png(source, channels), {file: contents})


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda: tf.image.decode_png(b"", 2), ValueError, "channels must be"),
        (lambda: tf.image.decode_png([b""]), ValueError, "contents"),
        (lambda: tf.image.decode_png(b"", dtype=tf.float32), TypeError, "uint8 or uint16"),
        (lambda: tf.image.decode_png(b"", new_shape=(0, 2)), ValueError, "new_shape"),
        (lambda: tf.image.decode_jpeg(b"", ratio=3), ValueError, "ratio"),
        (lambda: tf.image.encode_png(tf.zeros([2, 2, 3])), TypeError, "float32"),
        (lambda: tf.image.encode_png(tf.zeros([2, 2], tf.uint8)), ValueError, "1 to 4 channels"),
        (lambda: tf.image.encode_png(tf.zeros([0, 2, 3], tf.uint8)), ValueError, "a height"),
        (lambda: tf.image.encode_png(tf.zeros([2, 2, 3], tf.uint8), 10), ValueError, "compression"),
    ],
)
def test_bad_arguments_are_refused_while_building(build, error, message):
    with pytest.raises(error, match=message):
        build()


def test_without_pillow_the_error_gives_the_command(reference, monkeypatch):
    monkeypatch.setitem(sys.modules, "PIL", None)
    with pytest.raises(ImportError, match="pip install pillow"):
        reference.run(tf.image.decode_png(b""))


FILES = ROOT / "tests/fixtures/images"


@pytest.mark.parametrize("name", ["444.jpg", "422.jpg", "420.jpg", "srgb.png"])
def test_decoding_gives_tensorflows_pixels(reference, name):
    contents = (FILES / name).read_bytes()
    with np.load(FILES / "decoded.npz") as recorded:
        for key, options in runpy.run_path(FILES / "record.py")["OPTIONS"].items():
            assert_close(reference.run(tf.image.decode_jpeg(contents, **options)), recorded[f"{name} {key}"])


def test_a_truncated_jpeg_is_refused_unless_it_is_to_be_recovered(reference):
    file = saved(Image.fromarray(integers(0, 256, 64, 64, dtype="uint8")), "JPEG")
    whole, cut = reference.run(tf.image.decode_jpeg(file)), file[: len(file) // 2]
    recovered = reference.run(tf.image.decode_jpeg(cut, try_recover_truncated=True))
    assert_close(recovered[:16], whole[:16])
    assert (recovered[-16:] == 128).all()
    for options, message in [({}, "truncated"), ({"acceptable_fraction": 0.1}, "only with try_recover_truncated")]:
        with pytest.raises(tf.errors.InvalidArgumentError, match=message):
            reference.run(tf.image.decode_jpeg(cut, **options))


@pytest.mark.parametrize("options", [{"dct_method": "FLOAT"}, {"dct_method": "INTEGER_ACCURATE", "fancy_upscaling": 0}])
def test_unsupported_jpeg_options_are_refused(options):
    with pytest.raises(ValueError, match="dct_method"):
        tf.image.decode_jpeg(b"", **options)


def test_jpeg_options_are_kept_in_a_graph_file(reference, graph):
    tf.image.decode_jpeg((FILES / "420.jpg").read_bytes(), dct_method="INTEGER_ACCURATE", name="pixels")
    (imported,) = tf.import_graph_def(graph.as_graph_def(), return_elements=["pixels:0"])
    with np.load(FILES / "decoded.npz") as recorded:
        assert_close(reference.run(imported), recorded["420.jpg accurate"])


def test_the_colour_matrix_rounds_as_libjpeg_does_for_every_colour():
    blue, red = np.mgrid[-128:128, -128:128]
    offsets = (np.dstack([91881 * red, -22554 * blue - 46802 * red, 116130 * blue]) + 2**15 >> 16).astype(np.int16)
    colours = np.dstack([blue, blue + 128, red + 128]).astype(np.uint8)
    for luma in range(256):
        colours[..., 0] = luma
        assert np.array_equal(Image.fromarray(colours).convert("RGB", _TO_RGB), (offsets + luma).clip(0, 255))
