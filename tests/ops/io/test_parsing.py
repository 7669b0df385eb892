import codecs

import numpy as np
import pytest

import tensor_stream as tf


def test_a_file_is_read_at_each_run(reference, tmp_path):
    path = tmp_path / "données.bin"
    numbers = tf.decode_raw(tf.read_file(str(path)), tf.int16, little_endian=False)
    with pytest.raises(tf.errors.NotFoundError, match=r"données\.bin"):
        tf.Session().run(numbers)
    for contents, expected in [(b"\x01\x00\xff\xfe", [256, -2]), (b"", []), (b"\x00\x00", [0])]:
        path.write_bytes(contents)
        assert tf.Session().run(numbers).tolist() == expected


def test_csv_as_spreadsheets_save_it():
    lines = [codecs.BOM_UTF8 + b"1,2.5,a\r\n", ',NA,"é,""c"""'.encode(), b" 3 ,1e3,"]
    numbers, floats, texts = tf.Session().run(tf.decode_csv(lines, [[7], [0.5], ["x"]], na_value="NA"))
    assert (numbers.tolist(), numbers.dtype) == ([1, 7, 3], np.int32)
    assert floats.tolist() == [2.5, 0.5, 1000]
    assert texts.tolist() == [b"a", 'é,"c"'.encode(), b"x"]


def test_some_columns_of_one_line():
    assert tf.Session().run(tf.decode_csv('1;"a;3', [[""], []], ";", False, select_cols=[1, 2])) == [b'"a', 3]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: tf.decode_csv("1,", [[0], []]), "field 1 is missing"),
        (lambda: tf.decode_csv("1,2,3", [[0], [0]]), "has 3 fields instead of 2"),
        (lambda: tf.decode_csv('"1', [[0]]), "not a line of CSV"),
        (lambda: tf.decode_csv("1.5", [[0]]), "not a valid int32"),
        (lambda: tf.string_to_number("3000000000", tf.int32), "not a valid int32"),
        (lambda: tf.decode_raw([b"ab", b"abcd"], tf.uint8), "must have one length"),
        (lambda: tf.decode_raw(b"abc", tf.int16), "a multiple of 2"),
    ],
)
def test_bad_text_is_named(build, message):
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        tf.Session().run(build())


def test_raw_bytes_are_cut_or_padded_to_a_fixed_length(reference):
    numbers = tf.io.decode_raw([b"\1\0\2\0\3\0", b"\4"], tf.int16, fixed_length=4)
    assert (numbers.shape.as_list(), reference.run(numbers).tolist()) == ([2, 2], [[1, 2], [4, 0]])
