import os
import pickle
import sys
from pathlib import Path

import numpy as np
import pytest

from tensor_stream import errors
from tensor_stream._src.tf1 import gfile, io


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gfile.MakeDirs("runs/1")
    Path("a.txt").write_text("a")
    Path("runs/b.txt").write_text("b")


def test_a_file_takes_text_and_bytes():
    with gfile.GFile("vocabulary", "w") as file:
        file.write("é\r\nb\n")
        file.write(b"c")
        assert file.size() == 7
    assert gfile.FastGFile("vocabulary", "rb").read() == "é\r\nb\nc".encode()
    assert gfile.Open("vocabulary").readlines() == ["é\n", "b\n", "c"]
    with gfile.GFile(Path("vocabulary")) as file:
        assert [file.read(1), file.tell(), file.read()] == ["é", 2, "\r\nb\nc"]


def test_pickle_and_numpy_can_use_a_file():
    with gfile.GFile("data", "wb") as file:
        np.save(file, np.arange(20))
        pickle.dump(b"\r\n", file)
    with gfile.GFile("data", "rb") as file:
        assert (np.load(file).tolist(), pickle.load(file)) == (list(range(20)), b"\r\n")


def test_folders():
    gfile.MakeDirs("runs/1")
    gfile.MkDir("runs/2")
    gfile.Copy("a.txt", "runs/b.txt", overwrite=True)
    gfile.Rename("runs/b.txt", b"runs/1/c.txt")
    assert gfile.ListDirectory("runs") == ["1", "2"]
    assert gfile.Glob(["*.txt", "runs/*/*.txt", "absent"]) == ["a.txt", os.path.normpath("runs/1/c.txt")]
    assert sorted(gfile.Walk("runs"))[1] == (os.path.normpath("runs/1"), [], ["c.txt"])
    assert (gfile.Stat("a.txt").length, gfile.GFile("runs/1/c.txt").read()) == (1, "a")
    assert [gfile.IsDirectory(name) for name in ("runs", "a.txt", "")] == [True, False, False]
    gfile.DeleteRecursively("runs")
    gfile.Remove("a.txt")
    assert not any(map(gfile.Exists, ["runs", "a.txt", ""]))


def test_the_later_names():
    files = io.gfile
    files.makedirs(path="new/1")
    files.mkdir("new/2")
    files.copy(src="a.txt", dst="new/1/c.txt")
    files.rename("runs/b.txt", "new/1/c.txt", overwrite=True)
    assert (files.listdir("new"), files.glob(pattern="new/*/*")) == (["1", "2"], [os.path.normpath("new/1/c.txt")])
    assert [folder for folder, _, _ in files.walk("runs", topdown=False)] == [os.path.normpath("runs/1"), "runs"]
    assert (files.isdir("new"), files.stat("a.txt").length, files.GFile("new/1/c.txt").read()) == (True, 1, "b")
    files.rmtree("new")
    files.remove("a.txt")
    assert not any(map(files.exists, ["new", "a.txt"]))


@pytest.mark.skipif(sys.platform == "win32", reason="making a link needs a privilege there")
def test_deleting_a_link_keeps_what_it_points_to():
    Path("latest").symlink_to("runs")
    gfile.DeleteRecursively("latest")
    assert gfile.Glob(["latest", "runs/*.txt"]) == ["runs/b.txt"]


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda: gfile.GFile("absent").read(), errors.NotFoundError),
        (lambda: gfile.GFile("a.txt").write("x"), errors.PermissionDeniedError),
        (lambda: gfile.GFile("a.txt", "wt"), errors.InvalidArgumentError),
        (lambda: gfile.ListDirectory("a.txt"), errors.NotFoundError),
        (lambda: gfile.MakeDirs("a.txt"), errors.FailedPreconditionError),
        (lambda: gfile.MakeDirs("gs://bucket/run"), errors.UnimplementedError),
        (lambda: gfile.Copy("runs/b.txt", "a.txt"), errors.AlreadyExistsError),
        (lambda: gfile.Copy("a.txt", "a.txt", overwrite=True), errors.FailedPreconditionError),
        (lambda: gfile.Rename("runs/b.txt", "a.txt"), errors.AlreadyExistsError),
        (lambda: gfile.Remove("runs"), errors.FailedPreconditionError),
        (lambda: gfile.DeleteRecursively("absent"), errors.NotFoundError),
        (lambda: gfile.DeleteRecursively(""), errors.FailedPreconditionError),
    ],
)
def test_a_refusal_has_tensorflows_class_and_loses_nothing(call, error):
    with pytest.raises(error):
        call()
    assert [gfile.GFile(name).read() for name in ("a.txt", "runs/b.txt")] == ["a", "b"]
    assert gfile.ListDirectory(".") == ["a.txt", "runs"]
