import numpy as np
import pytest

import tensor_stream as tf


def test_formatting_summarises_tensors(reference):
    inputs = [tf.range(10), tf.constant([[0.0, 0.5], [1, 2]]), tf.constant("bare"), tf.constant(["quoted"])]
    text = reference.run(tf.strings.format("% | % | % %", inputs, "%", summarize=2))
    assert text == b'[0 1 ... 8 9] | [[0 0.5]\n [1 2]] | bare ["quoted"]'
    with pytest.raises(ValueError, match="2 placeholders, but there are 1 inputs"):
        tf.strings.format("{}{}", tf.constant(1))


def test_segments_are_joined_in_order(reference):
    joined = tf.strings.unsorted_segment_join([["a", "b"], ["c", "d"], ["e", "f"]], [2, 0, 2], 3, "-")
    assert reference.run(joined).tolist() == [[b"c", b"d"], [b"", b""], [b"a-e", b"b-f"]]
    with pytest.raises(tf.errors.InvalidArgumentError, match="outside the range"):
        reference.run(tf.strings.unsorted_segment_join(["a"], [1], 1))


@pytest.mark.parametrize(
    ("data", "encoding", "options", "expected"),
    [
        ("né".encode("latin-1"), "latin-1", {}, "né"),
        ("né".encode("utf-16"), "UTF-16", {}, "né"),
        ("né".encode("utf-16-be"), "UTF-16", {}, "né"),
        (b"a\xffb", "UTF-8", {}, "a\ufffdb"),
        (b"a\xff\tb", "UTF-8", {"replacement_char": ord("?"), "replace_control_characters": True}, "a??b"),
        (b"a\xffb", "UTF-8", {"errors": "ignore"}, "ab"),
    ],
)
def test_transcoding(reference, data, encoding, options, expected):
    found = reference.run(tf.strings.unicode_transcode(data, encoding, "UTF-32-BE", **options))
    assert found == expected.encode("utf-32-be")


def test_code_points_are_encoded_and_bad_text_can_be_refused(reference):
    assert reference.run(tf.strings.unicode_encode([[110, 233], [-1, 33]], "UTF-8")).tolist() == [
        "né".encode(),
        "\ufffd!".encode(),
    ]
    for bad in (
        tf.strings.unicode_encode([0xD800], "UTF-8", "strict"),
        tf.strings.unicode_transcode(b"\xff", "UTF-8", "UTF-8", "strict"),
        tf.strings.unicode_transcode("a", "no such", "UTF-8"),
    ):
        with pytest.raises(tf.errors.InvalidArgumentError):
            reference.run(bad)


def test_crossing_sparse_and_dense_features(reference):
    words = tf.SparseTensor([[0, 0], [0, 1]], ["a", "b"], [2, 2])
    crossed = reference.run(tf.sparse.cross([words, np.array([[0], [7]])]))
    assert (crossed.values.tolist(), crossed.dense_shape.tolist()) == ([b"a_X_0", b"b_X_0"], [2, 2])
