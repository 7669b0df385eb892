"""Kills, full disks and damaged files lose nothing, and change no variable."""

import errno
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import tensor_stream as tf


class Model:
    """Three variables, of which one has changed since they were saved."""

    def __init__(self, session, folder):
        self.session, self.first = session, tf.Variable(1.0, name="first")
        tf.Variable([[2, 3]], name="second")
        tf.Variable(["four", ""], name="third")
        self.saver = tf.train.Saver()
        session.initialize()
        self.path = self.saver.save(session, folder / "model", write_meta_graph=False)
        self.file = Path(self.path + ".safetensors")
        session.run(self.first.assign(-1.0))

    def assert_refused(self, error, message, saver=None):
        with pytest.raises(error, match=message):
            (saver or self.saver).restore(self.session, self.path)
        assert self.session.run(self.first) == -1


@pytest.fixture
def model(reference, tmp_path):
    return Model(reference, tmp_path)


def test_all_missing_variables_are_named(model):
    tf.Variable(0, name="new")
    tf.Variable(0, name="newer")
    model.assert_refused(tf.errors.NotFoundError, "Key new not found in .*model\nKey newer not", tf.train.Saver())


@pytest.mark.parametrize("value", [[0, 0], [[0, 0, 0]], [[0.0, 0.0]], np.int64([[0, 0]]), [["", ""]]])
def test_a_wrong_shape_or_dtype_is_named(model, value):
    saver = tf.train.Saver({"first": model.first, "second": tf.Variable(value, name="misfit")})
    model.assert_refused(tf.errors.InvalidArgumentError, r"'misfit' is .*, but 'second' in .* is int32\(1, 2\)", saver)


def test_a_file_cut_anywhere_is_refused(model):
    whole = model.file.read_bytes()
    for size in [*range(0, len(whole), 5), len(whole) - 1]:
        model.file.write_bytes(whole[:size])
        model.assert_refused(tf.errors.DataLossError, "model.safetensors is damaged")


def test_a_bit_flipped_in_any_byte_is_refused(model):
    whole = model.file.read_bytes()
    for position, bit in enumerate(np.random.default_rng(0).integers(0, 8, len(whole)).tolist()):
        model.file.write_bytes(whole[:position] + bytes([whole[position] ^ 1 << bit]) + whole[position + 1 :])
        model.assert_refused((tf.errors.DataLossError, tf.errors.UnimplementedError), "model.safetensors")


def test_a_newer_format_is_named(model):
    safetensors.numpy.save_file({"first": np.zeros(1)}, model.file, {"format_version": "3"})
    model.assert_refused(tf.errors.UnimplementedError, "has format 3, which is newer than format 2")


@pytest.mark.parametrize(
    ("step", "failing"), [(None, "model.safetensors"), (2, "model-2.safetensors"), (2, "checkpoint")]
)
def test_a_full_disk_leaves_the_previous_checkpoint(model, tmp_path, monkeypatch, step, failing):
    saver = tf.train.Saver(max_to_keep=1)
    saver.recover_last_checkpoints([model.path])

    def sync(descriptor):
        for file in tmp_path.glob("*.partial"):
            if file.read_bytes().startswith(b"model_checkpoint_path") == (failing == "checkpoint"):
                raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", sync)
    with pytest.raises(tf.errors.ResourceExhaustedError, match=f"{failing}: No space left"):
        saver.save(model.session, model.path, step, write_meta_graph=False)
    assert tf.train.load_variable(tmp_path, "first") == 1
    assert not list(tmp_path.glob("*.partial"))


def test_savers_at_work_in_one_folder_leave_each_other_alone(model, tmp_path):
    def save(number):
        return tf.train.Saver([model.first]).save(model.session, tmp_path / f"m{number % 3}", write_meta_graph=False)

    with ThreadPoolExecutor(4) as pool:
        paths = list(pool.map(save, range(40)))
    assert [tf.train.load_variable(path, "first") for path in paths] == [-1] * 40


def test_a_checkpoint_that_is_open_can_be_saved_over_and_removed(model, tmp_path):
    saver, readers = tf.train.Saver(max_to_keep=1), []
    for value, step in enumerate([None, None, 1, 2]):
        model.first.load(value, model.session)
        readers.append(tf.train.load_checkpoint(saver.save(model.session, model.path, step, write_meta_graph=False)))
    assert [reader["first"] for reader in readers] == [0, 1, 2, 3]
    assert [file.name for file in tmp_path.glob("model*")] == ["model-2.safetensors"]
    readers.clear()
    saver.save(model.session, model.path, 3, write_meta_graph=False)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["checkpoint", "model-3.safetensors"]


@pytest.mark.parametrize("name", ["checkpoint", "model.safetensors"])
def test_a_save_outlasts_another_programs_brief_look_at_a_file(model, tmp_path, name):
    with (tmp_path / name).open("rb") as file:
        threading.Timer(0.5, file.close).start()
        model.saver.save(model.session, model.path, write_meta_graph=False)
    assert tf.train.load_variable(tmp_path, "first") == -1


@pytest.mark.skipif(sys.platform != "win32", reason="elsewhere no reader can forbid a save")
def test_a_file_that_another_program_holds_is_named_and_kept(model, tmp_path):
    with model.file.open("rb"), pytest.raises(PermissionError, match=r"model\.safetensors"):
        model.saver.save(model.session, model.path, write_meta_graph=False)
    assert tf.train.load_variable(tmp_path, "first") == 1
    assert sorted(file.name for file in tmp_path.iterdir()) == ["checkpoint", "model.safetensors"]


def test_a_folder_can_be_read_while_it_is_saved_in(model, tmp_path):
    saver = tf.train.Saver(max_to_keep=1)
    with ThreadPoolExecutor(1) as pool:
        saves = [pool.submit(saver.save, model.session, model.path, n, write_meta_graph=False) for n in range(20)]
        while not saves[-1].done():
            assert tf.train.load_variable(tmp_path, "first") in (1, -1)
    assert [save.result() for save in saves] == [f"{model.path}-{n}" for n in range(20)]


def test_threads_share_a_saver_while_another_trains(reference, tmp_path):
    step, counts = tf.Variable(0, name="step"), [tf.Variable(tf.zeros([1000], tf.int32)) for _ in range(8)]
    advance = tf.group([x.assign_add(tf.ones_like(x)) for x in [step, *counts]])
    reference.initialize()
    saver, done = tf.train.Saver(max_to_keep=12), threading.Event()

    def train():
        while not done.wait(0.0001):
            tf.Session.run(reference, advance)

    with ThreadPoolExecutor(4) as pool:
        trainer = pool.submit(train)
        try:
            list(pool.map(lambda _: saver.save(reference, tmp_path / "m", step), range(40)))
        finally:
            done.set()
    trainer.result()
    kept = tf.train.get_checkpoint_state(tmp_path).all_model_checkpoint_paths
    steps = [int(path.rpartition("-")[2]) for path in kept]
    assert steps == sorted(steps) and steps[-1] > 0
    assert {f"{path}.safetensors" for path in kept} == set(map(str, tmp_path.glob("*.safetensors")))
    for path, saved_step in zip(kept, steps):
        assert all(np.all(array == saved_step) for array in tf.train.load_checkpoint(path).values())


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_fifty_saves_killed_at_random_moments_lose_nothing(tmp_path):
    command = [sys.executable, Path(__file__).with_name("killed_saves.py"), tmp_path, "50"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    assert int(result.stdout) > 0, "no kill came in the middle of a write"
