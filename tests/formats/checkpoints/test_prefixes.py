"""Saving where other programs have saved loses nothing, and the newest values are the ones restored."""

import os
import shutil
import time
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import tensor_stream as tf
from support import ROOT

FIXTURES = ROOT / "tests/fixtures/checkpoints/tensorflow"


@pytest.fixture
def save(reference, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tf.Variable(1.0, name="ours")
    reference.initialize()
    saver = tf.train.Saver(max_to_keep=1)
    return lambda path, **options: saver.save(reference, path, **options)


def save_in_tensorflow(prefix):
    for file in FIXTURES.glob("sharded.*"):
        shutil.copyfile(file, prefix + file.suffix)
    Path(f"{prefix}.meta").write_bytes(b"\n{ a graph")


def kind_of(path):
    checkpoint = tf.train.load_checkpoint(path)
    assert dict(checkpoint)
    return checkpoint.kind


def test_tensorflows_checkpoint_is_set_aside_each_time(save, caplog):
    for spare in ("m.original", "m.original-2"):
        save_in_tensorflow("m")
        save("m")
        assert f"kept as {spare}" in caplog.text
        assert sorted(file.name for file in Path().glob("m.*") if "original" not in file.name) == [
            "m.meta",
            "m.safetensors",
        ]
    save("later")
    assert kind_of("m.original") == kind_of("m.original-2") == "TensorFlow"
    assert Path("m.original.meta").read_bytes() == b"\n{ a graph"


def test_a_save_without_a_graph_leaves_tensorflows_in_place(save):
    save_in_tensorflow("m")
    save("m", write_meta_graph=False)
    assert Path("m.meta").read_bytes() == b"\n{ a graph"


def test_a_single_file_checkpoint_is_set_aside(save):
    shutil.copyfile(FIXTURES / "old.ckpt", "m.ckpt")
    assert kind_of(save("m.ckpt")) == "TensorStream"
    assert not Path("m.ckpt").exists()
    assert Path("m.ckpt.original").read_bytes() == (FIXTURES / "old.ckpt").read_bytes()


@pytest.mark.parametrize("taken_over", [False, True])
def test_what_tensorflow_saves_later_is_read_and_never_deleted(save, reference, taken_over):
    save("m")
    save_in_tensorflow("m")
    assert [kind_of(path) for path in ("m", ".", "m.index")] == ["TensorFlow"] * 3
    assert kind_of("m.safetensors") == "TensorStream"
    if taken_over:
        saver = tf.train.Saver(max_to_keep=1)
        saver.recover_last_checkpoints(["m"])
        saver.save(reference, "later")
    else:
        save("later")
    assert not Path("m.safetensors").exists()
    assert kind_of("m") == "TensorFlow" and Path("m.meta").exists()


def test_the_newer_of_two_is_read_also_after_a_copy(save, caplog):
    save("m")
    save_in_tensorflow("m")
    os.utime("m.safetensors", (time.time() + 60,) * 2)  # as if it had been copied last
    assert kind_of("m") == "TensorFlow"
    os.utime("m.index", (time.time() - 60,) * 2)
    assert kind_of("m") == "TensorStream"
    assert "reading m.safetensors, which is newer than m.index" in caplog.text


def test_other_files_of_the_same_prefix_are_left_alone(save, caplog):
    for name in ("m", "m.index"):
        Path(name).write_text("a user's own")
    assert kind_of(save("m")) == "TensorStream"
    save("later")
    assert sorted(file.name for file in Path().glob("m*")) == ["m", "m.index"]
    assert not caplog.text


def test_published_weights_are_kept(save):
    safetensors.numpy.save_file({"theirs": np.float32([2])}, "m.safetensors")
    save("m"), save("m"), save("later")
    assert sorted(file.name for file in Path().glob("m*")) == ["m.original.safetensors"]
    assert tf.train.load_variable("m.original", "theirs") == [2]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_the_gems_model_meta_stays(save, caplog, encoding):
    Path("model.meta").write_text('{"gs":null}', encoding)
    assert kind_of(save("model")) == "TensorStream"
    assert "without their graph" in caplog.text
    save("later")
    assert Path("model.meta").read_text(encoding) == '{"gs":null}'


def test_a_folder_in_which_the_gem_saved_last_gives_no_stale_values(save):
    Path("model.meta").write_text('{"gs":null}')
    save("model")
    assert kind_of(".") == "TensorStream"
    os.utime("model.meta", (time.time() + 60,) * 2)
    with pytest.raises(tf.errors.FailedPreconditionError, match="Ruby gem seems to have saved"):
        kind_of(".")
    assert kind_of("model") == "TensorStream"
