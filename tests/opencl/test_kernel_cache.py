"""Kernel caches that are shared, damaged or closed to writing."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from opencl_support import finish, first_target, start
from ts_opencl.codegen.launches import KernelSource
from ts_opencl.quirks import pocl
from ts_opencl.runtime.building import KernelBuilder
from ts_opencl.runtime.disk_cache import DiskCache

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


@pytest.mark.parametrize("pattern", ["bundle*.so", "program.bc", "*"])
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


def test_pocls_cache_is_found_on_windows(tmp_path, monkeypatch):
    monkeypatch.delenv("POCL_CACHE_DIR", raising=False)
    monkeypatch.setenv("LOCALAPPDATA", str(tmp_path))
    monkeypatch.setattr(sys, "platform", "win32")
    with pocl.writable_folder() as folder:
        assert folder == tmp_path / "pocl"


def test_an_entry_that_cannot_be_replaced_does_not_keep_the_others_out(tmp_path, monkeypatch):
    """As on Windows, while another process reads it."""
    cache, replace = DiskCache(tmp_path), Path.replace

    def refusing(draft, target):
        if target.exists():
            raise PermissionError(target)
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", refusing)
    cache.write(["first"], b"program")
    cache.write(["first", "second"], b"program")
    assert cache.read(cache.entry_of("second")) == b"program"
    assert not list(tmp_path.rglob("*.partial"))


MANY_KERNELS = """
    from ts_opencl.runtime import building
    building.cores, building.seconds_for = lambda: 2, lambda kernel: 1.0
    x = tf.placeholder(tf.float32, [None, 300])
    y = x
    for function in {}:
        y = function(y @ tf.eye(300))
    assert np.isfinite(session.run(y, {{x: np.ones((300, 300))}})).all()
"""


def test_only_the_missing_kernels_are_built_and_another_process_helps(tmp_path):
    def entries_after(functions):
        finish(start(MANY_KERNELS.format(functions), POCL_CACHE_DIR=tmp_path, OCL_ICD_VENDORS="pocl.icd"))
        return len(list(tmp_path.rglob("program.bc"))), len(list(tmp_path.rglob("bundle*.so")))

    programs, kernels = entries_after("[tf.abs, tf.sin, tf.cos, tf.tanh]")
    assert programs == 3  # the probe's, and one from each process
    assert entries_after("[tf.abs, tf.cos, tf.sin, tf.tanh]") == (programs, kernels)
    assert entries_after("[tf.abs, tf.sin, tf.floor, tf.tanh]") == (programs + 1, kernels + 1)


def test_other_drivers_binaries_are_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("TS_OPENCL_CACHE", str(tmp_path))
    kernel = KernelSource("idle", ("kernel void idle() {}",), (), 1)
    KernelBuilder(first_target().driver.queue).programs_for([kernel])
    assert list(KernelBuilder(first_target().driver.queue).stored([kernel])) == ["idle"]
    for file in (file for file in tmp_path.rglob("*") if file.is_file() and file.name != "idle"):
        os.truncate(file, 99)
    assert KernelBuilder(first_target().driver.queue).stored([kernel]) == {}
