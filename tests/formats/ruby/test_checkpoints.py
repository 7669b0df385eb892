"""Checkpoint folders in the Ruby gem's form, and the limits on its YAML."""

import base64
import json
import zlib

import numpy as np
import pytest

import tensor_stream as tf
from support import ROOT
from tensor_stream._src.formats.ruby import safe_yaml

LG_MODEL = ROOT.parent / "shared/files/ruby/lg_model"


def record(name, shape, data):
    return f"  {name}:\n    shape: {list(shape)}\n    data: {base64.b64encode(data).decode()}\n"


def write_folder(folder, arrays, step=None, declared=None):
    records = "".join(record(name, array.shape, zlib.compress(array.tobytes())) for name, array in arrays.items())
    file = folder / ("model-.ckpt" if step is None else f"model-{step}-.ckpt")
    file.write_text(f"---\nvariables:\n{records}global_step: {step or ''}\n")
    (folder / "model.meta").write_text(json.dumps({"gs": step}))
    if declared:
        node = "- :op: variable_v2\n  :attrs:\n    :var_name: {}\n    :data_type: :{}\n"
        (folder / "model.yaml").write_text("".join(node.format(*pair) for pair in declared.items()))
    return file


@pytest.mark.skipif(not LG_MODEL.exists(), reason="needs the gem's own files")
def test_the_gems_own_folder_gives_its_known_values(reference):
    variables = [tf.Variable(0.0, name="weight"), tf.Variable(0.0, name="bias")]
    tf.train.Saver().restore(reference, LG_MODEL)
    assert reference.run(variables) == [np.float32(0.24959365), np.float32(0.80146617)]


def test_dtypes_come_from_the_variables(reference, tmp_path):
    arrays = {dtype: np.arange(6).reshape(2, 3).astype(dtype) for dtype in ("float32", "int32", "int64", "bool")}
    write_folder(tmp_path, arrays)
    variables = {name: tf.Variable(np.zeros_like(array), name=name) for name, array in arrays.items()}
    tf.train.Saver().restore(reference, tmp_path)
    np.testing.assert_equal(reference.run(variables), arrays)


@pytest.mark.parametrize(("declared", "value"), [(None, np.float64(0)), ({"count": "int32"}, np.float32(0))])
def test_bytes_are_not_taken_for_another_dtype(reference, tmp_path, declared, value):
    write_folder(tmp_path, {"count": np.int32(3)}, declared=declared)
    with pytest.raises(tf.errors.InvalidArgumentError, match="'count' in"):
        tf.train.Saver([tf.Variable(value, name="count")]).restore(reference, tmp_path)


def test_without_a_graph_integers_are_not_shown_as_floats(tmp_path):
    arrays = {
        "step": np.int32(3),
        "ids": np.int64([-2, 0, 10**12]),
        "w": np.float32([1e-40, 0.5]),
        "nan": -np.float32("nan"),
    }
    write_folder(tmp_path, arrays)
    for name, array in arrays.items():
        np.testing.assert_array_equal(tf.train.load_variable(tmp_path, name), array, strict=True)


def test_a_folder_means_its_latest_step_and_a_file_its_own(tmp_path):
    files = [write_folder(tmp_path, {"n": np.int32(step)}, step, {"n": "int32"}) for step in (0, 20, 10)]
    assert [tf.train.load_variable(place, "n") for place in (tmp_path, *files)] == [10, 0, 20, 10]


def test_a_name_with_a_colon_answers_to_both_spellings(reference, tmp_path):
    write_folder(tmp_path, {"Variable:0": np.float32(2)})
    renamed, mapped = tf.Variable(0.0, name="Variable_0"), tf.Variable(0.0)
    tf.train.Saver({"Variable_0": renamed, "Variable:0": mapped}).restore(reference, tmp_path)
    assert reference.run([renamed, mapped]) == [2, 2]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_from_windows_read_the_same(tmp_path, encoding):
    write_folder(tmp_path, {"n": np.int32(5)}, declared={"n": "int32"})
    for file in tmp_path.iterdir():
        file.write_text(file.read_text(), encoding, newline="\r\n")
    assert tf.train.load_variable(tmp_path, "n") == 5


@pytest.mark.parametrize(
    ("variables", "problem"),
    [
        (" []", "no `variables`"),
        (record("v", [2], zlib.compress(bytes(8))[:-2]), "'v' in .* cut short"),
        (record("v", [2], zlib.compress(bytes(8))[:-1] + b"\7"), "'v' in .* compressed data is damaged"),
        (record("v", [2], zlib.compress(bytes(7))), "'v' in .* 7 bytes cannot be"),
        (record("v", [2], zlib.compress(bytes(10**6))), "'v' in .* limit of 16 bytes"),
        (record("v", [-1], zlib.compress(b"")), "'v' in .* list of sizes"),
    ],
    ids=lambda text: text[-20:],
)
def test_damage_is_named(tmp_path, variables, problem):
    write_folder(tmp_path, {}).write_text(f"variables:\n{variables}")
    with pytest.raises(tf.errors.DataLossError, match=problem):
        tf.train.load_checkpoint(tmp_path)


def test_only_keys_that_are_symbols_lose_their_colon(tmp_path):
    (tmp_path / "f").write_text(':name: :a:0\n":quoted": &shape [2]\n:again: *shape\n')
    assert safe_yaml.load(tmp_path / "f") == {"name": ":a:0", ":quoted": [2], "again": [2]}


def chain(length, uses):
    return "- &a0 [1]\n" + "".join(f"- &a{n + 1} [{', '.join([f'*a{n}'] * uses)}]\n" for n in range(length))


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("- " * 90_000, "nested deeper"),
        (chain(100, uses=1), "nested deeper"),
        (chain(30, uses=9), "aliases expand"),
        ("&a [*a]", "refers to itself"),
        ("!!python/object/apply:os.getcwd []", "python/object"),
        ("#" * 200_001, "larger than the limit"),
    ],
    ids=lambda text: text[:15],
)
def test_yaml_past_the_limits_is_refused(tmp_path, monkeypatch, text, problem):
    monkeypatch.setattr(safe_yaml, "MAX_FILE_BYTES", 200_000)
    (tmp_path / "f").write_text(text)
    with pytest.raises(tf.errors.DataLossError, match=problem):
        safe_yaml.load(tmp_path / "f")
