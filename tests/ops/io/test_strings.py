"""The expected values are TensorFlow's."""

import zlib
from functools import partial

import numpy as np
import pytest

import tensor_stream as tf

GRID = [["a", "b"], ["c", "d"]]


def dense(sparse):
    return tf.sparse_tensor_to_dense(sparse, "?")


CASES = [
    (lambda: tf.as_string([3, -12], width=4, fill="0"), ["0003", "-012"]),
    (lambda: tf.as_string([1.5, np.inf, np.nan]), ["1.500000", "inf", "nan"]),
    (lambda: tf.as_string([1.25, -np.inf], 1, width=6, fill="0"), ["0001.2", "  -inf"]),
    (lambda: tf.as_string(1234.5, 2, scientific=True), "1.23e+03"),
    (lambda: tf.as_string([0.1, 1e10], shortest=True), ["0.1", "1e+10"]),
    (lambda: tf.as_string([True, False]), ["true", "false"]),
    (lambda: tf.string_join([GRID, "x\0"], "-"), [["a-x\0", "b-x\0"], ["c-x\0", "d-x\0"]]),
    (lambda: tf.constant(["a", "b"]) + "c", ["ac", "bc"]),
    (lambda: tf.reduce_join(GRID), "abcd"),
    (lambda: tf.reduce_join(GRID, [0, 1]), "acbd"),
    (lambda: tf.reduce_join(GRID, -1, True, "."), [["a.b"], ["c.d"]]),
    (lambda: tf.reduce_join(GRID, []), GRID),
    (lambda: tf.reduce_join(np.empty((2, 0), "S1"), 1), ["", ""]),
    (lambda: dense(tf.string_split([" a  b", "", "c"])), [["a", "b"], ["?", "?"], ["c", "?"]]),
    (lambda: dense(tf.string_split(["a,;b", ""], ",;", skip_empty=False)), [["a", "", "b"], ["?", "?", "?"]]),
    (lambda: dense(tf.string_split(["ab", "c"], delimiter="")), [["a", "b"], ["c", "?"]]),
    (lambda: tf.string_split([""]).values, []),
    (lambda: dense(tf.strings.split(["a<>b<><>c", ""], "<>", 2)), [["a", "b", "<>c"], ["", "?", "?"]]),
    (lambda: tf.strings.split([" a\tb \n c "]).values, ["a", "b", "c"]),
    (lambda: tf.strings.split(["a,b,c"], ",", 0).values, ["a,b,c"]),
    (lambda: tf.string_strip([" a b\r\n"]), ["a b"]),
    (lambda: tf.substr(["hello", "world"], [-3, 1], [2, 9]), ["ll", "orld"]),
    (lambda: tf.substr("hello", [0, 5, 2], [2, 1, -1]), ["he", "", "llo"]),
    (lambda: tf.strings.substr("añob", 1, 2, unit="UTF8_CHAR"), "ño"),
    (lambda: tf.stack([tf.strings.length("año", unit=unit) for unit in ("BYTE", "UTF8_CHAR")]), [4, 3]),
    (lambda: tf.stack([tf.strings.upper("año"), tf.strings.lower("AÑO", "utf-8")]), ["AñO", "año"]),
    (lambda: tf.regex_replace(["a, b!"], "([[:punct:]])", r" \1\\"), ["a ,\\ b !\\"]),
    (lambda: tf.regex_replace(["baac", "é"], "a*", "-"), ["-b-c-", "-é-"]),
    (lambda: tf.regex_replace(["aa", "a\n"], "a$|a", r"<\0>", replace_global=False), ["<a>a", "<a>\n"]),
    (lambda: tf.regex_replace(["a$\n"], r"[$]$", ""), ["a$\n"]),
    (lambda: tf.strings.regex_full_match(["ab", "abc", "é1"], r"\w{2}"), [True, False, False]),
    (lambda: tf.encode_base64([b"\xfb\xff", b""]), ["-_8", ""]),
    (lambda: tf.decode_base64(["YQ", "YQ==", "YQA"]), ["a", "a", "a\0"]),
]


@pytest.mark.parametrize(("build", "expected"), CASES, ids=range(len(CASES)))
def test_values_and_static_shapes(reference, build, expected):
    tensor = build()
    result = np.asarray(reference.run(tensor), object)
    assert tensor.shape.is_compatible_with(result.shape)
    assert result.shape == np.shape(expected)
    assert [x.decode() if isinstance(x, bytes) else x for x in result.flat] == list(np.array(expected, object).flat)


@pytest.mark.parametrize(
    ("bucket", "checksum"),
    [
        (tf.string_to_hash_bucket_fast, 2541890220),
        (partial(tf.string_to_hash_bucket_strong, key=[5, 2**62]), 1219011943),
        (tf.string_to_hash_bucket, 1460586830),
    ],
)
def test_hashes_of_every_length(reference, bucket, checksum):
    texts = [bytes((7 * at + size) % 256 for at in range(size)) for size in range(260)]
    assert zlib.crc32(reference.run(bucket(texts, 2**62 - 57)).astype("<i8").tobytes()) == checksum


def test_one_graph_serves_any_number_of_strings(reference):
    lines = tf.placeholder(tf.string, [None])
    joined = tf.reduce_join(tf.strings.upper(dense(tf.string_split(lines))), 1)
    for count in (1, 3, 0, 2, 5):
        result = reference.run(joined, {lines: np.array(["a " * count] * count, object)})
        assert result.tolist() == [b"A" * count] * count


@pytest.mark.parametrize(
    "build", [lambda: tf.substr("ab", 3, 1), lambda: tf.decode_base64("a+b/"), lambda: tf.regex_replace("a", "(", "")]
)
def test_bad_values_are_refused(reference, build):
    with pytest.raises(tf.errors.InvalidArgumentError):
        reference.run(build())
