import gzip
import re
import subprocess

import pytest

import tensor_stream as tf
from formats.graphdef.test_tensorflow import PYTHON

RECORDS = [b"first", b"", bytes(range(40))]
COMPRESSIONS = ["", "GZIP", "ZLIB"]


def written(path, compression, records=RECORDS):
    with tf.python_io.TFRecordWriter(path, tf.io.TFRecordOptions(compression)) as writer:
        for record in records:
            writer.write(record)
    return path.read_bytes()


def read(path, compression=""):
    return tf.python_io.tf_record_iterator(path, compression)


def test_the_bytes_are_tensorflows(tmp_path):
    assert written(tmp_path / "file", "", [b"abc"]).hex() == "0300000000000000b099490e6162636e57f121"


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_no_cut_and_no_changed_byte_gives_a_wrong_record(tmp_path, compression):
    whole, path = written(tmp_path / "file", compression), tmp_path / "damaged"
    cuts = [whole[:size] for size in range(1, len(whole)) if compression or size not in (21, 37)]
    flips = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(len(whole))]
    for data in cuts + (flips[10:] if compression == "GZIP" else flips):  # gzip's header has no checksum
        path.write_bytes(data)
        found = []
        with pytest.raises(tf.errors.DataLossError, match=re.escape(str(path))):
            found.extend(read(path, compression))
        assert found == RECORDS[: len(found)]


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_large_records_and_concatenated_files(tmp_path, compression):
    records = [bytes(300_000), *RECORDS]
    (tmp_path / "twice").write_bytes(written(tmp_path / "file", compression, records) * 2)
    assert list(read(tmp_path / "twice", compression)) == records * 2


@pytest.mark.parametrize("compression", COMPRESSIONS[1:])
def test_a_forgotten_compression_is_named(tmp_path, compression):
    written(tmp_path / "file", compression)
    with pytest.raises(tf.errors.DataLossError, match=f"compression_type='{compression}'"):
        list(read(tmp_path / "file"))


def test_a_writer_flushes_and_finishes_when_it_is_dropped(tmp_path):
    writer = tf.io.TFRecordWriter(path := tmp_path / "file", tf.io.TFRecordCompressionType.GZIP)
    writer.write("abc")
    writer.flush()
    assert next(read(path, "GZIP")) == b"abc"
    with pytest.raises(TypeError, match="SerializeToString"):
        writer.write(tf.train.Example())
    del writer
    assert gzip.decompress(path.read_bytes()) == written(tmp_path / "plain", "", [b"abc"])


_COPY = """
import sys, tensorflow.compat.v1 as tf
for path, kind in zip(sys.argv[1:], ["", "GZIP", "ZLIB"]):
    with tf.io.TFRecordWriter(path + ".back", kind) as writer:
        for record in tf.io.tf_record_iterator(path, kind):
            example = tf.train.SequenceExample.FromString(record)
            example.context.feature["count"].int64_list.value.append(len(example.feature_lists.feature_list["x"].feature))
            writer.write(example.SerializeToString())
"""


@pytest.mark.skipif(not PYTHON, reason="needs TensorFlow")
def test_files_cross_to_tensorflow_and_back(tmp_path):
    steps = [{"float_list": {"value": [1.5]}}, {"bytes_list": {"value": [b"\xff"]}}, {"int64_list": {"value": [-1]}}]
    example = tf.train.SequenceExample(feature_lists={"feature_list": {"x": {"feature": steps}}})
    paths = [tmp_path / f"file{compression}" for compression in COMPRESSIONS]
    for path, compression in zip(paths, COMPRESSIONS):
        written(path, compression, [example.SerializeToString()] * 2)
    subprocess.run([PYTHON, "-c", _COPY, *paths], check=True, capture_output=True)
    example.context.feature["count"].int64_list.value.append(3)
    for path, compression in zip(paths, COMPRESSIONS):
        assert list(map(tf.train.SequenceExample.FromString, read(f"{path}.back", compression))) == [example] * 2
