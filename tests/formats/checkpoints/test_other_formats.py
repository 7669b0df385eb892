"""A valid file is read, or its format is named."""

import gzip
import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import tensor_stream as tf
from support import ROOT


@pytest.fixture(autouse=True)
def in_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", ["model.safetensors", "weights.bin", "weights.ckpt"])
@pytest.mark.parametrize("metadata", [None, {"format_version": "1"}, {"format_version": "3", "contents": "a network"}])
def test_any_safetensors_file_restores(reference, name, metadata):
    safetensors.numpy.save_file({"layer.weight": np.float32([[1, 2]]), "count": np.array(3)}, name, metadata)
    assert tf.train.list_variables(name) == [("count", []), ("layer.weight", [1, 2])]
    weight = tf.Variable([[0.0, 0.0]], name="layer.weight")
    tf.train.Saver().restore(reference, name)
    assert reference.run(weight).tolist() == [[1, 2]]


def write_safetensors(**tensors):
    header, data = {}, b""
    for name, (dtype, shape, stored) in tensors.items():
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": [len(data), len(data := data + stored)]}
    text = json.dumps(header).encode()
    Path("m.safetensors").write_bytes(len(text).to_bytes(8, "little") + text + data)


def test_bfloat16_also_restores_float32_and_other_dtypes_are_named(reference):
    write_safetensors(
        small=("F8_E4M3", [2], b"ab"), w=("BF16", [1, 2], b"\xc0\x3f\x00\xc0"), s=("BF16", [], b"\x80\x3f")
    )
    assert tf.train.load_variable("m", "w").dtype == tf.bfloat16.numpy
    for variable in (tf.Variable(tf.zeros([1, 2], dtype)) for dtype in (tf.bfloat16, tf.float32)):
        tf.train.Saver({"w": variable}).restore(reference, "m")
        assert reference.run(variable).tolist() == [[1.5, -2]]
    assert tf.train.load_variable("m", "s") == 1
    with pytest.raises(tf.errors.UnimplementedError, match=r"'small' in m\.safetensors has the dtype F8_E4M3"):
        tf.train.load_variable("m", "small")
    write_safetensors(future=("F3_E1M1", [8], b"abc"))
    with pytest.raises(tf.errors.UnimplementedError, match="has the dtype F3_E1M1"):
        tf.train.load_checkpoint("m")


def test_a_safetensors_file_cut_short_is_damaged():
    write_safetensors(w=("BF16", [2], b"abcd"), small=("F8_E4M3", [2], b"ab"))
    whole = Path("m.safetensors").read_bytes()
    for size in (0, 30, len(whole) - 1):
        Path("m.safetensors").write_bytes(whole[:size])
        with pytest.raises(tf.errors.DataLossError, match="is damaged"):
            tf.train.load_checkpoint("m")


@pytest.mark.parametrize(
    ("name", "start", "described"),
    [
        ("m.h5", b"\x89HDF\r\n\x1a\n", "HDF5"),
        ("m.ckpt", b"PK\x03\x04", "zip archive"),
        ("m.ckpt", pickle.dumps({"w": 1}, protocol=2), "pickle"),
        ("checkpoint", pickle.dumps({"w": 1}), "pickle"),
        ("m.gguf", b"GGUF", "GGUF"),
        ("m.tgz", gzip.compress(b"", mtime=0), "gzip"),
        ("m.safetensors", b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        ("m.index", b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        ("m.safetensors.index.json", b"{}", "list of safetensors files"),
    ],
)
def test_a_format_that_is_not_read_is_named(reference, name, start, described):
    Path(name).write_bytes(start + bytes(100))
    with pytest.raises(tf.errors.UnimplementedError, match=f"cannot read {name} .* {described}"):
        tf.train.Saver([tf.Variable(0)]).restore(reference, name)


@pytest.mark.parametrize("listed", ["export", "export-?????-of-00001", "export-00000-of-00001"])
def test_shards_of_tensorflows_first_format_are_found(listed):
    shutil.copyfile(ROOT / "tests/fixtures/checkpoints/tensorflow/old.ckpt", "export-00000-of-00001")
    Path("checkpoint").write_text(f'model_checkpoint_path: "{listed}"')
    assert tf.train.load_variable(tf.train.latest_checkpoint("."), "plain") == 3
