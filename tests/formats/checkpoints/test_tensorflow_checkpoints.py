"""Checkpoints that TensorFlow wrote."""

import runpy
import shutil
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest

import tensor_stream as tf
from support import ROOT
from tensor_stream._src.formats.checkpoints.sstables import masked_crc, varint

SCRIPT = ROOT / "tests/fixtures/checkpoints/made_by_tensorflow.py"
VALUES, IN_V1, PARTITIONED = map(runpy.run_path(str(SCRIPT)).get, ("VALUES", "IN_V1", "PARTITIONED"))


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SCRIPT.with_name("tensorflow"), tmp_path / "modèle")


def assert_restores(path, values=VALUES):
    with tf.Graph().as_default(), tf.Session(evaluator="reference") as session:
        variables = {name: tf.Variable(value, name=name) for name, value in values.items()}
        tf.train.Saver().restore(session, path)
        for name, got in session.run(variables).items():
            np.testing.assert_array_equal(np.asarray(got, VALUES[name].dtype), VALUES[name], strict=True)


def test_every_dtype_restores_from_one_shard_or_several(folder):
    assert_restores(tf.train.latest_checkpoint(folder))
    assert_restores(folder / "sharded")


@pytest.mark.skipif(not find_spec("tensorflow"), reason="needs TensorFlow")
def test_what_the_installed_tensorflow_saves_restores(tmp_path):
    subprocess.run([sys.executable, SCRIPT, tmp_path], check=True)
    assert_restores(tf.train.latest_checkpoint(tmp_path))
    assert_restores(tmp_path / "sharded")


def test_what_cannot_be_read_is_named_and_the_rest_is_read(folder):
    reader = tf.train.load_checkpoint(folder / "unusual.index")
    assert reader.get_variable_to_shape_map() == {"brain": [2], "parts": [4], "plain": []}
    assert reader.get_tensor("plain") == 3
    assert (reader.get_tensor("brain").dtype, reader.get_tensor("brain").tolist()) == (tf.bfloat16.numpy, [1, 1])
    reader = tf.train.load_checkpoint(folder / "complex")
    assert reader.get_tensor("plain") == 3
    with pytest.raises(tf.errors.UnimplementedError, match="'wave' has a dtype"):
        reader.get_tensor("wave")


@pytest.mark.parametrize("prefix", ["first", "first-?????-of-00002"])
def test_the_first_format_restores(folder, prefix):
    assert_restores(folder / prefix, IN_V1)
    (folder / "first-00001-of-00002").unlink()
    with pytest.raises(tf.errors.NotFoundError, match="first-00001-of-00002, which is missing"):
        assert_restores(folder / prefix, IN_V1)


def test_damage_to_the_first_format_is_refused(folder):
    whole = (folder / "old.ckpt").read_bytes()
    for position in range(len(whole) - 48):
        (folder / "old.ckpt").write_bytes(whole[:position] + bytes([whole[position] ^ 4]) + whole[position + 1 :])
        with pytest.raises(tf.errors.DataLossError, match=r"old\.ckpt is damaged"):
            dict(tf.train.load_checkpoint(folder / "old.ckpt"))


@pytest.mark.parametrize("prefix", ["sliced", "first-sliced"])
def test_a_partitioned_variable_is_read_whole(folder, prefix):
    np.testing.assert_array_equal(tf.train.load_variable(folder / prefix, "rows"), PARTITIONED, strict=True)


def test_one_shard_of_a_partitioned_variable_is_refused(folder):
    with pytest.raises(tf.errors.DataLossError, match="a shard is missing"):
        tf.train.load_variable(folder / "first-sliced-00000-of-00002", "rows")


def test_an_index_may_be_compressed(folder):
    snappy, index = pytest.importorskip("cramjam").snappy, folder / "model-7.index"
    table = index.read_bytes()
    block = table[: next(end for end in range(len(table)) if table[end:].startswith(trailer(table[:end], b"\0")))]

    def write(compressed):
        blocks, handle = [compressed + trailer(compressed, b"\1")], varint(0) + varint(len(compressed))
        footer = b""
        for each in (bytes(4), b"\0\1%c\xff%b" % (len(handle), handle) + bytes(4)):
            footer += varint(sum(map(len, blocks))) + varint(len(each))
            blocks.append(each + trailer(each, b"\0"))
        index.write_bytes(b"".join(blocks) + footer.ljust(40, b"\0") + table[-8:])

    write(compressed := bytes(snappy.compress_raw(block)))
    assert_restores(folder)
    for damaged, problem in [(compressed[:-9], "does not decompress"), (varint(2**31) + compressed, "declares more")]:
        write(damaged)
        with pytest.raises(tf.errors.DataLossError, match=problem):
            tf.train.load_checkpoint(folder)


def trailer(block, compression):
    return compression + masked_crc(block + compression).to_bytes(4, "little")


def test_a_missing_shard_is_named(folder):
    (folder / "sharded.data-00001-of-00002").unlink()
    with pytest.raises(tf.errors.NotFoundError, match="data-00001-of-00002, which is missing"):
        assert_restores(folder / "sharded")


@pytest.mark.parametrize(("name", "padding"), [("model-7.index", range(-42, -8)), ("model-7.data-00000-of-00001", [])])
def test_damage_anywhere_is_refused(folder, name, padding):
    whole = (folder / name).read_bytes()
    for position in range(-len(whole), 0, 3):
        flipped = bytearray(whole)
        flipped[position] ^= 1 << position % 8
        for damaged in [whole[:position]] + [flipped] * (position not in padding):
            (folder / name).write_bytes(damaged)
            with pytest.raises(tf.errors.DataLossError, match=f"{name} is damaged"):
                dict(tf.train.load_checkpoint(folder))


def test_checkpoints_that_a_saver_takes_over_are_removed_whole(folder, reference):
    tf.Variable(1.0)
    reference.initialize()
    saver = tf.train.Saver(max_to_keep=1)
    saver.recover_last_checkpoints([folder / "sharded"])
    saver.save(reference, folder / "model", 8)
    assert not list(folder.glob("sharded*"))
    assert_restores(folder / "model-7")
