"""The Saver's arguments, the files that it keeps, and the functions around it."""

import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import tensor_stream as tf


@pytest.fixture(autouse=True)
def in_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def v(reference):
    variable = tf.Variable([1.0, 2.0], name="v")
    reference.initialize()
    return variable


def saved_in(folder):
    return sorted(path.stem for path in Path(folder).glob("*.safetensors"))


def test_the_global_step_is_a_number_a_variable_or_a_tensor(reference):
    step = tf.Variable(4)
    reference.initialize()
    paths = [tf.train.Saver().save(reference, "m", given) for given in (None, 0, np.int64(3), step, step + 1)]
    assert paths == ["m", "m-0", "m-3", "m-4", "m-5"]
    assert tf.train.Saver(pad_step_number=True).save(reference, "m", 12) == "m-00000012"


def test_var_list_chooses_and_renames(reference, v, graph):
    other = tf.Variable([0.0, 0.0], name="other")
    path = tf.train.Saver([v]).save(reference, "m")
    assert tf.train.list_variables(path) == [("v", [2])]
    tf.train.Saver({"v": graph.get_tensor_by_name("other:0")}).restore(reference, path)
    assert reference.run(other).tolist() == [1, 2]


def test_a_saver_is_rebuilt_from_its_definition(reference, v):
    saver = tf.train.Saver(saver_def=tf.train.Saver({"renamed": v}, max_to_keep=1).as_saver_def())
    saver.save(reference, "m", 1)
    assert tf.train.list_variables(saver.save(reference, "m", 2)) == [("renamed", [2])]
    assert saved_in(".") == ["m-2"]


def test_reshape_needs_only_the_same_size(reference, v):
    column = tf.Variable([[0.0], [0.0]])
    tf.train.Saver({"v": column}, reshape=True).restore(reference, tf.train.Saver([v]).save(reference, "m"))
    assert reference.run(column).tolist() == [[1], [2]]


def test_only_the_latest_are_kept(reference, v):
    saver = tf.train.Saver(max_to_keep=2)
    for step in (1, 2, 3, 2, 4):
        saver.save(reference, "run/m", step)
    assert saver.last_checkpoints == tf.train.get_checkpoint_state("run").all_model_checkpoint_paths
    assert saver.last_checkpoints == ["run/m-2", "run/m-4"]
    assert {path.stem for path in Path("run").iterdir()} == {"checkpoint", "m-2", "m-4"}
    assert tf.train.checkpoint_exists("run/m-4") and not tf.train.checkpoint_exists("run/m-3")


@pytest.mark.parametrize("limit", [None, 0])
def test_no_limit_keeps_all(reference, v, limit):
    saver = tf.train.Saver(max_to_keep=limit)
    paths = [saver.save(reference, "m", step) for step in range(7)]
    assert saved_in(".") == paths


def test_another_spelling_of_a_path_is_the_same_checkpoint(reference, v, tmp_path):
    saver = tf.train.Saver(max_to_keep=1)
    for path in ("m", "./m", tmp_path / "m", b"m"):
        saver.save(reference, path)
        assert saved_in(".") == ["m"]


def test_a_change_of_directory_deletes_no_other_checkpoint(reference, v, monkeypatch):
    saver = tf.train.Saver(max_to_keep=1)
    saver.save(reference, "m", 1)
    tf.train.Saver().save(reference, "other/m", 1)
    monkeypatch.chdir("other")
    saver.save(reference, "m", 2)
    assert (saved_in(".."), saved_in(".")) == ([], ["m-1", "m-2"])


def test_one_more_is_kept_every_so_many_hours(reference, v, monkeypatch):
    now = 0
    monkeypatch.setattr(time, "time", lambda: now)
    saver = tf.train.Saver(max_to_keep=1, keep_checkpoint_every_n_hours=2)
    for hour in range(8):
        now = 3600 * hour + 1
        saver.save(reference, "m", hour)
    assert saved_in(".") == ["m-2", "m-4", "m-6", "m-7"]


def test_a_new_saver_takes_over_earlier_checkpoints(reference, v):
    earlier, later = tf.train.Saver(), tf.train.Saver(max_to_keep=2)
    for step in range(3):
        earlier.save(reference, "m", step)
    later.recover_last_checkpoints(["gone", *tf.train.get_checkpoint_state(".").all_model_checkpoint_paths])
    assert later.last_checkpoints == ["./m-0", "./m-1", "./m-2"]
    later.save(reference, "m", 3)
    assert saved_in(".") == ["m-2", "m-3"]


def test_state_files_are_separate_and_optional(reference, v):
    tf.train.Saver().save(reference, "run/best", latest_filename="best_so_far")
    tf.train.Saver().save(reference, "run/unlisted", write_state=False)
    assert tf.train.latest_checkpoint("run", "best_so_far") == "run/best"
    assert tf.train.latest_checkpoint("run") is tf.train.get_checkpoint_state("absent") is None


@pytest.mark.parametrize("name", ["model.ckpt", "モデル 'é' [1]" + '"*\\' * (sys.platform != "win32"), ""])
def test_a_folder_can_move_and_have_any_name(reference, v, tmp_path, name):
    tf.train.Saver().save(reference, f"{tmp_path}/before/{name}")
    shutil.move("before", "après")
    assert tf.train.load_variable(tf.train.latest_checkpoint(Path("après")), "v").tolist() == [1, 2]


@pytest.mark.parametrize(
    "text",
    [
        'model_checkpoint_path: "/home/else/where/é-1"\nlast_preserved_timestamp: 1.7e9\n',
        'model_checkpoint_path: "\\303\\251-1"\nall_model_checkpoint_paths: "\\303\\251-1"',
        '\ufeffmodel_checkpoint_path: "C:\\\\Users\\\\me\\\\é-1"\r\n\r\n',
        "model_checkpoint_path: 'é-1', all_model_checkpoint_paths: ['a', # or \"b\"\n 'é-1']; t: [1, 2.5]",
        'model_checkpoint_path:\n  "é" "-1" all_model_checkpoint_paths: []',
        '# chosen by hand\n  model_checkpoint_path : "é-1"  \n',
    ],
)
def test_state_files_are_read_as_tensorflow_and_editors_write_them(reference, v, text):
    tf.train.Saver().save(reference, "run/é", 1)
    Path("run/checkpoint").write_bytes(text.encode())
    assert tf.train.latest_checkpoint("run") == "run/é-1"


@pytest.mark.parametrize("text", ["", 'model_checkpoint_path: "cut sho'])
def test_a_damaged_state_file_is_not_taken_for_a_fresh_start(text):
    Path("checkpoint").write_text(text)
    with pytest.raises(tf.errors.DataLossError, match="checkpoint is damaged"):
        tf.train.latest_checkpoint(".")


def test_a_reader_lists_and_reads(reference, v):
    path = tf.train.Saver().save(reference, "run/m")
    for place in (path, "run", path + ".safetensors"):
        reader = tf.train.NewCheckpointReader(place)
        assert (reader.get_variable_to_shape_map(), reader.get_variable_to_dtype_map()) == ({"v": [2]}, {"v": v.dtype})
    assert reader.has_tensor("v") and not reader.has_tensor("w")
    assert reader.debug_string() == b"v (float32) [2]\n"
    assert tf.train.load_variable("run", "v:0").tolist() == [1, 2]
    with pytest.raises(tf.errors.NotFoundError, match="Key w not found"):
        reader.get_tensor("w")
    with pytest.raises(tf.errors.NotFoundError, match="no checkpoint at absent"):
        tf.train.load_checkpoint("absent")


def test_init_from_checkpoint_maps_variables_names_and_scopes(reference, v):
    path = tf.train.Saver({"old/v": v}).save(reference, "m")
    variables = [tf.Variable([0.0, 0.0], name=name) for name in ("a", "b", "new/v", "old/v", "newer/v")]
    for mapping in ({"old/v": variables[0]}, {"old/v": "b"}, {"old/": "new/"}, {"old/": "old/"}):
        tf.train.init_from_checkpoint(path, mapping)
    reference.initialize()
    assert np.array(reference.run(variables)).tolist() == [[1, 2]] * 4 + [[0, 0]]
    with pytest.raises(ValueError, match="Key newer/v not found"):
        tf.train.init_from_checkpoint(path, {"/": "/"})


def test_a_warm_start_reaches_the_variables_made_from_it(reference, v):
    path = tf.train.Saver().save(reference, "m")
    warm = tf.Variable([0.0, 0.0], name="warm")
    followers = [tf.Variable(warm * 2), tf.Variable(warm.initialized_value() * 3)]
    averages = tf.train.ExponentialMovingAverage(0.5)
    averages.apply([warm])
    followers.append(averages.average(warm))
    for _ in range(2):
        tf.train.init_from_checkpoint(path, {"v": warm})
    tf.train.export_meta_graph("warm.meta")
    for graph in (warm.graph, tf.load_graph("warm.meta")):
        with tf.Session(graph=graph, evaluator="reference") as session:
            session.run(tf.global_variables_initializer())
            assert np.array(session.run([x.name for x in followers])).tolist() == [[2, 4], [3, 6], [1, 2]]


def test_eager_execution_needs_no_session():
    tf.enable_eager_execution()
    variable = tf.Variable(1.0)
    saver = tf.train.Saver([variable])
    path = saver.save(None, "m")
    variable.assign(5.0)
    saver.restore(None, path)
    assert variable.numpy() == 1


def test_mistakes_are_named(reference, v):
    saver = tf.train.Saver()
    for error, message, mistake in [
        (ValueError, "No variables to save", lambda: tf.train.Saver([])),
        (ValueError, "'v' twice", lambda: tf.train.Saver({"a": v, "b": v})),
        (TypeError, "only variables", lambda: tf.train.Saver([v + 1])),
        (TypeError, "must be a Session", lambda: saver.save(None, "m")),
        (RuntimeError, "defer_build", lambda: tf.train.Saver(defer_build=True).save(reference, "m")),
        (ValueError, "another graph", lambda: saver.save(tf.Session(graph=tf.Graph()), "m")),
        (ValueError, "Parent directory of a/b/m", lambda: saver.save(reference, "a/b/m")),
        (ValueError, "collides", lambda: saver.save(reference, "checkpoint")),
        (ValueError, "path components", lambda: saver.save(reference, "m", latest_filename="a/b")),
        (ValueError, "__metadata__", lambda: tf.train.Saver({"__metadata__": v}).save(reference, "m")),
        (ValueError, "when it is None", lambda: saver.restore(reference, tf.train.latest_checkpoint("."))),
        (ValueError, "not a valid checkpoint: absent", lambda: saver.restore(reference, "absent")),
        (tf.errors.FailedPreconditionError, "'v'", lambda: saver.save(tf.Session(), "m")),
    ]:
        with pytest.raises(error, match=message):
            mistake()
    assert tf.train.Saver([], allow_empty=True).save(reference, "m") is None
    assert not any(Path().iterdir())


def test_saving_and_restoring_need_no_extra():
    program = """
import sys
sys.modules.update(dict.fromkeys(["google", "tensorboard", "yaml", "google_crc32c"]))
import tensor_stream as tf
v, saver = tf.Variable(3), tf.train.Saver()
first, second = tf.Session(evaluator="reference"), tf.Session(evaluator="reference")
first.run(v.initializer)
saver.save(first, "run/m")
saver.restore(second, tf.train.latest_checkpoint("run"))
print(second.run(v))
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("3\n", "")
