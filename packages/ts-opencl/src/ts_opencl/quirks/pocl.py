"""Building with PoCL, which needs more care than other drivers.

It lists no device if it cannot write to its cache, and aborts the process if it reads a damaged entry. So each program
has a random mark in its source, and we keep the checksums of its entry. Unless they hold, it is built with a new mark.
It compiles a kernel only at its first launch.
"""

import atexit
import json
import os
import shutil
import sys
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pyopencl as cl

from ..codegen.launches import program_of
from ..runtime.building import Batch, Found, KernelBuilder, Member
from .bundles import bundled

PLATFORM = "Portable Computing Language"

_VARIABLE = "POCL_CACHE_DIR"
_SHELVES = "[A-Z][A-Z]"  # PoCL keeps each entry in one of these folders
_BUILT = ("program.bc", "*.so", "*.dll", "*.dylib")  # what PoCL reads from an entry
_CLOCK_SLACK = 2  # seconds by which a file's time may be early


@contextmanager
def writable_folder() -> Iterator[Path]:
    """Gives the cache's folder, for PoCL to start in. If the usual one cannot be written, it is a temporary one."""
    chosen = os.environ.get(_VARIABLE)
    usual = Path(chosen) if chosen else _default_folder()
    if _is_writable(usual.absolute()):
        yield usual.absolute()
        return
    folder, owner = tempfile.mkdtemp(prefix="ts-kernels-"), os.getpid()
    atexit.register(lambda: shutil.rmtree(folder, ignore_errors=True) if os.getpid() == owner else None)
    os.environ[_VARIABLE] = folder
    try:
        yield Path(folder)
    finally:
        del os.environ[_VARIABLE]
        os.environ.update({_VARIABLE: chosen} if chosen else {})


def _default_folder() -> Path:
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA") or tempfile.gettempdir(), "pocl")
    return Path(os.environ.get("XDG_CACHE_HOME") or Path(os.environ.get("HOME", "/tmp"), ".cache"), "pocl", "kcache")


def _is_writable(folder: Path) -> bool:
    try:
        nearest = next(path for path in (folder, *folder.parents) if path.exists())
        folders = [nearest, *folder.glob(_SHELVES)]
        return all(path.is_dir() and os.access(path, os.W_OK | os.X_OK) for path in folders)
    except OSError:
        return False


class PoclBuilder(KernelBuilder):
    """Its binaries would cost a second compilation. So it keeps sources, which PoCL then finds in its own cache."""

    startup_seconds = 1.0

    def __init__(self, queue: cl.CommandQueue, folder: Path | None = None) -> None:
        self._folder = folder or Path(os.environ[_VARIABLE])
        super().__init__(queue, self._folder / "tensor-stream")
        self.environment[_VARIABLE] = str(self._folder)

    def load(self, contents: bytes, kernels: Batch) -> Found:
        source, checksums, members = json.loads(contents)
        with suppress(OSError):
            if all(_checksum(self._folder / file) == kept for file, kept in checksums.items()):
                program = self.compiled(source)
                return {kernel.name: (program, Member(*members[kernel.name])) for kernel in kernels}
        return {}

    def build(self, batch: Batch) -> Found:
        mark, began = f"mark_{os.urandom(8).hex()}", time.time() - _CLOCK_SLACK
        kernels, members = bundled(batch)
        source = f"{program_of(kernels)}\n\nkernel void {mark}() {{}}"
        program = self.compiled(source)
        for each in kernels:
            self.allowed_group(program, each)
        self.queue.finish()
        with suppress(OSError):  # the next process will build it again
            entries = self._entries(mark, began)
            files = [file for entry in entries for pattern in _BUILT for file in entry.rglob(pattern)]
            checksums = {str(file.relative_to(self._folder)): _checksum(file) for file in files}
            self.disk.write(members, json.dumps([source, checksums, members], default=list).encode())
        return {name: (program, member) for name, member in members.items()}

    def _entries(self, mark: str, began: float) -> Iterator[Path]:
        for shelf in (shelf for shelf in self._folder.glob(_SHELVES) if shelf.stat().st_mtime >= began):
            for entry in (entry for entry in shelf.iterdir() if entry.stat().st_mtime >= began):
                with suppress(FileNotFoundError):  # another process is still making it
                    if mark.encode() in (entry / "program.bc").read_bytes():
                        yield entry


def _checksum(file: Path) -> int:
    return zlib.crc32(file.read_bytes())
