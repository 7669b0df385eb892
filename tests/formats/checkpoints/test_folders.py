"""Which checkpoint a folder stands for, when it has been copied, has lost files, or is being saved in."""

import shutil
from pathlib import Path

import pytest

import tensor_stream as tf
from tensor_stream._src.formats import checkpoints
from tensor_stream._src.formats.checkpoints import folders


@pytest.fixture
def save(reference, tmp_path, monkeypatch):
    """Saves a step's number as the variable `v`."""
    monkeypatch.chdir(tmp_path)
    variable, saver = tf.Variable(0, name="v"), tf.train.Saver(max_to_keep=2)

    def save(path, step, value=None):
        variable.load(step if value is None else value, reference)
        saver.save(reference, path, step, write_meta_graph=False)

    return save


def write_state(folder, latest, *kept):
    lines = [f'model_checkpoint_path: "{latest}"', *(f'all_model_checkpoint_paths: "{path}"' for path in kept)]
    Path(folder, "checkpoint").write_text("\n".join(lines).replace("\\", "\\\\"))


@pytest.mark.parametrize("copy", ["backup", "run/backup"])
@pytest.mark.parametrize("chosen_by_hand", [False, True])
def test_a_copy_reads_and_deletes_only_its_own_files(save, reference, tmp_path, copy, chosen_by_hand):
    save("run/m", 1), save("run/m", 2)
    paths = [tmp_path / "run/m-1", tmp_path / "run/m-2"]
    write_state("run", "m-2" if chosen_by_hand else paths[1], *paths)
    shutil.copytree("run", copy, ignore=shutil.ignore_patterns("m-1.*"))
    save("run/m", 2, value=-1)
    assert (tf.train.load_variable(copy, "v"), tf.train.load_variable("run", "v")) == (2, -1)
    saver = tf.train.Saver(max_to_keep=1)
    saver.recover_last_checkpoints(tf.train.get_checkpoint_state(copy).all_model_checkpoint_paths)
    saver.save(reference, f"{copy}/m", 3)
    assert all(map(tf.train.checkpoint_exists, paths))
    assert not tf.train.checkpoint_exists(f"{copy}/m-2")


def test_a_state_file_may_point_to_another_folder(save, tmp_path):
    save("run/m", 1), save("m", 1, value=-1)
    Path("pointer").mkdir()
    for folder, path in [("pointer", tmp_path / "run/m-1"), ("pointer", "../run/m-1"), (".", "run/m-1")]:
        write_state(folder, path)
        assert tf.train.load_variable(folder, "v") == 1


def test_one_name_in_two_folders_is_two_checkpoints(save, tmp_path):
    save("a/m", 1), save("b/m", 1)
    assert tf.train.get_checkpoint_state("b").all_model_checkpoint_paths == [str(tmp_path.resolve() / "a/m-1"), "b/m-1"]


def test_lost_files_are_reported(save, caplog):
    assert tf.train.latest_checkpoint("run") is tf.train.latest_checkpoint(".") is None
    save("run/m", 1), save("run/m", 2)
    assert not caplog.text
    for lost, latest, warning in [
        ("m-2.safetensors", "run/m-1", "run/m-2, which is gone; the latest that is left is run/m-1"),
        ("m-1.safetensors", None, "no earlier one is left"),
    ]:
        Path("run", lost).unlink()
        assert tf.train.latest_checkpoint("run") == latest
        assert warning in caplog.text
    save("run/m", 3)
    Path("run/checkpoint").unlink()
    assert tf.train.latest_checkpoint("run") is None
    assert f"though there is {Path('run/m-3.safetensors')}" in caplog.text


def test_saves_that_overtake_the_reading_of_the_state_file_are_followed(save, monkeypatch, caplog):
    save("run/m", 0)
    read_state, steps = folders.read_state, [1, 2, 3, 4]

    def overtaken(file):
        state = read_state(file)
        for step in steps[:2]:
            save("run/m", step)
        del steps[:2]
        return state

    monkeypatch.setattr(folders, "read_state", overtaken)
    assert tf.train.latest_checkpoint("run") == "run/m-4"
    assert not caplog.text


def test_a_checkpoint_that_goes_just_before_it_is_opened_gives_way_to_the_next(save, monkeypatch):
    save("run/m", 0)
    steps = [1, 2]

    def overtaken(folder):
        latest = folders.latest_checkpoint(folder)
        while steps:
            save("run/m", steps.pop(0))
        return latest

    monkeypatch.setattr(checkpoints, "latest_checkpoint", overtaken)
    assert tf.train.load_variable("run", "v") == 2
