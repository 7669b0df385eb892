"""Kernel caches that are shared, damaged or closed to writing."""

import os
import shutil

import pytest

from opencl_support import finish, start
from ts_opencl.quirks import pocl

pytestmark = pytest.mark.slow

PROGRAM = """
    x = tf.placeholder(tf.float32, [None])
    assert session.run(x * 2 + 1, {x: [1, 2, 3]}).tolist() == [3, 5, 7]
"""


def started_with(caches):
    return start(PROGRAM, XDG_CACHE_HOME=caches, POCL_CACHE_DIR=caches / "pocl", OCL_ICD_VENDORS="pocl.icd")


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    caches = tmp_path_factory.mktemp("caches")
    assert [finish(process) for process in [started_with(caches) for _ in range(8)]] == [""] * 8
    return caches


def test_eight_processes_fill_a_cache_that_the_next_one_uses(filled):
    kernels = set(filled.rglob("*.so"))
    assert finish(started_with(filled)) == ""
    assert set(filled.rglob("*.so")) == kernels != set()


@pytest.mark.parametrize("pattern", ["launch*.so", "program.bc", "*"])
def test_a_damaged_cache_is_filled_again(filled, tmp_path, pattern):
    caches = shutil.copytree(filled, tmp_path / "caches")
    damaged = [file for file in caches.rglob(pattern) if file.is_file()]
    for file in damaged:
        os.truncate(file, file.stat().st_size // 10)
    assert damaged
    assert finish(started_with(caches)) == ""


def test_a_cache_that_cannot_be_made_is_done_without(tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "temporary").mkdir()
    caches = tmp_path / "file" / "caches"
    process = start(PROGRAM, XDG_CACHE_HOME=caches, POCL_CACHE_DIR=caches, TMPDIR=tmp_path / "temporary")
    assert finish(process) == ""
    assert not any((tmp_path / "temporary").iterdir())


@pytest.mark.parametrize("closed", ["", "AB"])
def test_a_read_only_cache_is_left_alone(tmp_path, monkeypatch, closed):
    """Permissions are pretended, since they do not bind root."""
    (tmp_path / "AB").mkdir()
    monkeypatch.setenv("POCL_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(os, "access", lambda path, mode: path != tmp_path / closed)
    with pocl.writable_folder() as folder:
        assert os.environ["POCL_CACHE_DIR"] == str(folder) != str(tmp_path)
    assert os.environ["POCL_CACHE_DIR"] == str(tmp_path)
